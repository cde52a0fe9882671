//! What a reviewer reads: the list of claims, and all that bears on the decision about one.

use serde::Serialize;

use super::case::{Case, Depth};
use super::read::{ClaimStatus, Judged};
use super::rules::Rules;
use super::state::ClaimState;
use crate::canonical::{ClaimId, EvidenceId};
use crate::ledger::{Access, Ledger, Store, rank};
use crate::problem::Result;
use crate::record::{Claim, ClaimAction, ClaimEntry, Instant, Moment, Relation};

const SIMILAR_SHOWN: usize = 5;

/// One row of `claims list`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClaimRow {
    /// The claim's id.
    pub id: ClaimId,
    /// Its title. This and the other texts are empty if it has been erased.
    pub title: String,
    /// Where it applies.
    pub scope: String,
    /// Its state.
    pub state: ClaimState,
    /// Who proposed it.
    pub proposer: String,
    /// When, by the proposer's clock.
    pub created_at: String,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<String>,
}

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
    /// That claim.
    pub claim: Claim,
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

impl ClaimRow {
    /// Every claim of a scope, or of all, oldest first. It reads only what decides each state.
    pub fn list(ledger: &Ledger, scope: Option<&str>) -> Result<Vec<Self>> {
        let judged = ledger
            .open(Access::Read)?
            .snapshot(|store| Judged::load_all(store, scope, Depth::State, &Rules::of(ledger, store)?))?;
        Ok(Self::oldest_first(&judged))
    }

    fn oldest_first(judged: &[Judged]) -> Vec<Self> {
        let mut rows: Vec<_> = judged.iter().map(Self::of).collect();
        // A claim that was received stands in the ledger by when it arrived.
        rows.sort_by_cached_key(|row| (row.state == ClaimState::Erased, row.created_at.clone()));
        rows
    }

    /// How long ago it was proposed, in its largest unit, like `3 h`.
    #[must_use]
    pub fn age(&self) -> String {
        let Some(proposed) = Moment::parse(&self.created_at) else { return String::new() };
        match Instant::now().minutes_since(proposed.instant).max(0) {
            minutes @ ..60 => format!("{minutes} min"),
            minutes @ ..1440 => format!("{} h", minutes / 60),
            minutes => format!("{} d", minutes / 1440),
        }
    }

    pub(super) fn of(judged: &Judged) -> Self {
        let Claim { id, title, scope, proposer, created_at, .. } = judged.claim();
        let [title, scope, proposer, created_at] = [title, scope, proposer, created_at].map(String::clone);
        Self {
            id: *id,
            title,
            scope,
            state: judged.assessment.state,
            proposer,
            created_at,
            required_action: judged.required_action.clone(),
        }
    }
}

impl Briefing {
    /// One claim, judged now.
    pub fn of(ledger: &Ledger, id: ClaimId) -> Result<Self> {
        Ok(Self::among_all(ledger, id)?.0)
    }

    /// Also lists every claim, since finding the similar ones judges them all anyway.
    pub(crate) fn among_all(ledger: &Ledger, id: ClaimId) -> Result<(Self, Vec<ClaimRow>)> {
        ledger.open(Access::Read)?.snapshot(|store| {
            let rules = Rules::of(ledger, store)?;
            let judged = Judged::load(store, id, Depth::Whole, &rules)?;
            let all = Judged::load_all(store, None, Depth::State, &rules)?;
            let (earlier, similar) = (earlier(judged.claim(), store, &rules)?, similar(judged.claim(), &all)?);
            Ok((
                Self { later: later_texts(&judged.case), earlier, similar, status: judged.into() },
                ClaimRow::oldest_first(&all),
            ))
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
    let Some(id) = claim.revises else { return Ok(None) };
    // It may have stayed in another clone.
    if Case::find(store, id, Depth::State)?.is_none() {
        return Ok(None);
    }
    let judged = Judged::load(store, id, Depth::Whole, rules)?;
    let was = judged.claim();
    let differences = [
        ("title", was.title != claim.title),
        ("statement", was.statement != claim.statement),
        ("scope", was.scope != claim.scope),
        ("evidence_refs", was.evidence_refs != claim.evidence_refs),
        ("expires_at", was.expires_at != claim.expires_at),
    ];
    let changed = differences
        .into_iter()
        .filter_map(|(name, differs)| (differs && judged.case.erased.is_none()).then_some(name))
        .collect();
    Ok(Some(EarlierClaim {
        claim: was.clone(),
        state: judged.assessment.state,
        notes: notes_in(&judged.case.history),
        changed,
    }))
}

fn similar(claim: &Claim, all: &[Judged]) -> Result<Vec<SimilarClaim>> {
    let admitted: Vec<_> =
        all.iter().filter(|other| other.is_admitted() && other.case.id() != claim.id).map(Judged::claim).collect();
    let ranked = rank(&admitted, &format!("{} {}", claim.title, claim.statement))?
        .into_iter()
        .take(SIMILAR_SHOWN)
        .map(|index| admitted[index]);
    Ok(ranked
        .map(|other| SimilarClaim { id: other.id, title: other.title.clone(), statement: other.statement.clone() })
        .collect())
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
