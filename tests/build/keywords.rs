//! Each keyword on a kept field changes the generated code, or fails the build by name.

use serde_json::{Value, json};

use crate::Schemas;

const TAGS: &str = "/$defs/DecisionData/properties/tags";
const DIGESTS: &str = "/$defs/DecisionConfidence/properties/evidence_digests";
const DURATION: &str = "/$defs/ToolCallData/properties/duration_ms";
const LOWER: &str = "/$defs/MeasurementInterval/properties/lower";
const NAME: &str = "/$defs/ToolCallData/properties/name";

fn next_with(place: &str, keyword: &str, value: Value) -> Schemas {
    Schemas::copy().upgrade(|shape| shape.pointer_mut(place).unwrap()[keyword] = value)
}

/// What typify made, and what follows it.
fn code(schemas: &Schemas) -> (String, String) {
    let code = schemas.build().types;
    let (by_typify, by_hand) = code.split_once("\n}\n").unwrap();
    (by_typify.into(), by_hand.into())
}

#[test]
fn what_typify_can_enforce_is_left_to_it() {
    for (keyword, value, rule) in [
        ("maxLength", json!(777), "count() > 777"),
        ("pattern", json!("^kiln"), r#"Regex::new("^kiln")"#),
        ("enum", json!(["fire", "cool"]), "pub enum V9900EventsToolCallName"),
    ] {
        let (by_typify, by_hand) = code(&next_with(NAME, keyword, value));
        assert!(by_typify.contains(rule) && by_hand.contains("types::V9900EventsToolCallName"), "{keyword}");
    }
    let narrowed = code(&next_with("/$defs/DecisionData/properties/suggestion_type", "minLength", json!(10))).0;
    let own = narrowed.split_once("pub enum V9900EventsDecisionSuggestionType").unwrap().1;
    assert!(own.contains("collaborative") && !own.contains("proactive"));
}

#[test]
fn any_other_bound_becomes_a_condition() {
    let before = Schemas::copy().build().types;
    for (place, keyword, value, condition) in [
        (DURATION, "minimum", json!(0), ">= 0"),
        (DURATION, "minimum", json!(-7.5), ">= -7"),
        (DURATION, "exclusiveMaximum", json!(7.5), "< 8"),
        (DURATION, "multipleOf", json!(7), "% 7 == 0"),
        (LOWER, "maximum", json!(7.5), "<= 7.5"),
        (TAGS, "maxItems", json!(777), "len() as u64 <= 777"),
        (TAGS, "uniqueItems", json!(true), "BTreeSet"),
        (DIGESTS, "minProperties", json!(777), "len() as u64 >= 777"),
        ("/properties/events", "maxItems", json!(777), "len() as u64 <= 777"),
    ] {
        assert!(!before.contains(condition), "{condition}");
        assert!(code(&next_with(place, keyword, value)).1.contains(condition), "{keyword} at {place}");
    }
}

#[test]
fn any_other_keyword_fails_by_name() {
    for (place, keyword, value, path) in [
        ("", "additionalProperties", json!(false), "the session"),
        ("/$defs/Actor", "additionalProperties", json!(false), "/events/*/actor"),
        ("/$defs/Actor", "allOf", json!([{"properties": {"email": {}}}]), "/events/*/actor"),
        ("/$defs/Actor", "required", json!(["email"]), "/events/*/actor"),
        ("/$defs/TraceEvent/properties/actor", "minProperties", json!(3), "/events/*/actor"),
        ("/$defs/TraceEvent/properties/actor", "required", json!(["role"]), "/events/*/actor"),
        ("/$defs/TraceEvent/properties/decision", "not", json!({}), "/events/*/decision"),
        ("/properties/events", "uniqueItems", json!(true), "/events"),
        (DIGESTS, "propertyNames", json!({"maxLength": 3}), "evidence_digests"),
        (LOWER, "multipleOf", json!(0.1), "interval/lower"),
        (LOWER, "maximum", json!(1_u64 << 60), "interval/lower"),
        (NAME, "pattern", json!("("), "tool_call/name"),
        (NAME, "pattern", json!(r"\p{L}"), "tool_call/name"),
        (NAME, "x-made-up", json!(1), "tool_call/name"),
        (TAGS, "default", json!(["new"]), "decision/tags"),
        ("/$defs/ToolCallData", "required", json!(["server", "name", "duration_ms"]), "duration_ms"),
    ] {
        next_with(place, keyword, value).fails_with(&[crate::NEXT, &format!("`{keyword}`"), path]);
    }
}

#[test]
fn what_is_not_asserted_changes_no_type() {
    let unchanged = Schemas::copy().upgrade(|_| {}).build().types;
    assert_eq!(next_with(NAME, "format", json!("uri")).build().types, unchanged);
    assert_eq!(next_with(DURATION, "default", json!(0)).build().types, unchanged);
}

#[test]
fn a_renamed_definition_changes_no_shared_struct() {
    let renamed =
        Schemas::copy().upgrade(|shape| *shape = shape.to_string().replace("Actor", "Party").parse().unwrap());
    assert_eq!(code(&renamed).0, code(&Schemas::copy()).0);
}

#[test]
fn a_kept_field_cannot_change_its_type() {
    next_with(NAME, "type", json!("integer")).fails_with(&["ToolCallData.name another type"]);
}

#[test]
fn a_new_event_type_fails_by_name() {
    next_with("/$defs/TraceEvent/properties/type", "enum", json!(["decision", "handoff"]))
        .fails_with(&["the event type `handoff` is new, and needs code"]);
}
