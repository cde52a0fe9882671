//! Claims that say the same thing twice.

use std::collections::HashMap;

use caseless::Caseless;
use unicode_general_category::get_general_category;
use unicode_normalization::UnicodeNormalization;

use super::index::Index;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::{ClaimId, TextKey};
use crate::problem::{Code, Problem, Result};
use crate::record::Claim;

/// A statement without its case, spacing and punctuation. Signs such as `<` stay, as they change what it says.
fn bare(statement: &str) -> impl Iterator<Item = char> {
    let says_nothing = |character: char| {
        character.is_whitespace() || character == '`' || get_general_category(character).abbreviation().starts_with('P')
    };
    statement.nfd().default_case_fold().filter(move |character| !says_nothing(*character))
}

pub(super) fn statement_key(claim: &Claim) -> TextKey {
    TextKey::of(&bare(&claim.statement).collect::<String>())
}

fn is_waiting(state: ClaimState) -> bool {
    [ClaimState::NeedsReview, ClaimState::Unresolved].contains(&state)
}

/// The claims that can be repeated: the admitted ones, and then those that wait, in the order given.
fn originals<'a>(claims: &[&'a Standing]) -> impl Iterator<Item = &'a Claim> {
    let waiting = claims.iter().filter(|one| is_waiting(one.state)).filter_map(|one| one.claim.as_ref());
    claims.iter().filter_map(|one| one.admitted()).chain(waiting)
}

/// For each waiting claim, the admitted claim or the earlier waiting one that it repeats. The oldest are given first.
pub(crate) fn repeats_among(claims: &[&Standing]) -> HashMap<ClaimId, ClaimId> {
    let mut firsts = HashMap::<String, ClaimId>::new();
    let first_of: HashMap<_, _> = originals(claims)
        .map(|claim| (claim.id, *firsts.entry(bare(&claim.statement).collect()).or_insert(claim.id)))
        .collect();
    let waiting = claims.iter().filter(|one| is_waiting(one.state));
    waiting.filter_map(|one| Some((one.id, *first_of.get(&one.id).filter(|first| **first != one.id)?))).collect()
}

/// A warning, if another claim that is admitted or waits has this one's statement. It holds none of that claim's text.
pub(super) fn repeated_by(claim: &Claim, index: &Index<'_>) -> Result<Option<Problem>> {
    let mut first = None;
    for id in index.stating(statement_key(claim))?.into_iter().filter(|id| *id != claim.id) {
        let other = index.judge(id)?;
        let is_same = other.claim.as_ref().is_some_and(|other| bare(&other.statement).eq(bare(&claim.statement)));
        if is_same && other.admitted().is_some() {
            first = Some(id);
            break;
        }
        first = first.or((is_same && is_waiting(other.state)).then_some(id));
    }
    let warn = |id| format!("its statement repeats that of {id}, which is admitted or awaits review already");
    Ok(first.map(|id| Problem::new(Code::DuplicateClaim, warn(id))))
}

#[cfg(test)]
mod tests {
    use super::bare;

    #[test]
    fn case_spacing_and_punctuation_do_not_make_a_new_statement() {
        assert!(bare("Don't run `make`, Zoë.").eq(bare("don’t  run make\nZOE\u{308}")));
        assert!(bare("x < 5").ne(bare("x > 5")));
    }
}
