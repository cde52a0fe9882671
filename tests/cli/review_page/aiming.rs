//! No click decides anything unless it was aimed at that button.

use std::thread::sleep;
use std::time::Duration;

use super::Server;
use crate::browser::Browser;
use crate::support::*;
use crate::sync::Shared;

const ADMIT: &str = "button[value=admit]";
/// Screens, each with the milliseconds between two clicks.
const CASES: [(u32, u32, u64); 4] = [(860, 1000, 200), (860, 1000, 550), (1280, 800, 900), (390, 900, 400)];

impl Browser {
    /// Whether a click was taken for a decision. It is aimed at wherever Admit has come to stand, the worst of all spots.
    fn decides_at_admit(&mut self) -> bool {
        self.value("addEventListener('submit', (event) => { window.decided = true; event.preventDefault(); event.stopPropagation() }, true)");
        let spot = self.spot(ADMIT);
        self.click_at(spot);
        self.value("window.decided") == true
    }

    /// Clicks, and returns once the next page is there and the gap has passed.
    fn click_and_wait(&mut self, selector: &str, gap: u64) {
        self.until_armed();
        let (spot, start) = (self.spot(selector), std::time::Instant::now());
        self.value("window.left = true");
        self.click_at(spot);
        self.until("!window.left && $('#decision')");
        sleep(Duration::from_millis(gap).saturating_sub(start.elapsed()));
        // On a busy machine the test itself may be late, so the page's clock is set to the gap.
        self.value(&format!(
            "document.getAnimations().forEach((pause) => pause.currentTime = Math.min(pause.currentTime, {gap}))"
        ));
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_second_of_a_double_click_decides_nothing() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose(&"A long title ".repeat(9), &[3], "");
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();
    for (width, height, gap) in CASES {
        browser.resize(width, height);
        browser.open("queue");
        for first in ["[data-item]", "button[value=reject]"] {
            browser.click_and_wait(first, gap);
            assert!(!browser.decides_at_admit(), "{first} at {width} after {gap}");
            browser.open_claim(&claim);
        }
    }
    browser.until_armed();
    assert!(browser.decides_at_admit());
}

#[test]
#[ignore = "needs chromium"]
fn a_click_after_a_notice_has_gone_decides_nothing() {
    let shared = Shared::new();
    let lead = &shared.lead;
    lead.run("sync").exits(0);
    let next = lead.propose("Next", &[3], "");
    shared.on_push("until test -e go; do sleep 0.05; done; rm go");
    let mut command = lead.command("ui --ssh-key lead");
    command.env_remove("PROOFPRESS_NO_SEND");
    let server = Server::unopened(command);
    let mut browser = server.browse();
    for (width, height, gap) in CASES.into_iter().skip(1) {
        browser.resize(width, height);
        browser.open_claim(&lead.propose(&format!("At {width}"), &[3], ""));
        browser.decide("admit", "is being sent");
        browser.open_claim(&next);
        browser.shows("is being sent");
        browser.until_armed();
        lead.write("remote.git/go", "");
        browser.until("!$('[data-pending]')");
        sleep(Duration::from_millis(gap.min(600)));
        assert!(!browser.decides_at_admit(), "at {width} after {gap}");
    }
}

#[test]
fn an_admission_that_a_colleagues_rejection_overtook_is_not_shown_as_a_success() {
    let shared = Shared::new();
    let claim = shared.lead.propose("Contested", &[3], "");
    shared.lead.run("sync").exits(0);
    let colleague = shared.joined();
    shared.lead.rejecting_meanwhile(&colleague, &claim);
    let mut command = shared.lead.command("ui --ssh-key signing.pub");
    command.env_remove("PROOFPRESS_NO_SEND");
    let server = Server::start(command);
    let page = server.page("act", &format!("{}&act=admit", server.form(&claim)));
    assert!(
        page.contains("<h1>Not in context") && page.contains("“rejected”") && !page.contains("notice good"),
        "{page}"
    );
}
