//! How a claim stands, and why.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::case::{Admitted, TakeBack};
use super::checks::Failure;
use super::state::ClaimState;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::Result;
use crate::base::text::listed;
use crate::record::{Claim, Quote};

/// What the judge says of a claim. It takes no account of any work tree until [`Self::in_tree`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub(crate) id: ClaimId,
    /// The form that the state is about, or `None` if the claim has been erased.
    pub(crate) claim: Option<Claim>,
    pub(crate) state: ClaimState,
    /// Of a claim that has ended, none are looked for.
    pub(crate) failures: Vec<Failure>,
    /// The later records that the checks passed over.
    pub(crate) despite: Vec<EvidenceId>,
    /// The least id, if members have named several.
    pub(crate) successor: Option<ClaimId>,
    pub(crate) is_in_doubt: bool,
    /// The take-backs that it inherits, and that keep it out of context.
    pub(crate) to_override: Vec<TakeBack>,
    pub(crate) rivals: Vec<ClaimId>,
    /// Those whose admissions of it hold.
    pub(crate) reviewers: Vec<String>,
    pub(crate) ever_admitted_by: BTreeSet<String>,
    /// What admits it. It is never stored, so only a verdict that has just been reached can give a claim to an agent.
    #[serde(skip)]
    pub(crate) admission: Option<Admitted>,
    pub(crate) withdrawal: Option<Withdrawal>,
    /// Whether it was superseded only where its code has changed, so that it could stand in if its checks held.
    pub(crate) is_in_reserve: bool,
    /// Present if it has been superseded and can stand in. In a work tree, it is present only if it does.
    pub(crate) stand_in: Option<StandIn>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StandIn {
    /// The version that it stands in for.
    pub(crate) newest: ClaimId,
    /// It gives way wherever one of these lists holds.
    pub(super) newer_quotes: Vec<Vec<Quote>>,
}

/// A withdrawal that agents are to be told of.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Withdrawal {
    pub(crate) note: String,
    pub(crate) micros: Option<i64>,
}

/// What a verdict stands on: the part that says what its state is in any work tree.
#[derive(Serialize, Deserialize)]
pub(crate) struct Footing {
    state: ClaimState,
    quotes: Vec<Quote>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stand_in: Option<StandIn>,
}

impl Footing {
    /// The states from which some work tree can give this one, each with whether that takes quotes.
    pub(crate) fn sources(state: ClaimState) -> impl Iterator<Item = (ClaimState, bool)> {
        let stands_in = move |source| (source, state) == (ClaimState::Superseded, ClaimState::Admitted);
        let gives =
            move |source: &ClaimState| *source != state && source.without_its_code() == state || stands_in(*source);
        [(state, false)].into_iter().chain(ClaimState::ALL.iter().copied().filter(gives).map(|source| (source, true)))
    }

    pub(crate) fn quotes(&self) -> impl Iterator<Item = &Quote> {
        self.quotes.iter().chain(self.stand_in.iter().flat_map(|stand_in| &stand_in.newer_quotes).flatten())
    }

    pub(crate) fn state_in(&self, holds: impl Fn(&Quote) -> bool) -> ClaimState {
        let all_hold = |quotes: &Vec<Quote>| quotes.iter().all(&holds);
        match &self.stand_in {
            _ if !all_hold(&self.quotes) => self.state.without_its_code(),
            Some(StandIn { newer_quotes, .. }) if !newer_quotes.iter().any(all_hold) => ClaimState::Admitted,
            _ => self.state,
        }
    }
}

impl Verdict {
    /// `None` if it is the same in every work tree.
    pub(crate) fn footing(&self) -> Option<Footing> {
        let is_open = !self.state.has_ended() || self.stand_in.is_some();
        let claim = self.claim.as_ref().filter(|claim| is_open && !claim.quotes.is_empty())?;
        Some(Footing { state: self.state, quotes: claim.quotes.clone(), stand_in: self.stand_in.clone() })
    }

    /// The verdict in a work tree that `holds` some quotes.
    pub(crate) fn in_tree(mut self, holds: impl Fn(&Quote) -> bool) -> Self {
        let Some(footing) = self.footing() else { return self };
        self.state = footing.state_in(&holds);
        if self.state.has_ended() {
            return Self { admission: None, reviewers: Vec::new(), stand_in: None, ..self };
        }
        self.failures.extend(Failure::of_quotes(&footing.quotes, holds));
        self
    }

    /// The claim, if agents get it in some work tree.
    pub(crate) fn admitted_somewhere(&self) -> Option<&Claim> {
        self.claim.as_ref().filter(|_| self.state == ClaimState::Admitted || self.stand_in.is_some())
    }

    /// The numbers of the quotes that this work tree lacks, if nothing else is wrong with it.
    pub(crate) fn lacks_only_code(&self) -> Option<&[usize]> {
        let is_clear = !self.is_in_doubt && (self.state == ClaimState::Blocked || self.admission.is_some());
        if let ([Failure::QuotesGone(numbers)], true) = (self.failures.as_slice(), is_clear) {
            Some(numbers)
        } else {
            None
        }
    }

    /// An agent could take a claim out of context by a dispute or an edit, so that alone lifts no refusal.
    pub(crate) fn can_refuse(&self) -> bool {
        self.is_in_reserve || [ClaimState::Admitted, ClaimState::Unresolved].contains(&self.state)
    }

    pub(crate) fn rests_on_damage(&self) -> bool {
        self.failures.iter().any(|failure| matches!(failure, Failure::EvidenceAltered(_)))
    }

    /// The claim, if it is admitted.
    pub(crate) fn admitted(&self) -> Option<&Claim> {
        self.claim.as_ref().filter(|_| self.state == ClaimState::Admitted)
    }

    /// `None` for an admitted claim.
    pub(crate) fn reason(&self) -> Option<Reason> {
        Some(match self.state {
            ClaimState::Admitted => return None,
            ClaimState::Erased => Reason::Erased,
            ClaimState::Withdrawn => Reason::Withdrawn(self.successor),
            ClaimState::Superseded => Reason::Superseded(self.successor?),
            ClaimState::Expired => Reason::ChecksFail(vec![Failure::Expired]),
            ClaimState::Rejected => Reason::Rejected,
            ClaimState::NeedsRevision => Reason::SentBack,
            ClaimState::Blocked if self.lacks_only_code().is_some() => Reason::AwaitsCode(self.failures[0].clone()),
            _ if self.is_in_doubt => Reason::NotUnderstood,
            _ if let Some(take_back) = self.to_override.first() => Reason::OriginalTakenBack(take_back.claim),
            _ if !self.rivals.is_empty() => Reason::Rivals(self.rivals.clone()),
            _ if !self.failures.is_empty() => Reason::ChecksFail(self.failures.clone()),
            ClaimState::Unresolved => Reason::PolicyChanged,
            ClaimState::NeedsReview | ClaimState::Blocked => Reason::Unreviewed,
        })
    }
}

/// Why a claim is not in context. It displays and serializes as what has to happen next, and never quotes the claim.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is worded once, where it is displayed")]
pub enum Reason {
    Erased,
    Withdrawn(Option<ClaimId>),
    Superseded(ClaimId),
    Rejected,
    SentBack,
    NotUnderstood,
    OriginalTakenBack(ClaimId),
    Rivals(Vec<ClaimId>),
    ChecksFail(Vec<Failure>),
    AwaitsCode(Failure),
    PolicyChanged,
    Unreviewed,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Erased => f.write_str("It has been erased, which is final."),
            Self::Withdrawn(None) => f.write_str("It has been withdrawn, which is final: stop relying on it."),
            Self::Withdrawn(Some(by)) => {
                write!(f, "It has been withdrawn, and {by} takes its place: use that claim if it is admitted.")
            }
            Self::Superseded(by) => write!(f, "{by} supersedes it: use that claim if it is admitted."),
            Self::Rejected => f.write_str("The rejection is final: only a new claim can be admitted."),
            Self::SentBack => f.write_str("Propose a new claim that answers the reviewer's note."),
            Self::NotUnderstood => f.write_str(
                "A member has signed something about it that this release does not understand: upgrade proofpress.",
            ),
            Self::OriginalTakenBack(claim) => write!(
                f,
                "It was amended from {claim}, which someone has taken back or erased: a human must read why, and then \
                 admit it again with a note or withdraw it."
            ),
            Self::Rivals(ids) => write!(
                f,
                "Another version of it, {}, was admitted too: a human must admit the right one again, with a note.",
                listed(ids)
            ),
            Self::ChecksFail(failures) => write!(f, "{}.", Failure::mend_all(failures)),
            Self::AwaitsCode(failure) => write!(
                f,
                "{} fails: {failure}; it was most likely proposed on another branch, so review it there or after the merge.",
                failure.check()
            ),
            Self::PolicyChanged => {
                f.write_str("The policy has changed since its admission: a human must review it again.")
            }
            Self::Unreviewed => f.write_str("A human other than the proposer must review it."),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
