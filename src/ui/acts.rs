//! Acts in progress. Each has a thread, since a key may wait long for a touch or a passphrase.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::routes::{Fields, Frame, html};
use super::{Site, claim, queue};
use crate::canonical::{ClaimId, EvidenceId};
use crate::claims::{ClaimRow, Review, Reviewer};
use crate::html::prose;
use crate::ledger::Ledger;
use crate::problem::{Code, Problem, Result};
use crate::record::ReviewDecision;
use crate::sync::TeamSync;

/// How long a click waits for its act before the browser is sent to a page that waits instead.
const PATIENCE: Duration = Duration::from_secs(3);
const REMOTE_TIME: Duration = Duration::from_secs(30);
/// How many finished acts are remembered, for the Back button.
const REMEMBERED: usize = 100;

/// What the reviewer filled in.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub(super) note: String,
    pub(super) despite: Vec<EvidenceId>,
    pub(super) successor: Option<ClaimId>,
}

#[derive(Clone)]
pub(super) struct Done {
    pub(super) claim: ClaimId,
    pub(super) title: String,
    pub(super) what: &'static str,
    next: Option<ClaimId>,
}

#[derive(Clone)]
struct Act {
    claim: ClaimId,
    draft: Draft,
    /// What is being signed, once signing has begun.
    signing: Vec<String>,
    outcome: Option<Result<Done>>,
}

#[derive(Default)]
pub(super) struct Acts {
    by_number: Mutex<BTreeMap<usize, Act>>,
    finished: Condvar,
}

#[derive(Template)]
#[template(path = "waiting.html")]
struct WaitingPage<'a> {
    frame: Frame<'a>,
    signing: &'a [String],
}

/// Begins an act, and sends the browser on to its outcome.
pub(super) fn start(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (claim, verb) = (fields.text("claim").parse()?, fields.text("act").to_owned());
    let reviewer = site.reviewer.clone().having_seen(fields.text("digest").parse()?, fields.text("state").parse()?);
    let draft = Draft {
        // A browser sends every line break as CR LF.
        note: fields.text("note").replace("\r\n", "\n"),
        despite: fields.all("despite").map(str::parse).collect::<Result<_>>()?,
        successor: fields.get("by").map(str::parse).transpose()?,
    };
    let (number, is_first) = site.acts.add(claim, draft.clone());
    let (worker, announcer) = (Arc::clone(site), Arc::clone(site));
    let reviewer =
        reviewer.before_signing(move |lines| announcer.acts.change(number, |act| act.signing = lines.into()));
    thread::spawn(move || {
        let busy = Problem::new(
            Code::ReviewForbidden,
            "another act on this claim is still waiting; finish or cancel that one first",
        );
        let outcome = if is_first { perform(&worker.ledger, &reviewer, claim, &verb, draft) } else { Err(busy) };
        worker.acts.change(number, |act| act.outcome = Some(outcome));
    });
    let is_waiting = |acts: &mut BTreeMap<_, Act>| acts.get(&number).is_some_and(|act| act.outcome.is_none());
    drop(site.acts.finished.wait_timeout_while(site.acts.lock(), PATIENCE, is_waiting));
    Ok(Redirect::to(&format!("act?number={number}")).into_response())
}

/// Shows that an act is waiting, or why it was refused, or else goes on to the next claim.
pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let number = fields.text("number").parse().unwrap_or(usize::MAX);
    let act = site.acts.lock().get(&number).cloned();
    let act = act
        .ok_or_else(|| Problem::new(Code::UnknownId, "that act is not remembered; look for its claim in the queue"))?;
    Ok(match act.outcome {
        None => {
            let frame = Frame { waiting: Vec::new(), ..site.frame("queue", fields) };
            html(&WaitingPage { frame, signing: &act.signing })
        }
        Some(Err(refusal)) => claim::refused(site, fields, act.claim, &act.draft, &refusal),
        Some(Ok(Done { next: Some(next), .. })) => {
            Redirect::to(&format!("claim?id={next}&done={number}")).into_response()
        }
        Some(Ok(_)) => Redirect::to(&format!("queue?done={number}")).into_response(),
    })
}

fn perform(ledger: &Ledger, reviewer: &Reviewer, claim: ClaimId, verb: &str, draft: Draft) -> Result<Done> {
    let Draft { note, despite, successor } = draft;
    let review = |decision, despite| {
        reviewer.review(ledger, &Review { note: Some(note.clone()), despite, ..Review::new([claim], decision) })
    };
    let what = match (verb, successor) {
        ("admit", _) => review(ReviewDecision::Admit, despite).map(|_| "Admitted"),
        ("reject", _) => review(ReviewDecision::Reject, Vec::new()).map(|_| "Rejected"),
        ("request_changes", _) => review(ReviewDecision::RequestChanges, Vec::new()).map(|_| "Sent back for changes"),
        ("withdraw", _) => reviewer.withdraw(ledger, claim, &note).map(|_| "Withdrawn"),
        ("supersede", Some(by)) => reviewer.supersede(ledger, claim, by, Some(&note)).map(|_| "Superseded"),
        ("supersede", None) => Err(Problem::new(Code::MissingField, "choose the claim that takes this one's place")),
        _ => Err(Problem::new(Code::InvalidValue, "there is no such act")),
    }?;
    if reviewer.sends_at_once() {
        ledger.warn(TeamSync::new().unattended(REMOTE_TIME).send_signed(ledger));
    }
    // The act has been recorded, and a failure to read on must not make it look refused.
    let rows = ClaimRow::list(ledger, None).unwrap_or_default();
    let title = rows.iter().find(|row| row.id == claim).map_or_else(|| claim.to_string(), |row| row.title.clone());
    Ok(Done { claim, title, what, next: queue::after(&rows, claim) })
}

impl Acts {
    pub(super) fn waiting(&self) -> Vec<usize> {
        self.lock().iter().filter(|(_, act)| act.outcome.is_none()).map(|(number, _)| *number).collect()
    }

    pub(super) fn done(&self, number: usize) -> Option<Done> {
        self.lock().get(&number)?.outcome.clone()?.ok()
    }

    /// The new act's number, and whether no other is waiting for this claim.
    fn add(&self, claim: ClaimId, draft: Draft) -> (usize, bool) {
        let mut acts = self.lock();
        let number = acts.last_key_value().map_or(1, |(last, _)| last + 1);
        acts.retain(|earlier, act| act.outcome.is_none() || earlier + REMEMBERED > number);
        let is_first = acts.values().all(|act| act.claim != claim || act.outcome.is_some());
        acts.insert(number, Act { claim, draft, signing: Vec::new(), outcome: None });
        (number, is_first)
    }

    fn change(&self, number: usize, change: impl FnOnce(&mut Act)) {
        self.lock().entry(number).and_modify(change);
        self.finished.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, Act>> {
        self.by_number.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
