//! A project that has no TRACE yet, and proposals that reach their reviewer.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;
use crate::sync::Shared;

const RULE: &str = "propose --title Tags --statement 'A tag publishes a release.'";

fn attention(scratch: &Scratch) -> String {
    scratch.ask("status")["attention"].to_string()
}

#[test]
fn a_claim_needs_no_evidence_only_where_a_person_has_said_so() {
    let scratch = Scratch::new();
    assert_eq!(scratch.ask("init --agent claude --project kiln")["trace_found"], false);
    assert!(attention(&scratch).contains("--add-trace") && attention(&scratch).contains("--without-trace"));
    scratch.run(RULE).exits(3).says("evidence");
    assert_eq!(scratch.ask("init --without-trace")["changed"], json!([".proofpress/policy.json"]));
    let claim = scratch.ask(RULE)["claim"].take();
    assert_eq!((&claim["scope"], scratch.governed().len()), (&json!("kiln"), 0));
    scratch.admit(claim["id"].as_str().unwrap()).exits(0);
    assert_eq!(
        (attention(&scratch).as_str(), scratch.ask("init --without-trace")["changed"].take()),
        ("[]", json!([]))
    );

    let other = Scratch::with_project();
    other.approve_with("Tags", "It holds.", "");
    other.run("init --without-trace").exits(5).says("review every admitted claim again");
    assert!(!other.path(".proofpress/policy.json").exists());
}

#[test]
fn trace_is_added_once_at_its_pinned_release() {
    let scratch = Scratch::new();
    scratch.write(".gemini/settings.json", r#"{"mcpServers": {"log": {"command": "trace-mcp"}}}"#);
    let init = "init --agent copilot --agent claude --agent codex --agent gemini --project kiln --add-trace";
    scratch.run(init).exits(0);
    let source = format!("TRACE@{}", proofpress::schema::pins().last().unwrap().release);
    let has_it = |file| fs::read_to_string(scratch.path(file)).unwrap().matches(&source).count();
    assert_eq!([".mcp.json", ".codex/config.toml", ".gemini/settings.json"].map(has_it), [1, 1, 0]);
    assert_eq!(scratch.ask(init)["changed"], json!([]));
}

#[test]
fn a_refusal_to_cite_says_why_the_session_was_skipped() {
    let scratch = Scratch::with_project();
    for (pointer, value, why) in [
        ("/trace_version", "0.9.0", "run TRACE's server from"),
        ("/metadata", "", "was refused"),
        ("/metadata/project", "orchard", "another project"),
    ] {
        let session = without(long_session("live", 2), "/metadata/project_key");
        scratch.write(".trace/sessions/other.json", with(session, pointer, value).to_string());
        scratch.run(&format!("{RULE} --evidence trace:live#evt_001")).exits(3).says(why);
    }
}

#[test]
fn proposals_and_disputes_are_sent_only_where_the_settings_say_so() {
    let shared = Shared::new();
    let lead = &shared.lead;
    lead.run("sync").exits(0);
    let colleague = shared.joined();
    let propose = |title| {
        lead.ask(&format!("propose --title {title} --statement {title} --scope kiln --evidence {}", lead.evidence(3)))
    };
    assert_eq!(propose("First")["sent"], false);
    let mut settings: Value = fs::read_to_string(lead.path(".proofpress/settings.json")).unwrap().parse().unwrap();
    (settings["send_proposals"], settings["project"], settings["sessions"]) =
        (true.into(), "kiln-firing".into(), "store".into());
    lead.write(".proofpress/settings.json", settings.to_string());
    assert_eq!(propose("Second")["sent"], true);

    lead.write("store/later.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
    lead.prompt("Go on");
    colleague.run("sync").exits(0);
    assert_eq!(colleague.states(), ["unresolved", "blocked", "blocked"]);
}
