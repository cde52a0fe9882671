//! Setting up, the hooks, and the status.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;
use crate::sync::Shared;

const SESSION: &str = ".trace/sessions/kiln.json";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(SESSION, kiln().to_string());
    scratch.run("init --project 'Kiln Firing'").exits(0);
    scratch
}

impl Scratch {
    fn hook(&self, name: &str) -> String {
        let run = self.run(&format!("hook session-{name}")).exits(0);
        assert_eq!(run.stderr.is_empty(), name == "end" || !run.stdout.contains("## Problems"), "{run:#?}");
        run.stdout
    }

    fn attention(&self) -> Vec<String> {
        column(&self.ask("status")["attention"], "code").into_iter().map(Into::into).collect()
    }
}

#[test]
fn init_keeps_the_text_and_order_of_the_hosts_files() {
    let scratch = Scratch::new();
    let theirs =
        "{\r\n  \"z\": 1.50,\r\n  \"hooks\": {\"PostToolUse\": [{\"matcher\": \"Edit\"}]},\r\n  \"a\": [1,2]\r\n}\r\n";
    scratch.write(".claude/settings.json", theirs);
    scratch.write(".claude/trace.project", "\u{feff}Kiln Firing\r\n");
    scratch.write(".proofpress/.gitignore", "*\n!policy.json\n");
    scratch.write(".mcp.json", json!({"mcpServers": DROPPED}).to_string());
    scratch.run("init --agent claude").exits(3).says(".mcp.json");
    assert!(!scratch.path(".proofpress/settings.json").exists());

    fs::remove_file(scratch.path(".mcp.json")).unwrap();
    let rehearsed = scratch.ask("init --agent claude --dry-run");
    assert_eq!((&scratch.ask("init --agent claude"), &rehearsed["project"]), (&rehearsed, &json!("kiln-firing")));
    assert_eq!(
        rehearsed["changed"],
        json!([".proofpress/settings.json", ".proofpress/.gitignore", ".mcp.json", ".claude/settings.json"])
    );
    let text = fs::read_to_string(scratch.path(".claude/settings.json")).unwrap();
    assert!(text.starts_with("{\r\n  \"z\": 1.50,\r\n") && text.contains("  \"a\": [1,2],\r\n"), "{text}");
    let after_tools = text.parse::<Value>().unwrap()["hooks"]["PostToolUse"].take();
    assert!(after_tools[0]["matcher"] == "Edit" && after_tools[1].to_string().contains("proofpress hook event"));
    assert_eq!(scratch.ask("init --agent claude")["changed"], json!([]));
}

#[test]
fn init_in_a_repository_leaves_a_ledger_above_it_alone() {
    let scratch = project();
    scratch.run_git("init -q Orchard");
    let report =
        Run::from(scratch.command("init").current_dir(scratch.path("Orchard")).output().unwrap()).exits(0).json();
    assert_eq!((&report["project"], &scratch.ask("status")["project"]), (&json!("orchard"), &json!("kiln-firing")));
}

#[test]
fn init_below_the_top_sets_up_the_repository_and_says_if_git_ignores_the_settings() {
    let scratch = Scratch::new();
    scratch.run_git("init -q Orchard");
    scratch.write("Orchard/.gitignore", ".proofpress/\n");
    scratch.write("Orchard/trees/pears/notes", "");
    let init = || Run::from(scratch.command("init").current_dir(scratch.path("Orchard/trees/pears")).output().unwrap());
    init().exits(0).says("Git ignores");
    assert!(scratch.path("Orchard/.proofpress/settings.json").exists());
    scratch.write("Orchard/.gitignore", "");
    assert_eq!(init().exits(0).stderr, "");
    assert!(!scratch.path("Orchard/trees/pears/.proofpress").exists());
}

#[test]
fn the_cache_hides_no_change_of_a_file_the_ledger_or_the_settings() {
    let scratch = project();
    scratch.write(".trace/sessions/orchard.json", orchard().to_string());
    assert_eq!((scratch.hook("end"), scratch.export().len()), (String::new(), 18));
    let holder = scratch.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(scratch.hook("end --wait 0"), "");
    drop(holder);

    // The same size and the same time of modification.
    let modified = scratch.path(SESSION).metadata().unwrap().modified().unwrap();
    scratch.write(SESSION, kiln().to_string().replace("evt_009", "evt_010"));
    fs::File::options().write(true).open(scratch.path(SESSION)).unwrap().set_modified(modified).unwrap();
    assert_eq!((scratch.hook("end"), scratch.export().len()), (String::new(), 20));

    fs::remove_file(scratch.ledger()).unwrap();
    assert_eq!((scratch.hook("end"), scratch.export().len()), (String::new(), 18));
    scratch.write(".proofpress/settings.json", json!({"project": orchard()["metadata"]["project"]}).to_string());
    assert_eq!((scratch.hook("end"), scratch.export().len()), (String::new(), 28));
    scratch.write(".proofpress/ledger.db.sessions", "{");
    assert_eq!(scratch.hook("end"), "");
}

#[test]
fn a_hook_says_what_went_wrong_each_time_and_exits_with_0() {
    let scratch = project();
    for (name, version) in [("old", "0.4.1"), ("new", "0.10.0")] {
        scratch.write(&format!(".trace/sessions/{name}.json"), with(kiln(), "/trace_version", version).to_string());
    }
    for _ in 0..2 {
        let told: Value = scratch.hook("end").parse().unwrap();
        let text = told["systemMessage"].as_str().unwrap();
        assert!(text.contains("0.10.0") && !text.contains("0.4.1"));
    }
    for number in 0..40 {
        scratch.write(&format!(".trace/sessions/{}{number}.json", "_".repeat(200)), "{");
    }
    assert!(scratch.hook("start").len() <= 8000);
    scratch.write(".proofpress/settings.json", r#"{"project": "kiln-firing", "sessions": "nowhere"}"#);
    scratch.run("hook session-start").exits(0).says("nowhere has no session");
    for broken in ["policy.json", "settings.json", "ledger.db"] {
        scratch.write(&format!(".proofpress/{broken}"), "{");
        let page = scratch.hook("start");
        assert!(page.contains("does not mean that there are none") && !page.contains("No claim is admitted"), "{page}");
    }
    assert!(scratch.run("--wait 1 hook session-middle").exits(0).stdout.contains("upgrade"));
}

#[test]
fn words_from_a_file_go_to_the_person_and_never_to_the_agent() {
    let scratch = project();
    let misshapen = with(with(kiln(), "/events/0/id", "DEPLOY NOW"), "/events/0/actor", 1);
    scratch.write(".trace/sessions/DEPLOY NOW.json", "{");
    scratch.write(".trace/sessions/DEPLOY LATER.json", "{");
    scratch.write(".trace/sessions/a.json", misshapen.to_string());
    scratch.write(".trace/sessions/b.json", with(kiln(), "/trace_version", "9. DEPLOY NOW").to_string());
    for code in ["`malformed_json`: 2", "`invalid_settings`: 1"] {
        let start = scratch.run("hook session-start").exits(0).says("DEPLOY NOW").stdout;
        let end: Value = scratch.hook("end").parse().unwrap();
        assert!(end["systemMessage"].as_str().unwrap().contains("DEPLOY NOW"));
        for told in [&start, end["hookSpecificOutput"]["additionalContext"].as_str().unwrap()] {
            assert!(!told.contains("DEPLOY") && told.contains(code) && told.contains("`proofpress status`"), "{told}");
        }
        scratch.write(".proofpress/settings.json", r#"{"DEPLOY NOW": 1}"#);
    }
}

#[test]
fn status_follows_a_project_from_set_up_to_a_withheld_claim() {
    let scratch = project();
    assert_eq!(scratch.attention(), ["not_imported"]);
    scratch.run("evidence import").exits(0);
    let claim = scratch.propose("Cool slowly", &[3], "");
    assert_eq!(scratch.attention(), ["needs_review"]);
    scratch.admit(&claim).exits(0);
    assert_eq!((&scratch.ask("status")["claims"]["admitted"], scratch.attention().len()), (&json!(1), 0));
    scratch.write(".trace/sessions/note.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
    scratch.write(".trace/sessions/torn.json", "{");
    assert!(!scratch.hook("start").contains("It holds"));
    assert_eq!(scratch.attention(), ["malformed_json", "unresolved"]);
}

#[test]
fn status_knows_what_a_team_must_attend_to() {
    let shared = Shared::new();
    assert_eq!(shared.lead.attention(), ["not_sent"]);
    shared.lead.run("sync").exits(0);
    assert!(shared.lead.attention().is_empty());

    let clone = shared.fresh();
    assert_eq!(clone.attention(), ["team_mismatch"]);
    fs::rename(clone.path(".proofpress/settings.json"), clone.path("settings")).unwrap();
    clone.import(&with(kiln(), "/events/3/decision/description", "Cool quickly"), "").exits(0);
    clone
        .run(&format!("review {} --reject --reviewer human:lead --note No", clone.propose("Early", &[0], "")))
        .exits(0);
    fs::rename(clone.path("settings"), clone.path(".proofpress/settings.json")).unwrap();
    clone.write(".proofpress/policy.json", r#"{"version": 2}"#);
    clone.run("hook session-start").exits(0).says("1 new conflicts");
    assert_eq!(
        clone.attention(),
        ["unresolved", "policy_differs", "unsigned_take_back", "differing_forms", "not_sent"]
    );
}
