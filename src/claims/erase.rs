//! Erasing an event or a claim: who may, and what it touches.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::case::{check_known, erasure_of, proposed};
use super::reviewer::{Acting, Reviewer, Step, check_note, forbidden};
use super::rules::Rules;
use super::state::ClaimState;
use crate::canonical::{ClaimId, EvidenceId};
use crate::ledger::{Access, Ledger, Named, Store, Writer};
use crate::problem::{Code, Problem, Result};
use crate::record::{Act, EntryKind, Erased, Erasure, IdentityBasis, LedgerEntry, Overtaken, SignedStatement, Subject};
use crate::team::Chain;

/// Erases events and claims for good. Each keeps its place and its hashes, so that checkpoints and proofs still hold.
///
/// ```
/// use proofpress::{Erase, Found, Import, Ledger, Reviewer};
///
/// let folder = tempfile::tempdir()?;
/// let ledger = Ledger::at(folder.path().join("ledger.db"));
/// assert_eq!(Import::new().run(&ledger, ["fixtures/kiln.trace.json"])?.failure(), None);
///
/// let note = "trace:kiln-0412#evt_005";
/// Erase::new([note], "It repeats a token").run(&ledger, &Reviewer::named("human:lead"))?;
/// assert!(matches!(Found::in_ledger(&ledger, note)?, Found::Erased(_)));
/// assert_eq!(ledger.verify()?.erased, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Erase {
    ids: Vec<String>,
    reason: String,
    dry_run: bool,
}

/// What an erasure did, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EraseReport {
    /// The events and claims that were named, whether erased now or before.
    pub erased: Vec<Subject>,
    /// The claims that cite one of the events or were amended from one of the claims, and so cannot be in context.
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
        let erased = ledger.open(Access::Read)?.snapshot(|store| erasure_of(store, id))?;
        Ok(erased.map(|erased| Self { id, erased, state: ClaimState::Erased }))
    }
}

impl Erase {
    /// Each id is a whole `evd_…`, `src_…` or `clm_…` id, or `trace:SESSION#EVENT`.
    pub fn new(ids: impl IntoIterator<Item = impl Into<String>>, reason: impl Into<String>) -> Self {
        Self { ids: ids.into_iter().map(Into::into).collect(), reason: reason.into(), dry_run: false }
    }

    /// Checks and reports as a real run would, and erases nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Erases all of them or none. When this returns, their text is in no file of the ledger.
    pub fn run(&self, ledger: &Ledger, reviewer: &Reviewer) -> Result<EraseReport> {
        if !self.dry_run {
            let (_, store) = reviewer.perform(ledger, |store, acting| self.plan(store, acting), record)?;
            store.finish_erasing()?;
            return store.snapshot(|store| self.report(store));
        }
        let store = ledger.untouched_if(true).open(Access::Read)?;
        let rules = store.snapshot(|store| Rules::of(ledger, store))?;
        let key = rules.team.as_ref().map(|_| reviewer.key(ledger)).transpose()?;
        let acting =
            Acting { reviewer: &reviewer.identify(rules.team.as_ref(), key.as_ref())?, rules: &rules, seen: None };
        store.snapshot(|store| {
            for step in self.plan(store, &acting)? {
                if let Step::Record(act, _) = step {
                    check_note(ledger, &act, key.is_some())?;
                }
            }
            self.report(store)
        })
    }

    fn plan(&self, store: &Store, acting: &Acting<'_>) -> Result<Vec<Step<()>>> {
        // A person may erase their own claim, so there is no proposer to compare with.
        if let Some(objection) = acting.rules.policy.objection_to(acting.reviewer, None) {
            return Err(forbidden(objection));
        }
        let step = |subject| {
            // In a team, repeating an erasure that is unsigned or does not count signs it.
            let is_done = match &acting.rules.team {
                Some(team) => is_erased_for_all(store, team, subject)?,
                None => !store.erasures_of(subject)?.is_empty(),
            };
            if is_done {
                return Ok(Step::Done(()));
            }
            let (evidence, later) = reach(store, subject)?;
            Step::record(
                Act::Erase { subject, reason: self.reason.clone(), evidence, later },
                vec![format!("Erase {subject} in every clone")],
            )
        };
        self.subjects(store)?.into_iter().map(step).collect()
    }

    fn subjects(&self, store: &Store) -> Result<Vec<Subject>> {
        let (mut subjects, mut seen) =
            (self.ids.iter().map(|id| subject_of(store, id)).collect::<Result<Vec<_>>>()?, HashSet::new());
        subjects.retain(|subject| seen.insert(*subject));
        Ok(subjects)
    }

    fn report(&self, store: &Store) -> Result<EraseReport> {
        let (erased, mut receipts) = (self.subjects(store)?, HashSet::new());
        for subject in &erased {
            receipts.extend(reach(store, *subject)?.0);
        }
        let (mut claims_affected, mut affected) = (store.claim_ids(None)?, HashSet::new());
        let mut copies = HashMap::<_, Vec<_>>::new();
        for &id in &claims_affected {
            let proposals = store.claim_entries(id, &[EntryKind::Proposed])?;
            let Some(claim) = proposals.iter().find_map(proposed) else { continue };
            affected.extend(claim.evidence_refs.iter().any(|cited| receipts.contains(cited)).then_some(id));
            if let Some(original) = claim.original() {
                copies.entry(Subject::Claim(original)).or_default().push(id);
            }
        }
        let mut originals = erased.clone();
        while let Some(original) = originals.pop() {
            let copies = copies.remove(&original).unwrap_or_default();
            originals.extend(copies.iter().copied().map(Subject::Claim));
            affected.extend(copies);
        }
        claims_affected.retain(|id| affected.contains(id));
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

fn record(writer: &mut Writer, acting: &Acting<'_>, act: Act, signed: Option<SignedStatement>) -> Result<()> {
    record_erasure(writer, acting.reviewer, act, signed)
}

pub(crate) fn record_erasure(
    writer: &mut Writer,
    reviewer: &str,
    act: Act,
    signed: Option<SignedStatement>,
) -> Result<()> {
    let Act::Erase { subject, reason, evidence, later } = act else { unreachable!("only an erasure is recorded here") };
    let (reviewer, identity_basis) = (reviewer.into(), IdentityBasis::of(signed.as_ref()));
    writer
        .erase(Erasure {
            subject_ref: subject,
            reason,
            reviewer,
            identity_basis,
            leaves: Vec::new(),
            evidence,
            later,
            signed,
        })
        .map(drop)
}

fn subject_of(store: &Store, id: &str) -> Result<Subject> {
    if id.starts_with("clm_") {
        let id = id.parse()?;
        return check_known(store, id).map(|()| Subject::Claim(id));
    }
    match store.named(id)? {
        Named::Record(evidence) => Ok(Subject::Event(evidence.event_id())),
        Named::Erasure(entry) => entry
            .erasure()
            .map(|erasure| erasure.subject_ref)
            .ok_or_else(|| Problem::new(Code::UnknownId, "no such evidence")),
    }
}
