//! A project's `settings.json`.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Keys, SecretsMode};
use crate::base::canonical::Digest;

/// How a project uses Proofpress. The file is meant to be committed. Any other key is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Proofpress settings")]
pub(crate) struct Settings {
    /// For an editor. It is ignored.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    /// The TRACE project of this folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    /// TRACE's store of sessions, relative to the project's folder or starting with `~/`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sessions: Option<PathBuf>,
    /// What an import does when a kept text holds a credential.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) secrets: Option<SecretsMode>,
    /// Texts that look like credentials and are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_secrets: Vec<String>,
    /// The team's id. The ledger's chain must contain this statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team: Option<Digest>,
    /// The latest team statement. The ledger's chain must contain it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team_head: Option<Digest>,
    /// Whether proposals and disputes, which nobody has reviewed, go to the team at once.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) send_proposals: bool,
}

impl Settings {
    pub(super) const KEYS: &Keys = &[
        ("$schema", "a string"),
        ("project", "a string"),
        ("sessions", "the path of a folder"),
        ("secrets", "warn, mask or refuse"),
        ("not_secrets", "a list of strings"),
        ("team", "sha256: and 64 lower-case hex digits"),
        ("team_head", "sha256: and 64 lower-case hex digits"),
        ("send_proposals", "true or false"),
    ];
}
