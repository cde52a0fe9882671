//! A note of how far some exchange has got, so that the next one can skip what came before.
//!
//! It is only a cache. It counts while the ledger has only grown, and the release and the conditions are the same.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Ledger, Memo, Milestone, Store};
use crate::canonical::Digest;
use crate::problem::Result;
use crate::schema::pins;

/// Long enough for another process's commit. A bookmark is not worth waiting for an import.
const WAIT: Duration = Duration::from_millis(200);

pub(crate) struct Bookmark {
    memo: Memo,
    conditions: Digest,
}

impl Bookmark {
    pub(crate) fn new(memo: Memo, conditions: &impl Serialize) -> Self {
        let release = (env!("CARGO_PKG_VERSION"), pins().iter().map(|pin| pin.sha256).collect::<Vec<_>>());
        Self { memo, conditions: Digest::of(&(release, conditions)) }
    }

    /// What was noted, and the state of the ledger of which it was true, if it still counts.
    pub(crate) fn recall<T: DeserializeOwned>(&self, store: &Store) -> Result<Option<(Milestone, T)>> {
        let memo = store.recall(self.memo)?.unwrap_or_default();
        let json = memo.split_once(' ').filter(|(seal, json)| *seal == self.seal(json));
        match json.and_then(|(_, json)| serde_json::from_str(json).ok()) {
            Some((milestone, note)) if store.has_passed(&milestone)? => Ok(Some((milestone, note))),
            _ => Ok(None),
        }
    }

    /// If the ledger is busy or read-only, the next run merely has more to read.
    pub(crate) fn leave(&self, ledger: &Ledger, store: &Store, milestone: &Milestone, note: impl Serialize) {
        let Ok(json) = serde_json::to_string(&(milestone, note)) else { return };
        let memo = format!("{} {json}", self.seal(&json));
        if store.recall(self.memo).is_ok_and(|earlier| earlier.as_ref() != Some(&memo)) {
            let _ = ledger.clone().with_wait(WAIT).write(|writer| writer.store().remember(self.memo, &memo));
        }
    }

    /// It fits no bookmark that is damaged, or was left under other conditions.
    fn seal(&self, json: &str) -> String {
        Digest::of(&(self.conditions, json)).to_string()
    }
}
