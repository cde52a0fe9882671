//! How far the last import and the last export got, so that the next reads only the commits that came since.
//!
//! Such a bookmark counts while its commit is on the ref, nothing more has been erased, and the options are the same.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::knowledge_ref::{KnowledgeRef, Place, Stretch};
use crate::base::problem::Result;
use crate::base::project::Guard;
use crate::ledger::{Bookmark, Ledger, Memo, Milestone, Store};

/// How many ids of entries that are on the ref alone a bookmark may list.
pub(super) const MAX_STRAYS: usize = 100_000;

/// Keeps the bookmark of one direction, with what that direction needs to know of the commits behind it.
pub(super) struct Bookmarks(Bookmark);

impl Bookmarks {
    /// `store` is `None` while there is no ledger.
    pub(super) fn new(memo: Memo, store: Option<&Store>, guard: &Guard, skip_unsupported: bool) -> Result<Self> {
        let erasures = store.map(|store| store.snapshot(Store::erasure_entries)).transpose()?.unwrap_or_default();
        Ok(Self(Bookmark::new(memo, &(erasures.len(), guard.mode, &guard.not_secrets, skip_unsupported))))
    }

    /// What was noted at the bookmark, and the commits after it, if there is one that still counts.
    pub(super) fn resume<T: DeserializeOwned>(
        &self,
        store: &Store,
        knowledge: &KnowledgeRef,
    ) -> Result<Option<(T, Stretch)>> {
        let Some((_, (place, behind))) = self.0.recall(store)? else { return Ok(None) };
        Ok(knowledge.after(&place)?.map(|stretch| (behind, stretch)))
    }

    pub(super) fn leave(&self, ledger: &Ledger, store: &Store, place: Place, behind: impl Serialize) {
        if let Ok(milestone) = Milestone::of(store) {
            self.0.leave(ledger, store, &milestone, (place, behind));
        }
    }
}
