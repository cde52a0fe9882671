//! Taking an admitted claim out of use: superseding it, or withdrawing it.

use super::case::Case;
use super::index::Index;
use super::prompt::describe;
use super::read::Judged;
use super::repeats::{Repeated, repeated_by};
use super::review::{append, open_to, standing_take_back, unerased};
use super::reviewer::{Acting, Reviewer, Step, forbidden, written};
use super::rules::Rules;
use super::rulings::successor_in;
use super::state::ClaimState;
use crate::canonical::ClaimId;
use crate::ledger::{Ledger, Store, Writer};
use crate::problem::Result;
use crate::record::{Act, ClaimAction, ClaimEntry, EntryKind, IdentityBasis, SignedStatement};
use crate::text::excerpt;

impl Reviewer {
    /// Records that another, admitted claim of the same scope takes this one's place.
    pub fn supersede(&self, ledger: &Ledger, claim: ClaimId, by: ClaimId, note: Option<&str>) -> Result<ClaimEntry> {
        let plan = |store: &Store, acting: &Acting<'_>| {
            let (judged, successor) = (open_to(store, claim, acting)?, unerased(store, by, acting.rules)?);
            let same = judged.case.history.iter().rfind(|entry| successor_in(entry) == Some(by));
            let (scope, state) = (&judged.claim().scope, successor.assessment.state);
            let objection = match (same, judged.assessment.rulings.superseded_by) {
                (Some(entry), _) if standing_take_back(&judged, EntryKind::Superseded, acting.rules).is_some() => {
                    return Ok(vec![Step::Done(entry.clone())]);
                }
                (None, Some(earlier)) => {
                    Some(format!("{claim} is already superseded by {earlier}; supersede that claim instead"))
                }
                (Some(_), _) => None,
                _ if claim == by => None,
                _ if *scope == successor.claim().scope => (state != ClaimState::Admitted)
                    .then(|| format!("{by} is in state {state}; it must be admitted first")),
                _ => Some(format!("{by} has another scope; give a claim of scope `{}`", excerpt(scope))),
            };
            objection.map_or(Ok(()), |objection| Err(forbidden(objection)))?;
            let lines = [describe("Supersede", &judged), describe("by", &successor)].concat();
            Ok(vec![Step::record(Act::Supersede { claim, superseded_by: by, note: written(note) }, lines)?])
        };
        Ok(self.perform(ledger, plan, record)?.0.remove(0))
    }

    /// Takes back a claim that has been admitted. Unlike a rejection, this tells agents why.
    pub fn withdraw(&self, ledger: &Ledger, claim: ClaimId, note: &str) -> Result<ClaimEntry> {
        let plan = |store: &Store, acting: &Acting<'_>| {
            let judged = open_to(store, claim, acting)?;
            if let Some(entry) = standing_take_back(&judged, EntryKind::Withdrawn, acting.rules) {
                return Ok(vec![Step::Done(entry.clone())]);
            }
            if !judged.case.was_ever_admitted() && judged.assessment.state != ClaimState::Withdrawn {
                return Err(forbidden(format!(
                    "{claim} has not been admitted; refuse it with `proofpress review {claim} --reject`"
                )));
            }
            Ok(vec![Step::record(Act::Withdraw { claim, note: written(Some(note)) }, describe("Withdraw", &judged))?])
        };
        let (mut entries, store) = self.perform(ledger, plan, record)?;
        let twin = store.snapshot(|store| {
            let (rules, case) = (Rules::of(&ledger.quiet(), store)?, Case::load(store, claim)?);
            Index::with(ledger, store, &rules, |index| repeated_by(&case.forms[0], index))
        });
        ledger.warn(twin.ok().flatten().filter(|twin| twin.state == ClaimState::Admitted).map(Repeated::warning));
        Ok(entries.remove(0))
    }
}

/// The step by which a claim gives way to one that is being admitted. There is none if it has ended or is not here.
pub(super) fn replacement<T>(
    store: &Store,
    old: ClaimId,
    by: ClaimId,
    note: Option<&str>,
    acting: &Acting<'_>,
) -> Result<Option<Step<T>>> {
    let judged = Case::find(store, old)?.map(|case| Judged::of(store, case, acting.rules)).transpose()?;
    let Some(judged) = judged.filter(|judged| !judged.assessment.state.has_ended()) else { return Ok(None) };
    if let Some(objection) = acting.rules.policy.objection_to(acting.reviewer, Some(&judged.claim().proposer)) {
        return Err(forbidden(format!("admitting {by} would supersede {old}: {objection}")));
    }
    let act = Act::Supersede { claim: old, superseded_by: by, note: written(note) };
    Step::record(act, describe("and with it supersede", &judged)).map(Some)
}

pub(super) fn record(
    writer: &mut Writer,
    acting: &Acting<'_>,
    act: Act,
    signed: Option<SignedStatement>,
) -> Result<ClaimEntry> {
    let (reviewer, identity_basis) = (acting.reviewer.into(), IdentityBasis::of(signed.as_ref()));
    match act {
        Act::Supersede { claim, superseded_by, note } => {
            append(writer, claim, ClaimAction::Superseded { superseded_by, reviewer, identity_basis, note, signed })
        }
        Act::Withdraw { claim, note } => append(
            writer,
            claim,
            ClaimAction::Withdrawn { reviewer, identity_basis, note: note.unwrap_or_default(), signed },
        ),
        _ => unreachable!("no other act is planned here"),
    }
}
