//! The Ed25519 key that signs checkpoints, in the text forms of C2SP signed notes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, Signer, Verifier, VerifyingKey};
use rand_core::{OsRng, RngCore};
use sha2::{Digest, Sha256};

use super::store::Memo;
use super::{Access, Ledger};
use crate::base::file::{SMALL_FILE_BYTES, private, read_optional, read_text, resolved};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::prepare_folder_of;

/// The byte that names the algorithm, ahead of a key's own.
const ED25519: u8 = 1;
const PRIVATE: &str = "PRIVATE+KEY+";

/// The key that checks a ledger's signatures, written as `name+hash+base64`.
#[derive(Clone)]
pub struct PublicKey {
    text: String,
    pub(super) name: String,
    /// It stands ahead of each signature, to say which key made it.
    pub(super) hash: [u8; 4],
    key: VerifyingKey,
}

impl PublicKey {
    fn new(name: &str, key: VerifyingKey) -> Self {
        let digest = Sha256::digest([name.as_bytes(), &[b'\n', ED25519], key.as_bytes()].concat());
        let hash = std::array::from_fn(|index| digest[index]);
        Self { text: write_key(name, hash, key.as_bytes()), name: name.into(), hash, key }
    }

    pub(super) fn has_signed(&self, text: &str, signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|signature| self.key.verify(text.as_bytes(), &signature).is_ok())
    }
}

fn write_key(name: &str, hash: [u8; 4], key: &[u8; 32]) -> String {
    format!("{name}+{}+{}", hex::encode(hash), BASE64_STANDARD.encode([&[ED25519], &key[..]].concat()))
}

/// The bytes of a public or private key, and the public key that they give, if that has the hash in the text.
fn read_key(text: &str, public: fn(&[u8; 32]) -> Option<VerifyingKey>) -> Option<([u8; 32], PublicKey)> {
    let (name, rest) = text.split_once('+').filter(|(name, _)| is_key_name(name))?;
    let (hash, base64) = rest.split_once('+')?;
    let bytes = BASE64_STANDARD.decode(base64).ok()?.strip_prefix(&[ED25519])?.try_into().ok()?;
    let public = PublicKey::new(name, public(&bytes)?);
    hex::encode(public.hash).eq_ignore_ascii_case(hash).then_some((bytes, public))
}

pub(super) fn is_key_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '+')
}

impl FromStr for PublicKey {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        // The text is never quoted: it may be the private key, given by mistake.
        let (_, key) = read_key(text.trim(), |bytes| VerifyingKey::from_bytes(bytes).ok()).ok_or_else(|| {
            Problem::new(
                Code::InvalidKey,
                "not a public key: expected the line name+hash+base64 that `proofpress ledger public-key` prints",
            )
        })?;
        Ok(Self { text: text.trim().into(), ..key })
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
    secret: ed25519_dalek::SigningKey,
    pub(super) public: PublicKey,
}

impl SigningKey {
    /// The text of a new key.
    fn generate(name: &str) -> String {
        let mut seed = [0; 32];
        OsRng.fill_bytes(&mut seed);
        format!("{PRIVATE}{}\n", write_key(name, PublicKey::new(name, public_half(&seed)).hash, &seed))
    }

    fn parse(text: &str) -> Option<Self> {
        let (seed, public) = read_key(text.strip_prefix(PRIVATE)?, |seed| Some(public_half(seed)))?;
        Some(Self { secret: seed.into(), public })
    }

    pub(super) fn sign(&self, text: &str) -> [u8; 64] {
        self.secret.sign(text.as_bytes()).to_bytes()
    }
}

fn public_half(seed: &[u8; 32]) -> VerifyingKey {
    ed25519_dalek::SigningKey::from_bytes(seed).verifying_key()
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
        private::create_secret(path, &SigningKey::generate(&origin))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_the_public_key_and_the_signature_that_earlier_releases_did() {
        let private = |hash| format!("{PRIVATE}kiln+{hash}+{}", BASE64_STANDARD.encode([1; 33]));
        let key = SigningKey::parse(&private("27fdae05")).unwrap();
        assert_eq!(key.public.to_string(), "kiln+27fdae05+AYqI4910CfGV/VLbLTy6XXLKZwm/HZQSG/N0iAG0D29c");
        let (text, _) = include_str!("../../tests/format-1/checkpoint.txt").split_once("\n—").unwrap();
        assert_eq!(
            BASE64_STANDARD.encode([&key.public.hash[..], &key.sign(text)].concat()),
            "J/2uBZ4rA+yFzAbqu6A02/PqE8N2yfqR4t5YktQdw6XVQqOx3qi9ZnrMA5P4f7AE/qi6GKWS/pef3n8QGd327eKg4gA="
        );
        assert!(SigningKey::parse(&private("27fdae06")).is_none());
    }
}
