//! Context for a task, within a budget, and the reviewer's loop.

use proofpress::data::ClaimId;
use proofpress::internal::ContextQuery;
use proofpress::{Ledger, Proposal, ReviewDecision};
use serde::Deserialize;
use serde_json::json;

use crate::support::*;

fn admit_all(scratch: &Scratch, claims: impl IntoIterator<Item = [String; 3]>) -> Vec<ClaimId> {
    let (ledger, evidence) = (Ledger::at(scratch.ledger()), scratch.evidence(3));
    let admit = |[title, statement, scope]: [String; 3]| {
        let id = ledger.propose(Proposal::new(title, statement, scope, [&evidence])).unwrap().claim.id;
        ledger.review(id, ReviewDecision::Admit, "human:lead", None).unwrap();
        id
    };
    claims.into_iter().map(admit).collect()
}

#[test]
fn the_right_claim_is_among_the_first_three_more_often_than_by_substring() {
    #[derive(Deserialize)]
    struct Set {
        claims: Vec<[String; 3]>,
        tasks: Vec<(String, usize)>,
    }
    let (scratch, set) = (Scratch::with_kiln(), Set::deserialize(read_json("tests/cli/ranking.json")).unwrap());
    let (ids, ledger) = (admit_all(&scratch, set.claims.clone()), Ledger::at(scratch.ledger()));
    let by_substring = |needles: &[&str], right: usize| {
        let found = (0..).zip(&set.claims).filter(|(_, claim)| {
            needles.iter().any(|needle| claim.join(" ").to_lowercase().contains(&needle.to_lowercase()))
        });
        usize::from(found.take(3).any(|(index, _)| index == right))
    };
    let (mut ranked, mut any_word) = (0, 0);
    for (task, right) in &set.tasks {
        let order = ContextQuery::new().task(Some(task)).run(&ledger).unwrap().order;
        assert_eq!(order.len(), ids.len());
        ranked += usize::from(order[..3].contains(&ids[*right]));
        any_word += by_substring(&task.split(' ').filter(|word| word.len() > 3).collect::<Vec<_>>(), *right);
    }
    assert!(ranked >= 27 && ranked > any_word, "{ranked} and {any_word}");
}

#[test]
fn a_budget_holds_in_every_format_and_counts_what_it_cut() {
    let scratch = Scratch::with_kiln();
    let statements = ["Huge. ".repeat(2000)].into_iter().chain((1..6).map(|number| "河\"<".repeat(30 * number)));
    let ids = admit_all(&scratch, statements.map(|statement| ["Title".into(), statement, "kiln".into()]));
    scratch.run(&format!("withdraw {} --reviewer human:lead --note Wrong", ids[1])).exits(0);
    for budget in [1000, 1700, 3000, 9000, 17_000, 30_000] {
        for format in ["text", "markdown", "json"] {
            let printed = scratch.run(&format!("context --budget {budget} --format {format}")).exits(0).stdout;
            assert!(printed.len() <= budget && !printed.contains("No claim is admitted"), "{budget} {format}");
        }
        let context = scratch.ask(&format!("context --budget {budget}"));
        let [shown, omitted] = [&context, &context["omitted"]].map(|counts| {
            ["governed_context", "withdrawn", "blocked"].map(|list| {
                counts[list].as_array().map_or(counts[list].as_u64().unwrap_or(0), |items| items.len() as u64)
            })
        });
        assert_eq!([0, 1, 2].map(|list| shown[list] + omitted[list]), [5, 1, 1]);
        assert!(shown[1] == 1 && (omitted[0] == 0 || shown[2] == 0));
        assert!(budget != 9000 || shown[0] == 4, "a claim that can never fit must not crowd out the rest");
    }
    scratch.run("context --budget 999").exits(2);
}

#[test]
fn the_foremost_claims_are_those_of_the_task_and_then_the_newest() {
    let scratch = Scratch::with_kiln();
    let ids =
        admit_all(&scratch, ["Glaze", "Cool", "Load", "Vent"].map(|title| [title, title, "kiln"].map(Into::into)));
    let foremost = |task| {
        let context = ContextQuery::new().task(task).foremost(Some(2)).run(&Ledger::at(scratch.ledger())).unwrap();
        (context.order, context.omitted.governed_context)
    };
    assert_eq!(foremost(None), (vec![ids[2], ids[3]], 2));
    assert_eq!(foremost(Some("glaze")), (vec![ids[0], ids[3]], 2));
}

#[test]
fn the_newest_withdrawals_keep_their_share_of_a_full_context() {
    let scratch = Scratch::with_kiln();
    let claim = |number| {
        [format!("Claim {number}"), "Glazes crack. ".repeat(if number == 38 { 700 } else { 20 }), "kiln".into()]
    };
    let ids = admit_all(&scratch, (0..40).map(claim));
    let notes = (2..16).map(|number| (number, "An older reason. ".repeat(9)));
    for (number, note) in notes.chain([(0, "It floods".into()), (1, format!("Lengthy{}", "河\u{200b}".repeat(3000)))])
    {
        scratch.run(&format!("withdraw {} --reviewer human:lead --note '{note}'", ids[number])).exits(0);
    }
    for budget in [1000, 2000, 5000, 8000] {
        for format in ["text", "markdown", "json"] {
            let printed = scratch.run(&format!("context --budget {budget} --format {format}")).exits(0).stdout;
            assert!(printed.len() <= budget && printed.contains("Lengthy"), "{budget} {format}: {printed}");
            let has_more = ["It floods", "Claim 39", "Claim 37"].iter().all(|words| printed.contains(words));
            assert!(budget < 5000 || has_more, "{budget} {format}: {printed}");
        }
    }
    let whole = scratch.ask("context");
    let nearly = scratch.ask(&format!("context --budget {}", scratch.run("context").stdout.len() - 500));
    assert_eq!((&nearly["withdrawn"], &nearly["governed_context"]), (&whole["withdrawn"], &whole["governed_context"]));
    assert_ne!(nearly["omitted"]["blocked"], 0);
}

#[test]
fn a_mistyped_scope_names_only_admitted_ones() {
    let scratch = Scratch::with_kiln();
    admit_all(&scratch, [["Title", "It holds.", "Kilns"].map(String::from)]);
    scratch.propose("Waiting", &[3], "");
    let warnings = scratch.run("context --scope klin").exits(0).says("have one: Kilns\n").json()["warnings"].take();
    assert_eq!(column(&warnings, "code"), ["unknown_scope"]);
    assert_eq!(scratch.ask("context --scope Kilns")["warnings"], json!([]));
}

#[test]
fn one_screen_has_the_earlier_claim_its_note_the_correction_and_like_claims() {
    let scratch = Scratch::with_kiln();
    admit_all(&scratch, [["Every shelf is alike", "No part runs hot.", "kiln"].map(String::from)]);
    let first = scratch.propose("Hot shelf", &[3], "");
    scratch
        .run(&format!("review {:.8} --request-changes --reviewer human:lead --note 'Say which'", &first[4..]))
        .exits(0);
    let propose = "propose --title 'Hot top shelf' --statement 'It holds.' --scope kiln --evidence trace:kiln-0412#evt_005 --revises";
    scratch.run(&format!("{propose} clm_0000000000000000")).exits(3);
    let second = scratch.ask(&format!("{propose} {first:.8}"))["claim"]["id"].take();
    let screen = scratch.run(&format!("claims show {second} --format text")).exits(0).stdout;
    let correction = scratch.ask("evidence list --type annotation")["evidence"][1]["summary"].take();
    for words in ["Say which", "title was", "Every shelf is alike", &correction.as_str().unwrap()[..20]] {
        assert!(screen.contains(words), "{words}: {screen}");
    }
    assert_eq!(scratch.ask(&format!("claims show {second}"))["earlier"]["changed"], json!(["title", "evidence_refs"]));
}

#[test]
fn a_prefix_must_be_long_enough_and_unique() {
    let scratch = Scratch::new();
    let report = scratch.import(&long_session("long", 900), "").exits(0).json();
    let ids: Vec<_> = report["evidence"].as_array().unwrap().iter().map(|id| id.as_str().unwrap()).collect();
    let [twin, _] = ids.array_windows().find(|[one, other]| one[..8] == other[..8]).unwrap();
    scratch.run(&format!("evidence show {twin:.8}")).exits(3).says("several ids");
    scratch.run(&format!("evidence show {twin:.7}")).exits(3);
    for id in [ids[0], twin, ids[899]] {
        assert_eq!(scratch.ask(&format!("evidence show {id:.14}"))["evidence"]["id"], id);
    }
    scratch.erase(&format!("{twin:.14}")).exits(3);
}
