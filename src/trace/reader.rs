//! Reads by the rules of one version, into the types that all versions share.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::types::{Session, TraceEvent};
use super::wire::Unify;

pub(super) type Fault = serde_path_to_error::Error<serde_json::Error>;

/// One version's types, with their names erased. The build makes one for each pin.
pub(crate) struct Reader {
    pub(super) session: fn(&str) -> Result<Session, Fault>,
    pub(super) event: fn(&str) -> Result<TraceEvent, Fault>,
    /// Whether the list may have events at just these indexes.
    pub(super) allows_events: fn(Range<usize>) -> bool,
    expected: &'static [(&'static str, &'static str)],
}

impl Reader {
    pub(super) const fn of<S, E>(
        allows_events: fn(Range<usize>) -> bool,
        expected: &'static [(&'static str, &'static str)],
    ) -> Self
    where
        S: DeserializeOwned + Unify<Unified = Session>,
        E: DeserializeOwned + Unify<Unified = TraceEvent>,
    {
        Self { session: read::<S>, event: read::<E>, allows_events, expected }
    }

    /// What the value at a kept path, such as `/events/*/type`, must be.
    pub(super) fn expected(&self, path: &str) -> Option<&'static str> {
        self.expected.iter().find(|(kept, _)| *kept == path).map(|(_, words)| *words)
    }
}

fn read<T: DeserializeOwned + Unify>(json: &str) -> Result<T::Unified, Fault> {
    // Tracking the path is slow, so it is done only to explain a failure.
    serde_json::from_str(json)
        .or_else(|_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)))
        .map(T::unify)
}
