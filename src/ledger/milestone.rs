//! Marks how far a ledger had got, for whatever is derived from it.

use serde::{Deserialize, Serialize};

use super::store::Store;
use crate::base::canonical::Leaf;
use crate::base::problem::Result;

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
