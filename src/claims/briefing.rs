//! All that bears on a reviewer's decision about one claim.

use serde::Serialize;

use super::case::Case;
use super::index::Index;
use super::read::{ClaimStatus, Judged};
use super::repeats::{Repeated, repeated_by};
use super::rules::Rules;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::{ClaimId, EvidenceId};
use crate::ledger::{Access, Ledger, Store};
use crate::problem::Result;
use crate::record::{Claim, ClaimAction, ClaimEntry, Relation};

const SIMILAR_SHOWN: usize = 5;

/// A claim with all that a decision on it needs. It serializes as `claims show` prints it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Briefing {
    /// The claim, its evidence, checks and history.
    #[serde(flatten)]
    pub status: ClaimStatus,
    /// What the records say that have overtaken its evidence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<LaterText>,
    /// The claim that it reworks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier: Option<EarlierClaim>,
    /// Up to five admitted claims with like words, which it might contradict.
    pub similar: Vec<SimilarClaim>,
    /// An admitted, withdrawn or waiting claim that has the same statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeated>,
}

/// A record that resolves, revises, corrects or contradicts cited evidence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LaterText {
    /// The cited receipt.
    pub cited: EvidenceId,
    /// What was done to it.
    pub relation: Relation,
    /// The later receipt.
    pub evidence: EvidenceId,
    /// Its main text.
    pub summary: String,
}

/// The claim that another one reworks.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EarlierClaim {
    /// Its id.
    pub id: ClaimId,
    /// That claim, or `None` if it has been erased.
    pub claim: Option<Claim>,
    /// Its state.
    pub state: ClaimState,
    /// What its reviewers said.
    pub notes: Vec<Note>,
    /// Which of `title`, `statement`, `scope`, `evidence_refs` and `expires_at` differ.
    pub changed: Vec<&'static str>,
}

/// What a reviewer said of a claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// Their handle.
    pub reviewer: String,
    /// Their words.
    pub note: String,
}

/// An admitted claim that shares words with another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SimilarClaim {
    /// Its id.
    pub id: ClaimId,
    /// Its title.
    pub title: String,
    /// What it says, which JSON leaves to `claims show`.
    #[serde(skip)]
    pub statement: String,
}

impl Briefing {
    /// One claim, judged now. An erased one fails with [`Code::Erased`](crate::Code::Erased).
    pub fn of(ledger: &Ledger, id: ClaimId) -> Result<Self> {
        ledger.open(Access::Read)?.snapshot(|store| {
            let rules = Rules::of(ledger, store)?;
            let judged = Judged::load(store, id, &rules)?;
            let earlier = earlier(judged.claim(), store, &rules)?;
            let (similar, repeats) = Index::with(ledger, store, &rules, |index| {
                Ok((similar(judged.claim(), index)?, repeated_by(judged.claim(), index)?))
            })?;
            let (later, status) = (later_texts(&judged.case), ClaimStatus::of(store, judged)?);
            Ok(Self { status, later, earlier, similar, repeats })
        })
    }
}

fn later_texts(case: &Case) -> Vec<LaterText> {
    let mut texts = Vec::new();
    for cited in case.evidence() {
        texts.extend(cited.later.iter().filter(|later| later.relation != Relation::Retried).map(|later| LaterText {
            cited: cited.evidence.id(),
            relation: later.relation,
            evidence: later.evidence.id(),
            summary: later.evidence.summary().summary,
        }));
    }
    texts
}

fn earlier(claim: &Claim, store: &Store, rules: &Rules) -> Result<Option<EarlierClaim>> {
    // It may have stayed in another clone.
    let Some(earlier) = claim.revises.map(|id| Standing::find(store, id, rules)).transpose()?.flatten() else {
        return Ok(None);
    };
    Ok(Some(EarlierClaim {
        id: earlier.id,
        claim: earlier.claim.clone(),
        state: earlier.state,
        notes: notes_in(&store.claim_history(earlier.id)?),
        changed: earlier.claim.as_ref().map(|was| was.differences(claim)).unwrap_or_default(),
    }))
}

pub(super) fn similar(claim: &Claim, index: &Index<'_>) -> Result<Vec<SimilarClaim>> {
    let ranked = index.ranked(&format!("{} {}", claim.title, claim.statement), None)?;
    let others = index.admitted(ranked.into_iter().filter(|id| *id != claim.id)).take(SIMILAR_SHOWN);
    others.map(|other| other.map(|Claim { id, title, statement, .. }| SimilarClaim { id, title, statement })).collect()
}

pub(super) fn notes_in(history: &[ClaimEntry]) -> Vec<Note> {
    let note = |entry: &ClaimEntry| {
        let (reviewer, note) = match entry.action() {
            ClaimAction::Reviewed { reviewer, note, .. } | ClaimAction::Superseded { reviewer, note, .. } => {
                (reviewer, note.clone()?)
            }
            ClaimAction::Withdrawn { reviewer, note, .. } => (reviewer, note.clone()),
            ClaimAction::Received { reviewer, signed, .. } => (reviewer, signed.understood()?.act.note()?.into()),
            _ => return None,
        };
        Some(Note { reviewer: reviewer.clone(), note })
    };
    history.iter().filter_map(note).collect()
}
