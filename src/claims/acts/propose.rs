//! Proposing a claim.

use std::fmt::Display;

use serde::Serialize;

use super::wording::{expiry, finished, screen};
use crate::base::canonical::{ClaimId, Digest, EntryId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::excerpt;
use crate::claims::briefing::{SimilarClaim, similar};
use crate::claims::docket::{Docket, unknown_claim};
use crate::claims::judge::{ClaimState, Reason};
use crate::claims::paths::dead_paths;
use crate::claims::projection::Projection;
use crate::claims::quotes::lines::Lines;
use crate::claims::repeats::Repeated;
use crate::evidence::import::SessionStore;
use crate::ledger::{Access, Ids, Ledger, Store, Writer};
use crate::record::{Claim, ClaimAction, ClaimEntry, CommandPattern, EntryKind, PathPattern, Subject, Time};

/// A claim to propose. Start from [`Proposal::new`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// A short name: 1 to 120 characters once trimmed.
    pub title: String,
    /// What is claimed.
    pub statement: String,
    /// Where it applies. If it is empty, that is the project which the settings name.
    pub scope: String,
    /// What supports it, each as an `evd_…` or `src_…` id, whole or shortened, or as `trace:SESSION#EVENT`.
    pub evidence: Vec<String>,
    /// Who proposes it. The default is `agent:proposer`.
    pub proposer: String,
    /// When it stops holding: an ISO 8601 date and time with a zone.
    pub expires_at: Option<String>,
    /// The earlier claim that this one reworks, which its reviewer is then shown.
    pub revises: Option<ClaimId>,
    /// The files that it is about: up to 20 patterns in the syntax of `.gitignore`, from the project's folder.
    pub paths: Vec<String>,
    /// The shell commands that it is about: up to 20 patterns, each the words of one command.
    pub commands: Vec<String>,
    /// The same, for commands that an agent is never to run.
    pub forbids: Vec<String>,
    /// Whether every agent gets it whole at its start.
    pub always: bool,
    /// Up to 10 passages of code that make it true. It is out of context wherever one of them has changed.
    pub quotes: Vec<Lines>,
}

/// A claim that is in the ledger.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Proposed {
    /// The claim as stored.
    pub claim: Claim,
    /// Its `claim_proposed` entry.
    pub event_id: EntryId,
    /// Its state. A claim that had been proposed before may have been reviewed since.
    pub state: ClaimState,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<Reason>,
    /// Up to five admitted claims with like words, which it might repeat or contradict.
    pub similar: Vec<SimilarClaim>,
    /// In a team, whether its remote has the claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<bool>,
    /// What is worth knowing besides, such as that it repeats another claim.
    pub warnings: Vec<Problem>,
}

impl Proposal {
    /// A proposal by the default proposer, with no expiry.
    pub fn new(
        title: impl Into<String>,
        statement: impl Into<String>,
        scope: impl Into<String>,
        evidence: impl IntoIterator<Item = impl Display>,
    ) -> Self {
        let (title, statement, scope) = (title.into(), statement.into(), scope.into());
        Self {
            title,
            statement,
            scope,
            evidence: evidence.into_iter().map(|id| id.to_string()).collect(),
            proposer: "agent:proposer".into(),
            expires_at: None,
            revises: None,
            paths: Vec::new(),
            commands: Vec::new(),
            forbids: Vec::new(),
            always: false,
            quotes: Vec::new(),
        }
    }

    fn into_claim(self, ledger: &Ledger) -> Result<Claim> {
        let Self {
            title,
            statement,
            scope,
            evidence,
            proposer,
            expires_at,
            revises,
            paths,
            commands,
            forbids,
            always,
            quotes,
        } = self;
        if evidence.is_empty() && Docket::needs_evidence(ledger) {
            let hint = Hint::terminal("to do without TRACE, see", "init --without-trace");
            return Err(Problem::new(Code::InvalidProposal, "the policy has each claim cite at least one evidence id")
                .hint(hint));
        }
        let no_scope = || Problem::new(Code::InvalidProposal, "a claim needs a scope, as the settings name no project");
        let scope = if scope.is_empty() { ledger.project.settings()?.project.ok_or_else(no_scope)? } else { scope };
        finished(Claim {
            id: ClaimId::from_digest(Digest::PENDING),
            kind: String::new(),
            title,
            statement,
            scope,
            evidence_refs: evidence.iter().map(|id| cite(ledger, id)).collect::<Result<_>>()?,
            proposer,
            expires_at: expires_at.as_deref().map(expiry).transpose()?,
            revises,
            amended_by: None,
            paths: paths.into_iter().map(PathPattern).collect(),
            commands: commands.into_iter().map(CommandPattern).collect(),
            forbids: forbids.into_iter().map(CommandPattern).collect(),
            always,
            quotes: Lines::quote_all(&quotes, &ledger.project)?,
            created_at: Time::now()?,
            digest: Digest::PENDING,
        })
    }
}

/// Records a claim, which admits nothing. The same proposal again writes nothing.
///
/// Where the settings name a project, what is new in its sessions is imported first, so that it can be cited.
pub fn propose(ledger: &Ledger, proposal: Proposal) -> Result<Proposed> {
    let mut warnings = SessionStore::catch_up(ledger)?;
    let claim = proposal.into_claim(ledger)?;
    warnings.extend(screen(&claim, &ledger.project.guard(None)?)?);
    warnings.extend(dead_paths(&ledger.project, &claim));
    // This reads other claims, so it is done with no lock held.
    let (similar, repeated) = Projection::open(&ledger.quiet(), |projection| {
        Ok((similar(&claim, projection)?, Repeated::by(&claim, projection)?))
    })?;
    // It is judged before the commit, so that a proposal whose answer is a failure is not kept.
    // A claim that cites nothing may be the first thing in the ledger.
    let mut writer =
        ledger.lock(ledger.open(if claim.evidence_refs.is_empty() { Access::Create } else { Access::Read })?)?;
    let (claim, event_id) = record(&mut writer, claim)?;
    let verdict = Docket::of(ledger, writer.store())?.verdict(claim.id)?;
    let (state, required_action) = (verdict.state, verdict.reason());
    warnings.extend(repeated.filter(|_| state != ClaimState::Admitted).map(Repeated::warning));
    writer.commit().map(|_| Proposed { claim, event_id, state, required_action, similar, sent: None, warnings })
}

/// The receipt that an id names. If its session is in the store and was passed over, the refusal says why.
pub(super) fn cite(ledger: &Ledger, id: &str) -> Result<EvidenceId> {
    Ids::of(ledger).evidence(id).map_err(|unknown| {
        let session = id
            .strip_prefix("trace:")
            .and_then(|pair| pair.rsplit_once('#'))
            .filter(|_| unknown.code == Code::UnknownId);
        let why = session.and_then(|(session, _)| SessionStore::of(ledger).ok()??.why_skipped(ledger, session));
        why.map_or(unknown, |why| Problem {
            code: Code::UnknownId,
            ..why.within(format_args!("cannot cite `{}`", excerpt(id)))
        })
    })
}

/// Returns the claim as it is stored, and its entry.
pub(super) fn record(writer: &mut Writer, claim: Claim) -> Result<(Claim, EntryId)> {
    if let Some(stored) = stored_as(writer.store(), &claim)? {
        return writer.store().mark_own(claim.id).map(|()| stored);
    }
    let entry = ClaimEntry::new(claim.id, claim.created_at.clone(), ClaimAction::Proposed { claim: claim.clone() });
    writer.append_claim_entry(&entry).map(|()| (claim, entry.id()))
}

/// The same proposal and its entry, if it has been made before. Fails if this ledger cannot take the claim.
pub(super) fn stored_as(store: &Store, claim: &Claim) -> Result<Option<(Claim, EntryId)>> {
    let conflict = |why: &str| {
        Problem::new(Code::ImmutableConflict, format!("immutable claim_proposed conflict for {}: {why}", claim.id))
    };
    if !store.erasures_of(Subject::Claim(claim.id))?.is_empty() {
        return Err(conflict("it has been erased; reword it"));
    }
    let mut proposals = store.claim_history_without(claim.id, &[EntryKind::Evaluated])?;
    proposals.retain(|entry| entry.proposal().is_some());
    let mut forms = proposals.iter().filter_map(|entry| Some((entry.proposal()?, entry.id())));
    if let Some((stored, entry)) = forms.find(|(stored, _)| is_same(stored, claim)) {
        return Ok(Some((stored.clone(), entry)));
    }
    if !proposals.is_empty() {
        return Err(conflict(
            "it has another proposer, expiry or earlier claim; give the same ones, or reword the title or statement to \
             make a new claim",
        ));
    }
    if let Some(earlier) = claim.revises {
        store.place_of(earlier)?.ok_or_else(|| unknown_claim(earlier))?;
    }
    for id in &claim.evidence_refs {
        store.find(&id.to_string())?;
    }
    Ok(None)
}

/// The whole content is compared, as an id is only 64 bits.
fn is_same(stored: &Claim, new: &Claim) -> bool {
    let respelled = Claim {
        expires_at: stored.expires_at.clone(),
        created_at: stored.created_at.clone(),
        digest: stored.digest,
        ..new.clone()
    };
    stored.has_expiry_of(new) && respelled == *stored
}
