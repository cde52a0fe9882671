//! Seeded properties of the profile, driven by the field table.

use std::sync::LazyLock;

use proofpress::Class;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::leak::{assert_nothing_leaks, dry_run};
use crate::support::*;

static TABLE: LazyLock<Value> = LazyLock::new(|| read_json("schemas/fields.json"));

/// The places in `document` of a path with `*` for any index or name.
fn places(document: &Value, path: &str) -> Vec<String> {
    path.split('/').skip(1).fold(vec![String::new()], |pointers, step| {
        let below = |pointer: String| match (step, document.pointer(&pointer)) {
            ("*", Some(Value::Array(items))) => (0..items.len()).map(|index| format!("{pointer}/{index}")).collect(),
            (_, Some(Value::Object(_))) => vec![format!("{pointer}/{step}")],
            _ => Vec::new(),
        };
        pointers.into_iter().flat_map(below).collect()
    })
}

pub fn places_with_fate(document: &Value, fate: &str) -> Vec<String> {
    let rows = TABLE.as_array().unwrap().iter().filter(|row| row["fate"] == fate);
    rows.flat_map(|row| places(document, row["path"].as_str().unwrap())).collect()
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-2..3).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,8}".prop_map(Value::from),
    ];
    scalar.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((".{0,4}", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Values that a kept field might validly change to.
fn other_values(old: &Value, suffix: &str) -> Vec<Value> {
    let choices =
        ["0.5.0", "ai", "human", "error", "internal", "rejected", "requested", "todo", "2027-01-01T00:00:00Z"];
    match old {
        Value::String(text) => {
            choices.iter().map(|choice| json!(choice)).chain([json!(format!("{text}{suffix}"))]).collect()
        }
        Value::Number(number) => vec![json!(number.as_f64().unwrap() - 0.25), json!(number.as_i64().unwrap_or(0) + 1)],
        Value::Bool(flag) => vec![json!(!flag)],
        Value::Array(items) => vec![items.iter().cloned().chain([json!(suffix)]).collect()],
        _ => vec![json!({suffix: format!("sha256:{}", "0".repeat(64))})],
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn changing_dropped_fields_changes_no_id(
        session in select(vec![kiln(), orchard()]),
        edits in prop::collection::vec((any::<Index>(), any_json()), 1..6),
    ) {
        let mut dropped = places_with_fate(&session, "drop");
        let objects = places_with_fate(&session, "keep").into_iter().filter(|place| session.pointer(place).is_some_and(Value::is_object));
        dropped.extend(objects.filter(|place| !place.ends_with("digests")).map(|place| place + "/unknown"));
        let edited = edits.into_iter().fold(session.clone(), |session, (place, value)| with(session, place.get::<String>(&dropped), value));
        prop_assert_eq!(dry_run([edited.to_string()]).0.evidence, dry_run([session.to_string()]).0.evidence);
    }
}

proptest! {
    #![proptest_config(seeded(1))]

    #[test]
    fn changing_any_kept_field_is_a_conflict(suffix in "\\PC{1,8}") {
        let session = kiln();
        for place in places_with_fate(&session, "keep") {
            // An object changes through its fields. The identity cannot change, and the type takes its payload along.
            let fixed = ["/id", "/events"].contains(&place.as_str())
                || place.matches('/').count() == 3 && ["/id", "/session_id", "/type"].iter().any(|key| place.ends_with(key));
            let Some(old) = session.pointer(&place).filter(|old| !fixed && (!old.is_object() || place.ends_with("digests"))) else {
                continue;
            };
            let outcomes = other_values(old, &suffix).into_iter().filter(|new| new != old).map(|new| {
                dry_run([session.to_string(), with(session.clone(), &place, new).to_string()]).0.failure()
            });
            let first_accepted = outcomes.into_iter().find(|outcome| *outcome != Some(Class::Refused));
            prop_assert_eq!(first_accepted, Some(Some(Class::Conflict)), "{}", place);
        }
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn mutated_bytes_neither_panic_nor_leak(
        edits in prop::collection::vec(
            (any::<Index>(), 0..3_usize, select(vec!["", "\"", "\\", "\\ud83d", "{", "]", ",", ":", "-", "e9", "0", "é", "\0", "\",\"id\":\"", "null"])),
            1..3,
        ),
    ) {
        let mut bytes = orchard().to_string().into_bytes();
        for (place, removed, inserted) in edits {
            let start = place.index(bytes.len() - removed);
            bytes.splice(start..start + removed, inserted.bytes());
        }
        assert_nothing_leaks(&bytes);
    }
}
