//! Putting a claim right, replacing one, and proposing one twice.

use serde_json::{Value, json};

use crate::secrets::token;
use crate::support::*;
use crate::sync::Shared;

const LEAD: &str = "--reviewer human:lead";

impl Scratch {
    fn amend(&self, claim: &str, flags: &str) -> Run {
        self.run(&format!("amend {claim} {LEAD} {flags}"))
    }

    fn admitted_claim(&self, title: &str, flags: &str) -> String {
        let claim = self.propose(title, &[3], flags);
        self.admit(&claim).exits(0);
        claim
    }

    fn withdrawal_notes(&self) -> Vec<String> {
        column(&self.ask("context")["withdrawn"], "note").into_iter().map(Into::into).collect()
    }
}

impl Run {
    #[track_caller]
    fn copy(self) -> String {
        self.exits(0).json()["claim"]["id"].as_str().unwrap().into()
    }
}

#[test]
fn a_copy_changes_what_was_named_and_keeps_the_rest() {
    let scratch = Scratch::with_kiln();
    scratch.write("kiln.py", "PEAK = 1220\nRATE = 60\n");
    let flags = "--path a --path b --always --quote kiln.py:1 --expires-at 2999-01-01T00:00:00Z";
    let mut claim =
        scratch.ask(&format!("claims show {}", scratch.admitted_claim("Cool slwoly", flags)))["claim"].take();
    for (flags, key, value) in [
        ("--title ' Cool slowly '", "title", json!("Cool slowly")),
        ("--statement Other", "statement", json!("Other")),
        ("--scope glaze", "scope", json!("glaze")),
        ("--evidence trace:kiln-0412#evt_001", "evidence_refs", json!([scratch.evidence(0)])),
        ("--path c", "paths", json!(["c"])),
        ("--quote kiln.py:2", "quotes", json!([{"path": "kiln.py", "text": "RATE = 60"}])),
        ("--expires-at 2998-01-01T00:00:00Z", "expires_at", json!("2998-01-01T00:00:00Z")),
        ("--no-paths", "paths", Value::Null),
        ("--no-quotes", "quotes", Value::Null),
        ("--no-always", "always", Value::Null),
        ("--no-expiry", "expires_at", Value::Null),
    ] {
        let run = scratch.amend(claim["id"].as_str().unwrap(), flags).exits(0);
        assert_eq!(run.stderr.contains("until that is merged"), flags.starts_with("--quote"));
        let mut answer = run.json();
        let copy = answer["claim"].take();
        assert_eq!((&answer["superseded"], &copy["revises"]), (&json!([claim["id"]]), &claim["id"]));
        assert_eq!(copy["amended_by"], "human:lead");
        claim[key] = value;
        for key in
            ["title", "statement", "scope", "evidence_refs", "proposer", "expires_at", "paths", "always", "quotes"]
        {
            assert_eq!(copy[key], claim[key], "{key} after {flags}");
        }
        claim = copy;
    }
    assert_eq!(json!(scratch.governed()), json!([claim["id"]]));
    scratch.run("ledger verify").exits(0);
}

#[test]
fn a_refused_amendment_writes_nothing() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.admitted_claim("Cool slowly", "--expires-at 2999-01-01T00:00:00Z");
    let [own, erased] = ["Own", "Erased"].map(|title| scratch.propose(title, &[3], "--proposer human:lead"));
    scratch.ask(&format!("erase {erased} --reason Private --yes {LEAD}"));
    let before = scratch.export();
    for (claim, flags, code, words) in [
        (&claim, "--title 'Cool slowly' --expires-at 2999-01-01T01:00:00+01:00", 3, "change nothing"),
        (&claim, "--title ''", 3, "blank"),
        (&claim, &format!("--statement {}", token()), 3, "secret"),
        (&claim, &format!("--title Other --note {}", token()), 3, "secret"),
        (&claim, "--evidence evd_0000000000000000", 3, "evd_0000000000000000"),
        (&claim, "--expires-at 2001-01-01T00:00:00Z", 5, "not_expired"),
        (&claim, "--evidence trace:kiln-0412#evt_005", 5, "evidence_current"),
        (&own, "--title Other", 5, "someone else"),
        (&erased, "--title Other", 5, "erased"),
    ] {
        scratch.amend(claim, flags).exits(code).says(words);
    }
    assert_eq!(scratch.export(), before);
    let despite = format!("--evidence trace:kiln-0412#evt_005 --despite {} --note Minor", scratch.evidence(7));
    assert_eq!([scratch.amend(&claim, &despite).copy()], *scratch.governed());
}

#[test]
fn bringing_a_claim_back_needs_a_note_once_whatever_state_hides_its_take_back() {
    let scratch = Scratch::with_kiln();
    let expired = scratch.propose("Expired", &[3], "--expires-at 2001-01-01T00:00:00Z");
    let (sent_back, withdrawn) = (scratch.propose("Sent back", &[3], ""), scratch.admitted_claim("Withdrawn", ""));
    for (claim, act) in
        [(&expired, "review --reject"), (&sent_back, "review --request-changes"), (&withdrawn, "withdraw")]
    {
        scratch.ask(&format!("{act} {claim} --note Doubtful {LEAD}"));
        scratch.amend(claim, "--no-expiry").exits(5).says("Doubtful").says("needs a note");
        let copy = scratch.amend(claim, "--no-expiry --note 'It was right'").copy();
        scratch.amend(claim, "--title Twice --note Again").exits(5).says("superseded");
        assert_eq!(scratch.state(&scratch.amend(&copy, "--title Mended").copy()), "admitted");
    }
    assert!(scratch.withdrawal_notes().is_empty());
}

#[test]
fn erasing_an_original_withholds_its_copies_until_a_human_has_looked() {
    let scratch = Scratch::with_kiln();
    let original = scratch.admitted_claim("Private", "");
    let first = scratch.amend(&original, "--title Public").copy();
    let second = scratch.amend(&first, "--title Mended").copy();
    assert_eq!(
        scratch.ask(&format!("erase {original} --reason Leak --yes {LEAD}"))["claims_affected"],
        json!([first, second])
    );
    let shown = scratch.ask(&format!("claims show {second}"));
    assert_eq!((&shown["state"], column(&shown["to_override"], "claim")), (&json!("unresolved"), vec![&*original]));
    assert_eq!(
        scratch.ask(&format!("review {second} --admit --note Clean {LEAD}"))["review"]["overrides"],
        json!([shown["to_override"][0]["digest"]])
    );
    assert_eq!(scratch.governed(), [second]);
}

#[test]
fn amending_twice_undoes_no_withdrawal_that_was_not_seen() {
    let shared = Shared::new();
    let (lead, original) = (&shared.lead, &shared.claim);
    lead.run("sync").exits(0);
    let other = shared.joined();
    let first = other.sign("second", &format!("amend {original} --title One")).copy();
    let second = other.sign("second", &format!("amend {first} --title Two")).copy();
    lead.sign("lead", &format!("withdraw {original} --note Cracks")).exits(0);
    let sync_both = || [&other, lead, &other].map(|clone| clone.ask("sync"));
    sync_both();
    for clone in [lead, &other] {
        assert_eq!((clone.state(&second), clone.withdrawal_notes()), ("unresolved".into(), vec!["Cracks".into()]));
    }
    lead.run(&format!("claims export {second} --output bundle.json")).exits(5).says(original);

    other.sign("second", &format!("review {second} --admit")).exits(5).says("Cracks");
    other.sign("second", &format!("review {second} --admit --note Retested")).exits(0).says("overrides").says("Cracks");
    sync_both();
    for clone in [lead, &other, &shared.joined()] {
        assert_eq!((clone.governed(), clone.withdrawal_notes()), (vec![second.clone()], vec![]));
    }
    lead.run(&format!("claims export {second} --output bundle.json")).exits(0);
    lead.run(&format!("claims verify bundle.json --team {}", shared.team)).exits(0);
}

#[test]
fn agents_hear_of_the_withdrawal_that_was_not_overridden() {
    let shared = Shared::new();
    let (lead, original) = (&shared.lead, &shared.claim);
    lead.run("sync").exits(0);
    let other = shared.joined();
    other.sign("second", &format!("withdraw {original} --note 'A slip'")).exits(0);
    let copy = other.sign("second", &format!("amend {original} --note 'It was right'")).copy();
    lead.sign("lead", &format!("withdraw {original} --note Cracks")).exits(0);
    for clone in [lead, &other] {
        clone.run("sync").exits(0);
    }
    assert_eq!((other.state(&copy), other.withdrawal_notes()), ("unresolved".into(), vec!["Cracks".into()]));
}

#[test]
fn an_admission_replaces_the_claims_that_have_not_ended_all_or_none() {
    let scratch = Scratch::with_kiln();
    let [revised, named, withdrawn] = ["Revised", "Named", "Withdrawn"].map(|title| scratch.admitted_claim(title, ""));
    scratch.ask(&format!("withdraw {withdrawn} --note No {LEAD}"));
    let (own, new) = (
        scratch.propose("Own", &[3], "--proposer human:lead"),
        scratch.propose("New", &[3], &format!("--revises {revised}")),
    );
    let admit = |flags: &str| scratch.run(&format!("review {new} --admit {LEAD} {flags}"));
    let before = scratch.export();
    admit(&format!("--supersedes {own}")).exits(5).says("would supersede");
    admit(&format!("--supersedes {new}")).exits(5).says("itself");
    admit(&format!("{named} --supersedes {revised}")).exits(5).says("one claim");
    admit("--supersedes clm_0000000000000000").exits(3);
    assert_eq!(scratch.export(), before);

    let flags = format!("--supersedes {named} --supersedes {revised} --supersedes {withdrawn}");
    assert_eq!(admit(&flags).exits(0).json()["superseded"], json!([revised, named]));
    let after = scratch.export();
    assert_eq!((admit(&flags).exits(0).json()["superseded"].take(), scratch.export()), (json!([]), after));
    assert_eq!(scratch.governed(), [new]);
}

#[test]
fn a_signer_sees_what_will_go() {
    let scratch = Scratch::with_team();
    let old = scratch.propose("Cool quickly", &[3], "");
    let new = scratch.propose("Cool slowly", &[3], &format!("--revises {old}"));
    scratch.sign("lead", &format!("review {new} --admit")).exits(0).says(&format!("supersede {old}: Cool quickly"));
    assert_eq!(scratch.states(), ["superseded", "admitted"]);
}

#[test]
fn a_repeat_is_pointed_out_marked_in_the_list_and_found_by_its_text() {
    let scratch = Scratch::with_kiln();
    let propose = |title: &str, statement: &str| {
        format!("propose --title {title} --statement '{statement}' --scope kiln --evidence trace:kiln-0412#evt_004")
    };
    let first = scratch.run(&propose("One", "Fire to cone 6.")).copy();
    let second = scratch.run(&propose("Two", "fire to  CONE 6")).says(&first).copy();
    assert_eq!(scratch.ask(&propose("Three", "Fire to cone 7."))["warnings"], json!([]));
    let marks = || {
        let rows = scratch.ask(r#"claims list --text 'fire, "Cone 6"'"#)["claims"].take();
        rows.as_array().unwrap().iter().map(|row| row["duplicate_of"].clone()).collect::<Value>()
    };
    assert_eq!(marks(), json!([null, first]));
    scratch.admit(&second).exits(0);
    assert_eq!(marks(), json!([second, null]));

    scratch.ask(&format!("review {first} --reject --note Twice {LEAD}"));
    let again = scratch.run(&format!("{} --format text", propose("One", "Fire to cone 6."))).exits(0).stdout;
    assert!(again.contains("has already ended: its state is rejected") && !again.contains("Proposed"), "{again}");
}

#[test]
fn withdrawn_words_do_not_stay_or_come_back_unseen() {
    let scratch = Scratch::with_kiln();
    let [one, twin] = ["One", "Twin"].map(|title| scratch.propose(title, &[3], ""));
    scratch.admit(&format!("{one} {twin}")).exits(0);
    let withdraw = |claim: &str| scratch.run(&format!("withdraw {claim} --note Wrong --reviewer human:lead")).exits(0);
    withdraw(&one).says(&twin);
    assert_eq!(withdraw(&twin).stderr, "");
    let again =
        scratch.run("propose --title New --statement 'it holds' --scope kiln --evidence trace:kiln-0412#evt_004");
    let again = again.exits(0).says("whose state is withdrawn").json();
    assert_eq!(scratch.ask(&format!("claims show {}", again["claim"]["id"]))["repeats"]["state"], "withdrawn");
}
