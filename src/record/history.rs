//! The entries that record what was done with a claim.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ENTRY_VERSION;
use super::claim::Claim;
use super::statement::Ends;
use super::statement::{Act, EntryKind, SignedStatement};
use super::time::Time;
use crate::base::canonical::{ClaimId, Digest, EntryId, EvidenceId, compact};
use crate::base::text::display_as_serialized;

/// What a reviewer decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewDecision {
    /// Let the claim into governed context.
    Admit,
    /// Refuse it for good.
    Reject,
    /// Refuse it for good, and ask for a revised claim.
    RequestChanges,
}

display_as_serialized!(ReviewDecision);

/// A ledger entry about a claim. It serializes as it is stored, and displays as one line of history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, description = "An entry about a claim.")]
pub struct ClaimEntry {
    #[schemars(extend("const" = ENTRY_VERSION))]
    schema_version: String,
    event_id: EntryId,
    pub(crate) subject_ref: ClaimId,
    created_at: Time,
    #[serde(flatten)]
    pub(crate) action: ClaimAction,
}

/// What one entry says was done with a claim.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum ClaimAction {
    /// It was proposed.
    #[serde(rename = "claim_proposed")]
    #[non_exhaustive]
    Proposed {
        /// The claim.
        claim: Claim,
    },
    /// Its checks were run.
    #[serde(rename = "policy_evaluated")]
    #[non_exhaustive]
    Evaluated {
        /// The claim that was checked.
        claim_digest: Digest,
        /// The policy that it was checked under.
        policy_digest: Digest,
        /// Whether each check held, by name.
        checks: BTreeMap<String, bool>,
        /// Whether all of them did.
        eligible: bool,
    },
    /// A human reviewed it. The entry that follows is the outcome.
    #[serde(rename = "human_reviewed")]
    #[non_exhaustive]
    Reviewed {
        /// What they decided.
        decision: ReviewDecision,
        /// Their handle.
        reviewer: String,
        /// Why the handle is believed.
        identity_basis: IdentityBasis,
        /// Their reasons.
        note: Option<String>,
        /// The claim that they saw.
        claim_digest: Digest,
        /// The policy at the time.
        policy_digest: Digest,
        /// The later records that an admission passes over.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        despite: Vec<EvidenceId>,
        /// The take-backs of an amended copy's originals that an admission overrides, each by the digest of its
        /// statement, or of its entry if it is not signed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        overrides: Vec<Digest>,
        /// In a team, what was signed.
        #[serde(flatten)]
        signed: Option<SignedStatement>,
    },
    /// A review admitted it.
    #[serde(rename = "claim_admitted")]
    Admitted(ReviewOutcome),
    /// A review rejected it.
    #[serde(rename = "claim_rejected")]
    Rejected(ReviewOutcome),
    /// A review asked for changes.
    #[serde(rename = "claim_revision_requested")]
    RevisionRequested(ReviewOutcome),
    /// Another claim took its place.
    #[serde(rename = "claim_superseded")]
    #[non_exhaustive]
    Superseded {
        /// That claim.
        superseded_by: ClaimId,
        /// What it leaves in force, if anything.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ends: Option<Ends>,
        /// The handle of whoever said so.
        reviewer: String,
        /// Why the handle is believed.
        identity_basis: IdentityBasis,
        /// Their reasons.
        note: Option<String>,
        /// In a team, what was signed.
        #[serde(flatten)]
        signed: Option<SignedStatement>,
    },
    /// It had been admitted, and a human took it back.
    #[serde(rename = "claim_withdrawn")]
    #[non_exhaustive]
    Withdrawn {
        /// Their handle.
        reviewer: String,
        /// Why the handle is believed.
        identity_basis: IdentityBasis,
        /// Their reasons, which agents are told.
        note: String,
        /// In a team, what was signed.
        #[serde(flatten)]
        signed: Option<SignedStatement>,
    },
    /// A member's statement about it came from another ledger.
    #[serde(rename = "statement_received")]
    #[non_exhaustive]
    Received {
        /// The member's handle.
        reviewer: String,
        /// Why the handle is believed.
        identity_basis: IdentityBasis,
        /// What was signed.
        #[serde(flatten)]
        signed: SignedStatement,
    },
}

impl ClaimAction {
    pub(crate) fn kind(&self) -> EntryKind {
        match self {
            Self::Proposed { .. } => EntryKind::Proposed,
            Self::Evaluated { .. } => EntryKind::Evaluated,
            Self::Reviewed { .. } => EntryKind::Reviewed,
            Self::Admitted(_) => EntryKind::Admitted,
            Self::Rejected(_) => EntryKind::Rejected,
            Self::RevisionRequested(_) => EntryKind::RevisionRequested,
            Self::Superseded { .. } => EntryKind::Superseded,
            Self::Withdrawn { .. } => EntryKind::Withdrawn,
            // An erasure is kept among a claim's entries only when it does not count as one.
            Self::Received { signed, .. } if signed.kind() == EntryKind::Erased => EntryKind::Rejected,
            Self::Received { signed, .. } => signed.kind(),
        }
    }

    /// The statement and signature that the entry holds, if it was made in a team. This does not check them.
    #[must_use]
    pub fn signed(&self) -> Option<&SignedStatement> {
        match self {
            Self::Reviewed { signed, .. } | Self::Superseded { signed, .. } | Self::Withdrawn { signed, .. } => {
                signed.as_ref()
            }
            Self::Received { signed, .. } => Some(signed),
            _ => None,
        }
    }
}

/// What a review's result is bound to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReviewOutcome {
    /// The `human_reviewed` entry.
    pub review_ref: EntryId,
    /// The reviewer's handle.
    pub reviewer: String,
    /// The claim that was reviewed.
    pub claim_digest: Digest,
    /// The digest of each receipt that it cites.
    pub evidence_digests: BTreeMap<EvidenceId, Digest>,
    /// The policy at the time.
    pub policy_digest: Digest,
}

/// Why a reviewer's handle is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IdentityBasis {
    /// It was typed in, and nothing checked it.
    SelfAsserted,
    /// The team gives it to the SSH key that signed.
    SshSignature,
}

impl IdentityBasis {
    pub(crate) fn of(signed: Option<&SignedStatement>) -> Self {
        if signed.is_some() { Self::SshSignature } else { Self::SelfAsserted }
    }
}

impl ClaimEntry {
    pub(crate) fn new(subject_ref: ClaimId, created_at: Time, action: ClaimAction) -> Self {
        let event_id = EntryId::from_digest(Digest::PENDING);
        let entry = Self { schema_version: ENTRY_VERSION.into(), event_id, subject_ref, created_at, action };
        Self { event_id: EntryId::from_digest(Digest::without(&entry, "event_id")), ..entry }
    }

    /// Whether `json` is this entry in canonical form, with the ids and digests that its content gives.
    pub(crate) fn is_sealed_as(&self, json: &[u8]) -> bool {
        let Self { subject_ref, created_at, action, .. } = self;
        let is_forged = |claim: &Claim| claim.id != *subject_ref || claim.clone().sealed() != *claim;
        !matches!(action, ClaimAction::Proposed { claim } if is_forged(claim))
            && compact(&Self::new(*subject_ref, created_at.clone(), action.clone())).as_bytes() == json
    }

    /// The entry's `event_id`.
    #[must_use]
    pub fn id(&self) -> EntryId {
        self.event_id
    }

    /// The claim that it is about.
    #[must_use]
    pub fn claim_id(&self) -> ClaimId {
        self.subject_ref
    }

    /// What was done.
    #[must_use]
    pub fn action(&self) -> &ClaimAction {
        &self.action
    }

    pub(crate) fn proposal(&self) -> Option<&Claim> {
        if let ClaimAction::Proposed { claim } = &self.action { Some(claim) } else { None }
    }

    pub(crate) fn is_signed_admission(&self) -> bool {
        self.action.signed().is_some_and(|signed| signed.kind() == EntryKind::Admitted)
    }

    /// The reviewer's own words.
    pub(crate) fn note(&self) -> Option<String> {
        match &self.action {
            ClaimAction::Reviewed { note, .. } | ClaimAction::Superseded { note, .. } => note.clone(),
            ClaimAction::Withdrawn { note, .. } => Some(note.clone()),
            ClaimAction::Received { signed, .. } => signed.understood()?.act.note().map(Into::into),
            _ => None,
        }
    }

    /// The other claim that it names as a version of its own.
    pub(crate) fn other_version(&self) -> Option<ClaimId> {
        match &self.action {
            ClaimAction::Proposed { claim } => claim.revises,
            ClaimAction::Superseded { superseded_by, .. } => Some(*superseded_by),
            ClaimAction::Received { signed, .. } => match signed.understood()?.act {
                Act::Supersede { superseded_by, .. } => Some(superseded_by),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn outcome(&self) -> Option<&ReviewOutcome> {
        match &self.action {
            ClaimAction::Admitted(outcome)
            | ClaimAction::Rejected(outcome)
            | ClaimAction::RevisionRequested(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The entry that follows a review with its outcome. Any other entry is its own.
    pub(crate) fn outcome_in<'a>(&'a self, history: &'a [Self]) -> &'a Self {
        history
            .iter()
            .find(|other| other.outcome().is_some_and(|outcome| outcome.review_ref == self.event_id))
            .unwrap_or(self)
    }

    /// When it was done, in UTC, by the clock of whoever did it. That is the same in every clone.
    #[must_use]
    pub fn acted_at(&self) -> Time {
        let stated = match &self.action {
            ClaimAction::Proposed { claim } => Some(claim.created_at.as_str()),
            action => action.signed().map(SignedStatement::created_at),
        };
        stated.and_then(Time::in_utc).unwrap_or_else(|| self.created_at.clone())
    }

    /// When it was appended.
    #[must_use]
    pub fn created_at(&self) -> &Time {
        &self.created_at
    }
}

impl fmt::Display for ClaimEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noting = |note: &Option<String>| note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        match &self.action {
            ClaimAction::Proposed { claim } => write!(f, "proposed by {}", claim.proposer),
            ClaimAction::Evaluated { eligible: true, .. } => write!(f, "checked: every check held"),
            ClaimAction::Evaluated { checks, .. } => {
                let failed: Vec<_> =
                    checks.iter().filter(|(_, holds)| !**holds).map(|(name, _)| name.as_str()).collect();
                write!(f, "checked: {} failed", failed.join(", "))
            }
            ClaimAction::Reviewed { decision, reviewer, note, despite, signed, .. } => {
                let how = if signed.is_some() { "reviewed and signed" } else { "reviewed" };
                let despite: Vec<_> = despite.iter().map(|id| format!(", despite {id}")).collect();
                let decision = match decision {
                    ReviewDecision::Admit => "admitted",
                    ReviewDecision::Reject => "rejected",
                    ReviewDecision::RequestChanges => "sent back",
                };
                write!(f, "{how} by {reviewer} ({decision}{}){}", despite.concat(), noting(note))
            }
            ClaimAction::Withdrawn { reviewer, note, .. } => write!(f, "withdrawn by {reviewer}: {note}"),
            ClaimAction::Received { reviewer, signed, .. } => {
                let act = signed.understood().map(|statement| statement.act);
                let done = match &act {
                    Some(Act::Admit(_)) => "admitted".into(),
                    Some(Act::Reject { .. } | Act::Erase { .. }) => "rejected".into(),
                    Some(Act::RequestChanges { .. }) => "sent back for changes".into(),
                    Some(Act::Withdraw { .. }) => "withdrawn".into(),
                    Some(Act::Supersede { superseded_by, .. }) => format!("superseded by {superseded_by},"),
                    _ => "something that this release does not understand,".into(),
                };
                write!(
                    f,
                    "{done} in a statement signed by {reviewer}{}",
                    noting(&act.as_ref().and_then(Act::note).map(Into::into))
                )
            }
            ClaimAction::Admitted(outcome) => write!(f, "admitted by {}", outcome.reviewer),
            ClaimAction::Rejected(outcome) => write!(f, "rejected by {}", outcome.reviewer),
            ClaimAction::RevisionRequested(outcome) => write!(f, "sent back for changes by {}", outcome.reviewer),
            ClaimAction::Superseded { superseded_by, reviewer, note, .. } => {
                write!(f, "superseded by {superseded_by}, said {reviewer}{}", noting(note))
            }
        }
    }
}
