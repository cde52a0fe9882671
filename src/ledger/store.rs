//! An open database: recognising the format, and wording SQLite's failures.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, TransactionState};

use super::checked::{Checked, Lookup};
use super::tree::{Frontier, Hash};
use crate::base::problem::{Code, Problem, Result};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"PRFP");
pub(crate) const FORMAT: u8 = 4;
/// What makes each format from the one before. A new ledger runs them all, so it equals a migrated one.
pub(super) const STEPS: [&str; FORMAT as usize] = [
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];
const PAGE_BYTES: u32 = 8 << 10;
/// `EXTRA` is `FULL` and a sync of the folder, without which a power cut can bring back the journal and undo a commit.
const SETTINGS: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";
/// Most reading meets each page once, so a large cache would only cost the time to get its memory.
const SMALL_CACHE: &str = "PRAGMA cache_size = -8192";

/// One connection to the ledger's database. All SQL goes through it.
pub(crate) struct Store {
    connection: Connection,
    /// The file, or what messages call a database that has none.
    path: PathBuf,
    is_saved: bool,
    wait: Duration,
    /// The format of the file.
    pub(super) format: u8,
    /// Why a file of an earlier format could not be migrated.
    pub(super) unwritable: Option<Problem>,
    pub(super) checked: RefCell<Checked>,
    /// What has been looked up, while someone is [observing](Self::observing).
    pub(super) reads: RefCell<Option<Vec<Lookup>>>,
}

/// The ledger as of its last commit.
#[derive(PartialEq)]
pub(crate) struct Head {
    pub(super) ledger_id: [u8; 16],
    pub(crate) size: u64,
    pub(super) root: Hash,
}

impl Store {
    /// Opens a ledger of any released format, and changes nothing.
    pub(super) fn open(path: &Path, wait: Duration) -> Result<Self> {
        // Merely opening a database can roll back or checkpoint it, so another program's is told apart first by a
        // look that cannot. That look takes no lock and may fail mid-commit, which the real one then settles.
        let glance = Self::connect(path, "?immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if let Err(problem) = glance.check_owner()
            && problem.code == Code::NotALedger
        {
            return Err(problem);
        }
        let store = Self::connect(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // rusqlite panics on a wait of more than `i32::MAX` milliseconds.
        store.sql(|db| db.busy_timeout(wait.min(Duration::from_hours(24))))?;
        store.check_owner()?;
        let format = store.stored_format()?;
        store.execute(SETTINGS)?;
        store.execute(SMALL_CACHE)?;
        // Our triggers are there to stop other programs. One that somebody added could swallow a write in silence.
        store.sql(|db| db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false))?;
        Ok(Self { is_saved: true, wait, format, ..store })
    }

    /// `None` for a database that is never saved.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.is_saved.then_some(&self.path)
    }

    pub(crate) fn is_migrated(&self) -> bool {
        self.format == FORMAT
    }

    pub(crate) fn is_writing(&self) -> bool {
        self.connection.transaction_state(None::<&str>) == Ok(TransactionState::Write)
    }

    /// A new connection to the same file. Closing the old one undoes whatever it had not committed.
    pub(super) fn reopened(self) -> Result<Self> {
        drop(self.connection);
        Self::open(&self.path, self.wait)
    }

    pub(super) fn stored_format(&self) -> Result<u8> {
        match self.pragma("user_version")? {
            ..=0 => Err(self.damaged("its format number is missing")),
            number => u8::try_from(number).ok().filter(|format| *format <= FORMAT).ok_or_else(|| {
                self.too_new(format_args!("has ledger format {number}, newer than this release's {FORMAT}"))
            }),
        }
    }

    /// An empty ledger that is never saved.
    pub(crate) fn in_memory() -> Result<Self> {
        Self::in_memory_as(FORMAT)
    }

    pub(super) fn in_memory_as(format: u8) -> Result<Self> {
        let store = Self::over(Connection::open_in_memory(), Path::new("(memory)"))?;
        store.create_tables(format).map(|()| store)
    }

    /// An empty ledger that is never saved, and moves to a temporary file when it outgrows a small cache.
    pub(crate) fn temporary() -> Result<Self> {
        let store = Self::temporary_database()?;
        store.create_tables(FORMAT).map(|()| store)
    }

    pub(super) fn temporary_database() -> Result<Self> {
        let store = Self::over(Connection::open(""), Path::new("(a temporary file)"))?;
        store.execute("PRAGMA journal_mode = OFF")?;
        store.execute(SMALL_CACHE).map(|()| store)
    }

    /// A connection to the same file that takes no lock. What it reads during a write may be torn.
    pub(super) fn unlocked(&self) -> Result<Self> {
        Self::connect(&self.path, "?immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    /// For work that comes back to the indexes in no order.
    pub(super) fn widen_cache(&self) -> Result<()> {
        self.execute("PRAGMA cache_size = -65536")
    }

    pub(super) fn connection_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }

    /// Makes an empty file into an empty ledger. The caller syncs it.
    pub(super) fn initialize(draft: &Path) -> Result<()> {
        let store = Self::connect(draft, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        store.execute(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = {PAGE_BYTES};
             BEGIN; PRAGMA application_id = {APPLICATION_ID}"
        ))?;
        store.create_tables(FORMAT)?;
        store.execute("COMMIT")
    }

    /// Gives an empty database the tables of a format, with no entries.
    fn create_tables(&self, format: u8) -> Result<()> {
        STEPS[..format.into()].iter().try_for_each(|step| self.execute(step))?;
        self.change("INSERT INTO head VALUES (randomblob(16), 0, ?1)", [Frontier::default().root()])?;
        self.execute(&format!("PRAGMA user_version = {format}"))?;
        if format > 1 { self.save_sums(0) } else { Ok(()) }
    }

    /// Writes the content to an empty file, without the free pages and whatever text they hold. The caller syncs it.
    pub(super) fn rewrite_to(&self, draft: &Path) -> Result<()> {
        let target = uri(draft)?;
        self.connection.execute("VACUUM INTO ?1", [target]).map(drop).map_err(|error| match explain(draft, &error) {
            problem if problem.code == Code::Io => problem,
            _ => explain(&self.path, &error),
        })
    }

    /// Like [`Self::rewrite_to`], for a store that is in a transaction and has written nothing in it.
    pub(super) fn copy_to(&self, draft: &Path) -> Result<()> {
        Self::open(&self.path, self.wait)?.rewrite_to(draft)
    }

    /// For a copy, so that damage which it has inherited is told of the original.
    pub(super) fn copied_from(self, original: &Self) -> Self {
        Self { path: original.path.clone(), format: original.format, ..self }
    }

    fn connect(path: &Path, query: &str, access: OpenFlags) -> Result<Self> {
        let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Self::over(Connection::open_with_flags(uri(path)? + query, flags), path)
    }

    fn over(connection: rusqlite::Result<Connection>, path: &Path) -> Result<Self> {
        let connection = connection.map_err(|error| explain(path, &error))?;
        connection.set_prepared_statement_cache_capacity(32);
        let (path, checked) = (path.into(), RefCell::default());
        Ok(Self {
            connection,
            path,
            is_saved: false,
            wait: Duration::ZERO,
            format: FORMAT,
            unwritable: None,
            checked,
            reads: RefCell::default(),
        })
    }

    fn check_owner(&self) -> Result<()> {
        if self.pragma("application_id")? == APPLICATION_ID { Ok(()) } else { Err(not_a_ledger(&self.path)) }
    }

    fn pragma(&self, name: &str) -> Result<i32> {
        self.sql(|db| db.pragma_query_value(None, name, |row| row.get(0)))
    }

    /// The head, once it is seen to end where the rows do.
    pub(crate) fn head(&self) -> Result<Head> {
        self.transaction(|| {
            let head = self.stored_head()?;
            let last = "SELECT position + length(leaves) / 32 FROM entries ORDER BY position DESC LIMIT 1";
            let end: u64 = self.query(last, [], |row| row.get(0))?.pop().unwrap_or(0);
            // An overlaid file keeps the head that it had when it was opened, and may have grown since.
            if end == head.size || end > head.size && self.format != FORMAT {
                Ok(head)
            } else {
                Err(self.damaged(format_args!("it should have {} entries, and they end at {end}", head.size)))
            }
        })
    }

    pub(super) fn stored_head(&self) -> Result<Head> {
        self.sql(|db| {
            db.prepare_cached("SELECT ledger_id, size, root FROM head")?
                .query_one([], |row| Ok(Head { ledger_id: row.get(0)?, size: row.get(1)?, root: row.get(2)? }))
        })
    }

    /// Runs `read` against one state of the ledger. Writers wait meanwhile, so it is for short work.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return read(self);
        }
        self.transaction(|| self.load_sums().and_then(|()| read(self)))
    }

    /// Like [`Self::snapshot`], for work that follows no link and must run on a damaged ledger too.
    pub(super) fn transaction<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            self.connection.is_autocommit().then(|| self.sql(Connection::unchecked_transaction)).transpose()?;
        let found = read();
        // All that reading may write is a memo, which is not worth failing for.
        let _ = transaction.map(rusqlite::Transaction::commit);
        found
    }

    /// Runs `read`, and also returns all that it looked up, found or not. Only a new entry on one of those can change its answer.
    pub(crate) fn observing<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Lookup>)> {
        let outer = self.reads.replace(Some(Vec::new()));
        let (found, mut reads) = (read(), self.reads.replace(outer).unwrap_or_default());
        reads.sort_unstable();
        reads.dedup();
        self.note_reads(&reads);
        Ok((found?, reads))
    }

    /// Also for a cache that answers in the place of a look-up.
    pub(crate) fn note_reads(&self, subjects: &[Lookup]) {
        if let Some(reads) = &mut *self.reads.borrow_mut() {
            reads.extend(subjects);
        }
    }

    pub(super) fn query<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|db| db.prepare_cached(query)?.query_map(parameters, read)?.collect())
    }

    pub(super) fn count(&self, table: &str) -> Result<u64> {
        self.sql(|db| db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)))
    }

    /// Runs a statement that must change exactly one row.
    pub(super) fn change(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.change_by(|db| db.prepare_cached(statement)?.execute(parameters))
    }

    pub(super) fn change_by(&self, run: impl FnOnce(&Connection) -> rusqlite::Result<usize>) -> Result<()> {
        match self.sql(run)? {
            1 => Ok(()),
            _ => Err(self.damaged("a write to it had no effect")),
        }
    }

    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        self.sql(|db| db.execute_batch(statements))
    }

    pub(super) fn sql<'a, T>(&'a self, run: impl FnOnce(&'a Connection) -> rusqlite::Result<T>) -> Result<T> {
        run(&self.connection).map_err(|error| explain(&self.path, &error))
    }

    pub(crate) fn damaged(&self, how: impl Display) -> Problem {
        damaged(&self.path, how)
    }

    pub(super) fn damaged_at(&self, position: u64, fault: &str) -> Problem {
        Problem { entry: Some(position), ..self.damaged(format_args!("entry {position} {fault}")) }
    }

    pub(crate) fn too_new(&self, how: impl Display) -> Problem {
        Problem::new(Code::LedgerTooNew, format!("the ledger {} {how}; upgrade proofpress", self.path.display()))
    }
}

/// A URI of our own making, so that a file named `:memory:` or `file:x` is just a file.
fn uri(path: &Path) -> Result<String> {
    let full = absolute(path).map_err(|error| Problem::io("open", path, &error))?;
    Ok(format!("file:{}", percent_encode(full.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)))
}

fn damaged(path: &Path, how: impl Display) -> Problem {
    let message = format!("the ledger {} is damaged: {how}; restore it from a backup", path.display());
    Problem::new(Code::LedgerDamaged, message)
}

fn not_a_ledger(path: &Path) -> Problem {
    let message =
        "is not a Proofpress ledger, and was left as it is; name another file, or restore this one from a backup";
    Problem::new(Code::NotALedger, format!("{} {message}", path.display()))
}

fn explain(path: &Path, error: &rusqlite::Error) -> Problem {
    let unusable = |why: &str| Problem::new(Code::Io, format!("cannot use the ledger {}: {why}", path.display()));
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Problem::new(
            Code::LedgerLocked,
            format!("the ledger {} is still locked by another process; try again, or raise --wait", path.display()),
        ),
        Some(ErrorCode::NotADatabase) => not_a_ledger(path),
        Some(ErrorCode::DiskFull) => unusable("the disk is full; free some space and try again"),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => unusable("it or its folder is read-only"),
        Some(ErrorCode::CannotOpen) => {
            unusable("it or its journal cannot be opened; check that it is a file, and its permissions")
        }
        Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => unusable(&error.to_string()),
        _ => damaged(path, error),
    }
}
