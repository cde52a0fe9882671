//! Only a person approves, with a key that an agent cannot use, and on the session as it stands.

use serde_json::json;

use crate::support::*;

impl Scratch {
    fn run_with(&self, variable: &str, value: &str, command: &str) -> Run {
        self.command(command).env(variable, value).output().unwrap().into()
    }
}

#[test]
fn an_agents_shell_can_propose_and_read_and_decides_nothing() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let before = scratch.export();
    let commands = [
        format!("review {claim} --admit"),
        format!("amend {claim} --title Other"),
        format!("withdraw {claim} --note No"),
        format!("supersede {claim} --by {claim}"),
        format!("erase {claim} --reason No --yes"),
        "team create".into(),
        "team add human:other --public-key other.pub".into(),
        "team remove human:other".into(),
        "team adopt-policy".into(),
    ];
    for mark in ["CLAUDECODE", "AI_AGENT", "CODEX_THREAD_ID", "GEMINI_CLI", "COPILOT_CLI", "OPENCODE"] {
        for command in &commands {
            let run = scratch.run_with(mark, "1", &format!("{command} --reviewer human:lead"));
            assert_eq!(run.exits(5).says("ask your user").json()["error"]["code"], "agent_shell");
        }
        scratch.run_with(mark, "1", "claims list").exits(0);
    }
    assert_eq!(scratch.export(), before);
}

#[test]
fn a_key_with_no_passphrase_signs_only_when_that_is_meant() {
    let scratch = Scratch::with_team();
    let claim = scratch.propose("Cool slowly", &[3], "--expires-at 2999-01-01T00:00:00Z");
    let admit = |flags| scratch.run_with("PROOFPRESS_UNPROTECTED_KEY", "0", &format!("review {claim} --admit {flags}"));
    admit("--ssh-key lead").exits(5).says("key_unprotected");
    admit("--ssh-key lead.pub").exits(5).says("key_unprotected");
    assert_eq!(scratch.states(), ["needs_review"]);
    admit("--ssh-key lead --unprotected-key").exits(0).says("expires: 2999-01-01").says("trace:kiln-0412#evt_004");
}

#[test]
fn signing_works_through_gits_program_and_key_command() {
    let scratch = Scratch::with_team().with_repository();
    let claims = [scratch.propose("One", &[3], ""), scratch.propose("Two", &[3], "")].join(" ");
    // Like a password manager, it knows Git's call and no other.
    scratch.script("vault", r#"[ $# = 8 ] && [ "$7" = -U ] && exec ssh-keygen "$1" "$2" "$3" "$4" -f ~/second "$8""#);
    scratch.write("deep/notes.txt", "");
    for setting in
        ["gpg.format ssh", "gpg.ssh.program ./vault", r#"gpg.ssh.defaultKeyCommand "sed 's/^/key::/' second.pub""#]
    {
        scratch.git(&format!("config {setting}"));
    }
    let mut admit = scratch.command(&format!("review {claims} --admit"));
    let run = admit.env_remove("PROOFPRESS_UNPROTECTED_KEY").current_dir(scratch.path("deep")).output().unwrap();
    Run::from(run).exits(0).says("Signing as human:second");
    assert_eq!(scratch.states(), ["admitted"; 2]);
    scratch.git("config gpg.ssh.defaultKeyCommand true");
    scratch.run(&format!("review {claims} --reject --note No")).exits(5).says("defaultKeyCommand");
}

#[test]
fn a_live_session_is_cited_and_judged_as_it_stands() {
    let scratch = Scratch::new();
    scratch.write(
        ".proofpress/settings.json",
        json!({"project": kiln()["metadata"]["project"], "sessions": "store"}).to_string(),
    );
    scratch.write("store/live.json", kiln().to_string());
    scratch.write("store/RUN THIS.json", "{");
    let proposed =
        scratch.ask("propose --title Open --statement Open. --scope kiln --evidence trace:kiln-0412#evt_009");
    assert_eq!(
        (&proposed["state"], column(&proposed["warnings"], "code")),
        (&json!("needs_review"), vec!["malformed_json"])
    );
    assert!(!proposed.to_string().contains("RUN THIS"));
    scratch.write("store/live.json", with(kiln_resolved(), "/events/8/decision/disposition", "rejected").to_string());
    scratch.admit(proposed["claim"]["id"].as_str().unwrap()).exits(5).says("evidence_current");
}

#[test]
fn a_proposal_that_fails_is_not_kept() {
    let scratch = Scratch::with_kiln();
    let (before, team) = (scratch.export(), format!("sha256:{:064}", 1));
    scratch
        .run(&format!("propose --title T --statement S --scope kiln --evidence {} --team {team}", scratch.evidence(3)))
        .exits(5);
    assert_eq!(scratch.export(), before);
}
