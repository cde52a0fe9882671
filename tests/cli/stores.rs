//! Many files, other encodings, dry runs and several writers.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

fn store() -> Scratch {
    let scratch = Scratch::new();
    for (name, content) in [
        ("a.json", kiln().to_string()),
        ("b/half.json", kiln().to_string()[..40].into()),
        ("b/orchard.JSON", orchard().to_string()),
        ("c.json", json!({"token": DROPPED}).to_string()),
        ("d.json", with(kiln(), "/trace_version", "0.4.1").to_string()),
        ("e.json", kiln().to_string()),
        ("f.json", kiln_resolved().to_string()),
        (".hidden/g.json", long_session("hidden", 1).to_string()),
        ("notes.txt", DROPPED.into()),
    ] {
        scratch.write(&format!(".store/{name}"), content);
    }
    scratch
}

#[test]
fn a_folder_is_read_in_order_and_a_bad_file_stops_nothing() {
    let scratch = store();
    let report = scratch.run("evidence import .store absent").exits(4).json();
    let expected = ["imported", "refused", "imported", "skipped", "refused", "unchanged", "conflict", "unreadable"];
    assert_eq!(column(&report["files"], "status"), expected);
    assert_eq!((&report["ok"], &report["events_added"], scratch.export().len()), (&json!(false), &json!(28), 28));
}

#[test]
fn options_skip_other_projects_and_versions() {
    let report = store().run("evidence import .store --project ORCHARD_irrigation --skip-unsupported").exits(3).json();
    assert_eq!(
        column(&report["files"], "status"),
        ["skipped", "refused", "imported", "skipped", "skipped", "skipped", "skipped"]
    );
}

#[test]
fn a_dry_run_answers_as_the_real_run_does_and_writes_nothing() {
    let scratch = store();
    for (flags, code, records) in [("", 4, 14), ("--record-resolutions", 3, 1)] {
        let before = std::fs::read(scratch.ledger()).ok();
        let mut dry = scratch.run(&format!("evidence import .store --dry-run {flags}")).exits(code).json();
        assert_eq!(std::fs::read(scratch.ledger()).ok(), before);
        assert_eq!(dry.as_object_mut().unwrap().remove("records").unwrap().as_array().unwrap().len(), records);
        assert_eq!(dry, scratch.run(&format!("evidence import .store {flags}")).exits(code).json());
    }
}

#[test]
fn a_dry_run_shows_every_kept_text() {
    insta::assert_snapshot!(Scratch::new().import(&orchard(), "--dry-run --format text").exits(0).stdout);
}

#[test]
fn a_summary_of_many_files_stays_short() {
    let scratch = Scratch::new();
    for number in 0..200 {
        scratch.write(&format!("store/{number}.json"), if number % 2 == 0 { "{" } else { "{}" });
    }
    let run = scratch.run("evidence import store --format text").exits(3).says("likewise 90 more");
    assert!(run.stdout.starts_with("200 files: 100 skipped, 100 refused"));
    assert!(run.stdout.lines().count() + run.stderr.lines().count() < 40);
}

#[test]
fn files_as_people_save_them() {
    let scratch = Scratch::with_kiln();
    let text = format!("\u{feff}{:#}", kiln()).replace('\n', "\r\n");
    let wide = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in [text.clone().into(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        assert_eq!(scratch.import_text(bytes, "").exits(0).json()["files"][0]["status"], "unchanged");
    }
    scratch.import_text(&wide(u16::to_le_bytes)[2..], "").exits(3).says("UTF-8");
}

#[cfg(unix)]
#[test]
fn links_to_files_are_read_and_links_to_folders_are_not() {
    let scratch = Scratch::new();
    scratch.write("store/notes.txt", "");
    std::os::unix::fs::symlink(in_project("fixtures/kiln.trace.json"), scratch.path("store/file.json")).unwrap();
    std::os::unix::fs::symlink(in_project("fixtures"), scratch.path("store/folder.json")).unwrap();
    std::os::unix::fs::symlink("store", scratch.path("named")).unwrap();
    assert_eq!(column(&scratch.ask("evidence import named")["files"], "path"), ["named/file.json"]);
}

#[test]
fn writers_that_race_to_create_the_ledger_store_nothing_twice() {
    let scratch = Scratch::new();
    for number in 0..3 {
        scratch.write(&format!("{number}.json"), long_session(&format!("s{number}"), 100).to_string());
    }
    let start =
        |n: usize| scratch.command(&format!("evidence import {}.json", n % 3)).stdout(Stdio::piped()).spawn().unwrap();
    let writers: Vec<_> = (0..9).map(start).collect();
    assert_eq!(scratch.export().len() % 200, 0);
    let reports = writers.into_iter().map(|writer| Run::from(writer.wait_with_output().unwrap()).exits(0).json());
    assert_eq!(reports.map(|report| report["events_added"].as_u64().unwrap()).sum::<u64>(), 600);
    assert_eq!(scratch.export().len(), 600);
}

#[test]
fn a_slow_reader_keeps_no_writer_out_and_sees_none_of_its_work() {
    let scratch = Scratch::new();
    scratch.import(&long_session("long", 2500), "").exits(0);
    let mut entries = proofpress::Ledger::at(scratch.ledger()).export().unwrap();
    entries.next().unwrap().unwrap();
    scratch.import(&orchard(), "--wait 0").exits(0);
    assert_eq!(entries.count(), 4999);
}
