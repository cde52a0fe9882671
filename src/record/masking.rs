//! Secrets in a source record or an entry: where they are, and the record without them.

use std::borrow::Cow;

use serde_json::Value;

use super::link::LINK_FIELDS;
use super::{Sealed, SourceRecord, changed_fields};
use crate::base::canonical::compact;
use crate::base::secrets::{mask, may_hold_secret, secrets_in};
use crate::base::text::pointer_step;

const MARKER_START: &str = "[secret:";

/// Where one rule matched. It holds nothing of the secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Finding {
    pub(crate) rule: &'static str,
    /// A JSON Pointer to the text, or to the object that has it as a key.
    pub(crate) pointer: String,
}

impl Finding {
    /// Whether masking it would make a record name something else.
    pub(crate) fn is_in_identity(&self) -> bool {
        let field = self.pointer.strip_prefix("/attributes/event/").and_then(|rest| rest.split('/').next());
        !self.pointer.starts_with("/attributes/")
            || self.pointer.ends_with("/evidence_digests")
            || LINK_FIELDS.iter().any(|(link, _)| Some(*link) == field)
    }

    /// The same place in the session, where the record is the event at `index`.
    pub(crate) fn pointer_in_session(&self, index: usize, record: &SourceRecord) -> String {
        let steps: Vec<_> = self.pointer.split('/').skip(1).collect();
        match steps.as_slice() {
            ["trace_id"] => "/id".into(),
            ["attributes", "event", field, rest @ ..] => {
                let field = LINK_FIELDS.iter().find(|(stored, _)| stored == field).map_or(*field, |(_, name)| name);
                format!("/events/{index}/{}/{}", record.attributes.event_type, [&[field], rest].concat().join("/"))
            }
            ["attributes", "actor", field] => format!("/events/{index}/actor/{field}"),
            ["attributes", field] => format!("/metadata/{field}"),
            _ => format!("/events/{index}/id"),
        }
    }
}

/// Each rule that matches in each text of a record or an entry.
pub(crate) fn findings_in(json: &[u8], not_secrets: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    if may_hold_secret(json)
        && let Ok(mut value) = serde_json::from_slice(json)
    {
        each_text(&mut value, "", &mut |pointer, text| {
            // A record's `source_ref` only repeats its ids.
            let secrets = if pointer == "/source_ref" { Vec::new() } else { secrets_in(text, not_secrets) };
            findings.extend(secrets.into_iter().map(|secret| Finding { rule: secret.rule, pointer: pointer.into() }));
        });
    }
    findings.dedup();
    findings
}

/// The record with every secret replaced by its marker, in its ids too.
pub(crate) fn masked(record: &Sealed, not_secrets: &[String]) -> Sealed {
    rewritten(&record.record(), |text| mask(text, not_secrets).into_owned()).draft().seal()
}

pub(crate) fn holds_marker(record: &Sealed) -> bool {
    str::from_utf8(&record.json).is_ok_and(|json| json.contains(MARKER_START))
}

/// The fields that differ once both records are masked. The markers' rules are left out, as a release may add a better one.
pub(crate) fn changed_fields_masked(old: &SourceRecord, new: &SourceRecord) -> Vec<String> {
    let [old, new] = [old, new].map(|record| rewritten(record, |text| without_rules(&mask(text, &[]))));
    changed_fields(&old, &new)
}

fn without_rules(text: &str) -> String {
    let is_rule =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let mut pieces = text.split(MARKER_START).map(Cow::from);
    let first = pieces.next();
    let rest = pieces.map(|piece| match piece.split_once(']') {
        Some((rule, after)) if is_rule(rule) => format!("]{after}").into(),
        _ => piece,
    });
    first.into_iter().chain(rest).collect::<Vec<_>>().join(MARKER_START)
}

fn rewritten(record: &SourceRecord, rewrite: impl Fn(&str) -> String) -> SourceRecord {
    let mut value = serde_json::json!(record);
    each_text(&mut value, "", &mut |_, text| *text = rewrite(text));
    serde_json::from_str(&compact(&value)).expect("no rule matches a key, an id or a term")
}

/// Visits every string, and every key, since a digest's name is the producer's text.
fn each_text(value: &mut Value, pointer: &str, visit: &mut impl FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(pointer, text),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                each_text(item, &format!("{pointer}/{index}"), visit);
            }
        }
        Value::Object(members) => {
            for (mut key, mut member) in std::mem::take(members) {
                each_text(&mut member, &format!("{pointer}/{}", pointer_step(&mask(&key, &[]))), visit);
                visit(pointer, &mut key);
                members.insert(key, member);
            }
        }
        _ => {}
    }
}
