//! Finds a shortest text that some patterns match and another does not, by walking their automata in step.

use std::collections::HashSet;

use regex_automata::dfa::dense::{self, DFA};
use regex_automata::dfa::{Automaton, StartKind};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind, nfa::thompson};

use super::example::Lengths;

const MAX_STATES: usize = 20_000;
const MAX_AUTOMATON_BYTES: usize = 2 << 20;
const MAX_LENGTH: usize = 1 << 16;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Search {
    Found(String),
    /// Every text has been ruled out.
    Impossible,
    GaveUp,
}

pub(super) fn search(matching: &[&str], refused_by: Option<&str>, lengths: Lengths) -> Search {
    if lengths.least > lengths.most {
        Search::Impossible
    } else if lengths.least > MAX_LENGTH {
        Search::GaveUp
    } else if matching.is_empty() && refused_by.is_none() {
        Search::Found("a".repeat(lengths.least))
    } else {
        walk(matching, refused_by, lengths).unwrap_or(Search::GaveUp)
    }
}

/// Accepts the texts in which the pattern matches anywhere. `None` for lookaround and backreferences.
fn automaton(pattern: &str) -> Option<(DFA<Vec<u32>>, StateID)> {
    let config = dense::Config::new()
        .start_kind(StartKind::Anchored)
        .match_kind(MatchKind::All)
        .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
        .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
    let whole_text = format!("(?s:.)*(?:{})(?s:.)*$", jsonschema_regex::to_rust_regex(pattern).ok()?);
    let limited = thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    let automaton = dense::Builder::new().configure(config).thompson(limited).build(&whole_text).ok()?;
    let start = automaton.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?;
    Some((automaton, start))
}

/// Where the automata stand after some text.
#[derive(Clone)]
struct Reached {
    states: Vec<StateID>,
    /// In characters.
    length: usize,
    /// The place in the queue that it was reached from, and by which byte.
    way: Option<(usize, u8)>,
}

fn walk(matching: &[&str], refused_by: Option<&str>, lengths: Lengths) -> Option<Search> {
    // The empty pattern accepts exactly the valid UTF-8.
    let patterns = [""].into_iter().chain(matching.iter().copied()).chain(refused_by);
    let (automata, starts): (Vec<_>, Vec<_>) = patterns.map(automaton).collect::<Option<Vec<_>>>()?.into_iter().unzip();
    let wanted = 1 + matching.len();
    // One byte of each class that the automata tell apart, letters and digits first so that the text is readable.
    let mut classes = HashSet::new();
    let mut alphabet: Vec<u8> = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'!'..=u8::MAX).chain(0..=b' ').collect();
    alphabet
        .retain(|byte| classes.insert(automata.iter().map(|dfa| dfa.byte_classes().get(*byte)).collect::<Vec<_>>()));

    // Breadth first, so that the text is a shortest one.
    let mut queue = vec![Reached { states: starts, length: 0, way: None }];
    let (mut seen, mut next) = (HashSet::new(), 0);
    while let Some(Reached { states, length, .. }) = queue.get(next).cloned() {
        let accepted = automata.iter().zip(&states).map(|(dfa, state)| dfa.is_match_state(dfa.next_eoi_state(*state)));
        if length >= lengths.least && accepted.enumerate().all(|(index, accepts)| accepts == (index < wanted)) {
            let steps = std::iter::successors(queue[next].way, |(from, _)| queue[*from].way);
            let mut bytes: Vec<_> = steps.map(|(_, byte)| byte).collect();
            bytes.reverse();
            return String::from_utf8(bytes).ok().map(Search::Found);
        }
        for byte in &alphabet {
            let states: Vec<_> =
                automata.iter().zip(&states).map(|(dfa, state)| dfa.next_state(*state, *byte)).collect();
            let length = length + usize::from(!matches!(byte, 0x80..0xc0));
            let is_hopeless = automata.iter().zip(&states).take(wanted).any(|(dfa, state)| dfa.is_dead_state(*state));
            let counted = if lengths.most == usize::MAX { length.min(lengths.least) } else { length };
            if !is_hopeless && length <= lengths.most && seen.insert((states.clone(), counted)) {
                queue.push(Reached { states, length, way: Some((next, *byte)) });
            }
        }
        next += 1;
        if queue.len() > MAX_STATES {
            return None;
        }
    }
    Some(Search::Impossible)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANY: Lengths = Lengths { least: 0, most: usize::MAX };

    #[test]
    fn inclusion_is_proved_and_a_difference_is_shown() {
        assert_eq!(search(&["^v[0-9]{2}$"], Some(r"^v\d+$"), ANY), Search::Impossible);
        assert_eq!(search(&[r"^v\d+$"], Some("^v[0-9]{2}$"), ANY), Search::Found("v0".into()));
        assert_eq!(search(&["é"], None, Lengths { least: 2, most: 2 }), Search::Found("aé".into()));
        assert_eq!(search(&["^(?=a)"], None, ANY), Search::GaveUp);
    }
}
