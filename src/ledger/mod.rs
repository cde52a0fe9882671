//! The ledger: all of the SQL, the Merkle tree, and what can be proved from it.

mod append;
mod attest;
mod backup;
mod bookmark;
mod cache;
mod changes;
mod checked;
mod checkpoint;
mod claim_rows;
mod content;
mod copy;
mod detail;
mod erase;
mod filter;
mod find;
mod ids;
mod key;
mod link;
mod links;
mod memos;
mod migrate;
mod milestone;
mod open;
mod origin;
mod pins;
mod proof;
mod rows;
mod scan;
#[cfg(feature = "ui")]
mod search;
mod sidecar;
mod store;
mod structure;
#[cfg(test)]
mod tests;
mod tree;
mod verify;

use std::fmt;
use std::io::Write;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use append::{Hashed, Writer};
pub(crate) use bookmark::Bookmark;
pub(crate) use cache::{Cache, CacheFile};
pub(crate) use changes::Changes;
pub(crate) use checked::Lookup;
pub use detail::{EvidenceDetail, EvidenceRow, LaterRecord};
pub use filter::{Filter, TimeBound};
pub use find::Found;
pub(crate) use find::Named;
pub use ids::Ids;
pub use key::PublicKey;
pub(crate) use memos::Memo;
pub(crate) use milestone::Milestone;
pub(crate) use open::Access;
pub(crate) use origin::{FETCHED_REFS, ItemId, MAX_ITEM_BYTES, Origin};
pub(crate) use pins::Pins;
pub use proof::Proof;
pub(crate) use scan::list_evidence;
#[cfg(feature = "ui")]
pub(crate) use search::{Search, Words};
pub(crate) use sidecar::Sidecar;
pub(crate) use store::{FORMAT, Head, Store};
pub use verify::Verified;

use crate::base::canonical::Digest;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Project;

/// Where a ledger is. It holds no connection and no lock: each operation opens the file for as long as it needs.
///
/// The file is made by the first operation that has something to write.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) project: Project,
    /// Whether it was found, and not named.
    pub(crate) is_default: bool,
    pub(crate) is_untouched: bool,
    wait: Duration,
    listener: Option<Listener>,
    pins: Vec<Digest>,
}

#[derive(Clone)]
struct Listener(Arc<dyn Fn(&Problem) + Send + Sync + RefUnwindSafe>);

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

impl Ledger {
    /// The ledger in this file. Reading it is an error until it exists. A project's `.proofpress/ledger.db` names that
    /// project's ledger, wherever it is kept.
    pub fn at(path: impl AsRef<Path>) -> Self {
        Self::of(Project::of_ledger(path.as_ref()))
    }

    /// The ledger of the nearest project at or above `folder`, else of a new one there. It reads as empty until it exists.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let start = folder.canonicalize().map_err(|error| Problem::io("find", folder, &error))?;
        Ok(Self { is_default: true, ..Self::of(Project::around(&start)) })
    }

    fn of(project: Project) -> Self {
        let wait = Duration::from_secs(30);
        Self { project, is_default: false, is_untouched: false, wait, listener: None, pins: Vec::new() }
    }

    /// The ledger for a project that is being set up in `folder`.
    pub(crate) fn to_set_up(&self, folder: &Path) -> Self {
        if self.is_default { Self { project: Project::to_set_up(folder), ..self.clone() } } else { self.clone() }
    }

    /// The same ledger for a dry run, if this is one. It is then not made, migrated, moved or written.
    pub(crate) fn untouched_if(&self, dry_run: bool) -> Self {
        Self { is_untouched: self.is_untouched || dry_run, ..self.clone() }
    }

    /// Sets how long to wait for another process's lock. The default is 30 seconds.
    #[must_use]
    pub fn with_wait(self, wait: Duration) -> Self {
        Self { wait, ..self }
    }

    /// Has `listener` called with each warning that an operation's result has no place for, such as a credential in a note.
    #[must_use]
    pub fn with_warnings(self, listener: impl Fn(&Problem) + Send + Sync + RefUnwindSafe + 'static) -> Self {
        Self { listener: Some(Listener(Arc::new(listener))), ..self }
    }

    /// The same ledger for a second look, whose warnings have been given already.
    pub(crate) fn quiet(&self) -> Self {
        Self { listener: None, ..self.clone() }
    }

    pub(crate) fn warn(&self, warnings: impl IntoIterator<Item = Problem>) {
        if let Some(Listener(listener)) = &self.listener {
            warnings.into_iter().for_each(|warning| listener(&warning));
        }
    }

    /// Demands that the ledger's team chain contain this statement, besides any that the settings pin. If it does not,
    /// whatever judges or reviews claims fails with [`Code::TeamMismatch`].
    #[must_use]
    pub fn with_team(mut self, statement: Digest) -> Self {
        self.pins.push(statement);
        self
    }

    /// The statements that [`Self::with_team`] has demanded.
    #[must_use]
    pub fn pins(&self) -> &[Digest] {
        &self.pins
    }

    pub(crate) fn all_pins(&self) -> Result<Pins> {
        let settings = self.project.settings()?;
        Ok(Pins { team: settings.team, team_head: settings.team_head, given: self.pins.clone() })
    }

    /// Where the database file is, or else where it will be made.
    #[must_use]
    pub fn path(&self) -> PathBuf {
        self.project.ledger_file()
    }

    /// A warning, if this is a default ledger that does not exist and will therefore read as empty.
    #[must_use]
    pub fn warning_if_missing(&self) -> Option<Problem> {
        (self.is_default && self.project.ledgers().is_empty() && self.project.moved_ledger().is_none())
            .then(|| Problem { code: Code::NoLedger, ..self.missing() })
    }

    /// Writes a file whole or not at all. It never replaces a session, a database, a private key or a file of the ledger.
    pub fn write_file(&self, path: impl AsRef<Path>, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.project.write_output(path.as_ref(), fill)
    }

    fn missing(&self) -> Problem {
        let message = format!("no ledger at {}; `proofpress evidence import` makes one", self.path().display());
        Problem::new(Code::LedgerMissing, message)
    }
}
