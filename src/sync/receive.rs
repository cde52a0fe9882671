//! Takes untrusted items into a ledger. `sync` and `claims verify` both go through here.

use rayon::prelude::*;

use super::item::{Item, Offer, ignored};
use super::lineage::follow;
use crate::canonical::{ClaimId, Digest};
use crate::claims::{objection_to_act, proposed, record_erasure, stored_chain};
use crate::ledger::Writer;
use crate::problem::{Code, Problem, Result};
use crate::record::{
    Act, Claim, ClaimAction, ClaimEntry, Evidence, IdentityBasis, LedgerEntry, SignedStatement, Time, now_text,
};
use crate::team::{Authentic, Chain, is_same_person};

/// What came of some offers.
#[derive(Default)]
pub(super) struct Intake {
    pub(super) received: u64,
    pub(super) ignored: Vec<Problem>,
    pub(super) conflicts: Vec<Problem>,
}

/// What became of one item. A failure of the ledger is the `Err` around it.
enum Fate {
    Stored,
    /// It is here already, or has been erased.
    Needless,
    Ignored(String),
}

struct Receiver<'a> {
    writer: &'a mut Writer,
    chain: Chain,
    now: String,
    conflicts: Vec<Problem>,
}

/// Stores each offer that is new and verifies. It fails, and the caller must not commit, if the team is not the pinned one.
pub(super) fn receive(writer: &mut Writer, offers: &[Offer], pins: &[Digest]) -> Result<Intake> {
    let (chain, gained) = follow(stored_chain(writer.store())?, &statements_among(offers), pins)?;
    let (mut intake, now) = (Intake { received: gained.len() as u64, ..Intake::default() }, now_text()?);
    for signed in gained {
        writer.append_ledger_entry(&LedgerEntry::of_team(&now, signed.clone()))?;
    }

    let authenticate = |offer: &Offer| {
        if let Ok(Item::Statement(signed)) = &offer.item { Some(chain.authenticate(signed)) } else { None }
    };
    let mut checked: Vec<_> = offers.iter().zip(offers.par_iter().map(authenticate).collect::<Vec<_>>()).collect();
    checked.sort_by_cached_key(|(offer, _)| turn_of(offer));
    let mut receiver = Receiver { writer, chain, now, conflicts: Vec::new() };
    for (offer, authentic) in checked {
        let erasures = receiver.writer.store().erasures()?;
        let fate = match (&offer.item, authentic) {
            _ if offer.subject.is_some_and(|subject| erasures.subjects.contains(&subject)) => Fate::Needless,
            (Err(problem), _) => {
                intake.ignored.push(problem.clone().within(&offer.place));
                continue;
            }
            (Ok(Item::Record(evidence)), _) => receiver.record(evidence)?,
            (Ok(Item::Claim(claim)), _) => receiver.claim(claim)?,
            (Ok(Item::Statement(signed)), _) if receiver.chain.contains(signed.digest()) => Fate::Needless,
            (Ok(Item::Statement(signed)), Some(Ok(statement))) => receiver.statement(signed, statement)?,
            (Ok(Item::Statement(_)), refusal) => Fate::Ignored(refusal.and_then(Result::err).unwrap_or_default()),
        };
        match fate {
            Fate::Stored => intake.received += 1,
            Fate::Needless => {}
            Fate::Ignored(why) => intake.ignored.push(ignored(why).within(&offer.place)),
        }
    }
    Ok(Intake { conflicts: receiver.conflicts, ..intake })
}

pub(super) fn statements_among(offers: &[Offer]) -> Vec<&SignedStatement> {
    offers
        .iter()
        .filter_map(|offer| if let Ok(Item::Statement(signed)) = &offer.item { Some(signed) } else { None })
        .collect()
}

/// Erasures come first, so that what they cover is never written, and then each item after those that it refers to. Times
/// only make the order of lists natural.
fn turn_of(offer: &Offer) -> (u8, String) {
    match &offer.item {
        Ok(Item::Statement(signed)) => {
            let turn = if signed.statement["act"] == "erase" { 0 } else { 4 };
            (turn, signed.statement["created_at"].as_str().unwrap_or_default().into())
        }
        Ok(Item::Record(evidence)) => (1 + u8::from(evidence.resolves().is_some()), evidence.record.source_ref.clone()),
        Ok(Item::Claim(claim)) => (3, claim.created_at.to_string()),
        Err(_) => (5, String::new()),
    }
}

impl Receiver<'_> {
    fn record(&mut self, evidence: &Evidence) -> Result<Fate> {
        let store = self.writer.store();
        let held = store.records_of_event(evidence.event_id())?;
        if held.iter().any(|other| other.sealed.json == evidence.sealed.json) {
            return Ok(Fate::Needless);
        } else if held.is_empty() && evidence.resolves().is_some() {
            return Ok(Fate::Ignored("it resolves a decision whose open form is missing".into()));
        } else if held.iter().any(|other| other.identity() != evidence.identity())
            || store.holds_receipt(evidence.id())?
        {
            return Ok(Fate::Ignored("it has the same 64-bit id as a different record".into()));
        }
        if let Some(other) = self.writer.append_form(evidence, &held)? {
            let (theirs, ours) = (evidence.id(), other.id());
            let message = format!(
                "{theirs} and {ours} are one event, and really differ; both are kept, and a claim that cites one is withheld \
                 until it is admitted with --despite the other"
            );
            self.conflicts.push(Problem::new(Code::DifferingForms, message));
        }
        Ok(Fate::Stored)
    }

    fn claim(&mut self, claim: &Claim) -> Result<Fate> {
        let store = self.writer.store();
        let history = store.claim_history(claim.id)?;
        if history.iter().filter_map(proposed).any(|form| form == claim) {
            return Ok(Fate::Needless);
        } else if history.iter().filter_map(proposed).any(|form| form.identity() != claim.identity()) {
            return Ok(Fate::Ignored("it has the same 64-bit id as a different claim".into()));
        }
        for &id in &claim.evidence_refs {
            if !store.holds_receipt(id)? && store.erasures_of_receipt(id)?.is_empty() {
                return Ok(Fate::Ignored(format!("the claim {} cites {id}, which is missing", claim.id)));
            }
        }
        self.append(claim.id, ClaimAction::Proposed { claim: claim.clone() })
    }

    fn statement(&mut self, signed: &SignedStatement, statement: Authentic) -> Result<Fate> {
        let store = self.writer.store();
        // One statement can have many signatures, and only one that holds makes another needless.
        let is_held = |held: &SignedStatement| {
            held.statement == signed.statement && (held == signed || self.chain.authenticate(held).is_ok())
        };
        if let Some(objection) = statement.act.as_ref().and_then(objection_to_act) {
            return Ok(Fate::Ignored(format!("it breaks a rule for reviews: {objection}")));
        }
        let counts = self.chain.counts(&statement);
        match (statement.act, signed.claim()) {
            (Some(Act::Team(_)), _) => Ok(Fate::Ignored(
                "it does not continue this ledger's team chain; if this ledger is on the wrong branch, move ledger.db aside, \
                 pin the right head, and sync into a fresh ledger"
                    .into(),
            )),
            (Some(act @ Act::Erase { subject, .. }), _) => {
                if store.erasures_of(subject)?.iter().filter_map(LedgerEntry::signed).any(is_held) {
                    return Ok(Fate::Needless);
                } else if !counts {
                    return Ok(Fate::Ignored("it is an erasure by a key that has been removed".into()));
                }
                record_erasure(self.writer, &statement.reviewer, act, Some(signed.clone())).map(|()| Fate::Stored)
            }
            (act, Some(claim)) => {
                let history = store.claim_history(claim)?;
                if history.iter().filter_map(|entry| entry.action.signed()).any(is_held) {
                    return Ok(Fate::Needless);
                }
                // A take-back is kept even without its claim, which may yet arrive.
                if let Some(Act::Admit(admission)) = act {
                    match history.iter().filter_map(proposed).find(|form| form.digest == admission.claim_digest) {
                        None => return Ok(Fate::Ignored(format!("it admits a form of {claim} that is missing"))),
                        Some(form) if is_same_person(&form.proposer, &statement.reviewer) => {
                            return Ok(Fate::Ignored(format!("it is an admission of {claim} by its own proposer")));
                        }
                        Some(_) => {}
                    }
                }
                let identity_basis = IdentityBasis::SshSignature;
                self.append(claim, ClaimAction::Received { reviewer: statement.reviewer, identity_basis, signed: signed.clone() })
            }
            (_, None) if store.team_statements()?.iter().any(is_held) => Ok(Fate::Needless),
            (_, None) => self.writer.append_ledger_entry(&LedgerEntry::of_team(&self.now, signed.clone())).map(|()| Fate::Stored),
        }
    }

    fn append(&mut self, claim: ClaimId, action: ClaimAction) -> Result<Fate> {
        self.writer.append_claim_entry(&ClaimEntry::new(claim, Time::now()?, action)).map(|()| Fate::Stored)
    }
}
