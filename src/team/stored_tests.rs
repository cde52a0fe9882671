//! A long chain is read from its outline, and a forged outline lets nothing in.

use tempfile::TempDir;

use super::chain::Link;
use super::testing::Member;
use crate::base::problem::Code;
use crate::claims::Reviewer;
use crate::ledger::Ledger;
use crate::ledger::{Access, Bookmark, Memo, Store, Writer};
use crate::record::{Act, LedgerEntry, Roster};
use crate::share::membership::{Team, TeamChange};

/// A team of twelve statements, and the head after each.
fn long_chain(folder: &TempDir) -> (Ledger, Vec<Team>) {
    let ledger = Ledger::at(folder.path().join("ledger.db"));
    let lead = Reviewer::named("human:1").ssh_key(Member::key_file(1)).unprotected_key(true);
    let mut teams = vec![Team::create(&ledger, &lead).unwrap()];
    let add = |Member { handle, key, .. }| Team::change(&ledger, &lead, &TeamChange::Add(handle, key)).unwrap();
    teams.extend((2..13).map(Member::new).map(add));
    (ledger, teams)
}

#[test]
fn statements_before_the_pin_are_not_read() {
    let folder = TempDir::new().unwrap();
    let (ledger, teams) = long_chain(&folder);
    let database = rusqlite::Connection::open(ledger.path()).unwrap();
    database
        .execute_batch("DROP TRIGGER entries_no_update; UPDATE entries SET body = '{}' WHERE position = 4")
        .unwrap();
    assert_eq!(Team::required(&ledger).unwrap().members.len(), 12);
    assert_eq!(Team::required(&ledger.clone().with_team(teams[5].head)).unwrap().head, teams[11].head);
    assert_eq!(Team::required(&ledger.with_team(teams[3].head)).unwrap_err().code, Code::LedgerDamaged);
}

#[test]
fn a_forged_outline_cannot_continue_a_pin() {
    let folder = TempDir::new().unwrap();
    let (ledger, teams) = long_chain(&folder);
    let (stranger, team) = (Member::new(99), &teams[11]);
    let members = [(stranger.handle.clone(), vec![stranger.key.clone()])].into();
    let roster = Roster { previous: Some(team.head), members, policy: team.policy.clone(), standing: Vec::new() };
    let forged = stranger.sign(Some(team.id), Act::Team(roster.clone()));
    let tamper = |writer: &mut Writer| {
        let bookmark = |marks: Vec<i64>| Bookmark::new(Memo::Chain, &marks);
        let mut outline = bookmark(writer.store().team_marks()?).read::<Vec<Link>>(writer.store())?.unwrap();
        outline[11].roster.members.extend(roster.members.clone());
        let mut link = outline[11].in_outline();
        (link.digest, link.roster) = (forged.digest(), roster);
        outline.push(link);
        writer.append_ledger_entry(&LedgerEntry::of_team("2026-01-31T09:30:00Z", forged.clone()))?;
        bookmark(writer.store().team_marks()?).write(writer.store(), outline)
    };
    ledger.write(tamper).unwrap();
    assert_eq!(ledger.open(Access::Read).unwrap().snapshot(Store::team_marks).unwrap().len(), 13);
    assert_eq!(Team::required(&ledger).unwrap().head, team.head);

    // Nor does it help to edit the settings, against a pin from outside.
    let mut settings = ledger.project.settings().unwrap();
    settings.team_head = Some(forged.digest());
    ledger.project.save(&settings).unwrap();
    assert_eq!(Team::required(&ledger.with_team(team.head)).unwrap_err().code, Code::TeamMismatch);
}
