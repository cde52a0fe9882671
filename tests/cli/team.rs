//! Reviews that count only with a member's signature, made by the real `ssh-keygen`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::secrets::token;
use crate::support::*;

impl Scratch {
    /// Makes the key pair `NAME` and `NAME.pub`.
    pub fn make_key(&self, name: &str, options: &str) {
        let mut keygen = self.program("ssh-keygen");
        assert!(
            keygen.args(["-q", "-N", "", "-f", name]).args(shlex::split(options).unwrap()).status().unwrap().success()
        );
    }

    /// The kiln session, and a team of `human:lead` and `human:second`, whose keys are `lead` and `second`.
    pub fn with_team() -> Self {
        let scratch = Self::with_kiln();
        for name in ["lead", "second"] {
            scratch.make_key(name, "-t ed25519");
        }
        scratch.sign("lead", "team create --reviewer human:lead").exits(0);
        scratch.sign("lead", "team add human:second --public-key second.pub").exits(0);
        scratch
    }

    pub fn sign(&self, key: &str, command: &str) -> Run {
        self.run(&format!("{command} --ssh-key {key}"))
    }

    pub fn states(&self) -> Vec<String> {
        column(&self.ask("claims list")["claims"], "state").into_iter().map(Into::into).collect()
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs a command whose request for a passphrase is answered by a line of shell.
    fn answering(&self, answer: &str, command: &str) -> Run {
        self.script("askpass", answer);
        let mut command = self.command(command);
        command.env("SSH_ASKPASS", self.path("askpass")).env("SSH_ASKPASS_REQUIRE", "force").output().unwrap().into()
    }
}

#[test]
fn every_kind_of_key_signs_and_a_weak_or_private_one_is_refused() {
    let scratch = Scratch::with_team();
    for (name, options) in
        [("p256", "-t ecdsa"), ("p384", "-t ecdsa -b 384"), ("p521", "-t ecdsa -b 521"), ("rsa", "-t rsa -b 2048")]
    {
        scratch.make_key(name, options);
        scratch.sign("lead", &format!("team add human:{name} --public-key {name}.pub")).exits(0);
        let claim = scratch.propose(name, &[3], "");
        let run = scratch.sign(name, &format!("review {claim} --admit")).exits(0).says("statement: It holds.");
        assert_eq!(run.json()["review"]["statement"]["reviewer"], format!("human:{name}"));
    }
    assert_eq!(scratch.states(), ["admitted"; 4]);
    scratch.make_key("weak", "-t rsa -b 1024");
    for file in ["weak.pub", "rsa", "in.json"] {
        scratch
            .sign("lead", &format!("team add human:other --public-key {file}"))
            .exits(3)
            .says("not a usable public key");
    }
}

#[test]
fn a_shell_without_a_members_key_changes_nothing() {
    let scratch = Scratch::with_team();
    scratch.make_key("stranger", "-t ed25519");
    let (claim, own) =
        (scratch.propose("Cool slowly", &[3], ""), scratch.propose("Mine", &[3], "--proposer human:lead"));
    let before = scratch.export();
    for command in [
        format!("review {claim} --admit"),
        format!("erase {claim} --reason No --yes"),
        "team remove human:second".into(),
    ] {
        scratch.run(&format!("{command} --reviewer human:lead")).exits(5).says("no SSH key");
        scratch.sign("stranger", &command).exits(5).says("no member's");
        scratch.sign("second", &format!("{command} --reviewer human:lead")).exits(5).says("key of `human:second`");
    }
    scratch.sign("lead", &format!("review {claim} {own} --admit")).exits(5).says("proposed this claim");
    scratch.sign("lead", &format!("review {claim} --reject --note {}", token())).exits(3);
    for (handle, key) in [("ai:x", "stranger"), ("human:alias", "lead"), ("Human:Lead", "stranger")] {
        scratch.sign("lead", &format!("team add {handle} --public-key {key}.pub")).exits(5);
    }
    assert_eq!(scratch.export(), before);
}

#[test]
fn a_passphrase_is_asked_for_once_and_a_wrong_one_writes_nothing() {
    let scratch = Scratch::with_kiln();
    scratch.make_key("lead", "-t ed25519 -a 1 -N glaze");
    fs::remove_file(scratch.path("lead.pub")).unwrap();
    let founded = scratch.answering("echo glaze", "team create --reviewer human:lead --ssh-key lead").exits(0);
    assert!(!founded.stderr.contains("no passphrase"));
    let claims = ["One", "Two"].map(|title| scratch.propose(title, &[3], "")).join(" ");
    let (review, before) = (format!("review {claims} --admit --ssh-key lead"), scratch.export());
    for answer in ["echo clay", "exit 1"] {
        scratch.answering(answer, &review).exits(1).says("nothing was written: ssh-keygen: incorrect passphrase");
    }
    assert_eq!(scratch.export(), before);
    scratch.answering("echo asked >> asked; echo glaze", &review).exits(0);
    assert_eq!(
        (scratch.states(), fs::read_to_string(scratch.path("asked")).unwrap()),
        (vec!["admitted".into(); 2], "asked\n".into())
    );
}

#[test]
fn no_lock_is_held_while_signing_and_the_rules_are_checked_again() {
    let scratch = Scratch::with_team();
    let claim = scratch.propose("Cool slowly", &[3], "");
    assert!(
        scratch
            .program("ssh-keygen")
            .args(["-q", "-p", "-a", "1", "-N", "glaze", "-f", "lead"])
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    scratch.write("note.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
    let meanwhile =
        format!("'{}' evidence import note.json --wait 0 >&2 && echo glaze", env!("CARGO_BIN_EXE_proofpress"));
    scratch
        .answering(&meanwhile, &format!("review {claim} --admit --ssh-key lead"))
        .exits(5)
        .says("was later corrected");
}

#[test]
fn a_key_that_only_an_agent_holds_is_named_by_its_public_half() {
    let scratch = Scratch::with_team();
    let claims = ["By file", "By Git"].map(|title| scratch.propose(title, &[3], ""));
    let script = format!(
        r#"ssh-add -q lead && rm lead && "$0" review {} --admit --ssh-key lead.pub && git init -q && git config gpg.format ssh &&
           git config user.signingkey "key::$(cat lead.pub)" && "$0" review {} --admit"#,
        claims[0], claims[1]
    );
    Run::from(
        scratch.program("ssh-agent").args(["sh", "-c", &script, env!("CARGO_BIN_EXE_proofpress")]).output().unwrap(),
    )
    .exits(0);
    assert_eq!(scratch.states(), ["admitted"; 2]);
    scratch.run(&format!("withdraw {} --note Gone", claims[0])).exits(1).says("signing failed");
}

#[test]
fn what_was_unsigned_stops_admitting_and_is_signed_by_repeating_it() {
    let scratch = Scratch::with_kiln();
    let [admitted, rejected] = ["One", "Two"].map(|title| scratch.propose(title, &[3], ""));
    scratch.admit(&admitted).exits(0);
    let repeated =
        [format!("review {rejected} --reject --note No"), "erase trace:kiln-0412#evt_006 --reason No --yes".into()];
    for command in &repeated {
        scratch.run(command).exits(2).says("--reviewer");
        scratch.run(&format!("{command} --reviewer human:lead")).exits(0);
    }
    scratch.make_key("lead", "-t ed25519");
    scratch.sign("lead", "team create --reviewer human:lead").exits(0).says("1 admitted claim goes back");
    assert_eq!(scratch.states(), ["needs_review", "rejected"]);
    for command in repeated.iter().chain(&repeated) {
        scratch.sign("lead", command).exits(0);
    }
    let entries: Vec<Value> = scratch.export().iter().map(|line| line.parse().unwrap()).collect();
    let acts: Vec<_> = entries.iter().filter_map(|entry| entry["statement"]["act"].as_str()).collect();
    assert_eq!(acts, ["team", "reject", "erase"]);
    let schema = jsonschema::validator_for(&read_json("docs/entry.schema.json")).unwrap();
    assert!(entries.iter().all(|entry| schema.is_valid(entry)));
    scratch.run("ledger verify").exits(0);
}

#[test]
fn a_member_who_leaves_keeps_their_admissions_until_the_key_is_revoked() {
    let scratch = Scratch::with_team();
    let [kept, shared, late] = ["Kept", "Shared", "Late"].map(|title| scratch.propose(title, &[3], ""));
    scratch.sign("second", &format!("review {kept} --admit")).exits(0);
    scratch.sign("lead", &format!("review {shared} --admit")).exits(0);
    let earlier = fs::read(scratch.ledger()).unwrap();
    scratch.sign("lead", "team remove human:second").exits(0).says("commit that file");
    scratch.sign("second", &format!("review {late} --admit")).exits(5);
    assert_eq!(scratch.states(), ["admitted", "admitted", "needs_review"]);
    scratch.sign("lead", "team remove human:second --public-key second.pub --revoke").exits(0);
    assert_eq!(scratch.states(), ["needs_review", "admitted", "needs_review"]);
    scratch.sign("lead", "team add human:second --public-key second.pub").exits(5).says("never added again");
    scratch.sign("lead", "team remove human:lead").exits(5).says("last key");

    fs::write(scratch.ledger(), earlier).unwrap();
    for command in ["context", "claims list", "report --output -", &format!("evaluate {kept}")] {
        scratch.run(command).exits(5).says("proofpress sync");
    }
}

#[test]
fn a_revoked_admission_can_be_withdrawn_and_agents_are_told() {
    let scratch = Scratch::with_team();
    let [claim, waiting] = ["Revoked", "Waiting"].map(|title| scratch.propose(title, &[3], ""));
    scratch.sign("second", &format!("review {claim} --admit")).exits(0);
    scratch.sign("lead", "team remove human:second --revoke").exits(0);
    scratch.sign("lead", &format!("withdraw {waiting} --note Stolen")).exits(5).says("has not been admitted");
    scratch.sign("lead", &format!("withdraw {claim} --note Stolen")).exits(0);
    assert_eq!(scratch.ask("context")["withdrawn"], json!([{"id": claim, "title": "Revoked", "note": "Stolen"}]));
}

#[test]
fn every_pin_is_demanded_and_the_policy_is_the_teams() {
    let scratch = Scratch::with_team();
    let (team, other) =
        (scratch.ask("team show")["team"].as_str().unwrap().to_owned(), format!("sha256:{}", "0".repeat(64)));
    for (flag, variable, code) in [(&team, &*team, 0), (&team, &*other, 5), (&other, &*team, 5), (&team, "", 2)] {
        Run::from(
            scratch.command(&format!("context --team {flag}")).env("PROOFPRESS_TEAM", variable).output().unwrap(),
        )
        .exits(code);
    }
    let claim = scratch.propose("Cool slowly", &[3], "");
    scratch.sign("lead", &format!("review {claim} --admit")).exits(0);
    for policy in ["{", r#"{"min_evidence": 2}"#] {
        scratch.write(".proofpress/policy.json", policy);
        assert_eq!(scratch.run("context").exits(0).says("adopt-policy").json()["governed_context"][0]["id"], claim);
    }
    scratch.sign("second", "team adopt-policy").exits(0);
    assert_eq!(scratch.states(), ["unresolved"]);
}

#[test]
fn a_withdrawal_is_final_and_tells_agents_why() {
    for (scratch, who) in [(Scratch::with_kiln(), "--reviewer human:lead"), (Scratch::with_team(), "--ssh-key lead")] {
        let claim = scratch.propose("Cool slowly", &[3], "");
        let (admit, withdraw) = (format!("review {claim} --admit {who}"), format!("withdraw {claim} {who}"));
        scratch.run(&format!("{withdraw} --note Why")).exits(5).says("has not been admitted");
        scratch.run(&admit).exits(0);
        scratch.run(&withdraw).exits(5).says("needs a note");
        let entry = scratch.ask(&format!("{withdraw} --note 'The probe was off'"));
        assert_eq!(
            (&entry["type"], &scratch.ask(&format!("{withdraw} --note Again"))),
            (&json!("claim_withdrawn"), &entry)
        );
        assert_eq!(
            scratch.ask("context")["withdrawn"],
            json!([{"id": claim, "title": "Cool slowly", "note": "The probe was off"}])
        );
        scratch.run(&admit).exits(5).says("final");
    }
}

#[test]
fn despite_passes_over_exactly_the_records_that_it_names() {
    for (scratch, who) in [(Scratch::with_kiln(), "--reviewer human:lead"), (Scratch::with_team(), "--ssh-key lead")] {
        let admit = format!("review {} --admit {who} --despite", scratch.propose("Hot shelf", &[4], ""));
        scratch.run(&format!("{admit} {} --note Minor", scratch.evidence(0))).exits(5).says("--despite is for");
        scratch.run(&format!("{admit} {}", scratch.evidence(7))).exits(5).says("needs a note");
        scratch.run(&format!("{admit} {} --note Minor", scratch.evidence(7))).exits(0);
        scratch.run(&format!("erase {} --reason Leaked --yes {who}", scratch.evidence(7))).exits(0);
        assert_eq!(scratch.states(), ["admitted"]);
        scratch.import(&correcting("later", "trace:kiln-0412#evt_005"), "").exits(0);
        assert_eq!(scratch.states(), ["unresolved"]);
    }
}
