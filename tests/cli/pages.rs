//! The HTML report.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::browser::{Browser, MARKUP};
use crate::support::*;

fn report(scratch: &Scratch, filters: &str) -> String {
    scratch.ask(&format!("report --output page.html {filters}"));
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    let values =
        |attribute| page.split(attribute).skip(1).map(|rest| rest.split('"').next().unwrap()).collect::<Vec<_>>();
    let (ids, targets) = (values(" id=\""), values("<a href=\""));
    assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), ids.len());
    assert!(
        targets.iter().chain(&values("clamp\" href=\"")).all(|target| ids.contains(&target.strip_prefix('#').unwrap()))
    );
    assert!(!page.contains(DROPPED) && !page.contains("<script"));
    page
}

fn part<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    page.split(start).nth(1).unwrap().split(end).next().unwrap()
}

#[test]
fn the_report_opens_with_what_needs_attention() {
    let scratch = Scratch::with_kiln();
    scratch.admit(&scratch.propose("Settled", &[3], "")).exits(0);
    scratch.propose("Waiting", &[1], "");
    let page = report(&scratch, "");
    let attention = part(&page, "Needs attention", "<h2");
    assert!(["Waiting", "twenty-minute hold", "top shelf runs"].iter().all(|text| attention.contains(text)));
    assert!(!attention.contains("Settled") && !page.contains("Filters leave out"));
    assert!(page.contains(scratch.ask("ledger verify")["root"].as_str().unwrap()));

    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    assert!(!part(&report(&scratch, ""), "Needs attention", "<h2").contains("twenty-minute hold"));
}

#[test]
fn a_filtered_report_holds_no_text_from_outside_the_filter() {
    let scratch = Scratch::with_kiln();
    scratch.propose("Straddles", &[4, 6], "");
    scratch.propose("Elsewhere", &[3], "");
    let page = report(&scratch, "--text hotter");
    assert!(page.contains("Straddles") && part(&page, "Filters leave out", "</p>").contains("text</i> <bdi>hotter"));
    assert!(["Elsewhere", "Firing schedule", "calibration"].iter().all(|text| !page.contains(text)));
}

#[test]
fn only_a_revision_chain_shares_an_axis() {
    let ranges = |session: Value| {
        let scratch = Scratch::new();
        scratch.import(&session, "").exits(0);
        let page = report(&scratch, "");
        let ends = |plot: &str| {
            plot.split("\"range\" ")
                .skip(1)
                .map(|line| line.split(" y1").next().unwrap().to_owned())
                .collect::<Vec<_>>()
        };
        page.split("<figure").skip(1).map(ends).collect::<Vec<_>>()
    };
    let whole = r#"x1="2.00%" x2="98.00%""#;
    assert_eq!(
        ranges(with(kiln(), "/events/2/decision/revises_event_id", "evt_004")),
        [[whole, r#"x1="23.82%" x2="63.09%""#]]
    );
    let unchained = with(
        without(kiln(), "/events/3/decision/revises_event_id"),
        "/events/2/decision/confidence/interval",
        json!({"lower": f64::MIN, "upper": f64::MAX}),
    );
    assert_eq!(ranges(unchained), [[whole], [r#"x1="2.00%" x2="63.71%""#]]);
}

#[test]
fn every_text_in_the_report_is_escaped() {
    let hostile = "\"><b id=x>\u{1b}";
    let mut session = with(long_session(hostile, 9), "/events/0/id", hostile);
    let texts = crate::properties::places_with_fate(&session, "keep").into_iter().filter(|place| {
        ["project", "description", "content", "rationale", "name", "role", "actor/id", "artifact", "_event_id"]
            .iter()
            .any(|key| place.ends_with(key))
    });
    for place in texts {
        session = with(session, &place, hostile.trim_end_matches(if place.ends_with("name") { '\u{1b}' } else { ' ' }));
    }
    let scratch = Scratch::new();
    let evidence = scratch.import(&session, "").exits(0).json()["evidence"][0].take();
    scratch.ask(&format!("propose --evidence {evidence} --title '{hostile}' --statement '{hostile}' --scope '{hostile}' --proposer '{hostile}'"));
    let page = report(&scratch, "");
    assert!(page.contains("b id=x") && !page.contains("<b id") && !page.contains('\u{1b}'));
}

#[test]
fn a_report_never_replaces_a_ledger_key_or_policy() {
    let scratch = Scratch::with_kiln();
    scratch.write(".proofpress/policy.json", "{}");
    let checkpoint = scratch.run("ledger checkpoint --key own").exits(0).says("made a new signing key").stdout;
    for output in ["./.proofpress/ledger.db", ".proofpress/policy.json", "own"] {
        scratch.run(&format!("report --output {output}")).exits(1).says("name another file");
    }
    let again = scratch.run("ledger checkpoint --key own").exits(0);
    assert_eq!((again.stdout, again.stderr), (checkpoint, String::new()));
    assert!(scratch.run("report --output -").exits(0).stdout.contains("</html>"));
}

#[test]
fn the_report_says_why_a_claim_is_blocked_and_counts_a_corrected_event_once() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Hot shelf", &[4], "");
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    let earlier = with(correcting("earlier", "trace:kiln-0412#evt_009"), "/events/0/timestamp", "2020-01-01T00:00:00Z");
    scratch.import(&earlier, "").exits(0);
    let page = report(&scratch, "");
    let waiting = part(&page, "Claims waiting", "</section>");
    assert!([&claim, &scratch.evidence(7)].iter().all(|id| waiting.contains(&format!("<a href=\"#{id}\">"))));
    assert!(waiting.contains("out of calibration") && !waiting.contains("evidence_current"));
    assert!(part(&page, "Corrected evidence", "</h3>").contains(">2<"));
    assert!(part(&page, "<article", "</article>").contains("Later corrected"));
    assert!(part(&page, "class=\"session", "</summary>").contains("earlier"));
}

#[test]
#[ignore = "needs chromium"]
fn the_report_holds_up_in_a_browser() {
    let scratch = Scratch::new();
    let interval = |lower: f64, upper: f64| json!({"lower": lower, "upper": upper});
    let mut session = without(kiln(), "/events/3/decision/revises_event_id");
    session = with(session, "/events/2/decision/confidence/interval", interval(-12345.678, 80000.5));
    session = with(session, "/events/3/decision/confidence/interval", interval(-0.0125, 0.085));
    session = with(with(session, "/events/8/decision/description", ""), "/events/3/decision/rationale", MARKUP);
    for session in [long_session("first", 120), session, long_session("last", 120)] {
        scratch.import(&session, "").exits(0);
    }
    let claim = scratch.propose("קירור איטי 60", &[3], "");
    scratch.propose("Hot shelf", &[4], "");
    scratch.ask(&format!("review {claim} --reject --note 'One\nTwo' --reviewer human:lead"));
    scratch.propose("On erased evidence", &[5], "");
    scratch.ask(&format!("erase {} --reason Private --reviewer human:lead --yes", scratch.evidence(5)));
    report(&scratch, "");
    let url = format!("file://{}", scratch.path("page.html").display());
    let mut browser = Browser::start(&url);
    browser.open(&url);
    browser.shows("One\nTwo");
    let waiting = browser.text(".attention section");
    assert!(waiting.contains("On erased evidence") && waiting.contains("has been erased."), "{waiting}");
    browser.click(".attention section:nth-child(2) details summary");
    browser.shows("(no description)");
    browser.click(".attention section:nth-child(2) details summary");
    browser
        .until("$('.claim h3 bdi').getBoundingClientRect().right < $('.claim h3 .state').getBoundingClientRect().left");

    let place = "Math.round($('.claim .pairs a').getBoundingClientRect().top)";
    let before = browser.value(&format!("$('.claim .pairs a').scrollIntoView({{block: 'center'}}), {place}"));
    browser.click(".claim .pairs a");
    browser.shows(MARKUP);
    browser.value("history.back()");
    browser.until(&format!("!location.hash && {place} == {before}"));

    browser.screen(390, "light");
    let overprinted = "$$('[open] .axis').map(axis => [...axis.querySelectorAll('text, span')].map(label => label.getBoundingClientRect()))
        .map(all => all.some(a => all.some(b => a != b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)))";
    assert_eq!(browser.value(overprinted), json!([false, false]));
    browser.inspect("report");
}

#[test]
fn a_long_timeline_is_whole_and_in_parts() {
    let scratch = Scratch::new();
    scratch.import(&long_session("long", 500), "").exits(0);
    let page = report(&scratch, "");
    let parts = page.split("<ol class=\"timeline\">").skip(1).map(|part| part.matches("<li id=\"evd_").count());
    assert_eq!(parts.collect::<Vec<_>>(), [250, 250]);
}
