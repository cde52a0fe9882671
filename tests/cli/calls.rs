//! Holds, refusals, reminders, each host's ways, and the record of deliveries.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const TAGS: &str = "A tag publishes a release.";

impl Scratch {
    fn hosted(&self, variable: &str, event: &Value) -> Value {
        self.write("event.json", event.to_string());
        let mut hook = self.command("hook event");
        hook.env(variable, self.path("")).stdin(fs::File::open(self.path("event.json")).unwrap());
        Run::from(hook.output().unwrap()).exits(0).stdout.parse().unwrap_or_default()
    }

    /// Why a call is denied, or nothing.
    fn before(&self, session: &str, tool: &str, input: &Value) -> String {
        let event =
            json!({"hook_event_name": "PreToolUse", "session_id": session, "tool_name": tool, "tool_input": input});
        let answer = self.hosted("CLAUDE_PROJECT_DIR", &event)["hookSpecificOutput"].take();
        assert!(answer.is_null() || answer["permissionDecision"] == "deny", "{answer}");
        answer["permissionDecisionReason"].as_str().unwrap_or_default().into()
    }

    fn before_shell(&self, line: &str) -> String {
        self.before("one", "Bash", &json!({"command": line}))
    }

    #[cfg(feature = "mcp")]
    fn deliveries(&self, flags: &str) -> Vec<String> {
        let all = self.ask(&format!("deliveries {flags}"))["deliveries"].take();
        column(&all, "session")
            .iter()
            .zip(column(&all, "how"))
            .map(|(session, how)| format!("{session} {how}"))
            .collect()
    }
}

#[test]
fn a_change_is_held_and_a_reading_is_not() {
    let scratch = Scratch::with_project();
    scratch.write("pay/fee.py", "");
    scratch.approve_with("Money", "No floats.", "--path pay/");
    let shell = |line: &str| ("Bash", json!({"command": line}));
    let held = [
        ("Write", json!({"file_path": "pay/new"})),
        ("str_replace_editor", json!({"command": "insert", "path": "pay/fee.py"})),
        ("apply_patch", json!("*** Begin Patch\n*** Add File: pay/a b\n+x")),
        shell("git apply <<E\n--- a/pay/fee.py\n+++ b/pay/fee.py\nE"),
        shell("cd pay && cat fee.py > new"),
        shell("git -C pay rm fee.py"),
        shell("rm -r pay"),
        shell("python -c \"open('pay/fee.py', 'w')\""),
    ];
    let free = [
        ("str_replace_editor", json!({"command": "view", "path": "pay/fee.py"})),
        ("TodoWrite", json!({"todos": [{"activeForm": "Mend pay/fee.py"}]})),
        shell("cat pay/fee.py > notes.md"),
        shell("bash -lc 'cat pay/fee.py'"),
        shell("(cd pay && ls); touch notes.md"),
        shell("cat > notes.md <<E\npay/fee.py\nE"),
    ];
    for (number, (tool, input)) in held.iter().chain(&free).enumerate() {
        assert_eq!(
            scratch.before(&number.to_string(), tool, input).contains("No floats."),
            number < held.len(),
            "{input}"
        );
        assert_eq!(scratch.before(&number.to_string(), tool, input), "");
    }
}

#[test]
fn a_file_is_changed_through_a_glob_or_with_its_folder() {
    let scratch = Scratch::with_project();
    scratch.write("src/pay/fee.py", "");
    scratch.write("src/notes.md", "");
    scratch.approve_with("Money", "No floats.", "--path 'src/pay/*.py'");
    let held =
        ["sed -i s/a/b/ src/*/f??.py", "cd src && rm -rf pay", "git mv src lib", "rm -r s*", "black src/**/fee.*"];
    let free = ["cat src/*/fee.py", "rm src/*.md", "pytest src", "git add .", "mv notes.txt src", "rm -rf build ''"];
    for (number, line) in held.iter().chain(&free).enumerate() {
        let reason = scratch.before(&number.to_string(), "Bash", &json!({"command": line}));
        assert_eq!(reason.contains("No floats."), number < held.len(), "{line}");
    }
}

#[test]
fn full_folders_do_not_crowd_out_a_file_that_is_named_after_them() {
    let scratch = Scratch::with_project();
    (0..2250).for_each(|number| scratch.write(&format!("out{}/{number}", number % 9), ""));
    scratch.approve_with("Money", "No floats.", "--path fee.py");
    let line = "rm -r out0 out1 out2 out3 out4 out5 out6 out7 out8; touch fee.py";
    assert!(scratch.before_shell(line).contains("No floats."));
}

#[test]
fn no_call_is_held_twice_for_want_of_room_or_of_a_record() {
    let scratch = Scratch::with_project();
    for title in ["One", "Two", "Three"] {
        scratch.approve_with(title, &"x".repeat(5000), "--command make");
    }
    assert_eq!([(); 2].map(|()| scratch.before_shell("make").matches("## Claim").count()), [1, 0]);
    let after = || scratch.event("PostToolUse", json!({})).agent.matches("## Claim").count();
    assert_eq!([after(), after(), after()], [1, 1, 0]);

    let record = scratch.path(".proofpress/ledger.db.given");
    fs::remove_file(&record).and_then(|()| fs::create_dir(&record)).unwrap();
    assert_eq!(scratch.before_shell("make"), "");
    assert!(scratch.event("PostToolUse", json!({"tool_input": {"command": "make"}})).agent.contains("## Claim"));
    fs::remove_dir(&record).and_then(|()| fs::write(&record, "junk".repeat(100))).unwrap();
    assert_ne!(scratch.before_shell("make"), "");
}

#[test]
fn only_a_person_or_a_commit_lifts_a_refusal() {
    let scratch = Scratch::with_project();
    scratch.git("init -q");
    scratch.write("release.yml", "on: tag\n");
    let commit = || {
        ["add release.yml", "-c user.name=A -c user.email=a@example.org commit -qm Change"]
            .map(|step| scratch.git(step))
    };
    commit();
    let claim = scratch.approve_with("Tags", TAGS, "--forbid 'git push --tags' --quote release.yml:1");
    let refusal = || scratch.before_shell("make && git push origin --tags");
    assert!(refusal().contains(TAGS) && refusal().contains("only the user"));
    scratch.write("release.yml", "on: never\n");
    assert!(refusal().contains("a person must decide") && !refusal().contains(TAGS));
    commit();
    assert_eq!(refusal(), "");

    scratch.run(&format!("amend {claim} --no-quotes --reviewer human:lead")).exits(0);
    assert!(refusal().contains(TAGS));
    fs::write(scratch.library().path(), "not a ledger".repeat(100)).unwrap();
    assert_eq!(refusal(), "");
}

#[test]
fn a_claim_comes_again_after_fifty_calls() {
    let scratch = Scratch::with_project();
    scratch.approve_with("Tags", TAGS, "--command 'git tag'");
    scratch.approve_with("Branch", "Work on a branch.", "--always");
    scratch.start();
    for call in 1..=50 {
        assert_eq!(scratch.event("PostToolUse", json!({})).agent, "");
        if call >= 49 {
            assert_eq!(
                [scratch.before_shell("git tag v1").contains(TAGS), scratch.prompt("Go on").contains("a branch")],
                [call == 50; 2]
            );
        }
    }
}

#[test]
fn what_a_host_would_drop_is_still_owed() {
    let scratch = Scratch::with_project();
    scratch.approve_with("Money", "No floats.", "--path pay/");
    let gemini = |name: &str, mut keys: Value| {
        (keys["hook_event_name"], keys["session_id"]) = (name.into(), "one".into());
        scratch.hosted("GEMINI_PROJECT_DIR", &keys).to_string().contains("No floats.")
    };
    let failed = json!({"tool_input": {"file_path": "pay/a"}, "tool_response": {"error": {}}});
    for (name, keys) in [
        ("AfterTool", failed),
        ("SessionStart", json!({"source": "clear"})),
        ("PreCompress", json!({"trigger": "manual"})),
    ] {
        assert_eq!(
            [gemini(name, keys), gemini("BeforeAgent", json!({})), gemini("BeforeAgent", json!({}))],
            [false, true, false],
            "{name}"
        );
    }
    let answer = scratch.hosted("COPILOT_PROJECT_DIR", &json!({"hook_event_name": "SessionStart"}));
    assert!(answer["additionalContext"].as_str().unwrap().contains("No floats."));
}

#[test]
#[cfg(feature = "mcp")]
fn the_record_says_who_was_given_what() {
    let scratch = Scratch::with_project();
    let [tags, unused] = [("Tags", "git tag"), ("Other", "gauge")]
        .map(|(title, words)| scratch.approve_with(title, title, &format!("--command '{words}'")));
    assert_eq!(
        scratch.ask("hook try --command 'git tag'")["claims"],
        json!([{"id": tags, "title": "Tags", "how": "hold"}])
    );
    scratch.before_shell(&format!("git tag {DROPPED}"));
    assert_eq!(column(&scratch.ask("claims list --never-given")["claims"], "id"), [&unused]);
    assert_eq!(scratch.ask(&format!("claims show {tags}"))["given"]["sessions"], 1);

    let mut server = crate::mcp::Client::start(&scratch, "");
    let answer = server.ask("get_claim", &json!({"id": unused}));
    scratch.event(
        "PostToolUse",
        json!({"session_id": "two", "tool_name": "mcp__proofpress__proofpress_get_claim", "tool_response": answer}),
    );
    assert_eq!(scratch.ask(&format!("withdraw {unused} --note No --reviewer human:lead"))["sessions"], json!(["two"]));
    assert!(scratch.event("PostToolUse", json!({"session_id": "two"})).agent.contains("is now `withdrawn`"));
    assert_eq!(scratch.deliveries(""), ["one hold", "two mcp", "two notice"]);
    assert_eq!(scratch.deliveries(&format!("--claim {tags} --session one --since 2020-01-01")), ["one hold"]);
    assert!(
        !String::from_utf8_lossy(&fs::read(scratch.path(".proofpress/ledger.db.given")).unwrap()).contains(DROPPED)
    );
}
