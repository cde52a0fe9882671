//! Opens the ledger, takes its write lock, and under that lock moves it to where it belongs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::copy::temporary_copy;
use super::migrate::{migrated, overlaid};
use super::{CacheFile, Ledger, Sidecar, Store, Writer};
use crate::base::file::{SMALL_FILE_BYTES, private, read_optional, sync_folder};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::{KEY_FILE, prepare_folder_of};

/// Long enough for another process's commit. A note is not worth waiting for an import.
const JOT_WAIT: Duration = Duration::from_millis(200);

/// What opening does about a ledger that is missing, or of an earlier format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// For checking and copying. The ledger must exist, and keeps its format.
    AsItIs,
    /// A ledger that was named must exist, and a project's own is empty until it does.
    Read,
    /// For work that may go on to make the ledger. Any missing one is empty.
    Optional,
    /// A missing ledger is made.
    Create,
}

impl Ledger {
    pub(crate) fn open(&self, access: Access) -> Result<Store> {
        self.project.check_own()?;
        loop {
            let found = self.project.ledgers();
            let opened = self.open_among(&found, access);
            // Whatever went wrong while the file was being made or moved says nothing about it.
            if self.project.ledgers() == found {
                return opened;
            }
        }
    }

    /// Takes the write lock of the ledger that `store` was opened on. A dry run gets a copy to write to.
    pub(crate) fn lock(&self, mut store: Store) -> Result<Writer> {
        if self.is_untouched {
            return Writer::begin(migrated(temporary_copy(&store)?, &self.project)?);
        }
        loop {
            store.widen_cache()?;
            let locked = Writer::begin(store)?;
            let Some(file) = locked.store().file() else { return Ok(locked) };
            // Another writer may have moved it while this one waited.
            if self.project.ledger_file() == file && self.settle(locked.store(), file)? {
                return Ok(locked);
            }
            drop(locked);
            store = self.open(Access::Read)?;
        }
    }

    /// Runs `work` in one write transaction. It is for work that starts from something already in the ledger, and so
    /// can only fail when there is none.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut writer = self.lock(self.open(Access::Read)?)?;
        let result = work(&mut writer)?;
        writer.commit().map(|_| result)
    }

    /// Writes what the next run could work out again. If the ledger is busy or read-only, that run has more to read.
    pub(crate) fn jot(&self, write: impl FnOnce(&Store) -> Result<()>) {
        let _ = self.clone().with_wait(JOT_WAIT).write(|writer| write(writer.store()));
    }

    fn open_among(&self, found: &[PathBuf], access: Access) -> Result<Store> {
        let Some((file, others)) = found.split_first() else {
            self.project.moved_ledger().map_or(Ok(()), Err)?;
            return match access {
                Access::Create if !self.is_untouched => self.create(),
                Access::Create | Access::Optional => Store::in_memory(),
                Access::Read if self.is_default => Store::in_memory(),
                Access::Read | Access::AsItIs => Err(self.missing()),
            };
        };
        let store = self.connect(file)?;
        self.check_same(&store, file, others)?;
        match access {
            // Reading format 1 in any other way would verify it first.
            Access::AsItIs if store.format == 1 => Ok(store),
            Access::AsItIs => overlaid(store, &self.project),
            _ if self.is_untouched => overlaid(store, &self.project),
            _ => migrated(store, &self.project),
        }
    }

    /// Makes an empty ledger.
    pub(crate) fn create(&self) -> Result<Store> {
        let file = self.project.ledger_places().swap_remove(0);
        prepare_folder_of(&file)?;
        private::create(&file, Store::initialize).and_then(|()| self.connect(&file))
    }

    fn connect(&self, file: &Path) -> Result<Store> {
        let metadata = file.metadata().map_err(|error| Problem::io("read", file, &error))?;
        if metadata.is_file() {
            return Store::open(file, self.wait);
        }
        let what = if metadata.is_dir() { "a folder" } else { "not a regular file" };
        let message = format!("{} is {what}; name the ledger's file, like .proofpress/ledger.db", file.display());
        Err(Problem::new(Code::NotALedger, message))
    }

    /// A move that was cut short leaves one ledger in two places, which does no harm.
    fn check_same(&self, store: &Store, file: &Path, others: &[PathBuf]) -> Result<()> {
        for other in others {
            if self.connect(other)?.stored_head()? != store.stored_head()? {
                let (file, other) = (file.display(), other.display());
                let message = format!(
                    "this project has two different ledgers, {file} and {other}; move the one that you do not want to \
                     another folder, with any {KEY_FILE} beside it, where --ledger can still read it"
                );
                return Err(Problem::new(Code::TwoLedgers, message));
            }
        }
        Ok(())
    }

    /// Brings the locked ledger and its key to their place, and clears the other places. Nothing is removed before it is
    /// safely there, so a kill leaves at least one of each. Returns whether `file` is that place.
    fn settle(&self, store: &Store, file: &Path) -> Result<bool> {
        let mut earlier = self.project.ledger_places();
        let place = earlier.remove(0);
        // A folder that was restored by hand may lack its ignore rules.
        prepare_folder_of(&place).or_else(|problem| if file == place { Ok(()) } else { Err(problem) })?;
        for ledger in &earlier {
            copy_key(&ledger.with_file_name(KEY_FILE), &place.with_file_name(KEY_FILE))?;
        }
        // On another file system there is no linking, and the rows are copied.
        if file != place && fs::hard_link(file, &place).is_err() {
            private::create(&place, |draft| store.copy_to(draft))?;
        }
        let others: Vec<_> = self.project.ledgers().into_iter().filter(|other| other != file).collect();
        self.check_same(store, file, &others)?;
        let leftovers = earlier.iter().flat_map(|old| {
            let [index, given] = [CacheFile::Index, CacheFile::Given].map(|cache| cache.beside(old));
            let [sessions, receive] = [Sidecar::Sessions, Sidecar::Receive].map(|sidecar| sidecar.beside(old));
            [old.with_file_name(KEY_FILE), sessions, receive, index, given, old.clone()]
        });
        for leftover in leftovers.filter(|leftover| leftover.exists()) {
            let synced = place.parent().map_or(Ok(()), sync_folder);
            match synced
                .and_then(|()| fs::remove_file(&leftover))
                .and_then(|()| leftover.parent().map_or(Ok(()), sync_folder))
            {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Problem::io("move", &leftover, &error));
                }
                _ => {}
            }
        }
        Ok(file == place)
    }
}

fn copy_key(from: &Path, to: &Path) -> Result<()> {
    let read = |path| Ok(read_optional(path, SMALL_FILE_BYTES)?.filter(|key| !key.is_empty()));
    match (read(from)?, read(to)?) {
        (Some(key), None) => private::create_secret(to, &key),
        (Some(one), Some(other)) if one.trim() != other.trim() => {
            let (from, to) = (from.display(), to.display());
            let message =
                format!("this project has two different signing keys, {from} and {to}; move one to another folder");
            Err(Problem::new(Code::TwoLedgers, message))
        }
        _ => Ok(()),
    }
}
