//! What one copy of the ledger remembers about itself, outside its entries.

use super::store::Store;
use crate::base::problem::Result;

#[derive(Clone, Copy)]
pub(crate) enum Memo {
    /// There has been a `ledger.key` beside the ledger.
    SigningKey,
    /// Erased text may still lie in unused parts of the file.
    UnfinishedErasure,
    /// The Git remote that is this ledger's own.
    Remote,
    /// The remote that a ledger of format 2 last synced with, which may have been a mirror.
    EarlierRemote,
    /// The last pin that chose between branches of the team's chain.
    Branch,
    /// An outline of the team's chain.
    Chain,
    /// How far it has imported the Git ref of evidence.
    GitImport,
    /// How far it has been exported to that ref.
    GitExport,
    /// How far it has taken what is on the team's ref.
    Received,
    /// How far that ref has been given what this ledger could share.
    Sent,
    /// A commit with erased text, which the remote would not let a forced push remove.
    Unscrubbed,
}

impl Memo {
    fn name(self) -> &'static str {
        match self {
            Self::SigningKey => "signing_key",
            Self::UnfinishedErasure => "unfinished_erasure",
            Self::Remote => "own_remote",
            Self::EarlierRemote => "remote",
            Self::Chain => "chain",
            Self::Branch => "branch",
            Self::GitImport => "git_import",
            Self::GitExport => "git_export",
            Self::Received => "received",
            Self::Sent => "sync",
            Self::Unscrubbed => "unscrubbed",
        }
    }
}

impl Store {
    pub(crate) fn recall(&self, memo: Memo) -> Result<Option<String>> {
        Ok(self.query("SELECT value FROM memos WHERE name = ?1", [memo.name()], |row| row.get(0))?.pop())
    }

    /// Forgets a memo, unless it has been given another value since.
    pub(crate) fn forget(&self, memo: Memo, value: &str) -> Result<()> {
        self.sql(|db| db.execute("DELETE FROM memos WHERE name = ?1 AND value = ?2", (memo.name(), value))).map(drop)
    }

    pub(crate) fn remember(&self, memo: Memo, value: &str) -> Result<()> {
        self.change("REPLACE INTO memos VALUES (?1, ?2)", (memo.name(), value))
    }
}
