//! Finds credentials in a text by the rows of `rules.json` and by their names, in time that is linear in the text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex_automata::Input;
use regex_automata::meta::Regex;
use serde::Deserialize;

mod assignment;
mod keywords;
mod value;

/// What people write in a credential's place.
const PLACEHOLDER: &str = r"(?x)^(?: \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$env:[A-Za-z_]+ | [$\#]\{.*\} | \$\(.*\) | <.*> | \{.*\} | \[.*\]
    | %[A-Z_]+% | %s | %\([a-z_]+\)s | [*xX.…•]+ )$";

/// The passwords that software ships with and that manuals use.
const STOCK_PASSWORDS: &str = "admin changeit changeme example guest minioadmin mypass mypassword mysecretpassword \
    mysql pass passwd password postgres root secret test tiger token";

/// How far before the end of a match the next search starts, since a match may have swallowed the start of the next
/// credential. No keyword is longer.
const OVERLAP: usize = 24;

/// Masking a token lays bare a name that was joined to it, so masking is repeated. The bound keeps the time linear.
const MOST_PASSES: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: &'static str,
    /// A text is searched only if it holds one of these, in some case. One must still be there once JSON has escaped it.
    /// They are ASCII, and have at least three characters.
    keywords: Vec<String>,
    /// The secret is its first group, or without one the whole match.
    pattern: String,
    /// A match in which this is found is no secret after all.
    unless: Option<String>,
    /// With this, the pattern ends where a value starts. The value is read and judged like that of an assignment, and
    /// must have this many bytes.
    shortest_value: Option<usize>,
    /// For a prefix that also occurs in words, digests or Base64. The token then touches no other letter or digit. It
    /// starts with a keyword, and its first 18 bytes are letters, digits, `_`, `.` or `-`.
    #[serde(default)]
    whole_word: bool,
    #[serde(skip)]
    compiled: OnceLock<(Regex, Option<Regex>)>,
}

/// Compiling every pattern would take longer than a small import, so a rule is compiled only once a keyword calls for it.
static RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| serde_json::from_str(include_str!("rules.json")).expect("a test reads the rules"));

/// One credential in a text.
#[derive(Debug)]
pub(crate) struct Secret {
    pub(crate) rule: &'static str,
    pub(crate) span: Range<usize>,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a test compiles every rule")
}

fn is_placeholder(value: &str) -> bool {
    static IS_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compile(PLACEHOLDER));
    // What holds a marker was judged when it was masked. Only a private key reaches over whatever follows it.
    IS_PLACEHOLDER.is_match(value) || (value.contains("[secret:") && !value.starts_with("-----BEGIN "))
}

/// Whether a URL's password is a stock one, too short to guard anything, or the user's name, which stays readable.
fn is_stock_login(before: &str, password: &str) -> bool {
    let user = before.strip_suffix(':').and_then(|login| login.rsplit_once('/'));
    user.is_some_and(|(_, user)| {
        user == password
            || password.len() < 4
            || STOCK_PASSWORDS.split(' ').any(|stock| stock.eq_ignore_ascii_case(password))
    })
}

impl Rule {
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let (pattern, unless) =
            self.compiled.get_or_init(|| (compile(&self.pattern), self.unless.as_deref().map(compile)));
        let is_exception = |whole: &str| unless.as_ref().is_some_and(|unless| unless.is_match(whole));
        if let Some(shortest) = self.shortest_value {
            let leads = pattern.find_iter(text).filter(|lead| !is_exception(&text[lead.span()]));
            let gaps = leads.map(|lead| lead.end() - usize::from(text[..lead.end()].ends_with('='))..lead.end());
            return value::secrets_after(text, gaps).filter(|value| value.len() >= shortest).collect();
        }
        let (mut spans, mut found, mut from) = (Vec::new(), pattern.create_captures(), 0);
        loop {
            pattern.search_captures(&Input::new(text).range(from..), &mut found);
            let Some(whole) = found.get_group(0) else { return spans };
            let secret = found.get_group(1).unwrap_or(whole);
            let is_excused = is_exception(&text[whole])
                || self.whole_word && !keywords::is_whole_word(text.as_bytes(), secret.range())
                || is_placeholder(&text[secret])
                || is_stock_login(&text[whole.start..secret.start], &text[secret]);
            if !is_excused {
                spans.push(secret.range());
            }
            from = whole.end.saturating_sub(OVERLAP).max(whole.start + 1);
        }
    }
}

/// A quick look that most text passes. It may be given JSON, to look at all of its strings at once.
pub(crate) fn may_hold_secret(bytes: &[u8]) -> bool {
    let lower = bytes.to_ascii_lowercase();
    keywords::rules_in(&lower).next().is_some() || assignment::gaps(&lower).next().is_some()
}

fn searcher(words: impl IntoIterator<Item: AsRef<[u8]>>) -> AhoCorasick {
    AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(words).expect("there are few keywords")
}

/// The rules that have a keyword in the text, in the table's order.
fn rules_called_for(lower: &[u8]) -> impl Iterator<Item = &'static Rule> {
    let mut is_called_for = vec![false; RULES.len()];
    keywords::rules_in(lower).for_each(|rule| is_called_for[rule] = true);
    RULES.iter().zip(is_called_for).filter_map(|(rule, is_called_for)| is_called_for.then_some(rule))
}

/// The credentials in a text, in order and apart. Of rules that match the same span, the first in the table names it.
pub(crate) fn secrets_in(text: &str, not_secrets: &[String]) -> Vec<Secret> {
    let lower = text.as_bytes().to_ascii_lowercase();
    let assigned = value::secrets_after(text, assignment::gaps(&lower));
    let mut found: Vec<_> = rules_called_for(&lower)
        .flat_map(|rule| rule.spans(text).into_iter().map(|span| Secret { rule: rule.name, span }))
        .chain(assigned.map(|span| Secret { rule: "assignment", span }))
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
    let mut text = Cow::from(text);
    for _ in 0..MOST_PASSES {
        let (mut masked, mut copied) = (String::new(), 0);
        for Secret { rule, span } in secrets_in(&text, not_secrets) {
            masked.extend([&text[copied..span.start], "[secret:", rule, "]"]);
            copied = span.end;
        }
        if copied == 0 {
            break;
        }
        text = (masked + &text[copied..]).into();
    }
    text
}

/// The text with each credential that a rule knows replaced by the marker `[secret:RULE]`.
#[must_use]
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    mask(text, &[])
}

#[cfg(test)]
mod tests;
