//! An open database: recognising the format, and wording SQLite's failures.

use std::fmt::Display;
use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::tree::{Frontier, Hash};
use crate::{Code, Problem, Result};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"PRFP");
const FORMAT: i32 = 1;
const PAGE_BYTES: u32 = 8 << 10;
/// `EXTRA` is `FULL` and a sync of the folder, without which a power cut can bring back the journal and undo a commit.
const SETTINGS: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA cache_size = -65536";

pub(crate) struct Store {
    connection: Connection,
    path: PathBuf,
}

/// The ledger as of its last commit.
pub(crate) struct Head {
    pub(super) ledger_id: [u8; 16],
    pub(crate) size: u64,
    pub(super) root: Hash,
}

impl Store {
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
        match store.pragma("user_version")? {
            FORMAT => store.execute(SETTINGS).map(|()| store),
            format if format > FORMAT => {
                let message =
                    format!("has ledger format {format}, newer than this release's {FORMAT}; upgrade proofpress");
                Err(Problem::new(Code::LedgerTooNew, format!("{} {message}", path.display())))
            }
            _ => Err(store.damaged("its format number is missing")),
        }
    }

    /// An empty ledger that is never saved.
    pub(crate) fn in_memory() -> Result<Self> {
        let path = Path::new("(memory)");
        let connection = Connection::open_in_memory().map_err(|error| explain(path, &error))?;
        let store = Self { connection, path: path.into() };
        store.create_tables().map(|()| store)
    }

    /// Makes an empty file into an empty ledger. The caller syncs it.
    pub(super) fn initialize(draft: &Path) -> Result<()> {
        let store = Self::connect(draft, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        store.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
        store.create_tables()
    }

    fn connect(path: &Path, query: &str, access: OpenFlags) -> Result<Self> {
        // A URI of our own making, so that a file named `:memory:` or `file:x` is just a file.
        let full = absolute(path).map_err(|error| Problem::io("open", path, &error))?;
        let uri = format!("file:{}{query}", percent_encode(full.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
        match Connection::open_with_flags(uri, access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX) {
            Ok(connection) => Ok(Self { connection, path: path.into() }),
            Err(error) => Err(explain(path, &error)),
        }
    }

    fn create_tables(&self) -> Result<()> {
        self.execute(&format!(
            "PRAGMA page_size = {PAGE_BYTES}; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        ))?;
        self.execute(include_str!("format-1.sql"))?;
        let root = Frontier::default().root();
        self.sql(|db| db.execute("INSERT INTO head VALUES (randomblob(16), 0, ?1)", [root]))?;
        self.execute("COMMIT")
    }

    fn check_owner(&self) -> Result<()> {
        if self.pragma("application_id")? == APPLICATION_ID { Ok(()) } else { Err(not_a_ledger(&self.path)) }
    }

    fn pragma(&self, name: &str) -> Result<i32> {
        self.sql(|db| db.pragma_query_value(None, name, |row| row.get(0)))
    }

    pub(crate) fn head(&self) -> Result<Head> {
        self.sql(|db| {
            db.query_one("SELECT ledger_id, size, root FROM head", [], |row| {
                Ok(Head { ledger_id: row.get(0)?, size: row.get(1)?, root: row.get(2)? })
            })
        })
    }

    /// Runs `read` against one state of the ledger. Writers wait meanwhile, so it is for short work.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let _transaction = self.sql(Connection::unchecked_transaction)?;
        read(self)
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
