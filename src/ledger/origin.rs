//! Where each record and claim came from, which decides what may leave the ledger. It is kept outside the entries.

use std::collections::HashSet;
use std::path::Path;

use rusqlite::Params;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::memos::Memo;
use super::store::Store;
use crate::base::canonical::{ClaimId, EvidenceId, SourceId};
use crate::base::git::Repository;
use crate::base::problem::Result;
use crate::base::project::Project;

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

impl Store {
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
