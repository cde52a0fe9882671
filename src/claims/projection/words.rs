//! Turns a text into the terms that claims are found by.

use std::collections::HashSet;
use std::sync::LazyLock;

use caseless::Caseless;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use crate::base::canonical::TextKey;
use crate::base::text::{unaccented, words};

/// Among a few short claims these are rare enough to outweigh the words that matter.
const FILLERS: &str = "a about after again all also am an and any are as at be been before being but by can could d did didn \
    do does doesn don for from go had has have hello here hi how i if in into is isn it its just let ll m may me might more \
    much my no not now of ok okay on only or our please re s should so some still such sure t than thank thanks that the their \
    them then there these they this those to too up us ve very want was we were what when where which why will with would yes \
    you your";
/// No language has longer words, and the stemmer's work grows with the length.
const MAX_STEMMED_BYTES: usize = 64;

/// Terms are hashes, so an index of them holds no readable word.
#[derive(Default)]
pub(super) struct Terms {
    pub(super) words: Vec<i64>,
    /// What says that the same words are used in the same way: neighbouring words, and a name as a whole.
    pub(super) hints: Vec<i64>,
}

impl Terms {
    /// Case, accents and English endings make no difference, and `camelCase` is read as `snake_case` is.
    pub(super) fn of(text: &str) -> Self {
        let plain: Vec<Vec<_>> = words(&unaccented(text)).map(|word| word.chars().collect()).collect();
        let (mut terms, mut previous) = (Self::default(), None::<i64>);
        for run in plain.iter().flat_map(|word| word.chunk_by(|one, next| is_unspaced(*one) == is_unspaced(*next))) {
            if is_unspaced(run[0]) {
                // There is no telling where its words end, and most have two characters.
                terms.words.extend(run.windows(run.len().min(2)).filter_map(term));
                terms.hints.extend(run.chunks(1).filter(|_| run.len() > 1).filter_map(term));
                continue;
            }
            let parts: Vec<_> = run.split(|character| ['_', '.', ','].contains(character)).flat_map(humps).collect();
            terms.hints.extend((parts.len() > 1).then(|| term(&parts.concat())).flatten());
            for word in parts.into_iter().filter_map(term) {
                terms.hints.extend(previous.replace(word).map(|previous| previous.rotate_left(1) ^ word));
                terms.words.push(word);
            }
        }
        terms
    }
}

pub(crate) fn is_filler(word: &str) -> bool {
    static ALL: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLERS.split(' ').collect());
    ALL.contains(word)
}

fn term(word: &[char]) -> Option<i64> {
    let word: String = word.iter().copied().default_case_fold().collect();
    match word.len() {
        _ if is_filler(&word) => None,
        ..=MAX_STEMMED_BYTES => Some(TextKey::of(&Stemmer::create(Algorithm::English).stem(&word)).key()),
        _ => Some(TextKey::of(&word).key()),
    }
}

/// `parseHTTPHeader` has three parts, and `URLs` has one.
fn humps(name: &[char]) -> Vec<&[char]> {
    let is_lower = |index: usize| name.get(index).is_some_and(|character| character.is_lowercase());
    let starts_part = |&index: &usize| {
        let follows_lower = is_lower(index - 1) || name[index - 1].is_numeric();
        name[index].is_uppercase() && (follows_lower || is_lower(index + 1) && is_lower(index + 2))
    };
    let bounds: Vec<_> = [0].into_iter().chain((1..name.len()).filter(starts_part)).chain([name.len()]).collect();
    bounds.array_windows().map(|&[start, end]| &name[start..end]).filter(|part| !part.is_empty()).collect()
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, whose endings are joined to its words.
fn is_unspaced(character: char) -> bool {
    matches!(
        u32::from(character),
        0x0e00..=0x109f | 0x1780..=0x17ff | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0x2_0000..=0x3_ffff
    )
}

const QUOTATION_MARKS: &str = "\"'`‘’‚“”„«»‹›「」『』";
const ENDINGS: [char; 7] = ['.', ',', ';', ':', '!', '?', '…'];
/// These end a clause with no space after them.
const WIDE_ENDINGS: &str = "。、，；：！？";

/// A statement without its case, spacing and quotation marks, and without the punctuation that ends a sentence or clause.
/// Any other sign may be part of a number, a path or an operator.
pub(crate) fn bare(statement: &str) -> String {
    let says_something = |character: &char| !QUOTATION_MARKS.contains(*character) && !WIDE_ENDINGS.contains(*character);
    let folded: String = statement.nfd().default_case_fold().filter(says_something).collect();
    let words = folded.split_whitespace().map(|word| match word.trim_end_matches(ENDINGS) {
        stem if stem.is_empty() || stem.ends_with('/') && word.ends_with("..") => word,
        stem => stem,
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::Terms;

    #[test]
    fn spellings_of_the_same_words_give_the_same_terms() {
        for [one, other] in [
            ["computeShippingCost", "compute_shipping_cost"],
            ["parseHTTPHeader", "parse http headers"],
            ["Please fix the URLs, thanks", "fixing url"],
            ["CAFÉ", "cafe\u{301}"],
            ["ｶﾞｽ", "ガス"],
        ] {
            assert_eq!(Terms::of(one).words, Terms::of(other).words, "{one}");
            assert!(!Terms::of(one).words.is_empty());
        }
    }

    #[test]
    fn a_name_is_also_found_as_a_whole() {
        assert!(Terms::of("GitHub").hints.contains(&Terms::of("github").words[0]));
    }
}
