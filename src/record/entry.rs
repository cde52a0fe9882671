//! The entries that are neither evidence nor part of one claim's history.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ENTRY_VERSION;
use super::history::IdentityBasis;
use super::link::Relation;
use super::statement::{Act, EntryKind, Overtaken, SignedStatement, Subject};
use super::time::Time;
use crate::base::canonical::{Digest, EntryId, EvidenceId, Leaf, SourceId, compact};

/// An entry about the ledger itself.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub(crate) struct LedgerEntry {
    #[schemars(extend("const" = ENTRY_VERSION))]
    schema_version: String,
    pub(crate) event_id: EntryId,
    pub(crate) created_at: String,
    #[serde(flatten)]
    pub(crate) body: EntryBody,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum EntryBody {
    ContentErased(Erasure),
    /// The ledger has come to hold one event in several forms, because clones imported it apart.
    FormsNoted {
        /// The source id of the event's first record.
        subject_ref: SourceId,
        /// Every record of the event that was held by then.
        evidence: Vec<EvidenceId>,
        /// Whether the newest really differs from another.
        differ: bool,
    },
    /// A link of the team's chain, or a member's statement that is about no claim and is not understood.
    TeamStatement {
        /// The statement's digest.
        subject_ref: Digest,
        reviewer: String,
        identity_basis: IdentityBasis,
        #[serde(flatten)]
        signed: SignedStatement,
    },
}

/// Accounts for the entries of an event or a claim that have been blanked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Erasure {
    pub(crate) subject_ref: Subject,
    pub(crate) reason: String,
    pub(crate) reviewer: String,
    pub(crate) identity_basis: IdentityBasis,
    /// The leaf hashes of the entries that were blanked.
    pub(crate) leaves: Vec<Leaf>,
    /// The event's evidence ids.
    pub(crate) evidence: Vec<EvidenceId>,
    /// The events that it revised or corrected, against which it still counts.
    pub(crate) later: Vec<Overtaken>,
    #[serde(flatten)]
    pub(crate) signed: Option<SignedStatement>,
}

/// Who erased something, when and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erased {
    /// Their reason.
    pub reason: String,
    /// Their handle.
    pub reviewer: String,
    /// When, by their clock.
    pub created_at: String,
}

/// An erased record that bears on an earlier one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ErasedRecord {
    /// What it did.
    pub relation: Relation,
    /// The id that its receipt had.
    pub evidence: EvidenceId,
    /// Who erased it, and why.
    pub erased: Erased,
}

/// What stands in the place of an erased entry.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Blank {
    #[schemars(extend("const" = true))]
    pub(crate) erased: bool,
    pub(crate) leaf: Leaf,
    pub(crate) subject_ref: String,
    #[serde(rename = "type")]
    pub(crate) entry_type: String,
}

impl LedgerEntry {
    pub(crate) fn new(created_at: &str, body: EntryBody) -> Self {
        let event_id = EntryId::from_digest(Digest::PENDING);
        let entry = Self { schema_version: ENTRY_VERSION.into(), event_id, created_at: created_at.into(), body };
        Self { event_id: EntryId::from_digest(Digest::without(&entry, "event_id")), ..entry }
    }

    /// Whether `json` is this entry in canonical form, with the id that its content gives.
    pub(crate) fn is_sealed_as(&self, json: &[u8]) -> bool {
        compact(&Self::new(&self.created_at, self.body.clone())).as_bytes() == json
    }

    pub(crate) fn kind(&self) -> EntryKind {
        match self.body {
            EntryBody::ContentErased(_) => EntryKind::Erased,
            EntryBody::TeamStatement { .. } => EntryKind::Team,
            EntryBody::FormsNoted { .. } => EntryKind::Forms,
        }
    }

    pub(crate) fn of_team(created_at: &str, signed: SignedStatement) -> Self {
        let (subject_ref, reviewer) = (signed.digest(), signed.reviewer().into());
        Self::new(
            created_at,
            EntryBody::TeamStatement { subject_ref, reviewer, identity_basis: IdentityBasis::SshSignature, signed },
        )
    }

    pub(crate) fn erasure(&self) -> Option<&Erasure> {
        if let EntryBody::ContentErased(erasure) = &self.body { Some(erasure) } else { None }
    }

    pub(crate) fn signed(&self) -> Option<&SignedStatement> {
        match &self.body {
            EntryBody::ContentErased(erasure) => erasure.signed.as_ref(),
            EntryBody::TeamStatement { signed, .. } => Some(signed),
            EntryBody::FormsNoted { .. } => None,
        }
    }

    pub(crate) fn erased(&self) -> Option<Erased> {
        let Erasure { reason, reviewer, .. } = self.erasure()?;
        let stated = self.signed().and_then(|signed| Time::in_utc(signed.created_at()));
        let created_at = stated.map_or_else(|| self.created_at.clone(), |time| time.to_string());
        Some(Erased { reason: reason.clone(), reviewer: reviewer.clone(), created_at })
    }
}

impl Erasure {
    /// The `evidence` and `later` of its statement, if it has one. The entry adds what this ledger alone held.
    pub(crate) fn as_signed(&self) -> Option<(Vec<EvidenceId>, Vec<Overtaken>)> {
        match self.signed.as_ref()?.understood()?.act {
            Act::Erase { evidence, later, .. } => Some((evidence, later)),
            _ => None,
        }
    }
}

impl fmt::Display for Erased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "erased by {} on {:.10}: {}", self.reviewer, self.created_at, self.reason)
    }
}
