//! Taking an admitted claim out of use: superseding it, or withdrawing it.

use super::review::{standing_take_back, superseded_meanwhile};
use super::reviewer::{Acting, Deed, Performed, Plan, Reviewer, Step, describe, forbidden, unerased, written};
use crate::base::canonical::ClaimId;
use crate::base::problem::{Hint, Result};
use crate::base::text::excerpt;
use crate::claims::docket::Docket;
use crate::claims::judge::{ClaimState, Ending, Records};
use crate::claims::projection::Projection;
use crate::claims::repeats::Repeated;
use crate::ledger::Ledger;
use crate::record::{Act, ClaimEntry};

/// Records that another, admitted claim of the same scope takes this one's place.
pub fn supersede(
    ledger: &Ledger,
    reviewer: &Reviewer,
    claim: ClaimId,
    by: ClaimId,
    note: Option<&str>,
) -> Result<ClaimEntry> {
    let plan = |acting: &Acting<'_>| {
        let (docket, (_, form)) = (acting.docket, acting.open(claim)?);
        let (case, (successor, successors_form)) = (docket.case(claim)?, unerased(docket, by)?);
        if let Some([entry, _]) = standing_take_back(docket, &case, Ending::Superseded(by)) {
            return Ok(vec![Step::Done(vec![entry])]);
        }
        if claim != by && case.ended_by(Ending::Superseded(by)).is_none() {
            if case.is_superseded() {
                return Err(superseded_meanwhile(docket, &case, "supersede")?);
            } else if form.scope != successors_form.scope {
                return Err(forbidden(format!(
                    "{by} has another scope; give a claim of scope `{}`",
                    excerpt(&form.scope)
                )));
            } else if successor.is_in_reserve {
                return Err(superseded_meanwhile(docket, &*docket.case(by)?, "name")?);
            } else if successor.state != ClaimState::Admitted {
                return Err(forbidden(format!("{by} is in state {}; it must be admitted first", successor.state)));
            }
        }
        let lines = [describe("Supersede", &form, docket)?, describe("by", &successors_form, docket)?].concat();
        Ok(vec![Deed::new(Act::Supersede { claim, superseded_by: by, note: written(note), ends: None }, lines)?.into()])
    };
    Ok(reviewer.perform(ledger, |acting| plan(acting).map(Plan::from))?.entries.remove(0).remove(0))
}

/// Takes back a claim that has been admitted. Unlike a rejection, this tells agents why.
pub fn withdraw(ledger: &Ledger, reviewer: &Reviewer, claim: ClaimId, note: &str) -> Result<ClaimEntry> {
    let plan = |acting: &Acting<'_>| {
        let (docket, (verdict, form)) = (acting.docket, acting.open(claim)?);
        let case = docket.case(claim)?;
        if let Some([entry, _]) = standing_take_back(docket, &case, Ending::Withdrawn) {
            return Ok(vec![Step::Done(vec![entry])]);
        } else if !case.was_ever_admitted() && verdict.state != ClaimState::Withdrawn {
            return Err(forbidden(format!("{claim} has not been admitted")).hint(Hint::Reject(claim.to_string())));
        }
        Ok(vec![
            Deed::new(Act::Withdraw { claim, note: written(Some(note)) }, describe("Withdraw", &form, docket)?)?.into(),
        ])
    };
    let Performed { mut entries, store, .. } = reviewer.perform(ledger, |acting| plan(acting).map(Plan::from))?;
    let twin = store.snapshot(|store| {
        let docket = Docket::of(&ledger.quiet(), store)?;
        let (_, form) = unerased(&docket, claim)?;
        Projection::of(ledger, &docket, |projection| Repeated::by(&form, projection))
    });
    ledger.warn(twin.ok().flatten().filter(|twin| twin.state == ClaimState::Admitted).map(Repeated::warning));
    Ok(entries.remove(0).remove(0))
}
