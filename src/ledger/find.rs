//! Finds one piece of evidence by any of its ids.

use serde::Serialize;

use super::detail::EvidenceDetail;
use super::store::Store;
use super::{Access, Ledger};
use crate::base::canonical::{EvidenceId, SourceId};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::excerpt;
use crate::record::{Erased, Evidence, LedgerEntry, Subject, source_id};

/// What the ledger holds under an evidence id.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub enum Found {
    /// The event has been erased.
    #[serde(rename = "erased")]
    Erased(Erased),
    /// The evidence.
    #[serde(untagged)]
    Held(EvidenceDetail),
}

/// What an id stands for.
pub(crate) enum Named {
    Record(Evidence),
    Erasure(Box<LedgerEntry>),
}

impl Ledger {
    /// Finds evidence by `evd_…`, by `src_…`, or by `trace:session#event`, which gives the event's newest record.
    pub fn evidence(&self, id: &str) -> Result<EvidenceDetail> {
        self.open(Access::Read)?.snapshot(|store| EvidenceDetail::of(store, store.find(id)?))
    }
}

impl Found {
    /// Like [`Ledger::evidence`], but an erased event is an answer and not a failure.
    pub fn in_ledger(ledger: &Ledger, id: &str) -> Result<Self> {
        ledger.open(Access::Read)?.snapshot(|store| match store.named(id)? {
            Named::Record(evidence) => EvidenceDetail::of(store, evidence).map(Self::Held),
            Named::Erasure(entry) => entry.erased().map(Self::Erased).ok_or_else(|| unknown(id)),
        })
    }
}

impl Store {
    pub(crate) fn evidence(&self, id: EvidenceId) -> Result<Option<Evidence>> {
        let row = self.row_of_evidence(id)?.filter(|row| !row.is_erased());
        Ok(row.map(|row| self.evidence_in(&row)).transpose()?.filter(|evidence| evidence.id() == id))
    }

    /// Whether any row, erased or not, has this evidence id.
    pub(crate) fn holds_receipt(&self, id: EvidenceId) -> Result<bool> {
        Ok(self.row_of_evidence(id)?.is_some())
    }

    /// The two entries of a piece of evidence, and the position of the first.
    pub(crate) fn entries_of(&self, id: EvidenceId) -> Result<(u64, Vec<Vec<u8>>)> {
        let row = self.row_of_evidence(id)?.ok_or_else(|| unknown(&id.to_string()))?;
        let entries = row.evidence().map(|(_, entries)| entries.into());
        entries.map(|entries| (row.position, entries)).ok_or_else(|| self.unreadable(&row))
    }

    /// The records that have this source id, oldest first.
    pub(crate) fn records_of(&self, id: SourceId) -> Result<Vec<Evidence>> {
        self.first_records_of(id, usize::MAX)
    }

    fn first_records_of(&self, id: SourceId, most: usize) -> Result<Vec<Evidence>> {
        let rows = self.rows_of_source(id, most)?;
        rows.iter().filter(|row| !row.is_erased()).map(|row| self.evidence_in(row)).collect()
    }

    /// Every record of the event whose first record has this id, its resolutions last.
    pub(crate) fn records_of_event(&self, event: SourceId) -> Result<Vec<Evidence>> {
        self.first_records_of_event(event, usize::MAX)
    }

    /// Like [`Self::records_of_event`], with no more than `most` first records and as many resolutions.
    pub(crate) fn first_records_of_event(&self, event: SourceId, most: usize) -> Result<Vec<Evidence>> {
        let mut records = self.first_records_of(event, most)?;
        if let Some((session, event)) = records.first().map(Evidence::identity) {
            records.extend(self.first_records_of(source_id(session, event, true), most)?);
        }
        Ok(records)
    }

    /// An event's resolution if it has one, else its first record. What was imported here outranks a form that differs.
    pub(crate) fn newest(&self, session: &str, event: &str) -> Result<Option<Evidence>> {
        let mut records = self.records_of_event(source_id(session, event, false))?;
        records.retain(|evidence| evidence.identity() == (session, event));
        let (own, received) = self.by_origin(records)?;
        let agreeing: Vec<_> = received.into_iter().filter(|form| form.differing(&own).is_none()).collect();
        let forms = own.into_iter().chain(agreeing);
        Ok(forms.min_by_key(|evidence| (evidence.resolves().is_none(), evidence.record.is_open_decision())))
    }

    /// The ledger's own records among these, and those that it has only received.
    pub(crate) fn by_origin(&self, records: Vec<Evidence>) -> Result<(Vec<Evidence>, Vec<Evidence>)> {
        let (mut own, mut received) = (Vec::new(), Vec::new());
        for record in records {
            if self.is_own(record.id())? { &mut own } else { &mut received }.push(record);
        }
        Ok((own, received))
    }

    pub(crate) fn find(&self, id: &str) -> Result<Evidence> {
        match self.named(id)? {
            Named::Record(evidence) => Ok(evidence),
            Named::Erasure(_) => {
                Err(Problem::new(Code::Erased, format!("the evidence `{}` has been erased", excerpt(id))))
            }
        }
    }

    pub(crate) fn named(&self, id: &str) -> Result<Named> {
        let mut found = Vec::new();
        if let Ok(id) = id.parse::<EvidenceId>() {
            found.extend(self.named_receipt(id)?);
        } else if let Ok(id) = id.parse::<SourceId>() {
            found.extend(self.named_source(id)?);
        } else if let Some(pair) = id.strip_prefix("trace:") {
            // Either id may itself hold a `#`.
            for (split, _) in pair.match_indices('#') {
                let (session, event) = (&pair[..split], &pair[split + 1..]);
                match self.newest(session, event)? {
                    Some(evidence) => found.push(Named::Record(evidence)),
                    None => {
                        found
                            .extend(first_erasure(self.erasures_of(Subject::Event(source_id(session, event, false)))?));
                    }
                }
            }
        }
        if found.len() > 1 {
            let held = found.iter().filter_map(|named| {
                if let Named::Record(evidence) = named { Some(evidence.id().to_string()) } else { None }
            });
            let ids = held.collect::<Vec<_>>().join(", ");
            let message = format!("`{}` names more than one event; use an evidence id, such as {ids}", excerpt(id));
            return Err(Problem::new(Code::AmbiguousId, message));
        }
        found.pop().ok_or_else(|| unknown(id))
    }

    fn named_receipt(&self, id: EvidenceId) -> Result<Option<Named>> {
        Ok(match self.evidence(id)? {
            Some(evidence) => Some(Named::Record(evidence)),
            None => first_erasure(self.erasures_of_receipt(id)?),
        })
    }

    fn named_source(&self, id: SourceId) -> Result<Option<Named>> {
        match self.rows_of_source(id, 1)?.first() {
            None => Ok(first_erasure(self.erasures_of(Subject::Event(id))?)),
            // An erasure names only the first record's source id, so a resolution's is traced through its receipt.
            Some(row) if row.is_erased() => {
                let receipt = row.blanks().and_then(|blanks| blanks.last()?.subject_ref.parse().ok());
                self.named_receipt(receipt.ok_or_else(|| self.unreadable(row))?)
            }
            Some(row) => self.evidence_in(row).map(|evidence| Some(Named::Record(evidence))),
        }
    }
}

fn first_erasure(entries: Vec<LedgerEntry>) -> Option<Named> {
    entries.into_iter().next().map(|entry| Named::Erasure(entry.into()))
}

pub(super) fn unknown(id: &str) -> Problem {
    let advice = "give an evd_… or src_… id, or trace:SESSION#EVENT, from `proofpress evidence list`";
    Problem::new(Code::UnknownId, format!("no evidence `{}` in the ledger; {advice}", excerpt(id)))
}
