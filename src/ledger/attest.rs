//! What a ledger can show of itself: that it is whole, that it has only grown, that it holds an entry, and a verified copy.

use std::path::{Path, absolute};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::checkpoint::{Checkpoint, denied, sign};
use super::copy::temporary_copy;
use super::handle::Ledger;
use super::key::signing_key;
use super::store::{Head, Store};
use super::tree::siblings;
use super::verify::{verify_steadily, verify_structure_beside};
use super::{Access, Proof, PublicKey, Verified};
use crate::base::canonical::ClaimId;
use crate::base::file::{decode, private, sync_folder, too_large};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{
    FOLDER, IGNORE_FILE, KEY_FILE, LEDGER_FILE, POLICY_FILE, SETTINGS_FILE, keep_out_of_git, prepare_folder_of,
};

/// Checks the whole ledger against itself, and names the first bad entry. A consistent rewrite, or a return to an
/// older copy, shows only to [`verify_against`].
pub fn verify(ledger: &Ledger) -> Result<Verified> {
    Ok(verified(ledger)?.2)
}

/// The size of the largest checkpoint that is read.
pub const MAX_CHECKPOINT_BYTES: usize = 1 << 20;

/// Verifies the ledger, then signs its size and root with the key in `key_file`, by default `ledger.key` beside it.
pub fn checkpoint(ledger: &Ledger, key_file: Option<&Path>) -> Result<String> {
    Ok(sign(&verified(ledger)?.1, &signing_key(ledger, key_file)?))
}

/// Like [`verify`], and also checks that the ledger has only grown since an earlier signed checkpoint.
pub fn verify_against(ledger: &Ledger, checkpoint: &[u8], key: &PublicKey) -> Result<Verified> {
    if checkpoint.len() > MAX_CHECKPOINT_BYTES {
        return Err(too_large(MAX_CHECKPOINT_BYTES as u64).within("the checkpoint"));
    }
    // A checkpoint is meant to be kept elsewhere, where its line ends may have been changed.
    let text = decode(checkpoint).map_err(|problem| denied(&format!("the checkpoint is {problem}")))?;
    let earlier = Checkpoint::open(&(text.trim_end().replace("\r\n", "\n") + "\n"), key)?;
    let (store, head, verified) = verified(ledger)?;
    if earlier.origin != head.origin() {
        Err(denied("the checkpoint is of another ledger, or this one has been replaced"))
    } else if earlier.size > head.size {
        let message =
            format!("the ledger has been cut short: it has {} entries, and the checkpoint {}", head.size, earlier.size);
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
pub fn public_key(ledger: &Ledger, key_file: Option<&Path>) -> Result<PublicKey> {
    Ok(signing_key(ledger, key_file)?.public)
}

/// Verifies the ledger, then proves that it holds a receipt (by any id that [`Ledger::evidence`] takes) or a claim's
/// latest admission. That shows that the entry was recorded, not that the claim is still admitted.
pub fn prove(ledger: &Ledger, id: &str, key_file: Option<&Path>) -> Result<Proof> {
    // Found first, so that the entry lies within whatever size is then verified.
    let found = ledger
        .open(Access::Read)?
        .snapshot(|store| id.parse().map_or_else(|_| receipt_entry(store, id), |claim| admission_entry(store, claim)));
    let (store, head, _) = verified(ledger)?;
    let (index, entry) = found?;
    let hashes = siblings(index, head.size)
        .into_iter()
        .map(|leaves| Ok(BASE64_STANDARD.encode(store.subtree(leaves)?.root()).into()));
    Ok(Proof {
        entry: serde_json::from_slice(&entry).map_err(|_| store.damaged(format_args!("entry {index} is not JSON")))?,
        index,
        hashes: hashes.collect::<Result<_>>()?,
        checkpoint: sign(&head, &signing_key(ledger, key_file)?),
    })
}

fn verified(ledger: &Ledger) -> Result<(Store, Head, Verified)> {
    let store = ledger.open(Access::AsItIs)?;
    let (head, erased) = verify_structure_beside(&store, || verify_steadily(&store))?;
    let verified = Verified { entries: head.size, root: head.root(), erased };
    Ok((store, head, verified))
}

/// Makes a new folder with a verified copy of the ledger, and its key, policy, settings and ignore rules. Named
/// `.proofpress`, that folder takes the place of the original, once any ledger in Git's folder has been moved aside.
pub fn backup(ledger: &Ledger, folder: impl AsRef<Path>) -> Result<Verified> {
    let folder = folder.as_ref();
    let failed = |error| Problem::io("back up to", folder, &error);
    if folder.symlink_metadata().is_ok() {
        return Err(failed(io::Error::other("it exists already; name a new folder")));
    }
    let store = ledger.open(Access::AsItIs)?;
    let target = absolute(folder).map_err(failed)?;
    let parent = target.parent().unwrap_or(&target);
    prepare_folder_of(&target)?;
    let draft = tempfile::TempDir::with_prefix_in(".draft-", parent).map_err(failed)?;
    private::set_mode(draft.path(), 0o700).map_err(failed)?;
    let copy_file = |name| match ledger.project.read(&ledger.project.file(name)?)? {
        Some(text) => private::create_with_text(&draft.path().join(name), &text),
        None => Ok(()),
    };

    // The rules come first, so that Git never sees the rest. Those of any other folder are about other files.
    if ledger.project.file(IGNORE_FILE)?.parent().is_some_and(|folder| folder.ends_with(FOLDER)) {
        copy_file(IGNORE_FILE)?;
    }
    keep_out_of_git(draft.path())?;
    let copy = Ledger::at(draft.path().join(LEDGER_FILE));
    // Rewriting is one long read, so it starts from a copy that no writer waits for, if there is room for one.
    let source = temporary_copy(&store).unwrap_or(store);
    private::create(&copy.path(), |file| source.rewrite_to(file))?;
    let verified = verify(&copy)?;
    [POLICY_FILE, SETTINGS_FILE].into_iter().try_for_each(copy_file)?;
    if let Some(key) = ledger.project.read(&ledger.project.key_file()?)? {
        private::create_secret(&draft.path().join(KEY_FILE), &key)?;
    }

    fs::rename(draft.path(), &target).map_err(failed)?;
    let _renamed = draft.keep();
    sync_folder(parent).map_err(failed).map(|()| verified)
}

fn receipt_entry(store: &Store, id: &str) -> Result<(u64, Vec<u8>)> {
    let (position, mut entries) = store.entries_of(store.find(id)?.id())?;
    Ok((position + 1, entries.swap_remove(1)))
}

fn admission_entry(store: &Store, claim: ClaimId) -> Result<(u64, Vec<u8>)> {
    store.last_admission(claim)?.ok_or_else(|| {
        Problem::new(Code::UnknownId, format!("the ledger holds no admission of {claim}"))
            .hint(Hint::ShowClaim(claim.to_string()))
    })
}
