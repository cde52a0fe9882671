//! What `init` writes for each host, and where it finds the project.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn text(scratch: &Scratch, name: &str) -> String {
    fs::read_to_string(scratch.path(name)).unwrap()
}

fn parsed(scratch: &Scratch, name: &str) -> Value {
    text(scratch, name).parse().unwrap()
}

/// Runs `init` in a project that is not the home folder.
fn init(scratch: &Scratch, flags: &str) -> Run {
    fs::create_dir_all(scratch.path("kiln")).unwrap();
    scratch.in_shell("cd kiln", &format!("init {flags}"))
}

#[test]
fn each_host_that_has_a_file_is_wired_up_and_keeps_its_comments() {
    let scratch = Scratch::new();
    let toml = "# Ours.\r\nmodel = 'any'\r\n\r\n[tui]\r\n# animations = false\r\n";
    scratch.write("kiln/.codex/config.toml", format!("\u{feff}{toml}"));
    scratch.write("kiln/.gemini/settings.json", "{\n\t// Ours.\n\t\"hooks\": {} /* Too. */\n}\n");
    scratch.write("kiln/.claude/trace.project", "kiln");
    let report = init(&scratch, "").exits(0).json();
    assert_eq!(report["hosts"], json!(["codex", "gemini"]));
    assert!(text(&scratch, "kiln/.codex/config.toml").starts_with(&format!("{toml}\r\n[mcp_servers.proofpress]\r\n")));
    let gemini = text(&scratch, "kiln/.gemini/settings.json");
    for words in ["\t// Ours.\n", "/* Too. */", "\"agent:gemini\"", "\"BeforeAgent\"", "\"timeout\": 120000"] {
        assert!(gemini.contains(words), "{words}: {gemini}");
    }
    assert_eq!(parsed(&scratch, "kiln/.codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["timeout"], 120);
    assert!(init(&scratch, "--format text").exits(0).stdout.contains("trust this folder"));

    scratch.write("kiln/CLAUDE.md", "");
    assert_eq!(init(&scratch, "--agent Codex --agent other").exits(0).json()["changed"], json!([]));
    assert!(init(&scratch, "--agent other").exits(0).json()["entries"]["mcp_server"].is_string());
    assert_eq!(init(&scratch, "").exits(0).json()["changed"], json!([".mcp.json", ".claude/settings.json"]));
    let permissions = parsed(&scratch, "kiln/.claude/settings.json")["permissions"].take();
    assert_eq!(permissions, json!({"allow": ["mcp__proofpress"], "deny": ["Edit(/.proofpress/**)"]}));
    assert_eq!(init(&scratch, "").exits(0).json()["changed"], json!([]));
}

#[test]
fn the_server_joins_others_however_they_are_written() {
    for servers in [
        "mcp_servers = { log = { command = 'x' } }",
        "mcp_servers.log.command = 'x'",
        "[mcp_servers.log]\ncommand = 'x'\n[a]",
    ] {
        let scratch = Scratch::new();
        scratch.write("kiln/.codex/config.toml", servers);
        init(&scratch, "").exits(0);
        let written: toml_edit::DocumentMut = text(&scratch, "kiln/.codex/config.toml").parse().unwrap();
        let commands = ["log", "proofpress"].map(|name| written["mcp_servers"][name]["command"].as_str());
        assert_eq!(commands, [Some("x"), Some("proofpress")]);
    }
}

#[test]
fn one_bad_file_stops_every_change() {
    for (name, content, cause) in [
        (".codex/config.toml", "a = 1\ntoken = DROPPED", "line 2"),
        (".codex/config.toml", "mcp_servers = 'DROPPED'", "not a table"),
        (".codex/hooks.json", r#"{"hooks": {"SessionEnd": "DROPPED"}}"#, "`hooks.SessionEnd` is not a list"),
        (".gemini/settings.json", "{\n\"a\": \"DROPPED\",\n}", "not JSON"),
        (".gemini/settings.json", "[]", "not a JSON object"),
    ] {
        let scratch = Scratch::new();
        scratch.write(&format!("kiln/{name}"), content);
        init(&scratch, "--agent claude --agent codex --agent gemini").exits(3).says(name).says(cause);
        assert_eq!(fs::read_dir(scratch.path("kiln")).unwrap().count(), 1);
    }
}

#[test]
fn earlier_hooks_are_replaced_and_a_colleague_without_the_binary_is_told_once() {
    let scratch = Scratch::new();
    let [start, end, theirs] = ["proofpress hook session-start", "proofpress hook session-end", "make env"]
        .map(|command| json!({"type": "command", "command": command}));
    let hooks =
        json!({"SessionStart": [{"hooks": [start, theirs]}], "PostToolUse": [{"matcher": "x", "hooks": [end]}]});
    scratch.write("kiln/.claude/settings.json", json!({"hooks": hooks}).to_string());
    let is_outdated = || scratch.run("status --ledger kiln/.proofpress/ledger.db").stdout.contains("hooks_outdated");
    assert!(is_outdated());
    init(&scratch, "").exits(0);
    assert!(!is_outdated());
    let mut hooks = parsed(&scratch, "kiln/.claude/settings.json")["hooks"].take();
    assert_eq!(hooks["SessionStart"].as_array_mut().unwrap().remove(0), json!({"hooks": [theirs]}));
    assert_eq!(hooks.as_object().unwrap().len(), 7);
    for (event, groups) in hooks.as_object().unwrap() {
        assert_eq!(groups.as_array().unwrap().len(), 1, "{event}");
        let mut shell = scratch.program("/bin/sh");
        shell.env("PATH", scratch.path("")).args(["-c", groups[0]["hooks"][0]["command"].as_str().unwrap()]);
        let run = Run::from(shell.output().unwrap()).exits(0);
        assert_eq!(!run.stdout.is_empty() && run.json()["systemMessage"].is_string(), event == "SessionStart");
    }
}

#[test]
fn the_project_and_the_store_are_found_as_trace_finds_them() {
    let scratch = Scratch::new();
    let project = || init(&scratch, "--dry-run").exits(0).json()["project"].take();
    assert_eq!(project(), "kiln");
    scratch.write(
        "kiln/CLAUDE.md",
        b"\xe9 The TRACE project name is below.\r\n**TRACE project name** : \"From Notes\"\r\n",
    );
    assert_eq!(project(), "from-notes");
    scratch.write("kiln/.claude/trace.project", "pinned\n");
    assert_eq!(project(), "pinned");
    scratch.write("kiln/.codex/config.toml", "[mcp_servers.log.env]\nTRACE_PROJECT = 'Of Codex'");
    assert_eq!(project(), "of-codex");

    scratch.write("store/kiln.json", kiln().to_string());
    let (whole, inside) = (scratch.path("store"), scratch.path("kiln/log"));
    for (given, kept) in [
        ("${CLAUDE_PROJECT_DIR}/log", "./log"),
        (inside.to_str().unwrap(), "./log"),
        ("${UNSET:-../store}", "../store"),
        ("$HOME/store", "~/store"),
        (whole.to_str().unwrap(), "~/store"),
    ] {
        let server =
            json!({"command": "trace-mcp", "env": {"TRACE_PROJECT": "Kiln Firing", "TRACE_SESSIONS_DIR": given}});
        scratch.write("kiln/.mcp.json", json!({"mcpServers": {"log": server}}).to_string());
        scratch.write("kiln/.proofpress/settings.json", "{}");
        init(&scratch, "").exits(0);
        assert_eq!(parsed(&scratch, "kiln/.proofpress/settings.json")["sessions"], kept);
    }
    assert_eq!(scratch.in_shell("cd kiln", "evidence import").exits(0).json()["events_added"], 18);
}

#[test]
fn the_hosts_own_files_in_the_home_folder_are_left_alone() {
    let scratch = Scratch::new();
    scratch.write(".codex/config.toml", "");
    assert_eq!(scratch.ask("init")["hosts"], json!([]));
}
