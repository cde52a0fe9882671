//! Members who sign in process, for the tests that need thousands of signatures.

use std::path::{Path, PathBuf};

use serde_json::json;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::keys::NAMESPACE;
use crate::base::canonical::{Digest, compact};
use crate::record::{Act, SignedStatement, SshKey, Statement};

pub(crate) struct Member {
    pub(crate) handle: String,
    pub(crate) key: SshKey,
    pub(crate) private: PrivateKey,
}

impl Member {
    pub(crate) fn new(number: u8) -> Self {
        let private = PrivateKey::from(Ed25519Keypair::from_seed(&[number; 32]));
        Self { handle: format!("human:{number}"), key: SshKey::of(private.public_key().key_data()).unwrap(), private }
    }

    /// A path that stands for the member's key, for a `Reviewer` to sign with.
    pub(crate) fn key_file(number: u8) -> PathBuf {
        format!("member-{number}").into()
    }

    pub(super) fn with_key_file(file: &Path) -> Option<Self> {
        file.to_str()?.strip_prefix("member-")?.parse().ok().map(Self::new)
    }

    pub(crate) fn sign(&self, team: Option<Digest>, act: Act) -> SignedStatement {
        self.sign_statement(&Statement {
            reviewer: self.handle.clone(),
            created_at: "2026-01-31T09:30:00Z".into(),
            team,
            act,
        })
    }

    pub(super) fn sign_statement(&self, statement: &Statement) -> SignedStatement {
        let statement = json!(statement);
        let signature = self.private.sign(NAMESPACE, HashAlg::Sha512, compact(&statement).as_bytes()).unwrap();
        SignedStatement { statement, signature: signature.to_pem(LineEnding::LF).unwrap() }
    }
}
