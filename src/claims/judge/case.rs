//! What has been said of one claim, and which of it counts.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::policy::Rules;
use super::state::ClaimState;
use crate::base::canonical::{ClaimId, Digest, EntryId};
use crate::record::{
    Act, Admission, Claim, ClaimAction, ClaimEntry, Ends, EntryKind, Erased, Instant, LedgerEntry, ReviewDecision,
    SignedStatement, Time,
};
use crate::team::{Chain, is_same_person};

/// One claim's own entries. It may have been erased, or be known only by what others say of it.
pub(crate) struct Case {
    pub(crate) id: ClaimId,
    /// The claim as it was proposed. Clones can propose one id with another proposer, expiry, `revises` or time.
    pub(crate) forms: Vec<Claim>,
    /// Its proposals and what people have done with it. What its checks once found decides nothing, and is not here.
    pub(crate) history: Vec<ClaimEntry>,
    pub(crate) erased: Option<Erased>,
    /// Those that count. Whether one still fits the evidence and the policy is for the verdict to say.
    pub(crate) admissions: Vec<Admitted>,
    /// Signed or not, each stands in this ledger.
    pub(crate) take_backs: Vec<TakeBack>,
    /// A member has said something of the claim that this release does not understand.
    pub(super) is_in_doubt: bool,
}

#[derive(Clone)]
pub(crate) struct Admitted {
    pub(crate) reviewer: String,
    /// The entry that records it: `claim_admitted`, or the statement as it was received.
    pub(crate) entry: EntryId,
    pub(crate) terms: Admission,
}

/// An act that ends a claim for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TakeBack {
    /// The claim that was taken back.
    pub claim: ClaimId,
    /// What an admission lists in `overrides`: the digest of the statement, or of the entry if it is not signed.
    pub digest: Digest,
    /// What was done, by whom and why.
    pub summary: String,
    pub(crate) ending: Ending,
    /// The entry that holds the reviewer's words.
    pub(crate) entry: EntryId,
    /// Whether a member has signed it, so that it stands in every ledger.
    pub(crate) is_signed: bool,
    /// The words, if they may be shown to agents.
    #[serde(skip)]
    pub(super) note: Option<String>,
    #[serde(skip)]
    pub(super) at: Option<Instant>,
    /// For a supersession that is not outright.
    #[serde(skip)]
    pub(super) ends: Option<Ends>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Ending {
    Erased,
    Withdrawn,
    Superseded(ClaimId),
    Rejected,
    SentBack,
}

impl Ending {
    fn in_action(action: &ClaimAction) -> Option<Self> {
        match action {
            // Of a review's two entries, this is the one that holds the statement and the note.
            ClaimAction::Reviewed { decision, .. } => Self::of_decision(*decision),
            ClaimAction::Superseded { superseded_by, .. } => Some(Self::Superseded(*superseded_by)),
            ClaimAction::Withdrawn { .. } => Some(Self::Withdrawn),
            ClaimAction::Received { signed, .. } => match signed.understood()?.act {
                // An erasure is among a claim's entries only when it does not count as one.
                Act::Reject { .. } | Act::Erase { .. } => Some(Self::Rejected),
                Act::RequestChanges { .. } => Some(Self::SentBack),
                Act::Withdraw { .. } => Some(Self::Withdrawn),
                Act::Supersede { superseded_by, .. } => Some(Self::Superseded(superseded_by)),
                Act::Team(_) | Act::Admit(_) => None,
            },
            _ => None,
        }
    }

    pub(crate) fn of_decision(decision: ReviewDecision) -> Option<Self> {
        match decision {
            ReviewDecision::Admit => None,
            ReviewDecision::Reject => Some(Self::Rejected),
            ReviewDecision::RequestChanges => Some(Self::SentBack),
        }
    }

    pub(crate) fn successor(self) -> Option<ClaimId> {
        if let Self::Superseded(by) = self { Some(by) } else { None }
    }
}

impl fmt::Display for TakeBack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} was {}", self.claim, self.summary)
    }
}

impl Case {
    /// Verifies each signature, which is most of the work of judging in a team.
    pub(crate) fn new(id: ClaimId, history: Vec<ClaimEntry>, erasures: &[LedgerEntry], rules: &Rules) -> Self {
        let forms: Vec<_> = history.iter().filter_map(ClaimEntry::proposal).cloned().collect();
        let (erased, take_backs) = (erasures.iter().find_map(LedgerEntry::erased), Vec::new());
        let mut case =
            Self { id, forms, history: Vec::new(), erased, admissions: Vec::new(), take_backs, is_in_doubt: false };
        for entry in &history {
            let take_back = case.take_back_in(entry);
            match &rules.team {
                Some(team) => case.hear_signed(entry, take_back, &history, team),
                None => case.hear_unsigned(entry, take_back, &history),
            }
        }
        case.take_backs.extend(erasures.iter().filter_map(|entry| erasure_in(id, entry)));
        case.admissions.retain(|admitted| {
            let form = case.forms.iter().find(|form| form.digest == admitted.terms.claim_digest);
            // Under another policy the list of reviewers was another, so only the rules that never change are asked.
            form.is_some_and(|form| {
                if admitted.terms.policy_digest == rules.policy_digest {
                    rules.policy.objection_to(&admitted.reviewer, Some(&form.proposer)).is_none()
                } else {
                    !is_same_person(&admitted.reviewer, &form.proposer)
                }
            })
        });
        Self { history, ..case }
    }

    fn take_back_in(&self, entry: &ClaimEntry) -> Option<TakeBack> {
        Some(TakeBack {
            claim: self.id,
            ending: Ending::in_action(entry.action())?,
            digest: entry.action().signed().map_or_else(|| Digest::of(entry), SignedStatement::digest),
            summary: entry.to_string(),
            entry: entry.id(),
            is_signed: false,
            note: None,
            ends: None,
            at: entry.acted_at().instant(),
        })
    }

    /// Without a team the ledger has one order, and the last admission is the one that stands.
    fn hear_unsigned(&mut self, entry: &ClaimEntry, take_back: Option<TakeBack>, history: &[ClaimEntry]) {
        let ends = if let ClaimAction::Superseded { ends, .. } = entry.action() { *ends } else { None };
        self.take_backs.extend(take_back.map(|take_back| TakeBack { note: entry.note(), ends, ..take_back }));
        if let ClaimAction::Admitted(outcome) = entry.action()
            && let Some(review) = history.iter().find(|review| review.id() == outcome.review_ref)
            && let ClaimAction::Reviewed { note, despite, overrides, .. } = review.action().clone()
        {
            let terms = Admission {
                claim: self.id,
                claim_digest: outcome.claim_digest,
                evidence_digests: outcome.evidence_digests.clone(),
                policy_digest: outcome.policy_digest,
                note,
                despite,
                overrides: Some(overrides),
            };
            self.admissions = vec![Admitted { reviewer: outcome.reviewer.clone(), entry: entry.id(), terms }];
        }
    }

    /// Only the statement is believed, and none of the entry around it.
    fn hear_signed(&mut self, entry: &ClaimEntry, take_back: Option<TakeBack>, history: &[ClaimEntry], team: &Chain) {
        let signed = entry.action().signed().filter(|signed| signed.claim().is_none_or(|claim| claim == self.id));
        let Some(statement) = signed.and_then(|signed| team.authenticate(signed).ok()) else {
            return self.take_backs.extend(take_back);
        };
        // A removed member can still take a claim back, and must not get words into a context that way.
        let note = team.member_with(&statement.key).and(statement.act.as_ref()).and_then(Act::note).map(Into::into);
        let ends = if let Some(Act::Supersede { ends, .. }) = statement.act { ends } else { None };
        self.take_backs.extend(take_back.map(|take_back| TakeBack { is_signed: true, note, ends, ..take_back }));
        self.is_in_doubt |= statement.act.is_none();
        if team.counts(&statement)
            && let Some(Act::Admit(terms)) = statement.act
        {
            let entry = entry.outcome_in(history).id();
            self.admissions.push(Admitted { reviewer: statement.reviewer, entry, terms });
        }
    }

    /// Whether the ledger has its text or its erasure.
    pub(crate) fn is_known(&self) -> bool {
        !self.forms.is_empty() || self.erased.is_some()
    }

    pub(crate) fn has_admission(&self) -> bool {
        !self.admissions.is_empty()
    }

    /// Whether anyone has admitted it, even if that no longer counts.
    pub(crate) fn was_ever_admitted(&self) -> bool {
        self.history.iter().any(|entry| entry.action().kind() == EntryKind::Admitted)
    }

    /// Whether colleagues may have been given it. An admission from before the team is as if it were absent, unless agents
    /// are to be told that it was withdrawn.
    pub(crate) fn was_admitted_for_team(&self) -> bool {
        self.history.iter().any(ClaimEntry::is_signed_admission) || self.ended_by(Ending::Withdrawn).is_some()
    }

    /// Whether it is out of context here for a reason that no other ledger will learn.
    pub(crate) fn has_unsigned_take_back(&self) -> bool {
        self.erased.is_none() && !self.take_backs.is_empty() && self.take_backs.iter().all(|act| !act.is_signed)
    }

    /// The latest take-back of this kind, and one that is signed before any other.
    pub(crate) fn ended_by(&self, ending: Ending) -> Option<&TakeBack> {
        self.take_backs.iter().filter(|act| act.ending == ending).max_by_key(|act| act.is_signed)
    }

    pub(crate) fn successors(&self) -> impl Iterator<Item = ClaimId> {
        self.take_backs.iter().filter_map(|act| act.ending.successor())
    }

    pub(crate) fn is_superseded(&self) -> bool {
        self.successors().next().is_some()
    }

    /// Whether nothing has ended it but amendments that followed changed code.
    pub(crate) fn is_outgrown(&self) -> bool {
        self.is_superseded() && self.take_backs.iter().all(|act| act.ends == Some(Ends::WhereCodeChanged))
    }

    /// The take-backs that say something against its words, which a supersession does not.
    pub(crate) fn objections(&self) -> impl Iterator<Item = &TakeBack> {
        self.take_backs.iter().filter(|act| act.ending.successor().is_none())
    }

    /// The take-backs that any of its admissions overrides.
    pub(super) fn overrides(&self) -> impl Iterator<Item = Digest> {
        self.admissions.iter().flat_map(|admitted| admitted.terms.overrides.iter().flatten()).copied()
    }

    pub(super) fn is_admitted_form(&self, form: &Claim) -> bool {
        self.admissions.iter().any(|admitted| admitted.terms.claim_digest == form.digest)
    }

    /// The form to show where none is in context.
    pub(crate) fn form(&self, now: Instant) -> Option<&Claim> {
        self.forms.iter().min_by_key(|form| (form.is_expired(now), !self.is_admitted_form(form), form.digest))
    }

    /// The state of a claim that has been taken back, or of which this form has expired.
    pub(super) fn ending(&self, form: Option<&Claim>, now: Instant) -> Option<ClaimState> {
        let has = |ending| self.ended_by(ending).is_some();
        let endings = [
            (has(Ending::Erased), ClaimState::Erased),
            (has(Ending::Withdrawn), ClaimState::Withdrawn),
            (self.is_superseded(), ClaimState::Superseded),
            (form.is_some_and(|form| form.is_expired(now)), ClaimState::Expired),
            (has(Ending::Rejected), ClaimState::Rejected),
            (has(Ending::SentBack), ClaimState::NeedsRevision),
        ];
        endings.into_iter().find_map(|(applies, state)| applies.then_some(state))
    }

    pub(crate) fn has_ended(&self, now: Instant) -> bool {
        self.ending(self.form(now), now).is_some()
    }
}

fn erasure_in(claim: ClaimId, entry: &LedgerEntry) -> Option<TakeBack> {
    let erased = entry.erased()?;
    Some(TakeBack {
        claim,
        digest: entry.signed().map_or_else(|| Digest::of(entry), SignedStatement::digest),
        summary: erased.to_string(),
        ending: Ending::Erased,
        entry: entry.event_id,
        is_signed: entry.signed().is_some(),
        note: None,
        ends: None,
        at: Time::in_utc(&erased.created_at).and_then(|time| time.instant()),
    })
}
