//! What may leave a ledger: the team's own statements, and each claim with only the evidence that bears on it.

use std::cell::RefCell;
use std::collections::HashSet;

use serde::Deserialize;

use super::item::Packed;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::Project;
use crate::base::text::excerpt;
use crate::claims::{Case, Citation, Docket, Policy, QuotedFiles, Records, Rules, is_erased_for_all};
use crate::ledger::{LaterRecord, Origin, Store};
use crate::record::{
    Act, ClaimAction, ClaimEntry, Comparison, Evidence, LedgerEntry, MAX_COMPARED, Relation, Subject, findings_in,
    masked,
};
use crate::team::Chain;

/// Which claims go, of those that the other side lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    /// Only those that have been admitted at some time.
    Admitted,
    /// Also those that await review.
    Open,
    /// Any that a person has named.
    Named,
}

pub(super) struct Packer<'a> {
    store: &'a Store,
    chain: &'a Chain,
    docket: Docket<'a>,
    is_there: &'a dyn Fn(&Packed) -> bool,
    choice: Choice,
    not_secrets: Vec<String>,
    committed: QuotedFiles,
    /// The records that are there, or on their way. Many claims may cite one event, and it may have many forms.
    settled: RefCell<HashSet<EvidenceId>>,
}

/// What the other side lacks of one claim, and may have.
#[derive(Default)]
pub(super) struct Parcel {
    pub(super) items: Vec<Packed>,
    /// Why the claim, or a part of it, stays here.
    pub(super) kept_back: Option<Problem>,
    /// Whether there is nothing more to send or to report until the claim or its evidence changes.
    pub(super) is_settled: bool,
}

/// An erasure that travels.
pub(super) struct SignedErasure {
    pub(super) subject: Subject,
    pub(super) item: Packed,
    /// One that does not count is of a claim, and travels as a rejection.
    pub(super) counts: bool,
}

impl<'a> Packer<'a> {
    pub(super) fn new(
        project: &Project,
        store: &'a Store,
        chain: &'a Chain,
        is_there: &'a dyn Fn(&Packed) -> bool,
        choice: Choice,
    ) -> Result<Self> {
        let (not_secrets, committed) = (project.settings()?.not_secrets, QuotedFiles::at(project, "HEAD"));
        // Take-backs must travel even under a policy that this release does not understand.
        let rules = Rules::new(Policy::deserialize(&chain.roster().policy).unwrap_or_default(), Some(chain.clone()));
        Ok(Self {
            store,
            chain,
            docket: Docket::under(store, rules),
            is_there,
            choice,
            not_secrets,
            committed,
            settled: RefCell::default(),
        })
    }

    /// Those that the other side lacks. A bundle gets none of another branch.
    pub(super) fn team_statements(&self) -> Result<Vec<Packed>> {
        let mut statements = self.store.team_statements()?;
        statements.retain(|signed| match signed.digest() {
            digest if self.chain.contains(digest) => true,
            digest if self.chain.keeps(digest) => self.choice != Choice::Named,
            _ => self.chain.authenticate(signed).is_ok(),
        });
        Ok(statements.iter().map(Packed::statement).filter(|item| !(self.is_there)(item)).collect())
    }

    pub(super) fn erasures(&self) -> Result<Vec<SignedErasure>> {
        let travelling = |signed| {
            let statement = self.chain.authenticate(signed).ok()?;
            let (Some(&Act::Erase { subject, .. }), counts) = (statement.act.as_ref(), self.chain.counts(&statement))
            else {
                return None;
            };
            let item = Packed::statement(signed);
            (counts || matches!(subject, Subject::Claim(_))).then_some(SignedErasure { subject, item, counts })
        };
        Ok(self.store.erasure_entries()?.iter().filter_map(LedgerEntry::signed).filter_map(travelling).collect())
    }

    /// Whether an erasure that counts covers this.
    pub(super) fn is_erased(&self, subject: Subject) -> Result<bool> {
        let entries = self.store.erasures_of(subject)?;
        Ok(entries.iter().filter_map(LedgerEntry::signed).any(|signed| self.chain.counting(signed).is_some()))
    }

    pub(super) fn parcels(&self, ids: &[ClaimId]) -> Result<Vec<Parcel>> {
        self.docket.map_each(ids, |id| self.parcel(id))
    }

    pub(super) fn parcel(&self, id: ClaimId) -> Result<Parcel> {
        let case = self.docket.case(id)?;
        let Some(form) = case.forms.first() else {
            // Another clone may hold the claim even though this one does not.
            return Ok(Parcel { items: self.statements(case.history.iter()), kept_back: None, is_settled: true });
        };
        let citations = self.docket.citations(form)?;
        self.docket.check_evidence(id, &citations)?;
        let (origin, was_admitted) = (self.store.origin(id)?, case.was_admitted_for_team());
        let is_abandoned = !case.take_backs.is_empty() && !was_admitted && self.choice != Choice::Named;
        if is_abandoned && origin == Origin::Home {
            // Two clones may have proposed it, and the other have amended it. Every clone must judge that copy alike.
            let holding_back = self.docket.judge().holding_back_copies(&case)?;
            let goes = |entry: &&ClaimEntry| {
                matches!(entry.action, ClaimAction::Received { .. })
                    || holding_back.iter().any(|act| act.entry == entry.id())
            };
            let items = self.statements(case.history.iter().filter(goes));
            return Ok(Parcel { items, kept_back: None, is_settled: true });
        }

        let forms: Vec<_> = case.forms.iter().map(Packed::claim).collect();
        let is_out = forms.iter().any(self.is_there);
        let may_add_own = case.has_admission() || (origin != Origin::Received && !is_abandoned);
        let mut parcel = match self.private_ending(&case, &citations)? {
            Some(why) if !is_out => Parcel { kept_back: Some(why), ..Parcel::default() },
            // Until a branch is chosen, what the ref lacks may have been erased.
            _ if self.chain.is_undecided() => Parcel::default(),
            _ if !is_out && !was_admitted && self.choice == Choice::Admitted => Parcel::default(),
            _ if origin == Origin::Home
                && let Some(why) = self.unreviewed_text(&case)? =>
            {
                Parcel { kept_back: Some(why), ..Parcel::default() }
            }
            _ => self.contents(id, &citations, forms, is_out, may_add_own)?,
        };
        // A take-back always goes, as another clone may hold the claim even though the ref does not.
        let may_admit = is_out || (parcel.kept_back.is_none() && !self.chain.is_undecided());
        let may_go = |entry: &&ClaimEntry| may_admit || !entry.is_signed_admission();
        let statements = self.statements(case.history.iter().filter(may_go));
        parcel.items.extend(statements);
        Ok(parcel)
    }

    fn statements<'e>(&self, entries: impl Iterator<Item = &'e ClaimEntry>) -> Vec<Packed> {
        let travelling = |signed| {
            // An erasure among a claim's entries has yet to be carried out, should it ever count.
            let item = Packed::statement(signed);
            let item = Packed { is_held: item.subject.is_some(), ..item };
            let statement = (!(self.is_there)(&item)).then(|| self.chain.authenticate(signed).ok())??;
            // An auditor could not check the key of another branch, and such an admission changes nothing.
            let is_needless = self.choice == Choice::Named
                && matches!(statement.act, Some(Act::Admit(_)))
                && !self.chain.keys_ever_of(&statement.reviewer).any(|key| *key == statement.key);
            (!is_needless).then_some(item)
        };
        entries.filter_map(|entry| entry.action.signed()).filter_map(travelling).collect()
    }

    /// The claim's forms and its evidence. If it `is_out` already, what cannot go does not stop the rest.
    fn contents(
        &self,
        id: ClaimId,
        citations: &[Citation],
        forms: Vec<Packed>,
        is_out: bool,
        may_add_own: bool,
    ) -> Result<Parcel> {
        let withheld = |why: String| Some(Problem::new(Code::ClaimWithheld, format!("{id} was not sent{why}")));
        let (mut parcel, mut going) = (Parcel::default(), Vec::new());
        let cited = self.lacking(Citation::intact(citations).map(|detail| &detail.evidence), may_add_own)?;
        let forms = forms.into_iter().filter(|form| !(self.is_there)(form)).map(|form| (None, form));
        for (record, item) in forms.chain(cited.into_iter().map(|(record, item)| (Some(record.id()), item))) {
            let holder = item.subject.unwrap_or(Subject::Claim(id));
            if let Some(finding) = findings_in(&item.json, &self.not_secrets).first() {
                let hint = Hint::terminal("rotate it, then run", format!("erase {holder}"));
                parcel.kept_back = withheld(format!(": {holder} holds a secret (rule {})", finding.rule))
                    .map(|problem| problem.hint(hint));
            } else if !item.is_within_limits() {
                parcel.kept_back = withheld(": it or its evidence is over the limit of 16 MiB for one item".into());
            } else {
                going.extend(record);
                parcel.items.push(item);
            }
        }
        if parcel.kept_back.is_some() && !is_out {
            return Ok(Parcel { items: Vec::new(), ..parcel });
        }

        let later = Citation::intact(citations)
            .flat_map(|detail| &detail.later)
            .filter(|later| later.relation != Relation::Retried);
        for (record, mut item) in self.lacking(later.flat_map(LaterRecord::forms), may_add_own)? {
            if findings_in(&item.json, &self.not_secrets).is_empty() {
                going.push(record.id());
            } else {
                item = Packed { is_held: false, ..Packed::record(&masked(&record.sealed, &[]).into()) };
            }
            // A claim must not go without something that takes it out of context.
            if !item.is_within_limits() {
                let why = format!(" in full: {} is over the limit of 16 MiB; withdraw the claim", record.id());
                return Ok(Parcel { kept_back: withheld(why), ..Parcel::default() });
            }
            parcel.items.extend(Some(item).filter(|item| !(self.is_there)(item)));
        }
        self.settled.borrow_mut().extend(going);
        let is_whole = citations.iter().all(|citation| !citation.is_missing());
        Ok(Parcel { is_settled: is_whole && parcel.kept_back.is_none(), ..parcel })
    }

    /// Those of these records, and of the open forms that they need, which the other side lacks and may have.
    fn lacking<'e>(
        &self,
        records: impl Iterator<Item = &'e Evidence>,
        may_add_own: bool,
    ) -> Result<Vec<(Evidence, Packed)>> {
        let mut lacking = Vec::new();
        for record in records {
            if self.settled.borrow().contains(&record.id())
                || (!may_add_own && self.store.origin(record.id())? == Origin::Home)
            {
                continue;
            }
            let count = lacking.len();
            for form in self.open_form(record)?.into_iter().chain([record.clone()]) {
                let item = Packed::record(&form);
                if !(self.is_there)(&item) {
                    lacking.push((form, item));
                }
            }
            if lacking.len() == count {
                self.settled.borrow_mut().insert(record.id());
            }
        }
        Ok(lacking)
    }

    /// A resolution is taken only beside an open form of its decision. One that has never left goes only with a
    /// resolution of the ledger's own, which says all that it does.
    fn open_form(&self, record: &Evidence) -> Result<Option<Evidence>> {
        let Some(event) = record.resolves() else { return Ok(None) };
        let (is_own, mut forms) = (self.store.is_own(record.id())?, Vec::new());
        for form in self.store.first_records_of_event(event, MAX_COMPARED)? {
            let is_home = self.store.origin(form.id())? == Origin::Home;
            let is_resolved = record.compare(&form) == Comparison::Resolves;
            if form.resolves().is_none() && (!is_home || (is_own && is_resolved)) {
                forms.push(((!is_resolved, is_home), form));
            }
        }
        Ok(forms.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, form)| form))
    }

    /// Words in a claim that has never left, which nobody has decided to publish.
    fn unreviewed_text(&self, case: &Case) -> Result<Option<Problem>> {
        let (id, claim) = (case.id, &case.forms[0]);
        if let Some(original) = self.docket.judge().unseen_erasure(case)? {
            let message = format!(
                "{id} was not sent: it was amended from {original}, which has been erased since; erase it too, or admit \
                 it again if it repeats nothing that had to go"
            );
            return Ok(Some(Problem::new(Code::ClaimWithheld, message)));
        }
        let is_reviewed = case.was_ever_admitted() || self.choice == Choice::Named;
        Ok(claim.quotes.iter().find(|quote| !is_reviewed && !self.committed.hold(quote)).map(|quote| {
            let message = format!(
                "{id} was not sent: it quotes lines of {} that HEAD lacks; commit them, or have it \
                 reviewed in this clone",
                excerpt(&quote.path)
            );
            Problem::new(Code::QuoteNotCommitted, message)
        }))
    }

    /// Something that keeps the claim out of context here, and that no other ledger would believe.
    fn private_ending(&self, case: &Case, citations: &[Citation]) -> Result<Option<Problem>> {
        let stays = |why| Some(Problem::new(Code::Skipped, format!("{} stays in this ledger: {why}", case.id)));
        if case.has_unsigned_take_back() {
            return Ok(stays("it ended before the team began; repeat that review to sign it"));
        }
        for subject in erased_events(self.store, citations)? {
            if !is_erased_for_all(self.store, self.chain, subject)? {
                return Ok(stays("no member has signed an erasure that touches its evidence; repeat it to sign it"));
            }
        }
        Ok(None)
    }
}

/// The erased events that a claim cites, or that overtook its evidence.
pub(super) fn erased_events(store: &Store, citations: &[Citation]) -> Result<HashSet<Subject>> {
    let cited = citations.iter().filter(|citation| citation.erased.is_some()).map(|citation| citation.id);
    let overtaking = Citation::intact(citations).flat_map(|detail| &detail.erased_later).map(|later| later.evidence);
    let mut subjects = HashSet::new();
    for id in cited.chain(overtaking) {
        let entries = store.erasures_of_receipt(id)?;
        subjects.extend(entries.iter().filter_map(LedgerEntry::erasure).map(|erasure| erasure.subject_ref));
    }
    Ok(subjects)
}
