//! A write transaction: it appends and blanks rows, and extends the Merkle tree.

use std::borrow::Borrow;

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, params};
use serde_json::Value;

use super::link::Link;
use super::records::{Milestone, Traces};
use super::row::{Columns, Row, body_of};
use super::store::{Memo, Store};
use super::tree::{Frontier, Hash, Node, leaf_hash};
use crate::base::ahead::ahead;
use crate::base::canonical::{Digest, Leaf, compact};
use crate::base::problem::Result;
use crate::record::{Blank, ClaimEntry, EntryBody, Erasure, Evidence, LedgerEntry, Sealed, now_text};

const RECORDS_PER_BATCH: usize = 1024;

/// A write transaction. Dropping it closes the connection, which undoes everything.
pub(crate) struct Writer {
    store: Store,
    tree: Frontier,
    size_at_start: u64,
}

/// A run of records with the hashes that go with them.
struct Batch<'a, R> {
    records: &'a [R],
    /// Two for each record.
    leaves: Vec<Hash>,
    nodes: Vec<Node>,
}

/// The time that a run of entries is given.
pub(crate) struct Stamp {
    created_at: String,
    /// The size of the ledger when the transaction began in which the time was read.
    transaction: u64,
}

/// Leaves that were worked out ahead, in the hope that their records are new.
pub(crate) struct Hashed<'a> {
    stamp: &'a Stamp,
    /// The hashes of the records, each of which has two of the leaves.
    records: Vec<Digest>,
    leaves: Vec<Hash>,
}

impl Stamp {
    /// Hashes no more than the first batch, since a longer run is hashed while it is inserted.
    pub(crate) fn hash(&self, records: &[Sealed]) -> Hashed<'_> {
        let records = &records[..records.len().min(RECORDS_PER_BATCH)];
        Hashed {
            stamp: self,
            records: records.iter().map(|record| record.hash).collect(),
            leaves: self.leaves_of(records),
        }
    }

    fn leaves_of(&self, records: &[impl Borrow<Sealed>]) -> Vec<Hash> {
        let mut entries = Default::default();
        let leaves = records.iter().flat_map(|record| {
            record.borrow().write_entries(&self.created_at, &mut entries);
            entries.each_ref().map(|entry| leaf_hash(entry))
        });
        leaves.collect()
    }
}

impl Hashed<'_> {
    fn leaves_of(&self, records: &[impl Borrow<Sealed>]) -> Vec<Hash> {
        let is_as_hoped = records.iter().map(|record| &record.borrow().hash).eq(&self.records);
        if is_as_hoped { self.leaves.clone() } else { self.stamp.leaves_of(records) }
    }
}

impl Writer {
    /// Waits for any other writer. What is read through [`Self::store`] then stays true until the commit.
    pub(crate) fn begin(store: Store) -> Result<Self> {
        if let Some(cause) = store.unwritable {
            return Err(cause);
        }
        store.execute("BEGIN IMMEDIATE")?;
        store.load_sums()?;
        let head = store.head()?;
        let tree = store.subtree(0..head.size)?;
        if tree.root() != head.root {
            return Err(store.damaged("its Merkle tree does not lead to its stored root"));
        }
        Ok(Self { store, tree, size_at_start: head.size })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    /// How many entries the ledger had when the lock was taken.
    pub(crate) fn size_at_start(&self) -> u64 {
        self.size_at_start
    }

    /// How many entries the commit will add.
    pub(crate) fn pending(&self) -> u64 {
        self.tree.size() - self.size_at_start
    }

    /// The state that the commit will leave.
    pub(crate) fn milestone(&self) -> Milestone {
        Milestone { size: self.tree.size(), root: Leaf(self.tree.root()) }
    }

    /// The time for entries that are about to be appended in this transaction.
    pub(crate) fn stamp(&self) -> Result<Stamp> {
        Ok(Stamp { created_at: now_text()?, transaction: self.size_at_start })
    }

    pub(crate) fn append_evidence<R: Borrow<Sealed> + Sync>(&mut self, records: &[R]) -> Result<()> {
        self.append_hashed(records, &self.stamp()?.hash(&[]))
    }

    /// Like [`Self::append_evidence`], but a batch of just the records that `hashed` has is not hashed again.
    pub(crate) fn append_hashed<R: Borrow<Sealed> + Sync>(&mut self, records: &[R], hashed: &Hashed<'_>) -> Result<()> {
        // Another writer may have appended since, at a later time than the stamp's.
        if hashed.stamp.transaction != self.size_at_start {
            return self.append_evidence(records);
        }
        let Self { store, tree, .. } = self;
        let mut position = tree.size();
        let mut batches = records.chunks(RECORDS_PER_BATCH).map(|records| {
            let (leaves, mut nodes) = (hashed.leaves_of(records), Vec::new());
            for leaf in &leaves {
                tree.push(*leaf, &mut nodes);
            }
            Batch { records, leaves, nodes }
        });
        let insert = |batch: Batch<'_, R>| {
            let mut rows = row_inserter(store)?;
            for (record, leaves) in batch.records.iter().map(R::borrow).zip(batch.leaves.chunks(2)) {
                rows.insert(position, leaves, &hashed.stamp.created_at, &Columns::of(record), &record.json)?;
                store.insert_links(&Link::of_record(record, position, leaves.as_flattened()))?;
                position += 2;
            }
            insert_nodes(store, &batch.nodes)
        };
        if records.len() > RECORDS_PER_BATCH {
            ahead(batches, |batches| batches.into_iter().try_for_each(insert))
        } else {
            batches.try_for_each(insert)
        }
    }

    /// Ties a record that has just been appended to the `first` of its event. An index could lose a form unnoticed, so
    /// each is also named in an entry that the links lead to.
    pub(crate) fn note_form(&mut self, record: &Evidence, first: &Evidence, differ: bool) -> Result<()> {
        // A resolution has a link of its own.
        if record.resolves().is_some() && !differ {
            return Ok(());
        }
        let body =
            EntryBody::FormsNoted { subject_ref: record.event_id(), evidence: vec![first.id(), record.id()], differ };
        self.append_ledger_entry(&LedgerEntry::new(&now_text()?, body))
    }

    pub(crate) fn append_claim_entry(&mut self, entry: &ClaimEntry) -> Result<()> {
        let links = |position, leaf: &[u8]| Link::of_claim_entry(entry, position, leaf);
        self.append_entry(&compact(entry), entry.created_at().as_str(), &Columns::of_claim(entry.subject_ref), links)
    }

    pub(crate) fn append_ledger_entry(&mut self, entry: &LedgerEntry) -> Result<()> {
        let links = |position, leaf: &[u8]| Link::of_ledger_entry(entry, position, leaf);
        self.append_entry(&compact(entry), &entry.created_at, &Columns::default(), links)
    }

    fn append_entry(
        &mut self,
        body: &str,
        created_at: &str,
        columns: &Columns,
        links: impl FnOnce(u64, &[u8]) -> Vec<Link>,
    ) -> Result<()> {
        let (leaf, position, mut nodes) = (leaf_hash(body.as_bytes()), self.tree.size(), Vec::new());
        row_inserter(&self.store)?.insert(position, &[leaf], created_at, columns, body.as_bytes())?;
        self.store.insert_links(&links(position, &leaf))?;
        self.tree.push(leaf, &mut nodes);
        insert_nodes(&self.store, &nodes)
    }

    /// Returns once everything appended is on the disk.
    pub(crate) fn commit(self) -> Result<Store> {
        if self.pending() > 0 {
            self.store.change("UPDATE head SET size = ?1, root = ?2", (self.tree.size(), self.tree.root()))?;
            self.store.save_sums(self.tree.size())?;
        }
        self.store.execute("COMMIT")?;
        Ok(self.store)
    }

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

/// The statement that adds a row, kept at hand for a run of them.
struct RowInserter<'a> {
    store: &'a Store,
    statement: CachedStatement<'a>,
}

impl RowInserter<'_> {
    fn insert(
        &mut self,
        position: u64,
        leaves: &[Hash],
        created_at: &str,
        columns: &Columns,
        body: &[u8],
    ) -> Result<()> {
        let Columns { profile, source, evidence, session, claim } = columns;
        let (leaves, body) = (leaves.as_flattened(), ValueRef::Text(body));
        let values = params![position, leaves, created_at, profile, source, evidence, session, claim, body];
        self.store.change_by(|_| self.statement.execute(values))
    }
}

fn row_inserter(store: &Store) -> Result<RowInserter<'_>> {
    let statement =
        store.sql(|db| db.prepare_cached("INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)"))?;
    Ok(RowInserter { store, statement })
}

fn insert_nodes(store: &Store, nodes: &[Node]) -> Result<()> {
    let insert =
        |node: &Node| store.change("INSERT INTO nodes VALUES (?1, ?2, ?3)", (node.level, node.number, node.hash));
    nodes.iter().try_for_each(insert)
}

pub(super) fn blank(store: &Store, row: &Row) -> Result<()> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::kiln;

    #[test]
    fn leaves_hashed_ahead_serve_only_their_own_records_and_transaction() {
        let records: Vec<_> = kiln().iter().map(|evidence| Sealed::clone(&evidence.sealed)).collect();
        let mut writer = Writer::begin(Store::in_memory().unwrap()).unwrap();
        let stamp = Stamp { created_at: "2020-01-31T09:30:00Z".into(), transaction: 0 };
        let hashed = stamp.hash(&records[..2]);
        writer.append_hashed(&[&records[0], &records[2]], &hashed).unwrap();
        let mut writer = Writer::begin(writer.commit().unwrap()).unwrap();
        writer.append_hashed(&records[1..2], &stamp.hash(&records[1..2])).unwrap();

        let store = writer.commit().unwrap();
        crate::ledger::verify::audit(&store, &store.head().unwrap(), 3, |_| Ok(())).unwrap();
        let has_stamp = |position| store.row_at(position).unwrap().unwrap().created_at == stamp.created_at;
        assert_eq!([0, 2, 4].map(has_stamp), [true, true, false]);
    }
}
