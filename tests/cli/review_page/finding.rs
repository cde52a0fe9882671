//! Finding evidence and claims in a browser.

use std::collections::HashSet;

use serde_json::json;

use super::Server;
use crate::browser::Browser;
use crate::support::*;

impl Browser {
    /// Types into the search box of a page, and returns the titles that are listed.
    pub(super) fn search(&mut self, page: &str, words: &str) -> Vec<String> {
        self.open(page);
        self.value("window.left = true");
        self.press(&format!("/{words}\r"));
        self.until("!window.left");
        serde_json::from_value(self.value("$$('[data-item]').map(link => link.innerText)")).unwrap()
    }
}

#[test]
#[ignore = "needs chromium"]
fn evidence_and_claims_are_found_by_words_and_lead_to_each_other() {
    let scratch = Scratch::new();
    let mut survey =
        with(long_session("River-Survey", 5), "/events/4/annotation/content", "The Elbe is slow at the weir.");
    survey = with(survey, "/events/4/timestamp", "2031-05-02T01:30:00+05:00");
    survey = with(with(survey, "/events/0/tool_call/server", "db"), "/events/0/tool_call/name", "sample");
    for session in [survey, kiln(), long_session("long", 120)] {
        scratch.import(&session, "").exits(0);
    }
    let claim = scratch.claim_that("Cool slowly", "Faster rates crack the ware.", &[3], "");
    scratch.admit(&claim).exits(0);
    scratch.claim_that("Wedge the clay", "Fifty turns.", &[5], "");
    scratch.write("store/new.json", long_session("new", 1).to_string());
    let settings = json!({"project": kiln()["metadata"]["project"], "sessions": "store"});
    scratch.write(".proofpress/settings.json", settings.to_string());
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();

    browser.open("evidence");
    browser.shows("134 events, the newest first");
    let newest = browser.text(".rows li");
    assert!(newest.contains("The Elbe") && newest.contains("2031-05-01 20:30 UTC"), "{newest}");
    browser.inspect("evidence");
    for (link, shown) in
        [("[rel=next]", "51 to 100"), (".paging a:last-child", "101 to 134"), ("[rel=prev]", "51 to 100")]
    {
        browser.follow(link);
        browser.shows(shown);
    }
    assert_eq!(browser.search("evidence", "db/sample"), ["db/sample (timeout)"]);
    assert_eq!(browser.search("evidence", "\"weir Elbe\""), [""; 0]);
    assert_eq!(browser.search("evidence", "river-survey").len(), 5);
    assert_eq!(browser.search("evidence", "“the élbe”, weir").len(), 1);
    assert_eq!(["-2.5", "-2.6"].map(|bound| browser.search("evidence", bound).is_empty()), [false, true]);
    assert!(browser.search("evidence", "evd_5").len() > 1);
    assert_eq!(browser.search("evidence?session=river-SURVEY", "").len(), 5);
    assert_eq!(browser.search("evidence", "weir Elbe"), ["The Elbe is slow at the weir."]);
    browser.follow("[data-item]");
    assert_eq!(browser.text(".when").split_whitespace().collect::<Vec<_>>(), ["2031-05-01", "20:30:00", "UTC"]);

    browser.search("evidence", "`trace:long#evt_001`");
    browser.follow(".from a");
    browser.shows("101 to 120 of 120");
    browser.until(
        "$(':target').innerText.includes('evt_001') && $(':target').getBoundingClientRect().bottom < innerHeight",
    );

    let cited = scratch.evidence(3);
    assert_eq!(browser.search("evidence", &format!("`{cited}`")), ["Cool slowly"]);
    browser.inspect("event");
    browser.value("$('.copy').focus()");
    browser.press("\r");
    browser.shows("Copied");
    assert_eq!(browser.clipboard(), cited);

    assert_eq!(browser.search("queue", "WARE faster"), ["Cool slowly"]);
    assert_eq!(browser.search("queue", &format!("`{claim:.10}`")), ["Cool slowly"]);
    browser.inspect("claims-found");

    browser.open("status");
    browser.follow("[action=import] button");
    browser.shows("The import has finished.");
    assert_eq!(browser.search("evidence?session=new", "").len(), 1);

    let pages = ["queue", "queue?state=admitted", "queue?text=a", "evidence", "evidence?text=a", "context", "status"];
    let of_ids = [format!("claim?id={claim}"), format!("amend?id={claim}"), format!("event?id={cited}")];
    let mut titles = HashSet::new();
    for page in pages.map(String::from).iter().chain(&of_ids) {
        browser.open(page);
        assert!(titles.insert(browser.value("document.title")), "{page}");
    }
}

#[test]
fn a_report_is_searched_by_words_and_says_when_it_is_empty() {
    let scratch = Scratch::with_kiln();
    assert!(scratch.run("report --output - --text 'inversion, QUARTZ'").exits(0).stdout.contains("quartz inversion"));
    scratch.run("report --output - --text 'quartz granite'").exits(0).says("the report is empty");
}
