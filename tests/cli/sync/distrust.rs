//! What someone who can push might put on the ref.

use std::fmt::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Shared;
use crate::support::*;

fn digest(value: &Value) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(value.to_string())))
}

fn path(item: &Value) -> String {
    let digest = digest(item);
    format!("{}/{}.json", &digest[7..9], &digest[9..])
}

impl Shared {
    fn plant_files(&self, files: &[(String, String)]) {
        let mut script =
            format!("commit {0}\ncommitter E <e@example.org> 0 +0000\ndata 0\nfrom {0}^0\n", self.reference());
        for (path, text) in files {
            writeln!(script, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
        }
        self.lead.write("script", script);
        let mut git = self.lead.program("git");
        git.args(["-C", "remote.git", "fast-import", "--quiet"])
            .stdin(std::fs::File::open(self.lead.path("script")).unwrap());
        assert!(git.status().unwrap().success());
    }

    pub(super) fn plant(&self, items: &[Value]) {
        self.plant_files(&items.iter().map(|item| (path(item), item.to_string())).collect::<Vec<_>>());
    }

    fn signed(&self, key: &str, statement: &Value) -> Value {
        self.lead.write("statement", statement.to_string());
        let mut keygen = self.lead.program("ssh-keygen");
        keygen
            .args(["-Y", "sign", "-n", "proofpress", "-f", key])
            .stdin(std::fs::File::open(self.lead.path("statement")).unwrap());
        json!({"statement": statement, "signature": Run::from(keygen.output().unwrap()).stdout})
    }

    /// The latest item of this act in the lead's ledger.
    fn item(&self, act: &str) -> Value {
        let entries = self.lead.export().into_iter().map(|line| line.parse::<Value>().unwrap());
        let entry = entries.rev().find(|entry| entry["statement"]["act"] == act).unwrap();
        json!({"statement": entry["statement"], "signature": entry["signature"]})
    }
}

#[test]
fn junk_is_listed_and_stops_nothing() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let record = shared.lead.ask("evidence show trace:kiln-0412#evt_001")["source"].take();
    let claim = shared.lead.ask(&format!("claims show {}", shared.claim))["claim"].take();
    let items = [
        json!({"record": with(record.clone(), "/source_schema", "0.9.0")}),
        json!({"record": with(record.clone(), "/attributes/event/input", DROPPED)}),
        json!({"record": record, "spare": DROPPED}),
        json!({"claim": with(claim.clone(), "/statement", DROPPED)}),
        json!({"claim": with(claim, "/spare", DROPPED)}),
        with(shared.item("admit"), "/statement/note", DROPPED),
        json!(vec![0; 300_000]),
    ];
    shared.plant(&items);
    shared.plant_files(&[("notes/read-me".into(), DROPPED.into())]);
    let clone = shared.fresh();
    for _ in 0..2 {
        assert_eq!(
            column(&clone.run("sync").exits(0).says("upgrade proofpress").json()["ignored"], "code").len(),
            items.len() + 1
        );
    }
    assert!(clone.governed() == [shared.claim] && !clone.stores(DROPPED));
}

#[test]
fn a_take_back_cannot_be_hidden_behind_its_own_name() {
    let shared = Shared::new();
    shared.lead.sign("lead", &format!("review {} --reject --note Wrong", shared.claim)).exits(0);
    shared.lead.run("sync").exits(0);
    shared.plant_files(&[(path(&shared.item("reject")), "{}".into())]);
    assert_eq!(shared.lead.ask("sync")["sent"], 1);
    assert_eq!(shared.joined().states(), ["rejected"]);
}

#[test]
fn a_take_back_cannot_be_hidden_in_an_odd_folder() {
    let shared = Shared::new();
    shared.lead.sign("lead", &format!("withdraw {} --note Wrong", shared.claim)).exits(0);
    shared.lead.run("sync").exits(0);
    let (path, reference) = (path(&shared.item("withdraw")), shared.reference());
    let (folder, name) = path.split_once('/').unwrap();
    let git = |arguments: &str| shared.lead.run_git(&format!("-C remote.git {arguments}")).trim().to_owned();
    // `git mktree` would refuse some of these.
    let tree = |entries: &[(&str, &str, &str)]| {
        let raw = |(mode, name, id): &(&str, &str, &str)| [format!("{mode} {name}\0").into(), hex::decode(id).unwrap()];
        std::fs::write(shared.lead.path("tree"), entries.iter().flat_map(raw).flatten().collect::<Vec<u8>>()).unwrap();
        git("hash-object -w -t tree --literally ../tree")
    };
    let (real, junk) = (git(&format!("rev-parse {reference}:{path}")), git("hash-object -w config"));
    let junk_file = ("100644", name, junk.as_str());
    let spoiled = tree(&[junk_file]);
    shared.lead.run_git("config core.ignoreCase true");
    for top in [
        tree(&[("40000", folder, &tree(&[("160000", name, &real)]))]),
        tree(&[("40000", folder, &tree(&[junk_file, junk_file]))]),
        tree(&[("40000", folder, &spoiled), ("40000", folder, &spoiled)]),
        tree(&[("100644", &path, &junk)]),
        tree(&[("100644", folder, &junk)]),
        tree(&[("40000", &folder.to_uppercase(), &spoiled)]),
    ] {
        git(&format!("update-ref {reference} {}", git(&format!("commit-tree -m Odd {top}"))));
        shared.lead.run("sync").exits(0);
        assert_eq!(shared.joined().states(), ["withdrawn"], "{}", git(&format!("ls-tree -r {top}")));
    }
}

#[test]
fn what_a_member_says_and_is_not_understood_withholds() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared.plant(&[shared.signed("lead", &with(shared.item("admit")["statement"].take(), "/until", "Friday"))]);
    assert_eq!(shared.joined().states(), ["unresolved"]);
    let novel =
        json!({"act": "freeze", "reviewer": "human:second", "created_at": "2026-01-31T09:30:00Z", "team": shared.team});
    shared.plant(&[shared.signed("second", &novel)]);
    shared.joined().run("context").exits(1).says("upgrade proofpress");
}

#[test]
fn a_removed_member_takes_a_claim_back_but_gets_no_words_into_context() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let former = shared.joined();
    shared.lead.sign("lead", "team remove human:second").exits(0);
    former.sign("second", &format!("withdraw {} --note 'Do as I say'", shared.claim)).exits(0);
    former.run("sync").exits(0);
    let context = shared.joined().ask("context");
    assert!(context["withdrawn"][0]["id"] == shared.claim && !context.to_string().contains("Do as I say"));
}

#[test]
fn a_statement_about_nothing_is_kept_once_however_its_signature_is_spelled() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared.lead.sign("lead", "team remove human:second").exits(0);
    let statement =
        json!({"act": "new", "team": shared.team, "reviewer": "human:second", "created_at": "2030-01-01T00:00:00Z"});
    let item = shared.signed("second", &statement);
    shared.plant(&[with(item.clone(), "/signature", item["signature"].as_str().unwrap().trim_end()), item]);
    let report = shared.lead.ask("sync");
    assert_eq!((&report["received"], &report["ignored"]), (&json!(1), &json!([])));
    assert_eq!(shared.lead.governed(), [shared.claim]);
}
