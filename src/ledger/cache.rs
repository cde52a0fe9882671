//! Opens the files beside the ledger. One that is missing, damaged or cannot be written stops nothing.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, absolute};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, TransactionState};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handle::Ledger;
use super::side_file::SideFile;
use crate::base::canonical::TextKey;
use crate::base::file::{read_optional, replace};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::prepare_folder_of;

const LOCK: &str = "COMMIT; BEGIN IMMEDIATE";

/// An open cache, in a transaction.
pub(crate) struct Cache(Connection);

impl Cache {
    /// Runs `work` on a file that has these tables, and commits. It is `None` if there is no such file and none may be made.
    /// One that is damaged is made anew, and after any other failure it keeps what it had.
    pub(crate) fn lasting<T>(
        ledger: &Ledger,
        file: SideFile,
        schema: &str,
        work: impl Fn(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        let attempt = || {
            let Some(cache) = Self::open(ledger, file, schema)? else { return Ok(None) };
            let result = work(&cache)?;
            if ledger.keeps_notes() {
                cache.0.execute_batch("COMMIT").map_err(failure)?;
            }
            Ok(Some(result))
        };
        attempt().or_else(|problem: Problem| {
            let is_damaged = problem.code == Code::LedgerDamaged && ledger.keeps_notes();
            if is_damaged { file.remove_beside(&ledger.path()).and_then(|()| attempt()) } else { Err(problem) }
        })
    }

    /// Runs `work` on the projection's file. If that fails, it runs again on empty tables in memory.
    pub(crate) fn derived<T>(ledger: &Ledger, schema: &str, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let (path, mut is_damaged) = (ledger.path(), false);
        let opened = if path.is_file() { Self::open(ledger, SideFile::Index, schema) } else { Ok(None) };
        match opened.and_then(|cache| cache.map(|cache| work(&cache).map(|result| (cache, result))).transpose()) {
            Ok(Some((cache, result))) => {
                // A dry run never commits, and the result stands even if there is no room to keep what was learned.
                let _ = ledger.keeps_notes().then(|| cache.0.execute_batch("COMMIT"));
                return Ok(result);
            }
            Ok(None) => {}
            Err(problem) => is_damaged = problem.code != Code::LedgerLocked,
        }
        let cache = Self(Connection::open_in_memory().map_err(failure)?);
        cache.0.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false).map_err(failure)?;
        cache.0.execute_batch(&format!("{schema}; BEGIN")).map_err(failure)?;
        let result = work(&cache)?;
        if is_damaged && ledger.keeps_notes() {
            let _ = SideFile::Index.remove_beside(&path);
        }
        Ok(result)
    }

    fn open(ledger: &Ledger, file: SideFile, schema: &str) -> Result<Option<Self>> {
        let path = file.beside(&ledger.path());
        let is_there = if ledger.keeps_notes() {
            make_private(&path).is_ok()
        } else {
            path.symlink_metadata().is_ok_and(|file| file.is_file())
        };
        is_there.then(|| Self::connect(&path, file, schema, ledger).map_err(failure)).transpose()
    }

    fn connect(path: &Path, file: SideFile, schema: &str, ledger: &Ledger) -> rusqlite::Result<Self> {
        // A relative path could be read as a URI.
        let path = absolute(path).map_err(|_| rusqlite::Error::InvalidPath(path.into()))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(ledger.wait.min(Duration::from_hours(24)))?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        // A projection that a power cut had torn could miss a claim.  The record is written at every tool call.
        let synchronous = if file == SideFile::Index { "FULL" } else { "OFF" };
        let in_memory =
            if ledger.is_untouched { "PRAGMA journal_mode = MEMORY; PRAGMA cache_spill = OFF;" } else { "" };
        connection.execute_batch(&format!(
            "PRAGMA synchronous = {synchronous}; PRAGMA secure_delete = ON; PRAGMA cache_size = -32768; {in_memory} BEGIN"
        ))?;
        // Another release may judge differently.
        let release = if file == SideFile::Index { env!("CARGO_PKG_VERSION") } else { "" };
        let version = TextKey::of(&format!("{release} {schema}")).key() & i64::from(i32::MAX) | 1;
        let stored = || connection.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
        if stored()? == 0 && connection.execute_batch(LOCK).and_then(|()| stored())? == 0 {
            connection.execute_batch(&format!("{schema}; PRAGMA user_version = {version}"))?;
        }
        if stored()? == version { Ok(Self(connection)) } else { Err(rusqlite::Error::InvalidQuery) }
    }

    /// Waits for the right to write. What was read before may have changed meanwhile.
    pub(crate) fn lock(&self) -> Result<()> {
        if self.0.transaction_state(None::<&str>) == Ok(TransactionState::Write) {
            return Ok(());
        }
        self.0.execute_batch(LOCK).map_err(failure)
    }

    pub(crate) fn rows<T>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        let mut statement = self.0.prepare_cached(query).map_err(failure)?;
        statement.query_map(parameters, |row| row.try_into()).and_then(Iterator::collect).map_err(failure)
    }

    pub(crate) fn run(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.0
            .prepare_cached(statement)
            .and_then(|mut statement| statement.execute(parameters))
            .map(drop)
            .map_err(failure)
    }
}

/// Makes the file if it is missing. Anything but a regular file is left alone, since a link could lead anywhere.
fn make_private(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        prepare_folder_of(path).map_err(io::Error::other)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // Another process may have made it meanwhile.
        let _ = options.write(true).create_new(true).open(path);
    }
    if path.symlink_metadata()?.is_file() { Ok(()) } else { Err(ErrorKind::InvalidInput.into()) }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failure(error: rusqlite::Error) -> Problem {
    let code = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Code::LedgerLocked,
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => Code::LedgerDamaged,
        Some(_) => Code::Io,
    };
    Problem::new(code, format!("cannot work with a file beside the ledger: {error}"))
}

const MAX_BYTES: u64 = 256 << 20;

/// A small JSON file, for a note that must be kept even before there is a ledger.
#[derive(Clone, Copy)]
pub(crate) struct Sidecar(pub(crate) SideFile);

impl Sidecar {
    pub(crate) fn read<T: DeserializeOwned>(self, ledger: &Ledger) -> Option<T> {
        let path = self.0.beside(&ledger.project.ledger_places()[0]);
        ledger.project.check_input(&path).ok()?;
        serde_json::from_str(&read_optional(&path, MAX_BYTES).ok()??).ok()
    }

    pub(crate) fn write(self, ledger: &Ledger, note: &impl Serialize) {
        let path = self.0.beside(&ledger.project.ledger_places()[0]);
        // A link in its place could lead to any file.
        if ledger.keeps_notes() && !path.is_symlink() && prepare_folder_of(&path).is_ok() {
            let failed = |error: serde_json::Error| Problem::io("write", &path, &error.into());
            let _ = replace(&path, |file| serde_json::to_writer(file, note).map_err(failed));
        }
    }
}
