//! Signed checkpoints: C2SP `tlog-checkpoint` notes.

use base64::prelude::{BASE64_STANDARD, Engine};
use signed_note::Note;

use super::key::{PublicKey, SigningKey};
use super::store::Head;
use super::tree::Hash;
use crate::base::problem::{Code, Problem, Result};

/// What a checkpoint states, once its signature has been checked.
pub(super) struct Checkpoint {
    pub(super) origin: String,
    pub(super) size: u64,
    pub(super) root: Hash,
}

impl Checkpoint {
    pub(super) fn open(signed: &str, key: &PublicKey) -> Result<Self> {
        let malformed = || denied("the checkpoint is not a signed note as `proofpress ledger checkpoint` prints it");
        let note = Note::from_bytes(signed.as_bytes()).map_err(|_| malformed())?;
        note.verify(&key.verifiers())
            .map_err(|_| denied("the checkpoint was not signed by this key, or was altered since"))?;
        let text = String::from_utf8_lossy(note.text());
        let mut lines = text.lines();
        let mut read = || {
            Some(Self {
                origin: lines.next()?.into(),
                size: lines.next()?.parse().ok()?,
                root: read_hash(lines.next()?)?,
            })
        };
        read().ok_or_else(malformed)
    }
}

impl Head {
    /// The root of the Merkle tree, in hex.
    pub(crate) fn root(&self) -> String {
        hex::encode(self.root)
    }

    pub(super) fn origin(&self) -> String {
        format!("proofpress/ledger/{}", hex::encode(self.ledger_id))
    }
}

pub(super) fn read_hash(base64: &str) -> Option<Hash> {
    BASE64_STANDARD.decode(base64).ok()?.try_into().ok()
}

pub(super) fn denied(message: &str) -> Problem {
    Problem::new(Code::VerificationFailed, message)
}

pub(super) fn sign(head: &Head, key: &SigningKey) -> Result<String> {
    let text = format!("{}\n{}\n{}\n", head.origin(), head.size, BASE64_STANDARD.encode(head.root));
    let signed =
        Note::new(text.as_bytes(), &[]).and_then(|mut note| note.add_sigs(&[&key.signer]).map(|()| note.to_bytes()));
    let signed =
        signed.map_err(|error| Problem::new(Code::InvalidKey, format!("cannot sign with this key: {error}")))?;
    Ok(String::from_utf8_lossy(&signed).into())
}
