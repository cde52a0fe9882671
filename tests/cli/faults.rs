//! Real faults during a write. The ignored tests need strace and user namespaces, and `.ci/run` runs them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use crate::erase::{LEAK, leaky};
use crate::released::{format_1, released};
use crate::support::*;
use crate::sync::Shared;

const BINARY: &str = env!("CARGO_BIN_EXE_proofpress");
const IMPORT: [&str; 4] = ["evidence", "import", "a.json", "b.json"];
const ENTRIES_ADDED: u64 = 2 * (150 + 5);

/// Two sessions about to be imported, into a ledger that holds the kiln session or into none.
fn stage(has_ledger: bool) -> Scratch {
    let scratch = if has_ledger { Scratch::with_kiln() } else { Scratch::new() };
    scratch.write("a.json", long_session("long", 150).to_string());
    scratch.write("b.json", orchard().to_string());
    scratch
}

/// The ledger holds all that it held and all that was reported, no part of anything else, and takes the import again.
#[track_caller]
fn assert_recovers(scratch: &Scratch, had_ledger: bool, run: &Run) {
    assert!(
        matches!(run.code, None | Some(0)) || run.code == Some(1) && run.stderr.contains("proofpress: error: "),
        "{run:#?}"
    );
    let before = if had_ledger { 18 } else { 0 };
    let entries = || scratch.ask("ledger verify")["entries"].as_u64().unwrap();
    let added = if had_ledger || scratch.ledger().exists() { entries() - before } else { 0 };
    let was_reported = run.code == Some(0) || run.stdout.contains(r#""imported""#);
    assert!(added == ENTRIES_ADDED || added == 0 && !was_reported, "{added} entries after {run:#?}");
    assert_eq!(scratch.ask(&IMPORT.join(" "))["events_added"], ENTRIES_ADDED - added);
    assert_eq!(entries(), before + ENTRIES_ADDED);
}

#[test]
fn a_write_that_kills_or_fails_part_way_loses_nothing() {
    // A write past the size limit raises a fatal signal, or fails if that is ignored. The limit is in blocks of 512.
    for (had_ledger, blocks) in [(false, 40), (false, 400), (true, 40), (true, 400)] {
        for (trap, code) in [("", None), ("trap '' XFSZ;", Some(1))] {
            let scratch = stage(had_ledger);
            let script = format!(r#"{trap} ulimit -c 0; ulimit -f {blocks}; exec "$@""#);
            let run =
                Run::from(scratch.program("sh").args(["-c", &script, "sh", BINARY]).args(IMPORT).output().unwrap());
            assert_eq!(run.code, code, "{run:#?}");
            assert_recovers(&scratch, had_ledger, &run);
        }
    }
}

#[test]
fn a_truncated_or_overwritten_database_is_reported_and_left_as_it_is() {
    let scratch = stage(true);
    let whole = fs::read(scratch.ledger()).unwrap();
    let overwritten = |start| [&whole[..start], &vec![0x55; whole.len() - start]].concat();
    for damaged in [
        vec![],
        whole[..50].into(),
        whole[..whole.len() / 2].into(),
        overwritten(0),
        overwritten(100),
        overwritten(1 << 15),
    ] {
        fs::write(scratch.ledger(), &damaged).unwrap();
        for command in [&IMPORT.join(" "), "evidence list", "ledger verify", "context"] {
            scratch.run(command).exits(1).says("from a backup");
        }
        assert!(fs::read(scratch.ledger()).unwrap() == damaged);
    }
}

#[test]
fn a_read_only_folder_can_be_read_but_not_written() {
    let scratch = stage(true);
    fs::copy(BINARY, scratch.path("proofpress")).unwrap();
    let set_mode = |name, mode| fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
    set_mode("", 0o755);
    for name in ["a.json", "b.json", ".proofpress/ledger.db"] {
        set_mode(name, 0o666);
    }
    set_mode(".proofpress", 0o555);
    let run = |arguments: &[&str]| {
        // Through a shell, as another test's child may still hold the fresh copy open for writing.
        let mut command = scratch.program("sh");
        // Nothing is read-only to root.
        if scratch.ledger().metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        let script = r#"until ./proofpress -V >/dev/null 2>&1 || [ $((tries += 1)) = 50 ]; do sleep 0.1; done; exec ./proofpress "$@""#;
        Run::from(command.args(["-c", script, "sh"]).args(arguments).output().unwrap())
    };
    run(&["ledger", "verify"]).exits(0);
    let refused = run(&IMPORT).exits(1).says("read-only");
    set_mode(".proofpress", 0o700);
    assert_recovers(&scratch, true, &refused);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_full_disk_loses_nothing() {
    for kibibytes in [192, 256, 288] {
        let scratch = stage(true);
        let script = format!(
            r#"mv .proofpress was; mkdir .proofpress; mount -t tmpfs -o size={kibibytes}k small .proofpress; cp was/* .proofpress
            "$@"; code=$?; rm was/*; cp .proofpress/* was; umount .proofpress; cp was/* .proofpress; exit $code"#
        );
        let output = scratch.program("unshare").args(["-rm", "sh", "-c", &script, "sh", BINARY]).args(IMPORT).output();
        assert_recovers(&scratch, true, &Run::from(output.unwrap()).exits(1).says("the disk is full"));
    }
}

/// Runs a command once for each fault at each of its writes and syncs, and has `check` look at what is left.
fn sweep(stage: impl Fn() -> Scratch, arguments: &[&str], check: impl Fn(&Scratch, &Run)) {
    let calls = [
        "pwrite64",
        "write",
        "fsync",
        "fdatasync",
        "ftruncate",
        "link",
        "linkat",
        "unlink",
        "unlinkat",
        "mkdir",
        "mkdirat",
        "rename",
        "renameat",
        "renameat2",
    ];
    let traced = |options: &[String]| {
        let scratch = stage();
        let output = scratch.program("strace").args(["-o", "calls"]).args(options).arg(BINARY).args(arguments).output();
        check(&scratch, &Run::from(output.unwrap()));
        fs::read_to_string(scratch.path("calls")).unwrap()
    };
    let (undisturbed, mut injected) = (traced(&[]), 0);
    for call in calls {
        let count = undisturbed.lines().filter(|line| line.starts_with(&format!("{call}("))).count();
        for number in 1..=count {
            for fault in ["signal=KILL", "signal=INT", "error=EIO", "error=ENOSPC"] {
                let log = traced(&[format!("--inject={call}:{fault}:when={number}")]);
                assert!(log.contains("(INJECTED)") || log.contains("+++ killed by"), "{fault} missed {call} {number}");
                injected += 1;
            }
        }
    }
    assert!(injected > 20);
    #[expect(clippy::print_stdout, reason = "the count is the sweep's result")]
    {
        println!("{injected} faults injected into {arguments:?}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_fault_at_any_write_of_an_import_loses_nothing() {
    for had_ledger in [false, true] {
        sweep(|| stage(had_ledger), &IMPORT, |scratch, run| assert_recovers(scratch, had_ledger, run));
    }
}

#[test]
#[ignore = "needs strace"]
fn a_fault_at_any_write_of_the_migration_loses_nothing() {
    let states = format_1().ask("claims list");
    sweep(format_1, &["claims", "list"], |scratch, run| {
        assert!(run.code != Some(0) || run.json() == states, "{run:#?}");
        scratch.run("ledger verify").exits(0);
        assert!(scratch.run("ledger export").exits(0).stdout == released("export.jsonl"));
        assert_eq!(scratch.ask("claims list"), states);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_fault_while_the_ledger_moves_into_git_loses_neither_it_nor_its_key() {
    let original = Scratch::with_kiln();
    let key = original.run("ledger public-key").exits(0).stdout;
    original.git("init --quiet");
    original.write("a.json", orchard().to_string());
    let stage = || {
        let scratch = Scratch::new();
        assert!(scratch.program("cp").arg("-a").args([original.path("."), ".".into()]).status().unwrap().success());
        scratch
    };
    sweep(stage, &["evidence", "import", "a.json"], |scratch, _| {
        assert!(scratch.ask("ledger verify")["entries"].as_u64() >= Some(18));
        scratch.run("evidence import a.json").exits(0);
        scratch.propose("After", &[4], "");
        fs::remove_dir_all(scratch.path(".proofpress")).unwrap();
        assert_eq!(scratch.ask("ledger verify")["entries"], 29);
        assert_eq!(scratch.run("ledger public-key").exits(0).stdout, key);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_fault_while_the_key_is_made_leaves_no_copy_of_it() {
    sweep(Scratch::with_kiln, &["ledger", "public-key"], |scratch, run| {
        for file in fs::read_dir(scratch.path(".proofpress")).unwrap().map(|entry| entry.unwrap().path()) {
            assert!(file.ends_with("ledger.key") || !fs::read(&file).unwrap().starts_with(b"PRIVATE"), "{file:?}");
        }
        let key = scratch.run("ledger public-key").exits(0).stdout;
        assert!(run.code != Some(0) || run.stdout == key);
    });
}

#[test]
#[ignore = "needs strace"]
fn a_fault_at_any_write_of_an_erasure_leaves_it_done_or_not_and_a_second_run_finishes() {
    let erase = [
        "erase",
        "trace:kiln-0412#evt_005",
        "trace:kiln-0412#evt_009",
        "--reason=Leaked",
        "--reviewer=human:lead",
        "--yes",
    ];
    let stage = || {
        let scratch = Scratch::new();
        scratch.import(&leaky(kiln()), "--secrets warn").exits(0);
        scratch.tamper("CREATE TABLE spare AS SELECT body FROM entries; DROP TABLE spare");
        scratch
    };
    sweep(stage, &erase, |scratch, run| {
        assert!(run.code != Some(0) || !scratch.stores(LEAK), "{run:#?}");
        let erased = scratch.ask("ledger verify")["erased"].take();
        assert!(erased == 4 || erased == 0 && run.code != Some(0), "{run:#?}");
        scratch.run(&erase.join(" ")).exits(0);
        assert!(!scratch.stores(LEAK), "{run:#?}");
    });
}

#[test]
#[ignore = "needs strace"]
fn a_fault_at_any_write_of_a_sync_loses_nothing() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    clone.sign("second", &format!("withdraw {} --note Wrong", shared.claim)).exits(0);
    shared.lead.propose("Another", &[6], "");
    shared.lead.run("sync").exits(0);
    // Each run gets its own copy of a clone that has something to take and something to give, and of the remote.
    let stage = || {
        let scratch = Scratch::new();
        assert!(
            scratch
                .program("cp")
                .arg("-a")
                .args([clone.path("."), shared.remote()])
                .arg(".")
                .status()
                .unwrap()
                .success()
        );
        scratch
    };
    sweep(stage, &["sync", "remote.git"], |scratch, _| {
        scratch.run("sync remote.git").exits(0);
        scratch.run(&format!("sync remote.git --ledger new.db --team {}", shared.team)).exits(0);
        assert_eq!(
            column(&scratch.ask("claims list --ledger new.db")["claims"], "state"),
            ["withdrawn", "needs_review"]
        );
        scratch.run("ledger verify").exits(0);
    });
}
