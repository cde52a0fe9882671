//! The source record and the receipt, as types.

use std::borrow::Cow;
use std::ops::Range;

use schemars::JsonSchema;
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::link::{link, targets};
use super::term::{DISPOSITION_PATH, Disposition, EventKind, Term};
use super::{Actor, ENTRY_VERSION, Payload};
use crate::base::canonical::{Digest, EntryId, EvidenceId, Object, SourceId, TextKey};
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

/// The id of the record of an event, or of that event's resolution.
pub(crate) fn source_id(session: &str, event: &str, is_resolution: bool) -> SourceId {
    let mut text = Vec::with_capacity(128);
    let mut identity = Object::after(&mut text);
    identity.put("event", event);
    identity.splice("protocol", br#""TRACE""#);
    if is_resolution {
        identity.splice("revision", br#""resolution""#);
    }
    identity.put("session", session);
    identity.finish();
    SourceId::from_digest(Digest::of_bytes(&text))
}

/// A projected event that has no ids yet.
#[derive(Clone, Copy)]
pub(crate) struct Draft<'a> {
    pub(crate) session: &'a str,
    pub(crate) event: &'a str,
    pub(crate) version: &'a str,
    pub(crate) timestamp: Option<&'a str>,
    pub(crate) attributes: &'a Attributes,
    pub(crate) is_resolution: bool,
}

impl Draft<'_> {
    pub(crate) fn seal(self) -> Sealed {
        let Self { session, event, version, timestamp, attributes: kept, is_resolution } = self;
        let id = source_id(session, event, is_resolution);
        let resolves = is_resolution.then(|| source_id(session, event, false));

        let mut text = Vec::with_capacity(1024);
        let mut record = Object::after(&mut text);
        let attributes = record.put("attributes", kept);
        record.put_hex("id", &id);
        record.splice("kind", br#""source_event""#);
        let name = record.put("name", &format_args!("trace.{}", kept.event_type));
        record.leave_gap::<Digest>("record_hash");
        if let Some(first) = resolves {
            record.put_hex("resolves", &first);
        }
        record.splice("source_protocol", br#""TRACE""#);
        record.put("source_ref", &link(session, event));
        record.put("source_schema", version);
        record.put("span_id", event);
        let status = record.put("status", &kept.event.tool_call().and_then(|call| call.status));
        let timestamp = record.put("timestamp", &timestamp);
        record.put("trace_id", session);
        let hash = record.seal(|digest| digest);
        // A copy of the exact size: an import holds every record of a file at once.
        let json = text.as_slice().into();

        text.clear();
        let mut evidence = Object::after(&mut text);
        evidence.put_hex("hash", &hash);
        evidence.put_hex("source", &id);
        evidence.finish();

        let mut links: Vec<_> = targets(session, &kept.event)
            .into_iter()
            .map(|(session, event)| source_id(session, event, false))
            .collect();
        links.sort_unstable();
        links.dedup();
        Sealed {
            observed: [attributes, name, status, timestamp],
            json,
            id,
            resolves,
            hash,
            evidence_id: EvidenceId::from_digest(Digest::of_bytes(&text)),
            session: TextKey::of(session),
            links: links.into(),
        }
    }
}

/// A source record's canonical bytes, with all that the ledger indexes it by.
#[derive(Clone, Debug)]
pub(crate) struct Sealed {
    pub(crate) json: Box<[u8]>,
    pub(crate) id: SourceId,
    pub(crate) resolves: Option<SourceId>,
    pub(crate) hash: Digest,
    pub(crate) evidence_id: EvidenceId,
    pub(crate) session: TextKey,
    /// The first records of the events that this one revises, corrects or retries.
    pub(crate) links: Box<[SourceId]>,
    /// Where the four values of the receipt's observation stand in `json`.
    pub(super) observed: [Range<usize>; 4],
}

impl Sealed {
    /// `None` unless `json` is exactly what sealing the record's own fields gives, ids and hash included.
    pub(crate) fn check(json: &str) -> Option<Self> {
        /// The fields of a draft. The comparison of the bytes covers all the others.
        #[derive(Deserialize)]
        struct Stated<'a> {
            attributes: Attributes,
            resolves: Option<IgnoredAny>,
            #[serde(borrow)]
            source_schema: Cow<'a, str>,
            #[serde(borrow)]
            span_id: Cow<'a, str>,
            timestamp: Option<String>,
            #[serde(borrow)]
            trace_id: Cow<'a, str>,
        }
        let stated: Stated<'_> = serde_json::from_str(json).ok()?;
        let draft = Draft {
            session: &stated.trace_id,
            event: &stated.span_id,
            version: &stated.source_schema,
            timestamp: stated.timestamp.as_deref(),
            attributes: &stated.attributes,
            is_resolution: stated.resolves.is_some(),
        };
        Some(draft.seal()).filter(|sealed| *sealed.json == *json.as_bytes())
    }

    pub(crate) fn record(&self) -> SourceRecord {
        serde_json::from_slice(&self.json).expect("a sealed record was written from these types")
    }

    /// The record's `source_recorded` and `evidence_bound` entries, as canonical JSON.
    pub(crate) fn entries(&self, created_at: &str) -> [Vec<u8>; 2] {
        let mut entries = [1, 2].map(|wrappers| Vec::with_capacity(self.json.len() + wrappers * OVERHEAD));
        self.write_entries(created_at, &mut entries);
        entries
    }

    /// Like [`Self::entries`], in place of what two buffers hold, which a run of records can share.
    pub(crate) fn write_entries(&self, created_at: &str, [first, second]: &mut [Vec<u8>; 2]) {
        let mut recorded = start_entry(first, created_at);
        recorded.splice("record", &self.json);
        recorded.put("schema_version", ENTRY_VERSION);
        recorded.put_hex("subject_ref", &self.id);
        recorded.splice("type", br#""source_recorded""#);
        recorded.seal(EntryId::from_digest);

        let mut bound = start_entry(second, created_at);
        bound.member("evidence", |text| _ = self.write_receipt(text));
        bound.put("schema_version", ENTRY_VERSION);
        bound.put_hex("source_ref", &self.id);
        bound.put_hex("subject_ref", &self.evidence_id);
        bound.splice("type", br#""evidence_bound""#);
        bound.seal(EntryId::from_digest);
    }

    /// The receipt's canonical bytes, and its digest.
    pub(crate) fn receipt(&self) -> (Vec<u8>, Digest) {
        let mut text = Vec::with_capacity(self.json.len() + OVERHEAD);
        let digest = self.write_receipt(&mut text);
        (text, digest)
    }

    fn write_receipt(&self, text: &mut Vec<u8>) -> Digest {
        let [attributes, name, status, timestamp] = self.observed.clone().map(|span| &self.json[span]);
        let mut receipt = Object::after(text);
        receipt.leave_gap::<Digest>("digest");
        receipt.put_hex("id", &self.evidence_id);
        receipt.splice("kind", br#""evidence""#);
        receipt.nest("observation", |observation| {
            observation.splice("attributes", attributes);
            observation.splice("name", name);
            observation.splice("status", status);
            observation.splice("timestamp", timestamp);
        });
        receipt.put_hex("source_digest", &self.hash);
        receipt.put_hex("source_ref", &self.id);
        receipt.seal(|digest| digest)
    }
}

/// Room for the keys that surround a record or a receipt.
const OVERHEAD: usize = 320;

fn start_entry<'a>(text: &'a mut Vec<u8>, created_at: &str) -> Object<'a> {
    text.clear();
    let mut entry = Object::after(text);
    entry.put("created_at", created_at);
    entry.leave_gap::<EntryId>("event_id");
    entry
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::base::canonical::compact;
    use crate::record::{Draft, Evidence};
    use crate::testing::{kiln, seeded};

    fn digest_without(object: &Value, key: &str) -> Digest {
        let mut object = object.clone();
        object.as_object_mut().unwrap().remove(key).unwrap();
        Digest::of(&object)
    }

    proptest! {
        #![proptest_config(seeded(16))]

        #[test]
        fn spliced_entries_are_what_the_plain_route_gives(session: String, event: String, is_resolution: bool) {
            let drafted = |evidence: &Evidence| Draft { session: &session, event: &event, is_resolution, ..evidence.record.draft() }.seal();
            let entries: Vec<_> = kiln().iter().flat_map(|evidence| drafted(evidence).entries("2026-01-31T09:30:00Z")).collect();
            for (bytes, (body, hash)) in entries.iter().zip([("record", "record_hash"), ("evidence", "digest")].iter().cycle()) {
                let entry: Value = serde_json::from_slice(bytes).unwrap();
                assert_eq!(compact(&entry).as_bytes(), bytes);
                assert_eq!(entry["event_id"], EntryId::from_digest(digest_without(&entry, "event_id")).to_string());
                assert_eq!(entry[body][hash], digest_without(&entry[body], hash).to_string());
            }
        }
    }
}
