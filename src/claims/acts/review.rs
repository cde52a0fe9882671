//! Evaluating a claim, and reviewing it.

use serde::Serialize;

use super::reviewer::{Acting, Deed, Findings, Plan, Reviewer, Step, append, describe, forbidden, unerased, written};
use crate::base::canonical::{ClaimId, Digest, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::cut_short;
use crate::claims::docket::Docket;
use crate::claims::judge::{
    Case, Checks, Citation, ClaimState, Consequences, Ending, Failure, Links, Reason, Records, Unexplained, Verdict,
};
use crate::claims::projection::Projection;
use crate::evidence::import::SessionStore;
use crate::ledger::{LaterRecord, Ledger};
use crate::record::{Act, Admission, Claim, ClaimEntry, Relation, ReviewDecision, findings_in, masked};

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

/// Runs the checks and records what they found.
pub(crate) fn evaluate(ledger: &Ledger, claim: ClaimId) -> Result<ClaimEntry> {
    ledger.write(|writer| {
        let docket = Docket::of(ledger, writer.store())?;
        let (verdict, form) = unerased(&docket, claim)?;
        let evaluation = findings(&docket, &form, &docket.citations(&form)?, &verdict.despite)?.0.evaluation();
        append(writer, claim, evaluation)
    })
}

impl Reviewed {
    /// The supersessions that a review brings about follow it.
    pub(super) fn from_steps(steps: Vec<Vec<ClaimEntry>>) -> Vec<Self> {
        let mut reviews = Vec::<Self>::new();
        for entries in steps {
            match (entries.as_slice(), reviews.last_mut()) {
                ([review, result], _) => {
                    reviews.push(Self { review: review.clone(), result: result.clone(), superseded: Vec::new() });
                }
                (supersession, Some(last)) => last.superseded.extend(supersession.iter().map(ClaimEntry::claim_id)),
                (_, None) => {}
            }
        }
        reviews
    }
}

impl Review {
    /// A review with no note.
    pub fn new(claims: impl IntoIterator<Item = ClaimId>, decision: ReviewDecision) -> Self {
        Self { claims: Vec::from_iter(claims), decision, note: None, despite: Vec::new(), supersedes: Vec::new() }
    }

    /// Records the decision on each claim. Admitting one supersedes its other versions. Repeating the decision that stands
    /// writes nothing, and so does a refusal.
    pub fn run(&self, ledger: &Ledger, reviewer: &Reviewer) -> Result<Vec<Reviewed>> {
        if self.decision == ReviewDecision::Admit {
            ledger.warn(SessionStore::catch_up(ledger)?);
        }
        let performed = reviewer.perform(ledger, |acting| self.plan(acting).map(Plan::from))?;
        ledger.warn((self.decision == ReviewDecision::Admit).then(|| need_to_upgrade(ledger, &self.claims)).flatten());
        Ok(Reviewed::from_steps(performed.entries))
    }

    fn plan(&self, acting: &Acting<'_>) -> Result<Vec<Step>> {
        let (docket, mut claims, mut seen) = (acting.docket, Vec::new(), std::collections::HashSet::new());
        docket.map_each(&self.claims, |id| {
            claims.extend(seen.insert(id).then(|| acting.open(id)).transpose()?);
            Ok(())
        })?;
        self.check_despite(docket, claims.iter().map(|(_, form)| form))?;
        let is_admission = self.decision == ReviewDecision::Admit;
        if !self.supersedes.is_empty() && (!is_admission || claims.len() != 1) {
            return Err(forbidden("--supersedes is for admitting one claim"));
        }
        let mut steps = Vec::new();
        for (verdict, form) in &claims {
            if is_admission && claims.len() > 1 {
                let line = docket.judge().line(form.id, Links::All)?;
                if let Some(other) = line.versions().find(|other| other.id != form.id && seen.contains(&other.id)) {
                    return Err(forbidden(format!(
                        "{} and {} are versions of one claim; admit only one of them",
                        form.id, other.id
                    )));
                }
            }
            steps.extend(self.steps(acting, verdict, form)?);
        }
        Ok(steps)
    }

    pub(super) fn check_despite<'a>(&self, docket: &Docket<'_>, forms: impl Iterator<Item = &'a Claim>) -> Result<()> {
        let mut idle = self.despite.clone();
        for form in forms.filter(|_| self.decision == ReviewDecision::Admit && !self.despite.is_empty()) {
            let citations = docket.citations(form)?;
            idle.retain(|id| passed_over(&citations, &[*id]).is_empty());
        }
        let refusal = |id| {
            format!(
                "--despite is for admitting, and for a record that overtakes the claim's evidence, which {id} does not"
            )
        };
        idle.first().map_or(Ok(()), |id| Err(forbidden(refusal(id))))
    }

    /// The review of one claim, and then the supersessions that it brings about.
    pub(super) fn steps(&self, acting: &Acting<'_>, verdict: &Verdict, form: &Claim) -> Result<Vec<Step>> {
        let (docket, claim, note) = (acting.docket, form.id, written(self.note.as_deref()));
        let (case, ending) = (docket.case(claim)?, Ending::of_decision(self.decision));
        if let Some(entries) = ending.and_then(|ending| standing_take_back(docket, &case, ending)) {
            return Ok(vec![Step::Done(entries.into())]);
        } else if let Some(other) =
            case.objections().next().filter(|_| ending.is_none_or(|ending| case.ended_by(ending).is_none()))
        {
            let ended = case
                .history
                .iter()
                .find(|entry| entry.id() == other.entry)
                .map(|entry| entry.outcome_in(&case.history));
            let ended = ended
                .filter(|entry| entry.outcome().is_some())
                .map_or_else(|| verdict.state.to_string(), ToString::to_string);
            return Err(forbidden(format!("{claim} was {ended}, which is final")).hint(Hint::Amend));
        }
        let (verb, act) = match self.decision {
            ReviewDecision::Admit => return self.admission(acting, verdict, form),
            ReviewDecision::Reject => ("Reject", Act::Reject { claim, note }),
            ReviewDecision::RequestChanges => ("Request changes to", Act::RequestChanges { claim, note }),
        };
        let findings = Some(findings(docket, form, &docket.citations(form)?, &[])?.0);
        Ok(vec![Deed { findings, ..Deed::new(act, describe(verb, form, docket)?)? }.into()])
    }

    fn admission(&self, acting: &Acting<'_>, verdict: &Verdict, form: &Claim) -> Result<Vec<Step>> {
        let (docket, claim, note) = (acting.docket, form.id, written(self.note.as_deref()));
        for &old in &self.supersedes {
            let case = docket.known(old)?;
            if old == claim {
                return Err(forbidden("a claim cannot supersede itself"));
            } else if case.is_superseded() && case.successors().all(|by| by != claim) {
                return Err(superseded_meanwhile(docket, &case, "replace")?);
            } else if verdict.is_in_reserve {
                return Err(superseded_meanwhile(docket, &*docket.case(claim)?, "admit")?);
            }
        }
        // A copy that is refused is never written, so its id would lead nowhere.
        let is_draft = form.original().is_some() && !docket.case(claim)?.was_ever_admitted();
        let name = if is_draft { "the amended claim".into() } else { claim.to_string() };
        let Consequences { mut superseded, overrides, needs_note } =
            docket.judge().consequences(form, &self.supersedes)?;
        let review = if let Some(admitted) =
            verdict.admission.as_ref().filter(|_| verdict.state == ClaimState::Admitted)
        {
            superseded.retain(|_| !self.supersedes.is_empty());
            let history = &docket.case(claim)?.history;
            let result = history.iter().find(|entry| entry.id() == admitted.entry);
            let review = history.iter().find(|entry| entry.outcome_in(history).id() == admitted.entry);
            Step::Done(review.into_iter().chain(result).cloned().collect())
        } else {
            check_consequences_seen(acting, form)?;
            let citations = docket.citations(form)?;
            let despite = passed_over(&citations, &self.despite);
            let (findings, checks) = findings(docket, form, &citations, &despite)?;
            if !checks.failures.is_empty() {
                return Err(forbidden(format!("{name} cannot be admitted")).hint(Failure::mend_all(&checks.failures)));
            } else if verdict.is_in_doubt {
                return Err(forbidden(format!("{name} cannot be admitted: {}", Reason::NotUnderstood)));
            } else if let Some(unexplained) = needs_note.filter(|_| note.is_none()) {
                return Err(forbidden(needs_a_note(&name, &unexplained)).hint(Hint::Note));
            }
            let mut lines = describe("Admit", form, docket)?;
            lines.extend(despite.iter().map(|id| format!("  despite: {id}")));
            lines.extend(overrides.iter().map(|act| format!("  overrides: {act}")));
            let has_key = form.original().is_some() || !overrides.is_empty();
            let overrides = has_key.then(|| overrides.iter().map(|act| act.digest).collect());
            let (claim_digest, policy_digest, evidence_digests) =
                (form.digest, findings.policy_digest, findings.evidence_digests.clone());
            let act = Act::Admit(Admission {
                claim,
                claim_digest,
                evidence_digests,
                policy_digest,
                note: note.clone(),
                despite,
                overrides,
            });
            Deed { findings: Some(findings), ..Deed::new(act, lines)? }.into()
        };
        let give_way = |old| {
            let (_, old_form) = unerased(docket, old)?;
            if let Some(objection) = acting.objection_to(&old_form) {
                return Err(forbidden(format!("admitting {name} would supersede {old}: {objection}")));
            }
            let act = Act::Supersede { claim: old, superseded_by: claim, note: note.clone(), ends: None };
            Ok(Deed::new(act, describe("and with it supersede", &old_form, docket)?)?.into())
        };
        [Ok(review)].into_iter().chain(superseded.into_iter().map(give_way)).collect()
    }
}

/// A warning, if these are the first claims of a team that name commands.
pub(super) fn need_to_upgrade(ledger: &Ledger, admitted: &[ClaimId]) -> Option<Problem> {
    let are_first = Docket::open(&ledger.quiet(), |docket| {
        let names_commands =
            |id: &ClaimId| docket.case(*id).is_ok_and(|case| case.forms.iter().any(Claim::names_commands));
        let has_no_other = |projection: &Projection<'_>| {
            Ok(projection.naming_commands(admitted.len() + 1)?.iter().all(|id| admitted.contains(id)))
        };
        Ok(docket.rules.team.is_some()
            && admitted.iter().any(names_commands)
            && Projection::of(ledger, docket, has_no_other)?)
    });
    let message = "Proofpress 0.2.0 ignores a claim that names commands, so every member must upgrade";
    (are_first == Ok(true)).then(|| Problem::new(Code::UpgradeNeeded, message))
}

/// The digest by which a later act can tell whether admitting this form would still do the same.
pub(super) fn digest_of_consequences(docket: &Docket<'_>, form: &Claim) -> Result<Digest> {
    docket.judge().consequences(form, &[]).map(|consequences| Digest::of(&consequences))
}

/// For an amendment, what was seen is its original.
fn check_consequences_seen(acting: &Acting<'_>, form: &Claim) -> Result<()> {
    let Some((seen, expected)) = acting.seen.and_then(|seen| Some((seen, seen.consequences?))) else { return Ok(()) };
    let (_, shown) =
        unerased(acting.docket, form.original().filter(|_| form.digest != seen.digest).unwrap_or(form.id))?;
    if digest_of_consequences(acting.docket, &shown)? == expected {
        return Ok(());
    }
    Err(forbidden(format!("another version of {} has changed since it was shown; look at it again", shown.id)))
}

fn needs_a_note(claim: &str, unexplained: &Unexplained) -> String {
    match unexplained {
        Unexplained::BringsBack(act) => {
            format!("{} was {}; bringing it back needs a note", act.claim, cut_short(&act.summary, MAX_SUMMARY_BYTES))
        }
        Unexplained::SettlesRivalry(rival) => {
            format!("{rival} is another admitted version of {claim}; settling that needs a note")
        }
        Unexplained::RevisesUnknown(earlier) => format!(
            "{claim} revises {earlier}, which this ledger has never held; unless --supersedes names what it replaces, admitting it needs a note"
        ),
    }
}

/// The refusal to `verb` a claim whose place has been taken.
pub(super) fn superseded_meanwhile(docket: &Docket<'_>, case: &Case, verb: &str) -> Result<Problem> {
    let today = docket.judge().todays_version(case.id)?.or(case.successors().min()).unwrap_or(case.id);
    Ok(forbidden(format!("{} is already superseded by {today}; {verb} that claim instead", case.id)))
}

fn findings(
    docket: &Docket<'_>,
    form: &Claim,
    citations: &[Citation],
    despite: &[EvidenceId],
) -> Result<(Findings, Checks)> {
    let checks = docket.checks(form, citations, despite)?;
    let evidence_digests =
        Citation::intact(citations).map(|cited| (cited.evidence.id(), cited.evidence.digest())).collect();
    Ok((
        Findings {
            claim_digest: form.digest,
            policy_digest: docket.rules.policy_digest,
            evidence_digests,
            checks: checks.by_name(),
        },
        checks,
    ))
}

/// Those of `despite` that overtake the claim's evidence, each in all of its forms, sorted.
fn passed_over(citations: &[Citation], despite: &[EvidenceId]) -> Vec<EvidenceId> {
    let mut ids = Vec::new();
    for cited in Citation::intact(citations) {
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

/// The entry of a take-back that needs no repeating, and that of its outcome. In a team an unsigned one does, since
/// repeating it signs it.
pub(super) fn standing_take_back(docket: &Docket<'_>, case: &Case, ending: Ending) -> Option<[ClaimEntry; 2]> {
    let act = case.ended_by(ending).filter(|act| act.is_signed || docket.rules.team.is_none())?;
    let entry = case.history.iter().find(|entry| entry.id() == act.entry)?;
    Some([entry.clone(), entry.outcome_in(&case.history).clone()])
}
