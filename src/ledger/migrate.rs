//! The formats of the database, and the way from each to today's.

use super::memos::Memo;
use super::store::{FORMAT, Store};
use super::tree::Frontier;
use crate::problem::{Code, Problem, Result};
use crate::project::Project;

/// What makes each format from the one before. A new ledger runs them all, so it equals a migrated one.
const STEPS: [&str; FORMAT as usize] =
    [include_str!("format-1.sql"), include_str!("format-2.sql"), include_str!("format-3.sql")];

impl Store {
    /// Gives an empty database the tables of a format, with no entries.
    pub(super) fn create_tables(&self, format: u8) -> Result<()> {
        STEPS[..format.into()].iter().try_for_each(|step| self.execute(step))?;
        self.change("INSERT INTO head VALUES (randomblob(16), 0, ?1)", [Frontier::default().root()])?;
        self.execute(&format!("PRAGMA user_version = {format}"))?;
        if format > 1 { self.save_sums(0) } else { Ok(()) }
    }

    /// Brings the file to today's format in one transaction. Where it cannot be written, it is read as it is.
    pub(super) fn migrated(mut self, project: &Project) -> Result<Self> {
        if self.format == FORMAT {
            return Ok(self);
        }
        match self.migrate(project) {
            Ok(()) => {
                self.format = FORMAT;
                Ok(self)
            }
            Err(cause) if matches!(cause.code, Code::Io | Code::LedgerLocked) => {
                let mut store = self.reopened()?.overlaid(project)?;
                store.unwritable = (store.format != FORMAT).then_some(cause);
                Ok(store)
            }
            Err(problem) => Err(problem),
        }
    }

    /// Leaves the file as it is. What an earlier format lacks is built in temporary tables, which hide the file's own.
    pub(super) fn overlaid(self, project: &Project) -> Result<Self> {
        if self.format != FORMAT {
            self.execute("PRAGMA temp_store = MEMORY; BEGIN")?;
            if self.format == 1 {
                self.execute("CREATE TEMP TABLE head AS SELECT * FROM main.head")?;
            }
            let statements = STEPS[self.format.into()..].iter().flat_map(|step| step.split_inclusive(";\n"));
            for statement in statements.filter(|statement| statement.contains("CREATE TABLE")) {
                self.execute(&statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))?;
            }
            self.fill_tables(self.format, project)?;
            self.execute("COMMIT")?;
        }
        Ok(self)
    }

    fn migrate(&self, project: &Project) -> Result<()> {
        self.widen_cache()?;
        self.execute("BEGIN IMMEDIATE")?;
        // Another process may have been first.
        let from = self.stored_format()?;
        if from < FORMAT {
            STEPS[from.into()..].iter().try_for_each(|step| self.execute(step))?;
            self.fill_tables(from, project)?;
            self.execute(&format!("PRAGMA user_version = {FORMAT}"))?;
        }
        self.execute("COMMIT")
    }

    fn fill_tables(&self, from: u8, project: &Project) -> Result<()> {
        if from == 1 {
            self.fill_links()?;
            if project.key_file().is_ok_and(|key| key.exists()) {
                self.remember(Memo::SigningKey, "")?;
            }
        }
        self.fill_origins(project)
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
