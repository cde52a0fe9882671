//! After a sync that left nothing open, the next reads only the claims that have changed. It must miss nothing by that.

use serde_json::json;

use super::Shared;
use crate::secrets::token;
use crate::support::*;

/// A team whose lead is level with the remote.
fn level() -> Shared {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    shared
}

#[test]
fn only_the_claims_that_have_changed_are_read() {
    let Shared { lead, .. } = &level();
    lead.import(&long_session("later", 3), "").exits(0);
    lead.propose("Fire twice", &[0], "");
    // A sync that read the first claim would report this.
    lead.tamper("UPDATE entries SET body = replace(body, 'Cool slowly', 'Cool slyly') WHERE claim IS NOT NULL");
    assert_eq!(lead.ask("sync")["sent"], 2);
    assert_eq!(lead.ask("sync")["sent"], 0);

    lead.tamper("UPDATE memos SET value = replace(value, 'size', 'Size') WHERE name = 'sync'");
    lead.run("sync").exits(1).says("damaged");
}

#[test]
fn whatever_takes_an_earlier_claim_out_of_context_is_sent() {
    let changes: [(fn(&Shared), _); 3] = [
        (
            |shared| drop(shared.lead.sign("lead", &format!("withdraw {} --note No", shared.claim)).exits(0)),
            "withdrawn",
        ),
        (|shared| drop(shared.lead.import(&correcting("later", "trace:kiln-0412#evt_004"), "").exits(0)), "unresolved"),
        (
            |shared| drop(shared.lead.sign("lead", "erase trace:kiln-0412#evt_004 --reason No --yes").exits(0)),
            "unresolved",
        ),
    ];
    for (change, state) in changes {
        let shared = level();
        change(&shared);
        assert_eq!(shared.lead.ask("sync")["sent"], 1);
        assert_eq!(shared.joined().states(), [state]);
    }
}

#[test]
fn a_take_back_that_the_ledger_has_lost_is_not_passed_over() {
    let Shared { lead, claim, .. } = &level();
    lead.sign("lead", &format!("withdraw {claim} --note No")).exits(0);
    lead.import(&long_session("later", 3), "").exits(0);
    lead.tamper("DELETE FROM entries WHERE position = (SELECT max(position) FROM entries WHERE claim IS NOT NULL)");
    lead.run("sync").exits(1).says("damaged");
}

#[test]
fn a_remote_that_has_lost_the_ref_gets_everything_again() {
    let shared = level();
    shared.lead.run_git(&format!("-C remote.git update-ref -d {}", shared.reference()));
    assert_eq!(shared.lead.ask("sync")["sent"], 5);
    assert_eq!(shared.joined().states(), ["admitted"]);
}

#[test]
fn a_withheld_claim_is_reported_each_time_and_goes_once_its_text_is_no_secret() {
    let Shared { lead, team, .. } = &level();
    lead.write(".proofpress/settings.json", json!({"team": team, "secrets": "warn"}).to_string());
    lead.propose(&token(), &[3], "");
    for _ in 0..2 {
        lead.run("sync").exits(5).says("proofpress erase");
    }
    lead.write(".proofpress/settings.json", json!({"team": team, "not_secrets": [token()]}).to_string());
    assert_eq!(lead.ask("sync")["sent"], 1);
}

#[test]
fn status_reports_altered_evidence_of_a_claim_that_a_sync_would_skip() {
    let Shared { lead, .. } = &level();
    lead.tamper("UPDATE entries SET body = replace(body, 'glaze', 'GLAZE') WHERE source IS NOT NULL");
    assert!(column(&lead.ask("status")["attention"], "code").contains(&"ledger_damaged"));
}
