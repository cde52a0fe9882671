//! The ledger's own files: never an input or an output, and safe to back up and restore.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::*;

#[test]
fn the_ledger_is_not_opened_as_input_under_any_name() {
    let scratch = Scratch::with_kiln();
    fs::create_dir(scratch.path("store")).unwrap();
    fs::hard_link(scratch.ledger(), scratch.path("store/hard.json")).unwrap();
    symlink(scratch.ledger(), scratch.path("soft")).unwrap();
    for path in [".proofpress/ledger.db", "store", "soft", "-"] {
        let mut command = scratch.command(&format!("evidence import in.json {path}"));
        let run = Run::from(command.stdin(File::open(scratch.ledger()).unwrap()).output().unwrap());
        assert_eq!(run.exits(3).json()["files"][1]["problems"][0]["code"], "ledger_as_input", "{path}");
    }
    scratch.run("ledger checkpoint --key soft").exits(3).says("the ledger itself");
    symlink(scratch.ledger(), scratch.path(".proofpress/policy.json")).unwrap();
    scratch.run("context").exits(3).says("the ledger itself");
}

#[test]
fn an_output_replaces_nothing_of_value() {
    let scratch = Scratch::with_kiln();
    scratch.run("ledger checkpoint").exits(0);
    fs::hard_link(scratch.ledger(), scratch.path("hard.html")).unwrap();
    scratch.write("wide.txt", [0xff, 0xfe, b' ', 0, b'{', 0]);
    let own = ["ledger.db", "ledger.db-journal", "ledger.key", "policy.json", "settings.json", ".gitignore"];
    for name in own.map(|name| format!(".proofpress/{name}")).iter().map(String::as_str).chain([
        "in.json",
        "hard.html",
        "wide.txt",
    ]) {
        let before = fs::read(scratch.path(name)).ok();
        scratch.run(&format!("report --output {name}")).exits(1).says("name another file");
        assert!(fs::read(scratch.path(name)).ok() == before, "{name}");
    }
}

#[test]
fn a_report_that_fails_leaves_the_old_one() {
    let scratch = Scratch::with_kiln();
    scratch.write("out/report.html", "The old report");
    scratch.in_shell("trap '' XFSZ; ulimit -f 4", "report --output out/report.html").exits(1);
    assert_eq!(fs::read_to_string(scratch.path("out/report.html")).unwrap(), "The old report");
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 1);
}

#[test]
fn a_pipe_in_place_of_a_file_is_refused_at_once() {
    let scratch = Scratch::with_kiln();
    for (name, command) in [
        ("pipe", "context --ledger pipe"),
        (".proofpress/policy.json", "context"),
        (".proofpress/ledger.key", "ledger checkpoint"),
    ] {
        assert!(scratch.program("mkfifo").arg(name).status().unwrap().success());
        scratch.run(command).exits(1).says("not a regular file");
    }
}

#[test]
fn the_umask_decides_no_mode_of_the_ledgers_files() {
    for umask in ["000", "277", "777"] {
        let scratch = Scratch::new();
        scratch.write("in.json", kiln().to_string());
        for command in ["evidence import in.json", "ledger checkpoint"] {
            scratch.in_shell(&format!("umask {umask}"), command).exits(0);
        }
        let modes = ["", "ledger.db", "ledger.key"]
            .map(|name| scratch.path(".proofpress").join(name).metadata().unwrap().mode() & 0o777);
        assert_eq!(modes, [0o700, 0o600, 0o600], "{umask}");
    }
}

#[test]
fn a_lost_key_is_replaced_only_on_request() {
    let (scratch, key) = (Scratch::with_kiln(), ".proofpress/ledger.key");
    // What a kill during the first use leaves.
    scratch.write(key, "");
    let first = scratch.run("ledger public-key").exits(0).stdout;
    scratch.write(key, "");
    scratch.run("ledger public-key").exits(1).says("is lost");
    fs::remove_file(scratch.path(key)).unwrap();
    scratch.run("ledger checkpoint").exits(1).says("is lost");
    let second = scratch.run(&format!("ledger public-key --key {key}")).exits(0).says("made a new signing key").stdout;
    assert!(first != second && second == scratch.run("ledger public-key").exits(0).stdout);
}

#[test]
fn a_backup_holds_neither_the_text_of_free_pages_nor_a_page_that_has_no_owner() {
    let scratch = Scratch::with_kiln();
    scratch.tamper(
        "PRAGMA secure_delete = OFF; CREATE TABLE spare AS SELECT 'a leftover' || hex(zeroblob(9000)) || 'a leftover';
         CREATE INDEX lost ON head (size); DROP TABLE spare;
         PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE name = 'lost'",
    );
    assert!(scratch.stores("a leftover"));
    scratch.run("ledger verify").exits(5).says("never used");
    scratch.run("ledger backup copy").exits(0);
    assert!(!String::from_utf8_lossy(&fs::read(scratch.path("copy/ledger.db")).unwrap()).contains("a leftover"));
}

#[test]
fn a_backup_takes_the_place_of_the_original() {
    let scratch = Scratch::with_kiln();
    scratch.write(".proofpress/policy.json", r#"{"version": 2}"#);
    let claim = scratch.propose("Cool slowly", &[3], "");
    scratch.admit(&claim).exits(0);
    let checkpoint = scratch.run("ledger checkpoint").exits(0).stdout;
    assert_eq!(scratch.ask("ledger backup old/copy"), scratch.ask("ledger verify"));
    scratch.run("ledger backup old/copy").exits(1).says("exists already");

    scratch.tamper("DELETE FROM entries WHERE position = 2");
    scratch.run("ledger backup old/damaged").exits(5);
    assert_eq!(fs::read_dir(scratch.path("old")).unwrap().count(), 1);
    fs::remove_dir_all(scratch.path(".proofpress")).unwrap();
    fs::rename(scratch.path("old/copy"), scratch.path(".proofpress")).unwrap();
    assert_eq!((scratch.governed(), scratch.run("ledger checkpoint").exits(0).stdout), (vec![claim], checkpoint));
}

#[test]
fn a_folder_that_was_restored_by_hand_gets_its_ignore_rules_back() {
    let scratch = Scratch::with_kiln();
    scratch.run("ledger checkpoint").exits(0);
    scratch.write("new.json", orchard().to_string());
    for command in ["ledger public-key", "evidence import new.json"] {
        fs::remove_file(scratch.path(".proofpress/.gitignore")).unwrap();
        scratch.run(command).exits(0);
        assert!(scratch.path(".proofpress/.gitignore").exists(), "{command}");
    }
}
