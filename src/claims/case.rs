//! Everything in the ledger that bears on one claim.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::canonical::{ClaimId, Digest, EvidenceId};
use crate::ledger::{EvidenceDetail, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::{Claim, ClaimAction, ClaimEntry, EntryKind, Erased, LedgerEntry, Subject};

/// The kinds of entry that keep a claim out of context for good.
pub(super) const TAKE_BACKS: [EntryKind; 4] =
    [EntryKind::Withdrawn, EntryKind::Superseded, EntryKind::Rejected, EntryKind::RevisionRequested];

/// One receipt that a claim cites.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// The receipt's id.
    pub id: EvidenceId,
    /// The evidence, or `None` if it or a record that bears on it is missing or does not hash to what it states.
    #[serde(flatten)]
    pub detail: Option<EvidenceDetail>,
    /// Who erased the evidence and why, if that is why it is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased: Option<Erased>,
}

/// How much of a case is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    Whole,
    /// All but the findings of the checks, which never leave the ledger.
    Shared,
    /// Only what decides the state. A claim that has ended then costs the same whatever it cites.
    State,
}

#[derive(Clone)]
pub(crate) struct Case {
    /// The claim as it was proposed. Clones can propose one id with another proposer, expiry or time. Never empty.
    pub(crate) forms: Vec<Claim>,
    pub(crate) history: Vec<ClaimEntry>,
    /// The kinds of take-back that the claim has, whether or not their entries were read.
    pub(super) take_backs: Vec<EntryKind>,
    pub(crate) citations: Vec<Citation>,
    pub(crate) erased: Option<Erased>,
}

impl Case {
    pub(crate) fn load(store: &Store, id: ClaimId, depth: Depth) -> Result<Self> {
        Self::find(store, id, depth)?.ok_or_else(|| {
            Problem::new(Code::UnknownId, format!("no claim {id} in the ledger; see `proofpress claims list`"))
        })
    }

    pub(crate) fn find(store: &Store, id: ClaimId, depth: Depth) -> Result<Option<Self>> {
        use EntryKind::{Admitted, NotUnderstood, Proposed, Reviewed, Superseded, Withdrawn};

        if let Some(erased) = store.erasures_of(Subject::Claim(id))?.first().and_then(LedgerEntry::erased) {
            let (history, take_backs, citations) = Default::default();
            return Ok(Some(Self {
                forms: vec![Claim::blank(id)],
                history,
                take_backs,
                citations,
                erased: Some(erased),
            }));
        }
        let take_backs = store.kinds_held(id, &TAKE_BACKS)?;
        let history = match depth {
            Depth::Whole => store.claim_history(id)?,
            Depth::Shared => store.claim_history_without(id, &[EntryKind::Evaluated])?,
            // Agents are told of a withdrawal only if the claim had been admitted.
            Depth::State if take_backs.is_empty() || take_backs.contains(&Withdrawn) => {
                store.claim_entries(id, &[Proposed, Reviewed, Admitted, Withdrawn, NotUnderstood])?
            }
            Depth::State => store.claim_entries(id, &[Proposed, Superseded])?,
        };
        let forms: Vec<_> = history.iter().filter_map(proposed).cloned().collect();
        let Some(claim) = forms.first() else { return Ok(None) };
        let cited = if depth != Depth::State || take_backs.is_empty() { claim.evidence_refs.as_slice() } else { &[] };
        let citations = cited.iter().map(|id| cite(store, *id)).collect::<Result<_>>()?;
        Ok(Some(Self { forms, history, take_backs, citations, erased: None }))
    }

    /// Every claim of a scope, or of all, in the order they were proposed.
    pub(crate) fn load_all(store: &Store, scope: Option<&str>, depth: Depth) -> Result<Vec<Self>> {
        store.claim_ids(scope.map(str::trim))?.into_iter().map(|id| Self::load(store, id, depth)).collect()
    }

    pub(crate) fn id(&self) -> ClaimId {
        self.forms[0].id
    }

    /// The cited evidence that is intact.
    pub(crate) fn evidence(&self) -> impl Iterator<Item = &EvidenceDetail> {
        self.citations.iter().filter_map(|citation| citation.detail.as_ref())
    }

    /// Fails if cited evidence is missing, and no erasure accounts for that.
    pub(crate) fn check_evidence(&self, store: &Store) -> Result<()> {
        match self.citations.iter().find(|citation| citation.detail.is_none() && citation.erased.is_none()) {
            Some(lost) => Err(store.damaged(format_args!("the records of {} are missing or altered", lost.id))),
            None => Ok(()),
        }
    }

    pub(super) fn evidence_digests(&self) -> BTreeMap<EvidenceId, Digest> {
        self.evidence().map(|detail| (detail.evidence.id(), detail.evidence.digest())).collect()
    }
}

fn cite(store: &Store, id: EvidenceId) -> Result<Citation> {
    match store.evidence(id).and_then(|found| found.map(|evidence| store.detail(evidence)).transpose()) {
        Err(problem) if problem.code != Code::LedgerDamaged => Err(problem),
        Ok(None) => Ok(Citation {
            id,
            detail: None,
            erased: store.erasures_of_receipt(id)?.first().and_then(LedgerEntry::erased),
        }),
        detail => Ok(Citation { id, detail: detail.ok().flatten(), erased: None }),
    }
}

pub(crate) fn proposed(entry: &ClaimEntry) -> Option<&Claim> {
    if let ClaimAction::Proposed { claim } = &entry.action { Some(claim) } else { None }
}
