//! Evaluating a claim, and reviewing it.

use std::collections::HashSet;

use serde::Serialize;

use super::case::check_known;
use super::checks::{self, Check};
use super::copies::{TakeBack, inherited};
use super::prompt::describe;
use super::read::Judged;
use super::retire;
use super::reviewer::{Acting, Reviewer, Step, forbidden, written};
use super::rules::Rules;
use super::rulings::successor_in;
use super::state::ClaimState;
use crate::canonical::{ClaimId, EvidenceId};
use crate::import::SessionStore;
use crate::ledger::{LaterRecord, Ledger, Store, Writer};
use crate::problem::{Code, Result};
use crate::record::{
    Act, Admission, ClaimAction, ClaimEntry, EntryKind, IdentityBasis, Relation, ReviewDecision, ReviewOutcome,
    SignedStatement, Time, findings_in, masked,
};
use crate::text::cut_short;

const MAX_SUMMARY_BYTES: usize = 400;

/// One decision on one or more claims. Start from [`Review::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Review {
    /// The claims. Either all of them are reviewed, or none.
    pub claims: Vec<ClaimId>,
    /// What is decided.
    pub decision: ReviewDecision,
    /// The reviewer's reasons. Only a plain admission does without.
    pub note: Option<String>,
    /// Later records in spite of which the claims are admitted.
    pub despite: Vec<EvidenceId>,
    /// Claims that give way to the one claim that is admitted, besides the claim that it revises.
    pub supersedes: Vec<ClaimId>,
}

/// The two entries of a review. For a review that was made in another ledger, both are its `statement_received` entry.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reviewed {
    /// The `human_reviewed` entry.
    pub review: ClaimEntry,
    /// The admission, rejection or request for changes.
    pub result: ClaimEntry,
    /// The claims that gave way to this one in the same act.
    pub superseded: Vec<ClaimId>,
}

/// What one step of a review came to.
enum Recorded {
    Review(Box<Reviewed>),
    Supersession(Box<ClaimEntry>),
}

impl Ledger {
    /// Runs the checks and records what they found.
    pub fn evaluate(&self, claim: ClaimId) -> Result<ClaimEntry> {
        self.write(|writer| {
            let rules = Rules::of(self, writer.store())?;
            let judged = unerased(writer.store(), claim, &rules)?;
            append(writer, claim, evaluation(&judged, &rules, &judged.assessment.checks))
        })
    }

    /// Records a human's decision on one claim. It is short for [`Reviewer::review`].
    pub fn review(
        &self,
        claim: ClaimId,
        decision: ReviewDecision,
        reviewer: &str,
        note: Option<&str>,
    ) -> Result<Reviewed> {
        let review = Review { note: note.map(Into::into), ..Review::new([claim], decision) };
        Ok(Reviewer::named(reviewer).review(self, &review)?.remove(0))
    }
}

impl Reviewer {
    /// Records a decision on each claim. Admitting a revision supersedes the claim that it revises, unless that has ended.
    /// Repeating the decision that stands writes nothing, and so does a refusal.
    pub fn review(&self, ledger: &Ledger, review: &Review) -> Result<Vec<Reviewed>> {
        if review.decision == ReviewDecision::Admit {
            ledger.warn(SessionStore::catch_up(ledger)?);
        }
        let record = |writer: &mut Writer, acting: &Acting<'_>, act, signed| match act {
            Act::Supersede { .. } => {
                retire::record(writer, acting, act, signed).map(|entry| Recorded::Supersession(entry.into()))
            }
            _ => record(writer, acting, act, signed).map(|reviewed| Recorded::Review(reviewed.into())),
        };
        let mut reviews = Vec::<Reviewed>::new();
        for recorded in self.perform(ledger, |store, acting| review.plan(store, acting), record)?.0 {
            match recorded {
                Recorded::Review(reviewed) => reviews.push(*reviewed),
                Recorded::Supersession(entry) => {
                    if let Some(by) = reviews.iter_mut().find(|by| Some(by.result.claim_id()) == successor_in(&entry)) {
                        by.superseded.push(entry.claim_id());
                    }
                }
            }
        }
        Ok(reviews)
    }
}

impl Review {
    /// A review with no note.
    pub fn new(claims: impl IntoIterator<Item = ClaimId>, decision: ReviewDecision) -> Self {
        Self { claims: Vec::from_iter(claims), decision, note: None, despite: Vec::new(), supersedes: Vec::new() }
    }

    fn plan(&self, store: &Store, acting: &Acting<'_>) -> Result<Vec<Step<Recorded>>> {
        let mut claims = Vec::<Judged>::new();
        for &id in &self.claims {
            if claims.iter().all(|judged| judged.case.id() != id) {
                claims.push(open_to(store, id, acting)?);
            }
        }
        self.check_despite(&claims)?;
        let is_admission = self.decision == ReviewDecision::Admit;
        if !self.supersedes.is_empty() && (!is_admission || claims.len() != 1) {
            return Err(forbidden("--supersedes is for admitting one claim"));
        }
        let (mut steps, mut replacements, mut replaced) = (Vec::new(), Vec::new(), HashSet::new());
        for judged in &claims {
            let (claim, step) = (judged.claim(), self.step(store, judged, acting.rules)?);
            let is_new_admission = is_admission && matches!(step, Step::Record(..));
            let revised = claim.revises.filter(|earlier| is_new_admission && *earlier != claim.id);
            self.supersedes.iter().try_for_each(|old| check_known(store, *old))?;
            for old in revised.iter().chain(&self.supersedes).filter(|old| replaced.insert(**old)) {
                replacements.extend(retire::replacement(store, *old, claim.id, self.note.as_deref(), acting)?);
            }
            steps.push(step.map(|reviewed| Recorded::Review(reviewed.into())));
        }
        steps.extend(replacements);
        Ok(steps)
    }

    pub(super) fn check_despite(&self, claims: &[Judged]) -> Result<()> {
        let is_idle = |id: &&EvidenceId| {
            self.decision != ReviewDecision::Admit
                || claims.iter().all(|judged| passed_over(judged, &[**id]).is_empty())
        };
        if let Some(id) = self.despite.iter().find(is_idle) {
            return Err(forbidden(format!(
                "--despite is for admitting, and for a record that overtakes the claim's evidence, which {id} does not"
            )));
        }
        Ok(())
    }

    pub(super) fn step(&self, store: &Store, judged: &Judged, rules: &Rules) -> Result<Step<Reviewed>> {
        let (Judged { case, assessment, .. }, form) = (judged, judged.claim());
        let (claim, note, rulings) = (form.id, written(self.note.as_deref()), &assessment.rulings);
        let (kind, verb) = match self.decision {
            ReviewDecision::Admit => (EntryKind::Admitted, "Admit"),
            ReviewDecision::Reject => (EntryKind::Rejected, "Reject"),
            ReviewDecision::RequestChanges => (EntryKind::RevisionRequested, "Request changes to"),
        };
        let standing = match assessment.holding.first() {
            Some(admitted) if kind == EntryKind::Admitted && assessment.state == ClaimState::Admitted => {
                case.history.iter().find(|entry| entry.id() == admitted.entry)
            }
            _ => standing_take_back(judged, kind, rules),
        };
        if let Some(result) = standing {
            let is_review =
                |entry: &&ClaimEntry| outcome(result).is_some_and(|outcome| outcome.review_ref == entry.id());
            return Ok(Step::Done(Reviewed {
                review: case.history.iter().find(is_review).unwrap_or(result).clone(),
                result: result.clone(),
                superseded: Vec::new(),
            }));
        }
        let is_final = |entry: &&ClaimEntry| {
            [EntryKind::Rejected, EntryKind::RevisionRequested, EntryKind::Withdrawn].contains(&entry.action.kind())
        };
        if let Some(ending) = case.history.iter().find(is_final).filter(|_| !rulings.take_backs.contains(&kind)) {
            let ended = if outcome(ending).is_some() { ending.to_string() } else { assessment.state.to_string() };
            return Err(forbidden(format!(
                "{claim} was {ended}, which is final; propose a new claim, or bring it back with `proofpress amend`"
            )));
        }

        let mut lines = describe(verb, judged);
        let act = match self.decision {
            ReviewDecision::Reject => Act::Reject { claim, note },
            ReviewDecision::RequestChanges => Act::RequestChanges { claim, note },
            ReviewDecision::Admit => {
                let despite = passed_over(judged, &self.despite);
                let failures = checks::failures(&checks::run(case, form, rulings.superseded_by, &despite, rules));
                if let Some(why) = failures.or_else(|| judged.required_action.clone().filter(|_| rulings.is_in_doubt)) {
                    return Err(forbidden(format!("{claim} cannot be admitted: {why}")));
                }
                lines.extend(despite.iter().map(|id| format!("  despite: {id}")));
                let take_backs = inherited(store, form, rules)?;
                let is_news = |act: &&TakeBack| !act.is_erasure && rulings.overrides().all(|seen| seen != act.digest);
                if let Some(TakeBack { claim, summary, .. }) =
                    take_backs.iter().find(is_news).filter(|_| note.is_none())
                {
                    return Err(forbidden(format!(
                        "{claim} was {}; bringing it back needs a note, so say why with --note",
                        cut_short(summary, MAX_SUMMARY_BYTES)
                    )));
                }
                lines.extend(take_backs.iter().map(|act| format!("  overrides: {} was {}", act.claim, act.summary)));
                let overrides = form.original().map(|_| take_backs.iter().map(|act| act.digest).collect());
                let (claim_digest, evidence_digests, policy_digest) =
                    (form.digest, case.evidence_digests(), rules.policy_digest);
                Act::Admit(Admission { claim, claim_digest, evidence_digests, policy_digest, note, despite, overrides })
            }
        };
        Step::record(act, lines)
    }
}

/// Those of `despite` that overtake the claim's evidence, each in all of its forms, sorted.
fn passed_over(judged: &Judged, despite: &[EvidenceId]) -> Vec<EvidenceId> {
    let mut ids = Vec::new();
    for cited in judged.case.evidence() {
        let named = |later: &&LaterRecord| {
            later.relation != Relation::Retried && later.forms().any(|form| despite.contains(&form.id()))
        };
        for form in cited.later.iter().filter(named).flat_map(LaterRecord::forms) {
            // A record with a secret reaches other clones masked, under another id.
            let as_sent =
                (!findings_in(&form.sealed.json, &[]).is_empty()).then(|| masked(&form.sealed, &[]).evidence_id);
            ids.extend([form.id()].into_iter().chain(as_sent));
        }
        ids.extend(cited.erased_later.iter().map(|later| later.evidence).filter(|id| despite.contains(id)));
    }
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The entry of a take-back that needs no repeating. In a team an unsigned one does, since repeating it signs it.
pub(super) fn standing_take_back<'a>(judged: &'a Judged, kind: EntryKind, rules: &Rules) -> Option<&'a ClaimEntry> {
    let rulings = &judged.assessment.rulings;
    let standing = if rules.team.is_some() { &rulings.signed_take_backs } else { &rulings.take_backs };
    judged.case.history.iter().rfind(|entry| standing.contains(&kind) && entry.action.kind() == kind)
}

fn outcome(entry: &ClaimEntry) -> Option<&ReviewOutcome> {
    match &entry.action {
        ClaimAction::Admitted(outcome) | ClaimAction::Rejected(outcome) | ClaimAction::RevisionRequested(outcome) => {
            Some(outcome)
        }
        _ => None,
    }
}

pub(super) fn record(
    writer: &mut Writer,
    acting: &Acting<'_>,
    act: Act,
    signed: Option<SignedStatement>,
) -> Result<Reviewed> {
    let (claim, decision, note, despite, overrides) = match act {
        Act::Admit(Admission { claim, note, despite, overrides, .. }) => {
            (claim, ReviewDecision::Admit, note, despite, overrides)
        }
        Act::Reject { claim, note } => (claim, ReviewDecision::Reject, note, Vec::new(), None),
        Act::RequestChanges { claim, note } => (claim, ReviewDecision::RequestChanges, note, Vec::new(), None),
        _ => unreachable!("a review plans no other act"),
    };
    let (rules, reviewer) = (acting.rules, acting.reviewer.to_owned());
    let judged = unerased(writer.store(), claim, rules)?;
    let checks = checks::run(&judged.case, judged.claim(), judged.assessment.rulings.superseded_by, &despite, rules);
    append(writer, claim, evaluation(&judged, rules, &checks))?;

    let (claim_digest, policy_digest, identity_basis) =
        (judged.claim().digest, rules.policy_digest, IdentityBasis::of(signed.as_ref()));
    let review = ClaimAction::Reviewed {
        decision,
        reviewer: reviewer.clone(),
        identity_basis,
        note,
        claim_digest,
        policy_digest,
        despite,
        overrides: overrides.unwrap_or_default(),
        signed,
    };
    let review = append(writer, claim, review)?;
    let evidence_digests = judged.case.evidence_digests();
    let outcome = ReviewOutcome { review_ref: review.id(), reviewer, claim_digest, evidence_digests, policy_digest };
    let result = match decision {
        ReviewDecision::Admit => ClaimAction::Admitted(outcome),
        ReviewDecision::Reject => ClaimAction::Rejected(outcome),
        ReviewDecision::RequestChanges => ClaimAction::RevisionRequested(outcome),
    };
    Ok(Reviewed { review, result: append(writer, claim, result)?, superseded: Vec::new() })
}

pub(super) fn unerased(store: &Store, id: ClaimId, rules: &Rules) -> Result<Judged> {
    Judged::load(store, id, rules)
        .map_err(|problem| if problem.code == Code::Erased { forbidden(problem.message) } else { problem })
}

/// A claim that this reviewer may pass judgement on.
pub(super) fn open_to(store: &Store, id: ClaimId, acting: &Acting<'_>) -> Result<Judged> {
    let judged = unerased(store, id, acting.rules)?;
    let state = judged.assessment.state;
    if acting.seen.is_some_and(|seen| seen != (judged.claim().digest, state)) {
        return Err(forbidden(format!("{id} has changed since it was shown, and is now {state}; look at it again")));
    }
    match acting.rules.policy.objection_to(acting.reviewer, Some(&judged.claim().proposer)) {
        Some(objection) => Err(forbidden(objection)),
        None => Ok(judged),
    }
}

pub(super) fn append(writer: &mut Writer, claim: ClaimId, action: ClaimAction) -> Result<ClaimEntry> {
    let entry = ClaimEntry::new(claim, Time::now()?, action);
    writer.append_claim_entry(&entry).map(|()| entry)
}

fn evaluation(judged: &Judged, rules: &Rules, checks: &[Check]) -> ClaimAction {
    ClaimAction::Evaluated {
        claim_digest: judged.claim().digest,
        policy_digest: rules.policy_digest,
        checks: checks.iter().map(|check| (check.name.into(), check.failure.is_none())).collect(),
        eligible: checks.iter().all(|check| check.failure.is_none()),
    }
}
