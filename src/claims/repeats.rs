//! Claims that say the same thing twice.

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use super::judge::ClaimState;
use super::projection::{Key, Listed, Projection};
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem, Result};
use crate::record::Claim;

const QUOTATION_MARKS: &str = "\"'`‘’‚“”„«»‹›「」『』";
const ENDINGS: [char; 7] = ['.', ',', ';', ':', '!', '?', '…'];
/// These end a clause with no space after them.
const WIDE_ENDINGS: &str = "。、，；：！？";

/// A statement without its case, spacing and quotation marks, and without the punctuation that ends a sentence or clause.
/// Any other sign may be part of a number, a path or an operator.
pub(super) fn bare(statement: &str) -> String {
    let says_something = |character: &char| !QUOTATION_MARKS.contains(*character) && !WIDE_ENDINGS.contains(*character);
    let folded: String = statement.nfd().default_case_fold().filter(says_something).collect();
    let words = folded.split_whitespace().map(|word| match word.trim_end_matches(ENDINGS) {
        stem if stem.is_empty() || stem.ends_with('/') && word.ends_with("..") => word,
        stem => stem,
    });
    words.collect::<Vec<_>>().join(" ")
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
    /// Of the claims with this one's statement, an admitted one, or else a withdrawn one, or else an earlier one that waits.
    pub(crate) fn by(claim: &Claim, projection: &Projection<'_>) -> Result<Option<Self>> {
        let same = projection.listed(Some(Key::Stating(&bare(&claim.statement))))?;
        let own =
            same.iter().find(|own| own.id == claim.id).map_or((Some(i64::MAX), claim.id), |own| (own.micros, own.id));
        let precedence = |other: &Listed| match other.state {
            _ if other.id == claim.id || Some(other.id) == claim.original() => None,
            ClaimState::Admitted => Some(0),
            ClaimState::Withdrawn => Some(1),
            state => (state.is_waiting() && (other.micros, other.id) < own).then_some(2),
        };
        let first = same
            .iter()
            .filter_map(|other| Some((precedence(other)?, other)))
            .min_by_key(|(rank, other)| (*rank, other.micros));
        Ok(first.map(|(_, other)| Self { id: other.id, state: other.state }))
    }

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
