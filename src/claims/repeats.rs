//! Claims that say the same thing twice.

use std::collections::HashMap;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::index::Index;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::{ClaimId, TextKey};
use crate::problem::{Code, Problem, Result};
use crate::record::Claim;

const QUOTATION_MARKS: &str = "\"'`‘’‚“”„«»‹›「」『』";
const ENDINGS: [char; 7] = ['.', ',', ';', ':', '!', '?', '…'];
/// These end a clause with no space after them.
const WIDE_ENDINGS: &str = "。、，；：！？";

/// A statement without its case, spacing and quotation marks, and without the punctuation that ends a sentence or clause.
/// Any other sign may be part of a number, a path or an operator.
fn bare(statement: &str) -> String {
    let says_something = |character: &char| !QUOTATION_MARKS.contains(*character) && !WIDE_ENDINGS.contains(*character);
    let folded: String = statement.nfd().default_case_fold().filter(says_something).collect();
    let words = folded.split_whitespace().map(|word| match word.trim_end_matches(ENDINGS) {
        stem if stem.is_empty() || stem.ends_with('/') && word.ends_with("..") => word,
        stem => stem,
    });
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn statement_key(claim: &Claim) -> TextKey {
    TextKey::of(&bare(&claim.statement))
}

fn is_waiting(state: ClaimState) -> bool {
    [ClaimState::NeedsReview, ClaimState::Unresolved].contains(&state)
}

/// Which of several claims with one statement is named as the one that is repeated. The least comes first.
fn precedence(state: ClaimState) -> Option<u8> {
    match state {
        ClaimState::Admitted => Some(0),
        ClaimState::Withdrawn => Some(1),
        _ => is_waiting(state).then_some(2),
    }
}

/// The claims that can be repeated, by their precedence and then in the order given.
fn originals<'a>(claims: &[&'a Standing]) -> impl Iterator<Item = &'a Claim> {
    let mut originals: Vec<_> = claims.iter().filter_map(|one| precedence(one.state).zip(one.claim.as_ref())).collect();
    originals.sort_by_key(|(precedence, _)| *precedence);
    originals.into_iter().map(|(_, claim)| claim)
}

/// For each waiting claim, the admitted claim or the earlier waiting one that it repeats. The oldest are given first.
pub(crate) fn repeats_among(claims: &[&Standing]) -> HashMap<ClaimId, ClaimId> {
    let mut firsts = HashMap::<String, ClaimId>::new();
    let first_of: HashMap<_, _> =
        originals(claims).map(|claim| (claim.id, *firsts.entry(bare(&claim.statement)).or_insert(claim.id))).collect();
    let waiting = claims.iter().filter(|one| is_waiting(one.state));
    waiting.filter_map(|one| Some((one.id, *first_of.get(&one.id).filter(|first| **first != one.id)?))).collect()
}

/// The other claim, admitted, withdrawn or waiting, that has this one's statement.
pub(super) fn repeated_by(claim: &Claim, index: &Index<'_>) -> Result<Option<Repeated>> {
    let others = index.stating(statement_key(claim))?.into_iter().filter(|id| *id != claim.id);
    let others = index.judge_each(&others.collect::<Vec<_>>())?.into_iter();
    let same = others
        .filter(|other| other.claim.as_ref().is_some_and(|other| bare(&other.statement) == bare(&claim.statement)));
    let ranked =
        same.filter_map(|other| Some((precedence(other.state)?, Repeated { id: other.id, state: other.state })));
    Ok(ranked.min_by_key(|(precedence, _)| *precedence).map(|(_, repeated)| repeated))
}

/// A claim whose statement another one has too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Repeated {
    /// Its id.
    pub id: ClaimId,
    /// Its state.
    pub state: ClaimState,
}

impl Repeated {
    /// It holds none of that claim's text.
    pub(super) fn warning(self) -> Problem {
        let Self { id, state } = self;
        Problem::new(
            Code::DuplicateClaim,
            format!("its statement repeats (duplicate_claim) that of {id}, whose state is {state}"),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::bare;

    #[test]
    fn case_spacing_and_punctuation_do_not_make_a_new_statement() {
        assert_eq!(bare("Don't run `make`, Zoë."), bare("don’t  run make\nZOE\u{308}"));
        assert_eq!(bare("不要推送，谢谢。"), bare("不要推送谢谢"));
    }

    #[test]
    fn a_sign_in_a_number_a_path_or_an_operator_does() {
        let statements = [
            "1.5", "15", "-1.5", "1,5", "1 5", "a == b", "a !== b", "a < b", "rm ./b", "rm /b", "rm / b", "cd", "cd .",
            "cd ..", "cd a/..", "cd a/",
        ];
        assert_eq!(std::collections::HashSet::from(statements.map(bare)).len(), statements.len());
    }
}
