//! Gives a record its canonical bytes and its ids.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::link::{link, targets};
use super::{Attributes, SourceRecord};
use crate::base::canonical::{Digest, EvidenceId, Object, SourceId, TextKey};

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
}
