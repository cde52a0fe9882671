//! The way from each earlier format of the database to today's.

use super::memos::Memo;
use super::store::{FORMAT, STEPS, Store};
use super::verify::audit;
use crate::problem::{Code, Problem, Result};
use crate::project::Project;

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
        if store.format == 1 {
            store.execute("CREATE TEMP TABLE head AS SELECT * FROM main.head")?;
        }
        let statements = STEPS[store.format.into()..].iter().flat_map(|step| step.split_inclusive(";\n"));
        for statement in statements.filter(|statement| statement.contains("CREATE TABLE")) {
            store.execute(&statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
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
    store.fill_origins(project)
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
