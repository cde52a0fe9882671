//! Proofs that one entry is in the ledger, which disclose no other.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::checkpoint::{Checkpoint, denied, read_hash};
use super::key::PublicKey;
use super::tree::{leaf_hash, root_from_proof};
use crate::base::canonical::{ObjectOnly, respell};
use crate::base::file::{decode, too_large};
use crate::base::problem::Result;

/// An entry, with what an outsider needs to see that it is in a signed ledger. Serialize it to pass it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proof {
    pub(super) entry: Box<RawValue>,
    pub(super) index: u64,
    #[serde(rename = "proof")]
    pub(super) hashes: Vec<Box<str>>,
    pub(super) checkpoint: String,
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
