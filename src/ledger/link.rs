//! Which topics an entry bears on, the checksums over such links, and what a connection has checked already. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sha2::{Digest as _, Sha256};

use crate::base::canonical::{ClaimId, EvidenceId, Leaf, SourceId, TextKey};
use crate::record::{
    ClaimEntry, Comparison, EntryBody, EntryKind, ErasedRecord, Evidence, LedgerEntry, Sealed, Subject,
};

pub(super) const BUCKET_BITS: u32 = 10;
const BUCKETS: usize = 1 << BUCKET_BITS;

/// Something that rows can bear on.
#[derive(Clone, Copy)]
pub(super) enum Topic<'a> {
    /// What resolves, revises, corrects or retries the event whose first record has this id.
    Event(SourceId),
    /// Every entry about a claim.
    Claim(ClaimId),
    /// The entries of other claims that name this one as a version of theirs.
    Versions(ClaimId),
    /// The proposals of one scope.
    Scope(&'a str),
    /// Every proposal, and the erasure that stands for one.
    Proposals,
    /// The erasure of the event that had this receipt.
    ErasedReceipt(EvidenceId),
    /// Every erasure.
    Erasures,
    /// Every statement about the team.
    Team,
}

impl Topic<'_> {
    pub(super) fn key(self) -> i64 {
        match self {
            Self::Event(id) => id.key(),
            Self::Claim(id) => id.key(),
            Self::Versions(id) => TextKey::of(&format!("versions:{id}")).key(),
            Self::Scope(scope) => TextKey::of(&format!("scope:{scope}")).key(),
            Self::ErasedReceipt(id) => id.key(),
            Self::Erasures => TextKey::of("erasures").key(),
            Self::Team => TextKey::of("team").key(),
            Self::Proposals => TextKey::of("proposals").key(),
        }
    }
}

/// A row of `links`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) topic: i64,
    pub(super) position: u64,
    pub(super) kind: u8,
    pub(super) mark: i64,
}

impl Link {
    pub(super) fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { topic: row.get(0)?, position: row.get(1)?, kind: row.get(2)?, mark: row.get(3)? })
    }

    /// The links of the record that is stored at `position` with these leaves.
    pub(super) fn of_record(record: &Sealed, position: u64, leaves: &[u8]) -> Vec<Self> {
        let events = record.links.iter().copied().chain(record.resolves).map(Topic::Event);
        Self::under(events, EntryKind::Record, position, leaves)
    }

    pub(super) fn of_claim_entry(entry: &ClaimEntry, position: u64, leaf: &[u8]) -> Vec<Self> {
        let mut topics = vec![Topic::Claim(entry.subject_ref)];
        topics.extend(entry.proposal().into_iter().flat_map(|claim| [Topic::Proposals, Topic::Scope(&claim.scope)]));
        topics.extend(entry.other_version().map(Topic::Versions));
        Self::under(topics.into_iter(), entry.action.kind(), position, leaf)
    }

    pub(super) fn of_ledger_entry(entry: &LedgerEntry, position: u64, leaf: &[u8]) -> Vec<Self> {
        let topics = match &entry.body {
            EntryBody::ContentErased(erasure) => {
                let mut topics = match erasure.subject_ref {
                    Subject::Event(event) => vec![Topic::Erasures, Topic::Event(event)],
                    Subject::Claim(claim) => vec![Topic::Erasures, Topic::Claim(claim), Topic::Proposals],
                };
                topics.extend(erasure.evidence.iter().copied().map(Topic::ErasedReceipt));
                topics.extend(erasure.later.iter().map(|earlier| Topic::Event(earlier.source)));
                topics
            }
            EntryBody::TeamStatement { .. } => vec![Topic::Team],
            EntryBody::FormsNoted { subject_ref, .. } => vec![Topic::Event(*subject_ref)],
        };
        Self::under(topics.into_iter(), entry.kind(), position, leaf)
    }

    fn under<'a>(topics: impl Iterator<Item = Topic<'a>>, kind: EntryKind, position: u64, leaves: &[u8]) -> Vec<Self> {
        let link = |topic: Topic<'_>| Self { topic: topic.key(), position, kind: kind as u8, mark: mark(leaves) };
        let mut links: Vec<_> = topics.map(link).collect();
        links.sort_unstable_by_key(|link| link.topic);
        links.dedup();
        links
    }

    pub(super) fn is(&self, kind: EntryKind) -> bool {
        self.kind == kind as u8
    }

    pub(super) fn checksum(&self) -> u64 {
        let words = [self.topic, self.position.cast_signed(), self.kind.into(), self.mark];
        mark(&Sha256::digest(words.map(i64::to_be_bytes).as_flattened())).cast_unsigned()
    }
}

pub(super) fn mark(hash: &[u8]) -> i64 {
    i64::from_be_bytes(hash.first_chunk().copied().unwrap_or_default())
}

pub(super) fn bucket_of(topic: i64) -> usize {
    (topic.cast_unsigned() >> (u64::BITS - BUCKET_BITS)) as usize
}

/// For each bucket, the sum of its links' checksums. A sum does not depend on the order in which links were added.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Sums(pub(super) Box<[u64; BUCKETS]>);

impl Default for Sums {
    fn default() -> Self {
        Self(Box::new([0; BUCKETS]))
    }
}

impl Sums {
    pub(super) fn add(&mut self, link: &Link) {
        let sum = &mut self.0[bucket_of(link.topic)];
        *sum = sum.wrapping_add(link.checksum());
    }

    pub(super) fn subtract(&mut self, link: &Link) {
        let sum = &mut self.0[bucket_of(link.topic)];
        *sum = sum.wrapping_sub(link.checksum());
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (words, []) = bytes.as_chunks() else { return None };
        words.iter().copied().map(u64::from_be_bytes).collect::<Vec<_>>().try_into().ok().map(Self)
    }
}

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
