//! Finds one piece of evidence, and what has happened to its event since.

use std::collections::{BTreeSet, HashMap};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::forms::Kinship;
use super::links::Topic;
use super::store::Store;
use super::{Access, Ledger};
use crate::canonical::{EvidenceId, SourceId};
use crate::problem::{Code, Problem, Result};
use crate::record::{
    Disposition, EntryBody, EntryKind, Erased, Evidence, EvidenceSummary, LedgerEntry, Relation, Subject, source_id,
};
use crate::text::excerpt;

/// A piece of evidence, and what has happened to its event since. It serializes as `evidence show` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EvidenceDetail {
    /// The source record and its receipt.
    pub evidence: Evidence,
    /// The records that resolve, revise, correct, retry or contradict it.
    pub later: Vec<LaterRecord>,
    /// The events that revised or corrected it and have been erased, which still count against it.
    pub erased_later: Vec<ErasedRecord>,
}

/// A record that bears on an earlier one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LaterRecord {
    /// What it did.
    pub relation: Relation,
    /// The record. It serializes as its evidence id.
    #[serde(serialize_with = "as_id")]
    pub evidence: Evidence,
    /// The same record as other clones spelled it.
    #[serde(skip)]
    other_forms: Vec<Evidence>,
}

impl LaterRecord {
    /// The record in each form that the ledger holds.
    pub(crate) fn forms(&self) -> impl Iterator<Item = &Evidence> {
        [&self.evidence].into_iter().chain(&self.other_forms)
    }
}

/// An erased record that bears on an earlier one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ErasedRecord {
    /// What it did.
    pub relation: Relation,
    /// The id that its receipt had.
    pub evidence: EvidenceId,
    /// Who erased it, and why.
    pub erased: Erased,
}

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

fn as_id<S: Serializer>(evidence: &Evidence, serializer: S) -> Result<S::Ok, S::Error> {
    evidence.id().serialize(serializer)
}

/// One row of `evidence list`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EvidenceRow {
    /// The event in brief.
    #[serde(flatten)]
    pub summary: EvidenceSummary,
    /// What TRACE recorded of a decision.
    pub disposition: Option<Disposition>,
    /// What has happened to it since, each relation once.
    pub later: Vec<Relation>,
}

impl EvidenceDetail {
    pub(crate) fn has_later(&self, relation: Relation) -> bool {
        self.later.iter().any(|later| later.relation == relation)
            || self.erased_later.iter().any(|later| later.relation == relation)
    }

    /// The evidence as one row of a listing.
    #[must_use]
    pub fn row(&self) -> EvidenceRow {
        let held = self.later.iter().map(|later| later.relation);
        let later: BTreeSet<_> = held.chain(self.erased_later.iter().map(|later| later.relation)).collect();
        EvidenceRow {
            summary: self.evidence.summary(),
            disposition: self.evidence.disposition(),
            later: Vec::from_iter(later),
        }
    }
}

impl Serialize for EvidenceDetail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let erased = self.erased_later.iter().map(|later| json!(later));
        let later: Vec<_> = self.later.iter().map(|later| json!(later)).chain(erased).collect();
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("source", &*self.evidence.record)?;
        object.serialize_entry("evidence", &self.evidence.receipt())?;
        object.serialize_entry("later", &later)?;
        object.end()
    }
}

impl Ledger {
    /// Finds evidence by `evd_…`, by `src_…`, or by `trace:session#event`, which gives the event's newest record.
    pub fn evidence(&self, id: &str) -> Result<EvidenceDetail> {
        self.open(Access::Read)?.snapshot(|store| store.detail(store.find(id)?))
    }
}

impl Found {
    /// Like [`Ledger::evidence`], but an erased event is an answer and not a failure.
    pub fn in_ledger(ledger: &Ledger, id: &str) -> Result<Self> {
        ledger.open(Access::Read)?.snapshot(|store| match store.named(id)? {
            Named::Record(evidence) => store.detail(evidence).map(Self::Held),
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
        self.rows_of_source(id)?.iter().filter(|row| !row.is_erased()).map(|row| self.evidence_in(row)).collect()
    }

    /// Every record of the event whose first record has this id, its resolutions last.
    pub(crate) fn records_of_event(&self, event: SourceId) -> Result<Vec<Evidence>> {
        let mut records = self.records_of(event)?;
        if let Some((session, event)) = records.first().map(Evidence::identity) {
            records.extend(self.records_of(source_id(session, event, true))?);
        }
        Ok(records)
    }

    /// An event's resolution if it has one, else its first record.
    pub(crate) fn newest(&self, session: &str, event: &str) -> Result<Option<Evidence>> {
        let records = self.records_of_event(source_id(session, event, false))?.into_iter();
        let own = records.filter(|evidence| evidence.identity() == (session, event));
        Ok(own.min_by_key(|evidence| (evidence.resolves().is_none(), evidence.record.is_open_decision())))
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
        match self.rows_of_source(id)?.first() {
            None => Ok(first_erasure(self.erasures_of(Subject::Event(id))?)),
            // An erasure names only the first record's source id, so a resolution's is traced through its receipt.
            Some(row) if row.is_erased() => {
                let receipt = row.blanks().and_then(|blanks| blanks.last()?.subject_ref.parse().ok());
                self.named_receipt(receipt.ok_or_else(|| self.unreadable(row))?)
            }
            Some(row) => self.evidence_in(row).map(|evidence| Some(Named::Record(evidence))),
        }
    }

    pub(crate) fn detail(&self, evidence: Evidence) -> Result<EvidenceDetail> {
        // Most events have no links, and a listing should not take a lock for each to learn that.
        if self.links_to(Topic::Event(evidence.event_id()))?.is_empty() {
            return Ok(EvidenceDetail { evidence, later: Vec::new(), erased_later: Vec::new() });
        }
        self.snapshot(|store| store.linked_detail(evidence))
    }

    fn linked_detail(&self, evidence: Evidence) -> Result<EvidenceDetail> {
        let (event, mut others, mut erased_later) = (evidence.event_id(), Vec::new(), Vec::<ErasedRecord>::new());
        for link in self.links_to(Topic::Event(event))? {
            if link.is(EntryKind::Record) {
                others.push(self.linked_evidence(&link)?);
                continue;
            }
            let entry = self.linked_ledger_entry(&link)?;
            if let EntryBody::FormsNoted { evidence: forms, .. } = &entry.body {
                for &id in forms {
                    others.push(
                        self.evidence(id)?.ok_or_else(|| self.damaged(format_args!("the record {id} is missing")))?,
                    );
                }
            }
            if let Some((erasure, erased)) = entry.erasure().zip(entry.erased())
                && let Some(overtaken) = erasure.later.iter().find(|overtaken| overtaken.source == event)
            {
                for &id in &erasure.evidence {
                    if erased_later.iter().all(|known| known.evidence != id) {
                        erased_later.push(ErasedRecord {
                            relation: overtaken.relation,
                            evidence: id,
                            erased: erased.clone(),
                        });
                    }
                }
            }
        }
        Ok(EvidenceDetail { later: later_records(&evidence, others), evidence, erased_later })
    }
}

/// Those of `others` that bear on `evidence`, with the forms of one record taken together.
fn later_records(evidence: &Evidence, others: Vec<Evidence>) -> Vec<LaterRecord> {
    let (mut later, mut by_event) = (Vec::<LaterRecord>::new(), HashMap::<_, Vec<usize>>::new());
    for other in others {
        let Some(relation) = other.relation_to(evidence) else { continue };
        let known = by_event.entry(other.event_id()).or_default();
        match known.iter().find(|index| later[**index].evidence.kinship(&other) == Kinship::Same) {
            Some(&index) if later[index].forms().any(|form| form.id() == other.id()) => {}
            Some(&index) => later[index].other_forms.push(other),
            None => {
                known.push(later.len());
                later.push(LaterRecord { relation, evidence: other, other_forms: Vec::new() });
            }
        }
    }
    later
}

fn first_erasure(entries: Vec<LedgerEntry>) -> Option<Named> {
    entries.into_iter().next().map(|entry| Named::Erasure(entry.into()))
}

pub(super) fn unknown(id: &str) -> Problem {
    let advice = "give an evd_… or src_… id, or trace:SESSION#EVENT, from `proofpress evidence list`";
    Problem::new(Code::UnknownId, format!("no evidence `{}` in the ledger; {advice}", excerpt(id)))
}
