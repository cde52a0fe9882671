//! A claim.

use std::ops::Not;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::code::{PathPattern, Quote};
use super::time::{Instant, Time};
use crate::base::canonical::{ClaimId, Digest, EvidenceId};

/// A statement that someone proposes on the strength of some evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Made from the title, statement, scope, evidence, paths, `always` and quotes, and for a copy from `revises` too.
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
    /// The reviewer who made it as an amended copy of that claim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub amended_by: Option<String>,
    /// The files that it is about, sorted and distinct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<PathPattern>,
    /// Whether every agent gets it whole at its start.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub always: bool,
    /// The lines of code that make it true, sorted and distinct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quotes: Vec<Quote>,
    /// When it was proposed.
    pub created_at: Time,
    /// The digest of the other keys.
    pub digest: Digest,
}

impl Claim {
    /// Whether it quotes this file, or one of its patterns matches the file or a folder above it. The path is from the
    /// project's folder.
    #[must_use]
    pub fn covers(&self, file: impl AsRef<Path>) -> bool {
        let file = file.as_ref();
        let matches =
            |matcher: ignore::gitignore::Gitignore| matcher.matched_path_or_any_parents(file, false).is_ignore();
        self.quotes.iter().any(|quote| Path::new(&quote.path) == file)
            || !self.paths.is_empty() && !file.has_root() && PathPattern::matcher(&self.paths).is_ok_and(matches)
    }

    /// The claim that this one is an amended copy of.
    pub(crate) fn original(&self) -> Option<ClaimId> {
        self.revises.filter(|_| self.amended_by.is_some())
    }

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
            ("paths", self.paths == other.paths),
            ("always", self.always == other.always),
            ("quotes", self.quotes == other.quotes),
        ];
        keys.into_iter().filter_map(|(key, is_same)| (!is_same).then_some(key)).collect()
    }

    /// What its id is made from.
    pub(crate) fn identity(&self) -> Value {
        let Self { title, statement, scope, evidence_refs, paths, always, quotes, .. } = self;
        let keys = [
            ("title", Some(json!(title))),
            ("statement", Some(json!(statement))),
            ("scope", Some(json!(scope))),
            ("evidence", Some(json!(evidence_refs))),
            ("paths", (!paths.is_empty()).then(|| json!(paths))),
            ("always", always.then(|| json!(true))),
            ("quotes", (!quotes.is_empty()).then(|| json!(quotes))),
            ("revises", self.original().map(|original| json!(original))),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// The claim with the id and digest that its other fields call for.
    pub(crate) fn sealed(mut self) -> Self {
        self.id = ClaimId::from_digest(Digest::of(&self.identity()));
        self.digest = Digest::without(&self, "digest");
        self
    }
}
