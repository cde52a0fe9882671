//! Who acts, and the course that every act takes: check, sign with no lock held, check again, write.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::propose;
use crate::base::canonical::{ClaimId, Digest, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::{excerpt, visible};
use crate::claims::docket::Docket;
use crate::claims::judge::{Citation, ClaimState, Records, Verdict};
use crate::ledger::{Access, Ledger, Store, Writer};
use crate::record::{
    Act, Claim, ClaimAction, ClaimEntry, Erasure, IdentityBasis, ReviewDecision, ReviewOutcome, SignedStatement,
    Statement, Time, now_text,
};
use crate::team::{Cancellation, Chain, Signer, pinned_chain};

/// The limit of a note or a reason.
const MAX_NOTE_BYTES: usize = 1 << 20;

type Announce = dyn Fn(&[String]) + Send + Sync;

/// A person who reviews, amends, supersedes, withdraws and erases claims, and changes the team.
///
/// Without a team their handle is taken on trust. In a team each act is signed with their SSH key, which names them.
#[derive(Clone, Default)]
#[must_use]
pub struct Reviewer {
    pub(crate) handle: Option<String>,
    ssh_key: Option<PathBuf>,
    is_key_unprotected: bool,
    no_send: bool,
    announce: Vec<Arc<Announce>>,
    seen: Option<Seen>,
    cancellation: Option<Cancellation>,
}

/// A claim as a reviewer was shown it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    /// The claim's digest.
    pub digest: Digest,
    /// Its state.
    pub state: ClaimState,
    /// The digest of what admitting it would replace and override, from [`Briefing`](super::Briefing).
    pub consequences: Option<Digest>,
}

/// What a command comes to, and what its planner found out on the way.
pub(super) struct Plan<T = ()> {
    pub(super) steps: Vec<Step>,
    pub(super) found: T,
}

pub(super) struct Performed<T> {
    /// Those of each step.
    pub(super) entries: Vec<Vec<ClaimEntry>>,
    pub(super) found: T,
    /// The ledger after the commit.
    pub(super) store: Store,
}

impl From<Vec<Step>> for Plan {
    fn from(steps: Vec<Step>) -> Self {
        Self { steps, found: () }
    }
}

/// What one part of a command comes to.
pub(super) enum Step {
    /// The ledger says so already, in these entries.
    Done(Vec<ClaimEntry>),
    Record(Box<Deed>),
}

/// An act that is to be recorded.
pub(super) struct Deed {
    pub(super) act: Act,
    /// What the reviewer is told that they are signing.
    pub(super) lines: Vec<String>,
    /// Those of the lines that they are told even where nothing is signed.
    pub(super) remarks: Vec<String>,
    /// A claim to propose first.
    pub(super) proposal: Option<Claim>,
    /// For a review, what it found.
    pub(super) findings: Option<Findings>,
}

pub(super) struct Findings {
    pub(super) claim_digest: Digest,
    pub(super) policy_digest: Digest,
    pub(super) evidence_digests: BTreeMap<EvidenceId, Digest>,
    pub(super) checks: BTreeMap<String, bool>,
}

/// Who is acting, and on which claims.
pub(super) struct Acting<'a> {
    pub(super) docket: &'a Docket<'a>,
    pub(super) reviewer: &'a str,
    pub(super) seen: Option<Seen>,
}

impl Acting<'_> {
    /// A claim that this reviewer may pass judgement on, with the form of it that is shown.
    pub(super) fn open(&self, id: ClaimId) -> Result<(Verdict, Claim)> {
        let (verdict, form) = unerased(self.docket, id)?;
        if self.seen.is_some_and(|seen| (seen.digest, seen.state) != (form.digest, verdict.state)) {
            return Err(forbidden(format!(
                "{id} has changed since it was shown, and is now marked “{}”; look at it again",
                verdict.state.to_string().replace('_', " ")
            )));
        }
        self.objection_to(&form).map_or(Ok((verdict, form)), |objection| Err(forbidden(objection)))
    }

    pub(super) fn objection_to(&self, claim: &Claim) -> Option<String> {
        self.docket.rules.policy.objection_to(self.reviewer, Some(&claim.proposer))
    }
}

pub(super) fn unerased(docket: &Docket<'_>, id: ClaimId) -> Result<(Verdict, Claim)> {
    let verdict = docket.verdict(id)?;
    let form = verdict.claim.clone().ok_or_else(|| forbidden(format!("{id} has been erased, which is final")))?;
    Ok((verdict, form))
}

impl Reviewer {
    /// A reviewer who is known only by their key, which needs a team.
    pub fn new() -> Self {
        Self::default()
    }

    /// A reviewer with this handle. In a team it must be the one that their key has.
    pub fn named(handle: &str) -> Self {
        Self { handle: Some(handle.trim().into()), ..Self::default() }
    }

    /// Signs with this private key file, or with the agent's key that this `.pub` file names. The default is
    /// `PROOFPRESS_SSH_KEY`, or else the key that Git signs with where `gpg.format` is `ssh`.
    pub fn ssh_key(self, file: impl Into<PathBuf>) -> Self {
        Self { ssh_key: Some(file.into()), ..self }
    }

    /// Allows a key file that has no passphrase, as `PROOFPRESS_UNPROTECTED_KEY=1` does. An agent could sign with it too.
    pub fn unprotected_key(self, is_key_unprotected: bool) -> Self {
        Self { is_key_unprotected, ..self }
    }

    /// Leaves what this reviewer signs for the next sync, as `PROOFPRESS_NO_SEND=1` does.
    pub fn no_send(self, no_send: bool) -> Self {
        Self { no_send, ..self }
    }

    pub(crate) fn sends_at_once(&self, ledger: &Ledger) -> bool {
        !self.no_send && !ledger.project.environment.holds_back_acts()
    }

    /// Has `announce` called, before each signing, with lines that say what is being signed. They may hold any text.
    pub fn before_signing(mut self, announce: impl Fn(&[String]) + Send + Sync + 'static) -> Self {
        self.announce.push(Arc::new(announce));
        self
    }

    /// Refuses to review, amend, withdraw or supersede a claim unless it is still as this person saw it.
    pub fn having_seen(self, seen: Seen) -> Self {
        Self { seen: Some(seen), ..self }
    }

    /// Gives up, with nothing written, if the act is cancelled while it waits for a key or for the ledger.
    pub(crate) fn unless(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// The handle that this reviewer's acts would be recorded under in this ledger.
    pub fn handle_in(&self, ledger: &Ledger) -> Result<String> {
        let team = ledger.open(Access::Read)?.snapshot(|store| pinned_chain(ledger, store))?;
        let key = team.as_ref().map(|_| self.key(ledger)).transpose()?;
        self.identify(team.as_ref(), key.as_ref())
    }

    pub(crate) fn key(&self, ledger: &Ledger) -> Result<Signer> {
        let environment = &ledger.project.environment;
        let key =
            Signer::find(self.ssh_key.clone().or(environment.ssh_key()).as_deref(), ledger.project.working_folder())?;
        if !self.is_key_unprotected && !environment.allows_unprotected_key() {
            key.check_protected()?;
        }
        Ok(key)
    }

    pub(crate) fn identify(&self, team: Option<&Chain>, key: Option<&Signer>) -> Result<String> {
        let Some(team) = team else {
            let message = "this ledger has no team, so say who you are with --reviewer, like human:lead";
            return self.handle.clone().ok_or_else(|| Problem::new(Code::ReviewerMissing, message));
        };
        let refuse = |message: String| Err(Problem::new(Code::NotAMember, message));
        let Some(Signer { public, .. }) = key else {
            return refuse("a team was made meanwhile; run this again to sign it".into());
        };
        match (team.member_with(public), &self.handle) {
            (None, _) => refuse(format!("the key {} is no member's", public.fingerprint()))
                .map_err(|problem| problem.hint(Hint::terminal("a member adds it with", "team add"))),
            (Some(member), Some(given)) if member != given => refuse(format!(
                "this is the key of `{}`, not of `{}`; sign with your own",
                excerpt(member),
                excerpt(given)
            )),
            (Some(member), _) => Ok(member.into()),
        }
    }

    pub(crate) fn sign(
        &self,
        key: &Signer,
        statements: &[Statement],
        lines: &[String],
    ) -> Result<Vec<SignedStatement>> {
        let Some(Statement { reviewer, .. }) = statements.first() else { return Ok(Vec::new()) };
        let signing = format!(
            "Signing as {reviewer} with {}. Touch the key or give its passphrase if it asks.",
            key.public.fingerprint()
        );
        self.tell(&[lines, &[signing]].concat());
        key.sign(statements, self.cancellation.as_ref())
    }

    fn tell(&self, lines: &[String]) {
        // The further lines of a stored text are marked, so that none can pass for one of ours.
        let marked: Vec<_> = lines.iter().map(|line| line.replace('\n', "\n    | ")).collect();
        let lines: Vec<_> = marked.iter().flat_map(|text| text.lines()).map(String::from).collect();
        self.announce.iter().filter(|_| !lines.is_empty()).for_each(|announce| announce(&lines));
    }

    /// Plans as [`Self::perform`] does before it signs. Returns the statements to sign, and what the reviewer is told.
    pub(super) fn prepare<T>(
        &self,
        ledger: &Ledger,
        store: &Store,
        plan: impl Fn(&Acting<'_>) -> Result<Plan<T>>,
    ) -> Result<(Option<Signer>, Vec<Statement>, Vec<String>)> {
        // Finding a key runs other programs, so it is done with no lock held.
        let team = store.snapshot(|store| Ok(Docket::of(ledger, store)?.rules.team))?;
        let key = team.as_ref().map(|_| self.key(ledger)).transpose()?;
        let reviewer = self.identify(team.as_ref(), key.as_ref())?;
        let Plan { steps, .. } = store.snapshot(|store| {
            plan(&Acting { docket: &Docket::of(&ledger.quiet(), store)?, reviewer: &reviewer, seen: self.seen })
        })?;
        let (mut statements, mut lines) = (Vec::new(), Vec::new());
        for step in steps {
            let Step::Record(deed) = step else { continue };
            let (team, created_at) = (team.as_ref().map(Chain::id), now_text()?);
            statements.push(Statement { reviewer: reviewer.clone(), created_at, team, act: deed.act });
            lines.extend(deed.lines.into_iter().filter(|_| key.is_some()).chain(deed.remarks));
        }
        if let Some(Statement { act, .. }) = statements.first() {
            check_note(ledger, act, key.is_some())?;
        }
        Ok((key, statements, lines))
    }

    /// Does all of the steps that `plan` gives, or none.
    pub(super) fn perform<T>(
        &self,
        ledger: &Ledger,
        plan: impl Fn(&Acting<'_>) -> Result<Plan<T>>,
    ) -> Result<Performed<T>> {
        let store = ledger.open(Access::Read)?;
        let (key, statements, lines) = self.prepare(ledger, &store, &plan)?;
        let signed = key.as_ref().map(|key| self.sign(key, &statements, &lines)).transpose()?;
        if signed.is_none() {
            self.tell(&lines);
        }

        let mut writer = ledger.lock(store)?;
        self.cancellation.iter().try_for_each(Cancellation::check)?;
        let docket = Docket::of(&ledger.quiet(), writer.store())?;
        let reviewer = self.identify(docket.rules.team.as_ref(), key.as_ref())?;
        let (Plan { steps, found }, mut entries) =
            (plan(&Acting { docket: &docket, reviewer: &reviewer, seen: self.seen })?, Vec::new());
        for step in steps {
            entries.push(match step {
                Step::Done(entries) => entries,
                Step::Record(deed) => {
                    let stale = || forbidden("what you signed changed while it was being signed; look at it again");
                    let place = statements.iter().position(|statement| statement.act == deed.act);
                    let signed =
                        signed.as_ref().map(|signed| place.map(|place| signed[place].clone()).ok_or_else(stale));
                    deed.record(&mut writer, &reviewer, signed.transpose()?)?
                }
            });
        }
        Ok(Performed { entries, found, store: writer.commit()? })
    }
}

impl fmt::Debug for Reviewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reviewer").field("handle", &self.handle).field("ssh_key", &self.ssh_key).finish_non_exhaustive()
    }
}

/// A signed note has to be able to travel, and the reason for an erasure can never be erased, so no mode lets a secret into them.
fn check_note(ledger: &Ledger, act: &Act, is_signed: bool) -> Result<()> {
    let (note, guard) = (act.note().unwrap_or_default(), ledger.project.guard(None)?);
    if note.len() > MAX_NOTE_BYTES {
        return Err(Problem::new(Code::TextTooLong, "the note is over the limit of 1 MiB"));
    }
    ledger.warn(match act {
        Act::Erase { .. } => guard.refusing().check_words("the reason", note)?,
        _ if is_signed => guard.refusing().check_words("the note", note)?,
        _ => guard.check_words("the note", note)?,
    });
    Ok(())
}

/// The rules that an act must meet whatever the ledger holds, and so wherever it was made.
pub(crate) fn objection_to_act(act: &Act) -> Option<Problem> {
    let is_unexplained = act.note().is_none_or(|note| visible(note).is_empty());
    let needs_note = |message| Some(forbidden(message).hint(Hint::Note));
    match act {
        Act::Reject { .. } | Act::RequestChanges { .. } if is_unexplained => {
            needs_note("rejecting or requesting changes needs a note")
        }
        Act::Withdraw { .. } if is_unexplained => needs_note("withdrawing needs a note, which agents are told"),
        Act::Admit(admission) if is_unexplained && !admission.despite.is_empty() => {
            needs_note("admitting despite later evidence needs a note")
        }
        Act::Erase { .. } if is_unexplained => Some(forbidden("erasing needs a reason; say why with --reason")),
        Act::Supersede { claim, superseded_by, .. } if claim == superseded_by => {
            Some(forbidden("a claim cannot supersede itself; give another"))
        }
        _ => None,
    }
}

impl Deed {
    pub(super) fn new(act: Act, description: Vec<String>) -> Result<Self> {
        objection_to_act(&act).map_or(Ok(()), Err)?;
        let lines = description.into_iter().chain(act.note().map(|note| format!("  note: {note}"))).collect();
        Ok(Self { act, lines, remarks: Vec::new(), proposal: None, findings: None })
    }

    /// Appends its entries, and returns those that say what the reviewer did.
    fn record(self, writer: &mut Writer, reviewer: &str, signed: Option<SignedStatement>) -> Result<Vec<ClaimEntry>> {
        self.proposal.map(|claim| propose::record(writer, claim)).transpose()?;
        let (reviewer, identity_basis) = (reviewer.to_owned(), IdentityBasis::of(signed.as_ref()));
        let (claim, decision, note, despite, overrides) = match self.act {
            Act::Admit(terms) => {
                (terms.claim, ReviewDecision::Admit, terms.note, terms.despite, terms.overrides.unwrap_or_default())
            }
            Act::Reject { claim, note } => (claim, ReviewDecision::Reject, note, Vec::new(), Vec::new()),
            Act::RequestChanges { claim, note } => {
                (claim, ReviewDecision::RequestChanges, note, Vec::new(), Vec::new())
            }
            Act::Supersede { claim, superseded_by, note, ends } => {
                let action = ClaimAction::Superseded { superseded_by, ends, reviewer, identity_basis, note, signed };
                return Ok(vec![append(writer, claim, action)?]);
            }
            Act::Withdraw { claim, note } => {
                let action =
                    ClaimAction::Withdrawn { reviewer, identity_basis, note: note.unwrap_or_default(), signed };
                return Ok(vec![append(writer, claim, action)?]);
            }
            act @ (Act::Erase { .. } | Act::Team(_)) => {
                return record_erasure(writer, &reviewer, act, signed).map(|()| Vec::new());
            }
        };
        let findings = self.findings.expect("a review is planned with its findings");
        append(writer, claim, findings.evaluation())?;
        let Findings { claim_digest, policy_digest, evidence_digests, .. } = findings;
        let review = ClaimAction::Reviewed {
            decision,
            reviewer: reviewer.clone(),
            identity_basis,
            note,
            claim_digest,
            policy_digest,
            despite,
            overrides,
            signed,
        };
        let review = append(writer, claim, review)?;
        let outcome =
            ReviewOutcome { review_ref: review.id(), reviewer, claim_digest, evidence_digests, policy_digest };
        let outcome = match decision {
            ReviewDecision::Admit => ClaimAction::Admitted(outcome),
            ReviewDecision::Reject => ClaimAction::Rejected(outcome),
            ReviewDecision::RequestChanges => ClaimAction::RevisionRequested(outcome),
        };
        Ok(vec![review, append(writer, claim, outcome)?])
    }
}

impl From<Deed> for Step {
    fn from(deed: Deed) -> Self {
        Self::Record(deed.into())
    }
}

impl Findings {
    pub(super) fn evaluation(&self) -> ClaimAction {
        let Self { claim_digest, policy_digest, .. } = *self;
        ClaimAction::Evaluated {
            claim_digest,
            policy_digest,
            checks: self.checks.clone(),
            eligible: self.checks.values().all(|holds| *holds),
        }
    }
}

pub(super) fn append(writer: &mut Writer, claim: ClaimId, action: ClaimAction) -> Result<ClaimEntry> {
    let entry = ClaimEntry::new(claim, Time::now()?, action);
    writer.append_claim_entry(&entry).map(|()| entry)
}

pub(super) fn written(note: Option<&str>) -> Option<String> {
    note.filter(|note| !visible(note).is_empty()).map(Into::into)
}

pub(super) fn forbidden(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::ReviewForbidden, message)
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

/// All that the claim says, under a heading that starts with `verb`.
pub(super) fn describe(verb: &str, claim: &Claim, docket: &Docket<'_>) -> Result<Vec<String>> {
    let mut lines = vec![format!("{verb} {}: {}", claim.id, claim.title)];
    lines.extend(claim.particulars().iter().map(|[label, text]| format!("  {label}: {text}")));
    lines.extend(claim.revises.iter().map(|earlier| format!("  revises: {earlier}")));
    lines.extend(claim.evidence_refs.is_empty().then(|| "  evidence: it cites no evidence".into()));
    for Citation { id, detail, .. } in docket.citations(claim)? {
        let cited = detail
            .map(|cited| cited.evidence.summary())
            .map(|row| format!(" {}: {}", row.reference, excerpt(&row.summary)));
        lines.push(format!("  evidence: {id}{}", cited.unwrap_or_default()));
    }
    Ok(lines)
}
