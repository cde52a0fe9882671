//! The projection only suggests.

use std::fs;

use proofpress::internal::HostEvent;
use proofpress::{Proposal, ReviewDecision};
use serde_json::json;

use crate::delivery::{ABOUT_FREIGHT, FREIGHT};
use crate::support::*;

#[test]
fn erasing_reaches_the_index_and_a_bad_index_changes_no_answer() {
    let scratch = Scratch::with_project();
    let (index, claim) = (scratch.path(".proofpress/ledger.db.index"), scratch.approve("Freight", FREIGHT, |_| {}));
    let ask = || scratch.event("BeforeAgent", json!({"prompt": ABOUT_FREIGHT, "session_id": null})).agent;
    let expected = ask();
    assert!(expected.contains(FREIGHT));
    fs::write(&index, "not an index".repeat(100)).unwrap();
    assert_eq!([ask(), ask()], [expected.as_str(); 2]);
    rusqlite::Connection::open(&index).unwrap().execute_batch("UPDATE terms SET claim = 1").unwrap();
    assert_eq!([ask(), ask()], [expected.as_str(); 2]);

    // An index that has missed a withdrawal still suggests the claim.
    let stale = fs::read(&index).unwrap();
    scratch.withdraw(claim, "Wrong");
    assert_eq!(ask(), "");
    let read = |index| {
        rusqlite::Connection::open(index).unwrap().query_one("SELECT milestone FROM summary", [], |row| row.get(0))
    };
    let milestone: String = read(&index).unwrap();
    fs::write(&index, stale).unwrap();
    rusqlite::Connection::open(&index).unwrap().execute("UPDATE summary SET milestone = ?1", [milestone]).unwrap();
    assert_eq!(ask(), "");
    scratch.erase(&claim.to_string()).exits(0);
    assert!(!index.exists());
}

#[test]
fn an_index_that_is_kept_up_answers_as_a_new_one_does() {
    const WORDS: [&str; 8] = ["glaze", "shelf", "cone", "vent", "clay", "burner", "crack", "soak"];
    let (scratch, mut random, mut claims) = (Scratch::with_project(), fastrand::Rng::with_seed(1), Vec::new());
    let (ledger, index) = (scratch.library(), scratch.path(".proofpress/ledger.db.index"));
    let (mut corrections, mut answers) = (0, String::new());
    for step in 0..60 {
        let words = [(); 3].map(|()| WORDS[random.usize(..WORDS.len())]).join(" ");
        let (event, claim) =
            (format!("trace:kiln-0412#evt_00{}", [1, 4, 7][random.usize(..3)]), random.choice(&claims).copied());
        match (random.u8(..20), claim) {
            (0..6, _) | (_, None) => {
                claims.push(ledger.propose(Proposal::new(step.to_string(), &words, "kiln", [event])).unwrap().claim.id);
            }
            // An act that the claim's state forbids changes nothing, which is as good a step.
            (6..15, Some(claim)) => drop(ledger.review(claim, ReviewDecision::Admit, "human:lead", None)),
            (15, Some(claim)) => {
                drop(ledger.review(claim, ReviewDecision::RequestChanges, "human:lead", Some("Which")));
            }
            (16 | 17, Some(claim)) => drop(scratch.run(&format!("withdraw {claim} --reviewer human:lead --note No"))),
            (18, _) if corrections < 2 => {
                corrections += 1;
                drop(scratch.import(&correcting(&format!("later{step}"), &event), "").exits(0));
            }
            _ => scratch.write(".proofpress/policy.json", json!({"version": random.u8(1..3)}).to_string()),
        }
        let ask = || {
            let answer = |name| {
                let event = json!({"hook_event_name": name, "prompt": words}).to_string();
                proofpress::internal::answer(
                    &HostEvent::read(event.as_bytes(), None).unwrap().unwrap(),
                    Ok(ledger.clone()),
                )
                .text
            };
            answer("BeforeAgent") + &answer("SessionStart")
        };
        let (kept_up, bytes) = (ask(), fs::read(&index).unwrap());
        fs::remove_file(&index).unwrap();
        assert_eq!(ask(), kept_up, "step {step}");
        fs::write(&index, bytes).unwrap();
        answers += &kept_up;
    }
    assert!(["## Claim", "## Withdrawn", "left context", "BeforeAgent"].iter().all(|words| answers.contains(words)));
}
