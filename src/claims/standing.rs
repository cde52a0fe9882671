//! Where many claims stand, at the least cost. A claim that has ended costs the same whatever it cites.

use super::case::{Case, TAKE_BACKS, erasure_of, proposed, unknown_claim};
use super::copies::{TakeBack, bearing_on, overridden_by_copies};
use super::read::Judged;
use super::rules::Rules;
use super::rulings::{Admitted, Rulings, successor_in};
use super::state::{ClaimState, Successor, after_ending, assess, ending};
use crate::canonical::ClaimId;
use crate::ledger::Store;
use crate::problem::Result;
use crate::record::{Claim, ClaimEntry, EntryKind, Instant};

/// A claim's state, with what a list or a context says of it.
pub(crate) struct Standing {
    pub(crate) id: ClaimId,
    /// The form that the state is about, or `None` if the claim has been erased.
    pub(crate) claim: Option<Claim>,
    pub(crate) state: ClaimState,
    pub(crate) required_action: Option<String>,
    /// What admits it, if it is admitted.
    pub(super) admission: Option<Admitted>,
    pub(crate) withdrawal: Option<Withdrawal>,
}

/// A withdrawal that agents are to be told of.
pub(crate) struct Withdrawal {
    pub(crate) note: String,
    pub(crate) at: Option<Instant>,
}

/// The least that has to be read of a claim to know its state.
enum Reading {
    Erased,
    /// It has been taken back, and agents need not be told why.
    Ended {
        claim: Box<Claim>,
        state: ClaimState,
        superseded_by: Option<ClaimId>,
    },
    ToJudge(Case),
}

impl Reading {
    /// `None` if the ledger never held the claim.
    fn of(store: &Store, id: ClaimId, rules: &Rules) -> Result<Option<Self>> {
        if erasure_of(store, id)?.is_some() {
            return Ok(Some(Self::Erased));
        }
        let take_backs = store.kinds_held(id, &TAKE_BACKS)?;
        if take_backs.is_empty() || take_backs.contains(&EntryKind::Withdrawn) {
            return Ok(Case::find(store, id)?.map(Self::ToJudge));
        }
        let entries = store.claim_entries(id, &[EntryKind::Proposed, EntryKind::Superseded])?;
        let form = entries.iter().filter_map(proposed).min_by_key(|form| (form.is_expired(rules.now), form.digest));
        Ok(form.and_then(|form| {
            let superseded_by = entries.iter().filter_map(successor_in).min();
            Some(Self::Ended {
                claim: form.clone().into(),
                state: ending(&take_backs, form, rules.now)?,
                superseded_by,
            })
        }))
    }
}

pub(super) fn successor(store: &Store, id: ClaimId, rules: &Rules) -> Result<Successor> {
    let state = match Reading::of(store, id, rules)? {
        None => None,
        Some(Reading::Erased) => Some(ClaimState::Erased),
        Some(Reading::Ended { state, .. }) => Some(state),
        Some(Reading::ToJudge(case)) => Some(assess(&case, &bearing_on(store, &case, rules)?, rules).state),
    };
    Ok((id, state))
}

impl Standing {
    /// Every claim of a scope, or of all, in the order they were proposed. Call it within a snapshot.
    pub(crate) fn load_all(store: &Store, scope: Option<&str>, rules: &Rules) -> Result<Vec<Self>> {
        Self::load_each(store, &store.claim_ids(scope.map(str::trim))?, rules)
    }

    pub(crate) fn load(store: &Store, id: ClaimId, rules: &Rules) -> Result<Self> {
        Ok(Self::load_each(store, &[id], rules)?.remove(0))
    }

    /// `None` if the ledger never held the claim.
    pub(crate) fn find(store: &Store, id: ClaimId, rules: &Rules) -> Result<Option<Self>> {
        let held = store.kinds_held(id, &[EntryKind::Proposed, EntryKind::Erased])?;
        held.first().map(|_| Self::load(store, id, rules)).transpose()
    }

    pub(crate) fn load_each(store: &Store, ids: &[ClaimId], rules: &Rules) -> Result<Vec<Self>> {
        let (mut ended, mut cases) = (Vec::new(), Vec::new());
        for &id in ids {
            ended.push(match Reading::of(store, id, rules)?.ok_or_else(|| unknown_claim(id))? {
                Reading::Erased => Some(Self::ended(id, None, ClaimState::Erased, None)),
                Reading::Ended { claim, state, superseded_by } => {
                    let successor = superseded_by.map(|by| successor(store, by, rules)).transpose()?;
                    Some(Self::ended(id, Some(*claim), state, successor))
                }
                Reading::ToJudge(case) => {
                    cases.push(case);
                    None
                }
            });
        }
        let mut judged =
            Judged::each(store, cases, rules)?.into_iter().map(|judged| Self::judged(store, judged, rules));
        ended.into_iter().filter_map(|ended| ended.map(Ok).or_else(|| judged.next())).collect()
    }

    fn ended(id: ClaimId, claim: Option<Claim>, state: ClaimState, successor: Option<Successor>) -> Self {
        Self { id, claim, state, required_action: after_ending(state, successor), admission: None, withdrawal: None }
    }

    /// The claim, if it is admitted.
    pub(crate) fn admitted(&self) -> Option<&Claim> {
        self.claim.as_ref().filter(|_| self.state == ClaimState::Admitted)
    }

    fn judged(store: &Store, judged: Judged, rules: &Rules) -> Result<Self> {
        let is_withdrawn = judged.assessment.state == ClaimState::Withdrawn;
        let withdrawal = if is_withdrawn { Withdrawal::of(store, &judged, rules)? } else { None };
        let Judged { mut case, assessment, required_action } = judged;
        let (claim, state) = (case.forms.swap_remove(assessment.form), assessment.state);
        let admission = assessment.holding.into_iter().next().filter(|_| state == ClaimState::Admitted);
        Ok(Self { id: claim.id, claim: Some(claim), state, required_action, admission, withdrawal })
    }
}

impl Withdrawal {
    /// Agents are not told of a withdrawal that the admission of a copy has overridden.
    fn of(store: &Store, Judged { case, assessment, .. }: &Judged, rules: &Rules) -> Result<Option<Self>> {
        let overridden = overridden_by_copies(store, case, rules)?;
        if overridden.is_empty() {
            return Ok(Self::among(case, &assessment.rulings));
        }
        let mut rest = case.clone();
        rest.history.retain(|entry| TakeBack::in_entry(entry).is_none_or(|act| !overridden.contains(&act.digest)));
        Ok(Self::among(&rest, &Rulings::of(&rest, rules.team.as_ref())))
    }

    /// A title reaches agents only if an admission counts, or a present member has withdrawn one that once did.
    fn among(case: &Case, rulings: &Rulings) -> Option<Self> {
        let note = rulings.withdrawal_note.as_deref();
        let was_relied_on = !rulings.admissions.is_empty() || note.is_some() && case.was_ever_admitted();
        (rulings.take_backs.contains(&EntryKind::Withdrawn) && was_relied_on).then(|| Self {
            note: note.unwrap_or("No present member has said why.").into(),
            at: case.history.iter().filter_map(withdrawn_at).max(),
        })
    }
}

pub(super) fn withdrawn_at(entry: &ClaimEntry) -> Option<Instant> {
    (entry.action().kind() == EntryKind::Withdrawn).then(|| entry.acted_at().instant())?
}
