//! Claims that follow the code.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::secrets::token;
use crate::support::*;
use crate::sync::Shared;

const SCHEDULE: &str = "class Glaze:\n\n    PEAK = 1220\n    RATE = 60\n";
const FILE: &str = "src/schedule.py";
const PROPOSE: &str = "propose --title Peak --statement Hot --scope kiln --evidence trace:kiln-0412#evt_004";

impl Scratch {
    fn with_code() -> Self {
        let scratch = Self::new();
        scratch.run_git("init -q");
        scratch.import(&kiln(), "").exits(0);
        scratch.commit_file(FILE, SCHEDULE);
        scratch
    }

    pub fn commit_file(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(name, content);
        self.run_git(&format!("add '{name}'"));
        self.run_git("commit -qm Change");
    }

    fn quoting(&self, lines: &str) -> String {
        let claim = self.propose(lines, &[3], &format!("--quote {lines}"));
        self.admit(&claim).exits(0);
        claim
    }
}

#[test]
fn a_claim_is_out_of_context_exactly_while_its_lines_are_gone() {
    let scratch = Scratch::with_code();
    let claim = scratch.quoting("src/schedule.py:3-4");
    for (content, holds) in [
        (&b"# caf\xe9\r\nclass Firing:\r\n\tPEAK  =\t1220\r\n\r\n\tRATE = 60"[..], true),
        (b"PEAK = 1220\nRATE = 600\n", false),
        (b"# PEAK = 1220\nRATE = 60\n", false),
        (b"PEAK = 1220\nHOLD = 5\nRATE = 60\n", false),
        (SCHEDULE.as_bytes(), true),
    ] {
        scratch.write(FILE, content);
        assert_eq!(scratch.governed().contains(&claim), holds, "{}", content.escape_ascii());
    }
    fs::remove_file(scratch.path(FILE)).unwrap();
    let context = scratch.ask("context");
    assert_eq!(column(&context["blocked"], "reason"), ["unresolved"]);
    assert!(!context.to_string().contains("schedule"), "a path is part of the claim's text");
    scratch.admit(&claim).exits(5).says("quotes_current fails");
}

#[test]
fn a_file_is_named_from_the_current_folder_and_stored_from_the_projects() {
    let scratch = Scratch::with_code();
    scratch.commit_file("a:b [1].txt", "\u{feff}one\r\ntwo\r\n");
    let whole = scratch.path(FILE);
    let flags = format!("--quote schedule.py:3 --quote '../a:b [1].txt:1-2' --quote {}:3-3", whole.display());
    assert_eq!(
        scratch.run_in("src", &format!("{PROPOSE} {flags}")).exits(0).json()["claim"]["quotes"],
        json!([{"path": "a:b [1].txt", "text": "one\ntwo"}, {"path": FILE, "text": "    PEAK = 1220"}])
    );
}

#[test]
fn a_bad_quote_or_pattern_is_refused_with_its_cause_and_nothing_is_written() {
    let scratch = Scratch::with_code();
    scratch.write(".env", "PRIVATE\n");
    scratch.commit_file("token.py", format!("KEY = '{}'\n", token()));
    scratch.commit_file("image", b"PRIVATE\0\n");
    scratch.commit_file("latin", b"PRIVATE \xe9\n");
    scratch.commit_file("long", "x".repeat(4001));
    scratch.commit_file("many", "x\n".repeat(11));
    scratch.commit_file("id", format!("-----BEGIN OPENSSH {0} KEY-----\n{0}\n", "PRIVATE"));
    symlink(".env", scratch.path("link")).unwrap();
    symlink("src", scratch.path("folder")).unwrap();
    fs::hard_link(scratch.ledger(), scratch.path("alias")).unwrap();
    scratch.run_git("add link folder alias");
    let repeated = |flag: &str, count| (1..=count).map(|n| format!("{flag}{n}")).collect::<Vec<_>>().join(" ");
    let before = scratch.export();
    for (flags, cause) in [
        ("--quote src/schedule.py", "FILE:FROM-TO"),
        ("--quote src/schedule.py:0", "counting from 1"),
        ("--quote src/schedule.py:4-3", "FILE:FROM-TO"),
        ("--quote src/schedule.py:2", "blank"),
        ("--quote src/schedule.py:4-5", "ends at line 4"),
        ("--quote src/none.py:1", "No such file"),
        ("--quote src:1", "not a regular file"),
        ("--quote ../other:1", "below the project's folder"),
        ("--quote .env:1", "does not track"),
        ("--quote .git/HEAD:1", "Git's own"),
        ("--quote link:1", "link"),
        ("--quote folder/schedule.py:1", "link"),
        ("--quote alias:1", "ledger's own"),
        ("--quote image:1", "not a text file"),
        ("--quote latin:1", "not a text file"),
        ("--quote id:2", "private key"),
        ("--quote long:1", "4,000 bytes"),
        ("--quote token.py:1", "holds a secret"),
        (&repeated("--quote many:", 11), "at most 10"),
        (&repeated("--path p", 21), "at most 20"),
        ("--path ' '", "blank"),
        ("--path '!src'", "leave files out"),
        ("--path '#src'", "comment"),
        ("--path ../src", "match nothing"),
        ("--path 'src/[a'", "unclosed"),
    ] {
        let run = scratch.run(&format!("{PROPOSE} {flags}")).exits(3).says(cause);
        assert!(!run.stderr.contains("PRIVATE") && !run.stderr.contains(&token()), "{run:#?}");
    }
    assert_eq!(scratch.export(), before);
}

#[test]
fn without_git_any_text_file_can_be_quoted_but_never_the_ledgers_key() {
    let scratch = Scratch::with_kiln();
    scratch.write(FILE, SCHEDULE);
    scratch.run("ledger checkpoint").exits(0);
    scratch.quoting("src/schedule.py:3");
    fs::hard_link(scratch.path(".proofpress/ledger.key"), scratch.path("alias")).unwrap();
    for file in [".proofpress/ledger.key", ".proofpress/ledger.db", "alias"] {
        scratch.run(&format!("{PROPOSE} --quote {file}:1")).exits(3).says("ledger's own");
    }
}

#[test]
fn a_file_that_has_become_a_link_or_a_pipe_fails_the_check_unread() {
    let scratch = Scratch::with_code();
    let claim = scratch.quoting("src/schedule.py:3");
    fs::rename(scratch.path("src"), scratch.path("moved")).unwrap();
    symlink("moved", scratch.path("src")).unwrap();
    assert_eq!(scratch.state(&claim), "unresolved");
    fs::remove_file(scratch.path("src")).unwrap();
    fs::create_dir(scratch.path("src")).unwrap();
    assert!(scratch.program("mkfifo").arg(FILE).status().unwrap().success());
    assert_eq!(scratch.state(&claim), "unresolved");
}

#[test]
fn judging_runs_no_other_program() {
    let scratch = Scratch::with_code();
    let claim = scratch.quoting("src/schedule.py:3");
    let context = Run::from(scratch.command("context").env("PATH", "").output().unwrap()).exits(0).json();
    assert_eq!(column(&context["governed_context"], "id"), [claim]);
}

#[test]
fn a_reviewer_sees_what_a_tracked_file_says_now_with_secrets_masked() {
    let scratch = Scratch::with_code();
    let show = format!("claims show {}", scratch.quoting("src/schedule.py:3"));
    scratch.write(FILE, format!("# Raised.\n{}", SCHEDULE.replace("1220", &format!("1240 # {}", token()))));
    let text = scratch.run(&format!("{show} --format text")).exits(0).stdout;
    assert!(text.contains("PEAK = 1220") && text.contains("src/schedule.py:4-4"), "{text}");
    assert!(text.contains("PEAK = 1240") && !text.contains(&token()), "{text}");
    scratch.run_git("rm -qf --cached src/schedule.py");
    let changed = json!([{"number": 1, "path": FILE, "text": "    PEAK = 1220", "closest": null}]);
    assert_eq!(scratch.ask(&show)["changed_quotes"], changed);
}

#[test]
fn a_claim_covers_the_files_that_it_quotes_or_that_git_would_match() {
    let scratch = Scratch::with_code();
    let id = scratch.propose("Peak", &[3], "--quote src/schedule.py:3 --path '*.toml' --path /docs --path 'a/*.rs'");
    scratch.admit(&id).exits(0);
    let files = [FILE, "deep/x.toml", "docs/b/c.md", "a/b.rs", "a/b/c.rs", "src/docs/c.md", "/x.toml"];
    assert_eq!(
        files.map(|file| scratch.ask(&format!("hook try --file {file}"))["claims"] != json!([])),
        [true, true, true, true, false, false, false]
    );
}

#[test]
fn a_change_answers_only_for_the_claims_that_it_broke_even_in_a_subfolder() {
    let scratch = Scratch::new();
    scratch.run_git("init -q");
    scratch.run("claims check").exits(1).says("no ledger");
    scratch.write("app/.proofpress/settings.json", "{}");
    scratch.write("app/kiln.json", kiln().to_string());
    scratch.commit_file("app/schedule.py", SCHEDULE);
    let ask = |arguments: &str, code| scratch.run_in("app", arguments).exits(code).json();
    ask("evidence import kiln.json", 0);
    let [peak, rate, _waiting] = ["3", "4", "3-4"].map(|lines| {
        ask(&format!("{PROPOSE} --quote schedule.py:{lines}"), 0)["claim"]["id"].as_str().unwrap().to_owned()
    });
    ask(&format!("review {peak} {rate} --admit --reviewer human:lead"), 0);
    assert_eq!(ask("claims check", 0), json!({"ok": true, "broken": [], "touched": []}));

    scratch.commit_file("app/schedule.py", SCHEDULE.replace("1220", "1240"));
    scratch.commit_file("app/schedule.py", "");
    assert_eq!(column(&ask("claims check", 5)["broken"], "id"), [&peak, &rate]);
    assert_eq!(
        ask("claims check --base HEAD~", 5)["broken"],
        json!([{"id": rate, "title": "Peak", "path": "schedule.py"}])
    );
    ask("claims check --base HEAD", 0);
    for revision in ["nowhere", "HEAD~2..HEAD", "^HEAD", "--all", "HEAD^{tree}", ""] {
        ask(&format!("claims check --base={revision}"), 3);
    }
}

#[test]
fn the_manuals_job_fails_the_pull_request_that_makes_a_claim_false() {
    let shared = Shared::new();
    let lead = &shared.lead;
    lead.run_git("add -f .proofpress/settings.json");
    lead.commit_file(FILE, SCHEDULE);
    let claim = lead.propose("Peak", &[3], "--quote src/schedule.py:3");
    lead.sign("lead", &format!("review {claim} --admit")).exits(0).says("PEAK = 1220");
    lead.run("sync").exits(0);
    lead.run_git("push -q origin HEAD:refs/heads/main");

    let page = fs::read_to_string(in_project("docs/upkeep.md")).unwrap();
    let job = page.split("run: |\n").nth(1).unwrap().split("  waiting:").next().unwrap();
    let script = format!("proofpress() {{ \"$0\" \"$@\"; }}\n{job}");
    let pull_request = |content: &str| {
        lead.commit_file(FILE, content);
        lead.run_git("push -q origin HEAD:refs/pull/1/head");
        let runner = Scratch::new();
        let remote = format!("remote add origin file://{}", shared.remote().display());
        for arguments in ["init -q", &remote, "fetch -q --depth=2 origin refs/pull/1/head", "checkout -q FETCH_HEAD"] {
            runner.run_git(arguments);
        }
        let mut shell = runner.program("sh");
        shell.env("PROOFPRESS_TEAM", lead.ask("team show")["head"].as_str().unwrap());
        shell.env("GITHUB_STEP_SUMMARY", "/dev/stdout");
        Run::from(shell.args(["-ec", &script, env!("CARGO_BIN_EXE_proofpress")]).output().unwrap())
    };
    pull_request(&SCHEDULE.replace("60", "80")).exits(0);
    pull_request(&SCHEDULE.replace("1220", "1240")).exits(5).says(&claim);
    lead.sign("lead", &format!("amend {claim} --quote src/schedule.py:3")).exits(0).says("stay in force");
    lead.run("sync").exits(0);
    pull_request("PEAK = 1240\n").exits(0);
}

#[test]
fn what_git_keeps_from_the_repository_and_lines_that_stand_twice_are_not_quoted() {
    let scratch = Scratch::with_code();
    scratch.commit_file(".gitattributes", "sealed filter=crypt\n");
    for name in ["sealed", "skipped", "assumed"] {
        scratch.commit_file(name, "Private\n");
    }
    scratch.run_git("update-index --skip-worktree skipped");
    scratch.run_git("update-index --assume-unchanged assumed");
    for name in ["sealed", "skipped", "assumed"] {
        scratch.run(&format!("{PROPOSE} --quote {name}:1")).exits(3).says("keeps its text from the repository");
    }
    scratch.commit_file("twice", "[a]\nx = 1\n[b]\n\n  x  = 1\n");
    scratch.run(&format!("{PROPOSE} --quote twice:2")).exits(3).says("at line 5 too");
    scratch.run(&format!("{PROPOSE} --quote twice:4-5")).exits(3).says("at line 2 too");
    scratch.run(&format!("{PROPOSE} --quote twice:3-5")).exits(0);
}

#[test]
fn a_file_that_a_sparse_checkout_leaves_out_holds_and_a_deleted_one_does_not() {
    let scratch = Scratch::with_code();
    scratch.commit_file("web/page.js", "a\n");
    let (left_out, _) = (scratch.quoting("src/schedule.py:3"), scratch.quoting("web/page.js:1"));
    scratch.run_git("sparse-checkout set web");
    fs::remove_file(scratch.path("web/page.js")).unwrap();
    assert_eq!((scratch.path(FILE).exists(), scratch.governed()), (false, vec![left_out]));
}
