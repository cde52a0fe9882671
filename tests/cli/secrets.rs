//! Credentials in kept text, under each mode.

use serde_json::{Value, json};

use crate::support::*;

/// Put together here, so that no scanner finds one in the source.
pub fn token() -> String {
    format!("ghp_{}", "Kiln0412".repeat(5))
}

pub fn noting(text: &str) -> Value {
    with(kiln(), "/events/4/annotation/content", text)
}

impl Run {
    #[track_caller]
    fn quotes_no_token(self) -> Self {
        assert!(![&self.stdout, &self.stderr].iter().any(|said| said.contains("Kiln0412")), "{self:#?}");
        self
    }

    fn warnings(&self) -> Vec<String> {
        column(&self.json()["files"][0]["warnings"], "code").into_iter().map(Into::into).collect()
    }
}

#[test]
fn masking_gives_the_ids_of_the_masked_text() {
    let (scratch, plain) = (Scratch::new(), Scratch::new());
    let run = scratch.import(&noting(&format!("Used {}.", token())), "--secrets mask").exits(0).quotes_no_token();
    assert_eq!(run.json()["files"][0]["warnings"][0]["pointer"], "/events/4/annotation/content");
    assert_eq!(run.json()["evidence"], plain.import(&noting("Used [secret:github]."), "").json()["evidence"]);
    assert!(!scratch.stores(&token()));
    scratch.run("ledger scan").exits(0);
}

#[test]
fn a_secret_in_an_identity_is_refused_and_never_quoted() {
    let digests = json!({token(): format!("sha256:{}", "0".repeat(64))});
    for session in [
        long_session(&token(), 1),
        with(kiln(), "/events/0/id", format!("{}{}", "e".repeat(60), token())),
        with(kiln(), "/events/4/annotation/related_event_ids", [token()]),
        with(kiln(), "/events/2/decision/confidence/evidence_digests", digests),
    ] {
        let scratch = Scratch::new();
        let run = scratch.import(&session, "--secrets mask").exits(3).quotes_no_token();
        assert_eq!(run.json()["files"][0]["problems"][0]["code"], "secret_found");
        scratch.import(&with(session.clone(), "/events/0/actor", 1), "").exits(3).quotes_no_token();
        scratch.import(&session, "--secrets warn").exits(0).quotes_no_token();
        scratch.run("ledger scan").exits(5).quotes_no_token();
    }
}

#[test]
fn no_change_of_mode_is_a_conflict_or_a_refusal() {
    let open = with(kiln(), "/events/8/decision/description", token());
    let resolved = with(kiln_resolved(), "/events/8/decision/description", token());
    for (first, then) in
        ["warn", "mask"].into_iter().flat_map(|first| ["warn", "mask", "refuse"].map(|then| (first, then)))
    {
        let (scratch, flags) = (Scratch::new(), format!("--secrets {then} --record-resolutions"));
        scratch.import(&open, &format!("--secrets {first}")).exits(0);
        let again = scratch.import(&open, &flags).exits(0).quotes_no_token();
        assert_eq!(
            (&again.json()["events_added"], again.warnings() == ["secret_stored"]),
            (&json!(0), first == "warn")
        );
        scratch.import(&resolved, &flags).exits(if (first, then) == ("mask", "refuse") { 3 } else { 0 });
        scratch.import(&with(open.clone(), "/events/8/decision/description", token() + "!"), &flags).exits(4);
    }
}

#[test]
fn a_marker_of_another_rule_is_the_same_marker() {
    let scratch = Scratch::new();
    scratch.import(&noting("[secret:bearer]"), "").exits(0);
    assert_eq!(scratch.import(&noting(&token()), "").exits(0).json()["events_added"], 0);
}

#[test]
fn words_that_someone_stands_behind_are_refused_or_warned_about() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let propose = format!("propose --title T --statement {} --scope kiln --evidence {}", token(), scratch.evidence(3));
    let reject = format!("review {claim} --reject --reviewer human:lead --note {}", token());
    for command in [&propose, &reject] {
        scratch.run(command).exits(3).says("rule github").quotes_no_token();
    }
    scratch.write(".proofpress/settings.json", r#"{"secrets": "warn"}"#);
    scratch.run(&format!("erase {claim} --reason {} --reviewer human:lead --yes", token())).exits(3).quotes_no_token();
    for command in [&propose, &reject] {
        scratch.run(command).exits(0).says("warning: the");
    }
    assert_eq!(
        column(&scratch.run("ledger scan").exits(5).json()["findings"], "pointer"),
        ["/note", "/claim/statement"]
    );
    scratch.write(".proofpress/settings.json", json!({"not_secrets": [token()]}).to_string());
    scratch.run("ledger scan").exits(0);
}

#[test]
fn the_git_ref_obeys_the_mode_in_both_directions() {
    let scratch = Scratch::new();
    for arguments in ["init --quiet", "config user.name Example", "config user.email example@example.org"] {
        assert!(scratch.program("git").args(arguments.split(' ')).status().unwrap().success());
    }
    scratch.import(&noting(&token()), "--secrets warn").exits(0);
    scratch.run("ledger export-git").exits(3).says("nothing was exported").quotes_no_token();
    scratch.run("ledger export-git --secrets warn").exits(0).says("rule github");
    scratch.run("ledger import-git --ledger masked.db --secrets refuse").exits(3).quotes_no_token();
    scratch.run("ledger import-git --ledger masked.db").exits(0).says("masked");
    scratch.run("ledger scan --ledger masked.db").exits(0);
    assert_eq!(scratch.ask("ledger export-git --ledger masked.db")["events_added"], 0);

    scratch.erase("trace:kiln-0412#evt_005").exits(0);
    scratch.run("ledger import-git").exits(0).says("has been erased");
    scratch.run("ledger export-git --secrets refuse").exits(0);
    assert!(!scratch.stores(&token()));
}

#[test]
fn a_bad_setting_is_named_and_its_value_is_not() {
    let scratch = Scratch::new();
    for (settings, words) in [
        (json!({"secret": "mask"}), "`secret`"),
        (json!({"not_secrets": "Kiln0412"}), "`not_secrets` must be"),
        (json!({"team": "Kiln0412"}), "`team` must be"),
    ] {
        scratch.write(".proofpress/settings.json", settings.to_string());
        scratch.import(&kiln(), "").exits(3).says(words).quotes_no_token();
    }
}
