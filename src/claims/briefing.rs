//! All that bears on a reviewer's decision about one claim.

use serde::Serialize;

use super::docket::{ClaimStatus, Docket};
use super::judge::{Citation, ClaimState, Links, Records};
use super::paths::dead_paths;
use super::projection::Projection;
use super::repeats::Repeated;
use crate::base::canonical::{ClaimId, Digest, EvidenceId};
use crate::base::problem::{Problem, Result};
use crate::ledger::Ledger;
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
    /// Every version of it, itself too, the oldest first. It is empty if there is no other.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
    /// The versions that admitting it would supersede.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub would_supersede: Vec<ClaimId>,
    /// Its patterns that match no file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
    /// False if another version has taken its place.
    #[serde(skip)]
    pub can_be_amended: bool,
    /// For [`Seen`](super::Seen).
    #[serde(skip)]
    pub consequences: Digest,
}

/// One version of a claim.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// Its id.
    pub id: ClaimId,
    /// Its title, or nothing if it has been erased.
    pub title: String,
    /// Its state.
    pub state: ClaimState,
    #[serde(skip)]
    pub(crate) statement: String,
    /// Whoever amended it, or else proposed it.
    #[serde(skip)]
    pub(crate) author: String,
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
    /// One claim, judged now. An erased one fails with [`Code::Erased`](crate::base::problem::Code::Erased).
    pub fn of(ledger: &Ledger, id: ClaimId) -> Result<Self> {
        Projection::open(ledger, |projection| {
            let (docket, judge) = (projection.docket, projection.docket.judge());
            let status = docket.status(id)?;
            let (claim, consequences) = (&status.claim, judge.consequences(&status.claim, &[])?);
            let can_be_admitted = !status.state.has_ended() && status.state != ClaimState::Admitted;
            let mut versions = projection.verdicts(judge.line(id, Links::All)?.versions().map(|case| case.id))?;
            versions.sort_by_cached_key(|version| version.claim.as_ref().map(|claim| claim.created_at.instant()));
            let has_others = versions.len() > 1;
            let versions = versions.into_iter().filter(|_| has_others).map(|version| {
                let texts = version
                    .claim
                    .map(|claim| [claim.title, claim.statement, claim.amended_by.unwrap_or(claim.proposer)]);
                let [title, statement, author] = texts.unwrap_or_default();
                Version { id: version.id, title, state: version.state, statement, author }
            });
            Ok(Self {
                later: later_texts(&status.evidence),
                earlier: earlier(claim, docket)?,
                similar: similar(claim, projection)?,
                repeats: Repeated::by(claim, projection)?,
                versions: versions.collect(),
                can_be_amended: judge.bars_amendment(&docket.verdict(id)?, |quote| docket.holds(quote))?.is_none(),
                warnings: if status.state.has_ended() { Vec::new() } else { dead_paths(&ledger.project, claim) },
                consequences: Digest::of(&consequences),
                would_supersede: if can_be_admitted { consequences.superseded } else { Vec::new() },
                status,
            })
        })
    }
}

fn later_texts(citations: &[Citation]) -> Vec<LaterText> {
    let mut texts = Vec::new();
    for cited in Citation::intact(citations) {
        texts.extend(cited.later.iter().filter(|later| later.relation != Relation::Retried).map(|later| LaterText {
            cited: cited.evidence.id(),
            relation: later.relation,
            evidence: later.evidence.id(),
            summary: later.evidence.summary().summary,
        }));
    }
    texts
}

fn earlier(claim: &Claim, docket: &Docket<'_>) -> Result<Option<EarlierClaim>> {
    // It may have stayed in another clone.
    let Some(earlier) = claim.revises.map(|id| docket.find(id)).transpose()?.flatten() else {
        return Ok(None);
    };
    Ok(Some(EarlierClaim {
        id: earlier.id,
        claim: earlier.claim.clone(),
        state: earlier.state,
        notes: notes_in(&docket.case(earlier.id)?.history),
        changed: earlier.claim.as_ref().map(|was| was.differences(claim)).unwrap_or_default(),
    }))
}

pub(super) fn similar(claim: &Claim, projection: &Projection<'_>) -> Result<Vec<SimilarClaim>> {
    let ranked = projection.ranked(&format!("{} {}", claim.title, claim.statement), None)?;
    let others = projection.admitted(ranked.into_iter().filter(|id| *id != claim.id)).take(SIMILAR_SHOWN);
    others.map(|other| other.map(|Claim { id, title, statement, .. }| SimilarClaim { id, title, statement })).collect()
}

pub(super) fn notes_in(history: &[ClaimEntry]) -> Vec<Note> {
    let note = |entry: &ClaimEntry| {
        let (ClaimAction::Reviewed { reviewer, .. }
        | ClaimAction::Superseded { reviewer, .. }
        | ClaimAction::Withdrawn { reviewer, .. }
        | ClaimAction::Received { reviewer, .. }) = entry.action()
        else {
            return None;
        };
        Some(Note { reviewer: reviewer.clone(), note: entry.note()? })
    };
    history.iter().filter_map(note).collect()
}
