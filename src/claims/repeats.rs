//! Claims that say the same thing twice, or that are worded alike and say something else.

use std::collections::HashSet;

use super::judge::ClaimState;
use super::projection::words::{bare, is_filler};
use super::projection::{Key, Listed, Projection};
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::{folded, words};
use crate::record::Claim;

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
        Problem::new(Code::DuplicateClaim, format!("its statement repeats that of {id}, whose state is {state}"))
    }
}

const NEGATIONS: [&str; 6] = ["avoid", "cannot", "never", "no", "not", "without"];
/// The share of their words, in percent, from which two statements are about the same thing.
const SAME_SUBJECT: usize = 60;

/// What is compared of a statement.
#[derive(Default)]
struct Gist {
    words: HashSet<String>,
    numbers: HashSet<String>,
    is_negated: bool,
}

impl Gist {
    fn of(statement: &str) -> Self {
        let (text, mut gist) = (folded(statement).replace("n't", " not"), Self::default());
        for word in words(&text) {
            if NEGATIONS.contains(&word) {
                gist.is_negated = true;
            } else if word.starts_with(char::is_numeric) {
                gist.numbers.insert(word.into());
            } else if !is_filler(word) {
                gist.words.insert(word.trim_end_matches('s').into());
            }
        }
        gist
    }

    /// How alike the two are, in percent, if they differ in a negation, a number or a single word.
    fn clash_with(&self, other: &Self) -> Option<usize> {
        let shared = self.words.intersection(&other.words).count();
        let likeness = 200 * shared / (self.words.len() + other.words.len()).max(1);
        let has_other_number = || !self.numbers.is_subset(&other.numbers) && !other.numbers.is_subset(&self.numbers);
        let has_other_word = self.words.len() == shared + 1 && other.words.len() == shared + 1;
        (likeness >= SAME_SUBJECT && (self.is_negated != other.is_negated || has_other_word || has_other_number()))
            .then_some(likeness)
    }
}

/// Of some admitted claims, the one that this claim is likeliest to contradict. A revision is meant to differ.
pub(crate) fn contradicted_by(claim: &Claim, admitted: impl Iterator<Item = Claim>) -> Option<Claim> {
    let gist = Gist::of(&claim.statement);
    let others = admitted.filter(|other| other.id != claim.id && claim.revises != Some(other.id));
    let clashing = others.filter_map(|other| Some((gist.clash_with(&Gist::of(&other.statement))?, other)));
    clashing.min_by_key(|(likeness, _)| std::cmp::Reverse(*likeness)).map(|(_, other)| other)
}

#[cfg(test)]
mod tests {
    use super::*;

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

    #[test]
    fn only_like_statements_that_differ_in_a_number_a_negation_or_one_word_clash() {
        for (one, other, clashes) in [
            ("The request timeout is 30 seconds.", "Requests have a timeout of 60 seconds.", true),
            ("Always squash commits before merging.", "Don’t squash commits before merging.", true),
            ("Use tabs for indentation.", "Use spaces for indentation.", true),
            ("The request timeout is 30 seconds.", "The request timeout is 30 seconds, since release 2.", false),
            ("Never publish locally.", "Do not publish locally.", false),
            ("The request timeout is 30 seconds.", "Never keep more than 60 backups.", false),
            ("The gauge reads 5.1 cm too high.", "The gauge reads 1.5 cm too high.", true),
            ("1", "2", false),
        ] {
            let [gist, others] = [one, other].map(Gist::of);
            assert_eq!(gist.clash_with(&others).is_some(), clashes, "{other}");
        }
    }
}
