//! What has happened to an event since it was recorded.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::Access;
use super::handle::Ledger;
use super::link::{Sequel, Topic};
use super::records::{Named, unknown};
use super::store::Store;
use crate::base::canonical::SourceId;
use crate::base::problem::Result;
use crate::record::{
    Comparison, Disposition, EntryBody, EntryKind, Erased, ErasedRecord, Evidence, EvidenceSummary, LedgerEntry,
    MAX_COMPARED, Relation,
};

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
    /// Finds evidence by `evd_…`, by `src_…`, or by `trace:session#event`, which gives the event's newest record.
    pub(crate) fn find(ledger: &Ledger, id: &str) -> Result<Self> {
        ledger.open(Access::Read)?.snapshot(|store| Self::of(store, store.find(id)?))
    }

    pub(crate) fn of(store: &Store, evidence: Evidence) -> Result<Self> {
        // Most events have no links, and a listing should not take a lock for each to learn that.
        if store.links_to(Topic::Event(evidence.event_id()))?.is_empty() {
            return Ok(Self { evidence, later: Vec::new(), erased_later: Vec::new() });
        }
        let sequel = store.snapshot(|store| sequel(store, evidence.event_id()))?;
        let later = sequel.events.iter().flat_map(|forms| later_records(store, &evidence, forms)).collect();
        Ok(Self { evidence, later, erased_later: sequel.erased.clone() })
    }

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

/// Like [`Evidence::compare`]. Any number of claims may ask about the same two records.
fn compare(store: &Store, one: &Evidence, other: &Evidence) -> Comparison {
    *store.checked.borrow_mut().comparisons.entry([one.id(), other.id()]).or_insert_with(|| one.compare(other))
}

fn sequel(store: &Store, event: SourceId) -> Result<Arc<Sequel>> {
    if let Some(known) = store.checked.borrow().long_sequels.get(&event) {
        return Ok(Arc::clone(known));
    }
    let (mut records, mut seen, mut sequel) = (Vec::new(), HashSet::new(), Sequel::default());
    let mut seen_erased = HashSet::new();
    for link in store.links_to(Topic::Event(event))? {
        if link.is(EntryKind::Record) {
            records.extend(Some(store.linked_evidence(&link)?).filter(|record| seen.insert(record.id())));
            continue;
        }
        let entry = store.linked_ledger_entry(&link)?;
        if let EntryBody::FormsNoted { evidence: forms, .. } = &entry.body {
            for &id in forms.iter().filter(|id| seen.insert(**id)) {
                let missing = || store.damaged(format_args!("the record {id} is missing"));
                records.push(store.evidence(id)?.ok_or_else(missing)?);
            }
        }
        sequel
            .erased
            .extend(erased_records(&entry, event).into_iter().filter(|erased| seen_erased.insert(erased.evidence)));
    }
    let mut places = HashMap::new();
    for record in records {
        let place = *places.entry(record.event_id()).or_insert(sequel.events.len());
        sequel.events.resize_with(places.len(), Vec::new);
        sequel.events[place].push(record);
    }
    // Every clone must compare the same forms, whatever the order in which they came.
    for forms in sequel.events.iter_mut().filter(|forms| forms.len() > MAX_COMPARED) {
        forms.sort_unstable_by_key(Evidence::id);
    }
    let sequel = Arc::new(sequel);
    if seen.len() > MAX_COMPARED {
        store.checked.borrow_mut().long_sequels.insert(event, Arc::clone(&sequel));
    }
    Ok(sequel)
}

/// The records that this entry erased, if they had overtaken the event.
fn erased_records(entry: &LedgerEntry, event: SourceId) -> Vec<ErasedRecord> {
    let Some((erasure, erased)) = entry.erasure().zip(entry.erased()) else { return Vec::new() };
    let Some(overtaken) = erasure.later.iter().find(|overtaken| overtaken.source == event) else { return Vec::new() };
    // The ids that were signed are the ones that every clone knows, and so the ones that an admission can name.
    let signed = erasure.as_signed().filter(|(ids, later)| !ids.is_empty() && later.contains(overtaken));
    let ids = signed.map_or_else(|| erasure.evidence.clone(), |(ids, _)| ids);
    ids.into_iter()
        .map(|evidence| ErasedRecord { relation: overtaken.relation, evidence, erased: erased.clone() })
        .collect()
}

/// Those of one event's `forms` that bear on `evidence`, with the spellings of one record taken together.
fn later_records(store: &Store, evidence: &Evidence, forms: &[Evidence]) -> Vec<LaterRecord> {
    let mut later = Vec::<LaterRecord>::new();
    for (place, form) in forms.iter().enumerate() {
        let is_compared = place < MAX_COMPARED;
        let comparison = || {
            if is_compared || form.id() == evidence.id() { compare(store, form, evidence) } else { Comparison::Differs }
        };
        let Some(relation) = form.relation_to(evidence, comparison) else { continue };
        let mut known = later.iter_mut().take_while(|_| is_compared);
        match known.find(|known| compare(store, &known.evidence, form) == Comparison::Same) {
            Some(known) => known.other_forms.push(form.clone()),
            None => later.push(LaterRecord { relation, evidence: form.clone(), other_forms: Vec::new() }),
        }
    }
    later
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

impl Found {
    /// Like [`Ledger::evidence`], but an erased event is an answer and not a failure.
    pub fn in_ledger(ledger: &Ledger, id: &str) -> Result<Self> {
        ledger.open(Access::Read)?.snapshot(|store| match store.named(id)? {
            Named::Record(evidence) => EvidenceDetail::of(store, evidence).map(Self::Held),
            Named::Erasure(entry) => entry.erased().map(Self::Erased).ok_or_else(|| unknown(id)),
        })
    }
}
