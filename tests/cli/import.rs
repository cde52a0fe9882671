//! What an import of one file writes, and what a second import of it does.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_fixtures_get_the_ids_of_the_record_format() {
    // Worked out in Python, with `json.dumps` and `hashlib`.
    let scratch = Scratch::with_kiln();
    scratch.import(&orchard(), "").exits(0);
    assert_eq!(
        column(&scratch.ask("evidence list")["evidence"], "id"),
        [
            "evd_6ce5a9580fd5080d",
            "evd_1fea9c8dd3ce7761",
            "evd_907064584e173cdc",
            "evd_55d6ee13184efb64",
            "evd_bcc6a228cc15d317",
            "evd_e181ae9585f3bbfb",
            "evd_5bf08bd10f6d315d",
            "evd_4103330bb4bd385e",
            "evd_86e3481e0a046ec2",
            "evd_118fd0587413ba98",
            "evd_d3d4441a594aa8df",
            "evd_5c048453f5842b3c",
            "evd_284ad32375c24972",
            "evd_ac4e4b7b79643849",
        ]
    );
}

#[test]
fn each_event_appends_a_source_and_a_receipt_and_nothing_dropped() {
    let scratch = Scratch::with_kiln();
    let entries: Value = scratch.export().iter().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&entries, "type"), ["source_recorded", "evidence_bound"].repeat(9));
    let shown = scratch.ask("evidence show trace:kiln-0412#evt_004");
    assert_eq!((&entries[6]["record"], &entries[7]["evidence"]), (&shown["source"], &shown["evidence"]));
    let kept: Vec<_> = shown["source"]["attributes"]["event"]["confidence"].as_object().unwrap().keys().collect();
    assert_eq!(kept, ["evidence_digests", "interval", "method", "sample_size"]);
    assert!(!String::from_utf8_lossy(&std::fs::read(scratch.ledger()).unwrap()).contains(DROPPED));
}

#[test]
fn a_rewrite_of_the_file_writes_nothing() {
    let scratch = Scratch::with_kiln();
    let before = std::fs::read(scratch.ledger()).unwrap();
    let mut rewritten = without(kiln(), "/events/8/decision/disposition");
    for (pointer, value) in [
        ("/events/0/timestamp", json!("2026-04-12T11:04:00.000000+02:00")),
        ("/events/0/tool_call/host", json!("mcp")),
        ("/events/1/tool_call/status", json!(null)),
        ("/events/3/decision/confidence/interval/lower", json!(-7.0)),
        ("/events/8/decision/tags", json!([])),
    ] {
        rewritten = with(rewritten, pointer, value);
    }
    let [first, again] = [kiln(), rewritten].map(|session| scratch.import(&session, "").exits(0).json());
    assert_eq!((&again["files"][0]["status"], &again["evidence"]), (&json!("unchanged"), &first["evidence"]));
    assert_eq!(std::fs::read(scratch.ledger()).unwrap(), before);
}

#[test]
fn a_session_that_comes_again_in_another_order_adds_only_its_new_events() {
    let scratch = Scratch::new();
    scratch.import(&long_session("long", 6), "").exits(0);
    let mut grown = long_session("long", 9);
    grown["events"].as_array_mut().unwrap().swap(2, 7);
    let report = scratch.import(&grown, "").exits(0).json();
    assert_eq!((report["events_added"].as_u64(), report["evidence"].as_array().unwrap().len()), (Some(6), 9));
}

#[test]
fn a_conflict_names_the_event_and_fields_and_keeps_the_rest_of_the_file_out() {
    let scratch = Scratch::with_kiln();
    let grown = with(long_session("kiln-0412", 12), "/events/3/decision/rationale", DROPPED);
    let run = scratch.import(&with(grown, "/events/3/decision/revises_event_id", ""), "").exits(4);
    run.says("immutable source_recorded conflict for src_").says("evt_004").says("rationale, revises_event_id");
    assert_eq!(scratch.export().len(), 18);
}

#[test]
fn a_file_that_contradicts_itself_creates_no_ledger() {
    let scratch = Scratch::new();
    scratch.import(&with(kiln(), "/events/8/id", "evt_001"), "").exits(4);
    assert!(!scratch.path(".proofpress").exists());
}

#[test]
fn a_clash_of_short_ids_is_a_conflict() {
    let other = Scratch::new();
    other.import(&orchard(), "").exits(0);
    let taken: i64 =
        other.database().query_one("SELECT evidence FROM entries WHERE position = 0", [], |row| row.get(0)).unwrap();
    let scratch = Scratch::with_kiln();
    scratch.tamper(&format!("UPDATE entries SET evidence = {taken} WHERE position = 0"));
    scratch.import(&orchard(), "").exits(4).says("64-bit id");
}

#[test]
fn a_resolution_is_a_conflict_until_it_is_asked_for() {
    let scratch = Scratch::with_kiln();
    let open = scratch.evidence(8);
    scratch.import(&kiln_resolved(), "").exits(4).says("--record-resolutions");
    let reworded = with(kiln_resolved(), "/events/8/decision/description", "Something else");
    scratch.import(&reworded, "--record-resolutions").exits(4).says("description");

    assert_eq!(scratch.import(&kiln_resolved(), "--record-resolutions").exits(0).json()["events_added"], 2);
    let later = json!([{"relation": "resolved", "evidence": scratch.evidence(8)}]);
    assert_eq!(scratch.ask(&format!("evidence show {open}"))["later"], later);
    for (session, evidence) in [(kiln(), open), (kiln_resolved(), scratch.evidence(8))] {
        let report = scratch.import(&session, "").exits(0).json();
        assert!(report["events_added"] == 0 && report["evidence"].as_array().unwrap().contains(&evidence.into()));
    }
    scratch
        .import(&with(kiln_resolved(), "/events/8/decision/disposition", "rejected"), "--record-resolutions")
        .exits(4);
}

#[test]
fn an_open_decision_cannot_follow_its_resolved_form() {
    let scratch = Scratch::new();
    scratch.import(&kiln_resolved(), "").exits(0);
    scratch.import(&kiln(), "--record-resolutions").exits(4);
}

#[test]
fn doubtful_times_warn_once_for_each_kind() {
    let session = without(without(kiln(), "/events/1/timestamp"), "/events/2/timestamp");
    let run = Scratch::new().import(&with(session, "/events/4/timestamp", "2026-04-12T09:20:00"), "").exits(0);
    let report = run.says("proofpress: warning: ").says("1 more").json();
    assert_eq!(column(&report["files"][0]["warnings"], "pointer"), ["/events/1", "/events/4/timestamp"]);
}

#[test]
fn a_large_session_gives_the_same_evidence_however_it_is_laid_out_and_handed_over() {
    let mut session = long_session("long", 1500);
    for event in session["events"].as_array_mut().unwrap() {
        event["context"] = json!({"copies": [{"actor": "é".repeat(400)}, {"actor": null}]});
    }
    let in_order = |events: String| {
        format!(
            r#"{{"trace_version": "0.5.1", "id": "long", "metadata": {}, "events": {events}}}"#,
            session["metadata"]
        )
    };
    let indented = in_order(format!("{:#}", session["events"]));
    assert!(indented.len() > 3 << 19);
    let sorted = with(session.clone(), "/trace_version", "0.5.1").to_string();
    let scratch = Scratch::new();
    scratch.write("in.json", sorted);
    let expected = scratch.ask("evidence import in.json")["evidence"].take();
    assert_eq!(expected.as_array().unwrap().len(), 1500);

    let compact = in_order(session["events"].to_string());
    for text in [&indented, &format!("\u{feff}{}", indented.replace('\n', "\r\n")), &compact] {
        scratch.write("in.json", text);
        scratch.write("offset.json", format!("a line to skip\n{text}"));
        for script in ["\"$0\" $1 in.json", "cat in.json | \"$0\" $1 -", "{ read -r line; \"$0\" $1 -; } < offset.json"]
        {
            let arguments = ["-c", script, env!("CARGO_BIN_EXE_proofpress"), "evidence import"];
            let answer = Run::from(scratch.program("sh").args(arguments).output().unwrap()).exits(0).json();
            assert_eq!((&answer["evidence"], &answer["events_added"]), (&expected, &json!(0)));
        }
    }
}
