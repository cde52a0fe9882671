//! Why a claim stands as it does, in words for a person.

use askama::Template;

use super::{Links, brief};
use crate::claims::{Check, ClaimState, ClaimStatus, Overtaking};

/// The one check that a reviewer can pass over. Its failures are told from the records themselves.
const EVIDENCE_CURRENT: &str = "evidence_current";

/// What fails, and what has overtaken the claim's evidence.
#[derive(Template)]
#[template(path = "reasons.html")]
pub(crate) struct Reasons<'a> {
    status: &'a ClaimStatus,
    links: &'a Links,
    /// Those that an earlier admission passed over too, since a new one has to do so again.
    pub(crate) overtaking: Vec<Overtaking<'a>>,
}

impl<'a> Reasons<'a> {
    pub(crate) fn of(status: &'a ClaimStatus, links: &'a Links) -> Self {
        Self { status, links, overtaking: Overtaking::of(&status.evidence, &[]) }
    }

    /// The checks that a plain admission would fail.
    pub(crate) fn failed(&self) -> impl Iterator<Item = &Check> {
        self.status.checks.iter().filter(|check| !self.holds(check))
    }

    pub(crate) fn holds(&self, check: &Check) -> bool {
        check.failure.is_none() && (check.name != EVIDENCE_CURRENT || self.overtaking.is_empty())
    }

    /// A failure's advice, after its semicolon, is for agents and the command line.
    fn findings(&self) -> impl Iterator<Item = String> {
        let failures = self.failed().filter(|check| check.name != EVIDENCE_CURRENT);
        failures.filter_map(|check| check.failure.as_ref()?.split("; ").next().map(String::from))
    }

    /// What the state means for agents.
    pub(crate) fn meaning(&self) -> &str {
        let ClaimStatus { state, checks, required_action, to_override, .. } = self.status;
        let all_hold = checks.iter().all(|check| check.failure.is_none());
        match state {
            ClaimState::Admitted => "Agents get this claim.",
            ClaimState::NeedsReview => "It is waiting for a review.",
            ClaimState::Blocked | ClaimState::Unresolved if all_hold && to_override.is_empty() => {
                required_action.as_deref().unwrap_or_default()
            }
            ClaimState::Blocked => "It cannot be admitted as it stands.",
            ClaimState::Unresolved => "It was admitted, and agents no longer get it.",
            ClaimState::Rejected => "It was rejected, so agents do not get it.",
            ClaimState::NeedsRevision => "It was sent back, for its proposer to offer a new version.",
            ClaimState::Withdrawn => "It was withdrawn, so agents do not get it.",
            ClaimState::Superseded => "Another claim has taken its place.",
            ClaimState::Expired => "It has expired, so agents do not get it.",
            ClaimState::Erased => "It has been erased.",
        }
    }
}
