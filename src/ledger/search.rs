//! Finds evidence as a person looks for it: by a few words, the newest first.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Deserialize;

use super::filter::texts_of;
use super::handle::Ledger;
use super::scan::each_row;
use super::store::Store;
use super::{Access, EvidenceDetail};
use crate::base::canonical::{EvidenceId, TextKey};
use crate::base::problem::Result;
use crate::base::text::{Query, folded};
use crate::record::{EventType, Instant, Moment, SourceRecord};

/// Evidence must meet every condition that is set.
pub(crate) struct Search<'a> {
    pub(crate) words: Query,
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

/// It looks first at what a list shows, which costs far less than every text of the payload.
fn is_in_record(words: &Query, record: &SourceRecord, time: Option<Instant>) -> bool {
    let (kept, kind) = (&record.attributes, EventType(record.attributes.event_type).to_string());
    let mut texts = vec![kept.event.summary(), record.source_ref.clone(), kept.actor.id.clone(), kind];
    texts.extend(time.and_then(Instant::to_utc));
    texts.extend(kept.event.decision().and_then(|decision| Some(decision.confidence.as_ref()?.to_string())));
    words.is_in(&texts.join("\n")) || words.is_in(&[texts, texts_of(&kept.event)].concat().join("\n"))
}

impl Search<'_> {
    /// Evidence with no time comes last, and at one time what was imported later comes first.
    pub(crate) fn run(&self, ledger: &Ledger) -> Result<Matches> {
        let store = ledger.open(Access::Read)?;
        let all = 0..store.head()?.size;
        let has_rows = |key: &TextKey| Store::pages(&store, all.clone(), Some(*key)).next().is_some();
        let key = self.session.map(TextKey::of).filter(has_rows);
        let (part_of_session, sieve) = (folded(self.session.unwrap_or_default()), self.words.sieve());
        let start_of_id = self.words.only().filter(|word| word.starts_with("evd_"));
        // No text can pass for this, as its quotes would be escaped.
        let type_member = self.event_type.map(|wanted| format!(r#""event_type":"{wanted}""#)).unwrap_or_default();

        let found = each_row(&store, Store::pages(&store, all.clone(), key), |row| {
            let json = str::from_utf8(&row.body).ok()?;
            let id = row.columns.evidence.map(EvidenceId::from_key);
            let is_named = start_of_id.zip(id).is_some_and(|(start, id)| id.to_string().starts_with(start));
            if !row.is_evidence() || row.is_erased() || !json.contains(&type_member) || !is_named && !sieve.is_in(json)
            {
                return Some(Vec::new());
            }
            let Tail { timestamp, trace_id } = Tail::of(json)?;
            let time = timestamp.as_deref().and_then(Moment::parse).map(|moment| moment.instant);
            let is_match = folded(&trace_id).contains(&part_of_session)
                && (is_named || self.words.is_empty() || is_in_record(&self.words, &row.record()?, time));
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
