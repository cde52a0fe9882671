//! Proofs that one entry is in the ledger, which disclose no other.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checkpoint::{Checkpoint, denied, read_hash};
use super::tree::{leaf_hash, root_from_proof, siblings};
use super::{Access, Ledger, PublicKey, Store};
use crate::canonical::{ClaimId, ObjectOnly, respell};
use crate::file::{decode, too_large};
use crate::problem::{Code, Problem, Result};

/// An entry, with what an outsider needs to see that it is in a signed ledger. Serialize it to pass it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    entry: Box<RawValue>,
    index: u64,
    #[serde(rename = "proof")]
    hashes: Vec<Box<str>>,
    checkpoint: String,
}

impl Proof {
    /// The size of the largest proof that is read: room for the largest record, laid out with indents.
    pub const MAX_BYTES: usize = 320 << 20;

    /// Checks a serialized proof with nothing but the public key, and returns its entry as canonical JSON.
    pub fn verify(json: &[u8], key: &PublicKey) -> Result<Box<RawValue>> {
        let malformed = || denied("not a proof: expected the JSON that `proofpress ledger prove` prints");
        if json.len() > Self::MAX_BYTES {
            return Err(too_large(Self::MAX_BYTES as u64).within("the proof"));
        }
        let text = decode(json).map_err(|_| malformed())?;
        let mut json = serde_json::Deserializer::from_str(&text);
        let proof = Self::deserialize(ObjectOnly(&mut json))
            .and_then(|proof| json.end().map(|()| proof))
            .map_err(|_| malformed())?;
        let entry = respell(&proof.entry).ok_or_else(malformed)?;
        let path = proof.hashes.iter().map(|hash| read_hash(hash)).collect::<Option<Vec<_>>>().ok_or_else(malformed)?;

        let checkpoint = Checkpoint::open(&proof.checkpoint, key)?;
        if root_from_proof(leaf_hash(entry.as_bytes()), proof.index, checkpoint.size, &path) != Some(checkpoint.root) {
            return Err(denied(
                "the proof does not lead to the signed root: its entry, index or hashes have been altered",
            ));
        }
        RawValue::from_string(entry).map_err(|_| malformed())
    }
}

impl Ledger {
    /// Verifies the ledger, then proves that it holds a receipt (by any id that [`Self::evidence`] takes) or a claim's
    /// latest admission. That shows that the entry was recorded, not that the claim is still admitted.
    pub fn prove(&self, id: &str, key_file: Option<&Path>) -> Result<Proof> {
        // Found first, so that the entry lies within whatever size is then verified.
        let found = self.open(Access::Read)?.snapshot(|store| {
            id.parse().map_or_else(|_| store.receipt_entry(id), |claim| store.admission_entry(claim))
        });
        let (store, head, _) = self.verified()?;
        let (index, entry) = found?;
        let hashes = siblings(index, head.size)
            .into_iter()
            .map(|leaves| Ok(BASE64_STANDARD.encode(store.subtree(leaves)?.root()).into()));
        Ok(Proof {
            entry: serde_json::from_slice(&entry)
                .map_err(|_| store.damaged(format_args!("entry {index} is not JSON")))?,
            index,
            hashes: hashes.collect::<Result<_>>()?,
            checkpoint: self.sign(&head, key_file)?,
        })
    }
}

impl Store {
    fn receipt_entry(&self, id: &str) -> Result<(u64, Vec<u8>)> {
        let (position, mut entries) = self.entries_of(self.find(id)?.id())?;
        Ok((position + 1, entries.swap_remove(1)))
    }

    fn admission_entry(&self, claim: ClaimId) -> Result<(u64, Vec<u8>)> {
        self.last_admission(claim)?.ok_or_else(|| {
            Problem::new(
                Code::UnknownId,
                format!("the ledger holds no admission of {claim}; see `proofpress claims show {claim}`"),
            )
        })
    }
}
