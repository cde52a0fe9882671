//! Acts in progress. Each has a thread, since a key may wait long for a touch or a passphrase.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use axum::response::{IntoResponse, Redirect, Response};

use super::fields::Fields;
use crate::base::ahead::lock;
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem, Result};
use crate::share::Delivery;
use crate::team::Cancellation;

/// How long a click waits for its act before the browser is sent to a page that waits instead.
const PATIENCE: Duration = Duration::from_secs(2);
/// How many acts that have been seen through are remembered, for the Back button.
const REMEMBERED: usize = 100;

#[derive(Clone)]
pub(super) struct Act {
    pub(super) number: usize,
    pub(super) claim: ClaimId,
    /// What the reviewer filled in.
    pub(super) form: Arc<Fields>,
    pub(super) stage: Stage,
    /// What the command would have printed besides.
    pub(super) warnings: Vec<Problem>,
    /// Whether the reviewer has been shown how it ended.
    pub(super) is_seen: bool,
    pub(super) cancellation: Cancellation,
}

#[derive(Clone)]
pub(super) enum Stage {
    /// With what is being signed, once signing has begun.
    Waiting(Vec<String>),
    Refused(Problem),
    /// With whether the team has it, once that is known.
    Recorded(Done, Option<Delivery>),
}

#[derive(Default)]
pub(super) struct Acts {
    register: Mutex<Register>,
    changed: Condvar,
}

#[derive(Default)]
struct Register {
    by_number: BTreeMap<usize, Act>,
    /// How often any act has moved on. An open page watches it.
    changes: u64,
}

impl Act {
    pub(super) fn has_ended(&self) -> bool {
        !matches!(self.stage, Stage::Waiting(_) | Stage::Recorded(_, None))
    }

    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting(_))
    }

    /// Whether it is under way, or ended in a way that the reviewer has yet to hear of.
    fn needs_notice(&self) -> bool {
        let went_well = matches!(self.stage, Stage::Recorded(_, Some(Delivery::Sent | Delivery::NoTeam)))
            && self.warnings.is_empty();
        !self.is_seen && !went_well
    }
}

impl Acts {
    pub(super) fn named_in(&self, fields: &Fields) -> Result<Act> {
        let act = fields.text("number").parse().ok().and_then(|number| self.lock().by_number.get(&number).cloned());
        act.ok_or_else(|| Problem::new(Code::UnknownId, "that decision is not remembered; its claim has its history"))
    }

    pub(super) fn mark_seen(&self, number: usize) {
        self.lock().by_number.entry(number).and_modify(|act| act.is_seen = true);
    }

    pub(super) fn changes(&self) -> u64 {
        self.lock().changes
    }

    pub(super) fn to_notice(&self) -> Vec<Act> {
        self.lock().by_number.values().filter(|act| act.needs_notice()).cloned().collect()
    }

    pub(super) fn is_any_waiting(&self) -> bool {
        self.lock().by_number.values().any(Act::is_waiting)
    }

    pub(super) fn is_any_unsent(&self) -> bool {
        self.lock().by_number.values().any(|act| matches!(act.stage, Stage::Recorded(_, Some(Delivery::NotSent))))
    }

    pub(super) fn mark_sent(&self) {
        for act in self.lock().by_number.values_mut() {
            if let Stage::Recorded(_, Some(delivery @ Delivery::NotSent)) = &mut act.stage {
                *delivery = Delivery::Sent;
                act.warnings.retain(|warning| warning.code != Code::NotSent);
            }
        }
    }

    /// The new act, and whether no other is waiting for this claim.
    pub(super) fn add(&self, claim: ClaimId, form: Fields) -> (Act, bool) {
        let acts = &mut self.lock().by_number;
        let number = acts.last_key_value().map_or(1, |(last, _)| last + 1);
        acts.retain(|earlier, act| act.needs_notice() || earlier + REMEMBERED > number);
        let is_first = acts.values().all(|act| act.claim != claim || !act.is_waiting());
        let (form, stage, cancellation) = (form.into(), Stage::Waiting(Vec::new()), Cancellation::default());
        let act = Act { number, claim, form, stage, warnings: Vec::new(), is_seen: false, cancellation };
        acts.insert(number, act.clone());
        (act, is_first)
    }

    /// Once a claim has been decided, an earlier failure to do so is no news.
    pub(super) fn settle_refusals(&self, claim: ClaimId) {
        for act in self.lock().by_number.values_mut() {
            act.is_seen |= act.claim == claim && matches!(act.stage, Stage::Refused(_));
        }
    }

    pub(super) fn change(&self, number: usize, change: impl FnOnce(&mut Act)) {
        let mut register = self.lock();
        register.by_number.entry(number).and_modify(change);
        register.changes += 1;
        self.changed.notify_all();
    }

    pub(super) fn await_end(&self, number: usize) -> Response {
        let is_under_way = |all: &mut Register| all.by_number.get(&number).is_some_and(|act| !act.has_ended());
        drop(self.changed.wait_timeout_while(self.lock(), PATIENCE, is_under_way));
        Redirect::to(&format!("act?number={number}")).into_response()
    }

    fn lock(&self) -> MutexGuard<'_, Register> {
        lock(&self.register)
    }
}

/// What was recorded.
#[derive(Clone)]
pub(super) struct Done {
    pub(super) what: &'static str,
    pub(super) claim: ClaimId,
    pub(super) is_admission: bool,
    /// The claims whose place it has taken.
    pub(super) replaced: Vec<ClaimId>,
}
