//! The source record and the receipt, as types.

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::terms::{DISPOSITION_PATH, Disposition, EventKind, Term};
use super::{Actor, Draft, Payload};
use crate::base::canonical::{Digest, EvidenceId, SourceId};
use crate::schema::pins;

/// What the ledger keeps of one TRACE event.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceRecord {
    pub(crate) attributes: Attributes,
    pub(crate) id: SourceId,
    #[schemars(extend("const" = "source_event"))]
    kind: String,
    /// `trace.` and the event's type.
    pub(super) name: String,
    /// The digest of the other keys.
    pub(crate) record_hash: Digest,
    /// In a resolution, the record of the decision while it was open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resolves: Option<SourceId>,
    #[schemars(extend("const" = "TRACE"))]
    source_protocol: String,
    /// `trace:<session id>#<event id>`.
    pub(crate) source_ref: String,
    /// The session's `trace_version`.
    pub(crate) source_schema: String,
    /// The event's id.
    pub(crate) span_id: String,
    pub(super) status: Option<Term>,
    /// As the producer wrote it.
    pub(crate) timestamp: Option<String>,
    /// The session's id.
    pub(crate) trace_id: String,
}

impl SourceRecord {
    /// The defaults of the record's own version, as paths and JSON. A version that is not pinned has none.
    pub(super) fn defaults(&self) -> &'static [(&'static str, &'static str)] {
        pins().iter().find(|pin| pin.version == self.source_schema).map_or(&[], |pin| pin.defaults)
    }

    /// How a decision stands. One that does not say has its version's default, or else is `proposed`.
    pub(crate) fn disposition(&self) -> Option<Disposition> {
        let default =
            || serde_json::from_str(self.defaults().iter().find(|(path, _)| *path == DISPOSITION_PATH)?.1).ok();
        Some(self.attributes.event.decision()?.disposition.or_else(default).unwrap_or(Disposition::PROPOSED))
    }

    pub(crate) fn is_open_decision(&self) -> bool {
        self.disposition() == Some(Disposition::PROPOSED)
    }

    /// The fields from which all the others follow.
    pub(crate) fn draft(&self) -> Draft<'_> {
        Draft {
            session: &self.trace_id,
            event: &self.span_id,
            version: &self.source_schema,
            timestamp: self.timestamp.as_deref(),
            attributes: &self.attributes,
            is_resolution: self.resolves.is_some(),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Attributes {
    pub(crate) actor: Actor,
    pub(crate) event: Payload,
    pub(crate) event_type: EventKind,
    pub(crate) project: String,
    pub(crate) project_key: Option<String>,
}

impl Attributes {
    /// TRACE takes an empty key for none.
    pub(crate) fn has_project_key(&self) -> bool {
        self.project_key.as_ref().is_some_and(|key| !key.is_empty())
    }
}

/// `event` sorts before the `event_type` that says how to read it.
impl<'de> Deserialize<'de> for Attributes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Deferred<'a> {
            actor: Actor,
            #[serde(borrow)]
            event: &'a RawValue,
            event_type: EventKind,
            project: String,
            project_key: Option<String>,
        }
        let Deferred { actor, event, event_type, project, project_key } = Deferred::deserialize(deserializer)?;
        let event = Payload::from_json(event_type, event.get()).map_err(D::Error::custom)?;
        Ok(Self { actor, event, event_type, project, project_key })
    }
}

/// What a claim cites.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Receipt<'a> {
    /// The digest of the other keys.
    pub(super) digest: Digest,
    pub(super) id: EvidenceId,
    #[schemars(extend("const" = "evidence"))]
    pub(super) kind: &'a str,
    pub(super) observation: Observation<'a>,
    pub(super) source_digest: Digest,
    pub(super) source_ref: SourceId,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Observation<'a> {
    pub(super) attributes: &'a Attributes,
    pub(super) name: &'a str,
    pub(super) status: Option<Term>,
    pub(super) timestamp: Option<&'a str>,
}
