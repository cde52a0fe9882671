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
    assert!(contents() == before);
}

#[test]
fn a_newer_format_is_refused() {
    let scratch = Scratch::with_kiln();
    scratch.tamper("PRAGMA user_version = 2");
    scratch.run("evidence list").exits(1).says("upgrade proofpress");
    scratch.import(&orchard(), "").exits(1).says("format 2");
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
