//! What must not leave a clone, or go unsaid, with default settings.

use serde_json::json;

use super::Shared;
use crate::support::*;

fn synced() -> Shared {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared.lead.run_git("init -q --bare public.git");
    shared
}

fn published(shared: &Shared) -> String {
    shared.lead.run_git("-C public.git for-each-ref refs/proofpress")
}

fn attention(clone: &Scratch) -> Vec<String> {
    column(&clone.ask("status")["attention"], "code").into_iter().map(Into::into).collect()
}

#[test]
fn a_quote_waits_for_its_commit_or_its_review() {
    let shared = synced();
    let lead = &shared.lead;
    lead.commit_file("glaze.py", "A = 1\nB = 1\n");
    lead.write("glaze.py", "A = 'first'\nB = 'second'\n");
    let [_, second] = [1, 2].map(|line| lead.propose("Draft", &[3], &format!("--quote glaze.py:{line}")));
    assert_eq!(column(&lead.ask("sync")["warnings"], "code"), ["quote_not_committed"; 2]);
    assert!(!shared.history().contains("Draft"));

    lead.sign_online("lead", &format!("review {second} --admit")).exits(0);
    assert!(shared.history().contains("'second'") && !shared.history().contains("'first'"));
    lead.run_git("commit -qam Change");
    assert_eq!(lead.ask("sync")["sent"], 1);
}

#[test]
fn a_mirror_gets_nothing_even_of_a_ref_that_an_earlier_release_left() {
    let shared = synced();
    let copy = shared.reference().replace("teams", "fetched");
    shared.lead.run_git(&format!("fetch -q origin {0}:{copy} {0}:refs/proofpress/visited/0", shared.reference()));
    shared.lead.commit_file("README", "Hello");
    shared.lead.start();
    shared.lead.run_git("push -q --mirror public.git");
    assert_eq!(published(&shared), "");
}

#[test]
fn a_remote_is_followed_only_to_where_the_ref_is() {
    for change in ["remote set-url origin public.git", "config url.public.insteadOf remote"] {
        let shared = synced();
        let lead = &shared.lead;
        lead.run_git(change);
        lead.sign_online("lead", &format!("withdraw {} --note Wrong", shared.claim)).exits(0).says("remote_changed");
        for command in ["sync", "sync origin"] {
            assert_eq!(lead.run(command).exits(5).json()["error"]["code"], "remote_changed");
        }
        assert_eq!(published(&shared), "");
        lead.run("sync origin --set-remote").exits(0);
        assert_ne!(published(&shared), "");
    }
}

#[test]
fn a_remote_with_several_urls_gets_the_ref_at_the_one_that_it_fetches_from() {
    for changes in
        [&["--add origin public.git"][..], &["--add --push origin public.git", "--add --push origin remote.git"]]
    {
        let shared = Shared::new();
        shared.lead.run_git("init -q --bare public.git");
        for change in changes {
            shared.lead.run_git(&format!("remote set-url {change}"));
        }
        shared.lead.run("sync").exits(0);
        assert!(shared.history().contains("Cool slowly") && published(&shared).is_empty());
    }
}

#[test]
fn git_is_configured_as_for_the_users_repository_and_reads_no_value_twice() {
    let shared = synced();
    let clone = shared.fresh();
    clone.script("ssh", r#"git config --get-all http.extraHeader > headers; for last; do :; done; eval "$last""#);
    clone.write(".gitconfig", "[http]\nextraHeader = global\n");
    clone.write("credentials", "[core]\nsshCommand = ./ssh\n[ssh]\nvariant = simple\n[http]\nextraHeader = job\n");
    clone.run_git(&format!("config includeIf.gitdir:{}.path ../credentials", clone.path(".git").display()));
    clone.run_git(&format!("remote set-url origin host.invalid:{}", shared.remote().display()));
    clone.run("sync").exits(0);
    assert_eq!(std::fs::read_to_string(clone.path("headers")).unwrap(), "global\njob\n");
}

#[test]
fn erased_words_leave_each_clones_copy_of_the_ref() {
    let shared = synced();
    let (lead, colleague) = (&shared.lead, &shared.joined());
    let objects = "--git-dir .git/proofpress-sync.git cat-file --batch-all-objects --batch-check=%(objectname)";
    let has_words = |clone: &Scratch| {
        let all = clone.run_git(objects).replace('\n', " ");
        clone.run_git(&format!("--git-dir .git/proofpress-sync.git show {all}")).contains("Cool slowly")
    };
    assert!(has_words(lead) && has_words(colleague));
    lead.sign_online("lead", &format!("erase {} --reason Private --yes", shared.claim)).exits(0);
    colleague.run("sync --receive-only").exits(0);
    assert!(!has_words(lead) && !has_words(colleague));
}

#[test]
fn erased_words_are_not_published_again_in_a_copy() {
    let shared = synced();
    let (online, offline) = (shared.joined(), shared.joined());
    shared.lead.sign_online("lead", &format!("erase {} --reason Private --yes", shared.claim)).exits(0);
    let amend = format!("amend {} --title Mended", shared.claim);
    online.sign_online("second", &amend).exits(5).says("erased");
    offline.sign("second", &amend).exits(0);
    offline.run("sync").exits(5).says("which has been erased since");
    assert!(!shared.history().contains("It holds."));
}

#[test]
fn an_acts_answer_has_the_state_that_sending_it_led_to() {
    let shared = synced();
    let claim = shared.lead.propose("Contested", &[3], "");
    shared.lead.run("sync").exits(0);
    let colleague = shared.joined();
    shared.lead.rejecting_meanwhile(&colleague, &claim);
    assert_eq!(
        shared.lead.sign_online("signing.pub", &format!("review {claim} --admit")).exits(0).json()["state"],
        "rejected"
    );
}

impl Scratch {
    /// While the lead signs with `signing.pub`, a colleague rejects the claim.
    pub fn rejecting_meanwhile(&self, colleague: &Self, claim: &str) {
        let (binary, folder) = (env!("CARGO_BIN_EXE_proofpress"), colleague.path(""));
        let rejection =
            format!("cd {} && {binary} review {claim} --reject --note No --ssh-key second", folder.display());
        self.script(
            "signer",
            &format!("({rejection}) >/dev/null 2>&1; shift 6; ssh-keygen -Y sign -n proofpress -f lead \"$@\""),
        );
        self.run_git(&format!("config gpg.ssh.program {}", self.path("signer").display()));
        std::fs::copy(self.path("lead.pub"), self.path("signing.pub")).unwrap();
    }
}

#[test]
fn a_ref_that_has_gone_is_a_failed_receive_until_it_is_put_back() {
    let shared = synced();
    let lead = &shared.lead;
    lead.run_git(&format!("-C remote.git update-ref -d {}", shared.reference()));
    lead.run("sync --receive-only").exits(1).says("team_ref_missing");
    assert!(attention(lead).contains(&"team_ref_missing".into()));
    assert!(lead.start().agent.contains("team_ref_missing"));
    lead.run("sync").exits(0);
    assert_eq!(attention(lead), [""; 0]);
}

#[test]
fn a_host_that_refuses_forced_pushes_still_gets_every_take_back() {
    let shared = synced();
    let lead = &shared.lead;
    let private = lead.propose("Names a customer", &[3], "");
    lead.run("sync").exits(0);
    shared.on_push(r#"git merge-base --is-ancestor "$2" "$3""#);
    for act in [format!("erase {private} --reason Private --yes"), format!("withdraw {} --note Wrong", shared.claim)] {
        assert!(!lead.sign_online("lead", &act).exits(0).says("scrub_refused").stderr.contains("not_sent"));
    }
    assert_eq!(shared.joined().states(), ["withdrawn", "erased"]);
    lead.run("sync").exits(5).says("scrub_refused");

    shared.on_push("true");
    lead.run("sync").exits(0);
    assert!(!shared.history().contains("customer"));
    assert_eq!(attention(lead), [""; 0]);
}

#[test]
fn a_dry_run_of_a_revocation_sees_what_the_thief_has_sent() {
    let shared = synced();
    let thief = shared.joined();
    let planted = thief.propose("Planted", &[3], "");
    thief.sign_online("second", &format!("review {planted} --admit")).exits(0);
    let before = shared.lead.export();
    assert_eq!(shared.lead.ask("team remove human:second --revoke --dry-run")["claims_affected"], json!([planted]));
    assert_eq!(shared.lead.export(), before);
}

#[test]
fn clones_show_the_same_time_for_an_act() {
    let shared = synced();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let times = |clone: &Scratch| {
        let shown = clone.run(&format!("claims show {} --format text", shared.claim)).exits(0).stdout;
        let acts = shown.lines().filter(|line| line.contains("proposed by") || line.contains("signed by"));
        acts.map(|line| line.split_whitespace().next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!((times(&shared.joined()), times(&shared.lead).len()), (times(&shared.lead), 2));
}
