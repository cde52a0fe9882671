//! A claim.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::time::{Instant, Time};
use crate::canonical::{ClaimId, Digest, EvidenceId};

/// A statement that someone proposes on the strength of some evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Made from the title, statement, scope and evidence.
    pub id: ClaimId,
    #[schemars(extend("const" = "claim"))]
    pub(crate) kind: String,
    /// A short name.
    pub title: String,
    /// What is claimed.
    pub statement: String,
    /// Where it applies.
    pub scope: String,
    /// The receipts that it cites, sorted and distinct.
    pub evidence_refs: Vec<EvidenceId>,
    /// The proposer's self-asserted handle.
    pub proposer: String,
    /// When it stops holding, as the proposer wrote it.
    pub expires_at: Option<Time>,
    /// The earlier claim that this one reworks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revises: Option<ClaimId>,
    /// When it was proposed.
    pub created_at: Time,
    /// The digest of the other keys.
    pub digest: Digest,
}

impl Claim {
    /// An expiry that cannot be read has passed.
    pub(crate) fn is_expired(&self, now: Instant) -> bool {
        self.expires_at.as_ref().is_some_and(|expiry| expiry.instant().is_none_or(|expiry| expiry <= now))
    }

    pub(crate) fn has_expiry_of(&self, other: &Self) -> bool {
        match (&self.expires_at, &other.expires_at) {
            (Some(own), Some(others)) => own.is_same_as(others),
            (own, others) => own == others,
        }
    }

    /// The keys in which the two say different things.
    pub(crate) fn differences(&self, other: &Self) -> Vec<&'static str> {
        let keys = [
            ("title", self.title == other.title),
            ("statement", self.statement == other.statement),
            ("scope", self.scope == other.scope),
            ("evidence_refs", self.evidence_refs == other.evidence_refs),
            ("expires_at", self.has_expiry_of(other)),
        ];
        keys.into_iter().filter_map(|(key, is_same)| (!is_same).then_some(key)).collect()
    }

    /// The claim with the id and digest that its other fields call for.
    pub(crate) fn sealed(mut self) -> Self {
        let Self { title, statement, scope, evidence_refs, .. } = &self;
        let named = json!({"title": title, "statement": statement, "scope": scope, "evidence": evidence_refs});
        self.id = ClaimId::from_digest(Digest::of(&named));
        self.digest = Digest::without(&self, "digest");
        self
    }
}
