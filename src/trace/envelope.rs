//! Splits a session into raw slices and gates its version, before any other field is looked at.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::cursor::Cursor;
use super::generated::KEPT;
use super::generated::types::{Session, TraceEvent};
use super::kept::{Fault, Flaw, Kept, repeated};
use super::wire::{MAX_TEXT_BYTES, read};
use crate::base::canonical::ObjectOnly;
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::excerpt;
use crate::record::EventKind;
use crate::schema::{Pin, pins};

/// Well-formed JSON of an accepted version, with nothing else checked yet.
pub(crate) struct Envelope<'a> {
    pub(crate) pin: &'static Pin,
    kept: &'static Kept,
    root: Root<'a>,
}

impl<'a> Envelope<'a> {
    pub(crate) fn open(text: &'a str) -> Result<Self> {
        if let Some(root) = Root::split(text) {
            let (pin, kept) = gate(&root.members)?;
            return Ok(Self { pin, kept, root });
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
    pub(super) fn session(&self) -> Result<Session> {
        if self.root.has_bad_key {
            return Err(Fault::from(Flaw::HalfSurrogate).explain(self.kept));
        }
        let members: Vec<_> = self.root.members.iter().map(|(key, value)| format!("{key:?}:{value}")).collect();
        let object = format!("{{{}}}", members.join(","));
        read(&object, self.kept).map_err(|fault| fault.explain(self.kept))
    }

    pub(crate) fn events(&self) -> Result<&[&'a str]> {
        let fault = match self.root.events.as_slice() {
            [] => Flaw::Missing("events").into(),
            [(json, Some(events))] if self.kept.inside("events").is_some_and(|kept| kept.allows(json)) => {
                return Ok(events);
            }
            [_] => Fault::from(Flaw::Mismatch).within("events"),
            _ => Flaw::Repeated("events").into(),
        };
        Err(fault.explain(self.kept))
    }

    /// A run of the session's events, which starts at the index `first`.
    pub(crate) fn numbered(&self, first: usize, events: &[&'a str]) -> impl Iterator<Item = RawEvent<'a>> {
        events.iter().zip(first..).map(|(json, index)| RawEvent { index, json, kept: self.kept })
    }
}

/// One element of `events`, unread.
#[derive(Clone, Copy)]
pub(crate) struct RawEvent<'a> {
    pub(crate) index: usize,
    json: &'a str,
    /// Of the whole session.
    kept: &'static Kept,
}

impl RawEvent<'_> {
    pub(super) fn parse(self) -> Result<TraceEvent> {
        let kept = self.kept.inside("events").and_then(|events| events.inside("*"));
        let event = kept.ok_or(Flaw::Mismatch.into()).and_then(|kept| read(self.json, kept));
        event.map_err(|fault| fault.within(self.index).within("events").explain(self.kept))
    }

    /// The event's id, if that much of it can be read.
    pub(crate) fn id(self) -> Option<String> {
        #[derive(Deserialize)]
        struct Named {
            id: String,
        }
        self.peek().map(|Named { id }| id).filter(|id| (1..=MAX_TEXT_BYTES).contains(&id.len()))
    }

    /// The event's type, if that much of it can be read.
    pub(crate) fn kind(self) -> Option<EventKind> {
        #[derive(Deserialize)]
        struct Typed {
            r#type: String,
        }
        self.peek().and_then(|Typed { r#type }| EventKind::named(&r#type))
    }

    fn peek<T: DeserializeOwned>(self) -> Option<T> {
        T::deserialize(ObjectOnly(&mut serde_json::Deserializer::from_str(self.json))).ok()
    }
}

fn gate(members: &[(String, &str)]) -> Result<(&'static Pin, &'static Kept)> {
    let mut given = members.iter().filter(|(key, _)| key == "trace_version").map(|(_, value)| *value);
    let json = given.next().ok_or_else(not_a_session)?;
    if given.next().is_some() {
        return Err(repeated("", "trace_version"));
    }
    let shown = match serde_json::from_str::<String>(json) {
        Ok(version) => match pins().iter().zip(KEPT).find(|(pin, _)| pin.version == version) {
            Some(accepted) => return Ok(accepted),
            None => excerpt(&version),
        },
        // These could hold anything, so they are not quoted.
        Err(_) if json.starts_with(['{', '[']) => "(not text)".into(),
        Err(_) => excerpt(json),
    };
    let accepted = pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ");
    let message = format!("unsupported TRACE trace_version: {shown}; accepted: {accepted}");
    Err(Problem { version: Some(shown.into()), ..Problem::new(Code::UnsupportedVersion, message).at("/trace_version") })
}

/// Whether any version keeps a top-level key. The file's own version may not have been read yet.
fn is_kept(key: &str) -> bool {
    KEPT.iter().any(|kept| kept.inside(key).is_some())
}

fn not_a_session() -> Problem {
    Problem::new(Code::NotASession, "not a TRACE session: expected a JSON object with a `trace_version`").at("")
}

/// The kept members of the top-level object, repeats included.
#[derive(Default)]
struct Root<'a> {
    members: Vec<(String, &'a str)>,
    /// The JSON of each, and its elements if it is an array.
    events: Vec<(&'a str, Option<Vec<&'a str>>)>,
    has_bad_key: bool,
}

impl<'a> Root<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let (mut root, mut cursor) = (Self::default(), Cursor::new(text));
        cursor.members(|key, cursor| {
            match serde_json::from_str::<String>(key) {
                Ok(key) if key == "events" && cursor.rest().starts_with('[') => {
                    let (start, elements) = (*cursor, cursor.elements()?);
                    root.events.push((cursor.since(start), Some(elements)));
                }
                Ok(key) if key == "events" => root.events.push((cursor.value()?, None)),
                Ok(key) if is_kept(&key) => root.members.push((key, cursor.value()?)),
                dropped => {
                    // Only noted, so that a bad key cannot fail the file ahead of the gate.
                    root.has_bad_key |= dropped.is_err();
                    cursor.value()?;
                }
            }
            Some(())
        })?;
        cursor.rest().is_empty().then_some(root)
    }
}
