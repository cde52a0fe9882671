//! The Merkle tree of RFC 6962. No I/O.

use std::ops::Range;

use sha2::{Digest, Sha256};

pub(super) type Hash = [u8; 32];

/// Subtrees below this level are rehashed from their leaves, which costs less than storing them.
pub(super) const STORED_LEVEL: u32 = 8;

pub(super) fn leaf_hash(entry: &[u8]) -> Hash {
    Sha256::new_with_prefix([0]).chain_update(entry).finalize().into()
}

fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Sha256::new_with_prefix([1]).chain_update(left).chain_update(right).finalize().into()
}

/// The complete subtree over the leaves from `number << level`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub(super) level: u32,
    pub(super) number: u64,
    pub(super) hash: Hash,
}

/// All that is needed to extend a tree: its largest complete subtrees, one for each set bit of its size.
#[derive(Clone, Default)]
pub(super) struct Frontier {
    size: u64,
    peaks: Vec<Hash>,
}

impl Frontier {
    pub(super) fn size(&self) -> u64 {
        self.size
    }

    /// Adds a complete subtree smaller than all those before it.
    pub(super) fn push_peak(&mut self, level: u32, hash: Hash) {
        self.size += 1 << level;
        self.peaks.push(hash);
    }

    /// Adds a leaf, and lists in `completed` the nodes of stored levels that it completes.
    pub(super) fn push(&mut self, leaf: Hash, completed: &mut Vec<Node>) {
        let merges = self.size.trailing_ones() as usize;
        let mut hash = leaf;
        for (left, level) in self.peaks.drain(self.peaks.len() - merges..).rev().zip(1..) {
            hash = node_hash(&left, &hash);
            if level >= STORED_LEVEL {
                completed.push(Node { level, number: self.size >> level, hash });
            }
        }
        self.size += 1;
        self.peaks.push(hash);
    }

    pub(super) fn root(&self) -> Hash {
        let root = self.peaks.iter().rev().copied().reduce(|right, left| node_hash(&left, &right));
        root.unwrap_or_else(|| Sha256::digest([]).into())
    }
}

/// The leaves under each hash of an inclusion proof, from the leaf up.
pub(super) fn siblings(index: u64, size: u64) -> Vec<Range<u64>> {
    let (mut start, mut end, mut ranges) = (0, size, Vec::new());
    while end - start > 1 {
        let split = start + (1 << (end - start - 1).ilog2());
        if index < split {
            ranges.push(split..end);
            end = split;
        } else {
            ranges.push(start..split);
            start = split;
        }
    }
    ranges.reverse();
    ranges
}

/// The root that an inclusion proof leads to, if it has the shape that `index` and `size` call for.
pub(super) fn root_from_proof(leaf: Hash, index: u64, size: u64, proof: &[Hash]) -> Option<Hash> {
    let ranges = siblings(index, size);
    (index < size && ranges.len() == proof.len()).then(|| {
        ranges.iter().zip(proof).fold(leaf, |hash, (range, sibling)| {
            if range.start > index { node_hash(&hash, sibling) } else { node_hash(sibling, &hash) }
        })
    })
}
