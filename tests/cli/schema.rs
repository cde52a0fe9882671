//! The `schema` commands and `evidence validate`.

use std::collections::BTreeSet;
use std::fs;

use proofpress::schema::{Diff, Effect, Schema, Side, diff};
use serde_json::{Value, json};

use crate::support::*;

/// The diff, once each witness has been put to validators of the test's own.
pub fn checked_diff(old: &Value, new: &Value) -> Diff {
    let [old_schema, new_schema] = [old, new].map(|schema| Schema::from_bytes(schema.to_string().as_bytes()).unwrap());
    let found = diff(&old_schema, &new_schema);
    for witness in found.changes.iter().flat_map(|change| &change.witnesses) {
        let verdicts = [old, new].map(|schema| {
            let Some(name) = &witness.definition else { return jsonschema::is_valid(schema, &witness.document) };
            let home = if schema.get("$defs").is_some() { "$defs" } else { "definitions" };
            let reference = name.replacen("$defs", home, 1).replace(' ', "%20");
            jsonschema::is_valid(&json!({"$ref": reference, home: schema[home]}), &witness.document)
        });
        assert_eq!(verdicts, [Side::Old, Side::New].map(|side| side == witness.valid_under), "{witness:?}");
    }
    found
}

/// What a diff that needs review prints. That is no error.
pub fn review(scratch: &Scratch, arguments: &str) -> String {
    let run = scratch.run(&format!("schema diff {arguments}"));
    assert!(run.code == Some(5) && !run.stderr.contains("error"), "{run:#?}");
    run.stdout
}

fn effects(old: &Value, new: &Value) -> Vec<Effect> {
    let wrap = |schema| json!({"properties": {"id": schema}, "$defs": {"Name": {"type": "string"}}});
    checked_diff(&wrap(old), &wrap(new)).changes.iter().map(|change| change.effect).collect()
}

#[test]
fn each_rule_has_a_fixture_pair() {
    let mut rules: Vec<_> = fs::read_dir(in_project("tests/rules"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    rules.sort();
    let manual = fs::read_to_string(in_project("docs/upgrading.md")).unwrap();
    let lines = rules.iter().map(|rule| {
        let [old, new] = ["old", "new"].map(|side| read_json(&format!("tests/rules/{rule}/{side}.json")));
        assert!(checked_diff(&old, &old).changes.is_empty() && checked_diff(&new, &old).changes.len() == 1, "{rule}");
        let [change] = checked_diff(&old, &new).changes.try_into().unwrap();
        assert!(change.rule.to_string() == *rule && manual.contains(&format!("`{rule}`")), "{rule}");
        json!(change).to_string()
    });
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"));
}

#[test]
fn other_spellings_are_no_change() {
    let name = json!({"$ref": "#/$defs/Name"});
    for (old, new) in [
        (json!({"type": ["null", "string"]}), json!({"oneOf": [{"type": "null"}, name], "title": "Id"})),
        (json!({"type": "string"}), json!({"allOf": [name], "minLength": 0})),
        (
            json!({"enum": ["a", "b", null]}),
            json!({"anyOf": [{"const": "b"}, {"type": "null"}, {"type": "string", "const": "a"}]}),
        ),
        (json!({"type": "integer", "minimum": 1}), json!({"type": "integer", "exclusiveMinimum": 0.0})),
        (
            json!({"type": ["string", "integer"], "maxLength": 3}),
            json!({"anyOf": [{"type": "integer"}, {"type": "string", "maxLength": 3}]}),
        ),
        (json!({"type": "object", "additionalProperties": {}}), json!({"type": "object", "required": []})),
        (json!(true), json!({})),
    ] {
        assert_eq!(effects(&old, &new), [], "{old} {new}");
    }
    let renamed = shape().to_string().replace("Actor", "Party").parse().unwrap();
    assert!(checked_diff(&shape(), &renamed).changes.is_empty());
}

#[test]
fn what_cannot_be_proved_is_unknown() {
    for (old, new) in [
        (json!({"pattern": "^(?=b)b"}), json!({"pattern": "^(?=b)"})),
        (json!({"maxLength": 1_000_000_000}), json!({})),
        (json!({"maximum": 1e300}), json!({"maximum": 1e301})),
    ] {
        assert_eq!(effects(&old, &new), [Effect::Unknown], "{old} {new}");
    }
    let behind = |name| json!({"type": "object", "not": {"$ref": "#/$defs/A"}, "$defs": {"A": {"required": [name]}}});
    assert!(checked_diff(&behind("a"), &behind("b")).needs_review());
}

#[test]
fn one_edit_to_a_shared_or_recursive_definition_is_one_change() {
    let old = with(shape(), "/$defs/Actor/properties/delegate", json!({"$ref": "#/$defs/Actor"}));
    let [change] = checked_diff(&old, &with(old.clone(), "/$defs/Actor/minProperties", 3)).changes.try_into().unwrap();
    assert_eq!((change.effect, change.profile.to_string()), (Effect::Narrows, "kept".into()));
    assert!(
        ["/events/*/decision/resolved_by", "/metadata/participants/*"]
            .iter()
            .all(|path| change.paths.contains(&(*path).into()))
    );
}

#[test]
fn definitions_that_double_the_paths_at_each_level_still_end() {
    let doubling = |last| {
        let level = |n: usize| json!({"properties": {"a": {"$ref": format!("#/$defs/{}", n + 1)}, "b": {"$ref": format!("#/$defs/{}", n + 1)}}});
        let definitions: Value =
            (0..60).map(|n| (n.to_string(), level(n))).chain([("60".into(), json!({"type": last}))]).collect();
        json!({"$ref": "#/$defs/0", "$defs": definitions})
    };
    assert!(checked_diff(&doubling("string"), &doubling("integer")).needs_review());
}

#[test]
fn a_review_of_a_made_up_next_version() {
    let scratch = Scratch::new();
    let text = json!({"type": ["string", "null"], "default": null});
    let next = with(shape(), "/properties/trace_version/default", "0.5.2");
    let next = with(next, "/$defs/EventContext/properties/`<b>\u{1b}", text.clone());
    scratch.write("next.json", next.to_string());
    assert_eq!(scratch.ask("schema diff 0.5.1 next.json")["ok"], true);

    let described = |schema, words| with(schema, "/$defs/Actor/properties/role/description", words);
    let quote = json!({"type": "object", "properties": {"text": text}});
    scratch.write("last.json", described(shape(), "The part played.").to_string());
    scratch.write(
        "next.json",
        described(with(next, "/$defs/DecisionData/properties/quote", quote), "As *prompted*.").to_string(),
    );
    assert!(review(&scratch, "0.5.1 next.json").contains(r#""ok": false"#));
    let views = ["text", "markdown"].map(|format| review(&scratch, &format!("last.json next.json --format {format}")));
    insta::assert_snapshot!(views.join("\n"));
}

#[test]
fn what_is_not_a_usable_schema_is_refused() {
    let scratch = Scratch::new();
    for (content, words) in [
        (kiln().to_string(), "not a JSON Schema but a TRACE session"),
        ("[]".into(), "not a JSON Schema"),
        (json!({"$schema": "http://json-schema.org/draft-03/schema#"}).to_string(), "none of the drafts"),
        ("{".into(), "not JSON"),
        (json!({"type": "module"}).to_string(), "at #/type"),
        (json!({"$ref": "#/$defs/Absent"}).to_string(), "not a JSON Schema"),
        (json!({"properties": {"a": {"$ref": "other.json#/a"}}}).to_string(), "`other.json`, which is another file"),
        (json!({"$ref": "../shared/other.json"}).to_string(), "copy that schema into $defs"),
        (json!({"$ref": "urn:example:other"}).to_string(), "`urn:example:other`, which is an address outside"),
        (json!({"type": "object", "not": {"$ref": "#"}}).to_string(), "circle"),
    ] {
        scratch.write("bad.json", content);
        scratch.run("schema diff 0.5.1 bad.json").exits(3).says("bad.json").says(words);
    }
    scratch.run("schema diff 0.5.1 0.5.9").exits(1).says(&format!("pinned version: {}", accepted_versions()));
}

#[test]
fn of_several_other_files_a_refusal_always_names_the_first() {
    let parts: Vec<_> = ('a'..='z').rev().map(|name| json!({"$ref": format!("./{name}.json#/{name}")})).collect();
    let schema = json!({"anyOf": parts}).to_string();
    for _ in 0..8 {
        assert!(Schema::from_bytes(schema.as_bytes()).unwrap_err().message.contains("`a.json`"));
    }
}

#[test]
fn the_shape_comes_with_the_digest_that_pins_it() {
    let scratch = Scratch::new();
    let pin = scratch.ask("schema list")["versions"][1]["shape_sha256"].take();
    scratch.write("a.json", with(shape(), "/title", "Session").to_string());
    scratch.write("b.json", scratch.run("schema shape a.json").exits(0).says(pin.as_str().unwrap()).stdout);
    scratch.run("schema shape b.json").exits(0).says(pin.as_str().unwrap());
}

#[test]
fn the_manual_has_the_field_table() {
    let table = Scratch::new().ask("schema fields")["fields"].take();
    let fields = column(&table, "path").into_iter().zip(column(&table, "fate")).map(|(path, fate)| {
        let mut steps = path.rsplit('/');
        let (key, object) = (steps.next().unwrap(), steps.next().unwrap());
        let object = match object {
            "" => "the session",
            "*" => "an event",
            name => name,
        };
        (object, key, fate)
    });
    let manual = fs::read_to_string(in_project("docs/fields.md")).unwrap().replace('`', "");
    let mut documented = BTreeSet::new();
    for row in manual.lines().filter(|line| line.starts_with('|')).skip(2) {
        let cells: Vec<_> = row.split('|').skip(1).map(str::trim).collect();
        for object in cells[0].split(", ") {
            for (keys, fate) in [(cells[1], "keep"), (cells[2], "drop")] {
                documented.extend(keys.split_terminator(", ").map(|key| (object, key, fate)));
            }
        }
    }
    let fields: BTreeSet<_> = fields.collect();
    let wrong: Vec<_> = fields.symmetric_difference(&documented).collect();
    assert!(wrong.is_empty(), "docs/fields.md and the field table differ in {wrong:?}");
}

#[test]
fn validation_gives_both_verdicts_and_masks_values() {
    let scratch = Scratch::new();
    let estimate = "/events/2/decision/confidence/estimate";
    for (text, verdicts, pointer) in [
        (kiln().to_string(), [true, true], None),
        (with(kiln(), estimate, DROPPED).to_string(), [false, true], Some(estimate)),
        (with(kiln(), "/events/8/id", "evt_001").to_string(), [true, false], None),
        (with(kiln(), "/events/0/type", DROPPED).to_string(), [false, false], Some("/events/0/type")),
        (kiln().to_string().replace("DROPPED output", r"DROPPED\ud83d"), [false, true], Some("/events/1")),
    ] {
        scratch.write("in.json", text);
        let code = if verdicts == [true, true] { 0 } else { 3 };
        scratch.run("evidence validate in.json --format text").exits(code);
        let file = scratch.run("evidence validate in.json").exits(code).json()["files"][0].take();
        assert_eq!(["schema", "profile"].map(|judge| file[judge]["valid"] == true), verdicts);
        assert_eq!(file["schema"]["problems"][0]["pointer"].as_str(), pointer);
    }
    assert!(!scratch.path(".proofpress").exists());
}

#[test]
fn a_long_session_has_its_first_problems_listed_in_order() {
    let scratch = Scratch::new();
    let bad: Vec<_> = (0..25).map(|step| format!("/events/{}/context", 7 + step * 100)).collect();
    let session = bad.iter().fold(long_session("s", 2500), |session, pointer| with(session, pointer, 1));
    scratch.write("a: b.json", with(session, "/events/0/context", json!({"$ref": 1})).to_string());
    let problems = scratch.run("evidence validate .").exits(3).json()["files"][0]["schema"]["problems"].take();
    assert_eq!(column(&problems, "pointer"), bad[..20]);
    assert!(column(&problems, "message")[0].contains("a: b.json: /events/7/context: "));
    assert!(scratch.run("evidence validate . --format text").exits(3).stdout.contains("- /events/7/context: "));
}

#[test]
fn an_event_is_judged_alike_however_it_is_written() {
    let scratch = Scratch::new();
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    for (context, code) in [
        (r#"{"conversation_turn": "x", "conversation_turn": 1.0}"#.into(), None),
        (r#"{"conversation_turn": 1, "conversation_\u0074urn": "x"}"#.into(), Some("schema_violation")),
        (r#"{"a": 1e999}"#.into(), Some("not_validatable")),
        (r#"{"\u0024serde_json::private::RawValue": 1}"#.into(), Some("not_validatable")),
        (format!(r#"{{"a": {}}}"#, nested(125)), None),
        (format!(r#"{{"a": {}}}"#, nested(126)), Some("not_validatable")),
    ] {
        scratch.write("in.json", with(kiln(), "/events/3/context", "@").to_string().replace(r#""@""#, &context));
        let file = scratch.run("evidence validate in.json").json()["files"][0].take();
        assert_eq!(file["schema"]["problems"][0]["code"].as_str(), code, "{context}");
    }
}
