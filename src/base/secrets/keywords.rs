//! Finds the rules' keywords in one pass, whose speed hardly depends on how many there are.
//!
//! A vector search takes at most 64 words a pass, and an automaton for all of them takes long to build.

use std::iter::successors;
use std::ops::Range;
use std::sync::LazyLock;

use super::RULES;

/// A keyword is looked up by this many bytes at its start, so none is shorter.
const HEAD: usize = 3;

/// This many places are looked at in an unrolled loop, which doubles the speed.
const BLOCK: usize = 16;

/// With this many bits of a hash, about one place in a hundred is looked at in vain.
const SLOT_BITS: u32 = 14;

/// No token of a rule with `whole_word` is shorter.
const SHORTEST_WORD: usize = 18;

struct Keyword {
    slot: usize,
    lower: Vec<u8>,
    rule: usize,
    whole_word: bool,
}

struct Table {
    /// In the order of their slots.
    keywords: Vec<Keyword>,
    /// For each slot, the place of its first keyword counted from one, or zero.
    first: Box<[u16; 1 << SLOT_BITS]>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut keywords = Vec::new();
    for (index, rule) in RULES.iter().enumerate() {
        for word in &rule.keywords {
            let lower = word.to_ascii_lowercase().into_bytes();
            keywords.push(Keyword { slot: slot(&lower), lower, rule: index, whole_word: rule.whole_word });
        }
    }
    keywords.sort_by_key(|keyword| keyword.slot);
    let mut first = Box::new([0; 1 << SLOT_BITS]);
    for (keyword, place) in keywords.iter().zip(1..) {
        if first[keyword.slot] == 0 {
            first[keyword.slot] = place;
        }
    }
    Table { keywords, first }
});

fn slot(text: &[u8]) -> usize {
    slot_of_word(u32::from_le_bytes([text[0], text[1], text[2], 0]))
}

/// The factor ends in a zero byte, so the word's fourth byte does not count.
fn slot_of_word(word: u32) -> usize {
    (word.wrapping_mul(0x9E37_7900) >> (u32::BITS - SLOT_BITS)) as usize
}

/// The index of the rule of each keyword in a text or its JSON, in lower case.
pub(super) fn rules_in(lower: &[u8]) -> impl Iterator<Item = usize> {
    let table = &*TABLE;
    successors(table.next_head(lower, 0), |at| table.next_head(lower, at + 1)).flat_map(move |at| {
        let slot = slot(&lower[at..]);
        table.keywords[usize::from(table.first[slot]) - 1..]
            .iter()
            .take_while(move |keyword| keyword.slot == slot)
            .filter(move |keyword| keyword.stands_at(lower, at))
            .map(|keyword| keyword.rule)
    })
}

impl Table {
    /// The next place at which a keyword may start.
    fn next_head(&self, lower: &[u8], mut from: usize) -> Option<usize> {
        let is_head = |text: &[u8]| self.first[slot(text)] != 0;
        while let Some(block) = lower[from..].first_chunk::<{ BLOCK + HEAD }>() {
            let word = |at: usize| u32::from_le_bytes([block[at], block[at + 1], block[at + 2], block[at + 3]]);
            if let Some(at) = (0..BLOCK).find(|at| self.first[slot_of_word(word(*at))] != 0) {
                return Some(from + at);
            }
            from += BLOCK;
        }
        lower[from..].windows(HEAD).position(is_head).map(|at| from + at)
    }
}

impl Keyword {
    fn stands_at(&self, lower: &[u8], at: usize) -> bool {
        // Comparing in place is quicker than the call that `starts_with` makes.
        lower[at..].iter().take(self.lower.len()).eq(&self.lower) && (!self.whole_word || starts_long_word(lower, at))
    }
}

/// Whether a word may start after this text or its JSON. The letter or digit that ends an escape is part of no word.
fn is_before_word(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}

fn starts_long_word(text: &[u8], at: usize) -> bool {
    let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    is_before_word(&text[..at]) && text.get(at..at + SHORTEST_WORD).is_some_and(|word| word.iter().all(is_in_token))
}

pub(super) fn is_whole_word(text: &[u8], span: Range<usize>) -> bool {
    is_before_word(&text[..span.start]) && !text.get(span.end).is_some_and(u8::is_ascii_alphanumeric)
}
