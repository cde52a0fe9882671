//! A claim.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::code::{PathPattern, Quote};
use super::command::CommandPattern;
use super::time::{Instant, Time};
use crate::base::canonical::{ClaimId, Digest, EvidenceId};

/// A statement that someone proposes on the strength of some evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Made from the title, statement, scope, evidence, paths, commands, forbids, `always` and quotes, and for a copy from `revises` too.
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
    /// The shell commands that it is about, sorted and distinct.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandPattern>,
    /// Those that an agent is never to run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forbids: Vec<CommandPattern>,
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
    /// Its paths, its commands and its forbidden commands, each list under the name of one item.
    pub(crate) fn patterns(&self) -> [(&'static str, Vec<&str>); 3] {
        [
            ("path", self.paths.iter().map(PathPattern::as_str).collect()),
            ("command", self.commands.iter().map(CommandPattern::as_str).collect()),
            ("forbids", self.forbids.iter().map(CommandPattern::as_str).collect()),
        ]
    }

    /// Whether it has a pattern, so that some call is sure to bring it to an agent.
    pub(crate) fn has_patterns(&self) -> bool {
        !self.paths.is_empty() || self.names_commands()
    }

    pub(crate) fn names_commands(&self) -> bool {
        !self.commands.is_empty() || !self.forbids.is_empty()
    }

    /// All that it says but its title and evidence, as a reviewer or an auditor is shown it.
    pub(crate) fn particulars(&self) -> Vec<[String; 2]> {
        let Self { statement, scope, proposer, amended_by, expires_at, always, quotes, .. } = self;
        let mut rows = vec![("statement", statement.as_str()), ("scope", scope), ("proposer", proposer)];
        rows.extend(amended_by.iter().map(|reviewer| ("amended by", reviewer.as_str())));
        rows.extend(expires_at.iter().map(|time| ("expires", time.as_str())));
        rows.extend(always.then_some(("always", "every agent gets it whole at its start")));
        rows.extend(self.patterns().into_iter().flat_map(|(name, list)| list.into_iter().map(move |one| (name, one))));
        let quotes = (1..)
            .zip(quotes)
            .map(|(number, Quote { path, text })| [format!("quote {number}"), format!("{path}\n{text}")]);
        rows.into_iter().map(|(label, text)| [label.into(), text.into()]).chain(quotes).collect()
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
            ("commands", self.commands == other.commands),
            ("forbids", self.forbids == other.forbids),
            ("always", self.always == other.always),
            ("quotes", self.quotes == other.quotes),
        ];
        keys.into_iter().filter_map(|(key, is_same)| (!is_same).then_some(key)).collect()
    }

    /// What its id is made from.
    pub(crate) fn identity(&self) -> Value {
        let Self { title, statement, scope, evidence_refs, paths, commands, forbids, always, quotes, .. } = self;
        let keys = [
            ("title", Some(json!(title))),
            ("statement", Some(json!(statement))),
            ("scope", Some(json!(scope))),
            ("evidence", Some(json!(evidence_refs))),
            ("paths", (!paths.is_empty()).then(|| json!(paths))),
            ("commands", (!commands.is_empty()).then(|| json!(commands))),
            ("forbids", (!forbids.is_empty()).then(|| json!(forbids))),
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
