//! Reads by the rules of one version, into the types that all versions share.

use serde::de::DeserializeOwned;

use super::fault::{Fault, Flaw};
use super::kept::Kept;
use super::strict::read;
use super::types::{Session, TraceEvent};
use crate::base::problem::{Problem, Result};

/// One version's types, with their names erased. The build makes one for each pin.
pub(super) struct Reader {
    session: fn(&str, &Kept) -> Result<Session, Fault>,
    event: fn(&str, &Kept) -> Result<TraceEvent, Fault>,
    pub(super) kept: &'static Kept,
}

impl Reader {
    pub(super) const fn of<S, E>(kept: &'static Kept) -> Self
    where
        S: DeserializeOwned + Into<Session>,
        E: DeserializeOwned + Into<TraceEvent>,
    {
        Self {
            session: |json, kept| read(json, kept).map(S::into),
            event: |json, kept| read(json, kept).map(E::into),
            kept,
        }
    }

    pub(super) fn session(&self, json: &str) -> Result<Session> {
        (self.session)(json, self.kept).map_err(|fault| self.explain(fault))
    }

    pub(super) fn event(&self, json: &str, index: usize) -> Result<TraceEvent> {
        let kept = self.kept.inside("events").and_then(|events| events.inside("*"));
        let event = kept.ok_or(Flaw::Mismatch.into()).and_then(|kept| (self.event)(json, kept));
        event.map_err(|fault| self.explain(fault.within(index).within("events")))
    }

    pub(super) fn explain(&self, fault: impl Into<Fault>) -> Problem {
        fault.into().explain(self.kept)
    }
}
