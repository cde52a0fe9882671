//! Signed checkpoints: C2SP `tlog-checkpoint` notes.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use signed_note::Note;

use super::store::{Head, Store};
use super::tree::Hash;
use super::{Ledger, PublicKey, Verified};
use crate::canonical::Leaf;
use crate::file::{decode, too_large};
use crate::problem::{Code, Problem, Result};

/// What a checkpoint states, once its signature has been checked.
pub(super) struct Checkpoint {
    origin: String,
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

/// A state of a ledger, by which one can tell later that it has only grown since.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Milestone {
    pub(super) size: u64,
    pub(super) root: Leaf,
}

impl Store {
    pub(crate) fn milestone(&self) -> Result<Milestone> {
        self.head().map(|head| Milestone { size: head.size, root: Leaf(head.root) })
    }

    pub(crate) fn has_passed(&self, earlier: &Milestone) -> Result<bool> {
        self.transaction(|| {
            Ok(earlier.size <= self.head()?.size && self.subtree(0..earlier.size)?.root() == earlier.root.0)
        })
    }
}

impl Ledger {
    /// The size of the largest checkpoint that is read.
    pub const MAX_CHECKPOINT_BYTES: usize = 1 << 20;

    /// Verifies the ledger, then signs its size and root with the key in `key_file`, by default `ledger.key` beside it.
    pub fn checkpoint(&self, key_file: Option<&Path>) -> Result<String> {
        self.sign(&self.verified()?.1, key_file)
    }

    /// Like [`Self::verify`], and also checks that the ledger has only grown since an earlier signed checkpoint.
    pub fn verify_against(&self, checkpoint: &[u8], key: &PublicKey) -> Result<Verified> {
        if checkpoint.len() > Self::MAX_CHECKPOINT_BYTES {
            return Err(too_large(Self::MAX_CHECKPOINT_BYTES as u64).within("the checkpoint"));
        }
        // A checkpoint is meant to be kept elsewhere, where its line ends may have been changed.
        let text = decode(checkpoint).map_err(|problem| denied(&format!("the checkpoint is {problem}")))?;
        let earlier = Checkpoint::open(&(text.trim_end().replace("\r\n", "\n") + "\n"), key)?;
        let (store, head, verified) = self.verified()?;
        if earlier.origin != head.origin() {
            Err(denied("the checkpoint is of another ledger, or this one has been replaced"))
        } else if earlier.size > head.size {
            let message = format!(
                "the ledger has been cut short: it has {} entries, and the checkpoint {}",
                head.size, earlier.size
            );
            Err(Problem { entry: Some(head.size), ..denied(&message) })
        } else if store.subtree(0..earlier.size)?.root() != earlier.root {
            Err(denied(&format!(
                "the ledger has been rewritten: its first {} entries are not the checkpoint's",
                earlier.size
            )))
        } else {
            Ok(verified)
        }
    }

    pub(super) fn sign(&self, head: &Head, key_file: Option<&Path>) -> Result<String> {
        let key = self.signing_key(key_file)?;
        let text = format!("{}\n{}\n{}\n", head.origin(), head.size, BASE64_STANDARD.encode(head.root));
        let signed = Note::new(text.as_bytes(), &[])
            .and_then(|mut note| note.add_sigs(&[&key.signer]).map(|()| note.to_bytes()));
        let signed =
            signed.map_err(|error| Problem::new(Code::InvalidKey, format!("cannot sign with this key: {error}")))?;
        Ok(String::from_utf8_lossy(&signed).into())
    }
}

pub(super) fn read_hash(base64: &str) -> Option<Hash> {
    BASE64_STANDARD.decode(base64).ok()?.try_into().ok()
}

pub(super) fn denied(message: &str) -> Problem {
    Problem::new(Code::VerificationFailed, message)
}
