//! Blanks entries, and finds the erasures that account for them. An erased row keeps its place and its leaves.

use std::sync::Arc;

use serde_json::Value;

use super::append::Writer;
use super::cache::CacheFile;
use super::checked::Erasures;
use super::link::Topic;
use super::memos::Memo;
use super::rows::{Columns, Row};
use super::store::Store;
use crate::base::canonical::{EvidenceId, Leaf, SourceId, compact};
use crate::base::problem::{Problem, Result};
use crate::record::{Blank, EntryBody, EntryKind, Erasure, LedgerEntry, Overtaken, Relation, Subject, link, now_text};

/// What the ledger holds of something that may be erased.
#[derive(Default)]
pub(crate) struct Traces {
    rows: Vec<Row>,
    pub(crate) evidence: Vec<EvidenceId>,
    pub(crate) later: Vec<Overtaken>,
    /// The part of `later` that the ledger's own records state.
    own_later: Vec<Overtaken>,
}

impl Row {
    pub(super) fn is_erased(&self) -> bool {
        self.body.starts_with(br#"{"erased":"#)
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.leaves.as_chunks().0.iter().copied().map(Leaf)
    }

    /// The lines of an erased row, or `None` unless they are just what erasing writes.
    pub(super) fn blanks(&self) -> Option<Vec<Blank>> {
        let lines = self.body.split(|byte| *byte == b'\n');
        let blanks: Vec<Blank> = lines.map(|line| serde_json::from_slice(line).ok()).collect::<Option<_>>()?;
        let is_in_order = blanks.iter().all(|blank| blank.erased)
            && blanks.iter().map(|blank| blank.leaf).eq(self.leaves())
            && Some(&self.columns) == columns_of(&blanks).as_ref()
            && self.created_at.is_empty()
            && body_of(&blanks).as_bytes() == self.body;
        is_in_order.then_some(blanks)
    }
}

/// An erased record can still be found by its ids, to say that it was erased.
fn columns_of(blanks: &[Blank]) -> Option<Columns> {
    let [source, receipt] = blanks else { return Some(Columns::default()) };
    Some(Columns {
        source: Some(source.subject_ref.parse::<SourceId>().ok()?.key()),
        evidence: Some(receipt.subject_ref.parse::<EvidenceId>().ok()?.key()),
        ..Columns::default()
    })
}

fn body_of(blanks: &[Blank]) -> String {
    blanks.iter().map(compact).collect::<Vec<_>>().join("\n")
}

impl Store {
    /// Every `content_erased` entry, oldest first.
    pub(crate) fn erasure_entries(&self) -> Result<Vec<LedgerEntry>> {
        self.ledger_entries(Topic::Erasures, EntryKind::Erased)
    }

    pub(crate) fn erasures(&self) -> Result<Arc<Erasures>> {
        self.snapshot(|store| {
            if let Some(known) = &store.checked.borrow().erasures {
                return Ok(Arc::clone(known));
            }
            let mut all = Erasures::default();
            for erasure in store.erasure_entries()?.iter().filter_map(LedgerEntry::erasure) {
                all.subjects.insert(erasure.subject_ref);
                all.leaves.extend(&erasure.leaves);
            }
            Ok(Arc::clone(store.checked.borrow_mut().erasures.insert(all.into())))
        })
    }

    /// The entries that erase one thing, oldest first. A member's repeating an erasure signs it, so there may be several.
    pub(crate) fn erasures_of(&self, subject: Subject) -> Result<Vec<LedgerEntry>> {
        let mut entries = self.ledger_entries(topic_of(subject), EntryKind::Erased)?;
        entries.retain(|entry| entry.erasure().is_some_and(|erasure| erasure.subject_ref == subject));
        Ok(entries)
    }

    pub(crate) fn erasures_of_receipt(&self, id: EvidenceId) -> Result<Vec<LedgerEntry>> {
        self.ledger_entries(Topic::ErasedReceipt(id), EntryKind::Erased)
    }

    /// Fails unless an erasure accounts for this blanked row.
    pub(super) fn check_erased(&self, row: &Row) -> Result<()> {
        let erasures = self.erasures()?;
        if row.leaves().all(|leaf| erasures.leaves.contains(&leaf)) {
            return Ok(());
        }
        Err(self.damaged_at(row.position, "was blanked, and no erasure accounts for it"))
    }

    /// What is stored of an event or a claim, and has not been erased.
    pub(crate) fn traces_of(&self, subject: Subject) -> Result<Traces> {
        let mut traces = Traces::default();
        match subject {
            Subject::Claim(_) => {
                for link in self.links_to(topic_of(subject))?.iter().filter(|link| !link.is(EntryKind::Erased)) {
                    traces.rows.push(self.linked_row(link)?);
                }
            }
            Subject::Event(event) => {
                for evidence in self.records_of_event(event)? {
                    let relation = link::relation(evidence.payload()).filter(|relation| *relation != Relation::Retried);
                    let overtaken =
                        |relation| evidence.sealed.links.iter().map(move |&source| Overtaken { relation, source });
                    traces.later.extend(relation.into_iter().flat_map(overtaken));
                    if self.is_own(evidence.id())? {
                        traces.own_later.extend(relation.into_iter().flat_map(overtaken));
                    }
                    traces.evidence.push(evidence.id());
                    traces.rows.extend(self.row_of_evidence(evidence.id())?);
                }
            }
        }
        Ok(traces)
    }

    /// Rewrites the file, if an erasure has left that to do. Overwriting a row is not enough: SQLite leaves copies of
    /// it in free pages and in the slack of pages that it has split.
    pub(crate) fn finish_erasing(&self) -> Result<()> {
        let Some(pending) = self.recall(Memo::UnfinishedErasure)? else { return Ok(()) };
        let unfinished =
            |cause: Problem| cause.within("the text is erased, but may remain in the file until this is run again");
        self.file().map_or(Ok(()), |file| CacheFile::Index.remove_beside(file)).map_err(unfinished)?;
        self.execute("VACUUM").map_err(unfinished)?;
        // An erasure that came meanwhile has left another value, and needs another rewrite.
        self.forget(Memo::UnfinishedErasure, &pending)
    }
}

fn topic_of(subject: Subject) -> Topic<'static> {
    match subject {
        Subject::Event(event) => Topic::Event(event),
        Subject::Claim(claim) => Topic::Claim(claim),
    }
}

impl Writer {
    /// Blanks all that is left of the subject, and appends the entry that accounts for it, with what it blanked filled
    /// in. After the commit, call [`Store::finish_erasing`].
    pub(crate) fn erase(&mut self, mut erasure: Erasure) -> Result<LedgerEntry> {
        let store = self.store();
        store.execute("PRAGMA secure_delete = ON")?;
        let Traces { rows, evidence, own_later, .. } = store.traces_of(erasure.subject_ref)?;
        for row in &rows {
            blank(store, row)?;
            erasure.leaves.extend(row.leaves());
        }
        erasure.evidence.extend(evidence);
        erasure.evidence.sort_unstable();
        erasure.evidence.dedup();
        // A correction that was made here outlasts an erasure by someone who had not seen it. A stranger's does not.
        erasure.later.extend(own_later);
        erasure.later.sort_unstable();
        erasure.later.dedup();

        let entry = LedgerEntry::new(&now_text()?, EntryBody::ContentErased(erasure));
        store.checked.borrow_mut().erasures = None;
        if !rows.is_empty() {
            store.remember(Memo::UnfinishedErasure, &entry.event_id.to_string())?;
        }
        self.append_ledger_entry(&entry).map(|()| entry)
    }
}

fn blank(store: &Store, row: &Row) -> Result<()> {
    let unreadable = || store.unreadable(row);
    store.delete_links(&row.links().ok_or_else(unreadable)?)?;
    let blank = |(entry, leaf): (Vec<u8>, Leaf)| {
        let entry: Value = serde_json::from_slice(&entry).ok()?;
        let [subject_ref, entry_type] = ["subject_ref", "type"].map(|key| entry[key].as_str().map(String::from));
        Some(Blank { erased: true, leaf, subject_ref: subject_ref?, entry_type: entry_type? })
    };
    let blanks = row.entries().and_then(|entries| entries.into_iter().zip(row.leaves()).map(blank).collect());
    let blanks: Vec<_> = blanks.ok_or_else(unreadable)?;
    store.change(
        "UPDATE entries SET body = ?2, created_at = '', profile = NULL, session = NULL, claim = NULL WHERE position = ?1",
        (row.position, body_of(&blanks)),
    )
}
