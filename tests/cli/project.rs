//! Where a project's ledger and settings are, in and out of Git.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::*;

const IN_GIT: &str = ".git/proofpress/ledger.db";
const OTHER_TEAM: &str = r#"{"team": "sha256:0000000000000000000000000000000000000000000000000000000000000001"}"#;

impl Scratch {
    pub fn run_in(&self, folder: &str, command: &str) -> Run {
        self.command(command).current_dir(self.path(folder)).output().unwrap().into()
    }

    fn entries_in(&self, folder: &str) -> u64 {
        self.run_in(folder, "ledger verify").exits(0).json()["entries"].as_u64().unwrap()
    }
}

#[test]
fn the_first_write_moves_the_ledger_and_its_key_beyond_git_clean() {
    let scratch = Scratch::with_kiln();
    let (claim, key) = (scratch.propose("Cool slowly", &[3], ""), scratch.run("ledger public-key").exits(0).stdout);
    let scratch = scratch.with_repository();
    for reading in ["context", "status", "evidence import in.json --dry-run", "ledger public-key"] {
        scratch.run(reading).exits(0);
        assert!(!scratch.path(IN_GIT).exists(), "{reading}");
    }
    scratch.admit(&claim).exits(0);
    scratch.git("clean -xdff");
    assert_eq!(scratch.governed(), [claim]);
    for flags in ["", "--ledger .proofpress/ledger.db --key .proofpress/ledger.key"] {
        assert_eq!(scratch.run(&format!("ledger public-key {flags}")).exits(0).stdout, key);
    }
    assert!(!scratch.path(".proofpress").exists());
}

#[test]
fn commands_that_race_the_move_lose_nothing() {
    for _ in 0..5 {
        let scratch = Scratch::with_kiln().with_repository();
        let commands = (0..4).flat_map(|number| {
            scratch.write(&format!("{number}.json"), long_session(&format!("s{number}"), 3).to_string());
            [format!("evidence import {number}.json"), "ledger verify".into(), "ledger public-key".into()]
        });
        let start =
            |line: String| scratch.command(&line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let running: Vec<_> = commands.collect::<Vec<_>>().into_iter().map(start).collect();
        let runs: Vec<_> = running.into_iter().map(|run| Run::from(run.wait_with_output().unwrap()).exits(0)).collect();
        let key = scratch.run("ledger public-key").exits(0).stdout;
        assert!(runs.iter().skip(2).step_by(3).all(|run| run.stdout == key));
        assert_eq!((scratch.entries_in(""), scratch.path(".proofpress/ledger.db").exists()), (18 + 4 * 6, false));
    }
}

#[test]
fn a_restored_backup_is_used_once_the_other_ledger_is_moved_aside() {
    let scratch = Scratch::new().with_repository();
    scratch.import(&kiln(), "").exits(0);
    scratch.run("ledger backup copy").exits(0);
    scratch.import(&orchard(), "").exits(0);
    fs::rename(scratch.path("copy"), scratch.path(".proofpress")).unwrap();
    scratch.run("context").exits(1).says(IN_GIT).says(".proofpress/ledger.db");
    scratch.import(&long_session("long", 1), "").exits(1);
    fs::rename(scratch.path(IN_GIT), scratch.path("aside.db")).unwrap();
    scratch.import(&long_session("long", 1), "").exits(0);
    assert_eq!(scratch.ask(&format!("ledger verify --ledger {IN_GIT}"))["entries"], 20);
}

#[test]
fn worktrees_share_the_ledger_and_obey_their_own_settings() {
    let scratch = Scratch::new().with_repository();
    scratch.write("in.json", kiln().to_string());
    scratch.write("app/src/notes.txt", "");
    for step in ["add app", "commit -m Start", "worktree add task"] {
        scratch.git(step);
    }
    scratch.write("app/.proofpress/settings.json", OTHER_TEAM);
    scratch.run_in("task/app/src", "evidence import ~/in.json").exits(0);
    assert_eq!(["app", "task/app"].map(|folder| scratch.entries_in(folder)), [18, 18]);
    scratch.run_in("task/app", "context").exits(5);

    scratch.write("task/app/.proofpress/settings.json", "{}");
    for ledger in ["", "--ledger .proofpress/ledger.db", "--ledger ~/.git/proofpress/app/ledger.db"] {
        scratch.run_in("task/app", &format!("context {ledger}")).exits(0);
        scratch.run_in("app", &format!("context {ledger}")).exits(5);
    }
}

#[test]
fn a_link_to_the_ledger_follows_it_and_keeps_its_settings() {
    let scratch = Scratch::with_kiln().with_repository();
    symlink(".proofpress/ledger.db", scratch.path("link.db")).unwrap();
    scratch.import(&orchard(), "").exits(0);
    assert_eq!(scratch.ask("ledger verify --ledger link.db")["entries"], 28);
    scratch.write(".proofpress/settings.json", OTHER_TEAM);
    scratch.run("context --ledger link.db").exits(5);
}

#[test]
fn a_project_that_has_moved_is_told_how_to_take_its_ledger_over_and_makes_none_until_init() {
    let scratch = Scratch::new().with_repository();
    for project in ["app", "old name"] {
        scratch.write(&format!("{project}/.proofpress/settings.json"), "{}");
        scratch.write("in.json", kiln().to_string());
        scratch.run_in(project, "evidence import ~/in.json").exits(0);
    }
    scratch.git("-C app init --quiet");
    fs::rename(scratch.path("old name"), scratch.path("new name")).unwrap();
    let status = scratch.run_in("new name", "status").exits(0).json();
    assert_eq!(column(&status["attention"], "code"), ["ledger_moved", "orphaned_ledger"]);

    scratch.write("other/.proofpress/settings.json", "{}");
    scratch.run_in("other", "evidence import ~/in.json").exits(1);
    scratch.run_in("other", "init").exits(0);
    assert_eq!(scratch.entries_in("other"), 0);

    for project in ["app", "new name"] {
        assert!(scratch.run_in(project, "hook session-start").stdout.contains("ledger_moved"));
        let refusal = scratch.run_in(project, "evidence import ~/in.json").exits(1).stderr;
        assert!(scratch.program("sh").args(["-c", refusal.split('`').nth(1).unwrap()]).status().unwrap().success());
        assert_eq!(scratch.entries_in(project), 18);
    }
}

#[test]
fn a_first_import_from_a_folder_below_is_the_repositorys() {
    let scratch = Scratch::new();
    scratch.write("work/src/in.json", kiln().to_string());
    scratch.git("-C work init --quiet");
    scratch.run_in("work/src", "evidence import in.json").exits(0);
    assert_eq!(scratch.entries_in("work"), 18);
}

#[test]
fn a_ledger_that_came_with_a_checkout_is_neither_read_nor_moved() {
    let theirs = Scratch::with_kiln();
    let arrivals: [&dyn Fn(&Scratch); 3] = [
        &|ours| ours.commit_file(".proofpress/ledger.db", fs::read(theirs.ledger()).unwrap()),
        &|ours| symlink(theirs.path(".proofpress"), ours.path(".proofpress")).unwrap(),
        &|ours| {
            ours.write(".proofpress/settings.json", "{}");
            symlink(theirs.ledger(), ours.path(".proofpress/ledger.db")).unwrap();
        },
    ];
    for arrive in arrivals {
        let ours = Scratch::new().with_repository();
        arrive(&ours);
        assert_eq!(ours.run("evidence list").exits(1).json()["error"]["code"], "foreign_ledger");
        ours.import(&orchard(), "").exits(1);
        assert!(!ours.path(IN_GIT).exists() && ours.path(".proofpress/ledger.db").exists());
    }
}
