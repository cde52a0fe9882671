//! Claims that are worded alike and say something else. It goes by words alone, so it is a hint for a reviewer.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::index::words::FILLERS;
use crate::canonical::ClaimId;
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
    fn clash_with(&self, other: &Self, shared: usize) -> Option<usize> {
        let likeness = 200 * shared / (self.words.len() + other.words.len()).max(1);
        let has_other_number = || !self.numbers.is_subset(&other.numbers) && !other.numbers.is_subset(&self.numbers);
        let has_other_word = self.words.len() == shared + 1 && other.words.len() == shared + 1;
        (likeness >= SAME_SUBJECT && (self.is_negated != other.is_negated || has_other_word || has_other_number()))
            .then_some(likeness)
    }
}

/// For each of `claims`, the admitted claim that it is likeliest to contradict. A revision is meant to differ.
pub(crate) fn contradicted_by<'a>(
    claims: &[&Claim],
    admitted: impl Iterator<Item = &'a Claim>,
) -> HashMap<ClaimId, &'a Claim> {
    let gists: Vec<_> = claims.iter().map(|claim| Gist::of(&claim.statement)).collect();
    let mut users = HashMap::<_, Vec<_>>::new();
    for (index, gist) in gists.iter().enumerate() {
        gist.words.iter().for_each(|word| users.entry(word).or_default().push(index));
    }
    let mut likeliest = HashMap::new();
    for other in admitted.take_while(|_| !claims.is_empty()) {
        let (others, mut shared) = (Gist::of(&other.statement), vec![0; claims.len()]);
        others.words.iter().filter_map(|word| users.get(word)).flatten().for_each(|index| shared[*index] += 1);
        for ((claim, gist), shared) in claims.iter().zip(&gists).zip(shared) {
            if let Some(likeness) = gist.clash_with(&others, shared)
                && claim.revises != Some(other.id)
                && likeliest.get(&claim.id).is_none_or(|(best, _)| likeness > *best)
            {
                likeliest.insert(claim.id, (likeness, other));
            }
        }
    }
    likeliest.into_iter().map(|(id, (_, other))| (id, other)).collect()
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
            let shared = gist.words.intersection(&others.words).count();
            assert_eq!(gist.clash_with(&others, shared).is_some(), clashes, "{other}");
        }
    }
}
