//! Seeded properties that set the diff and the generated types against the jsonschema crate.

use proofpress::schema::Effect;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::leak::dry_run;
use crate::properties::{any_json, places_with_fate};
use crate::schema::checked_diff;
use crate::support::*;

/// The pointer of every value in a document, the root aside.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Object(members) => members.iter().map(|(key, value)| (format!("{at}/{key}"), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (format!("{at}/{index}"), item)).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().flat_map(|(pointer, value)| [pointers(value, &pointer), vec![pointer]].concat()).collect()
}

fn keyword_edits() -> impl Strategy<Value = Value> {
    select(vec![
        json!({"type": "integer"}),
        json!({"type": ["string", "null"]}),
        json!({"enum": ["ai", "decision", 0]}),
        json!({"const": "a"}),
        json!({"maxLength": 3}),
        json!({"minLength": 1}),
        json!({"pattern": "^[a-z]+$"}),
        json!({"minimum": 13}),
        json!({"exclusiveMaximum": 1}),
        json!({"minItems": 2}),
        json!({"items": {"type": "integer"}}),
        json!({"additionalProperties": false}),
        json!({"additionalProperties": {"type": "string"}}),
        json!({"required": []}),
        json!({"required": ["role"]}),
        json!({"properties": {"id": {"type": "integer"}}}),
        json!({"maxProperties": 2}),
        json!({"not": {"type": "string"}}),
        json!({"anyOf": [{"type": "null"}, {"type": "object"}]}),
        json!({"multipleOf": 7}),
    ])
}

/// Keywords whose meaning depends on what stands beside them, and some to stand there.
fn entangled_keywords() -> impl Strategy<Value = Vec<Value>> {
    let for_objects = json!([
        {"properties": {"a": {"type": "integer"}}}, {"patternProperties": {"^b": {"type": "integer"}}},
        {"additionalProperties": false}, {"required": ["a"]}, {"unevaluatedProperties": false},
    ]);
    let for_arrays = json!([
        {"prefixItems": [{"type": "string"}]}, {"items": {"type": "integer"}}, {"contains": {"type": "string"}},
        {"minContains": 0}, {"maxContains": 1},
    ]);
    let for_any = json!([
        {"if": {"type": "string"}}, {"if": {"type": "integer"}}, {"then": {"const": "a"}}, {"then": {"const": 1}},
        {"else": false}, {"not": {"const": null}}, {"type": "null"}, {"type": ["string", "null"]},
    ]);
    select(vec![for_objects, for_arrays, for_any])
        .prop_flat_map(|family| prop::collection::vec(select(family.as_array().unwrap().clone()), 2..5))
}

/// Deals the keywords out to the schema itself and to two parts under `combiner`.
fn arranged(keywords: &[Value], (combiner, seats): &(&str, [usize; 4])) -> Value {
    let mut parts = [json!({}), json!({}), json!({})];
    for (keyword, seat) in keywords.iter().zip(seats) {
        parts[*seat].as_object_mut().unwrap().extend(keyword.as_object().unwrap().clone());
    }
    let [own, first, second] = parts;
    json!({"properties": {"id": with(own, &format!("/{combiner}"), json!([first, second]))}})
}

/// Whether one of the two lies on the way to the other.
fn overlap(path: &str, pointer: &str) -> bool {
    path.split('/').zip(pointer.split('/')).all(|(step, name)| step == "*" || step == name)
}

/// The differences that `docs/fields.md` lists, for a value set at a kept place.
fn is_documented(pointer: &str, value: &Value, schema_accepts: bool) -> bool {
    let name = pointer.rsplit('/').next().unwrap();
    if !schema_accepts {
        return value.is_null();
    }
    let payloads = ["tool_call", "decision", "annotation", "contribution", "state_change"];
    ["trace_version", "session_id", "timestamp", "evidence_digests", "lower", "upper"].contains(&name)
        || pointer == "/id"
        || name == "id" && value == ""
        || payloads.contains(&name)
        || pointer.ends_with("method/name") && value.as_str().is_some_and(|name| name.trim().is_empty())
        || value.is_f64() && ["duration_ms", "sample_size", "resamples"].contains(&name)
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_verdict_flips_only_where_a_change_is_reported(
        place: Index,
        edit in keyword_edits(),
        replaces: bool,
        document_edits in prop::collection::vec((any::<Index>(), prop::option::of(any_json())), 60),
    ) {
        let old = shape();
        let mut subschemas = pointers(&old, "");
        subschemas.retain(|pointer| ["/properties", "/$defs"].iter().any(|map| pointer.rsplit_once('/').unwrap().0.ends_with(map)));
        let mut new = old.clone();
        let edited = new.pointer_mut(place.get::<String>(&subschemas)).unwrap().as_object_mut().unwrap();
        if replaces {
            edited.clear();
        }
        edited.extend(edit.as_object().unwrap().clone());

        let changes = checked_diff(&old, &new).changes;
        let judges = [&old, &new].map(|schema| jsonschema::draft202012::new(schema).unwrap());
        let (session, places) = (kiln(), pointers(&kiln(), ""));
        for (place, value) in document_edits {
            let mut document = session.clone();
            let (parent, key) = place.get(&places).rsplit_once('/').unwrap();
            match (document.pointer_mut(parent).unwrap(), value) {
                (Value::Object(members), None) => drop(members.remove(key)),
                (_, value) => document = with(document, place.get::<String>(&places), value),
            }
            let (refuser, effect) = match judges.each_ref().map(|judge| judge.is_valid(&document)) {
                [true, false] => (&judges[1], Effect::Narrows),
                [false, true] => (&judges[0], Effect::Widens),
                _ => continue,
            };
            for error in refuser.iter_errors(&document) {
                let is_covered = changes.iter().any(|change| {
                    [effect, Effect::Both, Effect::Unknown].contains(&change.effect)
                        && change.paths.iter().any(|path| overlap(path, error.instance_path().as_str()))
                });
                prop_assert!(is_covered, "{} at {} is not among {:#?}", error, error.instance_path(), changes);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn regrouping_keywords_is_silent_only_if_no_verdict_flips(
        keywords in entangled_keywords(),
        arrangements in [(); 2].map(|()| (select(vec!["allOf", "allOf", "anyOf", "oneOf"]), [0..3_usize, 0..3, 0..3, 0..3])),
    ) {
        let [old, new] = arrangements.each_ref().map(|arrangement| arranged(&keywords, arrangement));
        let judges = [&old, &new].map(|schema| jsonschema::draft202012::new(schema).unwrap());
        let values = json!([null, 1, 2, "a", "b", {}, {"a": 1}, {"b": 1}, {"c": 1}, {"a": ""}, [], [1], ["a"], ["a", "a"], ["a", 1]]);
        let flipped = values.as_array().unwrap().iter().map(|value| json!({"id": value}))
            .find(|document| judges[0].is_valid(document) != judges[1].is_valid(document));
        prop_assert!(flipped.is_none() || !checked_diff(&old, &new).changes.is_empty(), "{} to {} flips {:?}", old, new, flipped);
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn the_generated_types_agree_with_the_validator_on_kept_fields(values in prop::collection::vec(any_json(), 64)) {
        let (session, judge) = (kiln(), jsonschema::draft202012::new(&shape()).unwrap());
        for (pointer, value) in places_with_fate(&session, "keep").iter().zip(values.iter().cycle()) {
            let document = with(session.clone(), pointer, value.clone());
            let (schema_accepts, profile_accepts) = (judge.is_valid(&document), dry_run([document.to_string()]).0.failure().is_none());
            prop_assert!(schema_accepts == profile_accepts || is_documented(pointer, value, schema_accepts), "{} = {}", pointer, value);
        }
    }
}
