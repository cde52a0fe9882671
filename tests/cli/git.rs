//! Evidence to and from the Git ref.

use std::fmt::Write;
use std::fs::File;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::*;

pub const REF: &str = "refs/proofpress/knowledge";

impl Scratch {
    pub fn git(&self, arguments: &str) -> String {
        Run::from(self.program("git").args(shlex::split(arguments).unwrap()).output().unwrap()).exits(0).stdout
    }

    pub fn with_repository(self) -> Self {
        for step in ["init -q", "config user.name Tester", "config user.email tester@example.org"] {
            self.git(step);
        }
        self
    }

    /// Adds these entries to the ref, as another tool might.
    pub fn commit_entries(&self, entries: &[Value]) {
        let mut stream = String::new();
        let tip = self.git(&format!("for-each-ref --format=%(objectname) {REF}"));
        if !tip.is_empty() {
            writeln!(stream, "reset {REF}\nfrom {tip}").unwrap();
        }
        for json in entries.iter().map(Value::to_string) {
            let header = format!("commit {REF}\ncommitter Tester <tester@example.org> 0 +0000\ndata 0");
            writeln!(stream, "{header}\nM 100644 inline event.json\ndata {}\n{json}", json.len()).unwrap();
        }
        self.write("stream", stream);
        let mut import = self.program("git");
        assert!(
            import
                .args(["fast-import", "--quiet"])
                .stdin(File::open(self.path("stream")).unwrap())
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn entries(&self) -> Vec<Value> {
        self.export().iter().map(|line| line.parse().unwrap()).collect()
    }

    fn evidence_ids(&self) -> Vec<String> {
        let mut ids: Vec<_> =
            column(&self.ask("evidence list")["evidence"], "id").into_iter().map(String::from).collect();
        ids.sort();
        ids
    }
}

#[test]
fn an_export_is_one_commit_an_entry_and_touches_nothing_else() {
    let scratch = Scratch::with_kiln().with_repository();
    scratch.admit(&scratch.propose("Cool slowly", &[3], "")).exits(0);
    let run = scratch.run("ledger export-git").exits(0).says("4 entries left behind");
    assert_eq!(run.json(), json!({"ok": true, "events_added": 18, "skipped": 4}));
    assert_eq!(scratch.ask("ledger export-git")["events_added"], 0);

    let last = &scratch.entries()[17];
    assert_eq!(scratch.git(&format!("show {REF}:event.json")), format!("{last:#}\n"));
    assert_eq!(
        scratch.git(&format!("log -1 --format=%s {REF}")).trim(),
        format!("evidence_bound: {}", scratch.evidence(8))
    );
    assert_eq!(scratch.git(&format!("rev-list --count {REF}")).trim(), "18");
    assert_eq!(scratch.git("for-each-ref --format=%(refname)").trim(), REF);
    assert_eq!(scratch.git("status --porcelain"), "?? in.json\n");
}

#[test]
fn two_clones_that_have_both_appended_end_up_with_the_same_evidence() {
    let (hub, one, two) = (Scratch::new(), Scratch::with_kiln().with_repository(), Scratch::new().with_repository());
    hub.git("init -q --bare");
    let hub = hub.path("").display().to_string();
    one.import(&kiln_resolved(), "--record-resolutions").exits(0);
    two.import(
        &with(orchard(), "/events/3/annotation/corrects_event_ids", json!(["trace:orchard-0603#a:b", "", "evt_001"])),
        "",
    )
    .exits(0);
    for clone in [&one, &two] {
        clone.ask("ledger export-git");
    }
    one.git(&format!("push -q {hub} {REF}"));
    for clone in [&two, &one] {
        clone.git(&format!("fetch -q {hub} +{REF}:{REF}"));
        clone.ask("ledger import-git");
        clone.ask("ledger export-git");
        clone.git(&format!("push -q {hub} {REF}"));
    }
    assert_eq!((one.evidence_ids().len(), one.evidence_ids()), (15, two.evidence_ids()));
    assert_eq!(one.git(&format!("rev-list --count {REF}")).trim(), "30");
}

#[test]
fn a_ledger_that_first_saw_a_decision_resolved_is_replaced_from_the_ref() {
    let scratch = Scratch::with_kiln().with_repository();
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    scratch.ask("ledger export-git");
    scratch.import(&kiln_resolved(), "--ledger late.db").exits(0);
    scratch.run("ledger import-git --ledger late.db").exits(4).says("into a new ledger");
    scratch.ask("ledger import-git --ledger new.db");
    assert_eq!(scratch.import(&kiln_resolved(), "--ledger new.db").exits(0).json()["events_added"], 0);
}

#[test]
fn repeats_gaps_and_other_entries_on_the_ref_do_no_harm() {
    let ours = Scratch::with_kiln().with_repository();
    let source = ours.entries().swap_remove(0);
    let foreign = json!({"type": "source_recorded", "record": {"id": "src_0000000000000000", "source_protocol": "OTLP", "body": DROPPED}});
    let receipt = json!({"type": "evidence_bound", "evidence": {"source_ref": "src_0000000000000000"}});
    ours.commit_entries(&[source.clone(), source, foreign, receipt, json!({"type": "claim_admitted"})]);

    let theirs = Scratch::new();
    let crossed = theirs.ask(&format!("ledger import-git --repo {}", ours.path("").display()));
    assert_eq!(crossed, json!({"ok": true, "events_added": 2, "skipped": 3}));
    assert_eq!(ours.ask("ledger export-git")["events_added"], 17);
}

#[test]
fn a_record_that_an_import_would_not_write_carries_nothing() {
    let entries = Scratch::with_kiln().entries();
    let rehashed = |pointer, value: Value| {
        let record = without(with(entries[6]["record"].clone(), pointer, value), "/record_hash");
        with(record.clone(), "/record_hash", format!("sha256:{}", hex::encode(Sha256::digest(record.to_string()))))
    };
    for (record, code) in [
        (rehashed("/attributes/event/rationale", json!("Another reason.")), 0),
        (with(entries[6]["record"].clone(), "/attributes/event/rationale", "Another reason."), 3),
        (rehashed("/attributes/event/prompt", json!(DROPPED)), 3),
        (rehashed("/attributes/event/revises", json!("trace:other#DROPPED")), 3),
        (rehashed("/attributes/event/confidence/sample_size", json!(0)), 3),
        (rehashed("/attributes/event_type", json!("id")), 3),
        (rehashed("/status", json!("error")), 3),
        (rehashed("/resolves", entries[0]["subject_ref"].clone()), 3),
        (json!(DROPPED), 3),
    ] {
        let scratch = Scratch::new().with_repository();
        scratch.commit_entries(&[entries[0].clone(), json!({"type": "source_recorded", "record": record})]);
        scratch.run("ledger import-git").exits(code);
        assert_eq!(scratch.ledger().exists(), code == 0);
    }
}

#[test]
fn records_of_another_version_are_skipped_on_request_and_block_no_export() {
    let ours = Scratch::with_kiln().with_repository();
    let later = |id: Value, version: &str| {
        let record = json!({"id": id, "source_protocol": "TRACE", "source_schema": version, "novelty": DROPPED});
        json!({"type": "source_recorded", "record": record})
    };
    ours.commit_entries(&[
        later(json!("src_0000000000000000"), "9.0.0"),
        json!({"type": "evidence_bound", "evidence": {"source_ref": "src_0000000000000000"}}),
        later(json!("src_0000000000000001"), "9.0.0"),
        later(json!({"new": "shape"}), "9.1.0"),
    ]);
    assert_eq!(ours.ask("ledger export-git")["events_added"], 18);

    let refused = ours.run("ledger import-git --ledger new.db").exits(3).says("--skip-unsupported");
    assert_eq!(refused.json()["error"]["code"], "unsupported_version");
    assert!(!ours.path("new.db").exists());
    let run = ours.run("ledger import-git --ledger new.db --skip-unsupported").exits(0);
    assert_eq!(run.json(), json!({"ok": true, "events_added": 18, "skipped": 4}));
    run.says("2 records of unsupported TRACE version 9.0.0").says("1 record of unsupported TRACE version 9.1.0");
}

#[test]
fn another_version_under_one_of_our_ids_is_a_conflict() {
    let ours = Scratch::with_kiln().with_repository();
    ours.commit_entries(&[with(ours.entries().swap_remove(0), "/record/source_schema", "9.0.0")]);
    ours.run("ledger export-git").exits(4).says("9.0.0");
}

#[test]
fn a_record_of_too_many_values_is_refused_before_it_is_parsed() {
    let source = Scratch::with_kiln().entries().swap_remove(0);
    for filler in [json!(vec![0; 1_000_000]), json!(vec![json!({}); 100])] {
        let scratch = Scratch::new().with_repository();
        scratch.commit_entries(&[with(source.clone(), "/record/filler", filler)]);
        scratch.run("ledger import-git --skip-unsupported").exits(3).says("more than 1000000 values");
    }
}

#[test]
fn the_library_exchanges_with_a_named_repository() {
    let scratch = Scratch::with_kiln().with_repository();
    let exchange = proofpress::internal::GitExchange::new().repository(scratch.path(""));
    let sent = exchange.export(&proofpress::Ledger::at(scratch.ledger())).unwrap();
    let received = exchange.import(&proofpress::Ledger::at(scratch.path("new.db"))).unwrap();
    assert_eq!((sent.events_added, &sent), (18, &received));
}

#[test]
fn a_respelling_is_the_same_and_an_edit_is_a_conflict() {
    for (pointer, value, code) in
        [("/events/0/timestamp", "2026-04-12T09:04:00+00:00", 0), ("/events/0/actor/id", "other", 4)]
    {
        let theirs = Scratch::new();
        theirs.import(&with(kiln(), pointer, value), "").exits(0);
        let ours = Scratch::with_kiln().with_repository();
        ours.commit_entries(&theirs.entries());
        for command in ["ledger import-git", "ledger export-git"] {
            assert!(ours.run(command).exits(code).json()["events_added"].as_u64().is_none_or(|added| added == 0));
        }
    }
}

#[test]
fn what_git_lacks_is_named() {
    let scratch = Scratch::with_kiln();
    scratch.run("ledger export-git").exits(1).says("no Git repository");
    scratch.git("init -q");
    scratch.git("config user.useConfigOnly true");
    scratch.run("ledger import-git").exits(1).says("git fetch origin");
    scratch.run("ledger export-git").exits(1).says("no Git identity");
}

#[test]
fn a_shallow_ref_is_refused_until_the_rest_is_fetched() {
    let (theirs, ours) = (Scratch::with_kiln().with_repository(), Scratch::new().with_repository());
    theirs.ask("ledger export-git");
    ours.git(&format!("remote add origin 'file://{}'", theirs.path(".git").display()));
    ours.git(&format!("fetch -q --depth 4 origin {REF}:{REF}"));
    for command in ["ledger import-git", "ledger export-git"] {
        ours.run(command).exits(1).says(&format!("git fetch --unshallow origin {REF}"));
    }
    ours.git(&format!("fetch -q --unshallow origin {REF}"));
    ours.ask("ledger import-git");
    assert_eq!(ours.evidence_ids(), theirs.evidence_ids());
}

#[cfg(unix)]
#[test]
fn a_ref_that_moves_meanwhile_is_left_where_it_went() {
    let scratch = Scratch::with_kiln().with_repository();
    scratch.ask("ledger export-git");
    scratch.import(&orchard(), "").exits(0);
    // A `git` that winds the ref back just before the swap, which a check for fast-forwards would let through.
    let script = format!(
        "#!/bin/sh\nPATH=${{PATH#*:}}\ncase \"$*\" in *update-ref*) git update-ref {REF} {REF}~2;; esac\nexec git \"$@\"\n"
    );
    scratch.write("bin/script", script);
    assert!(scratch.program("install").args(["bin/script", "bin/git"]).status().unwrap().success());
    let path = format!("{}:{}", scratch.path("bin").display(), std::env::var("PATH").unwrap());
    Run::from(scratch.command("ledger export-git").env("PATH", path).output().unwrap())
        .exits(1)
        .says("moved meanwhile");
    assert_eq!(scratch.ask("ledger export-git")["events_added"], 12);
}
