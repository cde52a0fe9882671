//! The rules that claims are judged under: the policy, the team and the time.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::canonical::Digest;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::{Keys, POLICY_FILE, Project, parse_object};
use crate::base::text::excerpt;
use crate::record::Instant;
use crate::team::{Chain, is_same_person, objection_to_handle};

/// What a claim needs before it can be admitted. Any other key is refused.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Proofpress policy")]
pub(crate) struct Policy {
    /// For an editor. It is ignored.
    #[serde(rename = "$schema", skip_serializing)]
    schema: Option<String>,
    /// A name for the policy.
    id: String,
    /// Raise it to have every admitted claim reviewed again.
    version: u64,
    /// How many distinct events a claim must cite. With 0 it can rest on its quotes, or on its reviewer's word.
    pub(crate) min_evidence: u64,
    /// If set, the only handles that may review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reviewers: Option<Vec<String>>,
    /// If set, a claim must cite a confidence, and every one that it cites must rest on this many observations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) min_sample_size: Option<NonZeroU64>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            schema: None,
            id: "proofpress-local-default".into(),
            version: 1,
            min_evidence: 1,
            reviewers: None,
            min_sample_size: None,
        }
    }
}

impl Policy {
    pub(crate) const KEYS: &Keys = &[
        ("$schema", "a string"),
        ("id", "a string"),
        ("version", "a whole number"),
        ("min_evidence", "a whole number"),
        ("reviewers", "a list of handles"),
        ("min_sample_size", "a whole number from 1"),
    ];

    /// The policy in the project's `policy.json`, if there is such a file.
    pub(crate) fn in_file(project: &Project) -> Result<Option<Self>> {
        let path = project.file(POLICY_FILE)?;
        let Some(text) = project.read(&path)? else { return Ok(None) };
        parse_object(&text, Self::KEYS).map(Some).map_err(|reason| {
            Problem::new(
                Code::InvalidPolicy,
                format!("{}: {reason}; no claim is judged until this is corrected", path.display()),
            )
        })
    }

    /// Why this handle may not pass judgement on what `proposer` proposed, if that is so.
    pub(crate) fn objection_to(&self, reviewer: &str, proposer: Option<&str>) -> Option<String> {
        objection_to_handle(reviewer).or_else(|| {
            if proposer.is_some_and(|proposer| is_same_person(reviewer, proposer)) {
                return Some(format!("`{}` proposed this claim; someone else must review it", excerpt(reviewer)));
            }
            let listed =
                self.reviewers.as_ref().filter(|listed| listed.iter().all(|listed| listed.trim() != reviewer))?;
            let (reviewer, listed) = (excerpt(reviewer), excerpt(&listed.join(", ")));
            Some(format!("`{reviewer}` is not among the policy's reviewers; one of [{listed}] must review"))
        })
    }

    pub(crate) fn digest(&self) -> Digest {
        Digest::of(self)
    }
}

/// What claims are judged under.
pub(crate) struct Rules {
    pub(crate) policy: Policy,
    pub(crate) policy_digest: Digest,
    pub(crate) team: Option<Chain>,
    pub(crate) now: Instant,
}

impl Rules {
    pub(crate) fn new(policy: Policy, team: Option<Chain>) -> Self {
        Self { policy_digest: policy.digest(), policy, team, now: Instant::now() }
    }
}
