//! The Ed25519 key that signs checkpoints, in the text forms of C2SP signed notes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use signed_note::{Signer, StandardSigner, StandardVerifier, VerifierList};

use super::store::Memo;
use super::{Access, Ledger};
use crate::base::file::{SMALL_FILE_BYTES, private, read_optional, read_text, resolved};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::prepare_folder_of;

/// The key that checks a ledger's signatures, written as `name+hash+base64`.
#[derive(Clone)]
pub struct PublicKey {
    text: String,
    verifier: StandardVerifier,
}

impl PublicKey {
    pub(super) fn verifiers(&self) -> VerifierList {
        VerifierList::new(vec![Box::new(self.verifier.clone())])
    }
}

impl FromStr for PublicKey {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        // The text is never quoted: it may be the private key, given by mistake.
        let verifier = StandardVerifier::new(text.trim()).map_err(|_| {
            Problem::new(
                Code::InvalidKey,
                "not a public key: expected the line name+hash+base64 that `proofpress ledger public-key` prints",
            )
        })?;
        Ok(Self { text: text.trim().into(), verifier })
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub(super) struct SigningKey {
    pub(super) signer: StandardSigner,
    pub(super) public: PublicKey,
}

impl SigningKey {
    fn parse(text: &str) -> Option<Self> {
        let signer = StandardSigner::new(text).ok()?;
        // signed_note has no way from a private key to its public one. The seed follows one byte for the algorithm.
        let seed = BASE64_STANDARD.decode(text.splitn(5, '+').last()?).ok()?;
        let pair = ed25519_dalek::SigningKey::try_from(seed.get(1..)?).ok()?;
        let public = signed_note::new_ed25519_verifier_key(signer.name(), &pair.verifying_key()).parse().ok()?;
        Some(Self { signer, public })
    }
}

pub(super) fn signing_key(ledger: &Ledger, named: Option<&Path>) -> Result<SigningKey> {
    let read = || {
        // The key has moved with the ledger, and its name in `.proofpress` still means it.
        let has_moved =
            |path: &Path| !path.exists() && ledger.project.key_places().any(|place| resolved(&place) == resolved(path));
        let path =
            named.filter(|path| !has_moved(path)).map_or_else(|| ledger.project.key_file(), |path| Ok(path.into()))?;
        ledger.project.check_input(&path).map_err(|problem| problem.within(path.display()))?;
        let text = match named {
            Some(_) => path.exists().then(|| read_text(&path, SMALL_FILE_BYTES)).transpose()?,
            None => read_optional(&path, SMALL_FILE_BYTES)?.filter(|text| !text.is_empty()),
        };
        Ok((path, text))
    };
    let (path, text) = match read()? {
        (path, None) => make_key(ledger, named.map(|_| path)).and_then(|()| read())?,
        found => found,
    };
    let key = text.and_then(|text| SigningKey::parse(text.trim())).ok_or_else(|| {
        let message = format!("{} is not a signing key; restore it, or name another with --key", path.display());
        Problem::new(Code::InvalidKey, message)
    })?;
    // A key that is there can sign even where nothing can be written.
    let _ = note_default_key(ledger);
    Ok(key)
}

/// For the default key it holds the write lock, so that two commands cannot each make one.
fn make_key(ledger: &Ledger, named: Option<PathBuf>) -> Result<()> {
    // A key is named after its ledger, so a default ledger is made now if need be.
    let store = ledger.open(if ledger.is_default { Access::Create } else { Access::Read })?;
    let origin = store.head()?.origin();
    let create = |path: &Path| {
        prepare_folder_of(path)?;
        let (private, _) = signed_note::generate_key(&mut rand_core::OsRng, &origin);
        private::create_secret(path, &(private + "\n"))
    };
    if let Some(path) = named {
        return create(&path);
    }
    let writer = ledger.lock(store)?;
    let path = ledger.project.key_file()?;
    if path.exists() && !private::is_empty(&path) {
        return Ok(());
    }
    if writer.store().recall(Memo::SigningKey)?.is_some() {
        let path = path.display();
        let message = format!(
            "this ledger's signing key {path} is lost; restore it from a backup, or make another with `--key {path}` \
             and hand out its public key"
        );
        return Err(Problem::new(Code::KeyLost, message));
    }
    create(&path)?;
    writer.store().remember(Memo::SigningKey, "")?;
    writer.commit().map(drop)
}

/// A key that was put back by hand may be unknown to the ledger, and to the folder's ignore rules.
fn note_default_key(ledger: &Ledger) -> Result<()> {
    let path = ledger.project.key_file()?;
    if path.exists() {
        prepare_folder_of(&path)?;
        if ledger.open(Access::Read)?.recall(Memo::SigningKey)?.is_none() {
            ledger.write(|writer| writer.store().remember(Memo::SigningKey, ""))?;
        }
    }
    Ok(())
}
