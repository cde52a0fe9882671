//! What a member of a team signs.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::link::Relation;
use crate::base::canonical::{ClaimId, Digest, EvidenceId, SourceId};

/// A statement as it was signed, with its signature. Nothing about it has been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SignedStatement {
    /// It stays JSON, since a later release may sign what this one has no type for.
    pub statement: Value,
    /// An armoured SSH signature over the statement's canonical JSON, in the namespace `proofpress`.
    pub signature: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub(crate) reviewer: String,
    pub(crate) created_at: String,
    /// The team's id, which the first statement cannot hold since it is that statement's digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) team: Option<Digest>,
    #[serde(flatten)]
    pub(crate) act: Act,
}

/// What a reviewer does. Without a team the same acts are recorded unsigned.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "snake_case")]
pub(crate) enum Act {
    Team(Roster),
    Admit(Admission),
    Reject {
        claim: ClaimId,
        note: Option<String>,
    },
    RequestChanges {
        claim: ClaimId,
        note: Option<String>,
    },
    Withdraw {
        claim: ClaimId,
        note: Option<String>,
    },
    Supersede {
        claim: ClaimId,
        superseded_by: ClaimId,
        note: Option<String>,
        /// Without it, the claim and all its earlier versions end outright.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ends: Option<Ends>,
    },
    Erase {
        subject: Subject,
        reason: String,
        evidence: Vec<EvidenceId>,
        later: Vec<Overtaken>,
    },
}

/// The team as one statement of its chain has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub(crate) previous: Option<Digest>,
    pub(crate) members: BTreeMap<String, Vec<SshKey>>,
    pub(crate) policy: Value,
    /// The admissions and erasures that still count although their keys have left.
    pub(crate) standing: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Admission {
    pub(crate) claim: ClaimId,
    pub(crate) claim_digest: Digest,
    pub(crate) evidence_digests: BTreeMap<EvidenceId, Digest>,
    pub(crate) policy_digest: Digest,
    pub(crate) note: Option<String>,
    pub(crate) despite: Vec<EvidenceId>,
    /// Of an amended copy, the digests of its originals' take-backs that the reviewer was shown. Others lack the key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) overrides: Option<Vec<Digest>>,
}

/// An SSH public key, written as `TYPE BASE64`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SshKey(pub(crate) String);

impl std::fmt::Display for SshKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

/// How little a supersession ends, where an amendment did not find the words wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ends {
    /// The claim stays in force where the code that it quotes is.
    WhereCodeChanged,
    /// The claim ends, and its earlier versions stay as they are.
    OnlyItself,
}

impl SignedStatement {
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&self.statement)
    }

    /// `None` if it says anything that this release would pass over, since that might be a condition.
    pub(crate) fn understood(&self) -> Option<Statement> {
        Statement::deserialize(&self.statement).ok().filter(|typed| serde_json::json!(typed) == self.statement)
    }

    /// One of the few keys that mean the same in every release, and so can be read without understanding the rest.
    fn text(&self, key: &str) -> &str {
        self.statement[key].as_str().unwrap_or_default()
    }

    pub(crate) fn reviewer(&self) -> &str {
        self.text("reviewer")
    }

    pub(crate) fn created_at(&self) -> &str {
        self.text("created_at")
    }

    pub(crate) fn team(&self) -> Option<Digest> {
        self.text("team").parse().ok()
    }

    /// The team statement that it says it continues.
    pub(crate) fn previous(&self) -> Option<Digest> {
        self.text("previous").parse().ok()
    }

    /// The claim that it names.
    pub(crate) fn claim(&self) -> Option<ClaimId> {
        self.text("claim").parse().ok()
    }

    pub(crate) fn kind(&self) -> EntryKind {
        self.understood().map_or(EntryKind::NotUnderstood, |statement| statement.act.kind())
    }
}

impl Act {
    pub(crate) fn kind(&self) -> EntryKind {
        match self {
            Self::Team(_) => EntryKind::Team,
            Self::Admit(_) => EntryKind::Admitted,
            Self::Reject { .. } => EntryKind::Rejected,
            Self::RequestChanges { .. } => EntryKind::RevisionRequested,
            Self::Withdraw { .. } => EntryKind::Withdrawn,
            Self::Supersede { .. } => EntryKind::Superseded,
            Self::Erase { .. } => EntryKind::Erased,
        }
    }

    /// The reviewer's own words.
    pub(crate) fn note(&self) -> Option<&str> {
        match self {
            Self::Team(_) => None,
            Self::Erase { reason, .. } => Some(reason),
            Self::Admit(Admission { note, .. })
            | Self::Reject { note, .. }
            | Self::RequestChanges { note, .. }
            | Self::Withdraw { note, .. }
            | Self::Supersede { note, .. } => note.as_deref(),
        }
    }
}

/// What can be erased: an event with all of its records, or a claim with all of its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Subject {
    /// The event whose first record has this id.
    Event(SourceId),
    /// A claim.
    Claim(ClaimId),
}

/// An event that another revised or corrected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Overtaken {
    pub(crate) relation: Relation,
    pub(crate) source: SourceId,
}

impl Subject {
    pub(crate) fn claim(self) -> Option<ClaimId> {
        if let Self::Claim(id) = self { Some(id) } else { None }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Event(id) => id.fmt(f),
            Self::Claim(id) => id.fmt(f),
        }
    }
}

/// The type of an entry as the index of links holds it. The numbers are part of the ledger's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    Record = 0,
    Proposed = 1,
    Evaluated = 2,
    Reviewed = 3,
    Admitted = 4,
    Rejected = 5,
    RevisionRequested = 6,
    Superseded = 7,
    Erased = 8,
    Withdrawn = 9,
    Team = 10,
    NotUnderstood = 11,
    Forms = 12,
}
