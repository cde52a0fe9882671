//! A claim's state, which is derived from its entries and today's rules, and never stored. No I/O.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::checks::{self, Check};
use super::copies::TakeBack;
use super::rules::Rules;
use super::rulings::{Admitted, Rulings};
use crate::canonical::ClaimId;
use crate::problem::{Code, Problem, Result};
use crate::record::{Claim, EntryKind, Instant};
use crate::team::is_same_person;
use crate::text::display_as_serialized;

/// Where a claim stands. It is `Erased` or `Withdrawn` if it can be, and otherwise the first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClaimState {
    /// Another claim has taken its place.
    Superseded,
    /// Its expiry has passed.
    Expired,
    /// A reviewer rejected it.
    Rejected,
    /// A reviewer asked for changes.
    NeedsRevision,
    /// It was never admitted, and a check fails.
    Blocked,
    /// Every check holds, and it awaits its first review.
    NeedsReview,
    /// It was admitted, but under another policy, or a check fails now.
    Unresolved,
    /// It is in governed context.
    Admitted,
    /// Its text has been erased.
    Erased,
    /// It had been admitted, and a reviewer took it back.
    Withdrawn,
}

display_as_serialized!(ClaimState);

impl ClaimState {
    /// Every state, those that a person looks for most first.
    pub const ALL: &[Self] = &[
        Self::Admitted,
        Self::NeedsReview,
        Self::Unresolved,
        Self::Blocked,
        Self::NeedsRevision,
        Self::Rejected,
        Self::Withdrawn,
        Self::Superseded,
        Self::Expired,
        Self::Erased,
    ];

    /// Whether no review can admit the claim any more.
    #[must_use]
    pub fn has_ended(self) -> bool {
        ![Self::Admitted, Self::NeedsReview, Self::Unresolved, Self::Blocked].contains(&self)
    }
}

impl FromStr for ClaimState {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        Self::deserialize(name.into_deserializer())
            .map_err(|error: serde::de::value::Error| Problem::new(Code::InvalidValue, error.to_string()))
    }
}

/// How a claim stands, and why.
pub(crate) struct Assessment {
    pub(crate) state: ClaimState,
    /// The index of the form that the state is about.
    pub(crate) form: usize,
    pub(super) checks: Vec<Check>,
    /// The admissions of that form that hold now.
    pub(crate) holding: Vec<Admitted>,
    pub(crate) rulings: Rulings,
    /// The take-backs that it inherits, if they keep it out of context.
    pub(crate) to_override: Vec<TakeBack>,
}

/// How one form of a claim stands, take-backs aside.
struct FormAssessment {
    was_admitted: bool,
    /// Whether an admission overrides all that the claim inherits.
    is_overriding: bool,
    holding: Vec<Admitted>,
    checks: Vec<Check>,
}

/// The rule for a claim's state. In a team it depends on which statements the case holds, and never on their order.
pub(crate) fn assess(case: &Case, inherited: &[TakeBack], rules: &Rules) -> Assessment {
    let rulings = Rulings::of(case, rules.team.as_ref());
    let forms = case.forms.iter().map(|form| (form, assess_form(case, form, inherited, &rulings, rules))).enumerate();
    let best = forms.min_by_key(|(_, (form, assessed))| {
        (assessed.holding.is_empty(), form.is_expired(rules.now), !assessed.was_admitted, form.digest)
    });
    let (form, (claim, FormAssessment { was_admitted, is_overriding, holding, checks })) =
        best.expect("a case has a form");
    let state = match ending(&rulings.take_backs, claim, rules.now) {
        Some(state) => state,
        None if !holding.is_empty() && !rulings.is_in_doubt => ClaimState::Admitted,
        None if was_admitted => ClaimState::Unresolved,
        None if all_hold(&checks) && !rulings.is_in_doubt => ClaimState::NeedsReview,
        None => ClaimState::Blocked,
    };
    let to_override = if is_overriding { Vec::new() } else { inherited.into() };
    Assessment { state, form, checks, holding, rulings, to_override }
}

/// The state of a claim that has been taken back or has expired.
pub(super) fn ending(take_backs: &[EntryKind], claim: &Claim, now: Instant) -> Option<ClaimState> {
    let has = |kind| take_backs.contains(&kind);
    let endings = [
        (has(EntryKind::Withdrawn), ClaimState::Withdrawn),
        (has(EntryKind::Superseded), ClaimState::Superseded),
        (claim.is_expired(now), ClaimState::Expired),
        (has(EntryKind::Rejected), ClaimState::Rejected),
        (has(EntryKind::RevisionRequested), ClaimState::NeedsRevision),
    ];
    endings.into_iter().find_map(|(applies, state)| applies.then_some(state))
}

/// Each admission is judged alone, and one is enough.
fn assess_form(case: &Case, form: &Claim, inherited: &[TakeBack], rulings: &Rulings, rules: &Rules) -> FormAssessment {
    let is_of_form = |admitted: &&Admitted| {
        // Under another policy the list of reviewers was another, so only the rules that never change are asked.
        let is_forbidden = if admitted.terms.policy_digest == rules.policy_digest {
            rules.policy.objection_to(&admitted.reviewer, Some(&form.proposer)).is_some()
        } else {
            is_same_person(&admitted.reviewer, &form.proposer)
        };
        admitted.terms.claim_digest == form.digest && !is_forbidden
    };
    let run = |despite| checks::run(case, form, rulings.superseded_by, despite, rules);
    let mut admissions: Vec<_> =
        rulings.admissions.iter().filter(is_of_form).map(|admitted| (admitted, run(&admitted.terms.despite))).collect();
    admissions.sort_by(|(one, ones), (other, others)| {
        (!all_hold(ones), &one.reviewer, &one.terms.despite).cmp(&(
            !all_hold(others),
            &other.reviewer,
            &other.terms.despite,
        ))
    });
    let overrides_all =
        |admitted: &Admitted| inherited.iter().all(|take_back| admitted.overrides().contains(&take_back.digest));
    let holds = |(admitted, checks): &&(&Admitted, Vec<Check>)| {
        all_hold(checks)
            && overrides_all(admitted)
            && admitted.terms.policy_digest == rules.policy_digest
            && admitted.terms.evidence_digests == case.evidence_digests()
    };
    FormAssessment {
        was_admitted: !admissions.is_empty(),
        is_overriding: admissions.iter().any(|(admitted, _)| overrides_all(admitted)),
        holding: admissions.iter().filter(holds).map(|(admitted, _)| (*admitted).clone()).collect(),
        checks: admissions.into_iter().next().map_or_else(|| run(&[]), |(_, checks)| checks),
    }
}

fn all_hold(checks: &[Check]) -> bool {
    checks.iter().all(|check| check.failure.is_none())
}

/// The claim that supersedes another, with its state if the ledger holds it.
pub(super) type Successor = (ClaimId, Option<ClaimState>);

/// What is left to do about a claim that has ended, or `None` for any other. It never quotes the claim.
pub(super) fn after_ending(state: ClaimState, successor: Option<Successor>) -> Option<String> {
    Some(match (state, successor) {
        (ClaimState::Erased, _) => "It has been erased, which is final.".into(),
        (ClaimState::Withdrawn, Some((by, Some(ClaimState::Admitted)))) => {
            format!("It has been withdrawn, and {by} takes its place: use that claim.")
        }
        (ClaimState::Withdrawn, _) => "It has been withdrawn, which is final: stop relying on it.".into(),
        (ClaimState::Superseded, Some((by, state))) => match state {
            Some(ClaimState::Admitted) => format!("{by} supersedes it: use that claim."),
            Some(state) => format!("{by} supersedes it, and is now {state} itself: rely on neither."),
            None => format!("{by} supersedes it, and is not in this ledger: rely on neither."),
        },
        (ClaimState::Expired, _) => format!("not_expired fails: {}.", checks::EXPIRED),
        (ClaimState::Rejected, _) => "The rejection is final: only a new claim can be admitted.".into(),
        (ClaimState::NeedsRevision, _) => "Propose a new claim that answers the reviewer's note.".into(),
        _ => return None,
    })
}

impl Assessment {
    /// What has to happen next, or `None` for an admitted claim. It never quotes the claim.
    pub(super) fn required_action(&self, successor: Option<Successor>) -> Option<String> {
        Some(match self.state {
            ClaimState::Admitted => return None,
            state if let Some(action) = after_ending(state, successor) => action,
            _ if self.rulings.is_in_doubt => {
                "A member has signed something about it that this release does not understand: upgrade proofpress."
                    .into()
            }
            _ if let Some(TakeBack { claim, .. }) = self.to_override.first() => format!(
                "It was amended from {claim}, which someone has taken back or erased: a human must read why, and then \
                 admit it again or withdraw it."
            ),
            _ if let Some(failures) = checks::failures(&self.checks) => failures + ".",
            ClaimState::Unresolved => {
                "The policy has changed since its admission: a human must review it again.".into()
            }
            _ => "A human other than the proposer must review it.".into(),
        })
    }
}
