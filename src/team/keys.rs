//! SSH public keys, and checking signatures in process.

use std::path::Path;

use ssh_key::public::KeyData;
use ssh_key::{PublicKey, SshSig};

use crate::base::canonical::compact;
use crate::base::file::{SMALL_FILE_BYTES, read_text};
use crate::base::problem::{Code, Problem, Result};
use crate::record::{SignedStatement, SshKey};

pub(super) const NAMESPACE: &str = "proofpress";
const MIN_RSA_BITS: u32 = 2048;
/// Room for the signature of the largest RSA key that OpenSSH makes.
const MAX_SIGNATURE_BYTES: usize = 16 << 10;
/// A security key's signature ends in a byte of flags and a counter of four bytes. See OpenSSH's `PROTOCOL.u2f`.
const SK_TRAILER_BYTES: usize = 5;
const SK_USER_PRESENT: u8 = 1;

impl SshKey {
    /// Reads a `.pub` file. No message quotes it, as it may be the private key by mistake.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path, SMALL_FILE_BYTES)?;
        let is_one_line = text.trim().lines().count() == 1;
        is_one_line.then(|| Self::parse(&text)).flatten().ok_or_else(|| unusable().within(path.display()))
    }

    /// The key's fingerprint, as `ssh-keygen -l` prints it.
    #[must_use]
    pub fn fingerprint(&self) -> String {
        PublicKey::from_openssh(&self.0)
            .map(|key| key.fingerprint(ssh_key::HashAlg::Sha256).to_string())
            .unwrap_or_default()
    }

    pub(super) fn parse(line: &str) -> Option<Self> {
        Self::of(PublicKey::from_openssh(line.trim()).ok()?.key_data())
    }

    /// `None` for a key of a kind whose signatures do not count.
    pub(super) fn of(key: &KeyData) -> Option<Self> {
        let counts = match key {
            KeyData::Ed25519(_) | KeyData::Ecdsa(_) | KeyData::SkEd25519(_) | KeyData::SkEcdsaSha2NistP256(_) => true,
            KeyData::Rsa(rsa) => rsa.key_size() >= MIN_RSA_BITS,
            _ => false,
        };
        PublicKey::from(key.clone()).to_openssh().ok().filter(|_| counts).map(Self)
    }

    /// Whether it is usable, and in the one spelling that keys are compared in.
    pub(super) fn is_canonical(&self) -> bool {
        Self::parse(&self.0).as_ref() == Some(self)
    }
}

pub(super) fn unusable() -> Problem {
    let expected = "expected one line of an SSH .pub file: Ed25519, ECDSA, RSA of 2048 bits or more, or a security key";
    Problem::new(Code::InvalidKey, format!("not a usable public key; {expected}"))
}

/// The key that signed a statement, or `None` if the signature does not hold.
pub(super) fn signer_of(signed: &SignedStatement) -> Option<SshKey> {
    let signature = SshSig::from_pem(Some(&signed.signature).filter(|text| text.len() <= MAX_SIGNATURE_BYTES)?).ok()?;
    let key = signature.public_key();
    // ssh-key leaves this flag to its caller. Without it, any program could have the token sign.
    if matches!(key, KeyData::SkEd25519(_) | KeyData::SkEcdsaSha2NistP256(_))
        && signature.signature_bytes().last_chunk::<SK_TRAILER_BYTES>()?[0] & SK_USER_PRESENT == 0
    {
        return None;
    }
    let author = SshKey::of(key)?;
    PublicKey::from(key.clone())
        .verify(NAMESPACE, compact(&signed.statement).as_bytes(), &signature)
        .ok()
        .map(|()| author)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use sha2::{Digest, Sha256};
    use ssh_key::public::{Ed25519PublicKey, SkEcdsaSha2NistP256, SkEd25519};
    use ssh_key::{Algorithm, EcdsaCurve, HashAlg, LineEnding, PrivateKey, Signature};

    use super::*;
    use crate::team::testing::Member;

    /// What a security key would answer, made with an ordinary key in its place.
    fn token_signature(key: &PrivateKey, flags: u8) -> SignedStatement {
        let (public, algorithm) = match key.public_key().key_data() {
            KeyData::Ecdsa(ssh_key::public::EcdsaPublicKey::NistP256(point)) => {
                (KeyData::SkEcdsaSha2NistP256(SkEcdsaSha2NistP256::new(*point, "ssh:")), Algorithm::SkEcdsaSha2NistP256)
            }
            other => {
                let point: Ed25519PublicKey = *other.ed25519().unwrap();
                (KeyData::SkEd25519(SkEd25519::new(point, "ssh:")), Algorithm::SkEd25519)
            }
        };
        let (statement, trailer) = (json!({"act": "admit"}), [flags, 0, 0, 0, 7]);
        let wrapped = SshSig::signed_data(NAMESPACE, HashAlg::Sha512, compact(&statement).as_bytes()).unwrap();
        let seen_by_token = [&Sha256::digest("ssh:")[..], &trailer, &Sha256::digest(wrapped)].concat();
        let plain: Signature = signature::Signer::sign(key, &seen_by_token);
        let signature = Signature::new(algorithm, [plain.as_bytes(), &trailer].concat()).unwrap();
        let signature =
            SshSig::new(public, NAMESPACE, HashAlg::Sha512, signature).unwrap().to_pem(LineEnding::LF).unwrap();
        SignedStatement { statement, signature }
    }

    #[test]
    fn a_security_key_counts_only_when_it_was_touched() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        let mut make = std::process::Command::new("ssh-keygen");
        assert!(make.args(["-q", "-N", "", "-t", "ecdsa", "-f"]).arg(&path).status().unwrap().success());
        let curve = PrivateKey::read_openssh_file(&path).unwrap();
        assert_eq!(curve.algorithm(), Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 });
        for key in [Member::new(1).private, curve] {
            let signers = [0b000, 0b001, 0b100, 0b101].map(|flags| signer_of(&token_signature(&key, flags)));
            assert_eq!(
                signers.map(|signer| signer.is_some_and(|key| key.0.starts_with("sk-"))),
                [false, true, false, true]
            );
        }
    }
}
