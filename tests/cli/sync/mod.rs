//! Claims that travel through a Git remote, and to an auditor.

mod audit;
mod bookmark;
mod distrust;
mod privacy;
mod remotes;
mod removal;
mod strangers;
mod transports;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::secrets::token;
use crate::support::*;

/// A team of two with one admitted claim in the clone `lead`, and a remote that has nothing yet.
pub struct Shared {
    pub lead: Scratch,
    pub claim: String,
    pub team: String,
}

impl Scratch {
    #[track_caller]
    pub fn run_git(&self, arguments: &str) -> String {
        let mut git = self.program("git");
        git.args(["-c", "user.name=Example", "-c", "user.email=example@example.org"])
            .args(shlex::split(arguments).unwrap());
        let run = Run::from(git.output().unwrap());
        assert_eq!(run.code, Some(0), "{run:#?}");
        run.stdout
    }
}

impl Scratch {
    /// Signs an act that goes to the remote at once, as it does by default.
    pub fn sign_online(&self, key: &str, command: &str) -> Run {
        self.command(&format!("{command} --ssh-key {key}")).env_remove("PROOFPRESS_NO_SEND").output().unwrap().into()
    }
}

impl Shared {
    pub fn new() -> Self {
        let lead = Scratch::with_team();
        for arguments in ["init -q", "init -q --bare remote.git", "remote add origin remote.git"] {
            lead.run_git(arguments);
        }
        let claim = lead.propose("Cool slowly", &[3], "");
        lead.sign("lead", &format!("review {claim} --admit")).exits(0);
        let team = lead.ask("team show")["team"].as_str().unwrap().into();
        Self { lead, claim, team }
    }

    pub fn remote(&self) -> PathBuf {
        self.lead.path("remote.git")
    }

    fn reference(&self) -> String {
        format!("refs/proofpress/teams/{}", &self.team[7..23])
    }

    /// A folder that has only the remote, the pin and the members' keys.
    pub fn fresh(&self) -> Scratch {
        let clone = Scratch::new();
        clone.write(".proofpress/settings.json", json!({"team": self.team}).to_string());
        for key in ["lead", "second"] {
            fs::copy(self.lead.path(key), clone.path(key)).unwrap();
        }
        clone.run_git("init -q");
        clone.run_git(&format!("remote add origin {}", self.remote().display()));
        clone
    }

    pub fn joined(&self) -> Scratch {
        let clone = self.fresh();
        clone.run("sync").exits(0);
        clone
    }

    /// Has the remote run a line of shell for each ref that is pushed, with the old and new commits as `$2` and `$3`.
    pub fn on_push(&self, line: &str) {
        self.lead.script("remote.git/hooks/update", line);
    }

    /// All that the ref's history holds.
    fn history(&self) -> String {
        self.lead.run_git(&format!("-C remote.git log -p --text {}", self.reference()))
    }
}

#[test]
fn a_clone_joins_with_one_command_and_gets_only_what_bears_on_the_claims() {
    let shared = Shared::new();
    assert_eq!(shared.lead.ask("sync --dry-run"), shared.lead.ask("sync"));
    let clone = shared.fresh();
    assert_eq!(clone.ask("sync --dry-run")["received"], 5);
    assert!(!clone.ledger().exists());
    assert_eq!(clone.ask("sync")["received"], 5);
    assert_eq!(
        (clone.governed(), column(&clone.ask("evidence list")["evidence"], "event")),
        (vec![shared.claim.clone()], vec!["evt_004"])
    );
    clone.run(&format!("ledger prove {}", shared.claim)).exits(0);

    let holder = clone.database();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(
        clone.ask("sync --wait 0"),
        json!({"ok": true, "received": 0, "sent": 0, "withheld": [], "ignored": [], "conflicts": [], "warnings": []})
    );

    let elsewhere = Scratch::new();
    elsewhere.run(&format!("sync {} --team {}", shared.remote().display(), shared.team)).exits(0);
    assert_eq!(elsewhere.governed(), [shared.claim]);
}

#[test]
fn a_secret_stays_at_home_and_a_correction_goes_masked() {
    let shared = Shared::new();
    let note = with(correcting("later", "trace:kiln-0412#evt_004"), "/events/0/annotation/content", token());
    let note = shared.lead.import(&note, "--secrets warn").exits(0).json()["evidence"][0].take();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    assert_eq!(clone.states(), ["unresolved"]);

    shared.lead.sign("lead", &format!("review {} --admit --despite {note} --note Minor", shared.claim)).exits(0);
    shared.lead.propose("On the note", &[3], &format!("--evidence {note}"));
    assert_eq!(shared.lead.run("sync").exits(5).says("proofpress erase").json()["sent"], 1);
    clone.run("sync").exits(0);
    assert_eq!(clone.states(), ["admitted"]);
    assert!(!shared.history().contains(&token()));
}

#[test]
fn an_erased_claim_leaves_every_clone_and_the_refs_history() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let (informed, behind) = (shared.joined(), shared.joined());
    informed.sign("second", &format!("erase {} --reason Private --yes", shared.claim)).exits(0);
    behind.sign("second", &format!("withdraw {} --note 'Cool slowly'", shared.claim)).exits(0);
    for clone in [&informed, &behind, &shared.lead, &shared.fresh()] {
        clone.run("sync").exits(0);
        assert!(!clone.stores("Cool slowly") && !shared.history().contains("Cool slowly"));
        assert_eq!(clone.states(), ["erased"]);
        clone.run("ledger verify").exits(0);
    }
}

#[test]
fn forms_that_really_differ_withhold_a_claim_until_it_is_admitted_despite_them() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.fresh();
    clone.import(&with(kiln(), "/events/3/decision/description", "Cool quickly"), "").exits(0);
    let rival = clone.evidence(3);
    clone.run("sync").exits(4).says("really differ");
    clone.run("sync").exits(0);
    assert_eq!(clone.states(), ["unresolved"]);
    for session in [kiln(), with(kiln(), "/events/3/decision/description", "Cool quickly")] {
        assert_eq!(clone.import(&session, "").exits(0).json()["events_added"], 0);
    }
    let intact = fs::read(clone.ledger()).unwrap();
    clone.tamper("DELETE FROM entries WHERE body LIKE '%Cool quickly%'");
    assert!(clone.governed().is_empty());
    fs::write(clone.ledger(), intact).unwrap();

    clone.sign("second", &format!("review {} --admit --despite {rival} --note Edited", shared.claim)).exits(0);
    clone.run("sync").exits(0);
    shared.lead.run("sync").exits(4);
    assert_eq!(shared.lead.states(), ["admitted"]);
}

#[test]
fn a_change_of_the_team_is_written_only_once_the_remote_has_it() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let before = shared.lead.export();
    shared.lead.script("remote.git/hooks/pre-receive", "exit 1");
    shared.lead.sign("lead", "team remove human:second").exits(1).says("declined");
    assert_eq!(shared.lead.export(), before);
    fs::remove_file(shared.remote().join("hooks/pre-receive")).unwrap();
    let team: Value = shared.lead.sign("lead", "team remove human:second").exits(0).json();
    assert_eq!(shared.joined().ask("team show"), without(team, "/claims_affected"));
}

#[test]
fn the_manuals_two_people_and_a_ci_job_share_a_claim() {
    let scratch = Scratch::new();
    scratch.write(".gitconfig", "[user]\nname = Example\nemail = example@example.org\n[init]\ndefaultBranch = main\n");
    scratch.write("kiln.trace.json", kiln().to_string());
    fs::create_dir(scratch.path(".ssh")).unwrap();
    for key in [".ssh/lead", "second"] {
        scratch.make_key(key, "-t ed25519");
    }
    for arguments in [
        "init -q --bare remote.git",
        "clone -q remote.git lead",
        "clone -q remote.git colleague",
        "clone -q remote.git CI",
    ] {
        scratch.run_git(arguments);
    }
    let (page, mut last) = (fs::read_to_string(in_project("docs/teams.md")).unwrap(), String::new());
    for block in page.split("```sh\n# In the ").skip(1).map(|rest| rest.split("```").next().unwrap()) {
        let (folder, mut shell) = (block.split([' ', '\'']).next().unwrap(), scratch.program("sh"));
        shell.env_remove("PROOFPRESS_NO_SEND");
        if folder == "CI" {
            scratch.run_git("-C CI fetch -q");
            scratch.run_git("-C CI checkout -q --detach origin/main");
            shell.env(
                "PROOFPRESS_TEAM",
                scratch.ask("team show --ledger lead/.proofpress/ledger.db")["head"].as_str().unwrap(),
            );
        }
        let script = format!("proofpress() {{ \"$0\" \"$@\"; }}; cd {folder} # {block}");
        last =
            Run::from(shell.args(["-ec", &script, env!("CARGO_BIN_EXE_proofpress")]).output().unwrap()).exits(0).stdout;
    }
    assert!(last.contains("\nCool at 60 °C an hour.\n"), "{last}");
}
