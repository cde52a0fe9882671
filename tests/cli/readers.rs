//! Commands that only read keep no writer waiting, and a dry run keeps its records out of memory.

use std::time::Duration;

use proofpress::{Import, Ledger, ReviewDecision};

use crate::support::*;

#[test]
fn a_review_gets_through_during_an_import_that_changes_nothing() {
    let scratch = Scratch::with_kiln();
    for number in 0..1500 {
        scratch.write(&format!("store/{number}.json"), long_session(&format!("s{number}"), 1).to_string());
    }
    scratch.run("evidence import store").exits(0);
    let claim = scratch.propose("Cool slowly", &[3], "").parse().unwrap();

    let (ledger, mut reviews) = (Ledger::at(scratch.ledger()).with_wait(Duration::ZERO), 0);
    let report = Import::new().run_with_progress(&ledger, [scratch.path("store")], |done, all| {
        if reviews == 0 && (1..all).contains(&done) {
            ledger.review(claim, ReviewDecision::Admit, "human:lead", None).unwrap();
            reviews += 1;
        }
    });
    assert_eq!((report.unwrap().events_added, reviews), (0, 1));
}

#[test]
fn a_dry_run_prints_what_a_preview_hands_over() {
    let scratch = Scratch::new();
    for (name, session) in [("a", kiln()), ("b", orchard()), ("c", kiln())] {
        scratch.write(&format!("store/{name}.json"), session.to_string());
    }
    let (ledger, store, mut viewed) = (Ledger::at(scratch.ledger()), scratch.path("store"), Vec::new());
    let view = |evidence: proofpress::data::Evidence| {
        viewed.push(serde_json::json!(evidence)["source"].take());
        Ok(())
    };
    let mut expected = serde_json::json!(Import::new().preview(&ledger, [&store], |_, _| {}, view).unwrap());
    assert_eq!(2 * viewed.len(), expected["events_added"]);
    expected["records"] = viewed.into();
    assert_eq!(scratch.ask(&format!("evidence import --dry-run {}", store.display())), expected);
    assert!(!scratch.ledger().exists());
}

#[test]
fn a_list_as_text_has_one_heading_for_a_session_however_long() {
    let scratch = Scratch::with_kiln();
    scratch.import(&long_session("long", 2100), "").exits(0);
    let listed = scratch.run("evidence list --session long --format text").exits(0).stdout;
    let (rows, others): (Vec<_>, Vec<_>) = listed.lines().partition(|line| line.starts_with("  evd_"));
    assert_eq!((rows.len(), others.len()), (2100, 3));
    assert!(others[0].starts_with("long (project") && others[2].starts_with("2100 records."));
}
