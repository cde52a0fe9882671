//! The claims that wait for a reviewer, in the order that they meet them.

use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::claims::{ClaimState, Listed, Projection, Repeated, contradicted_by};
use crate::ledger::Ledger;
use crate::record::Claim;

/// How many of the admitted claims with the most words in common are compared for a contradiction.
const CANDIDATES: usize = 20;

/// Where a claim stands in the queue.
#[derive(Default)]
pub(super) struct Turn {
    pub(super) queued: usize,
    /// The claim that follows it, going round to the start.
    pub(super) next: Option<Claim>,
}

/// Why a claim that waits deserves a second look.
pub(super) struct Likeness {
    pub(super) verb: &'static str,
    pub(super) is_admitted: bool,
    pub(super) other: Claim,
}

/// A claim that was received stands in the ledger by when it arrived.
pub(super) fn oldest_first(mut claims: Vec<Listed>) -> Vec<Listed> {
    claims.sort_by_key(|claim| claim.micros);
    claims
}

/// A claim's id stands for a title that is not to be had.
pub(super) fn title(ledger: &Ledger, id: ClaimId) -> String {
    ledger.claim(id).map_or_else(|_| id.to_string(), |now| now.claim.title)
}

fn claim_of(id: ClaimId, projection: &Projection<'_>) -> Result<Option<Claim>> {
    Ok(projection.verdicts([id])?.pop().and_then(|verdict| verdict.claim))
}

impl Turn {
    pub(super) fn of(id: ClaimId, projection: &Projection<'_>) -> Result<Self> {
        let queue = oldest_first(projection.waiting()?);
        let since =
            claim_of(id, projection)?.and_then(|claim| claim.created_at.instant()).map(crate::record::Instant::micros);
        let others = || queue.iter().filter(|other| other.id != id);
        let next = others().find(|other| other.micros >= since).or_else(|| others().next());
        Ok(Self { queued: queue.len(), next: next.map(|next| claim_of(next.id, projection)).transpose()?.flatten() })
    }
}

impl Likeness {
    /// What a claim repeats or may contradict.
    pub(super) fn of(claim: &Claim, projection: &Projection<'_>) -> Result<Option<Self>> {
        if let Some(Repeated { id, state }) =
            Repeated::by(claim, projection)?.filter(|other| claim.revises != Some(other.id))
        {
            let verb = if state == ClaimState::Withdrawn { "Repeats the withdrawn" } else { "Repeats" };
            return Ok(claim_of(id, projection)?.map(|other| Self {
                verb,
                is_admitted: state == ClaimState::Admitted,
                other,
            }));
        }
        let candidates =
            projection.verdicts(projection.ranked(&claim.statement, None)?.into_iter().take(CANDIDATES))?;
        let admitted = candidates.iter().filter_map(|verdict| verdict.admitted().cloned());
        Ok(contradicted_by(claim, admitted).map(|other| Self { verb: "May contradict", is_admitted: true, other }))
    }
}
