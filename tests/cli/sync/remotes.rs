//! Which remote a ledger talks to, and when.

use std::fs;
use std::process::Stdio;

use super::Shared;
use crate::support::*;

impl Shared {
    /// A second remote of the lead's, with nothing on it.
    pub(super) fn add_remote(&self, name: &str) {
        self.lead.run_git(&format!("init -q --bare {name}.git"));
        self.lead.run_git(&format!("remote add {name} {}", self.lead.path(&format!("{name}.git")).display()));
    }

    pub(super) fn refs_of(&self, remote: &str) -> String {
        self.lead.run_git(&format!("-C {remote}.git for-each-ref"))
    }

    pub(super) fn sign_and_send(&self, command: &str) -> Run {
        let mut command = self.lead.command(&format!("{command} --ssh-key lead"));
        Run::from(command.env_remove("PROOFPRESS_NO_SEND").output().unwrap())
    }
}

#[test]
fn the_first_remote_stays_the_ledgers_own_under_any_name_until_another_is_set() {
    let shared = Shared::new();
    shared.add_remote("private");
    shared.lead.run("sync origin --receive-only").exits(0);
    shared.lead.run("sync private").exits(0);
    shared.add_remote("mirror");
    shared.lead.run("sync mirror").exits(0);
    let mirrored = shared.refs_of("mirror");

    // Its name now means the public one.
    shared.lead.run_git("remote rename private secluded");
    shared.lead.run_git("remote rename origin private");
    shared.lead.propose("Later", &[1], "");
    assert!(shared.lead.ask("sync")["sent"] != 0);
    shared.lead.sign("lead", "team remove human:second").exits(0);
    assert_eq!((shared.refs_of("remote"), shared.refs_of("mirror")), (String::new(), mirrored));

    assert_eq!(shared.lead.run_git("--git-dir .git/proofpress-sync.git for-each-ref refs/proofpress/visited"), "");
    let private = shared.refs_of("private");
    shared.lead.run("sync mirror --set-remote").exits(0);
    shared.lead.propose("Moved", &[1], "");
    assert_eq!((shared.lead.ask("sync")["sent"].take(), shared.refs_of("private")), (1.into(), private));
}

#[test]
fn the_default_is_the_only_remote_or_else_the_branchs() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let [only, tracking] = [shared.fresh(), shared.fresh()];
    for clone in [&only, &tracking] {
        clone.run_git("remote rename origin up.stream");
    }
    tracking.run_git("remote add origin nowhere");
    tracking.run_git("checkout -q -b work");
    tracking.run_git("config branch.work.remote up.stream");
    for clone in [only, tracking] {
        clone.run("sync").exits(0);
        assert_eq!(clone.governed(), [shared.claim.as_str()]);
    }
}

#[test]
fn a_sha256_remote_works_from_outside_a_repository() {
    let (lead, reader) = (Scratch::with_team(), Scratch::new());
    lead.run_git("init -q --bare --object-format=sha256 remote.git");
    let claim = lead.propose("Cool slowly", &[3], "");
    lead.run("sync remote.git").exits(0);
    lead.sign("lead", &format!("review {claim} --admit")).exits(0);
    assert_eq!(lead.ask("sync")["sent"], 1);
    reader.ask(&format!("sync {} --team {}", lead.path("remote.git").display(), lead.ask("team show")["team"]));
    assert_eq!(reader.governed(), [claim]);
}

#[test]
fn a_signed_act_goes_at_once_without_what_awaits_review_and_stands_if_it_cannot() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let [waiting, other] = ["UNREVIEWED", "Other"].map(|title| shared.lead.propose(title, &[1], ""));
    shared.sign_and_send(&format!("review {other} --admit --no-send")).exits(0);
    assert_eq!(shared.joined().states(), ["admitted"]);
    shared.sign_and_send(&format!("withdraw {} --note Wrong", shared.claim)).exits(0);
    assert_eq!(shared.joined().states(), ["withdrawn", "admitted"]);
    assert!(!shared.history().contains("UNREVIEWED"));
    assert_eq!(shared.lead.ask("sync")["sent"], 1);

    fs::remove_dir_all(shared.remote()).unwrap();
    shared.sign_and_send(&format!("review {waiting} --admit")).exits(0).says("not_sent").says("proofpress sync");
    assert_eq!(shared.lead.governed().len(), 2);
}

#[test]
fn commands_that_receive_at_once_all_succeed() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    shared.sign_and_send(&format!("withdraw {} --note Wrong", shared.claim)).exits(0);
    let running = [(); 4].map(|()| clone.command("sync --receive-only").stdout(Stdio::piped()).spawn().unwrap());
    let received =
        running.map(|sync| Run::from(sync.wait_with_output().unwrap()).exits(0).json()["received"].as_u64().unwrap());
    assert_eq!((received.iter().sum::<u64>(), clone.states()), (1, vec!["withdrawn".into()]));
}

/// What format 2 would have stored, had it last synced with `remote`.
fn as_format_2(clone: &Scratch, remote: &str) {
    clone.tamper(&format!(
        "DROP TABLE shared; DELETE FROM memos; INSERT INTO memos VALUES ('remote', '{remote}'); PRAGMA user_version = 2"
    ));
}

#[test]
fn what_format_2_remembered_is_not_sent_to_until_a_remote_is_named() {
    let shared = Shared::new();
    shared.add_remote("private");
    shared.lead.run("sync private").exits(0);
    let clone = shared.fresh();
    clone.ask(&format!("sync {}", shared.lead.path("private.git").display()));
    clone.sign("second", &format!("withdraw {} --note Wrong", shared.claim)).exits(0);
    clone.run("sync").exits(0);
    as_format_2(&shared.lead, "private");

    shared.lead.propose("Later", &[1], "");
    shared.lead.run("sync").exits(5).says("`private`").says("proofpress sync REMOTE");
    shared.lead.sign("lead", "team remove human:second").exits(5);
    assert_eq!((shared.refs_of("remote").as_str(), shared.lead.states()[0].as_str()), ("", "withdrawn"));
    assert_eq!(shared.lead.ask("sync private")["sent"], 2);
    assert_eq!((shared.lead.ask("sync")["sent"].take(), shared.refs_of("remote")), (0.into(), String::new()));
}

#[test]
fn what_format_2_last_fetched_counts_as_received() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared.bait();
    shared.lead.run("sync --receive-only").exits(4);
    shared.lead.run_git(&format!(
        "fetch -q origin {}:{}",
        shared.reference(),
        shared.reference().replace("teams", "fetched")
    ));
    as_format_2(&shared.lead, "origin");
    let before = fs::read(shared.lead.ledger()).unwrap();
    assert_eq!(shared.lead.ask("sync --dry-run")["sent"], 0);
    assert!(fs::read(shared.lead.ledger()).unwrap() == before);
    assert_eq!(shared.lead.ask("sync")["sent"], 0);
    shared.lead.propose("Later", &[1], "");
    assert_eq!(shared.lead.ask("sync")["sent"], 2);
}
