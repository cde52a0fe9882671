//! What an agent may see of a claim.

use serde::Serialize;

use super::briefing::{Note, notes_in};
use super::docket::ClaimStatus;
use super::judge::{Checks, Citation, ClaimState, Reason};
use super::list::ClaimRow;
use super::projection::{Key, Projection};
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Result};
use crate::ledger::{Access, Ledger, Store};
use crate::record::{Claim, ClaimEntry};

/// The ledger's claims as one proposer may see them.
///
/// An agent reads its own claims, and those that are admitted. Of any other it gets no text, or the ids that a context
/// lists as blocked would be a way round the review.
#[derive(Clone, Copy, Debug)]
pub struct Agent<'a> {
    ledger: &'a Ledger,
    handle: &'a str,
}

/// A claim with all that one agent may know of it, and nothing else.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClaimForAgent {
    /// The claim, or only its ids.
    pub claim: ClaimText,
    /// Its state under today's policy.
    pub state: ClaimState,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<Reason>,
    #[serde(flatten)]
    checks: Checks,
    /// What it cites. Evidence is open to every agent.
    pub evidence: Vec<Citation>,
    /// Its entries, oldest first. Empty where the text is withheld.
    pub history: Vec<ClaimEntry>,
    /// An event that it cites, as `trace:SESSION#EVENT`. Once a correction that names this in its `corrects_event_ids`
    /// is imported, the claim leaves context.
    pub dispute_with: Option<String>,
}

/// As much of a claim as an agent may read.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClaimText {
    /// It is the agent's own, or it is admitted.
    Whole(Box<Claim>),
    /// It is another proposer's and is not admitted, or it has been erased.
    #[non_exhaustive]
    Withheld {
        /// The claim's id.
        id: ClaimId,
        /// The receipts that it cites.
        evidence_refs: Vec<EvidenceId>,
    },
}

/// One of an agent's own claims, with what reviewers have said of it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OwnClaim {
    /// The claim and its state.
    #[serde(flatten)]
    pub row: ClaimRow,
    /// The reviewers' notes, oldest first.
    pub notes: Vec<Note>,
}

impl<'a> Agent<'a> {
    /// The view of whoever proposes under this handle.
    #[must_use]
    pub fn new(ledger: &'a Ledger, handle: &'a str) -> Self {
        Self { ledger, handle: handle.trim() }
    }

    /// The claims that this agent proposed in this ledger, in that order.
    pub fn own_claims(&self) -> Result<Vec<OwnClaim>> {
        Projection::open(self.ledger, |projection| {
            let (store, mut own) = (projection.docket.store, Vec::new());
            for listed in projection.listed(Some(Key::Proposer(self.handle)))? {
                if store.is_own(listed.id)? {
                    let row = ClaimRow::of(&projection.docket.verdict(listed.id)?);
                    own.push(OwnClaim { row, notes: notes_in(&store.claim_history(listed.id)?) });
                }
            }
            Ok(own)
        })
    }

    /// A colleague's agent may have the same handle.
    pub(crate) fn has_proposed(&self, store: &Store, claim: &Claim) -> Result<bool> {
        Ok(claim.proposer == self.handle && store.is_own(claim.id)?)
    }

    /// One claim, judged now.
    pub fn claim(&self, id: ClaimId) -> Result<ClaimForAgent> {
        let ClaimStatus { claim, state, required_action, checks, evidence, history, .. } =
            match ClaimStatus::of(self.ledger, id) {
                Err(problem) if problem.code == Code::Erased => return Ok(ClaimForAgent::erased(id)),
                status => status?,
            };
        let (claim, history) =
            if state == ClaimState::Admitted || self.has_proposed(&self.ledger.open(Access::Read)?, &claim)? {
                (ClaimText::Whole(claim.into()), history)
            } else {
                (ClaimText::Withheld { id, evidence_refs: claim.evidence_refs }, Vec::new())
            };
        let dispute_with = evidence.iter().find_map(|cited| Some(cited.detail.as_ref()?.evidence.summary().reference));
        Ok(ClaimForAgent { claim, state, required_action, checks, evidence, history, dispute_with })
    }
}

impl ClaimForAgent {
    fn erased(id: ClaimId) -> Self {
        Self {
            claim: ClaimText::Withheld { id, evidence_refs: Vec::new() },
            state: ClaimState::Erased,
            required_action: Some(Reason::Erased),
            checks: Checks::default(),
            evidence: Vec::new(),
            history: Vec::new(),
            dispute_with: None,
        }
    }
}
