//! Finds evidence as a person looks for it: by a few words, the newest first.

use std::cmp::Reverse;
use std::ops::Range;

use caseless::Caseless;
use serde::Deserialize;
use serde_json::Value;

use super::scan::each_row;
use super::store::Store;
use super::{Access, EvidenceDetail, Ledger};
use crate::base::canonical::{EvidenceId, TextKey};
use crate::base::problem::{Code, Problem, Result};
use crate::record::{EventType, Instant, Moment, SourceRecord};

const MAX_QUERY_BYTES: usize = 1000;

/// What was typed into a search box. Each word, or phrase in double quotes, has to be found, in any case.
#[derive(Default)]
pub(crate) struct Words(Vec<String>);

/// Evidence must meet every condition that is set.
pub(crate) struct Search<'a> {
    pub(crate) words: Words,
    /// A session's id, or if no session has it, part of one in any case.
    pub(crate) session: Option<&'a str>,
    pub(crate) event_type: Option<EventType>,
}

/// All the evidence that a search found, the newest first. It holds only where each piece is.
pub(crate) struct Matches {
    store: Store,
    positions: Vec<u64>,
}

/// The keys with which a stored record ends.
#[derive(Deserialize)]
struct Tail {
    timestamp: Option<String>,
    trace_id: String,
}

impl Words {
    pub(crate) fn parse(query: &str) -> Result<Self> {
        if query.len() > MAX_QUERY_BYTES {
            return Err(Problem::new(Code::TextTooLong, "a search is limited to 1,000 bytes"));
        }
        let (query, mut words) = (folded(query).replace('`', ""), Vec::new());
        for (part, is_phrase) in query.split('"').zip([false, true].into_iter().cycle()) {
            let is_break = |character: char| !is_phrase && character.is_whitespace();
            words.extend(part.split(is_break).map(str::trim).filter(|word| !word.is_empty()).map(String::from));
        }
        Ok(Self(words))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The word, if there is just one.
    pub(crate) fn only(&self) -> Option<&str> {
        self.0.first().filter(|_| self.0.len() == 1).map(String::as_str)
    }

    pub(crate) fn are_in(&self, text: &str) -> bool {
        let text = if self.is_empty() { String::new() } else { folded(text) };
        self.0.iter().all(|word| text.contains(word))
    }

    /// It looks first at what a list shows, which costs far less than every text of the payload.
    fn are_in_record(&self, record: &SourceRecord, time: Option<Instant>) -> bool {
        let (kept, kind) = (&record.attributes, EventType(record.attributes.event_type).to_string());
        let mut texts = vec![kept.event.summary(), record.source_ref.clone(), kept.actor.id.clone(), kind];
        texts.extend(time.and_then(Instant::to_utc));
        self.are_in(&texts.join("\n")) || {
            gather_texts(kept.event.fields().into(), &mut texts);
            self.are_in(&texts.join("\n"))
        }
    }

    /// Rules out most stored records by their JSON. That spells letters as themselves, while what stands between them may
    /// be escaped, or added for display.
    fn sieve(&self) -> Self {
        let runs = self.0.iter().flat_map(|word| word.split(|character: char| !character.is_alphabetic()));
        Self(runs.filter(|run| !run.is_empty()).map(String::from).collect())
    }
}

impl Search<'_> {
    /// Evidence with no time comes last, and at one time what was imported later comes first.
    pub(crate) fn run(&self, ledger: &Ledger) -> Result<Matches> {
        let store = ledger.open(Access::Read)?;
        let all = 0..store.head()?.size;
        let has_rows = |key: &TextKey| Store::pages(&store, all.clone(), Some(*key)).next().is_some();
        let key = self.session.map(TextKey::of).filter(has_rows);
        let (part_of_session, sieve) = (folded(self.session.unwrap_or_default()), self.words.sieve());
        // No text can pass for this, as its quotes would be escaped.
        let type_member = self.event_type.map(|wanted| format!(r#""event_type":"{wanted}""#)).unwrap_or_default();

        let found = each_row(&store, Store::pages(&store, all.clone(), key), |row| {
            let json = str::from_utf8(&row.body).ok()?;
            if !row.is_evidence() || row.is_erased() || !json.contains(&type_member) || !sieve.are_in(json) {
                return Some(Vec::new());
            }
            let Tail { timestamp, trace_id } = Tail::of(json)?;
            let time = timestamp.as_deref().and_then(Moment::parse).map(|moment| moment.instant);
            let is_match = folded(&trace_id).contains(&part_of_session)
                && (self.words.is_empty() || self.words.are_in_record(&row.record()?, time));
            Some(Vec::from_iter(is_match.then_some((time, row.position))))
        });
        let mut found = found.collect::<Result<Vec<_>>>()?;
        found.sort_unstable_by_key(|place| Reverse(*place));
        Ok(Matches { store, positions: found.into_iter().map(|(_, position)| position).collect() })
    }
}

impl Matches {
    pub(crate) fn count(&self) -> usize {
        self.positions.len()
    }

    /// How many come before this one, if it was found.
    pub(crate) fn rank_of(&self, id: EvidenceId) -> Result<Option<usize>> {
        let row = self.store.row_of_evidence(id)?;
        Ok(row.and_then(|row| self.positions.iter().position(|position| *position == row.position)))
    }

    /// Reads and checks some of them. One that has been erased since the search is left out.
    pub(crate) fn read(&self, ranks: Range<usize>) -> Result<Vec<EvidenceDetail>> {
        self.store.snapshot(|store| {
            let mut details = Vec::new();
            for position in self.positions.get(ranks).unwrap_or_default() {
                let row = store.row_at(*position)?.ok_or_else(|| store.damaged_at(*position, "is missing"))?;
                if !row.is_erased() {
                    details.push(EvidenceDetail::of(store, store.evidence_in(&row)?)?);
                }
            }
            Ok(details)
        })
    }
}

impl Tail {
    /// This costs a small part of what parsing the whole record does.
    fn of(json: &str) -> Option<Self> {
        serde_json::from_str(&["{", &json[json.rfind(r#","timestamp":"#)? + 1..]].concat()).ok()
    }
}

fn gather_texts(value: Value, texts: &mut Vec<String>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.into_iter().for_each(|item| gather_texts(item, texts)),
        Value::Object(members) => members.into_values().for_each(|member| gather_texts(member, texts)),
        _ => {}
    }
}

/// Unicode's tables are slow, and are asked only about what is not ASCII.
fn folded(text: &str) -> String {
    let lower = text.to_ascii_lowercase();
    if lower.is_ascii() {
        return lower;
    }
    let mut folded = String::with_capacity(lower.len());
    for character in lower.chars() {
        if character.is_ascii() {
            folded.push(character);
        } else {
            folded.extend([character].into_iter().default_case_fold());
        }
    }
    folded
}
