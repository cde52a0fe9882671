//! Erasing: the text goes, the proofs stay, and nothing comes back.

use std::fs;

use serde_json::{Value, json};

use crate::released::{format_1, released};
use crate::support::*;

pub const LEAK: &str = "LEAKED-TEXT";

/// The kiln session, with something to erase in its note and its open decision.
pub fn leaky(session: Value) -> Value {
    let long = format!("{}{LEAK}", "Filler. ".repeat(3000));
    with(with(session, "/events/4/annotation/content", long), "/events/8/decision/description", LEAK)
}

impl Scratch {
    pub fn erase(&self, ids: &str) -> Run {
        self.run(&format!("erase {ids} --reason Leaked --reviewer human:lead --yes"))
    }

    /// Whether any file of the ledger's folder holds this text.
    pub fn stores(&self, text: &str) -> bool {
        let files = fs::read_dir(self.ledger().parent().unwrap())
            .unwrap()
            .map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

#[test]
fn every_record_of_an_event_goes_and_every_reader_copes() {
    let scratch = Scratch::new();
    scratch.import(&leaky(kiln()), "").exits(0);
    scratch.import(&leaky(kiln_resolved()), "--record-resolutions").exits(0);
    let (claim, resolution) =
        (scratch.propose("Cool slowly", &[8], ""), scratch.ask("evidence show trace:kiln-0412#evt_009"));
    scratch.admit(&claim).exits(0);
    let key = scratch.run("ledger public-key").stdout;
    scratch.write("checkpoint", scratch.run("ledger checkpoint").exits(0).stdout);

    let ids = format!("{} trace:kiln-0412#evt_005", resolution["evidence"]["id"]);
    scratch.run(&format!("erase {ids} --reason Leaked --reviewer human:lead")).exits(2).says("--yes");
    let rehearsed = scratch.ask(&format!("erase {ids} --reason Leaked --reviewer human:lead --dry-run"));
    assert!(scratch.stores(LEAK));
    assert_eq!(scratch.erase(&ids).exits(0).json(), rehearsed);
    assert_eq!(
        (&rehearsed["erased"][0], &rehearsed["claims_affected"]),
        (&resolution["source"]["resolves"], &json!([claim]))
    );
    assert!(!scratch.stores(LEAK));

    assert_eq!(scratch.ask(&format!("ledger verify --checkpoint checkpoint --public-key {key}"))["erased"], 6);
    for id in [&resolution["evidence"]["id"], &resolution["source"]["id"], &resolution["source"]["source_ref"]] {
        assert_eq!(scratch.ask(&format!("evidence show {id}"))["erased"]["reason"], "Leaked");
        scratch.run(&format!("ledger prove {id}")).exits(3).says("erased");
    }
    assert_eq!(column(&scratch.ask("evidence list")["evidence"], "id").len(), 7);
    assert_eq!(scratch.ask(&format!("claims show {claim}"))["checks"]["evidence_integrity"], false);
    let schema = jsonschema::validator_for(&read_json("docs/entry.schema.json")).unwrap();
    assert!(scratch.export().iter().all(|line| schema.is_valid(&line.parse().unwrap())));
    for command in ["evidence prov", "report --output -", "context", &format!("ledger prove {}", scratch.evidence(0))] {
        assert!(!scratch.run(command).exits(0).stdout.contains(LEAK));
    }
}

#[test]
fn an_erased_event_never_comes_back() {
    let scratch = Scratch::new();
    scratch.import(&leaky(kiln()), "").exits(0);
    scratch.erase("trace:kiln-0412#evt_005 trace:kiln-0412#evt_009").exits(0);
    let file = fs::read(scratch.ledger()).unwrap();
    scratch.erase("trace:kiln-0412#evt_005").exits(0);
    for session in [leaky(kiln()), leaky(kiln_resolved()), kiln()] {
        let report = scratch.import(&session, "--record-resolutions").exits(0).json();
        assert_eq!(column(&report["files"][0]["warnings"], "code"), ["event_erased"]);
    }
    assert!(fs::read(scratch.ledger()).unwrap() == file);
}

#[test]
fn erasing_puts_no_claim_into_context() {
    let scratch = Scratch::with_kiln();
    let [corrected, old, new] = [0, 5, 6].map(|event| scratch.propose(LEAK, &[event], "--proposer human:potter"));
    for claim in [&corrected, &old, &new] {
        scratch.admit(claim).exits(0);
    }
    scratch.import(&correcting("later", "trace:kiln-0412#evt_001"), "").exits(0);
    scratch.run(&format!("supersede {old} --by {new} --reviewer human:lead")).exits(0);
    scratch.run(&format!("erase {new} --reason Mine --reviewer agent:planner --yes")).exits(5);
    scratch
        .run(&format!("erase {new} trace:later#evt_008 --reason Mine --reviewer human:potter --yes --only"))
        .exits(0);
    assert_eq!(column(&scratch.ask("claims list")["claims"], "state"), ["unresolved", "superseded", "erased"]);
    assert_eq!(scratch.ask("evidence show trace:kiln-0412#evt_001")["later"][1]["erased"]["reason"], "Mine");

    scratch.erase(&format!("{corrected} {old}")).exits(0);
    scratch.admit(&new).exits(5).says("erased");
    scratch
        .run(&format!("propose --title {LEAK} --statement 'It holds.' --scope kiln --evidence {}", scratch.evidence(6)))
        .exits(4);
    assert!(!scratch.stores(LEAK) && scratch.governed().is_empty());
    scratch.run("ledger verify").exits(0);
}

#[test]
fn a_migrated_ledger_keeps_no_copy_and_its_old_proofs() {
    let (scratch, key) = (format_1(), released("public-key.txt"));
    // As an earlier release might have left it in a free page.
    scratch.tamper("CREATE TABLE spare AS SELECT body FROM entries; DROP TABLE spare");
    scratch.erase("trace:kiln-0412#evt_004").exits(0);
    assert!(!scratch.stores("quartz"));
    scratch.run(&format!("ledger verify --checkpoint checkpoint.txt --public-key {key}")).exits(0);
}

#[test]
fn an_entry_that_is_blanked_with_no_erasure_is_damage() {
    let (scratch, other) = (Scratch::with_kiln(), Scratch::new());
    other.write(".proofpress/ledger.db", fs::read(scratch.ledger()).unwrap());
    other.erase("trace:kiln-0412#evt_006").exits(0);
    scratch.tamper(&format!(
        "ATTACH '{}' AS other; REPLACE INTO entries SELECT * FROM other.entries WHERE position = 10",
        other.ledger().display()
    ));
    scratch.run("ledger verify").exits(5).says("entry 10 was blanked");
    for command in ["ledger export", "evidence list"] {
        scratch.run(command).exits(1).says("entry 10 was blanked");
    }
}
