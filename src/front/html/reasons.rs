//! Why a claim stands as it does, in words for a person.

use askama::Template;

use super::{Links, brief};
use crate::base::text::listed;
use crate::claims::{Check, ClaimState, ClaimStatus, Failure, Overtaking, Reason};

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
    pub(crate) fn failed(&self) -> impl Iterator<Item = Check> {
        self.status.checks.run.iter().copied().filter(|check| !self.holds(*check))
    }

    pub(crate) fn holds(&self, check: Check) -> bool {
        self.status.checks.failure(check).is_none() && (check != Check::EvidenceCurrent || self.overtaking.is_empty())
    }

    /// What has overtaken the evidence is told from the records themselves.
    pub(crate) fn findings(&self) -> impl Iterator<Item = String> {
        let path = |number: &usize| self.status.claim.quotes.get(number - 1).map(|quote| &quote.path);
        let failures = self.status.checks.failures.iter().filter(|failure| failure.check() != Check::EvidenceCurrent);
        failures.map(move |failure| match failure {
            Failure::QuotesGone(numbers) => format!("{failure}, from {}", listed(numbers.iter().filter_map(path))),
            _ => failure.to_string(),
        })
    }

    /// What the state means for agents.
    pub(crate) fn meaning(&self) -> &str {
        match (self.status.state, &self.status.required_action) {
            _ if self.status.stands_in_for.is_some() => {
                "Agents get this claim here. It stands in for a newer version, whose code this work tree lacks."
            }
            _ if self.status.stand_in.is_some() => {
                "Agents get it on the branches that have its code. Here an earlier version stands in, so nothing needs doing."
            }
            (_, Some(Reason::AwaitsCode(_))) => {
                "It awaits its code, which is most likely on another branch. Review it there, or after the merge."
            }
            (_, Some(Reason::PolicyChanged)) => {
                "The policy has changed since its admission, so it needs another review."
            }
            (_, Some(Reason::NotUnderstood)) => {
                "A member has signed something about it that takes a later release to understand."
            }
            (state, _) => Self::meaning_of(state),
        }
    }

    fn meaning_of(state: ClaimState) -> &'static str {
        match state {
            ClaimState::Admitted => "Agents get this claim.",
            ClaimState::NeedsReview => "It is waiting for a review.",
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
