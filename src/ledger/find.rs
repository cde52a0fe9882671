//! Reads evidence back: by id, by link, by filter, or all of it.

use std::rc::Rc;

use rayon::prelude::*;
use serde::Serialize;

use super::rows::Row;
use super::{Filter, Ledger, Store};
use crate::canonical::{EvidenceId, SessionKey, SourceId};
use crate::record::{Evidence, Relation, source_id};
use crate::text::excerpt;
use crate::{Code, Problem, Result};

/// A piece of evidence, and what has happened to its event since.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EvidenceDetail {
    /// The source record and its receipt.
    #[serde(flatten)]
    pub evidence: Evidence,
    /// The records that resolve, revise, correct or retry it.
    pub later: Vec<Later>,
}

/// A record that bears on an earlier one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Later {
    /// What it did.
    pub relation: Relation,
    /// The record. It serializes as its evidence id.
    #[serde(serialize_with = "as_id")]
    pub evidence: Evidence,
}

fn as_id<S: serde::Serializer>(evidence: &Evidence, serializer: S) -> Result<S::Ok, S::Error> {
    evidence.id().serialize(serializer)
}

impl Ledger {
    /// Finds evidence by `evd_…`, by `src_…`, or by `trace:session#event`, which gives the event's newest record.
    pub fn evidence(&self, id: &str) -> Result<EvidenceDetail> {
        self.open()?.snapshot(|store| store.detail(store.find(id)?))
    }

    /// The evidence that meets a filter, in ledger order, as the ledger stood at this call.
    pub fn list_evidence(&self, filter: &Filter) -> Result<impl Iterator<Item = Result<Evidence>> + use<>> {
        let store = self.open()?;
        let size = store.head()?.size;
        Store::list(Rc::new(store), size, filter)
    }

    /// Every entry as canonical JSON, in order, as the ledger stood at this call.
    pub fn export(&self) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        let store = Rc::new(self.open()?);
        let pages = Store::pages(Rc::clone(&store), 0..store.head()?.size, None);
        Ok(each_row(store, pages, |row| {
            let entries = if row.is_evidence() {
                row.evidence()?.sealed.entries(&row.created_at).into()
            } else {
                vec![row.body.clone()]
            };
            row.has_leaves_of(&entries)
                .then(|| entries.into_iter().map(|entry| String::from_utf8(entry).ok()).collect())?
        }))
    }
}

impl Store {
    pub(crate) fn list(
        store: Rc<Self>,
        size: u64,
        filter: &Filter,
    ) -> Result<impl Iterator<Item = Result<Evidence>> + use<>> {
        let start = match filter.after {
            Some(id) => store.row_of_evidence(id)?.ok_or_else(|| unknown(&id.to_string()))?.position + 1,
            None => 0,
        };
        let pages = Self::pages(Rc::clone(&store), start..size, filter.session.as_deref().map(SessionKey::of));
        let matches = filter.predicate();
        let listed = each_row(store, pages, move |row| {
            if !row.is_evidence() {
                return Some(Vec::new());
            }
            let record = row.record()?;
            Some(if matches(&record) { vec![row.check(record)?] } else { Vec::new() })
        });
        Ok(listed.take(filter.limit.unwrap_or(usize::MAX)))
    }

    pub(crate) fn evidence(&self, id: EvidenceId) -> Result<Option<Evidence>> {
        self.row_of_evidence(id)?.map(|row| self.evidence_in(&row)).transpose()
    }

    /// The two entries of a piece of evidence, and the position of the first.
    pub(crate) fn entries_of(&self, id: EvidenceId) -> Result<(u64, [Vec<u8>; 2])> {
        let row = self.row_of_evidence(id)?.ok_or_else(|| unknown(&id.to_string()))?;
        let entries = self.evidence_in(&row)?.sealed.entries(&row.created_at);
        if row.has_leaves_of(&entries) { Ok((row.position, entries)) } else { Err(self.altered(&row)) }
    }

    fn source(&self, id: SourceId) -> Result<Option<Evidence>> {
        self.row_of_source(id)?.map(|row| self.evidence_in(&row)).transpose()
    }

    /// An event's resolution if it has one, else its first record.
    pub(crate) fn newest(&self, session: &str, event: &str) -> Result<Option<Evidence>> {
        for is_resolution in [true, false] {
            let found = self.source(source_id(session, event, is_resolution))?;
            if let Some(evidence) = found.filter(|evidence| evidence.identity() == (session, event)) {
                return Ok(Some(evidence));
            }
        }
        Ok(None)
    }

    pub(crate) fn find(&self, id: &str) -> Result<Evidence> {
        let mut found = Vec::new();
        if let Ok(id) = id.parse::<EvidenceId>() {
            found.extend(self.evidence(id)?);
        } else if let Ok(id) = id.parse::<SourceId>() {
            found.extend(self.source(id)?);
        } else if let Some(pair) = id.strip_prefix("trace:") {
            // Either id may itself hold a `#`.
            for (split, _) in pair.match_indices('#') {
                found.extend(self.newest(&pair[..split], &pair[split + 1..])?);
            }
        }
        if found.len() > 1 {
            let ids: Vec<_> = found.iter().map(|evidence| evidence.id().to_string()).collect();
            let message = format!("`{}` names more than one event; use one of {}", excerpt(id), ids.join(", "));
            return Err(Problem::new(Code::AmbiguousId, message));
        }
        found.pop().ok_or_else(|| unknown(id))
    }

    pub(crate) fn detail(&self, evidence: Evidence) -> Result<EvidenceDetail> {
        let (session, event) = evidence.identity();
        let mut rows = self.rows_linking_to(source_id(session, event, false))?;
        rows.extend(self.row_of_source(source_id(session, event, true))?);
        rows.sort_by_key(|row| row.position);
        rows.dedup_by_key(|row| row.position);
        let mut later = Vec::new();
        for row in rows {
            // The indexes hold only 64 bits, so each record is asked what it really names.
            let other = self.evidence_in(&row)?;
            later.extend(other.relation_to(&evidence).map(|relation| Later { relation, evidence: other }));
        }
        Ok(EvidenceDetail { evidence, later })
    }
}

fn unknown(id: &str) -> Problem {
    let advice = "give an evd_… or src_… id, or trace:SESSION#EVENT, from `proofpress evidence list`";
    Problem::new(Code::UnknownId, format!("no evidence `{}` in the ledger; {advice}", excerpt(id)))
}

/// Turns each row into any number of items, on all cores. `None` means that the row has been altered.
fn each_row<T: Send>(
    store: Rc<Store>,
    pages: impl Iterator<Item = Result<Vec<Row>>>,
    read: impl Fn(&Row) -> Option<Vec<T>> + Sync,
) -> impl Iterator<Item = Result<T>> {
    pages.flat_map(move |page| {
        let rows = match page {
            Ok(rows) => rows,
            Err(problem) => return vec![Err(problem)],
        };
        let mut items = Vec::new();
        for (row, read) in rows.iter().zip(rows.par_iter().map(&read).collect::<Vec<_>>()) {
            match read {
                Some(read) => items.extend(read.into_iter().map(Ok)),
                None => items.push(Err(store.altered(row))),
            }
        }
        items
    })
}
