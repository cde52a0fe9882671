//! What has become of a quote that no longer holds. It is for a person, and never for an agent.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;
use similar::TextDiff;

use super::files::{QuotedFiles, SourceFile};
use super::lines::{Lines, tracking};
use crate::base::git::{Repository, Tracking};
use crate::base::problem::{Code, Problem, Result};
use crate::base::secrets::mask_secrets;
use crate::base::text::{cut_short, words};
use crate::claims::docket::ClaimStatus;
use crate::claims::judge::Check;
use crate::ledger::Ledger;
use crate::record::Quote;

/// How many other files are searched for lines that have left theirs.
const OTHER_FILES: usize = 20;
/// How many places are compared line by line, of those that share the most words with the quote.
const SHORTLIST: usize = 12;
/// How many lines may have been put between the quoted ones.
const MAX_INSERTED: usize = 40;
/// From this likeness on, a line is an edit of a quoted one.
const EDITED: f64 = 0.55;
/// The share of a quote that has to be left.
const ENOUGH: f64 = 0.5;
/// A line weighs as much as it has characters, up to this, so that a lone bracket says little.
const HEAVIEST: u8 = 40;
/// How far back a file's renames, and a version of it that had the quote, are looked for.
const COMMITS_SEARCHED: usize = 10;

/// A quote whose lines this work tree lacks.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ChangedQuote {
    /// Its place among the claim's quotes, from 1.
    pub(crate) number: usize,
    #[serde(flatten)]
    pub(crate) quote: Quote,
    /// `None` if too little of it is left, or Git does not track its file.
    pub(crate) closest: Option<Passage>,
}

/// Lines of a file as it is now, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Passage {
    pub(crate) path: String,
    pub(crate) first: usize,
    pub(crate) last: usize,
    /// With credentials masked, and cut short at 4,000 bytes.
    pub(crate) text: String,
}

impl ChangedQuote {
    /// Those of a claim's quotes that do not hold in the ledger's project. A shallow clone has no history but the `base` commit.
    pub(crate) fn list(
        ledger: &Ledger,
        ClaimStatus { claim, checks, .. }: &ClaimStatus,
        base: Option<&str>,
    ) -> Vec<Self> {
        if checks.failure(Check::QuotesCurrent).is_none() {
            return Vec::new();
        }
        let search = Search {
            ledger,
            files: QuotedFiles::of(&ledger.project),
            repository: Repository::at(ledger.project.folder()),
            base,
        };
        let changed = (1..).zip(&claim.quotes).filter(|(_, quote)| !search.files.hold(quote));
        changed.map(|(number, quote)| Self { number, quote: quote.clone(), closest: search.closest(quote) }).collect()
    }

    pub(crate) fn lines_now(&self) -> Result<Lines> {
        let gone = || format!("too little is left of quote {}; quote other lines, or withdraw the claim", self.number);
        let Passage { path, first, last, .. } =
            self.closest.as_ref().ok_or_else(|| Problem::new(Code::InvalidProposal, gone()))?;
        format!("{path}:{first}-{last}").parse()
    }

    /// The quote against the closest passage, as the lines of a unified diff.
    pub(crate) fn difference(&self) -> String {
        let [old, new] = [self.quote.text.as_str(), self.closest.as_ref().map_or("", |now| &now.text)]
            .map(|text| text.lines().collect::<Vec<_>>());
        let diff = TextDiff::from_slices(&old, &new);
        diff.iter_all_changes()
            .map(|change| format!("{}{}", change.tag(), change.value()))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

struct Search<'a> {
    ledger: &'a Ledger,
    files: QuotedFiles,
    repository: Repository,
    base: Option<&'a str>,
}

impl Search<'_> {
    fn closest(&self, quote: &Quote) -> Option<Passage> {
        let mut names =
            std::iter::successors(Some(quote.path.clone()), |path| self.new_name(path)).take(COMMITS_SEARCHED);
        let earlier = self.files_that_had(quote);
        let in_own_file = names.find(|path| self.files.get(path).is_some()).and_then(|path| {
            let before = earlier.as_ref().and_then(|files| files.get(&quote.path));
            self.passage(path, quote, |text| before.as_ref().is_some_and(|file| stood_apart(file, text, quote)))
        });
        in_own_file.or_else(|| self.moved(quote, &earlier?))
    }

    /// Lines that are new in another file.
    fn moved(&self, quote: &Quote, earlier: &QuotedFiles) -> Option<Passage> {
        let longest = quote.text.lines().map(str::trim).max_by_key(|line| line.len())?;
        let mut paths = self.repository.files_with(longest);
        paths.truncate(OTHER_FILES);
        paths.sort_by_cached_key(|path| !self.files.get(path).is_some_and(|file| file.holds(&quote.text)));
        paths.into_iter().find_map(|path| {
            let before = earlier.get(&path);
            self.passage(path, quote, |text| before.as_ref().is_some_and(|file| file.holds(text)))
        })
    }

    fn passage(&self, path: String, quote: &Quote, is_look_alike: impl Fn(&str) -> bool) -> Option<Passage> {
        // Anyone can write a claim that names a private file, such as `.env`.
        let file =
            self.files.get(&path).filter(|_| tracking(&self.ledger.project, &path) == Ok(Some(Tracking::Shared)))?;
        let lines: Vec<_> = file.text.lines().collect();
        let text_of = |range: &Range<usize>| lines[range.clone()].join("\n");
        let range = alignments(&lines, &quote.text).find(|range| !is_look_alike(&text_of(range)))?;
        Some(Passage {
            path,
            first: range.start + 1,
            last: range.end,
            text: cut_short(&mask_secrets(&text_of(&range)), Quote::MAX_BYTES),
        })
    }

    fn new_name(&self, path: &str) -> Option<String> {
        let removal = || {
            let commit = self.repository.commits_to(path, 1).pop()?;
            self.repository.renamed(path, &[&format!("{commit}^"), &commit])
        };
        Quote::objection_to_path(path).is_none().then_some(())?;
        self.repository
            .renamed(path, &["HEAD"])
            .or_else(removal)
            .or_else(|| self.repository.renamed(path, &[self.base?]))
    }

    /// Those of a recent commit in which the quote held.
    fn files_that_had(&self, quote: &Quote) -> Option<QuotedFiles> {
        let commits =
            self.base.map(String::from).into_iter().chain(self.repository.commits_to(&quote.path, COMMITS_SEARCHED));
        commits.map(|commit| QuotedFiles::at(&self.ledger.project, &commit)).find(|files| files.hold(quote))
    }
}

/// Whether a passage was in the file already, away from the quote, and so is only a look-alike.
fn stood_apart(file: &SourceFile, passage: &str, quote: &Quote) -> bool {
    let span = |start: usize, text: &str| start..start + text.lines().count();
    let Some(own) = file.lines_with(&quote.text).next().map(|start| span(start, &quote.text)) else { return false };
    let overlaps = |start| span(start, passage).end > own.start && start < own.end;
    file.holds(passage) && !file.lines_with(passage).any(overlaps)
}

/// The runs of a file's lines in which enough of the quote is left, the best first.
pub fn alignments(lines: &[&str], quote: &str) -> impl Iterator<Item = Range<usize>> + use<> {
    let (quoted, wanted): (Vec<_>, HashSet<_>) =
        (quote.lines().filter(|line| weight(line) > 0.0).collect(), words(quote).collect());
    let shared: Vec<_> = lines
        .iter()
        .map(|line| words(line).filter(|word| wanted.contains(word)).collect::<HashSet<_>>().len())
        .collect();
    let length = quoted.len().clamp(1, lines.len().max(1));
    let mut starts: Vec<_> = shared
        .windows(length)
        .map(|window| window.iter().sum::<usize>())
        .enumerate()
        .filter(|(_, score)| *score > 0)
        .collect();
    starts.sort_by_key(|(_, score)| Reverse(*score));
    let mut places = Vec::<usize>::new();
    for (start, _) in starts {
        places.extend(
            (places.len() < SHORTLIST && places.iter().all(|place| place.abs_diff(start) >= length)).then_some(start),
        );
    }
    let around = |start: usize| {
        start.saturating_sub(length + MAX_INSERTED)..(start + 2 * length + MAX_INSERTED).min(lines.len())
    };
    let mut found: Vec<_> = places.into_iter().flat_map(|start| align(lines, around(start), &quoted)).collect();
    let needed = ENOUGH * quoted.iter().map(|line| weight(line)).sum::<f64>();
    found.retain(|alignment| alignment.kept >= needed);
    found.sort_by(|one, other| other.score.total_cmp(&one.score));
    found.into_iter().map(|alignment| alignment.lines)
}

#[derive(Clone, Default)]
struct Alignment {
    /// How much of the quote it has, and that less one for each line that stands between.
    kept: f64,
    score: f64,
    lines: Range<usize>,
}

/// Pairs the quoted lines with some of the file's, in order. It gives the best pairing that ends at each line.
fn align(lines: &[&str], region: Range<usize>, quoted: &[&str]) -> Vec<Alignment> {
    // For each quoted line, the best pairing of those before it.
    let (mut before, mut found) = (vec![Alignment::default(); quoted.len() + 1], Vec::new());
    for number in region.filter(|number| weight(lines[*number]) > 0.0) {
        let (line, mut next, mut ending) =
            (cut_short(lines[number], Quote::MAX_BYTES), vec![Alignment::default()], Vec::new());
        for (place, wanted) in quoted.iter().enumerate() {
            let (likeness, earlier) = (likeness(&line, wanted), &before[place]);
            let (gain, start) =
                (likeness * weight(wanted), if earlier.lines.is_empty() { number } else { earlier.lines.start });
            let paired = (likeness >= EDITED).then(|| Alignment {
                kept: earlier.kept + gain,
                score: earlier.score + gain,
                lines: start..number + 1,
            });
            ending.extend(paired.clone());
            let inserted = Alignment { score: before[place + 1].score - 1.0, ..before[place + 1].clone() };
            let options = [next[place].clone(), inserted].into_iter().chain(paired);
            next.extend(options.max_by(|one, other| one.score.total_cmp(&other.score)));
        }
        found.extend(ending.into_iter().max_by(|one, other| one.score.total_cmp(&other.score)));
        before = next;
    }
    found
}

/// From 0 to 1. A comment that was put at the line's end does not lower it.
fn likeness(line: &str, quoted: &str) -> f64 {
    let line = line.trim();
    let start = &line[..line.floor_char_boundary(quoted.trim().len())];
    strsim::sorensen_dice(line, quoted).max(strsim::sorensen_dice(start, quoted))
}

fn weight(line: &str) -> f64 {
    u8::try_from(line.trim().len()).unwrap_or(HEAVIEST).min(HEAVIEST).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_passage_spans_all_that_is_left_of_a_quote() {
        let quote = "def upload(file):\n    retries = 3\n    timeout = 30";
        let closest = |file: &str| alignments(&file.lines().collect::<Vec<_>>(), quote).next();
        assert_eq!(
            closest("# upload retries 3 30\n\ndef upload(file):\n  retries = 5\n  timeout = 60\n  send(file)"),
            Some(2..5)
        );
        assert_eq!(
            closest("def upload(file):\n  retries = 3\n  log(file)\n\n  check(file)\n  timeout = 30\nx"),
            Some(0..6)
        );
        assert_eq!(closest("def upload(file):\n  retries = 3\n\ndef close(file):\n  pass"), Some(0..2));
        assert_eq!([closest(""), closest("def close(handle):\n  timeout = 30\n  return None")], [None, None]);
    }

    #[test]
    fn a_passage_that_stood_beside_the_quote_is_no_edit_of_it() {
        let (file, quote) =
            (SourceFile::new(b"MAX_UP = 5\nMAX_DOWN = 5\n"), Quote { path: "a".into(), text: "MAX_UP = 5".into() });
        assert_eq!(["MAX_DOWN = 5", "MAX_UP = 9"].map(|passage| stood_apart(&file, passage, &quote)), [true, false]);
    }
}
