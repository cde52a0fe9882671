//! Every row and column of a ledger, damaged in turn. No damage may put a claim back, or pass for the whole ledger.

use std::fs;

use proofpress::data::ClaimId;
use proofpress::{Code, Ledger};
use rusqlite::types::Value as Cell;

use crate::support::*;

/// A ledger whose claims were all admitted, and are out of context for one reason each, but for the one returned.
fn stage() -> (Scratch, ClaimId) {
    let scratch = Scratch::with_kiln();
    let [rejected, superseded, corrected, resolved, erased, overtaken, standing] =
        [0, 5, 6, 8, 7, 1, 3].map(|event| scratch.propose("Cool slowly", &[event], ""));
    for claim in [&rejected, &superseded, &corrected, &resolved, &erased, &overtaken, &standing] {
        scratch.admit(claim).exits(0);
    }
    scratch.run(&format!("supersede {superseded} --by {standing} --reviewer human:lead")).exits(0);
    scratch.import(&correcting("later", "trace:kiln-0412#evt_007"), "").exits(0);
    scratch.import(&correcting("leaky", "trace:kiln-0412#evt_002"), "").exits(0);
    scratch.erase(&format!("{erased} trace:leaky#evt_008")).exits(0);
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    scratch.run(&format!("review {rejected} --reject --reviewer human:lead --note Wrong")).exits(0);
    assert_eq!(scratch.governed(), std::slice::from_ref(&standing));
    (scratch, standing.parse().unwrap())
}

fn texts(scratch: &Scratch, query: &str) -> Vec<String> {
    let database = scratch.database();
    let mut query = database.prepare(query).unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Statements that each delete a row, change one of its columns, or have it trade places with the next.
fn damages(scratch: &Scratch) -> Vec<String> {
    let mut statements = Vec::new();
    for table in texts(scratch, "SELECT name FROM sqlite_schema WHERE type = 'table'") {
        statements.push(format!("DELETE FROM {table}"));
        let columns = texts(scratch, &format!("SELECT name FROM pragma_table_info('{table}')"));
        let conditions: Vec<_> = columns.iter().map(|name| format!("'{name} IS ' || quote({name})")).collect();
        for row in texts(scratch, &format!("SELECT {} FROM {table}", conditions.join(" || ' AND ' || "))) {
            statements.push(format!("DELETE FROM {table} WHERE {row}"));
            for name in &columns {
                let cell =
                    scratch
                        .database()
                        .query_one(&format!("SELECT {name} FROM {table} WHERE {row}"), [], |row| row.get(0));
                let altered = match cell.unwrap() {
                    Cell::Null => "7".into(),
                    Cell::Integer(_) => format!("{name} + 1000"),
                    Cell::Blob(_) => format!("zeroblob(length({name}))"),
                    _ => format!("replace({name}, '2', '3')"),
                };
                statements.extend(
                    [altered, "NULL".into()].map(|value| format!("UPDATE {table} SET {name} = {value} WHERE {row}")),
                );
            }
        }
    }
    let positions = texts(scratch, "SELECT '' || position FROM entries ORDER BY position + 0");
    for [one, next] in positions.array_windows() {
        statements.push(format!(
            "UPDATE entries SET position = -1 WHERE position = {one}; UPDATE entries SET position = {one} WHERE position = {next};
             UPDATE entries SET position = {next} WHERE position = -1"
        ));
        statements
            .push(format!("DELETE FROM entries WHERE position = {one}; DELETE FROM links WHERE position = {one}"));
        statements
            .push(format!("DELETE FROM entries WHERE position > {one}; DELETE FROM links WHERE position > {one}"));
    }
    statements
}

#[test]
fn no_damage_to_a_row_or_column_puts_a_claim_back() {
    let (scratch, standing) = stage();
    let (intact, lines, ledger) = (fs::read(scratch.ledger()).unwrap(), scratch.export(), Ledger::at(scratch.ledger()));
    let mut tried = 0;
    for statement in damages(&scratch) {
        fs::write(scratch.ledger(), &intact).unwrap();
        // The tables themselves refuse some of these, and others change nothing.
        if scratch.try_tamper(&statement).is_err() || fs::read(scratch.ledger()).unwrap()[100..] == intact[100..] {
            continue;
        }
        tried += 1;
        let expected = if statement.contains("profile + 1000") { Code::LedgerTooNew } else { Code::LedgerDamaged };
        match ledger.context(None) {
            Ok(context) => {
                assert!(context.governed_context.iter().all(|governed| governed.claim.id == standing), "{statement}");
            }
            Err(problem) => assert!(problem.code == expected, "{statement}: {problem}"),
        }
        if let Ok(exported) = ledger.export().and_then(Iterator::collect::<Result<Vec<_>, _>>) {
            assert!(exported == lines, "export passed over {statement}");
        }
        // The ledger's id is random, and only a checkpoint can vouch for it.
        assert!(ledger.verify().is_err() || statement.contains("SET ledger_id"), "verify passed {statement}");
    }
    assert!(tried > 500, "{tried}");
}

#[test]
fn an_emptied_index_puts_no_claim_back() {
    let (scratch, standing) = stage();
    let intact = fs::read(scratch.ledger()).unwrap();
    for index in texts(&scratch, "SELECT name FROM sqlite_schema WHERE type = 'index'") {
        fs::write(scratch.ledger(), &intact).unwrap();
        scratch.tamper(&format!(
            "CREATE INDEX hollow ON entries (source) WHERE 0; PRAGMA writable_schema = ON;
             UPDATE sqlite_schema SET rootpage = (SELECT rootpage FROM sqlite_schema WHERE name = 'hollow') WHERE name = '{index}';
             DELETE FROM sqlite_schema WHERE name = 'hollow'"
        ));
        assert!(scratch.governed().iter().all(|claim| *claim == standing.to_string()), "{index}");
        scratch.run("ledger verify").exits(5);
    }
}

#[test]
fn a_trigger_that_swallows_inserts_loses_no_review_and_fails_verification() {
    let (scratch, standing) = stage();
    scratch.tamper("CREATE TRIGGER swallow BEFORE INSERT ON entries BEGIN SELECT RAISE(IGNORE); END");
    scratch.run(&format!("review {standing} --reject --reviewer human:lead --note Wrong")).exits(0);
    assert!(scratch.governed().is_empty());
    scratch.run("ledger verify").exits(5).says("`swallow` is no part of its format");
    scratch.tamper("DROP TRIGGER swallow; ANALYZE");
    scratch.run("ledger verify").exits(0);
    scratch.tamper(
        "DROP TRIGGER links_no_delete; CREATE TRIGGER links_no_delete BEFORE DELETE ON links BEGIN SELECT 1; END",
    );
    scratch.run("ledger verify").exits(5).says("`links_no_delete` has been dropped or altered");
}
