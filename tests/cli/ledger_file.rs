//! Where the ledger is, and what is done with a file that is not as it should be.

use std::fs;

use crate::support::*;

#[test]
fn the_nearest_ledger_is_used_unless_one_is_named() {
    let scratch = Scratch::with_kiln();
    scratch.write("below/notes.txt", "");
    let count =
        |command: &mut std::process::Command| Run::from(command.output().unwrap()).exits(0).stdout.lines().count();
    assert_eq!(count(scratch.command("ledger export").current_dir(scratch.path("below"))), 18);
    for name in ["new/folder/a?b#c%41.db", ":memory:"] {
        scratch.import(&orchard(), &format!("--ledger '{name}'")).exits(0);
        assert!(scratch.path(name).is_file());
        assert_eq!(count(scratch.command("ledger export").env("PROOFPRESS_LEDGER", name)), 10);
    }
    scratch.run("ledger export --ledger typo.db").exits(1).says("typo.db");
    assert!(Scratch::new().export().is_empty());
}

#[cfg(unix)]
#[test]
fn at_rest_the_ledger_is_one_private_file_that_git_ignores() {
    use std::os::unix::fs::MetadataExt;
    let scratch = Scratch::with_kiln();
    assert_eq!(fs::read_dir(scratch.path(".proofpress")).unwrap().count(), 2);
    assert_eq!(scratch.ledger().metadata().unwrap().mode() & 0o777, 0o600);
    assert!(fs::read_to_string(scratch.path(".proofpress/.gitignore")).unwrap().lines().any(|line| line == "*"));
}

#[test]
fn another_programs_file_is_left_untouched() {
    let scratch = Scratch::new();
    scratch.write("other/empty", "");
    scratch.write("other/notes", "Someone's notes");
    // Its log is left unmerged, as after a crash: opening it in earnest would merge it.
    let theirs = rusqlite::Connection::open(scratch.path("other/theirs")).unwrap();
    theirs.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    theirs.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)").unwrap();
    drop(theirs);
    let contents = || {
        let paths = fs::read_dir(scratch.path("other")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect::<std::collections::BTreeMap<_, _>>()
    };
    let before = contents();
    for name in ["empty", "notes", "theirs"] {
        scratch.import(&kiln(), &format!("--ledger other/{name}")).exits(1).says("not a Proofpress ledger");
    }
    scratch.import(&kiln(), "--ledger other").exits(1).says("is a folder");
    assert!(contents() == before);
}

#[test]
fn a_newer_format_is_refused() {
    let scratch = Scratch::with_kiln();
    scratch.tamper("PRAGMA user_version = 5");
    scratch.run("evidence list").exits(1).says("upgrade proofpress");
    scratch.import(&orchard(), "").exits(1).says("format 5");
}

#[test]
fn triggers_refuse_changes() {
    let scratch = Scratch::with_kiln();
    for statement in ["UPDATE entries SET body = ''", "DELETE FROM entries", "DELETE FROM links"] {
        assert!(scratch.database().execute(statement, []).unwrap_err().to_string().contains("only grows"));
    }
}

#[test]
fn an_edited_record_is_not_shown() {
    let scratch = Scratch::with_kiln();
    scratch.tamper("UPDATE entries SET body = replace(body, 'quartz', 'DROPPED')");
    for command in ["evidence list", "evidence show trace:kiln-0412#evt_004", "ledger export"] {
        scratch.run(command).exits(1).says("entry 6");
    }
}

#[test]
fn a_held_lock_ends_in_a_message() {
    let scratch = Scratch::with_kiln();
    let holder = scratch.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let report = scratch.import(&orchard(), "--wait 0").exits(1).says("locked").json();
    assert_eq!((report["error"]["code"].as_str(), report["events_added"].as_u64()), (Some("ledger_locked"), Some(0)));
    assert_eq!(scratch.export().len(), 18);
}

#[test]
fn a_gitignore_that_was_there_keeps_its_rules_and_gains_ours() {
    let scratch = Scratch::new();
    scratch.write(".proofpress/.gitignore", "cache");
    scratch.import(&kiln(), "").exits(0);
    scratch.run("ledger checkpoint").exits(0);
    let ignore = fs::read_to_string(scratch.path(".proofpress/.gitignore")).unwrap();
    assert_eq!(
        ignore.lines().filter(|rule| !rule.starts_with('#')).collect::<Vec<_>>(),
        ["cache", "/ledger.db*", "/ledger.key"]
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_the_ledger_keeps_its_policy_and_key() {
    let scratch = Scratch::with_kiln();
    std::os::unix::fs::symlink(scratch.ledger(), scratch.path("link.db")).unwrap();
    let key = |flags| scratch.run(&format!("ledger public-key {flags}")).exits(0).stdout;
    assert_eq!(key("--ledger link.db"), key(""));

    let review = format!("review {} --admit --reviewer human:lead --ledger link.db", scratch.propose("A", &[3], ""));
    scratch.write("policy.json", r#"{"reviewers": []}"#);
    scratch.run(&review).exits(5).says("policy's reviewers");
    scratch.write(".proofpress/policy.json", r#"{"min_evidence": 2}"#);
    scratch.run(&review).exits(1).says("keep only one");
    fs::remove_file(scratch.path("policy.json")).unwrap();
    scratch.run(&review).exits(5).says("more evidence");
}
