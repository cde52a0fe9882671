//! A later exchange reads only what is new, and answers as a reading of the whole ref would.

use std::fs;

use serde_json::{Value, json};

use crate::git::REF;
use crate::secrets::token;
use crate::support::*;

const EXPORT: &str = "ledger export-git --ledger .git/proofpress/ledger.db";
const IMPORT: &str = "ledger import-git --ledger other.db";

/// The kiln session on the ref, with a bookmark at its tip in each direction.
fn exchanged() -> Scratch {
    let scratch = Scratch::new().with_repository();
    scratch.import(&kiln(), "").exits(0);
    scratch.ask(EXPORT);
    scratch.ask(IMPORT);
    scratch
}

fn entries_of(session: &Value) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.import(session, "--secrets warn").exits(0);
    scratch.entries()
}

/// Runs a command, and checks that it does the same to a copy of the ledger that has no bookmarks.
#[track_caller]
fn as_if_whole(scratch: &Scratch, command: &str) -> Run {
    let ledger = command.split_whitespace().nth(3).unwrap();
    let (saved, tip) = (fs::read(scratch.path(ledger)).unwrap(), scratch.git(&format!("rev-parse {REF}")));
    rusqlite::Connection::open(scratch.path(ledger)).unwrap().execute_batch("DELETE FROM memos").unwrap();
    let whole = scratch.run(command);
    scratch.write(ledger, saved);
    scratch.git(&format!("update-ref {REF} {tip}"));
    let run = scratch.run(command);
    assert_eq!((run.code, &run.stdout, &run.stderr), (whole.code, &whole.stdout, &whole.stderr));
    run
}

#[test]
fn what_lies_before_the_bookmark_is_not_read_again() {
    let scratch = exchanged();
    let first = scratch.git(&format!("rev-parse {REF}~17:event.json"));
    fs::remove_file(scratch.path(&format!(".git/objects/{}/{}", &first[..2], first[2..].trim()))).unwrap();
    for (name, events) in [("one", 1), ("none", 0), ("many", 40)] {
        scratch.import(&long_session(name, events), "").exits(0);
        for command in [EXPORT, IMPORT] {
            assert_eq!(scratch.ask(command), json!({"ok": true, "events_added": 2 * events, "skipped": 0}));
        }
    }
    scratch.run(&format!("{IMPORT} --skip-unsupported")).exits(3).says("has no event.json");
    scratch.tamper("UPDATE memos SET value = replace(value, '\"records\":50', '\"records\":49')");
    scratch.run(EXPORT).exits(3).says("has no event.json");
}

#[test]
fn the_counts_are_those_of_the_whole_ref_however_it_grew() {
    let (scratch, orchard) = (exchanged(), entries_of(&orchard()));
    let later = json!({"type": "source_recorded", "record": {"source_protocol": "TRACE", "source_schema": "9.0.0"}});
    let import = format!("{IMPORT} --skip-unsupported");
    scratch.ask(&import);
    scratch.propose("Cool slowly", &[3], "");
    for (entry, skipped) in [
        (&json!({"type": "claim_admitted"}), 1),
        (&later, 2),
        (&orchard[1], 3),
        (&orchard[0], 2),
        (&orchard[2], 2),
        (&orchard[3], 2),
        (&scratch.entries()[0], 2),
    ] {
        scratch.commit_entries(std::slice::from_ref(entry));
        assert_eq!(as_if_whole(&scratch, &import).exits(0).json()["skipped"], skipped);
        assert_eq!(as_if_whole(&scratch, EXPORT).exits(0).json()["skipped"], 1);
    }
    as_if_whole(&scratch, IMPORT).exits(3).says("9.0.0");
    scratch.import(&self::orchard(), "").exits(0);
    assert_eq!(as_if_whole(&scratch, EXPORT).exits(0).json()["events_added"], 6);
}

#[test]
fn a_conflict_is_found_on_either_side_of_the_bookmark() {
    let edited = entries_of(&with(kiln(), "/events/0/actor/id", "other"));
    let forged = with(entries_of(&kiln()).swap_remove(1), "/evidence/kind", "other");
    for entry in [&edited[0], &forged] {
        let scratch = exchanged();
        scratch.commit_entries(std::slice::from_ref(entry));
        as_if_whole(&scratch, EXPORT).exits(4);
        as_if_whole(&scratch, IMPORT);
    }
    let scratch = exchanged();
    scratch.commit_entries(&entries_of(&orchard()));
    scratch.ask(EXPORT);
    scratch.import(&with(orchard(), "/events/0/actor/id", "other"), "").exits(0);
    as_if_whole(&scratch, EXPORT).exits(4);
}

#[test]
fn a_rewritten_ref_and_a_restored_ledger_lose_nothing() {
    let scratch = exchanged();
    let backup = fs::read(scratch.path("other.db")).unwrap();
    scratch.git(&format!("update-ref {REF} {REF}~4"));
    scratch.commit_entries(&entries_of(&orchard()));
    assert_eq!(as_if_whole(&scratch, EXPORT).exits(0).json()["events_added"], 4);
    assert_eq!(as_if_whole(&scratch, IMPORT).exits(0).json()["events_added"], 10);
    scratch.write("other.db", backup);
    assert_eq!(scratch.ask(IMPORT)["events_added"], 10);

    let other = Scratch::new().with_repository();
    assert_eq!(scratch.ask(&format!("{EXPORT} --repo {}", other.path("").display()))["events_added"], 18);
}

#[test]
fn an_erased_event_and_a_stored_secret_are_warned_of_each_time() {
    let (erased, leaky) = (exchanged(), exchanged());
    for ledger in [".proofpress/ledger.db", "other.db"] {
        erased.ask(&format!(
            "erase trace:kiln-0412#evt_009 --reason Private --reviewer human:lead --yes --ledger {ledger}"
        ));
    }
    leaky.commit_entries(&entries_of(&with(long_session("leaky", 5), "/events/4/annotation/content", token())));
    for _ in 0..2 {
        as_if_whole(&erased, IMPORT).exits(0).says("has been erased");
        assert_eq!(as_if_whole(&erased, EXPORT).exits(0).json()["skipped"], 3);
        leaky.run(&format!("{IMPORT} --secrets warn")).exits(0).says("holds a secret");
    }
}
