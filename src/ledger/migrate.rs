//! The way from each earlier format of the database to today's.

use super::link::{Link, mark};
use super::store::{FORMAT, Memo, STEPS, Store};
use super::verify::audit;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Project;

/// Brings the file to today's format in one transaction. Where it cannot be written, it is read as it is.
pub(super) fn migrated(mut store: Store, project: &Project) -> Result<Store> {
    if store.format == FORMAT {
        return Ok(store);
    }
    match migrate(&store, project) {
        Ok(()) => {
            store.format = FORMAT;
            Ok(store)
        }
        Err(cause) if matches!(cause.code, Code::Io | Code::LedgerLocked) => {
            let mut store = overlaid(store.reopened()?, project)?;
            store.unwritable = (store.format != FORMAT).then_some(cause);
            Ok(store)
        }
        Err(problem) => Err(problem),
    }
}

/// Leaves the file as it is. What an earlier format lacks is built in temporary tables, which hide the file's own.
pub(super) fn overlaid(store: Store, project: &Project) -> Result<Store> {
    if store.format != FORMAT {
        store.execute("PRAGMA temp_store = MEMORY; BEGIN")?;
        store.execute("CREATE TEMP TABLE head AS SELECT * FROM main.head")?;
        let statements = STEPS[1..].iter().flat_map(|step| step.split_inclusive(";\n"));
        for statement in statements.filter(|statement| statement.contains("CREATE TABLE")) {
            let table =
                statement.split("CREATE TABLE ").last().and_then(|rest| rest.split(' ').next()).unwrap_or_default();
            let is_there = STEPS[1..store.format.into()].iter().any(|step| step.contains(statement));
            if !is_there || table.starts_with("link") {
                store.execute(&statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
            }
            if is_there && table.starts_with("link") {
                store.execute(&format!("INSERT INTO temp.{table} SELECT * FROM main.{table}"))?;
            }
        }
        fill_tables(&store, store.format, project)?;
        store.execute("COMMIT")?;
    }
    Ok(store)
}

fn migrate(store: &Store, project: &Project) -> Result<()> {
    store.widen_cache()?;
    store.execute("BEGIN IMMEDIATE")?;
    // Another process may have been first.
    let from = store.stored_format()?;
    if from < FORMAT {
        STEPS[from.into()..].iter().try_for_each(|step| store.execute(step))?;
        fill_tables(store, from, project)?;
        store.execute(&format!("PRAGMA user_version = {FORMAT}"))?;
    }
    store.execute("COMMIT")
}

fn fill_tables(store: &Store, from: u8, project: &Project) -> Result<()> {
    if from == 1 {
        fill_links(store)?;
        if project.key_file().is_ok_and(|key| key.exists()) {
            store.remember(Memo::SigningKey, "")?;
        }
    }
    if from < 3 {
        store.fill_origins(project)?;
    }
    if from > 1 { relink_claims(store) } else { Ok(()) }
}

/// Lists each entry about a claim under today's topics. The checksums only follow these changes, so they still show a link
/// that had been lost.
fn relink_claims(store: &Store) -> Result<()> {
    let size = store.stored_head()?.size;
    let Some(sums) = store.stored_sums(size)? else { return Ok(()) };
    store.checked.borrow_mut().sums = sums;
    let query = "SELECT topic, position, kind, mark FROM links JOIN entries USING (position) WHERE claim IS NOT NULL ORDER BY position, topic";
    for stored in store.query(query, [], Link::read)?.chunk_by(|one, next| one.position == next.position) {
        let row = store.row_at(stored[0].position)?.filter(|row| mark(&row.leaves) == stored[0].mark);
        if let Some(wanted) = row.and_then(|row| row.links()).filter(|wanted| wanted != stored) {
            store.delete_links(stored)?;
            store.insert_links(&wanted)?;
        }
    }
    store.save_sums(size)
}

/// Every entry is verified on the way, since new checksums over a ledger that had lost a row would hide the loss.
fn fill_links(store: &Store) -> Result<()> {
    let (head, rows) = (store.stored_head()?, store.count("entries")?);
    audit(store, &head, rows, |links| store.insert_links(links)).map_err(|problem| match problem.code {
        Code::VerificationFailed => Problem { code: Code::LedgerDamaged, ..problem },
        _ => problem,
    })?;
    store.save_sums(head.size)
}
