//! A schema diff as its reader meets it: where it says that a change is, and what to do about it.

use proofpress::schema::{Change, Diff, Effect, Impact, Rule};
use serde_json::{Value, json};

use crate::schema::{checked_diff, review};
use crate::support::*;

const NOTE: &str = "/$defs/AnnotationData/properties";

fn record(properties: &Value) -> Value {
    json!({"type": "object", "properties": properties})
}

/// Each change as its first path, its rule and its effect.
fn outline(found: &Diff) -> Vec<String> {
    found.changes.iter().map(|change| format!("{} {} {}", change.paths[0], change.rule, change.effect)).collect()
}

fn only_change(old: &Value, new: &Value) -> Change {
    let [change] = checked_diff(old, new).changes.try_into().unwrap();
    change
}

#[test]
fn definitions_that_the_root_does_not_reach_are_compared_by_name() {
    for (draft, home) in [
        ("https://json-schema.org/draft/2020-12/schema", "$defs"),
        ("http://json-schema.org/draft-07/schema#", "definitions"),
    ] {
        let file = |kind, other: &str| {
            let batch = record(&json!({"pots": {"items": {"$ref": format!("#/{home}/Pot%20~1%201")}}}));
            let definitions = json!({"Batch": batch, "Pot / 1": record(&json!({"id": {"type": kind}})), other: true});
            json!({"$schema": draft, home: definitions})
        };
        let found = checked_diff(&file("string", "Bowl"), &file("integer", "Vase"));
        let wanted = [
            "#/$defs/Bowl definition-removed none",
            "#/$defs/Pot ~1 1/id type-changed both",
            "#/$defs/Vase definition-added none",
        ];
        assert_eq!(outline(&found), wanted);
        assert_eq!(found.changes[1].paths[1], "#/$defs/Batch/pots/*/id");
        assert_eq!(found.changes[1].witnesses[0].definition.as_deref(), Some("#/$defs/Pot ~1 1"));
    }
    let nested = |least| json!({"$ref": "#/$defs/A", "$defs": {"A": {"$defs": {"B": {"minimum": least}}}}});
    assert_eq!(outline(&checked_diff(&nested(1), &nested(2))), ["#/$defs/A/$defs/B range-changed narrows"]);
    let unused = only_change(&shape(), &with(shape(), "/$defs/Spare", json!({})));
    assert!(unused.advice.unwrap().contains("No session uses"));
}

#[test]
fn an_unused_definition_that_cannot_be_read_is_never_said_to_be_unchanged() {
    let file =
        |least, most| json!({"maximum": most, "$defs": {"A": {"$ref": "#/$defs/Absent"}, "B": {"minimum": least}}});
    let compare = |old: Value, new: Value| {
        let [old, new] =
            [old, new].map(|file| proofpress::schema::Schema::from_bytes(file.to_string().as_bytes()).unwrap());
        outline(&proofpress::schema::diff(&old, &new))
    };
    assert_eq!(compare(file(1, 9), file(2, 9)), ["#/$defs/B unjudged-keyword unknown"]);
    assert_eq!(compare(file(1, 9), file(1, 8)), [" range-changed narrows"]);
}

#[test]
fn a_new_property_lists_those_inside_it() {
    let change = only_change(&without(shape(), "/$defs/DecisionData/properties/confidence"), &shape());
    let fate = |name: &str| {
        change.inside.iter().find(|inner| inner.path == format!("{}/{name}", change.paths[0])).unwrap().profile
    };
    assert_eq!(
        ["interval/lower", "estimate", "evidence/*/locator"].map(fate),
        [Impact::Kept, Impact::Dropped, Impact::Dropped]
    );

    let inside = |held: Value| {
        let tree =
            json!({"Tree": {"anyOf": [{"required": ["leaf"]}, record(&json!({"fork": {"$ref": "#/$defs/Tree"}}))]}});
        let change = only_change(&json!({"$defs": tree}), &json!({"$defs": tree, "properties": {"a": held}}));
        (change.inside.into_iter().map(|inner| inner.path).collect::<Vec<_>>(), change.has_more_inside)
    };
    assert_eq!(inside(json!({"additionalProperties": {"$ref": "#/$defs/Tree"}})).0, ["/a/*/fork"]);
    let (listed, has_more) = inside(record(&(0..300).map(|number| (number.to_string(), true)).collect()));
    assert_eq!((listed.len(), has_more), (256, true));
}

#[test]
fn a_renamed_kept_field_is_never_to_be_dropped() {
    let (old, new) = (format!("{NOTE}/corrects_event_ids"), format!("{NOTE}/amends"));
    let respelled = json!({"type": ["array"], "items": {"type": "string", "minLength": 0}});
    let changes = checked_diff(&shape(), &with(without(shape(), &old), &new, respelled)).changes;
    let [added, removed] = changes.try_into().unwrap();
    assert_eq!([&added.renamed, &removed.renamed], [&Some(removed.paths[0].clone()), &Some(added.paths[0].clone())]);
    for change in [added, removed] {
        let said = change.message + &change.advice.unwrap();
        assert!(
            said.contains("Marks earlier evidence as corrected") && !said.to_lowercase().contains("drop"),
            "{said}"
        );
    }
    let retyped = checked_diff(&shape(), &with(without(shape(), &old), &new, json!({"type": "array"})));
    assert!(retyped.changes.iter().all(|change| change.renamed.is_none()));
}

#[test]
fn among_rivals_a_rename_goes_by_description_and_then_by_name() {
    let fields = |fields: &[(&str, &str)]| {
        record(&fields.iter().map(|(name, words)| (*name, json!({"type": "string", "description": words}))).collect())
    };
    let old = fields(&[("clay", "Its body."), ("glaze_name", "Its coat."), ("potter", "Who threw it.")]);
    let new = fields(&[("glazeName", "The coat."), ("stuff", "Its body."), ("shelf", "Where it is.")]);
    let changes = checked_diff(&old, &new).changes;
    let removed = changes.iter().filter(|change| change.rule == Rule::PropertyRemoved);
    assert_eq!(
        removed.map(|change| change.renamed.as_deref()).collect::<Vec<_>>(),
        [Some("/stuff"), Some("/glazeName"), None]
    );
}

#[test]
fn advice_on_a_kept_field_follows_the_change() {
    for (pointer, value, words) in [
        ("/$defs/Actor/properties/type/enum", json!(["human", "ai", "system", "team"]), "store a new value"),
        ("/$defs/TraceEvent/properties/type/enum", json!(["decision", "vote"]), "new type of event"),
        ("/$defs/Actor/properties/id/maxLength", json!(9), "will refuse"),
        ("/$defs/DecisionConfidence/properties/sample_size/minimum", json!(0), "will accept more"),
        ("/$defs/Actor/properties/id/type", json!("integer"), "breaks the build"),
        ("/$defs/Actor/properties/id/type", json!(["string", "null"]), "null for absent"),
        ("/$defs/Actor/required", json!(["type"]), "accept its absence"),
        ("/$defs/AnnotationData/required", json!(["category", "content", "tags"]), "that lacks it"),
        ("/$defs/MeasurementInterval/required", json!(["lower", "upper"]), "`presence` overrides"),
        ("/$defs/ToolCallData/properties/host/default", json!("internal"), "stores no default"),
        ("/$defs/TraceEvent/properties/timestamp/format", json!("date"), "does not enforce"),
        ("/$defs/Actor/additionalProperties", json!(false), "cannot enforce"),
    ] {
        let advice = only_change(&shape(), &with(shape(), pointer, value)).advice.unwrap();
        assert!(advice.contains(words), "{pointer}: {advice}");
    }
    let removed = only_change(&shape(), &without(shape(), &format!("{NOTE}/tags")));
    assert!(removed.message.contains("Used by filters") && removed.advice.unwrap().contains("will lack it"));
}

#[test]
fn a_new_or_reworded_description_of_a_kept_field_needs_review() {
    let described = |pointer: &str, words: Option<&str>| {
        let schema = with(shape(), "/description", "A session.");
        words.into_iter().fold(schema, |schema, words| with(schema, &format!("{pointer}/description"), words))
    };
    let (kept, dropped) = ("/$defs/DecisionData/properties/rationale", "/properties/summary");
    for (pointer, texts, needs_review) in [
        (kept, [Some("Why."), Some("May quote the prompt.")], true),
        (kept, [None, Some("May quote the prompt.")], true),
        (kept, [Some("Why."), None], false),
        ("/$defs/DecisionData", [None, Some("May quote the prompt.")], true),
        (dropped, [Some("Why."), Some("May quote the prompt.")], false),
        ("", [Some("Version 1."), Some("Version 2.")], false),
    ] {
        let found = checked_diff(&described(pointer, texts[0]), &described(pointer, texts[1]));
        assert_eq!((found.changes.len(), found.needs_review()), (0, needs_review), "{pointer} {texts:?}");
        let [note] = found.notes.try_into().unwrap();
        assert_eq!(([note.old.as_deref(), note.new.as_deref()], note.paths.len()), (texts, 1));
    }
    let [note] = checked_diff(&shape(), &described(kept, Some("Why."))).notes.try_into().unwrap();
    assert!(note.message.contains("not compared") && note.message.contains("upstream's file") && !note.needs_review);

    let conditional = |words| json!({"if": {"type": "string"}, "then": {"description": words}});
    assert_eq!(checked_diff(&conditional("One."), &conditional("Two.")).notes[0].new.as_deref(), Some("Two."));
}

#[test]
fn changes_below_a_map_or_an_alternative_are_listed_one_by_one() {
    let job = |properties| with(with(record(&properties), "/required", json!(["run"])), "/additionalProperties", false);
    let old = job(json!({"run": {"type": "string"}, "shell": true, "wait": {"maximum": 5}}));
    let new =
        job(json!({"run": {"type": "string"}, "shell": true, "wait": {"maximum": 9}, "gpus": {"type": "boolean"}}));
    let call = json!({"type": "object", "required": ["uses"]});
    let by_pattern = |pattern: &str, value: &Value| json!({"patternProperties": {pattern: value, "^_": true}, "additionalProperties": false});
    let either = |value: &Value| json!({"oneOf": [call, value]});
    for (old, new, also) in [
        (json!({"additionalProperties": old}), json!({"additionalProperties": new}), None),
        (by_pattern("^[a-z]+$", &old), by_pattern("^[a-z]+$", &new), None),
        (by_pattern("^[a-z]+$", &old), by_pattern("^[a-z0-9]+$", &new), Some("/* pattern-properties-changed widens")),
        (by_pattern("^[a-z]+$", &either(&old)), by_pattern("^[a-z]+$", &either(&new)), None),
        (by_pattern("^[a-z]+$", &old), by_pattern("^[a-z]+$", &either(&new)), Some("/* alternatives-changed widens")),
    ] {
        let wanted: Vec<_> =
            also.into_iter().chain(["/*/gpus property-added widens", "/*/wait range-changed widens"]).collect();
        assert_eq!(outline(&checked_diff(&old, &new)), wanted, "{old} to {new}");
    }
}

#[test]
fn alternatives_that_a_constant_tells_apart_come_and_go_whole() {
    let call =
        |name: &str| with(record(&json!({"method": {"const": name}, "id": true})), "/required", json!(["method"]));
    let file = |name: &str| {
        let branches = ["ping", name].map(|name| json!({"$ref": format!("#/$defs/{name}")}));
        json!({"anyOf": branches, "$defs": {"ping": call("ping"), name: call(name)}})
    };
    let change = only_change(&file("fire"), &file("cool"));
    assert_eq!(change.effect, Effect::Both);
    assert!(change.message.ends_with("It gains cool. It loses fire."), "{}", change.message);
}

#[test]
fn a_change_lists_its_shortest_paths_and_counts_the_rest() {
    let all_of = |count: usize, target: &str| -> Value {
        (0..count).map(|number| (format!("z{number}"), json!({"$ref": target}))).collect()
    };
    let shared = |kind| {
        let pot = record(&json!({"size": record(&json!({"unit": {"type": kind}}))}));
        let properties = with(all_of(3, "#/$defs/Pot"), "/a", record(&all_of(30, "#/$defs/Pot")));
        with(record(&properties), "/$defs", json!({"Pot": pot}))
    };
    let change = only_change(&shared("string"), &shared("integer"));
    assert_eq!((change.paths.len(), change.more_paths), (16, Some(17)));
    assert_eq!(change.paths[2..4], ["/z2/size/unit", "/a/z0/size/unit"]);

    let recursive = |kind| record(&with(all_of(100, "#"), "/wait", json!({"type": kind})));
    let change = only_change(&recursive("string"), &recursive("integer"));
    assert_eq!((change.paths.len(), change.paths[0].as_str(), change.more_paths), (16, "/wait", None));
    assert!(change.paths.iter().all(|path| path.matches('/').count() <= 2));
}

#[test]
fn a_long_value_is_quoted_where_it_changed() {
    let schema = |end| json!({"default": "glaze ".repeat(40) + end});
    let message = only_change(&schema("matte"), &schema("gloss")).message;
    assert!(message.contains("matte") && message.contains("gloss") && message.len() < 120, "{message}");
}

#[test]
fn other_schemas_get_no_word_of_sessions_and_their_text_stays_text() {
    let scratch = Scratch::new();
    let file = |kind: &str, words| {
        let context = json!({"type": kind, "description": words});
        json!({"properties": {"context": context}, "maxProperties": kind.len(), "$defs": {"<b>\u{1b}": context}})
    };
    scratch.write("old.json", file("string", "Plain.").to_string());
    scratch.write("new.json", file("integer", "<b>\u{1b}\n# Bold").to_string());
    for format in ["json", "text", "markdown"] {
        let said = review(&scratch, &format!("old.json new.json --format {format}"));
        assert!(
            ["session", "build", "import", "dropped", "\u{1b}", "\n# "].iter().all(|word| !said.contains(word)),
            "{said}"
        );
        let outside_code: String = said.split('`').step_by(2).collect();
        assert!(format != "markdown" || !outside_code.contains("<b>"), "{said}");
    }
}
