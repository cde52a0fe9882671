//! Deciding on claims in a browser, never by accident, and mending a slip.

use serde_json::json;

use super::Server;
use crate::browser::MARKUP;
use crate::support::*;

#[test]
#[ignore = "needs chromium"]
fn a_reviewer_works_through_the_queue_and_decides_nothing_by_accident() {
    let scratch = Scratch::with_team();
    let old = scratch.claim_that(
        "Cool glaze firings at 90 °C an hour",
        "Cool every glaze firing at 90 °C an hour.",
        &[1],
        "",
    );
    let spare = scratch.claim_that("Keep a log", "Write each load in the book.", &[1], "");
    scratch.sign("second", &format!("review {old} {spare} --admit")).exits(0);
    let statement = "Cool every glaze firing at 60 °C an hour, to spare the pieces.";
    let new = scratch.claim_that(
        "Cool glaze firings at 60 °C an hour",
        statement,
        &[2, 3],
        "--path 'schedules/**' --command 'kiln fire'",
    );
    scratch.write("schedules/glaze.toml", "");
    let hostile = scratch.claim_that(MARKUP, &(MARKUP.to_owned() + &"x".repeat(300)), &[6], "");
    scratch.claim_that("Log every load", "write each load in the book", &[5], "");
    scratch.claim_that("The controller has a slow programme", "It is loaded.", &[5], "");
    scratch.claim_that("Wedge the clay", "Fifty turns will do.", &[5], "");
    let server = Server::unopened(scratch.command("ui --ssh-key lead"));
    let mut browser = server.browse();
    for text in [MARKUP, "May contradict Cool glaze firings at 90", "Repeats Keep a log"] {
        browser.shows(text);
    }
    browser.inspect("queue");

    browser.press("j\r");
    browser.shows("quartz inversion");
    browser.inspect("claim");
    let decision = browser.text("#decision");
    assert!(["May contradict", "at 90 °C", "Other agents are not told"].iter().all(|text| decision.contains(text)));
    assert_eq!(browser.value("$$('[value=supersede]').length"), 0, "a new claim is never the one that goes");
    browser.press("bit long, a\r");
    assert_eq!(browser.value("$('#note').value"), "bit long, a\n");
    browser.click(".similar summary");
    browser.shows("“Cool glaze firings at 90 °C an hour” goes for good");
    browser.decide(&old, "It replaces Cool glaze firings at 90");
    browser.inspect("done");

    browser.press("\r");
    browser.until(&format!("location.search.includes('{hostile}')"));
    browser.press("r\r");
    browser.shows("say why in the note");
    let note = format!("\n{MARKUP}\nSecond line");
    browser.fill("note", &note);
    browser.fill("state", "blocked");
    browser.decide("reject", "has changed since it was shown");
    assert_eq!(browser.value("$('#note').value"), note);
    browser.inspect("refused");
    browser.decide("reject", "Rejected:");
    assert_eq!(scratch.ask(&format!("claims show {hostile}"))["history"][2]["note"], note);
    browser.value("history.back()");
    browser.until("$('#decision')");
    assert!(!browser.text("main").contains("Nothing was recorded"));

    browser.open("queue");
    browser.follow("[data-item]");
    browser.press("nWe have that.");
    browser.decide("request_changes", "Sent back:");
    browser.follow(".onward");
    browser.click_twice("[value=admit]");
    browser.open_claim(&spare);
    browser.shows("Withdraw tells every agent");
    browser.click("#decision summary");
    browser.shows("“Keep a log” goes for good");
    browser.fill("by", &new);
    browser.inspect("admitted");
    browser.decide("supersede", "Superseded:");
    let states = ["superseded", "superseded", "admitted", "rejected", "needs_revision", "admitted", "needs_review"];
    assert_eq!(scratch.states(), states);

    browser.open_claim(&new);
    browser.press("Measured again.");
    browser.decide("withdraw", "Withdrawn:");
    for (page, text) in [("context", "Measured again."), ("status", "must cite at least 1 event")] {
        browser.follow(&format!(".bar [href={page}]"));
        browser.shows(text);
        browser.inspect(page);
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_claim_is_edited_quoted_anew_renewed_brought_back_and_admitted_despite_corrections() {
    let scratch = Scratch::new();
    let write_code = |rate: &str| scratch.write("kiln.py", format!("CONE = 6\n\nCOOLING_RATE = {rate}\nHOLD = 20\n"));
    write_code("90");
    scratch.run_git("init --quiet");
    scratch.run_git("add kiln.py");
    scratch.import(&kiln(), "").exits(0);
    let quoting =
        scratch.claim_that("Cool slwoly", "Cool at 90.", &[3], "--quote kiln.py:1 --quote kiln.py:3 --always");
    scratch.admit(&quoting).exits(0);
    write_code("60");
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();
    browser.open_claim(&quoting);
    browser.shows("To every agent at its start");
    assert_eq!(browser.value("$$('[value=admit]').length"), 0, "it would be refused");
    assert_eq!([browser.text("del"), browser.text("ins")], ["90", "60"]);
    browser.inspect("quote");
    browser.follow(".button");
    browser.fill("title", "Cool slowly");
    browser.fill("statement", "Cool at 60.");
    browser.fill("paths", "*.py");
    browser.fill("more_quotes", "kiln.py:4");
    browser.inspect("amend");
    write_code("60  # unseen");
    browser.decide("amend", "has changed since it was shown");
    assert_eq!(browser.value("$('[name=title]').value"), "Cool slowly");
    browser.decide("amend", "Amended and admitted: Cool slowly");
    let copy = scratch.ask("context")["governed_context"][0].take();
    assert_eq!(column(&copy["quotes"], "text"), ["CONE = 6", "COOLING_RATE = 60  # unseen", "HOLD = 20"]);
    assert_eq!(json!([copy["statement"], copy["paths"], copy["always"]]), json!(["Cool at 60.", ["*.py"], true]));
    browser.follow("h1 a");
    assert_eq!([browser.text(".pairs del"), browser.text(".pairs ins")], ["slwoly", "slowly"]);
    browser.inspect("revision");

    let rejected = scratch.claim_that("Wedge the clay", "Fifty turns.", &[5], "");
    scratch.ask(&format!("review {rejected} --reject --note Slip --reviewer human:lead"));
    browser.open_claim(&rejected);
    browser.inspect("rejected");
    browser.follow(".button");
    browser.decide("amend", "bringing it back needs a note");
    browser.inspect("amend-refused");
    browser.fill("note", "I meant the other one.");
    browser.decide("amend", "Amended and admitted");

    browser.open_claim(&scratch.claim_that("Use the old glaze", "It fits.", &[5], "--expires-at 2020-01-01T00:00:00Z"));
    assert_eq!(browser.text(".button"), "Renew it…");
    browser.follow(".button");
    assert_eq!(browser.value("$('[name=expires]').value"), "");
    browser.fill("expires", "2021-01-31");
    browser.decide("amend", "The amended claim cannot be admitted");
    browser.fill("expires", "2999-01-31");
    browser.decide("amend", "Amended and admitted");
    browser.follow("h1 a");
    browser.shows("expires 2999-01-31 23:59 UTC");

    let corrected = scratch.claim_that("The top shelf runs hot", "Load thin ware lower down.", &[4], "");
    browser.open("status");
    browser.shows("Something needs you");
    browser.follow(".errand a");
    browser.shows("Its evidence was later corrected");
    browser.follow("[data-item]");
    assert!(browser.text(".checks").contains("out of calibration"));
    browser.inspect("blocked");
    browser.decide("admit", "tick each correction");
    let second = correcting("second", "trace:kiln-0412#evt_005");
    let upsets: [(&dyn Fn(), usize); 3] = [
        (&|| {}, 1),
        (&|| scratch.write(".proofpress/policy.json", r#"{"version": 2}"#), 1),
        (&|| drop(scratch.import(&second, "").exits(0)), 2),
    ];
    for (upset, corrections) in upsets {
        upset();
        browser.open_claim(&corrected);
        assert_eq!(browser.text(".checks h2"), "1 check fails");
        assert_eq!(browser.value("$$('[name=despite]').map(box => box.click()).length"), corrections);
        browser.fill("note", "The lower shelves are still better.");
        browser.value("$('[name=despite]').focus()");
        browser.press("\r");
        assert_eq!(browser.value("$('[data-busy]').hidden"), true, "Enter in a field must not send the form");
        browser.decide("admit", "Admitted: The top shelf");
    }
}

#[test]
#[ignore = "needs chromium"]
fn typing_reaches_the_note_whole_and_follows_into_an_amendment() {
    let scratch = Scratch::with_kiln();
    let [claim, _] = ["First", "Second"].map(|title| scratch.propose(title, &[3], ""));
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();
    browser.open_claim(&claim);
    browser.press("rNo\r");
    assert_eq!(browser.value("document.activeElement.value"), "reject");
    for (keys, note) in [("rnot true", "not true"), ("nSee above", "See above"), ("should cite", "should cite")] {
        browser.open_claim(&claim);
        browser.press(keys);
        assert_eq!((browser.value("$('#note').value"), browser.text("h1").contains("First")), (json!(note), true));
    }
    browser.follow(".button");
    assert_eq!(browser.value("$('#note').value"), "should cite");
    browser.value("$('[name=title]').focus()");
    browser.press("The \r");
    browser.until("document.activeElement.value == 'amend'");
    browser.press("\r");
    browser.shows("Amended and admitted");
}
