//! What one connection has read and checked already.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::link::{Link, Sums};
use crate::base::canonical::{EvidenceId, Leaf, SourceId};
use crate::record::{Comparison, ErasedRecord, Evidence, Subject};

/// A key that rows are found by: a topic of the links, or an evidence id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lookup(pub(crate) i64);

/// What has been read and checked of one state of the ledger.
#[derive(Default)]
pub(super) struct Checked {
    pub(super) size: u64,
    pub(super) sums: Sums,
    pub(super) buckets: HashMap<usize, Arc<[Link]>>,
    pub(super) wide_records: HashMap<u64, Evidence>,
    pub(super) long_sequels: HashMap<SourceId, Arc<Sequel>>,
    pub(super) comparisons: HashMap<[EvidenceId; 2], Comparison>,
    pub(super) erasures: Option<Arc<Erasures>>,
}

/// All that the ledger's erasures cover.
#[derive(Default)]
pub(crate) struct Erasures {
    pub(crate) subjects: HashSet<Subject>,
    pub(super) leaves: HashSet<Leaf>,
}

/// All that the links of one event lead to.
#[derive(Default)]
pub(super) struct Sequel {
    /// The forms of each event that bears on it, and its own.
    pub(super) events: Vec<Vec<Evidence>>,
    pub(super) erased: Vec<ErasedRecord>,
}
