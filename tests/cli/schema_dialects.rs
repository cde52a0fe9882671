//! `schema diff` on other drafts, and on keywords that TRACE does not use.

use proofpress::schema::{Effect, Rule, Schema};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::schema::checked_diff;
use crate::support::*;

/// Whether the diff says that the edit narrows, and that it widens. `None` if any change is unknown.
fn directions(old: &Value, new: &Value) -> Option<[bool; 2]> {
    let effects: Vec<_> = checked_diff(old, new).changes.iter().map(|change| change.effect).collect();
    let claims = [Effect::Narrows, Effect::Widens].map(|one| effects.contains(&one) || effects.contains(&Effect::Both));
    (!effects.contains(&Effect::Unknown)).then_some(claims)
}

/// Each row is an old schema, a new one, and the effect of the edit as a whole.
fn assert_rows(rows: &str) {
    for (old, new, effect) in serde_json::from_str::<Vec<(Value, Value, String)>>(rows).unwrap() {
        let wanted = ["narrows", "widens"].map(|direction| effect == direction || effect == "both");
        assert_eq!(directions(&old, &new), Some(wanted), "{old} to {new}");
        assert_eq!(directions(&new, &old), Some([wanted[1], wanted[0]]), "{new} to {old}");
    }
}

fn read(schema: &Value) -> Schema {
    Schema::from_bytes(schema.to_string().as_bytes()).unwrap()
}

#[test]
fn each_file_is_read_in_its_own_draft() {
    assert_rows(
        r##"[
        [{"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 2, "exclusiveMinimum": true}, {"exclusiveMinimum": 2}, "none"],
        [{"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}, {"const": 1}, "narrows"],
        [{"$schema": "http://json-schema.org/draft-06/schema#", "if": true, "then": false}, true, "none"],
        [{"$schema": "http://json-schema.org/draft-07/schema#", "dependencies": {"a": ["b"], "c": false}},
         {"dependentRequired": {"a": ["b"]}}, "widens"],
        [{"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#/definitions/a", "type": "null"}, "definitions": {"a": {}}},
         {}, "none"],
        [{"$schema": "https://json-schema.org/draft/2019-09/schema", "items": [{"type": "null"}], "additionalItems": false},
         {"prefixItems": [{"type": "null"}], "maxItems": 1}, "none"],
        [{"$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveAnchor": true, "type": "array", "items": {"$recursiveRef": "#"}},
         {"type": "array", "items": {"$ref": "#"}}, "none"],
        [{"$ref": "#word", "$defs": {"a": {"$anchor": "word", "type": "string"}}}, {"type": "string"}, "none"],
        [{"$id": "https://example.org/a", "$ref": "b", "$defs": {"n": false, "b": {"$id": "b", "$ref": "#/$defs/n", "$defs": {"n": {"enum": [1]}}}}},
         {"enum": [1.0, 2]}, "widens"],
        [true, false, "narrows"]
    ]"##,
    );
}

#[test]
fn a_file_that_names_no_draft_is_read_in_the_newest_that_it_is_valid_in() {
    let tuple = read(&json!({"items": [{"type": "null"}]}));
    assert_eq!(tuple.shape(), json!({"prefixItems": [{"type": "null"}]}));
    assert_eq!(read(&json!({"maximum": 1, "exclusiveMaximum": true})).shape(), json!({"exclusiveMaximum": 1}));
}

#[test]
fn effects_are_proved_beyond_plain_records() {
    assert_rows(
        r##"[
        [{"oneOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, {"anyOf": [{"multipleOf": 2}, {"multipleOf": 3}]}, "widens"],
        [{"type": "number", "multipleOf": 0.5}, {"type": "integer"}, "narrows"],
        [{"type": "integer", "minimum": 1, "maximum": 2}, {"enum": [2, 1]}, "none"],
        [{"maximum": 9007199254740992}, {"maximum": 9007199254740993}, "widens"],
        [{"pattern": "^v[0-9]{2}$"}, {"pattern": "^v\\d+$"}, "widens"],
        [{"type": "string", "pattern": "^[aé]$"}, {"enum": ["a", "é"]}, "none"],
        [{"items": {"type": "boolean"}, "uniqueItems": true}, {"items": {"type": "boolean"}, "maxItems": 2}, "widens"],
        [{"patternProperties": {"^b": true}, "additionalProperties": false},
         {"patternProperties": {"^b": true}, "additionalProperties": false, "properties": {"b": {"type": "null"}}}, "narrows"],
        [{"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false}, {"properties": {"a": true}, "additionalProperties": false}, "none"],
        [{"unevaluatedProperties": false}, {"unevaluatedProperties": false, "allOf": [{"additionalProperties": true}]}, "widens"],
        [{"anyOf": [{"maxItems": 0}, {"items": {"$ref": "#"}, "maxItems": 1}]}, {"anyOf": [{"maxItems": 0}, {"items": {"$ref": "#"}, "maxItems": 2}]}, "widens"],
        [{"$ref": "#/$defs/n", "required": ["v"], "$defs": {"n": {"properties": {"next": {"$ref": "#/$defs/n"}}}}},
         {"$ref": "#/$defs/n", "$defs": {"n": {"required": ["v"], "properties": {"next": {"$ref": "#/$defs/n"}}}}}, "narrows"]
    ]"##,
    );
}

#[test]
fn a_default_within_alternatives_is_a_change_and_a_foreign_keyword_is_a_note() {
    let schema = |value| json!({"x-owner": value, "anyOf": [{"minimum": 5, "default": value}, {"maximum": 0}]});
    let found = checked_diff(&schema(5), &schema(6));
    let changes: Vec<_> = found.changes.iter().map(|change| (change.rule, change.effect)).collect();
    assert_eq!((changes, found.notes.len()), (vec![(Rule::DefaultChanged, Effect::None)], 1));
}

#[test]
fn the_normal_form_keeps_what_an_unevaluated_keyword_can_see() {
    for (watcher, keyword) in [("unevaluatedProperties", "additionalProperties"), ("unevaluatedItems", "items")] {
        let schema = json!({watcher: false, "$ref": "#/$defs/open", "$defs": {"open": {keyword: {}}}});
        assert_eq!(read(&schema).shape(), schema);
        assert_eq!(read(&json!({keyword: true})).shape(), json!({}));
    }
}

fn any_schema() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {"type": "integer"}, {"type": ["string", "null"]}, {"type": "object"}, {"type": "array"},
        {"enum": [1, "a", [1], {"a": 1}]}, {"const": null}, {"minimum": 1}, {"exclusiveMaximum": 2}, {"multipleOf": 2},
        {"minLength": 2}, {"required": ["a"]}, {"required": ["b"]}, {"minProperties": 2}, {"maxProperties": 1},
        {"minItems": 2}, {"maxItems": 1}, {"uniqueItems": true}, {"dependentRequired": {"a": ["b"]}},
        {"items": {"$ref": "#"}}, {"properties": {"a": {"$ref": "#"}}},
    ]);
    select(leaves.as_array().unwrap().clone())
        .prop_recursive(3, 8, 2, |inner| (inner.clone(), inner).prop_flat_map(|(a, b)| select(forms(&a, &b))))
}

fn forms(a: &Value, b: &Value) -> Vec<Value> {
    let forms = json!([
        {"allOf": [a, b]}, {"anyOf": [a, b]}, {"oneOf": [a, b]}, {"not": a}, {"if": a, "then": b}, {"if": a, "else": b},
        {"properties": {"a": a, "b": b}}, {"properties": {"a": a}, "additionalProperties": b}, {"propertyNames": a},
        {"prefixItems": [a], "items": b}, {"contains": a, "maxContains": 1}, {"contains": a, "items": b},
        {"anyOf": [a, b], "unevaluatedProperties": false}, {"allOf": [a], "unevaluatedItems": b},
        {"dependentSchemas": {"a": a}}, {"patternProperties": {"^[ab]": a}, "additionalProperties": b},
        {"patternProperties": {"^[bc]": a, "^c": b}}, {"oneOf": [{"properties": {"a": a, "b": true}}, b]},
        {"anyOf": [{"properties": {"a": a, "b": true}}, b]},
    ]);
    forms.as_array().unwrap().clone()
}

fn small_values() -> Vec<Value> {
    let simple = json!([null, true, 0, 1, 2, 1.5, "a", "bb", [], [1], {}, {"a": 1}]);
    let simple = simple.as_array().unwrap();
    let holding_one =
        simple.iter().flat_map(|a| [a.clone(), json!([a]), json!({"a": a}), json!({"b": a}), json!({"cc": a})]);
    let pairs = simple.iter().flat_map(|a| simple.iter().map(move |b| (a, b)));
    holding_one
        .chain(pairs.flat_map(|(a, b)| [json!([a, b]), json!({"a": a, "b": b}), json!({"a": a, "cc": b})]))
        .collect()
}

fn assert_no_value_contradicts(old: &Value, new: &Value) {
    let judges = [old, new].map(|schema| jsonschema::validator_for(schema).unwrap());
    let claimed = directions(old, new).unwrap_or([true; 2]);
    for value in small_values() {
        let [before, after] = judges.each_ref().map(|judge| judge.is_valid(&value));
        assert!(before == after || claimed[usize::from(after)], "{old} to {new} flips {value}");
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn no_value_contradicts_a_direction_that_is_denied(shared in any_schema(), parts in [any_schema(), any_schema()]) {
        let [old, new] = parts.map(|part| json!({"allOf": [shared, part]}));
        assert_no_value_contradicts(&old, &new);
    }

    #[test]
    fn no_value_contradicts_an_edit_of_one_part(shared in any_schema(), parts in [any_schema(), any_schema()], form: Index, other: Option<Index>) {
        let [old, new] = parts.map(|part| forms(&part, &shared));
        assert_no_value_contradicts(form.get(&old), other.unwrap_or(form).get(&new));
    }
}
