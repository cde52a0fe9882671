//! Takes untrusted items into a ledger. `sync` and `claims verify` both go through here.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::item::{Item, Offer, ignored};
use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::{objection_to_act, record_erasure};
use crate::ledger::{Origin, Pins, Writer};
use crate::record::{
    Act, Claim, ClaimAction, ClaimEntry, Evidence, IdentityBasis, LedgerEntry, MAX_COMPARED, SignedStatement, Subject,
    Time, differing_forms,
};
use crate::team::{Authentic, Chain, Lineage, check_pins, is_same_person, stored_chain, stored_root};

/// What came of some offers.
pub(super) struct Intake<'a> {
    pub(super) chain: Chain,
    pub(super) received: u64,
    pub(super) ignored: Vec<Problem>,
    pub(super) conflicts: Vec<Problem>,
    /// The places of the offers that may fare otherwise another time.
    pub(super) unsettled: HashSet<&'a str>,
}

/// What became of one item. A failure of the ledger is the `Err` around it.
enum Fate {
    Stored,
    /// It is here already, or has been erased.
    Needless,
    Ignored(String),
}

/// What the ledger holds of one claim. It is read once, however many items are about that claim.
#[derive(Default)]
struct Held {
    forms: HashMap<Digest, Claim>,
    statements: Vec<SignedStatement>,
}

struct Receiver<'a> {
    writer: &'a mut Writer,
    chain: &'a Chain,
    now: Time,
    erased: HashSet<Subject>,
    claims: HashMap<ClaimId, Held>,
    /// The statements that are about no claim and erase nothing.
    of_team: Vec<SignedStatement>,
    conflicts: Vec<Problem>,
}

/// Stores each offer that is new and verifies. It fails, and the caller must not commit, if the team is not the pinned one.
pub(super) fn receive<'a>(writer: &mut Writer, offers: &'a [Offer], pins: &Pins) -> Result<Intake<'a>> {
    let now = Time::now()?;
    let (chain, mut count) = receive_team(writer, offers, pins, now.as_str())?;
    let authenticate = |offer: &Offer| offer.statement().map(|signed| chain.authenticate(signed));
    let mut checked: Vec<_> = offers.iter().zip(offers.par_iter().map(authenticate).collect::<Vec<_>>()).collect();
    checked.sort_by_cached_key(|(offer, _)| turn_of(offer));

    let (erased, of_team) = (writer.store().erasures()?.subjects.clone(), writer.store().team_statements()?);
    let mut receiver =
        Receiver { writer, chain: &chain, now, erased, claims: HashMap::new(), of_team, conflicts: Vec::new() };
    let (mut refusals, mut unsettled) = (Vec::new(), HashSet::new());
    for (offer, authentic) in checked {
        let fate = match (&offer.item, authentic) {
            _ if offer.subject.is_some_and(|subject| receiver.erased.contains(&subject)) => Ok(Fate::Needless),
            (Err(problem), _) => Err(problem.clone()),
            (Ok(Item::Record(evidence)), _) => Ok(receiver.record(evidence)?),
            (Ok(Item::Claim(claim)), _) => Ok(receiver.claim(claim)?),
            (Ok(Item::Statement(signed)), _) if offer.subject.is_none() && chain.keeps(signed.digest()) => {
                Ok(Fate::Needless)
            }
            (Ok(Item::Statement(signed)), Some(Ok(statement))) => {
                let is_put_off = matches!(statement.act, Some(Act::Erase { .. })) && !chain.counts(&statement);
                unsettled.extend(is_put_off.then_some(offer.place.as_str()));
                Ok(receiver.statement(signed, statement)?)
            }
            (Ok(Item::Statement(_)), refusal) => Err(ignored(refusal.and_then(Result::err).unwrap_or_default())),
        };
        let problem = match fate {
            Ok(Fate::Ignored(why)) => ignored(why),
            Err(problem) => problem,
            Ok(fate) => {
                count += u64::from(matches!(fate, Fate::Stored));
                continue;
            }
        };
        refusals.push(problem.within(&offer.place));
        unsettled.insert(&offer.place);
    }
    let conflicts = receiver.conflicts;
    Ok(Intake { chain, received: count, ignored: refusals, conflicts, unsettled })
}

/// Stores every team statement that a member of its predecessor signed. Returns the chain, and how many were new.
fn receive_team(writer: &mut Writer, offers: &[Offer], pins: &Pins, now: &str) -> Result<(Chain, u64)> {
    let (held, mut gained) = (stored_chain(writer.store(), pins)?, Vec::new());
    let is_new = |signed: &&SignedStatement| held.as_ref().is_none_or(|chain| !chain.keeps(signed.digest()));
    let successors = offers.iter().filter_map(Offer::statement).filter(|signed| signed.previous().is_some());
    let successors: Vec<_> = successors.filter(is_new).collect();
    if held.is_none() || !successors.is_empty() {
        let stored = writer.store().team_statements()?;
        let root = match stored_root(writer.store(), &stored)? {
            Some(root) => root,
            None => founder(offers, pins).inspect(|(_, first)| gained.push(*first))?.0,
        };
        let accepted = Lineage::grow(root, &stored.iter().chain(successors.clone()).collect::<Vec<_>>()).accepted;
        gained.extend(accepted.iter().filter_map(|(place, _)| Some(successors[place.checked_sub(stored.len())?])));
    }
    for &signed in &gained {
        writer.append_ledger_entry(&LedgerEntry::of_team(now, signed.clone()))?;
    }
    let chain = if gained.is_empty() { held } else { stored_chain(writer.store(), pins)? };
    check_pins(chain.as_ref(), pins)?;
    Ok((chain.ok_or_else(|| writer.store().damaged("its team is lost"))?, gained.len() as u64))
}

/// The first statement of the pinned team, if it is among the offers.
pub(super) fn founder<'a>(offers: &'a [Offer], pins: &Pins) -> Result<(Chain, &'a SignedStatement)> {
    let statements = || offers.iter().filter_map(Offer::statement);
    let previous: HashMap<_, _> = statements()
        .filter_map(|next| Some((next.previous()?, next)))
        .map(|(previous, next)| (next.digest(), previous))
        .collect();
    // Each digest covers the one before, so no signature is needed to trace a pin back to the start.
    let start =
        pins.first().and_then(|pin| std::iter::successors(Some(pin), |digest| previous.get(digest).copied()).last());
    let mut firsts = statements().filter(|first| first.team().is_none() && Some(first.digest()) == start);
    firsts.find_map(|first| Some((Chain::found(first).ok()?, first))).ok_or_else(|| {
        let hint = Hint::terminal("check the pin and the remote, and that a member has run", "sync");
        Problem::new(Code::TeamMismatch, "the pinned team is not there").hint(hint)
    })
}

/// Erasures come first, so that what they cover is never written, and then each item after those that it refers to. Times
/// only make the order of lists natural.
fn turn_of(offer: &Offer) -> (u8, String) {
    match &offer.item {
        Ok(Item::Statement(signed)) => (if offer.subject.is_none() { 0 } else { 4 }, signed.created_at().into()),
        Ok(Item::Record(evidence)) => (1 + u8::from(evidence.resolves().is_some()), evidence.record.source_ref.clone()),
        Ok(Item::Claim(claim)) => (3, claim.created_at.to_string()),
        Err(_) => (5, String::new()),
    }
}

impl Receiver<'_> {
    fn record(&mut self, record: &Evidence) -> Result<Fate> {
        let store = self.writer.store();
        let held = store.first_records_of_event(record.event_id(), MAX_COMPARED)?;
        if store.evidence(record.id())?.is_some_and(|same| same.sealed.json == record.sealed.json) {
            return store.mark_shared(record.id(), true).map(|()| Fate::Needless);
        } else if held.iter().any(|other| other.identity() != record.identity()) || store.holds_receipt(record.id())? {
            return Ok(Fate::Ignored("it has the same 64-bit id as a different record".into()));
        }
        // An open form that never left this ledger will not do, or only this one would take the resolution.
        let origins = held.iter().map(|other| store.origin(other.id())).collect::<Result<Vec<_>>>()?;
        if record.resolves().is_some() && origins.iter().all(|origin| *origin == Origin::Home) {
            return Ok(Fate::Ignored("it resolves a decision whose open form is missing".into()));
        }
        store.mark_shared(record.id(), false)?;
        self.writer.append_evidence(&[&*record.sealed])?;
        if let Some(first) = held.first() {
            let differing = record.differing(&held);
            self.conflicts.extend(differing.map(|other| differing_forms(record, other)));
            self.writer.note_form(record, first, differing.is_some())?;
        }
        Ok(Fate::Stored)
    }

    fn held(&mut self, claim: ClaimId) -> Result<&mut Held> {
        Ok(match self.claims.entry(claim) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let history = self.writer.store().claim_history(claim)?;
                place.insert(Held {
                    forms: history
                        .iter()
                        .filter_map(ClaimEntry::proposal)
                        .map(|form| (form.digest, form.clone()))
                        .collect(),
                    statements: history.iter().filter_map(|entry| entry.action.signed()).cloned().collect(),
                })
            }
        })
    }

    fn claim(&mut self, claim: &Claim) -> Result<Fate> {
        let forms = &mut self.held(claim.id)?.forms;
        if forms.values().next().is_some_and(|form| form.identity() != claim.identity()) {
            return Ok(Fate::Ignored("it has the same 64-bit id as a different claim".into()));
        }
        let was_held = !forms.is_empty();
        let is_known = forms.insert(claim.digest, claim.clone()).is_some();
        self.writer.store().mark_shared(claim.id, was_held)?;
        if is_known {
            Ok(Fate::Needless)
        } else {
            self.append(claim.id, ClaimAction::Proposed { claim: claim.clone() })
        }
    }

    fn statement(&mut self, signed: &SignedStatement, statement: Authentic) -> Result<Fate> {
        let chain = self.chain;
        // One statement can have many signatures, and only one that holds makes another needless.
        let is_held = |held: &SignedStatement| {
            held.statement == signed.statement && (held == signed || chain.authenticate(held).is_ok())
        };
        if let Some(objection) = statement.act.as_ref().and_then(objection_to_act) {
            return Ok(Fate::Ignored(format!("it breaks a rule for reviews: {objection}")));
        }
        let (counts, store) = (chain.counts(&statement), self.writer.store());
        let claim = match (&statement.act, signed.claim()) {
            (Some(Act::Team(_)), _) => {
                return Ok(Fate::Ignored("it does not continue the team's chain, or any branch of it".into()));
            }
            (Some(act @ Act::Erase { subject, .. }), _) => match *subject {
                _ if store.erasures_of(*subject)?.iter().filter_map(LedgerEntry::signed).any(is_held) => {
                    return Ok(Fate::Needless);
                }
                _ if counts => {
                    self.erased.insert(*subject);
                    record_erasure(self.writer, &statement.reviewer, act.clone(), Some(signed.clone()))?;
                    return Ok(Fate::Stored);
                }
                _ if self.erased.contains(subject) => return Ok(Fate::Needless),
                // It destroys nothing, and is kept as a rejection.
                Subject::Claim(claim) => claim,
                Subject::Event(_) => {
                    return Ok(Fate::Ignored("it is an erasure by a key that is not a member's".into()));
                }
            },
            (_, Some(claim)) => claim,
            (_, None) if self.of_team.iter().any(is_held) => return Ok(Fate::Needless),
            (_, None) => {
                self.of_team.push(signed.clone());
                self.writer.append_ledger_entry(&LedgerEntry::of_team(self.now.as_str(), signed.clone()))?;
                return Ok(Fate::Stored);
            }
        };
        let held = self.held(claim)?;
        if held.statements.iter().any(is_held) {
            return Ok(Fate::Needless);
        }
        // A take-back is kept even without its claim, which may yet arrive.
        if let Some(Act::Admit(admission)) = &statement.act {
            match held.forms.get(&admission.claim_digest) {
                None => return Ok(Fate::Ignored(format!("it admits a form of {claim} that is missing"))),
                Some(form) if is_same_person(&form.proposer, &statement.reviewer) => {
                    return Ok(Fate::Ignored(format!("it is an admission of {claim} by its own proposer")));
                }
                Some(_) => {}
            }
        }
        held.statements.push(signed.clone());
        let (reviewer, identity_basis) = (statement.reviewer, IdentityBasis::SshSignature);
        self.append(claim, ClaimAction::Received { reviewer, identity_basis, signed: signed.clone() })
    }

    fn append(&mut self, claim: ClaimId, action: ClaimAction) -> Result<Fate> {
        self.writer.append_claim_entry(&ClaimEntry::new(claim, self.now.clone(), action)).map(|()| Fate::Stored)
    }
}
