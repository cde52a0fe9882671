//! One version of a claim at a time. The simulation in `src/` tries the rules in every order, and these are what a user sees.

use serde_json::json;

use crate::support::*;
use crate::sync::Shared;

const AS_LEAD: &str = "--reviewer human:lead";

fn amend(clone: &Scratch, key: &str, claim: &str, flags: &str) -> String {
    clone.sign(key, &format!("amend {claim} {flags}")).exits(0).json()["claim"]["id"].as_str().unwrap().into()
}

fn sync(clones: &[&Scratch]) {
    for clone in clones {
        clone.run("sync").exits(0);
    }
}

fn unsettled(clone: &Scratch) -> String {
    let status = clone.ask("status");
    let found = status["attention"].as_array().unwrap().iter().find(|problem| problem["code"] == "unsettled_versions");
    found.map(|problem| problem["message"].to_string()).unwrap_or_default()
}

#[test]
fn an_admission_supersedes_through_versions_that_were_sent_back_or_mended() {
    let scratch = Scratch::with_kiln();
    let first = scratch.propose("First", &[3], "");
    scratch.admit(&first).exits(0);
    let [typo, waiting] = ["Typo", "Waiting"].map(|title| scratch.propose(title, &[3], &format!("--revises {first}")));
    scratch.admit(&format!("{typo} {waiting}")).exits(5).says("versions of one claim");
    scratch.run(&format!("review {typo} --request-changes --note Spelling {AS_LEAD}")).exits(0);
    let answer = scratch.propose("Answer", &[3], &format!("--revises {typo}"));
    assert_eq!(scratch.ask(&format!("claims show {answer}"))["would_supersede"], json!([first]));

    let mended = scratch.ask(&format!("amend {answer} --title Mended {AS_LEAD}"));
    assert_eq!(mended["superseded"].as_array().unwrap().len(), 2);
    assert_eq!(scratch.states(), ["superseded", "needs_revision", "needs_review", "superseded", "admitted"]);
    let today = mended["claim"]["id"].as_str().unwrap();
    for act in [format!("amend {first} --note Back"), format!("review {waiting} --admit --supersedes {first}")] {
        scratch.run(&format!("{act} {AS_LEAD}")).exits(5).says(today);
    }

    scratch.run(&format!("withdraw {today} --note Wrong {AS_LEAD}")).exits(0);
    scratch.run(&format!("amend {first} {AS_LEAD}")).exits(5).says("needs a note");
    let back = scratch.ask(&format!("amend {first} --note 'It was right' {AS_LEAD}"));
    assert_eq!(json!(scratch.governed()), json!([back["claim"]["id"]]));
}

#[test]
fn rivals_are_named_and_so_are_those_that_two_members_settled_in_opposite_ways() {
    let shared = Shared::new();
    sync(&[&shared.lead]);
    let (lead, colleague) = (&shared.lead, &shared.joined());
    let [one, other] = [(lead, "lead"), (colleague, "second")]
        .map(|(clone, key)| amend(clone, key, &shared.claim, &format!("--title {key}")));
    sync(&[lead, colleague, lead]);
    assert!(lead.governed().is_empty() && unsettled(lead).contains(&one) && unsettled(lead).contains(&other));
    lead.run(&format!("claims export {one} --output bundle.json")).exits(5).says(&other);
    lead.sign("lead", &format!("review {one} --admit")).exits(5).says("needs a note");

    lead.sign("lead", &format!("review {one} --admit --note Mine")).exits(0);
    colleague.sign("second", &format!("review {other} --admit --note Mine")).exits(0);
    sync(&[lead, colleague, lead]);
    assert!(lead.governed().is_empty() && unsettled(lead).contains("superseded each other"));
    let last = amend(lead, "lead", &one, "--note Agreed");
    assert_eq!((lead.governed(), unsettled(lead)), (vec![last], String::new()));
}

#[test]
fn erasing_one_of_two_amendments_of_a_proposal_does_not_bring_the_other_back() {
    let shared = Shared::new();
    let (lead, draft) = (&shared.lead, shared.lead.propose("Draft", &[3], ""));
    sync(&[lead]);
    let colleague = &shared.joined();
    let [one, other] = [(lead, "lead"), (colleague, "second")]
        .map(|(clone, key)| amend(clone, key, &draft, &format!("--title {key}")));
    sync(&[lead, colleague, lead]);
    lead.sign("lead", &format!("erase {one} --only --reason Personal --yes")).exits(0);
    sync(&[lead, colleague]);
    assert!([lead, colleague].iter().all(|clone| clone.ask(&format!("claims show {other}"))["state"] == "unresolved"));
}

#[test]
fn the_only_link_between_two_rivals_is_not_erased() {
    let shared = Shared::new();
    let (lead, old) = (&shared.lead, &shared.claim);
    let [one, other] = ["One", "Other"].map(|title| lead.propose(title, &[3], ""));
    sync(&[lead]);
    let colleague = &shared.joined();
    lead.sign("lead", &format!("review {one} --admit --supersedes {old}")).exits(0);
    colleague.sign("second", &format!("review {other} --admit --supersedes {old}")).exits(0);
    sync(&[lead, colleague, lead]);
    let erase = format!("erase {old} --reason Personal --yes");
    lead.sign("lead", &erase).exits(5).says("rival versions");
    lead.sign("lead", &format!("review {one} --admit --note Mine")).exits(0);
    lead.sign("lead", &erase).exits(0);
    assert_eq!(lead.governed(), [one]);
}

#[test]
fn a_revision_of_a_claim_that_stayed_at_home_needs_a_note_and_status_names_what_that_leaves() {
    let shared = Shared::new();
    let lead = &shared.lead;
    let draft = lead.propose("Draft", &[3], &format!("--revises {}", shared.claim));
    lead.sign("lead", &format!("review {draft} --request-changes --note Why")).exits(0);
    let answer = lead.propose("Answer", &[3], &format!("--revises {draft}"));
    sync(&[lead]);
    let colleague = &shared.joined();
    colleague.sign("second", &format!("review {answer} --admit")).exits(5).says("never held");
    colleague.sign("second", &format!("review {answer} --admit --note New")).exits(0);
    sync(&[colleague, lead]);
    assert!(unsettled(lead).contains("side by side"));
    lead.sign("lead", &format!("review {answer} --admit --supersedes {}", shared.claim)).exits(0);
    assert_eq!((lead.governed(), unsettled(lead)), (vec![answer], String::new()));
}

#[test]
fn a_withdrawal_passes_any_number_of_erased_versions() {
    let shared = Shared::new();
    sync(&[&shared.lead]);
    let (lead, colleague) = (&shared.lead, &shared.joined());
    let mut line = vec![shared.claim.clone()];
    for title in ["Two", "Three", "Four", "Five"] {
        line.push(amend(lead, "lead", &line[line.len() - 1], &format!("--title {title}")));
    }
    let erase = |claims: &[String], flags| {
        lead.sign("lead", &format!("erase {} --reason Private --yes {flags}", claims.join(" ")))
    };
    erase(&line[2..3], "").exits(5).says(&line[0]).says(&line[1]);
    assert_eq!(erase(&line[2..4], "--only").exits(0).json()["claims_affected"], json!(line[4..]));
    erase(&line[1..2], "--only").exits(0);
    lead.sign("lead", &format!("review {} --admit --note Clean", line[4])).exits(0);
    assert_eq!(lead.governed(), line[4..]);

    colleague.sign("second", &format!("withdraw {} --note Dangerous", line[0])).exits(0);
    sync(&[colleague, lead]);
    assert!(lead.governed().is_empty() && shared.joined().governed().is_empty());
}

#[test]
fn an_edit_of_the_projection_changes_no_answer() {
    let scratch = Scratch::with_project();
    let admitted = scratch.approve("Kept", "It holds.", |_| {}).to_string();
    scratch.propose("Unreviewed", &[1], "");
    let answers = || (scratch.ask("context"), scratch.states(), scratch.run("hook session-start").stdout);
    let before = answers();
    assert!(before.2.contains(&admitted));
    for edit in [
        "DELETE FROM claims",
        "UPDATE claims SET state = 'admitted'",
        "UPDATE claims SET state = 'rejected'",
        "DELETE FROM keys",
    ] {
        rusqlite::Connection::open(scratch.ledger().with_added_extension("index"))
            .unwrap()
            .execute_batch(edit)
            .unwrap();
        assert_eq!(answers(), before, "{edit}");
    }
}

#[test]
fn status_hears_of_damage_once_a_claim_has_been_withheld_for_it_and_forgets_when_it_is_mended() {
    let scratch = Scratch::with_project();
    scratch.approve("Kept", "It holds.", |_| {});
    assert_eq!(scratch.governed().len(), 1);
    let replace = |from: &str, to: &str| {
        scratch.tamper(&format!("UPDATE entries SET body = replace(body, '{from}', '{to}') WHERE position = 6"));
    };
    replace("accepted", "rejected");
    assert!(scratch.governed().is_empty());
    assert!(column(&scratch.ask("status")["attention"], "code").contains(&"ledger_damaged"));
    replace("rejected", "accepted");
    assert_eq!((scratch.governed().len(), &scratch.ask("status")["ok"]), (1, &json!(true)));
}
