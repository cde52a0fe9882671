//! The formats of the database, and the way from format 1 to today's.

use super::memos::Memo;
use super::store::{FORMAT, Store};
use super::tree::Frontier;
use crate::problem::{Code, Problem, Result};

/// What makes each format from the one before. A new ledger runs them all, so it equals a migrated one.
const STEPS: [&str; FORMAT as usize] = [include_str!("format-1.sql"), include_str!("format-2.sql")];

impl Store {
    /// Gives an empty database the tables of a format, with no entries.
    pub(super) fn create_tables(&self, format: u8) -> Result<()> {
        STEPS[..format.into()].iter().try_for_each(|step| self.execute(step))?;
        self.change("INSERT INTO head VALUES (randomblob(16), 0, ?1)", [Frontier::default().root()])?;
        self.execute(&format!("PRAGMA user_version = {format}"))?;
        if format == FORMAT { self.save_sums(0) } else { Ok(()) }
    }

    /// Brings the file to today's format in one transaction. Where it cannot be written, it is read as it is.
    pub(super) fn migrated(mut self, has_key: impl FnOnce() -> bool) -> Result<Self> {
        if self.format == FORMAT {
            return Ok(self);
        }
        match self.migrate(has_key()) {
            Ok(()) => {
                self.format = FORMAT;
                Ok(self)
            }
            Err(cause) if matches!(cause.code, Code::Io | Code::LedgerLocked) => {
                let mut store = self.reopened()?.overlaid()?;
                store.unwritable = (store.format != FORMAT).then_some(cause);
                Ok(store)
            }
            Err(problem) => Err(problem),
        }
    }

    /// Leaves the file as it is. What an earlier format lacks is built in temporary tables, which hide the file's own.
    pub(super) fn overlaid(self) -> Result<Self> {
        if self.format != FORMAT {
            self.execute("PRAGMA temp_store = MEMORY; BEGIN; CREATE TEMP TABLE head AS SELECT * FROM main.head")?;
            for statement in STEPS[1].split_inclusive(";\n").filter(|statement| statement.contains("CREATE TABLE")) {
                self.execute(&statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
            }
            self.fill_links()?;
            self.execute("COMMIT")?;
        }
        Ok(self)
    }

    fn migrate(&self, has_key: bool) -> Result<()> {
        self.widen_cache()?;
        self.execute("BEGIN IMMEDIATE")?;
        // Another process may have been first.
        if self.stored_format()? < FORMAT {
            self.execute(STEPS[1])?;
            self.fill_links()?;
            if has_key {
                self.remember(Memo::SigningKey, "")?;
            }
            self.execute(&format!("PRAGMA user_version = {FORMAT}"))?;
        }
        self.execute("COMMIT")
    }

    /// Every entry is verified on the way, since new checksums over a ledger that had lost a row would hide the loss.
    fn fill_links(&self) -> Result<()> {
        let (head, rows) = (self.stored_head()?, self.count("entries")?);
        self.audit(&head, rows, |links| self.insert_links(links)).map_err(|problem| match problem.code {
            Code::VerificationFailed => Problem { code: Code::LedgerDamaged, ..problem },
            _ => problem,
        })?;
        self.save_sums(head.size)
    }
}
