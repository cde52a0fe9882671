//! The Ed25519 key that signs checkpoints, in the text forms of C2SP signed notes.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use signed_note::{Signer, StandardSigner, StandardVerifier, VerifierList};

use super::{Ledger, private_file};
use crate::text::read_file;
use crate::{Code, Problem, Result};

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
    public: PublicKey,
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

impl Ledger {
    /// The public half of the signing key in `key_file`, by default `ledger.key` beside the ledger. The key is made on
    /// first use.
    pub fn public_key(&self, key_file: Option<&Path>) -> Result<PublicKey> {
        Ok(self.signing_key(key_file)?.public)
    }

    pub(super) fn signing_key(&self, key_file: Option<&Path>) -> Result<SigningKey> {
        let path = key_file.map_or_else(|| self.beside("ledger.key"), |path| Ok(path.into()))?;
        if !path.exists() {
            // A key is named after its ledger, so a default ledger is made now if need be.
            let store = if self.empty_if_missing { self.open_or_create()? } else { self.open_existing()? };
            let (private, _) = signed_note::generate_key(&mut rand_core::OsRng, &store.head()?.origin());
            private_file::create_with_text(&path, &(private + "\n"))?;
        }
        SigningKey::parse(read_file(&path)?.trim()).ok_or_else(|| {
            Problem::new(
                Code::InvalidKey,
                format!("{} is not a signing key; restore it, or name another with --key", path.display()),
            )
        })
    }
}
