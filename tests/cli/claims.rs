//! Proposing, reviewing and superseding, and what reaches context.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

impl Scratch {
    pub fn state(&self, claim: &str) -> String {
        self.ask(&format!("claims show {claim}"))["state"].as_str().unwrap().into()
    }

    pub fn governed(&self) -> Vec<String> {
        column(&self.ask("context")["governed_context"], "id").into_iter().map(Into::into).collect()
    }

    pub fn policy(&self, text: &str) {
        self.write(".proofpress/policy.json", text);
    }
}

#[test]
fn only_a_review_admits() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    assert_eq!(scratch.ask(&format!("evaluate {claim}"))["eligible"], true);
    assert_eq!(column(&scratch.ask("claims list --state needs_review")["claims"], "id"), [&claim]);
    for format in ["json", "text", "markdown"] {
        let context = scratch.run(&format!("context --format {format}")).exits(0).stdout;
        assert_eq!(context.contains(&claim), format != "markdown");
        assert!(!context.contains("Cool slowly") && !context.contains("It holds"));
    }
    let review = scratch.admit(&claim).exits(0).json();
    assert_eq!((scratch.admit(&claim).exits(0).json(), scratch.export().len()), (review.clone(), 18 + 5));
    assert_eq!(
        scratch.ask("context --scope kiln")["governed_context"][0]["receipt"]["admission_event"],
        review["result"]["event_id"]
    );
    assert_eq!(scratch.ask("context --scope orchard")["governed_context"], json!([]));
}

#[test]
fn a_refused_review_says_what_would_pass_and_writes_nothing() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "--proposer human:straße");
    scratch.policy(r#"{"reviewers": ["human:lead", "agent:trusted"], "min_evidence": 2}"#);
    for (flags, words) in [
        ("--admit --reviewer ' '", "give your own handle"),
        ("--admit --reviewer '\u{200b}'", "give your own handle"),
        ("--admit --reviewer ' HUMAN:STRASSE'", "someone else"),
        ("--admit --reviewer 'human:stra\u{ad}sse'", "someone else"),
        ("--admit --reviewer '\u{2060}ai:planner'", "a human must review"),
        ("--admit --reviewer Agent:trusted", "a human must review"),
        ("--admit --reviewer human:guest", "one of [human:lead"),
        ("--admit --reviewer human:lead", "with more evidence"),
        ("--request-changes --reviewer human:lead --note ' '", "--note"),
    ] {
        scratch.run(&format!("review {claim} {flags}")).exits(5).says(words);
    }
    assert_eq!(scratch.export().len(), 19);
}

#[test]
fn a_refusal_is_final_and_takes_back_an_admission() {
    for (flag, other, state) in
        [("--reject", "--request-changes", "rejected"), ("--request-changes", "--reject", "needs_revision")]
    {
        let scratch = Scratch::with_kiln();
        let claim = scratch.propose("Cool slowly", &[3], "");
        let review = |flag| scratch.run(&format!("review {claim} {flag} --reviewer human:lead --note '-3% is noise'"));
        scratch.admit(&claim).exits(0);
        assert_eq!(review(flag).exits(0).json(), review(flag).exits(0).json());
        assert_eq!((scratch.state(&claim), scratch.governed()), (state.into(), vec![]));
        review("--admit").exits(5).says("final");
        review(other).exits(5).says("final");
    }
}

#[test]
fn a_claim_leaves_context_when_its_evidence_is_overtaken() {
    let scratch = Scratch::new();
    let early = [0, 2, 4, 8];
    scratch.import(&with(kiln(), "/events", early.map(|event| kiln()["events"][event].take())), "").exits(0);
    let claims = early.map(|event| scratch.propose("Early", &[event], ""));
    for claim in &claims {
        scratch.admit(claim).exits(0);
    }
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    assert_eq!(
        claims.each_ref().map(|claim| scratch.state(claim)),
        ["admitted", "unresolved", "unresolved", "unresolved"]
    );

    let successor = scratch.propose("Both", &[4, 7], "");
    let supersede = |by: &str| scratch.run(&format!("supersede {} --by {by} --reviewer human:lead", claims[2]));
    supersede(&successor).exits(5).says("admitted first");
    scratch.admit(&successor).exits(0);
    assert_eq!(supersede(&successor).exits(0).json(), supersede(&successor).exits(0).json());
    supersede(&claims[0]).exits(5).says("already superseded");
    assert_eq!(
        (scratch.state(&claims[2]), scratch.governed()),
        ("superseded".into(), vec![claims[0].clone(), successor])
    );
}

#[test]
fn a_policy_is_never_weaker_than_it_reads() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    scratch.admit(&claim).exits(0);
    for (policy, words) in [
        (r#"{"require_judge": true}"#, "require_judge"),
        (r#"{"min_evidence": -1}"#, "`min_evidence` must be a whole number"),
        (r#"{"min_evidence": 2, "min_evidence": 1}"#, "duplicate"),
        (r#"{"reviewers": "human:lead"}"#, "reviewers"),
        ("[]", "policy.json"),
        ("{} {}", "trailing"),
    ] {
        scratch.policy(policy);
        scratch.run("context").exits(3).says(words);
    }
    for (policy, state) in [("\u{feff}{\"version\": 1}", "admitted"), (r#"{"min_sample_size": 48}"#, "unresolved")] {
        scratch.policy(policy);
        assert_eq!(scratch.state(&claim), state);
    }
    scratch.admit(&claim).exits(0);
    scratch.admit(&scratch.propose("Both", &[2, 3], "")).exits(5).says("has 12");
}

#[test]
fn expiry_compares_instants() {
    let scratch = Scratch::with_kiln();
    let now = jiff::Timestamp::now();
    // Each reads, as text, as if it lay on the other side of now.
    for (hours, offset, state) in [(-1, 12, "expired"), (1, -12, "needs_review")] {
        let expiry = (now + jiff::SignedDuration::from_hours(hours)).display_with_offset(jiff::tz::offset(offset));
        assert_eq!(scratch.state(&scratch.propose(state, &[3], &format!("--expires-at {expiry}"))), state);
    }
}

#[test]
fn proposals_are_checked_and_immutable() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose(" Cool ", &[3, 1, 3], "--expires-at 9999-12-31T23:00:00Z");
    assert_eq!(scratch.propose("Cool", &[1, 3], "--expires-at 9999-12-31T22:00:00-01:00"), claim);
    let rest = format!(
        "--statement 'It holds.' --scope kiln --evidence {} --evidence {}",
        scratch.evidence(1),
        scratch.evidence(3)
    );
    scratch.run(&format!("propose --title Cool {rest}")).exits(4).says(&claim);
    for flags in [
        "--title ' '",
        "--title t --expires-at 2030-01-01T00:00:00",
        "--title t --evidence evd_0000000000000000",
        "--title t --evidence x",
    ] {
        scratch.run(&format!("propose {flags} {rest}")).exits(3);
    }
    scratch.run("claims show clm_0000000000000000").exits(3);
    assert_eq!(scratch.export().len(), 19);
}

#[test]
fn altered_evidence_fails_its_check_and_an_altered_claim_stops_the_command() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    scratch.admit(&claim).exits(0);
    scratch.tamper("UPDATE entries SET body = replace(body, 'quartz', 'topaz')");
    assert_eq!(scratch.ask(&format!("claims show {claim}"))["checks"]["evidence_integrity"], false);
    assert!(scratch.governed().is_empty());
    scratch.tamper("UPDATE entries SET body = replace(body, 'It holds', 'DROPPED')");
    scratch.run("context").exits(1).says("entry 18");
}

#[test]
fn of_two_final_reviews_at_once_one_is_recorded() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let reviews = ["--reject", "--request-changes"].repeat(3).into_iter().map(|flag| {
        let mut command = scratch.command(&format!("review {claim} {flag} --reviewer human:lead --note No"));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    });
    let succeeded = reviews
        .collect::<Vec<_>>()
        .into_iter()
        .map(|mut review| review.wait().unwrap())
        .filter(std::process::ExitStatus::success);
    assert_eq!((succeeded.count(), scratch.export().len()), (3, 22));
}

#[test]
fn a_reviewer_sees_every_character_that_an_agent_would_read() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool\u{e0041}\u{200b}", &[3], "");
    scratch.ask("report --output page.html");
    let page = std::fs::read_to_string(scratch.path("page.html")).unwrap();
    for view in [scratch.run(&format!("claims show {claim} --format text")).exits(0).stdout, page] {
        assert!(view.contains(r"Cool\u{e0041}\u{200b}"), "{view}");
    }
    let export = scratch.run("ledger export --format text").exits(0).stdout;
    assert!(export.contains(r"Cool\udb40\udc41\u200b"), "{export}");
}

#[test]
fn the_reviewers_screen() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool at 80", &[2, 1], "");
    let screen = scratch.run(&format!("claims show {claim} --format text")).exits(0).stdout;
    let created_at = scratch.ask(&format!("claims show {claim}"))["claim"]["created_at"].take();
    insta::assert_snapshot!(screen.replace(&created_at.as_str().unwrap()[..19], "YYYY-MM-DDThh:mm:ss"));
}

#[test]
fn a_later_session_corrects_an_earlier_one_whichever_comes_first() {
    let uri = "trace:kiln-0412#evt_004";
    let mut shadowed = correcting("later", uri);
    shadowed["events"].as_array_mut().unwrap().push(with(long_session("later", 1)["events"][0].take(), "/id", uri));
    for note in [correcting("later", uri), correcting("later", &format!("external:{uri}")), shadowed] {
        for order in [[&kiln(), &note], [&note, &kiln()]] {
            let scratch = Scratch::new();
            for session in order {
                scratch.import(session, "").exits(0);
            }
            scratch.admit(&scratch.propose("Alone", &[3], "")).exits(5).says("was later corrected");
            let note = scratch.ask("evidence show trace:later#evt_008")["evidence"]["id"].take();
            scratch.admit(&scratch.propose("With the note", &[3], &format!("--evidence {note}"))).exits(0);
        }
    }
}

#[test]
fn a_decision_and_its_resolution_are_one_event() {
    let scratch = Scratch::with_kiln();
    let open = scratch.evidence(8);
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    scratch.write(".proofpress/policy.json", r#"{"min_evidence": 2}"#);
    scratch.admit(&scratch.propose("Twice", &[8], &format!("--evidence {open}"))).exits(5).says("it cites 1");
}

#[test]
fn a_successor_is_recommended_only_while_it_is_admitted() {
    let scratch = Scratch::with_kiln();
    let [old, new] = ["Old", "New"].map(|title| scratch.propose(title, &[3], ""));
    scratch.admit(&new).exits(0);
    scratch.run(&format!("supersede {old} --by {new} --reviewer human:lead")).exits(0);
    scratch.run(&format!("review {new} --reject --reviewer human:lead --note Wrong")).exits(0);
    for command in ["context".into(), format!("claims show {old} --format text")] {
        assert!(scratch.run(&command).stdout.contains("use that claim if it is admitted"));
    }
    assert!(scratch.governed().is_empty());
}
