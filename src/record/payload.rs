//! What a source record keeps of an event.
//!
//! Fields are declared in sorted order, so that serializing one of these gives its canonical JSON.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use super::term::{Disposition, EventKind, Term};
use crate::base::canonical::{Digest, Number};

/// What is kept of an event, by its type.
///
/// A field that refers to another event holds a link, which is spelt `trace:<session id>#<event id>`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Payload {
    /// A tool ran.
    ToolCall(ToolCall),
    /// Something was proposed or decided.
    Decision(Box<Decision>),
    /// Someone made a note.
    Annotation(Annotation),
    /// Something was made.
    Contribution(Contribution),
    /// A setting changed.
    StateChange(StateChange),
}

impl Payload {
    pub(super) fn from_json(event_type: EventKind, json: &str) -> serde_json::Result<Self> {
        match event_type {
            EventKind::ToolCall => serde_json::from_str(json).map(Self::ToolCall),
            EventKind::Decision => serde_json::from_str(json).map(Self::Decision),
            EventKind::Annotation => serde_json::from_str(json).map(Self::Annotation),
            EventKind::Contribution => serde_json::from_str(json).map(Self::Contribution),
            EventKind::StateChange => serde_json::from_str(json).map(Self::StateChange),
        }
    }

    /// The event's main text.
    pub(crate) fn summary(&self) -> String {
        match self {
            Self::ToolCall(call) => {
                let status = call.status.map(|status| format!(" ({status})")).unwrap_or_default();
                format!("{}/{}{status}", call.server, call.name)
            }
            Self::Decision(decision) => decision.description.clone(),
            Self::Annotation(annotation) => annotation.content.clone(),
            Self::Contribution(contribution) => contribution.description.clone(),
            Self::StateChange(change) => change.description.clone(),
        }
    }

    pub(crate) fn fields(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(fields)) => fields,
            _ => unreachable!("every payload is a struct"),
        }
    }

    pub(crate) fn decision(&self) -> Option<&Decision> {
        if let Self::Decision(decision) = self { Some(decision) } else { None }
    }

    pub(crate) fn tool_call(&self) -> Option<&ToolCall> {
        if let Self::ToolCall(call) = self { Some(call) } else { None }
    }

    pub(crate) fn tags(&self) -> &[String] {
        match self {
            Self::Decision(decision) => &decision.tags,
            Self::Annotation(annotation) => &annotation.tags,
            Self::Contribution(contribution) => &contribution.tags,
            Self::ToolCall(_) | Self::StateChange(_) => &[],
        }
    }
}

/// Who acted, as the session's producer stated it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Actor {
    /// The actor's name.
    pub id: String,
    /// The capacity in which it acted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// TRACE's `type`, such as `human`, `ai` or `system`.
    #[serde(rename = "type")]
    pub kind: Term,
}

/// An absent actor is stored as `{}`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum ActorOrNobody<A> {
    Actor(A),
    Nobody {},
}

fn write_actor<S: Serializer>(actor: &impl Borrow<Option<Actor>>, serializer: S) -> Result<S::Ok, S::Error> {
    actor.borrow().as_ref().map_or(ActorOrNobody::Nobody {}, ActorOrNobody::Actor).serialize(serializer)
}

fn read_actor<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Actor>, D::Error> {
    Ok(match ActorOrNobody::deserialize(deserializer)? {
        ActorOrNobody::Actor(actor) => Some(actor),
        ActorOrNobody::Nobody {} => None,
    })
}

/// A run of a tool, without its input and output.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolCall {
    /// How long it took, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<i64>,
    /// Where the tool ran, such as `mcp` or `internal`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<Term>,
    /// The tool's name.
    pub name: String,
    /// The producer's hash of the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_hash: Option<String>,
    /// Whether the output that TRACE recorded was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_truncated: Option<bool>,
    /// A link to the event that started the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_event_id: Option<String>,
    /// A link to the call that this one retries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries_event_id: Option<String>,
    /// The server that offers the tool.
    pub server: String,
    /// How it ended, such as `success` or `timeout`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Term>,
}

/// A choice that was proposed, and perhaps settled.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Decision {
    /// The measurement behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    /// What was decided.
    pub description: String,
    /// How it stands in TRACE, if the session says. No default is filled in.
    pub disposition: Option<Disposition>,
    /// Who proposed it.
    pub proposed_by: Actor,
    /// The stated reason.
    pub rationale: Option<String>,
    /// Who settled it in TRACE.
    #[serde(serialize_with = "write_actor", deserialize_with = "read_actor")]
    #[schemars(with = "ActorOrNobody<Actor>")]
    pub resolved_by: Option<Actor>,
    /// A link to the decision that this one revises.
    pub revises: Option<String>,
    /// The reason given when it was settled.
    pub revision_note: Option<String>,
    /// How the proposal came about, such as `proactive` or `requested`.
    pub suggestion_type: Option<Term>,
    /// The producer's labels.
    pub tags: Vec<String>,
    /// Cautions that TRACE attached to it.
    pub warnings: Vec<String>,
}

/// The measurement behind a decision, as its producer stated it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Confidence {
    /// The digests of the result files, by name.
    pub evidence_digests: BTreeMap<String, Digest>,
    /// The measured range.
    pub interval: Interval,
    /// How it was computed.
    pub method: Method,
    /// How many observations it rests on.
    pub sample_size: i64,
}

/// Like `-29 to 578.5 (level 0.9, bootstrap, 5000 resamples, n = 8)`.
impl fmt::Display for Confidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { interval, method, sample_size, .. } = self;
        let level = interval.level.as_ref().map(|level| format!("level {level}, ")).unwrap_or_default();
        let resamples = method.resamples.map(|count| format!(", {count} resamples")).unwrap_or_default();
        write!(f, "{} to {} ({level}{}{resamples}, n = {sample_size})", interval.lower, interval.upper, method.name)
    }
}

/// A measured range. Its unit is not imported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Interval {
    /// Its coverage, strictly between 0 and 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Number>,
    /// The lower bound.
    pub lower: Number,
    /// The upper bound.
    pub upper: Number,
}

/// How an interval was computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Method {
    /// The method's name.
    pub name: String,
    /// How many resamples it drew.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resamples: Option<i64>,
}

/// A note that someone chose to record.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Annotation {
    /// What kind of note it is, such as `learning` or `correction`.
    pub category: Term,
    /// The note itself.
    pub content: String,
    /// What it corrects: links, and any entry with a `:` as it was written.
    pub corrects: Vec<String>,
    /// Links to related events.
    pub related: Vec<String>,
    /// The producer's labels.
    pub tags: Vec<String>,
}

/// A piece of work, and who is behind it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Contribution {
    /// The name of what was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// What was made.
    pub description: String,
    /// Whose idea it was, such as `human`, `ai` or `collaborative`.
    pub direction: Term,
    /// Who did the work, in the same terms.
    pub execution: Term,
    /// Links to the decisions behind it.
    pub related_decisions: Vec<String>,
    /// The producer's labels.
    pub tags: Vec<String>,
}

/// A changed setting, without its old and new values.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StateChange {
    /// What changed.
    pub description: String,
    /// The setting's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}
