//! Commands, deliveries and versions, for someone who never opens a terminal.

use serde_json::json;

use super::Server;
use crate::support::*;
use crate::sync::Shared;

#[test]
#[ignore = "needs chromium"]
fn a_claim_shows_what_brings_it_and_who_got_it() {
    let scratch = Scratch::with_project();
    scratch.policy(r#"{"min_evidence": 0}"#);
    scratch.write("src/gauge/calib.rs", "");
    let flags = "--path 'src/gauge/**' --command 'cargo publish' --forbid 'git push -f'";
    let gauge = scratch.claim_that("Gauge", "The gauge reads 5.1 cm too high.", &[], flags);
    for claim in [&gauge, &scratch.claim_that("Idle", "Wedge the clay.", &[], "")] {
        scratch.admit(claim).exits(0);
    }
    scratch.event("PostToolUse", json!({"session_id": "tuesday", "tool_input": {"path": "src/gauge/calib.rs"}}));
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();
    assert_eq!(browser.search("queue", "src/gauge/calib.rs lead"), ["Gauge"]);
    assert_eq!(browser.search("queue", "human:lead"), ["Idle", "Gauge"]);
    browser.shows("admitted by human:lead");
    for way_back in ["history.back()", "$('[data-key=q]').click()"] {
        browser.follow(&format!("#{gauge} a"));
        browser.value(way_back);
        browser.until("location.search.includes('lead') && document.activeElement.innerText == 'Gauge'");
    }
    browser.follow("[href$=never]");
    assert_eq!(browser.value("$$('[data-item]').map(link => link.innerText)"), json!(["Idle"]));
    assert_eq!(browser.search("try?as=command", "git push origin -f"), ["Gauge"]);
    browser.shows("The command is refused");
    browser.inspect("try");

    browser.follow("[data-item]");
    let report = scratch.run("report --output -").stdout;
    for text in ["src/gauge/**", "cargo publish", "git push -f", "It cites no"] {
        browser.shows(text);
        assert!(report.contains(text), "{text}");
    }
    browser.inspect("particulars");
    browser.fill("note", "Recalibrated.");
    browser.decide("withdraw", "Given to 1 session");
    browser.shows("tuesday");

    scratch.admit(&scratch.claim_that("Closer", "The gauge reads 1.5 cm too high.", &[], "")).exits(0);
    browser.open_claim(&gauge);
    browser.follow(".button");
    browser.shows("May contradict Closer");
    browser.fill("forbids", "rm -r");
    browser.fill("note", "It holds.");
    browser.decide("amend", "Amended and admitted");
    assert_eq!(browser.search("try?as=command", "rm -r a"), ["Gauge"]);
}

#[test]
#[ignore = "needs chromium"]
fn rivals_are_settled_and_a_stand_in_needs_nothing() {
    let shared = Shared::new();
    let lead = &shared.lead;
    lead.run("sync").exits(0);
    let colleague = &shared.joined();
    for (clone, key) in [(colleague, "second"), (lead, "lead")] {
        clone.sign(key, &format!("amend {} --title {key}", shared.claim)).exits(0);
        clone.run("sync").exits(0);
    }
    let server = Server::unopened(lead.command("ui --ssh-key lead"));
    let mut browser = server.browse();
    browser.shows("was admitted too");
    browser.follow("[data-item]");
    assert!(browser.text(".versions").contains("Cool slowly"));
    browser.shows("Its rival, by human:");
    browser.inspect("rivals");
    browser.fill("note", "This one.");
    browser.decide("admit", "It replaces");

    lead.commit_file("kiln.py", "COOLING_RATE = 90\n");
    let old = lead.propose("Old rate", &[3], "--quote kiln.py:1");
    lead.sign("lead", &format!("review {old} --admit")).exits(0);
    lead.commit_file("kiln.py", "COOLING_RATE = 60\n");
    lead.sign("lead", &format!("amend {old} --requote --title 'New rate'")).exits(0);
    lead.propose("Branch", &[5], "--quote kiln.py:1");
    lead.commit_file("kiln.py", "COOLING_RATE = 90\n");
    assert_eq!(browser.search("queue", ""), ["Branch"]);
    browser.shows("It awaits its code");
    browser.shows("from kiln.py");
    browser.inspect("awaits-code");
    browser.open_claim(&old);
    browser.shows("It stands in for a newer version");
    browser.follow(".versions a");
    browser.shows("nothing needs doing");
    browser.inspect("stood-in-for");
}
