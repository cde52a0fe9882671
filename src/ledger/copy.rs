//! Copies one state of the database, page for page, without keeping writers waiting.

use rusqlite::backup::{Backup, StepResult};
use rusqlite::ffi::{Error, SQLITE_BUSY};

use super::store::Store;
use crate::base::problem::Result;

/// How many pages are copied under one lock, at first: 8 MiB.
const PAGES_PER_STEP: i32 = 1024;

/// The copy is in a temporary file with no name.
pub(super) fn temporary_copy(store: &Store) -> Result<Store> {
    copy_in_steps(store, PAGES_PER_STEP, || ())
}

/// It holds no lock `between_steps`. A commit makes SQLite start again, so the steps then grow, until the copy fits
/// between two commits.
fn copy_in_steps(store: &Store, mut pages: i32, mut between_steps: impl FnMut()) -> Result<Store> {
    let mut copy = Store::temporary_database()?;
    store.sql(|from| {
        let (backup, mut copied) = (Backup::new(from, copy.connection_mut())?, 0);
        loop {
            match backup.step(pages)? {
                StepResult::More => between_steps(),
                StepResult::Done => return Ok(()),
                _ => return Err(rusqlite::Error::SqliteFailure(Error::new(SQLITE_BUSY), None)),
            }
            let progress = backup.progress();
            let before = std::mem::replace(&mut copied, progress.pagecount - progress.remaining);
            if copied != before.saturating_add(pages) {
                pages = pages.saturating_mul(2);
            }
        }
    })?;
    Ok(copy.copied_from(store))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::copy_in_steps;
    use crate::evidence::import::Import;
    use crate::ledger::verify::audit;
    use crate::ledger::{Access, Ledger, Milestone};

    #[test]
    fn the_copy_lets_writers_in_and_ends_however_often_they_come() {
        let folder = tempfile::TempDir::new().unwrap();
        let ledger = Ledger::at(folder.path().join("ledger.db")).with_wait(Duration::ZERO);
        let import = |session| Import::new().run(&ledger, [session]).unwrap().events_added;
        import("fixtures/kiln.trace.json");
        let (store, mut steps) = (ledger.open(Access::Read).unwrap(), 0);
        let write = || {
            steps += 1;
            if steps == 1 {
                assert!(import("fixtures/orchard.trace.json") > 0);
            }
            ledger
                .open(Access::Read)
                .unwrap()
                .execute(&format!("REPLACE INTO memos VALUES ('step', '{steps}')"))
                .unwrap();
        };
        let copy = copy_in_steps(&store, 1, write).unwrap();
        assert!(steps > 2);
        audit(&copy, &copy.head().unwrap(), copy.count("entries").unwrap(), |_| Ok(())).unwrap();
        assert_eq!(Milestone::of(&copy).unwrap(), Milestone::of(&store).unwrap());
    }
}
