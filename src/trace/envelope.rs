//! Splits a session into raw slices and gates its version, before any other field is looked at.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapDeserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::explain::{duplicate, expected, explain, half_surrogate, mismatch, missing};
use super::types::{Session, TraceEvent};
use super::wire::{ObjectOnly, Text};
use crate::schema::{Pin, pins};
use crate::text::excerpt;
use crate::{Code, Problem, Result};

/// Well-formed JSON of an accepted version, with nothing else checked yet.
pub(crate) struct Envelope<'a> {
    pub(crate) pin: &'static Pin,
    root: Root<'a, Vec<&'a RawValue>>,
    events_are_an_array: bool,
}

impl<'a> Envelope<'a> {
    pub(crate) fn open(text: &'a str) -> Result<Self> {
        // One pass serves every good file. The others tell apart the ways of being bad.
        if let Ok(root) = serde_json::from_str::<Root<'_, _>>(text) {
            return Ok(Self { pin: gate(&root.members)?, root, events_are_an_array: true });
        }
        if let Ok(Root::<IgnoredAny> { members, has_bad_key, .. }) = serde_json::from_str(text) {
            let root = Root { members, events: Vec::new(), has_bad_key };
            return Ok(Self { pin: gate(&root.members)?, root, events_are_an_array: false });
        }
        Err(match serde_json::from_str::<IgnoredAny>(text) {
            Ok(IgnoredAny) => not_a_session(),
            Err(error) => {
                let advice = if error.is_eof() {
                    "if it is still being written, try again later"
                } else {
                    "correct it at the source"
                };
                Problem::new(Code::MalformedJson, format!("not JSON in UTF-8: {error}; {advice}"))
            }
        })
    }

    /// The session's own fields.
    pub(crate) fn session(&self) -> Result<Session> {
        if self.root.has_bad_key {
            return Err(half_surrogate(""));
        }
        let members = self.root.members.iter().map(|(key, value)| (key.as_str(), *value));
        serde_path_to_error::deserialize(MapDeserializer::new(members)).map_err(|error| explain(&error, None))
    }

    pub(crate) fn events(&self) -> Result<&[&'a RawValue]> {
        match self.root.events.as_slice() {
            _ if !self.events_are_an_array => Err(mismatch("/events", "/events")),
            [] => Err(missing("", "", "events")),
            [events] => Ok(events),
            _ => Err(duplicate("", "events")),
        }
    }
}

/// One element of `events`, unread.
#[derive(Clone, Copy)]
pub(crate) struct RawEvent<'a> {
    pub(crate) index: usize,
    json: &'a str,
}

impl<'a> RawEvent<'a> {
    pub(crate) fn numbered(first: usize, events: &[&'a RawValue]) -> impl Iterator<Item = Self> {
        events.iter().zip(first..).map(|(json, index)| Self { index, json: json.get() })
    }

    pub(crate) fn parse(self) -> Result<TraceEvent> {
        // Tracking the path is slow, so it is done only to explain a failure.
        serde_json::from_str(self.json).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.json))
                .map_err(|error| explain(&error, Some(self.index)))
        })
    }

    /// The event's id, if that much of it can be read.
    pub(crate) fn id(self) -> Option<String> {
        #[derive(Deserialize)]
        struct Named {
            id: Text,
        }
        let Named { id: Text(id) } =
            Named::deserialize(ObjectOnly(&mut serde_json::Deserializer::from_str(self.json))).ok()?;
        Some(id).filter(|id| !id.is_empty())
    }
}

fn gate(members: &[(String, &RawValue)]) -> Result<&'static Pin> {
    let mut given = members.iter().filter(|(key, _)| key == "trace_version").map(|(_, value)| value.get());
    let json = given.next().ok_or_else(not_a_session)?;
    if given.next().is_some() {
        return Err(duplicate("", "trace_version"));
    }
    let shown = match serde_json::from_str::<String>(json) {
        Ok(version) => match pins().iter().find(|pin| pin.version == version) {
            Some(pin) => return Ok(pin),
            None => excerpt(&version),
        },
        // These could hold anything, so they are not quoted.
        Err(_) if json.starts_with(['{', '[']) => "(not text)".into(),
        Err(_) => excerpt(json),
    };
    let accepted = pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ");
    let message = format!("unsupported TRACE trace_version: {shown}; accepted: {accepted}");
    Err(Problem::new(Code::UnsupportedVersion, message).at("/trace_version"))
}

fn not_a_session() -> Problem {
    Problem::new(Code::NotASession, "not a TRACE session: expected a JSON object with a `trace_version`").at("")
}

/// The kept members of the top-level object, repeats included, with `events` read as `E`.
struct Root<'a, E> {
    members: Vec<(String, &'a RawValue)>,
    events: Vec<E>,
    has_bad_key: bool,
}

impl<'de, E: Deserialize<'de>> Deserialize<'de> for Root<'de, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RootVisitor(PhantomData))
    }
}

struct RootVisitor<E>(PhantomData<E>);

impl<'de, E: Deserialize<'de>> Visitor<'de> for RootVisitor<E> {
    type Value = Root<'de, E>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut root = Root { members: Vec::new(), events: Vec::new(), has_bad_key: false };
        // Keys are taken raw, so that a bad one cannot fail the pass ahead of the gate.
        while let Some(key) = access.next_key::<&RawValue>()? {
            match serde_json::from_str::<String>(key.get()) {
                Ok(key) if key == "events" => root.events.push(access.next_value()?),
                Ok(key) if expected(&format!("/{key}")).is_some() => root.members.push((key, access.next_value()?)),
                dropped => {
                    root.has_bad_key |= dropped.is_err();
                    access.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(root)
    }
}
