//! What a ledger can show of itself: that it is whole, that it has only grown, and that it holds an entry.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::checkpoint::{Checkpoint, denied, sign};
use super::key::signing_key;
use super::store::{Head, Store};
use super::structure::verify_structure_beside;
use super::tree::siblings;
use super::verify::verify_steadily;
use super::{Access, Ledger, Proof, PublicKey, Verified};
use crate::base::canonical::ClaimId;
use crate::base::file::{decode, too_large};
use crate::base::problem::{Code, Problem, Result};

impl Ledger {
    /// Checks the whole ledger against itself, and names the first bad entry. A consistent rewrite, or a return to an
    /// older copy, shows only to [`Self::verify_against`].
    pub fn verify(&self) -> Result<Verified> {
        Ok(self.verified()?.2)
    }

    /// The size of the largest checkpoint that is read.
    pub const MAX_CHECKPOINT_BYTES: usize = 1 << 20;

    /// Verifies the ledger, then signs its size and root with the key in `key_file`, by default `ledger.key` beside it.
    pub fn checkpoint(&self, key_file: Option<&Path>) -> Result<String> {
        sign(&self.verified()?.1, &signing_key(self, key_file)?)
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

    /// The public half of the signing key in `key_file`, by default `ledger.key` beside the ledger. The key is made on
    /// first use. Once the default one is lost, only naming a file makes another.
    pub fn public_key(&self, key_file: Option<&Path>) -> Result<PublicKey> {
        Ok(signing_key(self, key_file)?.public)
    }

    /// Verifies the ledger, then proves that it holds a receipt (by any id that [`Self::evidence`] takes) or a claim's
    /// latest admission. That shows that the entry was recorded, not that the claim is still admitted.
    pub fn prove(&self, id: &str, key_file: Option<&Path>) -> Result<Proof> {
        // Found first, so that the entry lies within whatever size is then verified.
        let found = self.open(Access::Read)?.snapshot(|store| {
            id.parse().map_or_else(|_| receipt_entry(store, id), |claim| admission_entry(store, claim))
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
            checkpoint: sign(&head, &signing_key(self, key_file)?)?,
        })
    }

    fn verified(&self) -> Result<(Store, Head, Verified)> {
        let store = self.open(Access::AsItIs)?;
        let (head, erased) = verify_structure_beside(&store, || verify_steadily(&store))?;
        let verified = Verified { entries: head.size, root: head.root(), erased };
        Ok((store, head, verified))
    }
}

fn receipt_entry(store: &Store, id: &str) -> Result<(u64, Vec<u8>)> {
    let (position, mut entries) = store.entries_of(store.find(id)?.id())?;
    Ok((position + 1, entries.swap_remove(1)))
}

fn admission_entry(store: &Store, claim: ClaimId) -> Result<(u64, Vec<u8>)> {
    store.last_admission(claim)?.ok_or_else(|| {
        Problem::new(
            Code::UnknownId,
            format!("the ledger holds no admission of {claim}; see `proofpress claims show {claim}`"),
        )
    })
}
