//! References from one event to another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Payload;
use crate::base::text::display_as_serialized;

/// What a later record did to an earlier event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Relation {
    /// It is the same decision, as it stood once TRACE had resolved it.
    Resolved,
    /// It is a decision that revises the event.
    Revised,
    /// It is an annotation that corrects the event.
    Corrected,
    /// It is a tool call that retries the event.
    Retried,
    /// It is the same event as another clone recorded it, and it says something else.
    Contradicted,
}

display_as_serialized!(Relation);

/// The payload keys that hold links, each with the name that TRACE gives it.
pub(crate) const LINK_FIELDS: &[(&str, &str)] = &[
    ("corrects", "corrects_event_ids"),
    ("parent_event_id", "parent_event_id"),
    ("related", "related_event_ids"),
    ("related_decisions", "related_decision_ids"),
    ("retries_event_id", "retries_event_id"),
    ("revises", "revises_event_id"),
];

pub(crate) fn link(session: &str, event: &str) -> String {
    ["trace:", session, "#", event].concat()
}

/// The event that a link in a record of `session` names.
pub(crate) fn linked_event<'a>(session: &str, link: &'a str) -> Option<&'a str> {
    link.strip_prefix("trace:")?.strip_prefix(session)?.strip_prefix('#')
}

/// The event that a `corrects` entry names, if the entry is a link that an import made.
pub(crate) fn corrected_event<'a>(session: &str, entry: &'a str) -> Option<&'a str> {
    linked_event(session, entry).filter(|event| !event.contains(':'))
}

/// The session and event that a `corrects` entry names as a URI, which is how TRACE corrects an earlier session.
pub(crate) fn event_in_uri(entry: &str) -> Option<(&str, &str)> {
    entry.strip_prefix("external:").unwrap_or(entry).strip_prefix("trace:")?.split_once('#')
}

/// What a payload does to other events, if it revises, corrects or retries any.
pub(crate) fn relation(payload: &Payload) -> Option<Relation> {
    match payload {
        Payload::Decision(_) => Some(Relation::Revised),
        Payload::ToolCall(_) => Some(Relation::Retried),
        Payload::Annotation(_) => Some(Relation::Corrected),
        Payload::Contribution(_) | Payload::StateChange(_) => None,
    }
}

/// The session and id of each event that a payload revises, corrects or retries. They need not exist.
pub(crate) fn targets<'a>(session: &'a str, payload: &'a Payload) -> Vec<(&'a str, &'a str)> {
    let one = |link: &'a Option<String>| {
        link.iter().filter_map(|link| Some((session, linked_event(session, link)?))).collect()
    };
    match payload {
        Payload::Decision(decision) => one(&decision.revises),
        Payload::ToolCall(call) => one(&call.retries_event_id),
        Payload::Annotation(annotation) => (annotation.corrects.iter())
            .flat_map(|entry| {
                let named =
                    corrected_event(session, entry).map(|event| (session, event)).or_else(|| event_in_uri(entry));
                // An entry with a `:` is stored as written, so any entry may itself be an event's id.
                named.into_iter().chain([(session, entry.as_str())])
            })
            .collect(),
        Payload::Contribution(_) | Payload::StateChange(_) => Vec::new(),
    }
}
