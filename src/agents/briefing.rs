//! What an agent is due at its start.

use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::base::text::{Room, fenced_within, listed};
use crate::claims::{Concern, Due, Key, Projection, WithdrawnClaim, newest_withdrawals};
use crate::record::Claim;

/// All four hosts pass this much on whole.
pub(super) const ANSWER_BYTES: usize = 9000;
/// What two answers have left for claims, beside their own words and the gap at the end of each.
pub(super) const BRIEFING_BYTES: usize = 2 * ANSWER_BYTES - 1500;
/// The same for one claim in one answer.
const CLAIM_BYTES: usize = ANSWER_BYTES - 1000;
/// More than two answers can hold.
const MAX_TITLES: usize = 800;
const SENT_BACK_SHOWN: usize = 10;

pub(super) const CLOSING: &str = "\n## Using Proofpress\n\n\
    - For the claims that bear on a task, call `proofpress_get_context` with the `task`. `proofpress_get_claim` gives one by its id.\n\
    - When you learn one lasting fact that the next agent would need, call `proofpress_propose_claim`, and cite the TRACE event \
    that records it. Only a human can admit it.\n\
    - If a claim is wrong, tell the user. Record a TRACE correction whose `corrects_event_ids` has the `dispute_with` of \
    `proofpress_get_claim`, or if it has none, propose a claim that `revises` it.\n";

pub(super) struct Briefing {
    /// The newest withdrawals, and the ids of this ledger's claims that were sent back.
    pub(super) news: String,
    /// The claims that it has whole, apart from the `always` ones.
    pub(super) claims: Vec<ClaimId>,
    pub(super) titles: Vec<ClaimId>,
    /// How many claims it has no place for at all.
    pub(super) unnamed: usize,
    /// Whether it lacks room for the claims that no call is sure to bring.
    pub(super) is_full: bool,
}

impl Briefing {
    /// It reads no more claims than fit in the room. The agent has just been told of those that are `departed`.
    pub(super) fn within(mut room: Room, projection: &Projection<'_>, departed: &[ClaimId]) -> Result<Self> {
        let news = withdrawals(projection, room.0.min(ANSWER_BYTES) / 4, departed)? + &sent_back(projection)?;
        room.take(news.len());
        let mut all_fit = |ids: &[ClaimId]| -> Result<bool> {
            for id in ids {
                if projection
                    .verdicts([*id])?
                    .iter()
                    .filter_map(|verdict| verdict.admitted())
                    .any(|claim| !room.take(deliverable(claim).0.len()))
                {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let due = |when| projection.newest(Key::Due(when));
        let (always, unprompted, on_call) = (due(Due::Always)?, due(Due::Unprompted)?, due(Due::OnCall)?);
        let is_full = !(all_fit(&always)? && all_fit(&unprompted)?);
        let whole = match is_full {
            true => 0,
            false if all_fit(&on_call)? => unprompted.len() + on_call.len(),
            false => unprompted.len(),
        };
        let mut claims = [unprompted, on_call].concat();
        let mut titles = claims.split_off(whole);
        let unnamed = titles.len().saturating_sub(MAX_TITLES);
        titles.truncate(MAX_TITLES);
        Ok(Self { news, claims, titles, unnamed, is_full })
    }
}

/// The claim as an answer gives it, and whether that is all of it.
pub(super) fn deliverable(claim: &Claim) -> (String, bool) {
    let whole = claim.to_markdown();
    if whole.len() <= CLAIM_BYTES {
        return (whole, true);
    }
    (by_title(claim) + "It is too long to give here. Read it with `proofpress_get_claim`.\n", false)
}

pub(super) fn by_title(claim: &Claim) -> String {
    format!("\n## Claim {}\n\n{}", claim.id, fenced_within(&format!("Title: {}", claim.title), CLAIM_BYTES / 4))
}

fn withdrawals(projection: &Projection<'_>, share: usize, departed: &[ClaimId]) -> Result<String> {
    let (ids, mut failure) =
        (projection.newest(Key::ToldWithdrawn)?.into_iter().filter(|id| !departed.contains(id)), Ok(()));
    let judged = ids.map_while(|id| projection.docket.verdict(id).map_err(|problem| failure = Err(problem)).ok());
    let told = newest_withdrawals(judged.filter_map(WithdrawnClaim::of), share, |told| told.to_markdown().len());
    let text = told.map(|told| told.to_markdown()).collect();
    failure.map(|()| text)
}

/// Only their ids, since nobody has approved their text.
fn sent_back(projection: &Projection<'_>) -> Result<String> {
    let mut ids = Vec::new();
    for id in projection.newest(Key::Concern(Concern::Unanswered))? {
        ids.extend((ids.len() < SENT_BACK_SHOWN && projection.docket.store.is_own(id)?).then_some(id));
    }
    let advice =
        "`proofpress_list_claims` has the notes on your own claims. To answer, propose a new claim with `revises`.";
    Ok(if ids.is_empty() {
        String::new()
    } else {
        format!("\n## Sent back\n\nA reviewer asked for changes to {}. {advice}\n", listed(ids))
    })
}
