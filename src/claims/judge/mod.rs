//! The one place that knows what an admission, a take-back and a line of versions mean. It has no input or output.
//!
//! A [`Case`] is what has been said of one claim, and a [`Line`] is the cases that are versions of one rule. From these and
//! the claim's evidence the [`Judge`] reaches a [`Verdict`], or says what an act would do to the other versions. Nothing
//! here depends on the order of entries.

mod case;
mod checks;
mod line;
mod policy;
mod state;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::{BTreeSet, HashSet};

pub use case::TakeBack;
pub(crate) use case::{Case, Ending};
pub(crate) use checks::Overtaking;
pub use checks::{Check, Checks, Citation, Failure};
use line::{Inheritance, Link};
pub(crate) use line::{Line, Links, Records};
pub(crate) use policy::{Policy, Rules};
use serde::Serialize;
pub use state::ClaimState;
pub use verdict::Reason;
pub(crate) use verdict::{Footing, StandIn, Verdict, Withdrawal};

use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::Result;
use crate::record::{Claim, Ends, Instant, Quote, Relation};

/// What admitting a claim does to the other versions.
#[derive(Serialize)]
pub(crate) struct Consequences {
    pub(crate) superseded: Vec<ClaimId>,
    /// The take-backs that the admission lists: those that a copy inherits, and those of the versions that it wins over.
    pub(crate) overrides: Vec<TakeBack>,
    /// Why the reviewer has to explain themselves, if they do.
    #[serde(skip)]
    pub(crate) needs_note: Option<Unexplained>,
}

pub(crate) enum Unexplained {
    BringsBack(TakeBack),
    SettlesRivalry(ClaimId),
    /// It revises a claim that this ledger lacks, so nothing says what it is to replace.
    RevisesUnknown(ClaimId),
}

/// What needs a person although the claim's state does not show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Concern {
    UnsignedTakeBack,
    /// It cites evidence that clones hold in forms that really differ.
    Contradicted,
    LostEvidence,
    HasRival,
    /// Another admitted claim is a version of it, by links that do not count.
    HasTwin,
    /// It and its successor have superseded each other, so neither is in context.
    InCircle,
    /// It was sent back, and no claim revises it.
    Unanswered,
}

/// Those of one claim.
type Quotes = Vec<Quote>;

#[derive(Clone, Copy)]
pub(crate) struct Judge<'a>(pub(crate) &'a dyn Records);

impl Judge<'_> {
    pub(crate) fn line(self, id: ClaimId, links: Links) -> Result<Line> {
        Line::around(self.0, id, links, &[])
    }

    /// The case must be [known](Case::is_known).
    pub(crate) fn verdict(self, case: &Case) -> Result<Verdict> {
        let (rules, form) = (self.0.rules(), case.form(self.0.rules().now));
        let (failures, despite, to_override, rivals, reviewers) = Default::default();
        let verdict = Verdict {
            stand_in: None,
            is_in_reserve: false,
            ever_admitted_by: case.admissions.iter().map(|admitted| admitted.reviewer.clone()).collect(),
            id: case.id,
            claim: form.cloned(),
            state: ClaimState::NeedsReview,
            successor: case.successors().min(),
            is_in_doubt: case.is_in_doubt,
            admission: None,
            withdrawal: self.withdrawal(case)?,
            failures,
            despite,
            to_override,
            rivals,
            reviewers,
        };
        let (Some(form), None) = (form, case.ending(form, rules.now)) else {
            let ended = Verdict { state: case.ending(form, rules.now).unwrap_or(ClaimState::Erased), ..verdict };
            return self.with_reserve(case, ended);
        };
        self.on_its_merits(case, form, verdict)
    }

    /// A superseded version may still be in force wherever its own code is, and not that of a newer one.
    fn with_reserve(self, case: &Case, ended: Verdict) -> Result<Verdict> {
        let Some((form, (newest, ahead))) = ended.claim.clone().zip(self.newer_versions(case)?) else {
            return Ok(ended);
        };
        let ended = Verdict { is_in_reserve: true, ..ended };
        let (own, newest) = (self.on_its_merits(case, &form, ended.clone())?, self.verdict(&*self.0.case(newest)?)?);
        let Some(newest) = newest.admitted().filter(|_| own.admission.is_some()) else { return Ok(ended) };
        let stand_in = StandIn { newest: newest.id, newer_quotes: [ahead, vec![newest.quotes.clone()]].concat() };
        Ok(Verdict { state: ClaimState::Superseded, stand_in: Some(stand_in), ..own })
    }

    /// For a version in reserve, the newest one and the quotes of those that would stand in ahead of it.
    fn newer_versions(self, case: &Case) -> Result<Option<(ClaimId, Vec<Quotes>)>> {
        let now = self.0.rules().now;
        if !case.is_outgrown() || !case.has_admission() || case.form(now).is_none_or(|form| form.is_expired(now)) {
            return Ok(None);
        }
        let line = self.line(case.id, Links::Counting)?;
        let quotes =
            |ahead: Vec<&Case>| ahead.iter().filter_map(|case| Some(case.forms.first()?.quotes.clone())).collect();
        Ok(line
            .ahead_of(case.id)
            .filter(|(newest, _)| !newest.has_ended(now))
            .map(|(newest, ahead)| (newest.id, quotes(ahead))))
    }

    /// Fills in a verdict from the claim's admissions and checks.
    fn on_its_merits(self, case: &Case, form: &Claim, mut verdict: Verdict) -> Result<Verdict> {
        let rules = self.0.rules();
        // Each admission is judged alone, and one is enough.
        let citations = self.0.citations(form)?;
        let digests = || Citation::intact(&citations).map(|cited| (cited.evidence.id(), cited.evidence.digest()));
        let mut tried = Vec::new();
        for admitted in &case.admissions {
            let terms = &admitted.terms;
            if let Some(form) =
                case.forms.iter().find(|form| form.digest == terms.claim_digest && !form.is_expired(rules.now))
            {
                let failures = Failure::of_evidence(&citations, &terms.despite, &rules.policy);
                let holds = failures.is_empty()
                    && terms.policy_digest == rules.policy_digest
                    && digests().eq(terms.evidence_digests.clone());
                tried.push((holds, form, failures, admitted));
            }
        }
        tried.sort_by_key(|(holds, form, failures, admitted)| {
            (!holds, form.digest, !failures.is_empty(), &admitted.reviewer, &admitted.terms.despite)
        });
        let Some((holds, form, failures, admitted)) = tried.first().cloned() else {
            verdict.failures = Failure::of_evidence(&citations, &[], &rules.policy);
            let is_blocked = case.is_in_doubt || !verdict.failures.is_empty();
            return Ok(Verdict {
                state: if is_blocked { ClaimState::Blocked } else { ClaimState::NeedsReview },
                ..verdict
            });
        };

        (verdict.claim, verdict.failures, verdict.despite) =
            (Some(form.clone()), failures, admitted.terms.despite.clone());
        verdict.to_override = Inheritance::of(self.0, case)?.unseen;
        if !case.is_superseded() {
            verdict.rivals = self.line(case.id, Links::Counting)?.rivals(case.id);
        }
        if !holds || case.is_in_doubt || !verdict.to_override.is_empty() || !verdict.rivals.is_empty() {
            return Ok(Verdict { state: ClaimState::Unresolved, ..verdict });
        }
        let holding = tried.iter().filter(|(holds, other, ..)| *holds && other.digest == form.digest);
        verdict.reviewers = holding.map(|(.., admitted)| admitted.reviewer.clone()).collect();
        verdict.reviewers.dedup();
        Ok(Verdict { state: ClaimState::Admitted, admission: Some(admitted.clone()), ..verdict })
    }

    /// What each check but that of the quotes finds, whatever the state.
    pub(crate) fn failures(
        self,
        case: &Case,
        form: &Claim,
        citations: &[Citation],
        despite: &[EvidenceId],
    ) -> Vec<Failure> {
        let mut failures = Failure::of_evidence(citations, despite, &self.0.rules().policy);
        failures.extend(form.is_expired(self.0.rules().now).then_some(Failure::Expired));
        failures.extend(case.successors().min().map(Failure::Superseded));
        failures
    }

    /// Agents are not told of a withdrawal that an admission has overridden. A title reaches them only if an admission
    /// counts, or a present member has withdrawn one that once did.
    fn withdrawal(self, case: &Case) -> Result<Option<Withdrawal>> {
        let mut told: Vec<_> = case.take_backs.iter().filter(|act| act.ending == Ending::Withdrawn).collect();
        if !told.is_empty() {
            let overridden: HashSet<_> =
                self.line(case.id, Links::Counting)?.versions().flat_map(Case::overrides).collect();
            told.retain(|act| !overridden.contains(&act.digest));
        }
        let note = told.iter().filter_map(|act| act.note.as_deref()).min();
        let was_relied_on = case.has_admission() || note.is_some() && case.was_ever_admitted();
        Ok((was_relied_on && !told.is_empty()).then(|| Withdrawal {
            note: note.unwrap_or("No present member has said why.").into(),
            micros: told.iter().filter_map(|act| act.at).max().map(Instant::micros),
        }))
    }

    pub(crate) fn concerns(self, case: &Case, verdict: &Verdict) -> Result<Vec<Concern>> {
        let is_contradicted = |failure: &Failure| matches!(failure, Failure::Overtaken { first, .. } if first.iter().any(|later| later.1 == Relation::Contradicted));
        let is_lost = |failure: &Failure| matches!(failure, Failure::EvidenceAltered(_) | Failure::EvidenceMissing(_));
        let concerns = [
            (Concern::UnsignedTakeBack, self.0.rules().team.is_some() && case.has_unsigned_take_back()),
            (Concern::Contradicted, verdict.failures.iter().any(is_contradicted)),
            (Concern::LostEvidence, verdict.failures.iter().any(is_lost)),
            (Concern::HasRival, !verdict.rivals.is_empty()),
            (Concern::HasTwin, verdict.admitted().is_some() && self.line(case.id, Links::All)?.in_force().count() > 1),
            (Concern::InCircle, self.is_in_circle(case)?),
            (Concern::Unanswered, verdict.state == ClaimState::NeedsRevision && self.0.naming(case.id)?.is_empty()),
        ];
        Ok(concerns.into_iter().filter_map(|(concern, applies)| applies.then_some(concern)).collect())
    }

    fn is_in_circle(self, case: &Case) -> Result<bool> {
        // A circle has a step to an older claim, so a long line that only goes forward is never walked.
        let age = |case: &Case| (case.forms.iter().map(|form| form.created_at.instant()).min(), case.id);
        for successor in case.successors() {
            if age(&*self.0.case(successor)?) < age(case) {
                let line = self.line(case.id, Links::Counting)?;
                let is_left_so = |other: &Case| other.is_superseded() && other.objections().next().is_none();
                return Ok(case.has_admission() && is_left_so(case) && line.after(case.id).into_iter().all(is_left_so));
            }
        }
        Ok(false)
    }

    /// What admitting this form does. The claims in `replaced` bring their lines into its own.
    pub(crate) fn consequences(self, form: &Claim, replaced: &[ClaimId]) -> Result<Consequences> {
        let (id, now, case) = (form.id, self.0.rules().now, self.0.case(form.id)?);
        let linked =
            |ids: &[ClaimId]| -> Vec<Link> { ids.iter().copied().chain(form.revises).map(|old| (old, id)).collect() };
        let named = linked(replaced);
        let whole = Line::around(self.0, id, Links::All, &named)?;
        let gives_way = |other: &&Case| {
            let is_named = named.contains(&(other.id, id)) && other.is_known();
            // An amendment's original gives way even if it has ended, which is how it is brought back.
            let is_original = form.original() == Some(other.id) && !other.forms.is_empty() && !case.was_ever_admitted();
            other.id != id && (is_original || (is_named || other.has_admission()) && !other.has_ended(now))
        };
        let mut superseded: BTreeSet<_> = whole.versions().filter(gives_way).map(|other| other.id).collect();

        let counting =
            whole.versions().filter(|old| superseded.contains(&old.id) && old.has_admission()).map(|old| old.id);
        let after = Line::around(self.0, id, Links::Counting, &linked(&counting.collect::<Vec<_>>()))?;
        let Inheritance { mut take_backs, unseen } = Inheritance::of(self.0, &case)?;
        let ended: Vec<_> = after.contenders(id).filter(|other| !superseded.contains(&other.id)).collect();
        for other in ended {
            // An expiry is no act that could be overridden.
            superseded.extend(other.take_backs.is_empty().then_some(other.id));
            take_backs.extend(other.objections().cloned());
        }
        take_backs.sort_unstable_by_key(|act| act.digest);
        take_backs.dedup_by_key(|act| act.digest);

        let rivals = if case.has_admission() { self.line(id, Links::Counting)?.rivals(id) } else { Vec::new() };
        let [earlier, _] = whole.neighbours(id, |other| !other.was_ever_admitted());
        let unknown =
            earlier.iter().find(|other| !other.is_known()).filter(|_| replaced.is_empty() && !case.was_ever_admitted());
        let needs_note = (unseen.into_iter().next().map(Unexplained::BringsBack))
            .or(rivals.first().copied().map(Unexplained::SettlesRivalry))
            .or(unknown.map(|other| Unexplained::RevisesUnknown(other.id)));
        Ok(Consequences { superseded: Vec::from_iter(superseded), overrides: take_backs, needs_note })
    }

    /// The version that has taken a superseded claim's place, unless every later one has ended too.
    pub(crate) fn todays_version(self, id: ClaimId) -> Result<Option<ClaimId>> {
        Ok(self.line(id, Links::All)?.in_force().map(|case| case.id).find(|other| *other != id))
    }

    /// The version to amend instead, if this one has been superseded. One in reserve may be amended on a branch that lacks
    /// the code of today's.
    pub(crate) fn bars_amendment(self, verdict: &Verdict, holds: impl Fn(&Quote) -> bool) -> Result<Option<ClaimId>> {
        let today = if verdict.successor.is_some() { self.todays_version(verdict.id)? } else { None };
        let Some(id) = today.filter(|_| verdict.is_in_reserve) else { return Ok(today) };
        Ok(today
            .filter(|_| self.0.case(id).is_ok_and(|case| case.forms.iter().all(|form| form.quotes.iter().all(&holds)))))
    }

    /// How little an amendment has to end of a version that gives way to its copy. `has_changed` says whether the reviewer's
    /// work tree lacks a version's quotes.
    pub(crate) fn ends(
        self,
        old: &Claim,
        original: &Verdict,
        copy: &Claim,
        has_changed: impl Fn(&Claim) -> bool,
    ) -> Result<Option<Ends>> {
        let keeps_statement = original.claim.as_ref().is_some_and(|was| was.statement == copy.statement);
        let (case, follows_code) = (self.0.case(old.id)?, original.claim.as_ref().is_some_and(&has_changed));
        if copy.quotes.is_empty() || case.objections().next().is_some() {
            return Ok(None);
        }
        // A version in reserve is amended on an old branch, which says nothing against the newer one.
        let is_followed = old.id == original.id || original.is_in_reserve && (keeps_statement || follows_code);
        if is_followed && has_changed(old) && case.has_admission() {
            return Ok(Some(Ends::WhereCodeChanged));
        }
        // An earlier release does not understand the key, so it is left out where it would keep nothing in force.
        let keeps_any = self.line(old.id, Links::Counting)?.before(old.id).iter().any(|earlier| earlier.is_outgrown());
        Ok((old.id == original.id && keeps_statement && keeps_any).then_some(Ends::OnlyItself))
    }

    /// The earlier versions that would keep the words of these claims if they alone were erased.
    pub(crate) fn left_with_same_words(self, erased: &[ClaimId]) -> Result<Vec<ClaimId>> {
        let (mut all, mut done) = (erased.to_vec(), 0);
        while let Some(&id) = all.get(done) {
            let (case, line) = (self.0.case(id)?, self.line(id, Links::All)?);
            for earlier in line.before(id) {
                let repeats =
                    |(one, other): (&Claim, &Claim)| one.title == other.title || one.statement == other.statement;
                all.extend(
                    (!all.contains(&earlier.id) && earlier.forms.first().zip(case.forms.first()).is_some_and(repeats))
                        .then_some(earlier.id),
                );
            }
            done += 1;
        }
        Ok(all.split_off(erased.len()))
    }

    /// The other versions that erasing this one bears on: the later ones, and any that it becomes a rival of.
    pub(crate) fn affected_by_erasing(self, id: ClaimId) -> Result<Vec<ClaimId>> {
        let (line, case) = (self.line(id, Links::All)?, self.0.case(id)?);
        let (earlier, later) = (line.before(id), line.after(id));
        let is_beside =
            |other: &&Case| case.has_admission() && earlier.iter().chain(&later).all(|known| known.id != other.id);
        let affected = line.in_force().filter(is_beside).chain(later.iter().copied());
        Ok(affected.filter(|other| other.id != id && !other.forms.is_empty()).map(|other| other.id).collect())
    }

    /// The supersessions that keep a line whole when these claims are erased. An erased version loses its own links, so
    /// two in a row would hide a take-back of an earlier version from the later ones.
    pub(crate) fn bridges(self, erased: &[ClaimId]) -> Result<BTreeSet<Link>> {
        let (mut bridges, is_gone) =
            (BTreeSet::new(), |case: &Case| case.erased.is_some() || erased.contains(&case.id));
        for &id in erased {
            let line = self.line(id, Links::Counting)?;
            let [earlier, later] = line.neighbours(id, is_gone);
            for from in earlier.iter().filter(|from| !is_gone(from) && from.has_admission() && from.is_superseded()) {
                let is_new = |to: &ClaimId| *to != from.id && from.successors().all(|by| by != *to);
                bridges.extend(later.iter().map(|to| to.id).filter(is_new).map(|to| (from.id, to)));
            }
        }
        Ok(bridges)
    }

    /// Two rivals that only these claims' own entries connect. Erasing them would let both into context unsettled.
    pub(crate) fn parted_by_erasing(self, erased: &[ClaimId]) -> Result<Option<[ClaimId; 2]>> {
        let bridges = Vec::from_iter(self.bridges(erased)?);
        for &id in erased {
            let line = self.line(id, Links::Counting)?;
            for one in line.in_force().map(|case| case.id).filter(|one| !erased.contains(one)) {
                let left = Line::without(self.0, one, Links::Counting, &bridges, erased)?;
                if let Some(rival) = line.rivals(one).into_iter().find(|id| !erased.contains(id) && !left.contains(*id))
                {
                    return Ok(Some([one, rival]));
                }
            }
        }
        Ok(None)
    }

    /// The take-backs of a claim that hold back one of its admitted copies.
    pub(crate) fn holding_back_copies(self, case: &Case) -> Result<Vec<&TakeBack>> {
        let mut unseen = HashSet::new();
        for id in self.0.naming(case.id)? {
            let copy = self.0.case(id)?;
            if copy.was_ever_admitted() {
                unseen.extend(Inheritance::of(self.0, &copy)?.unseen.iter().map(|act| act.digest));
            }
        }
        Ok(case.objections().filter(|act| unseen.contains(&act.digest)).collect())
    }

    /// An erased version whose words this copy may repeat, and of which none of its reviewers knew.
    pub(crate) fn unseen_erasure(self, case: &Case) -> Result<Option<ClaimId>> {
        Ok(Inheritance::of(self.0, case)?.unseen.iter().find(|act| act.ending == Ending::Erased).map(|act| act.claim))
    }
}
