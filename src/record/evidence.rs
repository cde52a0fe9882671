//! A source record with its receipt: what the library hands out.

use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::masking::{changed_fields_masked, holds_marker};
use super::source::{Observation, Receipt};
use super::{
    Actor, Confidence, Disposition, EventType, Payload, Relation, Sealed, SourceRecord, changed_fields, is_adoption,
    is_resolution, link,
};
use crate::base::canonical::{Digest, EvidenceId, SourceId};
use crate::base::problem::{Code, Problem};

/// One imported event. It serializes as `{"source": <source record>, "evidence": <receipt>}`.
#[derive(Clone, Debug)]
pub struct Evidence {
    // Shared, since one note is listed under every event that it corrects.
    pub(crate) record: Arc<SourceRecord>,
    pub(crate) sealed: Arc<Sealed>,
}

/// One row of a listing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EvidenceSummary {
    /// The receipt's id.
    pub id: EvidenceId,
    /// `trace:<session id>#<event id>`.
    #[serde(rename = "ref")]
    pub reference: String,
    /// The session's id.
    pub session: String,
    /// The event's id.
    pub event: String,
    /// The TRACE event type.
    #[serde(rename = "type")]
    pub event_type: EventType,
    /// The event's time, as written.
    pub timestamp: Option<String>,
    /// The session's project.
    pub project: String,
    /// The id of the event's actor.
    pub actor: String,
    /// The event's main text.
    pub summary: String,
}

impl Evidence {
    /// The receipt's id, which is what a claim cites.
    #[must_use]
    pub fn id(&self) -> EvidenceId {
        self.sealed.evidence_id
    }

    /// The receipt's digest.
    #[must_use]
    pub fn digest(&self) -> Digest {
        self.sealed.receipt().1
    }

    /// The source record's id.
    #[must_use]
    pub fn source_id(&self) -> SourceId {
        self.record.id
    }

    /// The source record's `record_hash`.
    #[must_use]
    pub fn source_digest(&self) -> Digest {
        self.record.record_hash
    }

    /// If this is the resolution of a decision, the record of that decision while it was open.
    #[must_use]
    pub fn resolves(&self) -> Option<SourceId> {
        self.record.resolves
    }

    /// What TRACE recorded of a decision. One that it left unsaid has its version's default, `proposed`.
    #[must_use]
    pub fn disposition(&self) -> Option<Disposition> {
        self.record.disposition()
    }

    /// A decision's measurement, if it has one.
    #[must_use]
    pub fn confidence(&self) -> Option<&Confidence> {
        self.payload().decision()?.confidence.as_ref()
    }

    /// The event as one row of a listing.
    #[must_use]
    pub fn summary(&self) -> EvidenceSummary {
        let attributes = &self.record.attributes;
        EvidenceSummary {
            id: self.id(),
            reference: self.record.source_ref.clone(),
            session: self.record.trace_id.clone(),
            event: self.record.span_id.clone(),
            event_type: EventType(attributes.event_type),
            timestamp: self.record.timestamp.clone(),
            project: attributes.project.clone(),
            actor: attributes.actor.id.clone(),
            summary: self.payload().summary(),
        }
    }

    /// Everything kept of the event but its identity and confidence, as keys of the record with their text, for
    /// display. A list gives one pair for each item.
    #[must_use]
    pub fn fields(&self) -> Vec<(String, String)> {
        let SourceRecord { attributes, timestamp, source_schema, .. } = &*self.record;
        let mut pairs = Vec::new();
        let mut add = |key: &str, text: Option<String>| pairs.extend(text.map(|text| (key.to_owned(), text)));
        add("trace_version", Some(source_schema.clone()));
        add("project", Some(attributes.project.clone()));
        add("project_key", attributes.project_key.clone());
        add("timestamp", timestamp.clone());
        add("actor", Some(attributes.actor.describe()));

        let mut fields: Vec<_> = self.payload().fields().into_iter().collect();
        fields.sort_by_key(|(key, _)| !["content", "description", "name", "server"].contains(&key.as_str()));
        for (key, value) in fields {
            match value {
                Value::Null => {}
                Value::String(text) => add(&key, Some(text)),
                Value::Array(items) => items.iter().for_each(|item| add(&key, item.as_str().map(Into::into))),
                Value::Object(_) => add(&key, serde_json::from_value(value).ok().as_ref().map(Actor::describe)),
                scalar => add(&key, Some(scalar.to_string())),
            }
        }
        pairs
    }

    /// Who recorded the event.
    #[must_use]
    pub fn actor(&self) -> &Actor {
        &self.record.attributes.actor
    }

    /// What is kept of the event, by its type.
    ///
    /// ```
    /// use proofpress::data::Payload;
    /// use proofpress::{Import, Ledger};
    ///
    /// let folder = tempfile::tempdir()?;
    /// let ledger = Ledger::at(folder.path().join("ledger.db"));
    /// Import::new().run(&ledger, ["fixtures/kiln.trace.json"])?;
    ///
    /// let evidence = ledger.evidence("trace:kiln-0412#evt_001")?.evidence;
    /// assert_eq!(evidence.actor().kind, "ai");
    /// let Payload::ToolCall(call) = evidence.payload() else { panic!("the first event is a tool call") };
    /// assert_eq!(call.name, "read_firings");
    /// assert!(call.status.is_some_and(|status| status == "timeout"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn payload(&self) -> &Payload {
        &self.record.attributes.event
    }

    /// The session id and the event id.
    pub(crate) fn identity(&self) -> (&str, &str) {
        (&self.record.trace_id, &self.record.span_id)
    }

    /// The source id of the event's first record, which stands for the event whatever its form.
    pub(crate) fn event_id(&self) -> SourceId {
        self.resolves().unwrap_or(self.source_id())
    }

    /// What this record did to another event, if anything.
    pub(crate) fn relation_to_event(&self, event: SourceId) -> Option<Relation> {
        link::relation(self.payload()).filter(|_| self.sealed.links.binary_search(&event).is_ok())
    }

    pub(crate) fn receipt(&self) -> Receipt<'_> {
        let SourceRecord { attributes, name, status, timestamp, .. } = &*self.record;
        Receipt {
            digest: self.digest(),
            id: self.id(),
            kind: "evidence",
            observation: Observation { attributes, name, status: *status, timestamp: timestamp.as_deref() },
            source_digest: self.source_digest(),
            source_ref: self.source_id(),
        }
    }

    pub(crate) fn compare(&self, other: &Self) -> Comparison {
        if self.sealed.json == other.sealed.json {
            return Comparison::Same;
        }
        let (ours, theirs) = (&*self.record, &*other.record);
        let is_masked = holds_marker(&self.sealed) || holds_marker(&other.sealed);
        let mut changed = if is_masked { changed_fields_masked } else { changed_fields }(ours, theirs);
        changed.retain(|field| field != "project_key" || !(is_adoption(ours, theirs) || is_adoption(theirs, ours)));
        match () {
            () if changed.is_empty() => Comparison::Same,
            () if is_resolution(theirs, ours, &changed) => Comparison::Resolves,
            () if is_resolution(ours, theirs, &changed) => Comparison::IsResolvedBy,
            () => Comparison::Differs,
        }
    }

    /// One of these forms of the same event that says something else.
    pub(crate) fn differing<'a>(&self, forms: &'a [Self]) -> Option<&'a Self> {
        forms.iter().find(|form| self.compare(form) == Comparison::Differs)
    }

    /// What this record did to `earlier`, if anything. If both are of one event, `compare` says how they compare.
    pub(crate) fn relation_to(&self, earlier: &Self, compare: impl FnOnce() -> Comparison) -> Option<Relation> {
        if self.identity() != earlier.identity() {
            return self.relation_to_event(earlier.event_id());
        }
        match compare() {
            Comparison::Resolves => Some(Relation::Resolved),
            Comparison::Differs => Some(Relation::Contradicted),
            Comparison::Same | Comparison::IsResolvedBy => None,
        }
    }
}

impl From<Sealed> for Evidence {
    fn from(sealed: Sealed) -> Self {
        Self { record: sealed.record().into(), sealed: sealed.into() }
    }
}

impl Serialize for Evidence {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Evidence", 2)?;
        object.serialize_field("source", &*self.record)?;
        object.serialize_field("evidence", &self.receipt())?;
        object.end()
    }
}

impl Actor {
    fn describe(&self) -> String {
        let role = self.role.as_ref().map(|role| format!(", {role}")).unwrap_or_default();
        format!("{} ({}{role})", self.id, self.kind)
    }
}

/// How many forms of one event are compared with each other. Any more are taken to differ, since anyone who can push
/// can plant thousands.
pub(crate) const MAX_COMPARED: usize = 16;

/// How one record of an event compares with another. It depends on the two alone, so that all clones agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Same,
    Resolves,
    IsResolvedBy,
    Differs,
}

pub(crate) fn differing_forms(new: &Evidence, held: &Evidence) -> Problem {
    let (new, held) = (new.id(), held.id());
    let message = format!(
        "{new} and {held} are one event, and really differ; both are kept, and a claim that cites one is withheld until \
         it is admitted with --despite the other"
    );
    Problem::new(Code::DifferingForms, message)
}
