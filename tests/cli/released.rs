//! What a release promises: its ledgers still open, and what it writes meets the published schemas.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn released(name: &str) -> String {
    fs::read_to_string(in_project("tests/format-1").join(name)).unwrap()
}

fn format_1() -> Scratch {
    let scratch = Scratch::new();
    for name in ["ledger.db", "checkpoint.txt", "proof.json"] {
        let copy = if name == "ledger.db" { ".proofpress/ledger.db" } else { name };
        scratch.write(copy, fs::read(in_project("tests/format-1").join(name)).unwrap());
    }
    scratch
}

#[test]
fn a_format_1_ledger_opens_verifies_and_exports_the_same_bytes() {
    let (scratch, key) = (format_1(), released("public-key.txt"));
    assert!(scratch.run("ledger export").exits(0).stdout == released("export.jsonl"));
    scratch.run(&format!("ledger verify --checkpoint checkpoint.txt --public-key {key}")).exits(0);
    scratch.run(&format!("ledger verify-proof proof.json --public-key {key}")).exits(0);
    let states = ["superseded", "admitted", "rejected", "needs_revision", "blocked"];
    assert_eq!(column(&scratch.ask("claims list")["claims"], "state"), states);
}

#[test]
fn a_format_1_ledger_knows_its_sessions_and_grows() {
    let (scratch, key) = (format_1(), released("public-key.txt"));
    for session in [kiln(), kiln_resolved(), orchard()] {
        assert_eq!(scratch.import(&session, "").exits(0).json()["events_added"], 0);
    }
    scratch.import(&long_session("long", 130), "").exits(0);
    scratch.run(&format!("ledger verify --checkpoint checkpoint.txt --public-key {key}")).exits(0);
}

#[test]
fn every_type_of_entry_meets_the_published_schema_and_has_no_key_to_spare() {
    let schema = jsonschema::validator_for(&read_json("docs/entry.schema.json")).unwrap();
    let scratch = format_1();
    scratch.import(&long_session("long", 9), "").exits(0);
    scratch.admit(&scratch.propose("Written today", &[3], "--expires-at 2999-01-01T00:00:00Z")).exits(0);
    let entries: Vec<Value> = scratch.export().iter().map(|line| line.parse().unwrap()).collect();
    for entry in &entries {
        assert!(schema.is_valid(entry), "{entry}");
        for (key, value) in entry.as_object().unwrap() {
            assert!(!schema.is_valid(&without(entry.clone(), &format!("/{key}"))), "{key} of {entry}");
            assert!(!value.is_object() || !schema.is_valid(&with(entry.clone(), &format!("/{key}/spare"), 1)));
        }
        assert!(!schema.is_valid(&with(entry.clone(), "/spare", 1)), "{entry}");
    }
    let types: BTreeSet<_> = entries.iter().map(|entry| entry["type"].as_str().unwrap()).collect();
    assert_eq!(types.len(), 9, "{types:?}");
}

#[test]
fn the_published_policy_schema_accepts_what_the_binary_does() {
    let schema = jsonschema::validator_for(&read_json("docs/policy.schema.json")).unwrap();
    let scratch = Scratch::with_kiln();
    for (policy, is_valid) in [
        (json!({}), true),
        (
            json!({"id": "kiln", "version": 2, "min_evidence": 2, "reviewers": ["human:lead"], "min_sample_size": 8}),
            true,
        ),
        (json!({"reviewers": null}), true),
        (json!({"min_evidence": 0}), false),
        (json!({"min_sample_size": "8"}), false),
        (json!({"reviewer": ["human:lead"]}), false),
        (json!([]), false),
    ] {
        assert_eq!(schema.is_valid(&policy), is_valid, "{policy}");
        scratch.write(".proofpress/policy.json", policy.to_string());
        scratch.run("context").exits(if is_valid { 0 } else { 3 });
    }
}
