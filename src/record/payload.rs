//! What a source record keeps of an event.
//!
//! Fields are declared in sorted order, so that serializing one of these gives its canonical JSON.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::canonical::{Digest, Number};
use crate::trace::types::{
    ActorType, AnnotationDataCategory, ContributionDataDirection, ContributionDataExecution, DecisionDataDisposition,
    DecisionDataSuggestionType, ToolCallDataHost, ToolCallDataStatus, TraceEventType,
};

/// The kept fields of the payload that `event_type` names.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Payload {
    ToolCall(ToolCall),
    Decision(Box<Decision>),
    Annotation(Annotation),
    Contribution(Contribution),
    StateChange(StateChange),
}

impl Payload {
    pub(super) fn from_json(event_type: TraceEventType, json: &str) -> serde_json::Result<Self> {
        match event_type {
            TraceEventType::ToolCall => serde_json::from_str(json).map(Self::ToolCall),
            TraceEventType::Decision => serde_json::from_str(json).map(Self::Decision),
            TraceEventType::Annotation => serde_json::from_str(json).map(Self::Annotation),
            TraceEventType::Contribution => serde_json::from_str(json).map(Self::Contribution),
            TraceEventType::StateChange => serde_json::from_str(json).map(Self::StateChange),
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

/// Who acted. An absent actor is `{}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Actor {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<ActorType>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolCall {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) duration_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<ToolCallDataHost>,
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output_truncated: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) parent_event_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) retries_event_id: Option<String>,
    pub(crate) server: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<ToolCallDataStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Decision {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confidence: Option<Confidence>,
    pub(crate) description: String,
    pub(crate) disposition: Option<DecisionDataDisposition>,
    pub(crate) proposed_by: Actor,
    pub(crate) rationale: Option<String>,
    pub(crate) resolved_by: Actor,
    pub(crate) revises: Option<String>,
    pub(crate) revision_note: Option<String>,
    pub(crate) suggestion_type: Option<DecisionDataSuggestionType>,
    pub(crate) tags: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Decision {
    /// An absent disposition means `proposed`.
    pub(crate) fn standing(&self) -> DecisionDataDisposition {
        self.disposition.unwrap_or(DecisionDataDisposition::Proposed)
    }

    pub(crate) fn is_open(&self) -> bool {
        self.standing() == DecisionDataDisposition::Proposed
    }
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Annotation {
    pub(crate) category: AnnotationDataCategory,
    pub(crate) content: String,
    pub(crate) corrects: Vec<String>,
    pub(crate) related: Vec<String>,
    pub(crate) tags: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Contribution {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) artifact: Option<String>,
    pub(crate) description: String,
    pub(crate) direction: ContributionDataDirection,
    pub(crate) execution: ContributionDataExecution,
    pub(crate) related_decisions: Vec<String>,
    pub(crate) tags: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateChange {
    pub(crate) description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) field: Option<String>,
}
