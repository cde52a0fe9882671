//! The stored tree against an independent implementation, `tlog_tiles`.

use std::ops::Range;

use tlog_tiles::{Hash, HashReader};

use super::tree::{leaf_hash, root_from_proof, siblings};
use super::{Store, Writer};
use crate::base::canonical::{ClaimId, Digest, compact};
use crate::record::{ClaimAction, ClaimEntry, Draft, IdentityBasis};
use crate::testing::kiln;

#[derive(Default)]
struct Reference {
    size: u64,
    hashes: Vec<Hash>,
}

impl Reference {
    fn push(&mut self, entry: &[u8]) {
        let hashes = tlog_tiles::stored_hashes(self.size, entry, self).unwrap();
        self.hashes.extend(hashes);
        self.size += 1;
    }
}

impl HashReader for Reference {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        Ok(indexes.iter().map(|index| self.hashes[usize::try_from(*index).unwrap()]).collect())
    }
}

/// One entry about a claim and then 520 events, each in its own commit, so that rows straddle every stored node's edge.
fn grow() -> (Store, Reference, Vec<Vec<u8>>) {
    let (record, claim) = (kiln().remove(0).record, ClaimId::from_digest(Digest::PENDING));
    let action = ClaimAction::Superseded {
        ends: None,
        superseded_by: claim,
        reviewer: "r".into(),
        identity_basis: IdentityBasis::SelfAsserted,
        note: None,
        signed: None,
    };
    let first = ClaimEntry::new(claim, crate::record::Time::now().unwrap(), action);
    let mut writer = Writer::begin(Store::in_memory().unwrap()).unwrap();
    writer.append_claim_entry(&first).unwrap();
    let (mut store, mut entries) = (writer.commit().unwrap(), vec![compact(&first).into_bytes()]);
    for number in 0..520 {
        let sealed = Draft { event: &number.to_string(), ..record.draft() }.seal();
        let mut writer = Writer::begin(store).unwrap();
        writer.append_evidence(&[&sealed]).unwrap();
        store = writer.commit().unwrap();
        let created_at = &store.rows_of_source(sealed.id, 1).unwrap()[0].created_at;
        entries.extend(sealed.entries(created_at));
    }
    let mut reference = Reference::default();
    for entry in &entries {
        reference.push(entry);
    }
    (store, reference, entries)
}

#[test]
fn roots_and_proofs_match() {
    let (store, reference, entries) = grow();
    let root = |leaves: Range<u64>| store.subtree(leaves).unwrap().root();
    assert_eq!(store.head().unwrap().root, tlog_tiles::tree_hash(reference.size, &reference).unwrap().0);
    for size in [1, 2, 3, 255, 256, 257, 511, 512, 513, 769, 1024, 1041] {
        assert_eq!(root(0..size), tlog_tiles::tree_hash(size, &reference).unwrap().0);
        for index in [0, size / 3, size / 2, size - 1] {
            let proof: Vec<_> = siblings(index, size).into_iter().map(root).collect();
            let expected: Vec<_> =
                tlog_tiles::prove_record(size, index, &reference).unwrap().iter().map(|hash| hash.0).collect();
            assert_eq!(proof, expected);
            let leaf = leaf_hash(&entries[usize::try_from(index).unwrap()]);
            assert_eq!(root_from_proof(leaf, index, size, &proof), Some(root(0..size)));
            assert_ne!(root_from_proof(leaf, index + 1, size, &proof), Some(root(0..size)));
        }
    }
}
