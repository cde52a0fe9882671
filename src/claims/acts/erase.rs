//! Erasing an event or a claim: who may, and what it touches.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use super::reviewer::{Acting, Deed, Plan, Reviewer, Step, forbidden};
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::docket::{Docket, unknown_claim};
use crate::claims::judge::ClaimState;
use crate::claims::projection::{Key, Projection};
use crate::ledger::{Access, Ledger, Named, Store};
use crate::record::{Act, Erased, Erasure, LedgerEntry, Overtaken, Subject};
use crate::team::Chain;

/// Erases events and claims for good. Each keeps its place and its hashes, so that checkpoints and proofs still hold.
#[derive(Clone, Debug)]
#[must_use]
pub struct Erase {
    ids: Vec<String>,
    reason: String,
    only: bool,
    dry_run: bool,
}

/// What an erasure did, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EraseReport {
    /// The events and claims that were named, whether erased now or before.
    pub erased: Vec<Subject>,
    /// The claims that cite one of the events or are other versions of one of the claims, and may leave context.
    pub claims_affected: Vec<ClaimId>,
}

/// What is left of a claim that has been erased. It serializes as `claims show` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ErasedClaim {
    /// Its id.
    pub id: ClaimId,
    /// Who erased it, and why.
    pub erased: Erased,
    state: ClaimState,
}

impl ErasedClaim {
    /// `None` unless the claim has been erased.
    pub fn find(ledger: &Ledger, id: ClaimId) -> Result<Option<Self>> {
        let erased = ledger
            .open(Access::Read)?
            .snapshot(|store| store.erasures_of(Subject::Claim(id)))?
            .first()
            .and_then(LedgerEntry::erased);
        Ok(erased.map(|erased| Self { id, erased, state: ClaimState::Erased }))
    }
}

impl Erase {
    /// Each id is a whole `evd_…`, `src_…` or `clm_…` id, or `trace:SESSION#EVENT`.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>, reason: impl Into<String>) -> Self {
        Self { ids: ids.into_iter().map(Into::into).collect(), reason: reason.into(), only: false, dry_run: false }
    }

    /// Goes ahead although an earlier version of a claim keeps the same title or statement.
    pub fn only(self, only: bool) -> Self {
        Self { only, ..self }
    }

    /// Checks and reports as a real run would, and erases nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Erases all of them or none. When this returns, their text is in no file of the ledger.
    pub fn run(&self, ledger: &Ledger, reviewer: &Reviewer) -> Result<EraseReport> {
        let ledger = &ledger.untouched_if(self.dry_run);
        // Afterwards the links between the versions are gone.
        let report = Projection::open(&ledger.quiet(), |projection| self.report(projection))?;
        if self.dry_run {
            reviewer.prepare(ledger, &ledger.open(Access::Read)?, |acting| self.plan(acting).map(Plan::from))?;
        } else {
            reviewer.perform(ledger, |acting| self.plan(acting).map(Plan::from))?.store.finish_erasing()?;
        }
        Ok(report)
    }

    fn plan(&self, acting: &Acting<'_>) -> Result<Vec<Step>> {
        let Docket { store, rules, .. } = acting.docket;
        // A person may erase their own claim, so there is no proposer to compare with.
        if let Some(objection) = rules.policy.objection_to(acting.reviewer, None) {
            return Err(forbidden(objection));
        }
        let (subjects, judge) = (self.subjects(store)?, acting.docket.judge());
        let claims: Vec<_> = subjects.iter().filter_map(|subject| subject.claim()).collect();
        let left = if self.only { Vec::new() } else { judge.left_with_same_words(&claims)? };
        if !left.is_empty() {
            let all: Vec<_> =
                subjects.iter().map(ToString::to_string).chain(left.iter().map(ToString::to_string)).collect();
            let hint = Hint::terminal("add --only, or run", format!("erase {} --reason TEXT", all.join(" ")));
            return Err(Problem::new(
                Code::OtherVersions,
                "an earlier version has the same title or statement, and would keep it",
            )
            .hint(hint));
        }
        if let Some([one, other]) = judge.parted_by_erasing(&claims)? {
            let message = format!(
                "nothing else shows that {one} and {other} are rival versions; first admit the right one again with a note, or withdraw both"
            );
            return Err(Problem::new(Code::OtherVersions, message));
        }
        let bridge = |(claim, superseded_by)| {
            let lines = vec![format!("and keep {claim} linked to its later version {superseded_by}")];
            Ok(Deed::new(Act::Supersede { claim, superseded_by, note: None, ends: None }, lines)?.into())
        };
        let step = |subject| {
            // In a team, repeating an erasure that is unsigned or does not count signs it.
            let is_done = match &rules.team {
                Some(team) => is_erased_for_all(store, team, subject)?,
                None => !store.erasures_of(subject)?.is_empty(),
            };
            if is_done {
                return Ok(Step::Done(Vec::new()));
            }
            let (evidence, later) = reach(store, subject)?;
            let act = Act::Erase { subject, reason: self.reason.clone(), evidence, later };
            Ok(Deed::new(act, vec![format!("Erase {subject} in every clone")])?.into())
        };
        subjects.into_iter().map(step).chain(judge.bridges(&claims)?.into_iter().map(bridge)).collect()
    }

    fn subjects(&self, store: &Store) -> Result<Vec<Subject>> {
        let (mut subjects, mut seen) =
            (self.ids.iter().map(|id| subject_of(store, id)).collect::<Result<Vec<_>>>()?, HashSet::new());
        subjects.retain(|subject| seen.insert(*subject));
        Ok(subjects)
    }

    fn report(&self, projection: &Projection<'_>) -> Result<EraseReport> {
        let (docket, mut affected) = (projection.docket, HashSet::new());
        let erased = self.subjects(docket.store)?;
        for subject in &erased {
            affected.extend(
                subject.claim().map(|id| docket.judge().affected_by_erasing(id)).transpose()?.unwrap_or_default(),
            );
            for receipt in reach(docket.store, *subject)?.0 {
                affected.extend(projection.newest(Key::Citing(receipt))?);
            }
        }
        let mut placed =
            affected.into_iter().map(|id| Ok((docket.store.place_of(id)?, id))).collect::<Result<Vec<_>>>()?;
        placed.sort_unstable();
        let claims_affected =
            placed.into_iter().map(|(_, id)| id).filter(|id| !erased.contains(&Subject::Claim(*id))).collect();
        Ok(EraseReport { erased, claims_affected })
    }
}

/// Whether erasures that count tell every clone what this ledger knows: that the subject is erased, and what it overtook.
pub(crate) fn is_erased_for_all(store: &Store, team: &Chain, subject: Subject) -> Result<bool> {
    let entries = store.erasures_of(subject)?;
    let erasures = || entries.iter().filter_map(LedgerEntry::erasure);
    let counting =
        erasures().filter(|erasure| erasure.signed.as_ref().is_some_and(|signed| team.counting(signed).is_some()));
    let told: Vec<_> = counting.filter_map(Erasure::as_signed).map(|(_, later)| later).collect();
    let known: HashSet<_> = told.iter().flatten().collect();
    Ok(!told.is_empty() && erasures().flat_map(|erasure| &erasure.later).all(|overtaken| known.contains(overtaken)))
}

/// An event's evidence ids and the events that it overtook, from its records and from any erasure that has taken them.
fn reach(store: &Store, subject: Subject) -> Result<(Vec<EvidenceId>, Vec<Overtaken>)> {
    let traces = store.traces_of(subject)?;
    let (mut evidence, mut later) = (BTreeSet::from_iter(traces.evidence), BTreeSet::from_iter(traces.later));
    for erasure in store.erasures_of(subject)?.iter().filter_map(LedgerEntry::erasure) {
        evidence.extend(&erasure.evidence);
        later.extend(&erasure.later);
    }
    Ok((Vec::from_iter(evidence), Vec::from_iter(later)))
}

fn subject_of(store: &Store, id: &str) -> Result<Subject> {
    if id.starts_with("clm_") {
        let id = id.parse()?;
        return store.place_of(id)?.map(|_| Subject::Claim(id)).ok_or_else(|| unknown_claim(id));
    }
    match store.named(id)? {
        Named::Record(evidence) => Ok(Subject::Event(evidence.event_id())),
        Named::Erasure(entry) => entry
            .erasure()
            .map(|erasure| erasure.subject_ref)
            .ok_or_else(|| Problem::new(Code::UnknownId, "no such evidence")),
    }
}
