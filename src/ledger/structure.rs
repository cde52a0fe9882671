//! SQLite's own check of the file, made so that no writer waits for it, and the check of the schema.
//!
//! `PRAGMA integrity_check` is one statement, and would hold a read lock for as long as it runs. So it reads the file
//! with no lock at all, which is sound if nothing was committed meanwhile. If something was, it is run again on a copy.

use std::collections::BTreeMap;
use std::thread;

use super::copy::temporary_copy;
use super::store::Store;
use super::verify::failed;
use crate::base::problem::Result;
use crate::base::text::excerpt;

/// Checks the file's structure on another thread while `work` runs. A failure of `work` comes first.
pub(super) fn verify_structure_beside<T>(store: &Store, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (version, unlocked) = (data_version(store)?, store.unlocked()?);
    let (done, glance) = thread::scope(|scope| {
        let glance = scope.spawn(move || verify_pages(&unlocked));
        (work(), glance.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let done = done?;
    // Another program may have given the file a write-ahead log, which a reading with no lock leaves out.
    let has_log = store.sql(|db| db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)))? == "wal";
    let passed = if data_version(store)? == version && !has_log {
        glance.is_ok()
    } else {
        temporary_copy(store).and_then(|copy| verify_pages(&copy)).is_ok()
    };
    // A write that was undone, or a lack of room for the copy, must not pass for damage.
    if !passed {
        verify_pages(store)?;
    }
    verify_schema(store).map(|()| done)
}

/// A number that changes whenever another connection commits.
fn data_version(store: &Store) -> Result<i64> {
    store.sql(|db| db.pragma_query_value(None, "data_version", |row| row.get(0)))
}

/// Sets each index against the rows, and accounts for every page.
fn verify_pages(store: &Store) -> Result<()> {
    store.widen_cache()?;
    let verdict: String = store.sql(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
    if verdict == "ok" { Ok(()) } else { Err(failed(&format!("SQLite reports: {verdict}"))) }
}

fn verify_schema(store: &Store) -> Result<()> {
    let (format, mut found) = store.transaction(|| Ok((store.stored_format()?, schema(store)?)))?;
    for (object, definition) in schema(&Store::in_memory_as(format)?)? {
        if found.remove(&object) != Some(definition) {
            return Err(failed(&format!("the {} `{}` has been dropped or altered", object.0, object.1)));
        }
    }
    // A further index changes no answer.
    match found.into_keys().find(|(kind, _)| kind != "index") {
        Some((kind, name)) => Err(failed(&format!("the {kind} `{}` is no part of its format", excerpt(&name)))),
        None => Ok(()),
    }
}

/// The definition of each object by its type and name, without the statistics that `ANALYZE` leaves.
fn schema(store: &Store) -> Result<BTreeMap<(String, String), Option<String>>> {
    let query = "SELECT type, name, sql FROM sqlite_schema WHERE NOT (type = 'table' AND name GLOB 'sqlite_stat?')";
    Ok(store.query(query, [], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

    use super::{verify_pages, verify_structure_beside};
    use crate::base::canonical::ClaimId;
    use crate::claims::Proposal;
    use crate::evidence::import::Import;
    use crate::ledger::{Access, Ledger};
    use crate::record::ReviewDecision;

    /// A ledger that waits for no lock, with a claim to review.
    fn impatient(folder: &TempDir) -> (Ledger, ClaimId) {
        let ledger = Ledger::at(folder.path().join("ledger.db")).with_wait(Duration::ZERO);
        let evidence = Import::new().run(&ledger, ["fixtures/kiln.trace.json"]).unwrap().evidence;
        let claim = ledger.propose(Proposal::new("Cool slowly", "It holds.", "kiln", [evidence[0]])).unwrap().claim.id;
        (ledger, claim)
    }

    fn review(ledger: &Ledger, claim: ClaimId) {
        ledger.review(claim, ReviewDecision::Reject, "human:lead", Some("Too early")).unwrap();
    }

    #[test]
    fn the_check_of_the_pages_needs_no_lock() {
        let folder = TempDir::new().unwrap();
        let (ledger, _) = impatient(&folder);
        let (store, writer) = (ledger.open(Access::Read).unwrap(), ledger.open(Access::Read).unwrap());
        writer.execute("BEGIN EXCLUSIVE").unwrap();
        assert!(verify_pages(&store).is_err());
        verify_pages(&store.unlocked().unwrap()).unwrap();
    }

    #[test]
    fn a_review_gets_through_during_the_check_and_hides_no_damage() {
        for is_damaged in [false, true] {
            let folder = TempDir::new().unwrap();
            let (ledger, claim) = impatient(&folder);
            let store = ledger.open(Access::Read).unwrap();
            let outcome = verify_structure_beside(&store, || {
                review(&ledger, claim);
                // The index loses its definition, and its page is left with no owner.
                let lose_a_page = "CREATE INDEX spare ON head (size); PRAGMA writable_schema = ON;
                                   DELETE FROM sqlite_schema WHERE name = 'spare'";
                if is_damaged { ledger.open(Access::Read)?.execute(lose_a_page) } else { Ok(()) }
            });
            assert_eq!(outcome.err().map(|problem| problem.message.contains("never used")), is_damaged.then_some(true));
        }
    }
}
