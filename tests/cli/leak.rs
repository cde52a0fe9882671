//! What must hold of an import of any bytes at all. The fuzz target includes this file too.

use std::sync::LazyLock;

use proofpress::schema::{Fate, fields};
use proofpress::{Code, Import, ImportReport, Ledger, Source};
use serde_json::Value;

static NO_LEDGER: LazyLock<Ledger> =
    LazyLock::new(|| Ledger::at(concat!(env!("CARGO_MANIFEST_DIR"), "/no-such-ledger")));

pub fn dry_run(documents: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> ImportReport {
    let sources = documents.into_iter().map(|bytes| Source::Bytes { name: "session".into(), bytes: bytes.into() });
    Import::new().dry_run(true).run(&NO_LEDGER, sources).unwrap()
}

/// Takes out whatever the field table does not keep, by a route that shares no code with the import.
fn strip(value: &mut Value, path: &str) {
    let is_kept = |path: &str| fields().iter().any(|field| field.path == path && field.fate == Fate::Keep);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, &format!("{path}/*"))),
        Value::Object(_) if path.ends_with("/evidence_digests") => {}
        Value::Object(members) => members.retain(|key, member| {
            let path = format!("{path}/{key}");
            strip(member, &path);
            !key.contains('/') && is_kept(&path)
        }),
        _ => {}
    }
}

/// The import does not panic, and says and keeps exactly what it would if the dropped fields had never been there.
pub fn assert_nothing_leaks(bytes: &[u8]) {
    let report = dry_run([bytes]);
    let said = serde_json::to_string(&report).unwrap();
    let codes: Vec<_> = report.files[0].problems.iter().map(|problem| problem.code).collect();
    match serde_json::from_slice::<Value>(bytes) {
        // A `Value` forgets a repeated key, and with it any fault in the first of the two.
        Ok(mut session) if codes.is_empty() || serde_json::to_vec(&session).unwrap() == bytes => {
            strip(&mut session, "");
            // A `Value` also reads the integer `-0` as a double.
            if !session.to_string().contains("-0.0") {
                assert_eq!(said, serde_json::to_string(&dry_run([session.to_string()])).unwrap());
            }
        }
        _ => {
            let quoted = report.files.iter().flat_map(|file| {
                file.problems.iter().filter_map(|problem| problem.event.as_ref()).chain(&file.session)
            });
            let may_quote =
                codes.is_empty() || codes == [Code::UnsupportedVersion] || said.contains("evidence_digests/");
            assert!(
                may_quote || quoted.into_iter().any(|id| id.contains("DROPPED")) || !said.contains("DROPPED"),
                "{said}"
            );
        }
    }
}
