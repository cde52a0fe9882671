//! What a release promises: its ledgers still open, and what it writes meets the published schemas.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

pub fn released(name: &str) -> String {
    fs::read_to_string(in_project("tests/format-1").join(name)).unwrap()
}

pub fn format_1() -> Scratch {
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
fn the_migration_links_the_corrections_that_format_1_did_not() {
    let scratch = Scratch::new();
    scratch.write(".proofpress/ledger.db", fs::read(in_project("tests/format-1/corrected.db")).unwrap());
    let before = fs::read(scratch.ledger()).unwrap();
    scratch.run("ledger verify").exits(0);
    scratch.import(&orchard(), "--dry-run").exits(0);
    assert!(fs::read(scratch.ledger()).unwrap() == before);
    assert_eq!(column(&scratch.ask("claims list")["claims"], "state"), ["unresolved"]);
    assert_eq!(scratch.database().pragma_query_value(None, "user_version", |row| row.get(0)), Ok(4));
    scratch.run("ledger verify").exits(0);
}

#[test]
fn the_migration_hides_no_damage_and_forgets_no_key() {
    let scratch = format_1();
    scratch.tamper("DELETE FROM entries WHERE body LIKE '%claim_rejected%'");
    scratch.run("context").exits(1).says("is missing");
    scratch.run("ledger verify").exits(5);

    let scratch = format_1();
    scratch.write(".proofpress/ledger.key", "a key");
    scratch.run("context").exits(0);
    fs::remove_file(scratch.path(".proofpress/ledger.key")).unwrap();
    scratch.run("ledger checkpoint").exits(1).says("is lost");
}

#[test]
fn a_format_1_ledger_is_read_where_it_cannot_be_written() {
    let (scratch, no_room) = (format_1(), "trap '' XFSZ; ulimit -f 0");
    assert_eq!(scratch.in_shell(no_room, "claims list").exits(0).json(), format_1().ask("claims list"));
    scratch.write("in.json", long_session("long", 1).to_string());
    scratch.in_shell(no_room, "evidence import in.json").exits(1);
    assert!(fs::read(scratch.ledger()).unwrap() == fs::read(in_project("tests/format-1/ledger.db")).unwrap());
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
        (json!({"min_evidence": 0}), true),
        (json!({"min_evidence": -1}), false),
        (json!({"min_sample_size": "8"}), false),
        (json!({"reviewer": ["human:lead"]}), false),
        (json!([]), false),
    ] {
        assert_eq!(schema.is_valid(&policy), is_valid, "{policy}");
        scratch.write(".proofpress/policy.json", policy.to_string());
        scratch.run("context").exits(if is_valid { 0 } else { 3 });
    }
}

#[test]
fn what_a_later_release_wrote_is_too_new_and_not_damaged() {
    let hash =
        |prefix: &[u8], value: &Value| hex::encode(Sha256::digest([prefix, value.to_string().as_bytes()].concat()));
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[4], "");
    let (intact, entries) = (fs::read(scratch.ledger()).unwrap(), scratch.export());

    let record = entries[8].parse::<Value>().unwrap()["record"].take();
    let record = with(without(record, "/record_hash"), "/attributes/event/mood", "calm");
    let record = with(record.clone(), "/record_hash", format!("sha256:{}", hash(b"", &record)));
    let entry = with(without(entries[18].parse().unwrap(), "/event_id"), "/type", "claim_foreseen");
    let entry = with(entry.clone(), "/event_id", format!("ppe_{:.16}", hash(b"", &entry)));
    for (statement, command) in [
        ("UPDATE entries SET profile = 2 WHERE position = 8".into(), &*format!("claims show {claim}")),
        (format!("UPDATE entries SET body = '{record}' WHERE position = 8"), "evidence list"),
        (
            format!("UPDATE entries SET body = '{entry}', leaves = x'{}' WHERE position = 18", hash(b"\0", &entry)),
            "ledger verify",
        ),
    ] {
        scratch.write(".proofpress/ledger.db", &intact);
        scratch.tamper(&statement);
        for command in [command, "ledger verify"] {
            assert_eq!(scratch.run(command).exits(1).json()["error"]["code"], "ledger_too_new", "{statement}");
        }
    }
}

/// Checks what holds for every format that has a team, and returns the ledger with the states of its claims.
fn team_ledger_opens_whole(folder: &str) -> (Scratch, Vec<Value>) {
    let read = |name: &str| fs::read(in_project(folder).join(name)).unwrap();
    let scratch = Scratch::new();
    scratch.write(".proofpress/ledger.db", read("ledger.db"));
    for name in ["checkpoint.txt", "proof.json", "bundle.json"] {
        scratch.write(name, read(name));
    }
    let [key, team] = ["public-key.txt", "team.txt"].map(|name| String::from_utf8(read(name)).unwrap());
    let verify = format!("ledger verify --checkpoint checkpoint.txt --public-key {key}");

    assert!(scratch.run("ledger export").exits(0).stdout.as_bytes() == read("export.jsonl"));
    assert_eq!(scratch.ask(&verify)["erased"], 3);
    let proved = scratch.ask(&format!("ledger verify-proof proof.json --public-key {key}"));
    assert_eq!(proved["entry"]["type"], "claim_admitted");
    let claims = scratch.ask(&format!("claims list --team {team}"))["claims"].take();
    let members = scratch.ask("team show")["members"].take();
    assert!(members.as_object().unwrap().keys().eq(["human:lead", "human:second"]));
    assert_eq!(scratch.ask("evidence show trace:kiln-0412#evt_006")["erased"]["reviewer"], "human:lead");
    let audit = scratch.ask(&format!("claims verify bundle.json --team {team}"));
    assert_eq!(audit["claims"][0]["reviewers"], json!(["human:second"]));

    assert_eq!(scratch.import(&kiln(), "").exits(0).says("has been erased").json()["events_added"], 0);
    scratch.import(&long_session("long", 130), "").exits(0);
    scratch.run(&verify).exits(0);
    (scratch, claims.as_array().unwrap().iter().map(|claim| claim["state"].clone()).collect())
}

#[test]
fn a_format_2_ledger_opens_whole_verifies_and_gives_the_same_states() {
    let states = [
        "admitted",
        "withdrawn",
        "rejected",
        "unresolved",
        "needs_revision",
        "needs_review",
        "superseded",
        "withdrawn",
        "needs_review",
        "erased",
    ];
    assert_eq!(team_ledger_opens_whole("tests/format-2").1, states);
}

#[test]
fn a_format_3_ledger_opens_whole_with_its_quotes_and_amended_copies() {
    let (scratch, states) = team_ledger_opens_whole("tests/format-3");
    let expected = [
        "unresolved",
        "superseded",
        "admitted",
        "withdrawn",
        "rejected",
        "needs_revision",
        "admitted",
        "needs_review",
        "erased",
    ];
    assert_eq!(states, expected);

    scratch.write("kiln.py", "RATE = 60\n");
    let claims = scratch.ask("claims list")["claims"].take();
    assert_eq!(claims[0]["state"], "admitted");
    let copy = scratch.ask(&format!("claims show {}", claims[2]["id"].as_str().unwrap()))["claim"].take();
    assert_eq!(
        json!([copy["revises"], copy["amended_by"], copy["paths"], copy["always"]]),
        json!([claims[1]["id"], "human:lead", ["*.py"], true])
    );
}

#[test]
fn a_format_4_ledger_opens_whole_with_its_commands_and_its_stand_in() {
    let (scratch, states) = team_ledger_opens_whole("tests/format-4");
    assert_eq!(states, ["admitted", "superseded", "unresolved", "admitted", "withdrawn", "erased"]);
    for rate in ["60", "65"] {
        scratch.write("kiln.py", format!("RATE = {rate}\n"));
        let brought = scratch.ask("hook try --file kiln.py")["claims"].take();
        assert_eq!(column(&brought, "title"), [format!("The rate is {rate}")]);
    }
    assert_eq!(scratch.ask("hook try --command 'kiln fire --no-hold'")["claims"][0]["how"], "refusal");
}
