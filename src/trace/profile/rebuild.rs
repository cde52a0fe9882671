//! Trusts a source record from outside only if importing its event would write the very same record.

use serde_json::{Value, json};

use super::Session;
use crate::base::canonical::compact;
use crate::base::problem::{Code, Problem, Result};

use crate::record::link::{LINK_FIELDS, corrected_event, linked_event};
use crate::record::{Draft, Sealed};

const MAX_VALUES: usize = 1_000_000;
/// A record has about a dozen.
const MAX_OBJECTS_AND_LISTS: usize = 100;

pub(crate) fn rebuild(json: &str) -> Result<Sealed> {
    let foreign = || {
        let why = "it has a key that an import drops, or does not hash to its own id and record_hash";
        Problem::new(Code::InvalidValue, format!("not a record that an import would write: {why}"))
    };
    let given = parse_within_limits(json)?;
    let session = as_session(&given).to_string();
    let projection = Session::open(&session)
        .and_then(|session| session.project().map_err(|mut problems| problems.swap_remove(0)))
        .map_err(|problem| problem.within("its record, read as a TRACE session of one event"))?;
    let mut sealed = projection.records.into_iter().next().ok_or_else(foreign)?;
    if given.get("resolves").is_some() {
        let record = sealed.record();
        record.attributes.event.decision().filter(|_| !record.is_open_decision()).ok_or_else(foreign)?;
        sealed = Draft { is_resolution: true, ..record.draft() }.seal();
    }
    if *sealed.json == *compact(&given).as_bytes() { Ok(sealed) } else { Err(foreign()) }
}

/// Parses a record or a receipt. A parsed value takes far more memory than its text, so they are counted first.
pub(crate) fn parse_within_limits(json: &str) -> Result<Value> {
    let invalid = |why: &str| Problem::new(Code::InvalidValue, format!("not a record that can be imported: {why}"));
    let (mut items, mut containers, mut is_text) = (0, 0, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, is_text) {
            (b'\\', true) => drop(bytes.next()),
            (b'"', _) => is_text = !is_text,
            (b',', false) => items += 1,
            (b'[' | b'{', false) => containers += 1,
            _ => {}
        }
    }
    if items >= MAX_VALUES || containers > MAX_OBJECTS_AND_LISTS {
        let why = format!("it has more than {MAX_VALUES} values, or {MAX_OBJECTS_AND_LISTS} objects and lists");
        return Err(invalid(&why));
    }
    serde_json::from_str(json).map_err(|_| invalid("it holds a number or text that cannot be read"))
}

/// The TRACE session of one event that the record claims to come from.
fn as_session(record: &Value) -> Value {
    let (attributes, session) = (&record["attributes"], record["trace_id"].as_str().unwrap_or_default());
    let mut payload = attributes["event"].as_object().cloned().unwrap_or_default();
    payload.retain(|key, value| key != "resolved_by" || *value != json!({}));
    for (stored, name) in LINK_FIELDS {
        let unlink = |value: Value| {
            let event = if *stored == "corrects" { corrected_event } else { linked_event };
            value.as_str().and_then(|link| event(session, link)).map_or_else(|| value.clone(), Value::from)
        };
        match payload.remove(*stored) {
            Some(Value::Array(links)) => payload.insert((*name).into(), links.into_iter().map(unlink).collect()),
            Some(link) => payload.insert((*name).into(), unlink(link)),
            None => None,
        };
    }
    let mut event = json!({
        "id": record["span_id"], "session_id": record["trace_id"], "timestamp": record["timestamp"],
        "type": attributes["event_type"], "actor": attributes["actor"],
    });
    if let Some(event_type) = attributes["event_type"].as_str().filter(|name| event.get(name).is_none()) {
        event[event_type] = payload.into();
    }
    json!({
        "trace_version": record["source_schema"], "id": record["trace_id"], "events": [event],
        "metadata": {"project": attributes["project"], "project_key": attributes["project_key"]},
    })
}
