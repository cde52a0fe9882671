//! A ledger's claims, as the judge reads them from one snapshot.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::judge::{
    Case, Checks, Citation, ClaimState, Failure, Judge, Links, Policy, Reason, Records, Rules, TakeBack, Verdict,
};
use super::quotes::files::QuotedFiles;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::ledger::{Access, EvidenceDetail, Ledger, Lookup, Store};
use crate::record::{Claim, ClaimAction, ClaimEntry, EntryKind, Instant, LedgerEntry, Quote, Subject};
use crate::team::{Chain, pinned_chain};

/// Signatures are checked on all cores, for this many claims at a time.
const BATCH: usize = 256;
const CLAIMS_WORTH_THREADS: usize = 32;

/// Something that was read, with the look-ups that it took.
type Observed<T> = (T, Vec<Lookup>);

pub(crate) struct Docket<'a> {
    pub(crate) store: &'a Store,
    pub(crate) rules: Rules,
    /// Where quotes are looked for. An audit has no work tree, and does not look.
    pub(crate) files: Option<QuotedFiles>,
    cases: RefCell<HashMap<ClaimId, Observed<Arc<Case>>>>,
    /// The expiries of the cases that have been handed out.
    expiries: RefCell<Vec<Instant>>,
}

/// All that a verdict rests on, apart from the rules.
pub(super) struct Grounds {
    pub(super) lookups: Vec<Lookup>,
    pub(super) expiries: Vec<Instant>,
}

/// A claim with all that a reviewer needs. It serializes as `claims show` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClaimStatus {
    /// The claim.
    pub claim: Claim,
    /// Its state under today's policy.
    pub state: ClaimState,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<Reason>,
    /// Each check, run now.
    #[serde(flatten)]
    pub checks: Checks,
    /// What it cites.
    pub evidence: Vec<Citation>,
    /// Its entries, oldest first.
    pub history: Vec<ClaimEntry>,
    /// The take-backs of its originals that keep an amended copy out of context. Admitting it again overrides them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub to_override: Vec<TakeBack>,
    /// The other admitted versions that keep it out of context. Admitting it again settles that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<ClaimId>,
    /// The newer version whose code this work tree lacks, if that is why it is admitted here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_in_for: Option<ClaimId>,
    /// The earlier version that agents get in this work tree, which lacks this one's code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<ClaimId>,
    /// Those whose admissions of it hold.
    pub reviewers: Vec<String>,
}

impl ClaimStatus {
    /// One claim, judged now. An erased one fails with [`Code::Erased`].
    pub(crate) fn of(ledger: &Ledger, id: ClaimId) -> Result<Self> {
        Docket::open(ledger, |docket| docket.status(id))
    }
}

impl<'a> Docket<'a> {
    /// Runs `read` on one state of the ledger.
    pub(crate) fn open<T>(ledger: &Ledger, read: impl FnOnce(&Docket<'_>) -> Result<T>) -> Result<T> {
        ledger.open(Access::Read)?.snapshot(|store| read(&Docket::of(ledger, store)?))
    }

    /// Fails unless the ledger's team is the pinned one, and this release understands all that its members have said of it.
    pub(crate) fn of(ledger: &Ledger, store: &'a Store) -> Result<Self> {
        let docket = match pinned_chain(ledger, store)? {
            Some(chain) => Self::of_team(store, chain)?,
            None => Self::under(store, Rules::new(Policy::in_file(&ledger.project)?.unwrap_or_default(), None)),
        };
        ledger.warn(docket.policy_difference(ledger));
        Ok(Self { files: Some(QuotedFiles::of(&ledger.project)), ..docket })
    }

    pub(crate) fn of_team(store: &'a Store, chain: Chain) -> Result<Self> {
        let policy = Policy::deserialize(&chain.roster().policy).ok().filter(|_| !chain.is_too_new);
        let too_new = || store.too_new("holds a statement of the team that this release does not understand");
        Ok(Self::under(store, Rules::new(policy.ok_or_else(too_new)?, Some(chain))))
    }

    pub(crate) fn under(store: &'a Store, rules: Rules) -> Self {
        Self { store, rules, files: None, cases: RefCell::default(), expiries: RefCell::default() }
    }

    /// Whether the project's claims have to cite TRACE sessions. If that cannot be told, they do.
    pub(crate) fn needs_evidence(ledger: &Ledger) -> bool {
        Self::open(&ledger.quiet(), |docket| Ok(docket.rules.policy.min_evidence > 0)) != Ok(false)
    }

    /// A warning, if there is a `policy.json` that reads as though it were in force and is not.
    pub(crate) fn policy_difference(&self, ledger: &Ledger) -> Option<Problem> {
        self.rules.team.as_ref()?;
        let agrees = Policy::in_file(&ledger.project)
            .is_ok_and(|file| file.is_none_or(|file| file.digest() == self.rules.policy_digest));
        let message = "policy.json differs from the team's policy, and has no effect";
        (!agrees).then(|| {
            Problem::new(Code::PolicyDiffers, message)
                .hint(Hint::terminal("a member adopts it with", "team adopt-policy"))
        })
    }

    pub(crate) fn judge(&self) -> Judge<'_> {
        Judge(self)
    }

    pub(crate) fn holds(&self, quote: &Quote) -> bool {
        self.files.as_ref().is_none_or(|files| files.hold(quote))
    }

    /// Reads the files of many quotes at once. One that cannot be read fails its quote.
    pub(crate) fn load_files<'q>(&self, quotes: impl IntoIterator<Item = &'q Quote>) {
        let _ = self.files.as_ref().map(|files| files.load(quotes));
    }

    /// A claim that has been proposed or erased here.
    pub(crate) fn known(&self, id: ClaimId) -> Result<Arc<Case>> {
        Some(self.case(id)?).filter(|case| case.is_known()).ok_or_else(|| unknown_claim(id))
    }

    /// Judges a claim afresh, in this work tree.
    pub(crate) fn verdict(&self, id: ClaimId) -> Result<Verdict> {
        Ok(self.judge().verdict(&*self.known(id)?)?.in_tree(|quote| self.holds(quote)))
    }

    /// For an id that was remembered elsewhere, and that a restored ledger may lack.
    pub(crate) fn find(&self, id: ClaimId) -> Result<Option<Verdict>> {
        self.case(id)?.is_known().then(|| self.verdict(id)).transpose()
    }

    /// The other version of a claim that agents get in this work tree.
    pub(crate) fn version_in_context(&self, id: ClaimId) -> Result<Option<ClaimId>> {
        for version in
            self.judge().line(id, Links::All)?.versions().filter(|version| version.id != id && version.has_admission())
        {
            if self.verdict(version.id)?.admitted().is_some() {
                return Ok(Some(version.id));
            }
        }
        Ok(None)
    }

    pub(crate) fn verdicts(&self, ids: &[ClaimId]) -> Result<Vec<Verdict>> {
        let verdicts = self.map_each(ids, |id| self.judge().verdict(&*self.known(id)?))?;
        Ok(self.in_tree(verdicts))
    }

    pub(super) fn in_tree(&self, verdicts: Vec<Verdict>) -> Vec<Verdict> {
        let footings: Vec<_> = verdicts.iter().filter_map(Verdict::footing).collect();
        self.load_files(footings.iter().flat_map(super::judge::Footing::quotes));
        verdicts.into_iter().map(|verdict| verdict.in_tree(|quote| self.holds(quote))).collect()
    }

    /// Does something with each of many claims, whose cases are read ahead and not kept.
    pub(crate) fn map_each<T>(&self, ids: &[ClaimId], mut work: impl FnMut(ClaimId) -> Result<T>) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(ids.len());
        for batch in ids.chunks(BATCH) {
            if batch.len() >= CLAIMS_WORTH_THREADS {
                let entries = batch.iter().map(|id| self.entries(*id)).collect::<Result<Vec<_>>>()?;
                let rules = &self.rules;
                let cases = batch.par_iter().zip(entries).map(|(id, ((history, erasures), lookups))| {
                    (*id, (Case::new(*id, history, &erasures, rules).into(), lookups))
                });
                self.cases.replace(cases.collect());
            }
            for id in batch {
                results.push(work(*id)?);
            }
        }
        Ok(results)
    }

    fn entries(&self, id: ClaimId) -> Result<Observed<(Vec<ClaimEntry>, Vec<LedgerEntry>)>> {
        self.store.observing(|| {
            Ok((
                self.store.claim_history_without(id, &[EntryKind::Evaluated])?,
                self.store.erasures_of(Subject::Claim(id))?,
            ))
        })
    }

    /// Runs `read`, and observes what its answer rests on.
    pub(super) fn observing<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<(T, Grounds)> {
        self.expiries.take();
        let (found, lookups) = self.store.observing(read)?;
        Ok((found, Grounds { lookups, expiries: self.expiries.take() }))
    }

    /// From now on, reads the ledger as if this claim had been proposed. A take-back may have arrived ahead of it.
    pub(super) fn foresee(&self, claim: &Claim) -> Result<()> {
        let ((mut history, erasures), lookups) = self.entries(claim.id)?;
        history.push(ClaimEntry::new(
            claim.id,
            claim.created_at.clone(),
            ClaimAction::Proposed { claim: claim.clone() },
        ));
        self.cases
            .borrow_mut()
            .insert(claim.id, (Case::new(claim.id, history, &erasures, &self.rules).into(), lookups));
        Ok(())
    }

    /// Fails with [`Code::Erased`] for an erased claim.
    pub(crate) fn status(&self, id: ClaimId) -> Result<ClaimStatus> {
        let verdict = self.verdict(id)?;
        let required_action = verdict.reason();
        let stands_in_for = verdict.stand_in.as_ref().map(|stand_in| stand_in.newest);
        let stand_in = if verdict.state == ClaimState::Unresolved { self.version_in_context(id)? } else { None };
        let Verdict { claim, state, despite, to_override, rivals, reviewers, .. } = verdict;
        let claim = claim.ok_or_else(|| Problem::new(Code::Erased, format!("{id} has been erased, which is final")))?;
        let evidence = self.citations(&claim)?;
        let (mut checks, history) = (self.checks(&claim, &evidence, &despite)?, self.store.claim_history(id)?);
        checks.failures.retain(|_| stands_in_for.is_none());
        Ok(ClaimStatus {
            claim,
            state,
            required_action,
            checks,
            evidence,
            history,
            to_override,
            rivals,
            stands_in_for,
            stand_in,
            reviewers,
        })
    }

    /// Of every claim that has not been erased, in the order of the ledger.
    pub(crate) fn statuses(&self) -> Result<Vec<ClaimStatus>> {
        let all = self.map_each(&self.store.claim_ids()?, |id| {
            self.case(id)?.erased.is_none().then(|| self.status(id)).transpose()
        })?;
        Ok(all.into_iter().flatten().collect())
    }

    /// Every check of a form, in this work tree. `despite` lists the later records that `evidence_current` passes over.
    pub(super) fn checks(&self, form: &Claim, citations: &[Citation], despite: &[EvidenceId]) -> Result<Checks> {
        let mut failures = self.judge().failures(&*self.case(form.id)?, form, citations, despite);
        failures.extend(Failure::of_quotes(&form.quotes, |quote| self.holds(quote)));
        Ok(Checks::new(failures, self.files.is_some() && !form.quotes.is_empty(), &self.rules.policy))
    }

    /// Fails if cited evidence has been altered or lost. A claim that was received may have come without it.
    pub(crate) fn check_evidence(&self, id: ClaimId, citations: &[Citation]) -> Result<()> {
        for lost in citations.iter().filter(|citation| citation.is_missing()) {
            if lost.is_altered || self.store.is_own(id)? {
                return Err(self.store.damaged(format_args!("the records of {} are missing or altered", lost.id)));
            }
        }
        Ok(())
    }

    fn cite(&self, id: EvidenceId) -> Result<Citation> {
        let store = self.store;
        match store.evidence(id).and_then(|found| found.map(|evidence| EvidenceDetail::of(store, evidence)).transpose())
        {
            Err(problem) if problem.code != Code::LedgerDamaged => Err(problem),
            Ok(None) => {
                let erased = store.erasures_of_receipt(id)?.first().and_then(LedgerEntry::erased);
                Ok(Citation { id, detail: None, erased, is_altered: false })
            }
            detail => Ok(Citation { id, is_altered: detail.is_err(), detail: detail.ok().flatten(), erased: None }),
        }
    }
}

pub(super) fn unknown_claim(id: ClaimId) -> Problem {
    Problem::new(Code::UnknownId, format!("no claim {id} in the ledger")).hint(Hint::ListClaims(None))
}

impl Records for Docket<'_> {
    fn rules(&self) -> &Rules {
        &self.rules
    }

    fn case(&self, id: ClaimId) -> Result<Arc<Case>> {
        if !self.cases.borrow().contains_key(&id) {
            let ((history, erasures), lookups) = self.entries(id)?;
            self.cases.borrow_mut().insert(id, (Case::new(id, history, &erasures, &self.rules).into(), lookups));
        }
        let (case, lookups) = &self.cases.borrow()[&id];
        self.store.note_reads(lookups);
        self.expiries.borrow_mut().extend(case.forms.iter().filter_map(|form| form.expires_at.as_ref()?.instant()));
        Ok(Arc::clone(case))
    }

    fn naming(&self, id: ClaimId) -> Result<Vec<ClaimId>> {
        self.store.claims_naming(id)
    }

    fn citations(&self, claim: &Claim) -> Result<Vec<Citation>> {
        claim.evidence_refs.iter().map(|id| self.cite(*id)).collect()
    }
}
