//! Every claim with its state, in the order that a reviewer meets them.

use std::collections::HashMap;

use crate::canonical::ClaimId;
use crate::claims::{ClaimState, Rules, Standing, contradicted_by, repeats_among};
use crate::ledger::{Access, Ledger};
use crate::problem::Result;
use crate::record::Claim;

/// The oldest comes first.
#[derive(Default)]
pub(super) struct Docket(pub(super) Vec<Standing>);

/// Why a claim that waits deserves a second look.
pub(super) struct Likeness<'a> {
    /// "Repeats" or "May contradict".
    pub(super) verb: &'static str,
    pub(super) other: &'a Claim,
}

impl Docket {
    pub(super) fn of(ledger: &Ledger) -> Result<Self> {
        let all =
            ledger.open(Access::Read)?.snapshot(|store| Standing::load_all(store, None, &Rules::of(ledger, store)?));
        let mut all = all?;
        // A claim that was received stands in the ledger by when it arrived.
        all.sort_by_cached_key(|standing| standing.claim.as_ref().map(|claim| claim.created_at.instant()));
        Ok(Self(all))
    }

    pub(super) fn count(&self, state: ClaimState) -> usize {
        self.0.iter().filter(|standing| standing.state == state).count()
    }

    pub(super) fn queued(&self) -> usize {
        self.0.iter().filter(|standing| is_queued(standing.state)).count()
    }

    pub(super) fn state(&self, id: ClaimId) -> Option<ClaimState> {
        self.0.iter().find(|standing| standing.id == id).map(|standing| standing.state)
    }

    /// A claim's id stands for a title that is not to be had.
    pub(super) fn title(&self, id: ClaimId) -> String {
        self.claim(id).map_or_else(|| id.to_string(), |claim| claim.title.clone())
    }

    fn claim(&self, id: ClaimId) -> Option<&Claim> {
        self.0.iter().find(|standing| standing.id == id)?.claim.as_ref()
    }

    /// What each of these claims repeats or may contradict, if it waits for a decision.
    pub(super) fn likenesses(&self, ids: &[ClaimId]) -> HashMap<ClaimId, Likeness<'_>> {
        let waiting = self.0.iter().filter(|standing| awaits_decision(standing.state) && ids.contains(&standing.id));
        let waiting: Vec<_> = waiting.filter_map(|standing| standing.claim.as_ref()).collect();
        if waiting.is_empty() {
            return HashMap::new();
        }
        let mut contradicted = contradicted_by(&waiting, self.0.iter().filter_map(Standing::admitted));
        let repeated = repeats_among(&Vec::from_iter(&self.0));
        let likeness = |claim: &Claim| {
            let repeated = repeated.get(&claim.id).filter(|other| claim.revises != Some(**other));
            let is_withdrawn = |id| self.0.iter().any(|other| other.id == id && other.state == ClaimState::Withdrawn);
            let verb = |other: &Claim| if is_withdrawn(other.id) { "Repeats the withdrawn" } else { "Repeats" };
            let repeat =
                repeated.and_then(|other| self.claim(*other)).map(|other| Likeness { verb: verb(other), other });
            let clash = contradicted.remove(&claim.id).map(|other| Likeness { verb: "May contradict", other });
            Some((claim.id, repeat.or(clash)?))
        };
        waiting.into_iter().filter_map(likeness).collect()
    }

    /// The claim in the queue that follows this one, going round to the start.
    pub(super) fn after(&self, id: ClaimId) -> Option<&Claim> {
        let (before, from) = self.0.split_at(self.0.iter().position(|standing| standing.id == id).unwrap_or(0));
        from.iter().chain(before).find(|standing| standing.id != id && is_queued(standing.state))?.claim.as_ref()
    }
}

pub(super) fn is_queued(state: ClaimState) -> bool {
    [ClaimState::NeedsReview, ClaimState::Unresolved].contains(&state)
}

pub(super) fn awaits_decision(state: ClaimState) -> bool {
    is_queued(state) || state == ClaimState::Blocked
}
