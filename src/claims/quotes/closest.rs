//! What a file says now, where a quote of it no longer holds. It is for a person, and never for an agent.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::files::QuotedFiles;
use super::lines::tracking;
use crate::base::git::Tracking;
use crate::base::secrets::mask_secrets;
use crate::base::text::{cut_short, words};
use crate::claims::docket::ClaimStatus;
use crate::claims::judge::Check;
use crate::ledger::Ledger;
use crate::record::Quote;

/// How many passages are compared letter by letter, of those that share the most words with the quote.
const SHORTLIST: usize = 50;

/// A quote whose lines this work tree lacks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChangedQuote {
    /// Its place among the claim's quotes, from 1.
    pub number: usize,
    /// The quote.
    #[serde(flatten)]
    pub quote: Quote,
    /// What is most like it now. `None` if nothing is, or if the file is gone or Git does not track it.
    pub closest: Option<Passage>,
}

/// Lines of a file as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Passage {
    /// The first line, from 1.
    pub first: usize,
    /// The last line.
    pub last: usize,
    /// Their text, with credentials masked, and cut short at 4,000 bytes.
    pub text: String,
}

impl ChangedQuote {
    /// Those of a claim's quotes that do not hold in the ledger's project.
    #[must_use]
    pub fn list(ledger: &Ledger, ClaimStatus { claim, checks, .. }: &ClaimStatus) -> Vec<Self> {
        if checks.failure(Check::QuotesCurrent).is_none() {
            return Vec::new();
        }
        let files = QuotedFiles::of(&ledger.project);
        let changed = (1..).zip(&claim.quotes).filter(|(_, quote)| !files.hold(quote));
        let describe = |(number, quote): (usize, &Quote)| {
            // Anyone can write a claim that names a private file, such as `.env`.
            let is_shared = || tracking(&ledger.project, &quote.path) == Ok(Some(Tracking::Shared));
            let closest = files.get(quote).filter(|_| is_shared()).and_then(|file| closest(&file.text, &quote.text));
            Self { number, quote: quote.clone(), closest }
        };
        changed.map(describe).collect()
    }
}

/// The passage of the quote's number of lines that is most like it.
fn closest(file: &str, quote: &str) -> Option<Passage> {
    let (lines, quoted): (Vec<_>, HashSet<_>) = (file.lines().collect(), words(quote).collect());
    let length = quote.lines().count().clamp(1, lines.len().max(1));
    let shared = |line: &&str| words(line).filter(|word| quoted.contains(word)).collect::<HashSet<_>>().len();
    let scores: Vec<_> = lines.iter().map(shared).collect();
    let mut starts: Vec<_> = scores.windows(length).map(|window| window.iter().sum::<usize>()).enumerate().collect();
    starts.retain(|(_, score)| *score > 0);
    starts.sort_by_key(|(_, score)| Reverse(*score));

    let text = |start: usize| lines[start..start + length].join("\n");
    let likeness = |start| strsim::sorensen_dice(&cut_short(&text(start), Quote::MAX_BYTES), quote);
    let rated = starts.into_iter().take(SHORTLIST).map(|(start, _)| (start, likeness(start)));
    let (start, _) = rated.min_by(|(_, one), (_, other)| other.total_cmp(one))?;
    let text = cut_short(&mask_secrets(&text(start)), Quote::MAX_BYTES);
    Some(Passage { first: start + 1, last: start + length, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_passage_is_the_one_that_was_edited() {
        let file =
            "# HOLD_MINUTES and PEAK are set below, at 20 and 1220\n\nPEAK = 1240\nHOLD_MINUTES = 20\nRATE = 60\n";
        let passage = closest(file, "PEAK = 1220\nHOLD_MINUTES = 20").unwrap();
        assert_eq!(passage, Passage { first: 3, last: 4, text: "PEAK = 1240\nHOLD_MINUTES = 20".into() });
        assert_eq!(closest("PEAK = 1\n", "PEAK = 2\nRATE = 3").unwrap().last, 1);
        assert_eq!([closest("", "PEAK"), closest(file, "unrelated")], [None, None]);
    }
}
