//! Finds credentials in a text by the rules of `rules.json`, in time that is linear in the text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex_automata::Input;
use regex_automata::meta::Regex;
use serde::Deserialize;

/// What people write in a credential's place, and our own marker.
const PLACEHOLDER: &str = r"(?x)^(?: \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$env:[A-Za-z_]+ | [$\#]\{.*\} | \$\(.*\) | <.*> | \{.*\} | \[.*\]
    | %[A-Z_]+% | %s | %\([a-z_]+\)s | [*xX.…•]+ )$";

/// How far before the end of a match the next search starts, since a match may have swallowed the start of the next
/// credential. No keyword is longer.
const OVERLAP: usize = 24;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: &'static str,
    /// Every match holds one of these, in some case. One must still be there once JSON has escaped the text.
    /// They are ASCII, and one of under three characters would halve the speed of the quick look.
    keywords: Vec<String>,
    /// The secret is its first group, or without one the whole match.
    pattern: String,
    /// A match in which this is found is no secret after all.
    unless: Option<String>,
    #[serde(skip)]
    compiled: OnceLock<(Regex, Option<Regex>)>,
}

/// Compiling every pattern would take longer than a small import, so a rule is compiled only once a keyword calls for it.
static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| serde_json::from_str(include_str!("rules.json")).expect("a test reads the rules"));

/// Each keyword in lower case, with the index of its rule.
fn keywords() -> impl Iterator<Item = (String, usize)> {
    RULES
        .iter()
        .zip(0..)
        .flat_map(|(rule, index)| rule.keywords.iter().map(move |word| (word.to_ascii_lowercase(), index)))
}

/// One credential in a text.
#[derive(Debug)]
pub(crate) struct Secret {
    pub(crate) rule: &'static str,
    pub(crate) span: Range<usize>,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test compiles every rule")
}

impl Rule {
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        static IS_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compile(PLACEHOLDER));
        let (pattern, unless) =
            self.compiled.get_or_init(|| (compile(&self.pattern), self.unless.as_deref().map(compile)));
        let (mut spans, mut found, mut from) = (Vec::new(), pattern.create_captures(), 0);
        loop {
            pattern.search_captures(&Input::new(text).range(from..), &mut found);
            let Some(whole) = found.get_group(0) else { return spans };
            let secret = found.get_group(1).unwrap_or(whole);
            let is_excused = unless.as_ref().is_some_and(|unless| unless.is_match(&text[whole]))
                || IS_PLACEHOLDER.is_match(&text[secret]);
            if !is_excused {
                spans.push(secret.range());
            }
            from = whole.end.saturating_sub(OVERLAP).max(whole.start + 1);
        }
    }
}

/// A quick look that most text passes. It may be given JSON, to look at all of its strings at once.
pub(crate) fn may_hold_secret(bytes: &[u8]) -> bool {
    // The vector search is for leftmost matches in one case only. It is four times as fast, which pays for the copy.
    static ANY_KEYWORD: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let words: BTreeSet<_> = keywords().map(|(word, _)| word).collect();
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).expect("there are few keywords")
    });
    ANY_KEYWORD.is_match(&bytes.to_ascii_lowercase())
}

/// The rules that have a keyword in the text, in the table's order.
fn rules_called_for(text: &str) -> impl Iterator<Item = &'static Rule> {
    static EACH_KEYWORD: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let (words, rules): (Vec<_>, _) = keywords().unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("there are few keywords"), rules)
    });
    let mut is_called_for = vec![false; RULES.len()];
    if may_hold_secret(text.as_bytes()) {
        let (words, rule_of_word) = &*EACH_KEYWORD;
        words.find_overlapping_iter(text).for_each(|word| is_called_for[rule_of_word[word.pattern()]] = true);
    }
    RULES.iter().zip(is_called_for).filter_map(|(rule, is_called_for)| is_called_for.then_some(rule))
}

/// The credentials in a text, in order and apart. Of rules that match the same span, the first in the table names it.
pub(crate) fn secrets_in(text: &str, not_secrets: &[String]) -> Vec<Secret> {
    let mut found: Vec<_> = rules_called_for(text)
        .flat_map(|rule| rule.spans(text).into_iter().map(|span| Secret { rule: rule.name, span }))
        .filter(|secret| not_secrets.iter().all(|listed| *listed != text[secret.span.clone()]))
        .collect();
    found.sort_by_key(|secret| secret.span.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.span.start < kept.span.end;
        if overlaps {
            kept.span.end = kept.span.end.max(next.span.end);
        }
        overlaps
    });
    found
}

pub(crate) fn mask<'a>(text: &'a str, not_secrets: &[String]) -> Cow<'a, str> {
    let (mut masked, mut copied) = (String::new(), 0);
    for Secret { rule, span } in secrets_in(text, not_secrets) {
        masked.extend([&text[copied..span.start], "[secret:", rule, "]"]);
        copied = span.end;
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

/// The text with each credential that a rule knows replaced by the marker `[secret:RULE]`.
#[must_use]
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    mask(text, &[])
}

#[cfg(test)]
mod tests;
