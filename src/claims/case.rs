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
    #[serde(skip)]
    pub(super) is_altered: bool,
}

impl Citation {
    /// Whether the evidence is not at hand, although it was not erased.
    #[must_use]
    pub fn is_missing(&self) -> bool {
        self.detail.is_none() && self.erased.is_none()
    }
}

/// A claim that has not been erased, with all that its state depends on.
#[derive(Clone)]
pub(crate) struct Case {
    /// The claim as it was proposed. Clones can propose one id with another proposer, expiry or time. Never empty.
    pub(crate) forms: Vec<Claim>,
    /// Its proposals and what people have done with it. What its checks once found decides nothing, and is not here.
    pub(crate) history: Vec<ClaimEntry>,
    pub(crate) citations: Vec<Citation>,
}

impl Case {
    pub(crate) fn load(store: &Store, id: ClaimId) -> Result<Self> {
        match Self::find(store, id)? {
            Some(case) => Ok(case),
            None if erasure_of(store, id)?.is_some() => {
                Err(Problem::new(Code::Erased, format!("{id} has been erased, which is final")))
            }
            None => Err(unknown_claim(id)),
        }
    }

    /// `None` if the claim has been erased, or the ledger never held it.
    pub(crate) fn find(store: &Store, id: ClaimId) -> Result<Option<Self>> {
        if erasure_of(store, id)?.is_some() {
            return Ok(None);
        }
        let history = store.claim_history_without(id, &[EntryKind::Evaluated])?;
        let forms: Vec<_> = history.iter().filter_map(proposed).cloned().collect();
        let Some(claim) = forms.first() else { return Ok(None) };
        let citations = claim.evidence_refs.iter().map(|id| cite(store, *id)).collect::<Result<_>>()?;
        Ok(Some(Self { forms, history, citations }))
    }

    /// The case that a claim would have, once proposed. A take-back may have arrived ahead of it.
    pub(super) fn foreseen(store: &Store, claim: Claim) -> Result<Self> {
        let history = store.claim_history_without(claim.id, &[EntryKind::Evaluated])?;
        let citations = claim.evidence_refs.iter().map(|id| cite(store, *id)).collect::<Result<_>>()?;
        Ok(Self { forms: vec![claim], history, citations })
    }

    /// Whether anyone has admitted it, even if that no longer counts.
    pub(crate) fn was_ever_admitted(&self) -> bool {
        self.history.iter().any(|entry| entry.action.kind() == EntryKind::Admitted)
    }

    pub(crate) fn id(&self) -> ClaimId {
        self.forms[0].id
    }

    /// The cited evidence that is intact.
    pub(crate) fn evidence(&self) -> impl Iterator<Item = &EvidenceDetail> {
        self.citations.iter().filter_map(|citation| citation.detail.as_ref())
    }

    /// Fails if cited evidence has been altered or lost. A claim that was received may have come without it.
    pub(crate) fn check_evidence(&self, store: &Store) -> Result<()> {
        for lost in self.citations.iter().filter(|citation| citation.is_missing()) {
            if lost.is_altered || store.is_own(self.id())? {
                return Err(store.damaged(format_args!("the records of {} are missing or altered", lost.id)));
            }
        }
        Ok(())
    }

    pub(super) fn evidence_digests(&self) -> BTreeMap<EvidenceId, Digest> {
        self.evidence().map(|detail| (detail.evidence.id(), detail.evidence.digest())).collect()
    }
}

pub(super) fn erasure_of(store: &Store, id: ClaimId) -> Result<Option<Erased>> {
    Ok(store.erasures_of(Subject::Claim(id))?.first().and_then(LedgerEntry::erased))
}

/// Fails unless the ledger holds the claim or its erasure.
pub(super) fn check_known(store: &Store, id: ClaimId) -> Result<()> {
    let held = store.kinds_held(id, &[EntryKind::Proposed, EntryKind::Erased])?;
    if held.is_empty() { Err(unknown_claim(id)) } else { Ok(()) }
}

pub(super) fn unknown_claim(id: ClaimId) -> Problem {
    Problem::new(Code::UnknownId, format!("no claim {id} in the ledger; see `proofpress claims list`"))
}

fn cite(store: &Store, id: EvidenceId) -> Result<Citation> {
    match store.evidence(id).and_then(|found| found.map(|evidence| EvidenceDetail::of(store, evidence)).transpose()) {
        Err(problem) if problem.code != Code::LedgerDamaged => Err(problem),
        Ok(None) => Ok(Citation {
            id,
            detail: None,
            erased: store.erasures_of_receipt(id)?.first().and_then(LedgerEntry::erased),
            is_altered: false,
        }),
        detail => Ok(Citation { id, is_altered: detail.is_err(), detail: detail.ok().flatten(), erased: None }),
    }
}

pub(crate) fn proposed(entry: &ClaimEntry) -> Option<&Claim> {
    if let ClaimAction::Proposed { claim } = &entry.action { Some(claim) } else { None }
}
