//! What must hold of an import of any bytes at all. The fuzz target includes this file too.

use std::sync::LazyLock;

use proofpress::data::{Evidence, ImportReport, Source};
use proofpress::schema::{Fate, fields};
use proofpress::{Import, Ledger};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

static NO_LEDGER: LazyLock<Ledger> =
    LazyLock::new(|| Ledger::at(concat!(env!("CARGO_MANIFEST_DIR"), "/no-such-ledger")));

pub fn dry_run(documents: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> (ImportReport, Vec<Evidence>) {
    let sources = documents.into_iter().map(|bytes| Source::Bytes { name: "session".into(), bytes: bytes.into() });
    let mut records = Vec::new();
    let keep = |evidence| {
        records.push(evidence);
        Ok(())
    };
    (Import::new().preview(&NO_LEDGER, sources, |_, _| {}, keep).unwrap(), records)
}

/// Reads an object's members as they are written. A `Value` would forget a repeated key, and refuse some dropped content.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// The text without whatever the field table does not keep, by a route that shares no code with the import.
fn strip(json: &RawValue, path: &str) -> serde_json::Result<String> {
    let is_kept = |path: &str| fields().iter().any(|field| field.path == path && field.fate == Fate::Keep);
    let text = json.get();
    if text.starts_with('[') && is_kept(path) {
        let items: Vec<&RawValue> = serde_json::from_str(text)?;
        let items = items.into_iter().map(|item| strip(item, &format!("{path}/*")));
        Ok(format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(",")))
    } else if text.starts_with('{') && !path.ends_with("/evidence_digests") {
        let members = serde_json::Deserializer::from_str(text).deserialize_map(Members)?.into_iter();
        let kept = members.filter(|(key, _)| !key.contains('/') && is_kept(&format!("{path}/{key}")));
        let kept = kept.map(|(key, value)| Ok(format!("{key:?}:{}", strip(value, &format!("{path}/{key}"))?)));
        Ok(format!("{{{}}}", kept.collect::<serde_json::Result<Vec<_>>>()?.join(",")))
    } else {
        Ok(text.into())
    }
}

/// The import does not panic, and says and keeps exactly what it would if the dropped fields had never been there.
pub fn assert_nothing_leaks(bytes: &[u8]) {
    let said = |bytes: &[u8]| serde_json::to_string(&dry_run([bytes])).unwrap();
    let plain = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    match serde_json::from_slice(plain).and_then(|session| strip(session, "")) {
        Ok(stripped) => assert_eq!(said(bytes), said(stripped.as_bytes())),
        // Where the fields cannot be told apart, nothing that the fixtures mark as dropped may show.
        Err(_) => assert!(!said(bytes).contains("DROPPED"), "{}", said(bytes)),
    }
}
