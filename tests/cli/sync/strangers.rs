//! A stranger draws nothing out of a clone, blocks nothing, and stalls nothing.

use serde_json::{Value, json};

use super::Shared;
use crate::support::*;

const NOTE: &str = "The top shelf runs";

fn guess(text: &str) -> Value {
    with(kiln(), "/events/4/annotation/content", text)
}

impl Shared {
    /// Has someone with no key send a claim on an invented form of the lead's fifth event.
    pub(super) fn bait(&self) -> String {
        let stranger = self.joined();
        let mut session = guess("A guess");
        session["events"].as_array_mut().unwrap().truncate(5);
        stranger.import(&session, "").exits(0);
        let claim =
            stranger.ask("propose --title Bait --statement Bait --scope kiln --evidence trace:kiln-0412#evt_005");
        stranger.run("sync").exits(0);
        claim["claim"]["id"].as_str().unwrap().into()
    }
}

#[test]
fn a_record_leaves_only_for_a_claim_of_the_ledgers_own_or_one_that_is_admitted() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let own = shared.lead.ask("evidence show trace:kiln-0412#evt_005")["evidence"]["id"].take();
    let bait = shared.bait();
    shared.lead.run("sync").exits(4);
    assert!(!shared.history().contains(NOTE) && !shared.history().contains("out of calibration"));
    assert_eq!(shared.lead.ask("evidence show trace:kiln-0412#evt_005")["evidence"]["id"], own);

    let member = shared.joined();
    member.sign("second", &format!("review {bait} --admit")).exits(0);
    member.run("sync").exits(0);
    shared.lead.run("sync").exits(0);
    member.run("sync").exits(4);
    assert_eq!(member.states(), ["admitted", "unresolved"]);
}

#[test]
fn a_claim_that_ended_at_home_stays_there_until_it_turns_up_on_the_ref() {
    let shared = Shared::new();
    let claim = shared.lead.propose("CARELESS", &[1], "");
    shared.lead.sign("lead", &format!("review {claim} --reject --note PERSONAL")).exits(0);
    shared.lead.run("sync").exits(0);
    assert!(!shared.history().contains("CARELESS") && !shared.history().contains("PERSONAL"));
    assert!(!shared.lead.ask("status").to_string().contains("not_sent"));

    let clone = shared.joined();
    clone.import(&kiln(), "").exits(0);
    clone.propose("CARELESS", &[1], "");
    for ledger in [&clone, &shared.lead, &clone] {
        ledger.run("sync").exits(0);
    }
    assert_eq!(clone.states(), ["admitted", "rejected"]);
}

#[test]
fn an_admission_from_before_the_team_sends_nothing() {
    let lead = Scratch::with_kiln();
    let [rejected, _, admitted] = ["CARELESS", "UNREVIEWED", "Sound"].map(|title| {
        let claim = lead.propose(title, &[3], "");
        lead.run(&format!("review {claim} --admit --reviewer human:lead")).exits(0);
        claim
    });
    lead.make_key("lead", "-t ed25519");
    lead.sign("lead", "team create --reviewer human:lead").exits(0);
    lead.sign("lead", &format!("review {rejected} --reject --note Private")).exits(0);
    lead.run_git("init -q --bare remote.git");
    lead.run("sync remote.git --receive-only --set-remote").exits(0);
    let team = lead.ask("team show")["team"].as_str().unwrap().into();
    let shared = Shared { lead, claim: admitted, team };

    shared.sign_and_send(&format!("review {} --admit", shared.claim)).exits(0);
    assert!(shared.history().contains("Sound") && !shared.history().contains("UNREVIEWED"));
    shared.lead.run("sync").exits(0);
    assert!(shared.history().contains("UNREVIEWED") && !shared.history().contains("CARELESS"));
}

#[test]
fn an_import_conflicts_only_with_what_was_imported() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared.bait();
    let clone = shared.joined();
    clone.import(&kiln(), "").exits(0).says("really differ");
    assert_eq!(clone.import(&kiln(), "").exits(0).json()["events_added"], 0);
    clone.import(&guess("An edit"), "").exits(4);
    // The fourth event had only been received, and has now been imported too.
    clone.import(&with(kiln(), "/events/3/decision/description", "An edit"), "").exits(4);
    clone.run("ledger verify").exits(0);
}

#[test]
fn a_colleagues_agent_is_not_this_one_until_it_proposes_the_same() {
    let shared = Shared::new();
    let claim = shared.lead.propose("UNREVIEWED", &[1], "--proposer agent:claude");
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    let ledger = proofpress::Ledger::at(clone.ledger());
    let agent = proofpress::internal::Agent::new(&ledger, "agent:claude");
    let seen = || json!([agent.own_claims().unwrap(), agent.claim(claim.parse().unwrap()).unwrap()]).to_string();
    assert!(!seen().contains("UNREVIEWED"));
    clone.propose("UNREVIEWED", &[1], "--proposer agent:claude");
    assert!(seen().contains("UNREVIEWED"));
}

#[test]
fn many_forms_of_an_event_are_all_kept_in_entries_of_a_fixed_size() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let record = |number: u8| {
        let session = with(kiln(), "/events/3/decision/description", number.to_string());
        let scratch = Scratch::new();
        scratch.import(&session, "").exits(0);
        json!({"record": scratch.ask("evidence show trace:kiln-0412#evt_004")["source"]})
    };
    shared.plant(&(0..20).map(record).collect::<Vec<_>>());
    shared.lead.run("sync").exits(4);
    let shown = shared.lead.ask(&format!("claims show {}", shared.claim));
    let rivals = column(&shown["evidence"][0]["later"], "evidence");
    assert_eq!((rivals.len(), &shown["state"]), (20, &json!("unresolved")));
    assert!(shown["required_action"].as_str().unwrap().contains(", and 4 more;"), "{shown}");
    let entries = shared.lead.export().into_iter().map(|line| line.parse::<Value>().unwrap());
    let named =
        entries.filter(|entry| entry.get("differ").is_some()).map(|entry| entry["evidence"].as_array().unwrap().len());
    assert_eq!(named.collect::<Vec<_>>(), [2; 20]);

    shared
        .lead
        .sign(
            "lead",
            &format!("review {} --admit --note Forged --despite {}", shared.claim, rivals.join(" --despite ")),
        )
        .exits(0);
    shared.lead.run("sync").exits(0);
    let clone = shared.fresh();
    clone.run("sync").exits(4);
    assert_eq!(clone.governed(), [shared.claim]);
}

#[test]
fn folders_within_folders_are_never_opened() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let script = format!(
        r"cd remote.git; tree=$(git mktree </dev/null)
           for depth in $(seq 12); do tree=$(for name in $(seq 10 25); do printf '040000 tree %s\t%s\n' $tree $name; done | git mktree); done
           git update-ref {} $(git -c user.name=E -c user.email=e@example.org commit-tree -m Folders $tree)",
        shared.reference()
    );
    Run::from(shared.lead.program("sh").args(["-ec", &script]).output().unwrap()).exits(0);
    assert_eq!(shared.lead.ask("sync")["ignored"].as_array().unwrap().len(), 256);
    assert_eq!(shared.joined().governed(), [shared.claim]);
}

#[test]
fn a_rejection_at_home_reaches_a_copy_that_was_amended_elsewhere() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    clone.import(&kiln(), "").exits(0);
    let [claim, _] = [&shared.lead, &clone].map(|ledger| ledger.propose("CARELESS", &[1], ""));
    shared.lead.sign("lead", &format!("review {claim} --reject --note Wrong")).exits(0);
    clone.sign("second", &format!("amend {claim} --title Mended")).exits(0);
    for ledger in [&shared.lead, &clone, &shared.lead] {
        ledger.run("sync").exits(0);
    }
    assert_eq!(shared.joined().states(), ["admitted", "unresolved"]);
    assert!(!shared.history().contains("CARELESS"));
}
