//! What a [`Store`] holds of each event, claim and erasure, and where that came from. What it means is for others to say.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rusqlite::Params;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::link::{Erasures, Link, Topic};
use super::row::Row;
use super::side_file::SideFile;
use super::store::{Memo, Store};
use crate::base::canonical::{ClaimId, Digest, EvidenceId, Leaf, SourceId};
use crate::base::git::Repository;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::Project;
use crate::base::text::excerpt;
use crate::record::{
    ClaimEntry, EntryKind, Evidence, LedgerEntry, Overtaken, Relation, SignedStatement, Subject, link, source_id,
};

impl Store {
    /// One claim's entries, oldest first. An erased claim has none.
    pub(crate) fn claim_history(&self, claim: ClaimId) -> Result<Vec<ClaimEntry>> {
        self.claim_history_without(claim, &[])
    }

    /// Like [`Self::claim_history`], but entries of these kinds are not read.
    pub(crate) fn claim_history_without(&self, claim: ClaimId, kinds: &[EntryKind]) -> Result<Vec<ClaimEntry>> {
        let links = self.links_to(Topic::Claim(claim))?;
        let wanted =
            links.iter().filter(|link| !link.is(EntryKind::Erased) && !kinds.iter().any(|kind| link.is(*kind)));
        wanted.map(|link| self.linked_claim_entry(link)).collect()
    }

    /// Where the claim stands among the others: at its first proposal, or at its erasure. `None` if there is neither.
    pub(crate) fn place_of(&self, claim: ClaimId) -> Result<Option<u64>> {
        let links = self.links_to(Topic::Claim(claim))?;
        Ok(links
            .iter()
            .find(|link| link.is(EntryKind::Proposed) || link.is(EntryKind::Erased))
            .map(|link| link.position))
    }

    /// The statements about the team, in the order they were stored.
    pub(crate) fn team_statements(&self) -> Result<Vec<SignedStatement>> {
        Ok(self.ledger_entries(Topic::Team, EntryKind::Team)?.iter().filter_map(LedgerEntry::signed).cloned().collect())
    }

    /// The one at this place among them.
    pub(crate) fn team_statement(&self, place: usize) -> Result<Option<SignedStatement>> {
        let entry = self.links_to(Topic::Team)?.get(place).map(|link| self.linked_ledger_entry(link)).transpose()?;
        Ok(entry.as_ref().and_then(LedgerEntry::signed).cloned())
    }

    pub(crate) fn team_id(&self) -> Result<Option<Digest>> {
        Ok(self.team_statement(0)?.as_ref().map(SignedStatement::digest))
    }

    /// A short hash of each, which costs no reading.
    pub(crate) fn team_marks(&self) -> Result<Vec<i64>> {
        Ok(self.links_to(Topic::Team)?.iter().map(|link| link.mark).collect())
    }

    /// Every claim, in the order of their [places](Self::place_of).
    pub(crate) fn claim_ids(&self) -> Result<Vec<ClaimId>> {
        let (mut ids, mut seen) = (Vec::new(), HashSet::new());
        for link in self.links_to(Topic::Proposals)? {
            if !link.is(EntryKind::Erased) {
                ids.push(self.claim_at(link.position)?);
            } else if let Some(Subject::Claim(id)) =
                self.linked_ledger_entry(&link)?.erasure().map(|erasure| erasure.subject_ref)
            {
                ids.push(id);
            }
        }
        ids.retain(|id| seen.insert(*id));
        Ok(ids)
    }

    /// The claims that revise this one, or name it as their successor. It need not be held itself.
    pub(crate) fn claims_naming(&self, version: ClaimId) -> Result<Vec<ClaimId>> {
        self.links_to(Topic::Versions(version))?.iter().map(|link| self.claim_at(link.position)).collect()
    }

    /// The claims that have a take-back, or a statement that is not understood. The claim itself may be missing.
    pub(crate) fn claims_taken_back(&self) -> Result<Vec<ClaimId>> {
        use EntryKind::{NotUnderstood, Rejected, RevisionRequested, Superseded, Withdrawn};
        let kinds = [NotUnderstood, Rejected, RevisionRequested, Superseded, Withdrawn].map(|kind| kind as u8);
        let query = "SELECT DISTINCT topic FROM links WHERE kind IN (?1, ?2, ?3, ?4, ?5)";
        self.query(query, kinds, |row| row.get(0).map(ClaimId::from_key))
    }

    /// It reads one column and not the entry, which may be long. The claim's own links vouch for that column.
    fn claim_at(&self, position: u64) -> Result<ClaimId> {
        let key =
            self.query("SELECT claim FROM entries WHERE position = ?1", [position], |row| row.get(0))?.pop().flatten();
        match key.map(ClaimId::from_key) {
            Some(id) if self.links_to(Topic::Claim(id))?.iter().any(|link| link.position == position) => Ok(id),
            _ => Err(self.damaged_at(position, "is missing, or has been altered")),
        }
    }

    /// The position and bytes of a claim's latest admission.
    pub(super) fn last_admission(&self, claim: ClaimId) -> Result<Option<(u64, Vec<u8>)>> {
        let link = self.links_to(Topic::Claim(claim))?.into_iter().rfind(|link| link.is(EntryKind::Admitted));
        link.map(|link| Ok((link.position, self.linked_row(&link)?.body))).transpose()
    }

    pub(super) fn ledger_entries(&self, topic: Topic<'_>, kind: EntryKind) -> Result<Vec<LedgerEntry>> {
        self.links_to(topic)?.iter().filter(|link| link.is(kind)).map(|link| self.linked_ledger_entry(link)).collect()
    }

    fn linked_claim_entry(&self, link: &Link) -> Result<ClaimEntry> {
        let row = self.linked_row(link)?;
        row.claim_entry().ok_or_else(|| self.unreadable(&row))
    }

    pub(super) fn linked_ledger_entry(&self, link: &Link) -> Result<LedgerEntry> {
        let row = self.linked_row(link)?;
        row.ledger_entry().ok_or_else(|| self.unreadable(&row))
    }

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
        self.file().map_or(Ok(()), |file| SideFile::Index.remove_beside(file)).map_err(unfinished)?;
        self.execute("VACUUM").map_err(unfinished)?;
        // An erasure that came meanwhile has left another value, and needs another rewrite.
        self.forget(Memo::UnfinishedErasure, &pending)
    }

    /// The origin of something that the ledger holds.
    pub(crate) fn origin(&self, item: impl Into<ItemId>) -> Result<Origin> {
        Ok(match self.query("SELECT is_own FROM shared WHERE id = ?1", [item.into().0], |row| row.get(0))?.pop() {
            None => Origin::Home,
            Some(true) => Origin::Published,
            Some(false) => Origin::Received,
        })
    }

    pub(crate) fn is_own(&self, item: impl Into<ItemId>) -> Result<bool> {
        Ok(self.origin(item)? != Origin::Received)
    }

    /// Those of these records that are known only from the ref.
    pub(crate) fn received_among(&self, records: &[EvidenceId]) -> Result<Vec<EvidenceId>> {
        let mut received = Vec::new();
        // Without a team, an import should not pay a look-up for each event.
        if !self.query("SELECT 1 FROM shared LIMIT 1", [], |_| Ok(()))?.is_empty() {
            for &id in records {
                received.extend((!self.is_own(id)?).then_some(id));
            }
        }
        Ok(received)
    }

    /// Notes that an item is on the ref. One that `was_held` before it was first seen there is the ledger's own.
    pub(crate) fn mark_shared(&self, item: impl Into<ItemId>, was_held: bool) -> Result<()> {
        self.change_if_due("INSERT OR IGNORE INTO shared VALUES (?1, ?2)", (item.into().0, was_held))
    }

    pub(crate) fn mark_own(&self, item: impl Into<ItemId>) -> Result<()> {
        self.change_if_due("UPDATE shared SET is_own = TRUE WHERE id = ?1", [item.into().0])
    }

    /// Format 2 kept no origins. If it has synced, what is on the ref that it last fetched counts as received.
    pub(super) fn fill_origins(&self, project: &Project) -> Result<()> {
        if self.recall(Memo::EarlierRemote)?.is_none() {
            return Ok(());
        }
        let ledger = project.ledger_file();
        for folder in [ledger.parent().unwrap_or(Path::new(".")), project.working_folder()] {
            let Ok(repository) = Repository::open(Some(folder)) else { continue };
            for (_, tip) in repository.tips_below(FETCHED_REFS)? {
                let objects: HashSet<_> = repository.changes(None, tip.tree.as_deref())?.added.into_values().collect();
                repository.read_objects("blob", objects.iter().cloned(), MAX_ITEM_BYTES as u64, |_, item| {
                    item.map_or(Ok(()), |item| self.mark_received(item))
                })?;
            }
        }
        Ok(())
    }

    /// Unlike a write of an entry, these may rightly have no effect.
    fn change_if_due(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.sql(|db| db.prepare_cached(statement)?.execute(parameters)).map(drop)
    }

    fn mark_received(&self, item: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Named<Id> {
            id: Id,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Item<'a> {
            Record(#[serde(borrow)] &'a RawValue),
            Claim(Named<ClaimId>),
        }
        match serde_json::from_slice(item) {
            Ok(Item::Claim(Named { id })) => self.change_if_due(
                "REPLACE INTO shared SELECT ?1, FALSE WHERE ?1 IN (SELECT topic FROM links)",
                [id.key()],
            ),
            Ok(Item::Record(json)) => serde_json::from_str(json.get()).map_or(Ok(()), |source: Named<SourceId>| {
                let held = "REPLACE INTO shared SELECT evidence, FALSE FROM entries WHERE source = ?1 AND body = ?2";
                self.change_if_due(held, (source.id.key(), json.get()))
            }),
            Err(_) => Ok(()),
        }
    }
}

/// What an id stands for.
pub(crate) enum Named {
    Record(Evidence),
    Erasure(Box<LedgerEntry>),
}

fn first_erasure(entries: Vec<LedgerEntry>) -> Option<Named> {
    entries.into_iter().next().map(|entry| Named::Erasure(entry.into()))
}

pub(super) fn unknown(id: &str) -> Problem {
    let message =
        format!("no evidence `{}` in the ledger; give an evd_… or src_… id, or trace:SESSION#EVENT", excerpt(id));
    Problem::new(Code::UnknownId, message).hint(Hint::ListEvidence)
}

/// What the ledger holds of something that may be erased.
#[derive(Default)]
pub(crate) struct Traces {
    pub(super) rows: Vec<Row>,
    pub(crate) evidence: Vec<EvidenceId>,
    pub(crate) later: Vec<Overtaken>,
    /// The part of `later` that the ledger's own records state.
    pub(super) own_later: Vec<Overtaken>,
}

fn topic_of(subject: Subject) -> Topic<'static> {
    match subject {
        Subject::Event(event) => Topic::Event(event),
        Subject::Claim(claim) => Topic::Claim(claim),
    }
}

/// Where a clone keeps the team's ref as it last saw it.
pub(crate) const FETCHED_REFS: &str = "refs/proofpress/fetched";
pub(crate) const MAX_ITEM_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It was imported or proposed here, and has never been seen on the ref.
    Home,
    /// It was imported or proposed here, and has been seen on the ref.
    Published,
    /// It is known only from the ref.
    Received,
}

/// A record or a claim.
#[derive(Clone, Copy)]
pub(crate) struct ItemId(i64);

impl From<EvidenceId> for ItemId {
    fn from(id: EvidenceId) -> Self {
        Self(id.key())
    }
}

impl From<ClaimId> for ItemId {
    fn from(id: ClaimId) -> Self {
        Self(id.key())
    }
}

/// A state of a ledger, by which one can tell later that it has only grown since.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Milestone {
    pub(super) size: u64,
    pub(super) root: Leaf,
}

impl Milestone {
    pub(crate) fn of(store: &Store) -> Result<Self> {
        store.head().map(|head| Self { size: head.size, root: Leaf(head.root) })
    }

    pub(crate) fn is_passed_by(&self, store: &Store) -> Result<bool> {
        store.transaction(|| Ok(self.size <= store.head()?.size && store.subtree(0..self.size)?.root() == self.root.0))
    }
}
