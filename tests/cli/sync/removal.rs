//! Removing a member, and the forks that a lost ref allows.

use serde_json::{Value, json};

use super::Shared;
use crate::support::*;

fn attention(clone: &Scratch) -> Vec<String> {
    column(&clone.ask("status")["attention"], "code").into_iter().map(Into::into).collect()
}

impl Shared {
    /// Does something, and then puts the remote's ref back where it was.
    fn and_rewind<T>(&self, act: impl FnOnce() -> T) -> T {
        let before = self.lead.run_git(&format!("-C remote.git rev-parse {}", self.reference()));
        let done = act();
        self.lead.run_git(&format!("-C remote.git update-ref {} {before}", self.reference()));
        done
    }

    fn pin(&self, clone: &Scratch, head: &Value) {
        clone.write(".proofpress/settings.json", json!({"team": self.team, "team_head": head}).to_string());
    }
}

#[test]
fn a_fork_stops_a_clone_until_a_pin_chooses_and_the_choice_is_remembered() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let (clone, removed) = (shared.joined(), shared.joined());
    let head =
        shared.and_rewind(|| shared.lead.sign("lead", "team remove human:second").exits(0).json()["head"].take());
    removed.make_key("friend", "-t ed25519");
    removed.sign("second", "team add human:friend --public-key friend.pub").exits(0);
    removed.sign("friend", "erase trace:kiln-0412#evt_004 --reason Spite --yes").exits(0);
    removed.sign("friend", &format!("withdraw {} --note Spite", shared.claim)).exits(0);
    removed.run("sync").exits(0);
    shared.lead.run("sync").exits(0);

    clone.run("sync").exits(5).says("forked").says("human:lead").says("human:second").says(head.as_str().unwrap());
    clone.run("context").exits(5);
    assert!(attention(&clone).contains(&"team_forked".into()));
    shared.pin(&clone, &head);
    assert_eq!(clone.states(), ["withdrawn"]);
    shared.pin(&clone, &Value::Null);
    assert_eq!(clone.ask("team show")["head"], head);
    assert!(clone.stores("down to 500") && !attention(&clone).contains(&"team_forked".into()));
}

#[test]
fn status_tells_of_a_members_change_on_the_other_branch_until_it_is_made_again() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    shared.lead.make_key("third", "-t ed25519");
    let add = format!("team add human:third --public-key {}", shared.lead.path("third.pub").display());
    shared.and_rewind(|| clone.sign("second", &add).exits(0));
    shared.lead.write(".proofpress/policy.json", r#"{"version": 2}"#);
    shared.lead.sign("lead", "team adopt-policy").exits(0);
    clone.run("sync").exits(0);
    shared.lead.run("sync").exits(0);
    assert!(attention(&shared.lead).contains(&"team_forked".into()));
    shared.lead.sign("lead", &add).exits(0);
    assert!(!attention(&shared.lead).contains(&"team_forked".into()));
}

#[test]
fn a_revocation_can_be_previewed_and_can_keep_earlier_admissions() {
    let (shared, admit) = (Shared::new(), |claim: &str| format!("review {claim} --admit"));
    let [early, late] = ["Early", "Late"].map(|title| shared.lead.propose(title, &[1], ""));
    shared.lead.sign("second", &admit(&early)).exits(0);
    let since = shared.lead.propose("Marks the time", &[1], "");
    let since = shared.lead.ask(&format!("claims show {since}"))["claim"]["created_at"].take();
    shared.lead.sign("second", &admit(&late)).exits(0);
    shared.lead.sign("lead", "team remove human:second").exits(0);

    let before = shared.lead.export();
    assert_eq!(shared.lead.ask("team remove human:second --revoke --dry-run")["claims_affected"], json!([early, late]));
    assert_eq!(shared.lead.export(), before);
    let revoked = shared.lead.sign("lead", &format!("team remove human:second --revoke --since {since}")).exits(0);
    assert_eq!(revoked.says("leave context: 1").json()["claims_affected"], json!([late]));
    assert_eq!(shared.lead.states(), ["admitted", "admitted", "needs_review", "needs_review"]);

    shared.lead.sign("lead", &admit(&late)).exits(0);
    shared.lead.sign("lead", &format!("withdraw {late} --note Stolen")).exits(0);
    shared.lead.run(&format!("claims export {late} --output bundle.json")).exits(0);
    let page =
        shared.lead.run(&format!("claims verify bundle.json --team {} --format text", shared.team)).exits(5).stdout;
    assert!(page.contains("is genuine") && !page.contains("does NOT verify"), "{page}");
    assert_eq!(page.matches("NO LONGER COUNTS").count(), 1, "{page}");
}

#[test]
fn a_removed_members_erasure_destroys_nothing_and_still_rejects_the_claim() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let former = shared.joined();
    former.sign("second", &format!("erase {} --reason Personal --yes", shared.claim)).exits(0);
    shared.lead.sign("lead", "team remove human:second").exits(0);
    former.run("sync").exits(0);
    assert_eq!((shared.lead.ask("sync")["ignored"].take(), shared.lead.states()), (json!([]), vec!["rejected".into()]));
    shared.lead.run_git(&format!("-C remote.git update-ref -d {}", shared.reference()));
    shared.lead.run("sync").exits(0);
    assert_eq!(shared.joined().states(), ["rejected"]);
    shared.lead.run("ledger verify").exits(0);
}

#[test]
fn a_correction_outlasts_an_erasure_by_someone_who_had_not_seen_it() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    shared.lead.import(&correcting("later", "trace:kiln-0412#evt_004"), "").exits(0);
    let event = clone.import(&correcting("later", "elsewhere"), "").exits(0).json()["evidence"][0].take();
    clone.sign("second", &format!("erase {event} --reason Personal --yes")).exits(0);
    clone.run("sync").exits(0);
    shared.lead.run("sync").exits(0);
    assert!(shared.lead.governed().is_empty() && attention(&shared.lead).contains(&"unsigned_take_back".into()));
    shared.lead.sign("lead", &format!("erase {event} --reason Personal --yes")).exits(0);
    shared.lead.run("sync").exits(0);
    assert_eq!(shared.joined().states(), ["unresolved"]);
}
