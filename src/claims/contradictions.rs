//! Claims that are worded alike and say something else. It goes by words alone, so it is a hint for a reviewer.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::projection::words::FILLERS;
use crate::record::Claim;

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
        static IGNORED: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLERS.split(' ').collect());
        let (text, mut gist) = (statement.to_lowercase().replace('’', "'").replace("n't", " not"), Self::default());
        for word in text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()) {
            if NEGATIONS.contains(&word) {
                gist.is_negated = true;
            } else if word.starts_with(char::is_numeric) {
                gist.numbers.insert(word.into());
            } else if !IGNORED.contains(word) {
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
    use super::Gist;

    #[test]
    fn only_like_statements_that_differ_in_a_number_a_negation_or_one_word_clash() {
        for (one, other, clashes) in [
            ("The request timeout is 30 seconds.", "Requests have a timeout of 60 seconds.", true),
            ("Always squash commits before merging.", "Don’t squash commits before merging.", true),
            ("Use tabs for indentation.", "Use spaces for indentation.", true),
            ("The request timeout is 30 seconds.", "The request timeout is 30 seconds, since release 2.", false),
            ("Never publish locally.", "Do not publish locally.", false),
            ("The request timeout is 30 seconds.", "Never keep more than 60 backups.", false),
            ("1", "2", false),
        ] {
            let [gist, others] = [one, other].map(Gist::of);
            assert_eq!(gist.clash_with(&others).is_some(), clashes, "{other}");
        }
    }
}
