//! The claims that come with a file, and those that every agent gets.

use serde_json::{Value, json};

use crate::support::*;

impl Scratch {
    pub fn approve_with(&self, title: &str, statement: &str, flags: &str) -> String {
        let cited = "--scope kiln --evidence trace:kiln-0412#evt_004";
        let proposed = self.ask(&format!("propose --title {title} --statement '{statement}' {cited} {flags}"));
        let id = proposed["claim"]["id"].as_str().unwrap();
        self.admit(id).exits(0);
        id.into()
    }

    /// The titles that a tool call brings to a new session.
    fn brought_by(&self, input: &Value) -> Vec<String> {
        let told = self.event("PostToolUse", json!({"session_id": null, "tool_input": input})).agent;
        told.lines().filter_map(|line| line.strip_prefix("Title: ")).map(Into::into).collect()
    }
}

#[test]
fn a_file_brings_its_claims_however_a_tool_names_it() {
    let scratch = Scratch::with_project();
    for file in ["src/pure/app.py", "Makefile", "my notes/plan.txt"] {
        scratch.write(file, "x = 1\n");
    }
    let patterns = [
        ("Pure", "src/pure/"),
        ("Sql", "*.sql"),
        ("Make", "/Makefile"),
        ("Notes", "my notes/**"),
        ("Class", "v[0-9/]/api"),
    ];
    for (title, pattern) in patterns {
        scratch.approve_with(title, "It holds.", &format!("--path '{pattern}'"));
    }
    let content = (0..3000).map(|line| format!("+See {line}.sql\n")).collect::<Vec<_>>().concat();
    let elsewhere = Scratch::new();
    std::os::unix::fs::symlink(scratch.path(""), elsewhere.path("link")).unwrap();
    for (input, titles) in [
        (json!({"file_path": scratch.path("src/pure/new.py")}), "Pure"),
        (json!({"file_path": elsewhere.path("link/src/pure/app.py")}), "Pure"),
        (json!({"file_path": elsewhere.path("src/pure/app.py")}), ""),
        (json!({"path": "src/pure"}), "Pure"),
        (json!({"file_path": "src/app.py", "content": "See src/pure/app.py"}), ""),
        (json!({"command": "grep -n x ./src/../src/pure/app.py>db/out.sql; cat Makefile"}), "Sql Pure Make"),
        (json!({"command": ["bash", "-c", "cd src && cat pure/app.py Makefile"]}), "Pure"),
        (json!({"cmd": "cat app.py", "workdir": scratch.path("src/pure")}), "Pure"),
        (json!({"command": "cat \"my notes/plan.txt\""}), "Notes"),
        (json!({"command": "*** Begin Patch\n*** Add File: my notes/new.txt\n+x"}), "Notes"),
        (json!({"patch": format!("*** Add File: a.md\n{content}*** Delete File: Makefile")}), "Make"),
        (json!("--- a/Makefile\n+++ b/v2/api/get.rs"), "Make Class"),
        (json!({"command": "echo pure sql"}), ""),
    ] {
        assert_eq!(scratch.brought_by(&input).join(" "), titles, "{input}");
    }
    assert!(scratch.prompt("Look at @src/pure/app.py, please.").contains("Title: Pure"));
    assert_eq!(column(&scratch.ask("context --task 'make the notes in a.sql'")["governed_context"], "title")[0], "Sql");
}

#[test]
fn a_quoted_claim_comes_with_its_file_and_goes_with_its_lines() {
    let scratch = Scratch::with_project();
    scratch.write("limits.py", "RETRIES = 5\n");
    let claim = scratch.approve_with("Retries", "Five tries are enough.", "--quote limits.py:1");
    let touch = || scratch.event("PostToolUse", json!({"tool_input": {"file_path": "limits.py"}})).agent;
    assert!(touch().contains("Five tries"));
    assert_eq!(touch(), "");
    scratch.write("limits.py", "RETRIES = 50\n");
    let told = touch();
    assert!(told.contains(&format!("{claim} is now `unresolved`")) && !told.contains("Five tries"), "{told}");
    scratch.write("limits.py", "RETRIES = 5\n");
    assert!(touch().contains("Five tries"));
    scratch.write("limits.py", "");
    assert!(scratch.event("SessionStart", json!({"session_id": "two"})).person.contains("1 admitted claim has left"));
}

#[test]
fn what_does_not_fit_comes_with_the_next_events() {
    let scratch = Scratch::with_project();
    let long = |word: &str| format!("{word} ").repeat(3000 / (word.len() + 1));
    let huge = scratch.approve_with("Huge", &"x".repeat(9000), "--always");
    for title in ["First", "Second", "Third"] {
        scratch.approve_with(title, &long(title), "--always");
        scratch.approve_with(&format!("{title}File"), &long(&format!("{title}File")), "--path *.py");
    }
    let start = scratch.start().agent;
    assert!(
        start.contains("Third Third") && start.contains("Second Second") && !start.contains("First First"),
        "{start}"
    );
    assert!(start.contains(&format!("{huge}\n\n```\nTitle: Huge\n```")) && !start.contains("xxx"));
    assert!(scratch.event("PostToolUse", json!({"tool_input": {"file_path": "a.py"}})).agent.contains("First First"));
    let rest = [(); 4].map(|()| scratch.prompt("Go on").matches("File\n").count());
    assert_eq!(rest, [2, 0, 0, 0]);
    scratch.approve_with("Late", "Never publish from a laptop.", "--always");
    assert!(scratch.prompt("Go on").contains("Never publish"));
}
