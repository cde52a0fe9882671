//! What an agent may see of a claim.

use serde::Serialize;

use super::briefing::{Note, notes_in};
use super::case::Citation;
use super::checks::CheckResults;
use super::list::ClaimRow;
use super::read::ClaimStatus;
use super::rules::Rules;
use super::standing::Standing;
use super::state::{ClaimState, after_ending};
use crate::canonical::{ClaimId, EvidenceId};
use crate::ledger::{Access, Ledger, Store};
use crate::problem::{Code, Result};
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
    pub required_action: Option<String>,
    #[serde(flatten)]
    checks: CheckResults,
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
        self.ledger.open(Access::Read)?.snapshot(|store| {
            let all = Standing::load_all(store, None, &Rules::of(self.ledger, store)?)?;
            let mut own = Vec::new();
            for standing in &all {
                if standing.claim.as_ref().map_or(Ok(false), |claim| self.has_proposed(store, claim))? {
                    own.push(OwnClaim {
                        row: ClaimRow::of(standing),
                        notes: notes_in(&store.claim_history(standing.id)?),
                    });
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
        let ClaimStatus { claim, state, required_action, checks, evidence, history, .. } = match self.ledger.claim(id) {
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
        Ok(ClaimForAgent {
            claim,
            state,
            required_action,
            checks: CheckResults::of(&checks),
            evidence,
            history,
            dispute_with,
        })
    }
}

impl ClaimForAgent {
    fn erased(id: ClaimId) -> Self {
        Self {
            claim: ClaimText::Withheld { id, evidence_refs: Vec::new() },
            state: ClaimState::Erased,
            required_action: after_ending(ClaimState::Erased, None),
            checks: CheckResults::of(&[]),
            evidence: Vec::new(),
            history: Vec::new(),
            dispute_with: None,
        }
    }
}
