//! A note of how far some exchange has got, so that the next one can skip what came before.
//!
//! It is only a cache. It counts while the ledger has only grown, and the release and the conditions are the same.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handle::Ledger;
use super::records::Milestone;
use super::{FORMAT, Memo, Store};
use crate::base::canonical::{Digest, compact};
use crate::base::problem::Result;
use crate::schema::pins;

pub(crate) struct Bookmark {
    memo: Memo,
    conditions: Digest,
}

impl Bookmark {
    pub(crate) fn new(memo: Memo, conditions: &impl Serialize) -> Self {
        Self { memo, conditions: Self::conditions(conditions) }
    }

    /// What has to stay the same for a note to count, wherever that is kept.
    pub(crate) fn conditions(particular: &impl Serialize) -> Digest {
        let release = (env!("CARGO_PKG_VERSION"), FORMAT, pins().iter().map(|pin| pin.sha256).collect::<Vec<_>>());
        Digest::of(&(release, particular))
    }

    /// What was noted, and the state of the ledger of which it was true, if it still counts.
    pub(crate) fn recall<T: DeserializeOwned>(&self, store: &Store) -> Result<Option<(Milestone, T)>> {
        match self.read::<(Milestone, T)>(store)? {
            Some((milestone, note)) if milestone.is_passed_by(store)? => Ok(Some((milestone, note))),
            _ => Ok(None),
        }
    }

    /// Leaves the note in the transaction that is under way.
    pub(crate) fn place(&self, store: &Store, milestone: &Milestone, note: impl Serialize) -> Result<()> {
        self.write(store, (milestone, note))
    }

    /// For a note that follows from the conditions alone, whatever else the ledger holds.
    pub(crate) fn read<T: DeserializeOwned>(&self, store: &Store) -> Result<Option<T>> {
        let memo = store.recall(self.memo)?.unwrap_or_default();
        let json = memo.split_once(' ').filter(|(seal, json)| *seal == self.seal(json));
        Ok(json.and_then(|(_, json)| serde_json::from_str(json).ok()))
    }

    pub(crate) fn write(&self, store: &Store, note: impl Serialize) -> Result<()> {
        store.remember(self.memo, &self.sealed(note))
    }

    /// Leaves the note in a transaction of its own.
    pub(crate) fn leave(&self, ledger: &Ledger, store: &Store, milestone: &Milestone, note: impl Serialize) {
        if store.recall(self.memo).is_ok_and(|earlier| earlier != Some(self.sealed((milestone, &note)))) {
            ledger.jot(|store| self.place(store, milestone, note));
        }
    }

    fn sealed(&self, note: impl Serialize) -> String {
        let json = compact(&note);
        format!("{} {json}", self.seal(&json))
    }

    /// It fits no bookmark that is damaged, or was left under other conditions.
    fn seal(&self, json: &str) -> String {
        Digest::of(&(self.conditions, json)).to_string()
    }
}
