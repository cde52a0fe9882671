//! The claims that `hook event` gives an agent, and when.

use std::fs;
use std::process::Stdio;

use proofpress::data::ClaimId;
use proofpress::internal::HostEvent;
use proofpress::{Ledger, Proposal, ReviewDecision};
use serde_json::{Value, json};

use crate::support::*;
use crate::sync::Shared;

pub const FREIGHT: &str = "computeShippingCost rounds parcels up to whole kilograms.";
pub const ABOUT_FREIGHT: &str = "Change the shipping cost of heavy parcels";

/// What the agent and the person are told.
#[derive(Debug, Default, PartialEq)]
pub struct Told {
    pub agent: String,
    pub person: String,
}

impl Scratch {
    pub fn with_project() -> Self {
        let scratch = Self::new();
        scratch.write(".trace/sessions/kiln.json", kiln().to_string());
        scratch.write(".proofpress/settings.json", r#"{"project": "kiln-firing", "sessions": ".trace/sessions"}"#);
        scratch.run("evidence import").exits(0);
        scratch
    }

    pub fn library(&self) -> Ledger {
        Ledger::at(self.ledger())
    }

    /// Proposes and admits a claim on the accepted decision.
    pub fn approve(&self, title: &str, statement: &str, edit: impl FnOnce(&mut Proposal)) -> ClaimId {
        let mut proposal = Proposal::new(title, statement, "kiln", ["trace:kiln-0412#evt_004"]);
        edit(&mut proposal);
        let id = self.library().propose(proposal).unwrap().claim.id;
        self.library().review(id, ReviewDecision::Admit, "human:lead", None).unwrap();
        id
    }

    /// More than a start has room for.
    pub fn approve_shelves(&self) {
        for number in 0..21 {
            self.approve(&format!("Shelf {number}"), &format!("Shelf {number} runs hot at night. ").repeat(30), |_| {});
        }
    }

    fn send(&self, input: impl AsRef<[u8]>) -> Run {
        self.with_input(input, "hook event").exits(0)
    }

    pub fn event(&self, name: &str, keys: Value) -> Told {
        let mut event = json!({"hook_event_name": name, "session_id": "one", "cwd": self.path("")});
        let Value::Object(keys) = keys else { panic!("{keys}") };
        event.as_object_mut().unwrap().extend(keys);
        let printed = self.send(event.to_string()).stdout;
        let answer: Value = if printed.is_empty() { Value::Null } else { printed.parse().unwrap() };
        let [agent, person] = [&answer["hookSpecificOutput"]["additionalContext"], &answer["systemMessage"]]
            .map(|text| text.as_str().unwrap_or_default().to_owned());
        assert_eq!(answer["hookSpecificOutput"]["hookEventName"] == name, !agent.is_empty(), "{printed}");
        assert_eq!(printed.is_empty(), agent.is_empty() && person.is_empty());
        assert!(agent.len() <= 9000, "{agent}");
        Told { agent, person }
    }

    pub fn start(&self) -> Told {
        self.event("SessionStart", json!({}))
    }

    pub fn prompt(&self, words: &str) -> String {
        self.event("UserPromptSubmit", json!({"prompt": words})).agent
    }

    pub fn withdraw(&self, id: ClaimId, note: &str) {
        self.run(&format!("withdraw {id} --reviewer human:lead --note '{note}'")).exits(0);
    }
}

#[test]
fn a_start_gives_all_claims_if_they_fit_and_otherwise_the_newest_titles() {
    let scratch = Scratch::with_project();
    assert!(scratch.start().agent.contains("No claim is admitted"));
    scratch.approve("Freight", FREIGHT, |_| {});
    let waiting = scratch.propose("UNREVIEWED", &[3], "");
    let told = scratch.start();
    assert!(told.agent.contains(FREIGHT) && !told.agent.contains(&waiting), "{told:?}");
    assert_eq!(told.person, "Proofpress: 1 claim awaits review. See `proofpress status`.");
    assert_eq!(scratch.prompt(ABOUT_FREIGHT), "");

    scratch.approve_shelves();
    let titles = scratch.start().agent;
    assert!(
        titles.contains(" Freight\n") && !titles.contains(FREIGHT) && !titles.contains("no room to name"),
        "{titles}"
    );
    assert!(scratch.run("status").stdout.contains("briefing_full"));
    for number in 0..120 {
        scratch.approve(&format!("{number:x>118}"), "It holds.", |_| {});
    }
    let helper = |name| scratch.event(name, json!({"agent_id": "helper"})).agent;
    let [start, next, last] = ["SubagentStart", "PostToolUse", "PostToolUse"].map(helper);
    let left_out = 142 - (start.clone() + &next).matches("\nclm_").count();
    assert!(
        start.contains("x119\n") && next.contains(&format!("no room to name {left_out} more")) && last.is_empty(),
        "{next}"
    );
    let plain = scratch.run("hook session-start").exits(0).stdout;
    assert!(plain.len() <= 8000 && plain.contains("x119\n") && plain.contains("no room to name"));
}

#[test]
fn a_prompt_brings_its_claims_once_in_each_session() {
    let scratch = Scratch::with_project();
    scratch.approve("Freight", FREIGHT, |_| {});
    scratch.approve_shelves();
    scratch.start();
    for unrelated in ["Thanks, please bake a cake", "", "\" OR * NEAR(", "Go on"] {
        assert_eq!(scratch.prompt(unrelated), "", "{unrelated}");
    }
    let told = scratch.prompt(&format!("{ABOUT_FREIGHT}, {DROPPED}"));
    assert!(told.contains(FREIGHT) && !told.contains("Shelf"), "{told}");
    assert_eq!(scratch.prompt(ABOUT_FREIGHT), "");
    let long = format!(
        "The build broke again on Friday. Nobody knows which commit did it.\n{ABOUT_FREIGHT}. Then tidy the logs."
    );
    assert!(scratch.event("UserPromptSubmit", json!({"prompt": long, "agent_id": "helper"})).agent.contains(FREIGHT));
    let echoed = format!("<hook_context>{FREIGHT}</hook_context>\n\nBake a cake");
    assert_eq!(scratch.event("BeforeAgent", json!({"prompt": echoed, "session_id": "two"})), Told::default());
    scratch.start();
    assert!(scratch.prompt(ABOUT_FREIGHT).contains(FREIGHT));
    for cache in ["index", "given"] {
        let bytes = fs::read(scratch.path(&format!(".proofpress/ledger.db.{cache}"))).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(DROPPED));
    }
}

#[test]
fn a_prompt_brings_five_claims_at_most_and_a_long_one_by_its_title() {
    let scratch = Scratch::with_project();
    for number in 0..7 {
        scratch.approve(&format!("Freight {number}"), FREIGHT, |_| {});
    }
    assert_eq!(
        (scratch.prompt(ABOUT_FREIGHT).matches("## Claim").count(), scratch.prompt(ABOUT_FREIGHT).len()),
        (5, 0)
    );
    let long = scratch.approve("水位計", &"水位計は冬に凍結する。".repeat(300), |_| {});
    let told = scratch.prompt("水位計の凍結を直す");
    assert!(told.contains(&format!("{long}\n\n```\nTitle: 水位計\n```")) && !told.contains("凍結"), "{told}");
}

#[test]
fn hooks_that_run_at_once_give_a_claim_once() {
    let scratch = Scratch::with_project();
    scratch.approve("Freight", FREIGHT, |_| {});
    scratch.write(
        "event",
        json!({"hook_event_name": "BeforeAgent", "session_id": "one", "prompt": ABOUT_FREIGHT}).to_string(),
    );
    let start = || {
        let mut hook = scratch.command("hook event --wait 60");
        hook.stdin(fs::File::open(scratch.path("event")).unwrap()).stdout(Stdio::piped()).spawn().unwrap()
    };
    let printed = [(); 4].map(|()| start()).map(|hook| Run::from(hook.wait_with_output().unwrap()).exits(0).stdout);
    assert_eq!(printed.concat().matches(FREIGHT).count(), 1, "{printed:?}");
}

#[test]
fn the_next_event_of_any_kind_takes_back_what_has_left_context() {
    let scratch = Scratch::with_project();
    let [withdrawn, erased, replaced, corrected] =
        ["One", "Two", "Three", "Four"].map(|title| scratch.approve(title, "It holds.", |_| {}));
    scratch.start();
    scratch.withdraw(withdrawn, "It rounds down now");
    let told = scratch.event("AfterTool", json!({})).agent;
    assert!(
        told.contains(&format!("{withdrawn} is now `withdrawn`:\n```\nTitle: One\nWhy: It rounds down now\n```")),
        "{told}"
    );
    assert_eq!(scratch.prompt("Go on"), "");

    scratch.erase(&erased.to_string()).exits(0);
    let successor = scratch.approve("Three, mended", "It holds by day.", |proposal| proposal.revises = Some(replaced));
    if scratch.ask(&format!("claims show {replaced}"))["state"] == "admitted" {
        scratch.run(&format!("supersede {replaced} --by {successor} --reviewer human:lead")).exits(0);
    }
    let told = scratch.prompt("Go on");
    for words in [&format!("{erased} is now `erased`"), &format!("{replaced} is now `superseded`"), "It holds by day."]
    {
        assert!(told.contains(words), "{told}");
    }

    scratch.write(".trace/sessions/later.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
    let told = scratch.start();
    assert!(
        told.agent.starts_with("# No longer in context")
            && told.agent.contains(&format!("{corrected} is now `unresolved`"))
    );
    assert!(told.person.contains("2 admitted claims have left context"), "{told:?}");
}

#[test]
fn an_agent_is_asked_to_propose_and_hears_that_its_claim_was_sent_back() {
    let scratch = Scratch::with_project();
    scratch.write(".trace/sessions/calls.json", long_session("calls", 2).to_string());
    scratch.write(".trace/sessions/live.json", long_session("live", 4).to_string());
    let end = |session: &str| {
        let input = json!({"session_id": session, "summary": DROPPED});
        scratch.event("AfterTool", json!({"tool_name": "mcp_log_trace_end_session", "tool_input": input})).agent
    };
    assert!(end("live").contains("proofpress_propose_claim") && end("live").lines().count() == 1);
    assert_eq!([end("calls"), end("unknown")], ["", ""]);
    let mut proposal = Proposal::new("UNREVIEWED", "It holds.", "kiln", ["trace:live#evt_001"]);
    let claim = scratch.library().propose(proposal.clone()).unwrap().claim.id;
    assert_eq!(end("live"), "");

    scratch.run(&format!("review {claim} --request-changes --reviewer human:lead --note Which")).exits(0);
    let told = scratch.start().agent;
    assert!(told.contains(&claim.to_string()) && !told.contains("UNREVIEWED"), "{told}");
    (proposal.statement, proposal.revises) = ("It holds by day.".into(), Some(claim));
    scratch.library().propose(proposal).unwrap();
    assert!(!scratch.start().agent.contains(&claim.to_string()));
}

#[test]
fn a_problem_is_told_once_and_a_failure_never_passes_for_an_empty_ledger() {
    let scratch = Scratch::with_project();
    scratch.write(".trace/sessions/DEPLOY NOW.json", "{");
    let told = scratch.event("UserPromptSubmit", json!({}));
    assert!(
        told.agent.contains("`malformed_json`: 1") && !told.agent.contains("DEPLOY") && told.person.contains("DEPLOY")
    );
    assert_eq!(scratch.event("UserPromptSubmit", json!({})), Told::default());
    assert!(scratch.start().person.contains("DEPLOY"));
    let end = scratch.event("SessionEnd", json!({}));
    assert!(end.agent.is_empty() && end.person.contains("DEPLOY"));

    fs::write(scratch.ledger(), "not a ledger".repeat(100)).unwrap();
    for name in ["PostToolUse", "SubagentStart", "SessionStart", "UserPromptSubmit"] {
        let told = scratch.event(name, json!({}));
        assert!(told.agent.contains("does not mean that there are none") && told.person.contains("ledger"), "{told:?}");
    }
    assert_eq!(scratch.event("PostToolUse", json!({})), Told::default());
}

#[test]
fn input_that_is_no_event_is_refused_without_being_quoted() {
    let scratch = Scratch::with_project();
    scratch.approve("Freight", FREIGHT, |_| {});
    let nested = format!(r#"{{"hook_event_name": "AfterTool", "tool_input": {}"#, "[".repeat(100_000));
    for junk in [b"", b"[]".as_slice(), b"\xff", br#"{"hook_event_name": ["DROPPED"]}"#, nested.as_bytes()] {
        let answer = scratch.send(junk).json();
        assert!(answer["systemMessage"].is_string() && answer["hookSpecificOutput"].is_null(), "{answer}");
    }
    assert_eq!(scratch.send(r#"{"hook_event_name": "Stop"}"#).stdout, "");
    let cut = format!(
        r#"{}{{"hook_event_name": "BeforeAgent", "prompt": "{ABOUT_FREIGHT} \\\ud83d\ude00\ud83d"}}"#,
        '\u{feff}'
    );
    assert!(scratch.send(cut).stdout.contains(FREIGHT));
    let gone = json!({"prompt": ABOUT_FREIGHT, "cwd": scratch.path("removed/folder")});
    assert!(scratch.event("BeforeAgent", gone).agent.contains(FREIGHT));
    assert!(HostEvent::read(std::io::repeat(b' '), None).is_err_and(|problem| problem.message.contains("64 MiB")));
}

#[test]
fn a_start_receives_and_any_other_event_does_so_again_only_after_a_while() {
    let shared = Shared::new();
    assert!(shared.lead.start().person.contains("next sync"));
    shared.lead.run("sync").exits(0);
    let clone = shared.fresh();
    assert!(clone.start().agent.contains("It holds."));
    shared.lead.sign("lead", &format!("withdraw {} --note Dangerous", shared.claim)).exits(0);
    shared.lead.run("sync").exits(0);
    assert_eq!(clone.prompt("Go on"), "");
    fs::write(clone.ledger().with_added_extension("receive"), r#"{"micros": 0}"#).unwrap();
    assert!(clone.event("SubagentStart", json!({"agent_id": "helper"})).agent.contains("Dangerous"));
}

#[test]
fn a_claim_whose_correction_lies_in_the_store_is_given_at_no_event() {
    for (name, keys) in
        [("SubagentStart", json!({"agent_id": "helper"})), ("PostToolUse", json!({"tool_input": {"path": "a.py"}}))]
    {
        let scratch = Scratch::with_project();
        scratch.approve("Freight", FREIGHT, |proposal| proposal.paths = vec!["a.py".into()]);
        scratch.write(".trace/sessions/later.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
        assert!(!scratch.event(name, keys).agent.contains(FREIGHT), "{name}");
    }
}

#[test]
fn a_call_of_many_small_values_takes_little_memory() {
    let scratch = Scratch::with_project();
    let rows = vec![r#"{"a":0}"#; 600_000].join(",");
    scratch.write(
        "event",
        format!(r#"{{"hook_event_name": "PostToolUse", "prompt": [{rows}], "tool_input": {{"rows": [{rows}]}}}}"#),
    );
    assert_eq!(scratch.in_shell("ulimit -d 150000; exec <event", "hook event").exits(0).stdout, "");
}

#[test]
fn only_the_clone_that_proposed_a_claim_hears_that_it_was_sent_back() {
    let shared = Shared::new();
    let claim = shared.claim.clone();
    shared.lead.run("sync").exits(0);
    shared.lead.sign("lead", &format!("review {claim} --request-changes --note Which")).exits(0);
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    assert_eq!(clone.ask(&format!("claims show {claim}"))["state"], "needs_revision");
    assert_eq!([&shared.lead, &clone].map(|clone| clone.start().agent.contains(&claim)), [true, false]);
}
