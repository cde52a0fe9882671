//! What reviewers have said of a claim, and which of it counts. No I/O.

use super::case::{Case, TAKE_BACKS};
use crate::canonical::{ClaimId, Digest, EntryId};
use crate::record::{Act, Admission, ClaimAction, ClaimEntry, EntryKind, Subject};
use crate::team::Chain;

/// An admission that counts. Whether it still fits the claim, its evidence and the policy is for the state to say.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub(crate) reviewer: String,
    /// The entry that records it: `claim_admitted`, or the statement as it was received.
    pub(super) entry: EntryId,
    pub(super) terms: Admission,
}

impl Admitted {
    pub(super) fn overrides(&self) -> &[Digest] {
        self.terms.overrides.as_deref().unwrap_or_default()
    }
}

/// The admissions and take-backs of one claim.
#[derive(Default)]
pub(crate) struct Rulings {
    pub(super) admissions: Vec<Admitted>,
    /// Every kind of take-back in the ledger. Signed or not, it stands here.
    pub(super) take_backs: Vec<EntryKind>,
    /// The kinds that a member has signed, and that therefore stand in every ledger.
    pub(super) signed_take_backs: Vec<EntryKind>,
    /// The least id, if members have named several successors.
    pub(super) superseded_by: Option<ClaimId>,
    /// The note of a withdrawal that may be shown to agents.
    pub(super) withdrawal_note: Option<String>,
    /// A member has said something of the claim that this release does not understand.
    pub(super) is_in_doubt: bool,
}

impl Rulings {
    pub(crate) fn of(case: &Case, team: Option<&Chain>) -> Self {
        let mut rulings = Self::default();
        for entry in &case.history {
            rulings.take_backs.extend(Some(entry.action.kind()).filter(|kind| TAKE_BACKS.contains(kind)));
            rulings.superseded_by = rulings.superseded_by.into_iter().chain(successor_in(entry)).min();
            match team {
                Some(team) => rulings.add_signed(entry, case, team),
                None => rulings.add_unsigned(entry, case),
            }
        }
        rulings
    }

    pub(crate) fn has_admission(&self) -> bool {
        !self.admissions.is_empty()
    }

    pub(crate) fn has_take_back(&self) -> bool {
        !self.take_backs.is_empty()
    }

    /// Whether the claim is out of context here for a reason that no other ledger will learn.
    pub(crate) fn has_unsigned_take_back(&self) -> bool {
        self.has_take_back() && self.signed_take_backs.is_empty()
    }

    /// The take-backs that any of the admissions overrides.
    pub(super) fn overrides(&self) -> impl Iterator<Item = Digest> {
        self.admissions.iter().flat_map(Admitted::overrides).copied()
    }

    /// Without a team the ledger has one order, and the last admission is the one that stands.
    fn add_unsigned(&mut self, entry: &ClaimEntry, case: &Case) {
        match &entry.action {
            ClaimAction::Admitted(outcome) => {
                let review =
                    case.history.iter().find(|review| review.id() == outcome.review_ref).map(ClaimEntry::action);
                let Some(ClaimAction::Reviewed { note, despite, overrides, .. }) = review else { return };
                let terms = Admission {
                    claim: case.id(),
                    claim_digest: outcome.claim_digest,
                    evidence_digests: outcome.evidence_digests.clone(),
                    policy_digest: outcome.policy_digest,
                    note: note.clone(),
                    despite: despite.clone(),
                    overrides: Some(overrides.clone()),
                };
                self.admissions = vec![Admitted { reviewer: outcome.reviewer.clone(), entry: entry.id(), terms }];
            }
            ClaimAction::Withdrawn { note, .. } => self.withdrawal_note = Some(note.clone()),
            _ => {}
        }
    }

    /// Only the statement is believed, and none of the entry around it.
    fn add_signed(&mut self, entry: &ClaimEntry, case: &Case, team: &Chain) {
        let Some(signed) = entry.action.signed() else { return };
        let Ok(statement) = team.authenticate(signed) else { return };
        match statement.act {
            Some(Act::Erase { subject, .. }) if subject == Subject::Claim(case.id()) => {
                self.signed_take_backs.push(EntryKind::Rejected);
            }
            _ if signed.claim() != Some(case.id()) || !team.counts(&statement) => {}
            None => self.is_in_doubt = true,
            Some(Act::Admit(terms)) => {
                let is_outcome = |other: &&ClaimEntry| matches!(&other.action, ClaimAction::Admitted(outcome) if outcome.review_ref == entry.id());
                let entry = case.history.iter().find(is_outcome).unwrap_or(entry).id();
                self.admissions.push(Admitted { reviewer: statement.reviewer, entry, terms });
            }
            Some(act) => {
                self.take_backs.push(act.kind());
                self.signed_take_backs.push(act.kind());
                // A removed member can still take a claim back, and must not get words into a context that way.
                if let (Act::Withdraw { note, .. }, Some(_)) = (act, team.member_with(&statement.key)) {
                    self.withdrawal_note = self.withdrawal_note.take().into_iter().chain(note).min();
                }
            }
        }
    }
}

pub(super) fn successor_in(entry: &ClaimEntry) -> Option<ClaimId> {
    match &entry.action {
        ClaimAction::Superseded { superseded_by, .. } => Some(*superseded_by),
        ClaimAction::Received { signed, .. } => match signed.understood()?.act {
            Act::Supersede { superseded_by, .. } => Some(superseded_by),
            _ => None,
        },
        _ => None,
    }
}
