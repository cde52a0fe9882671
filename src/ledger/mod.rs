//! The ledger: all of the SQL, the Merkle tree, and what can be proved from it.

mod append;
mod backup;
mod bookmark;
mod checkpoint;
mod claim_rows;
mod content;
mod copy;
mod erase;
mod filter;
mod find;
mod forms;
mod ids;
mod incoming;
mod key;
mod links;
mod location;
mod memos;
mod migrate;
mod own_files;
mod plan;
mod private_file;
mod proof;
mod rank;
mod recent;
mod rows;
mod scan;
mod store;
mod structure;
#[cfg(test)]
mod tests;
mod tree;
mod verify;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub(crate) use append::{Hashed, Writer};
pub(crate) use bookmark::Bookmark;
pub(crate) use checkpoint::Milestone;
pub use filter::{Filter, TimeBound};
pub(crate) use find::Named;
pub use find::{ErasedRecord, EvidenceDetail, EvidenceRow, Found, LaterRecord};
pub(crate) use forms::Kinship;
pub use ids::Ids;
pub(crate) use incoming::Incoming;
pub use key::PublicKey;
pub(crate) use location::{is_users_home, top_of_repository};
pub(crate) use memos::Memo;
pub(crate) use own_files::{CACHE_FILE, POLICY_FILE, SETTINGS_FILE};
pub(crate) use plan::{Edits, Plan};
pub use proof::Proof;
pub(crate) use rank::rank;
pub(crate) use store::{Head, Store};
pub use verify::Verified;

use crate::canonical::Digest;
use crate::problem::{Code, Problem, Result};

/// Where a ledger is. It holds no connection and no lock: each operation opens the file for as long as it needs.
///
/// The file is made by the first operation that has something to write.
#[derive(Clone, Debug)]
pub struct Ledger {
    path: PathBuf,
    empty_if_missing: bool,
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
    /// The ledger in this file. Reading it is an error until it exists.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            empty_if_missing: false,
            wait: Duration::from_secs(30),
            listener: None,
            pins: Vec::new(),
        }
    }

    /// `.proofpress/ledger.db` in the nearest folder at or above `folder` that has a `.proofpress/`, else in `folder`.
    /// A linked Git worktree with no ledger of its own gets the main worktree's. It reads as empty until it exists.
    pub fn discover(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let start = folder.canonicalize().map_err(|error| Problem::io("find", folder, &error))?;
        Ok(Self { empty_if_missing: true, ..Self::at(location::default_ledger(&start)) })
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

    /// The database file.
    #[must_use]
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A warning, if this is a default ledger that does not exist and will therefore read as empty.
    #[must_use]
    pub fn absence(&self) -> Option<Problem> {
        (self.empty_if_missing && !self.path.exists()).then(|| Problem { code: Code::NoLedger, ..self.missing() })
    }

    /// The nearest folder that exists at or above the ledger's, from which Git finds the project's repository.
    pub(crate) fn folder(&self) -> &Path {
        self.path.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new("."))
    }

    /// The project's folder: the one that holds `.proofpress`, or else the ledger itself.
    pub(crate) fn home(&self) -> PathBuf {
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        path.ancestors().nth(1 + usize::from(self.is_in_its_own_folder())).unwrap_or(&path).into()
    }

    /// The ledger for a project that is being set up in `folder`. A default one above that repository is another project's.
    pub(crate) fn for_project_in(&self, folder: &Path) -> Self {
        let top = location::top_of_repository(folder).filter(|top| self.empty_if_missing && top.join(".git").is_dir());
        let is_set_up = |top: &&Path| self.home().starts_with(top) && self.home().join(location::FOLDER).is_dir();
        let home = top.filter(|top| !is_set_up(top)).map(|top| location::new_home(folder, top));
        Self { path: home.map_or_else(|| self.path.clone(), location::ledger_in), ..self.clone() }
    }

    fn missing(&self) -> Problem {
        let message = format!("no ledger at {}; `proofpress evidence import` makes one", self.path.display());
        Problem::new(Code::LedgerMissing, message)
    }

    fn is_in_its_own_folder(&self) -> bool {
        std::path::absolute(&self.path)
            .is_ok_and(|path| path.parent().is_some_and(|folder| folder.ends_with(location::FOLDER)))
    }

    /// The file of this name that belongs to the ledger. A link to the ledger must not lose it, on either side.
    pub(crate) fn beside(&self, name: &str) -> Result<PathBuf> {
        let by_name = self.path.with_file_name(name);
        if !self.path.is_symlink() {
            return Ok(by_name);
        }
        let target = self.path.canonicalize().map_err(|error| Problem::io("follow", &self.path, &error))?;
        let by_target = target.with_file_name(name);
        match [&by_name, &by_target].map(|path| path.symlink_metadata().is_ok()) {
            [true, false] => Ok(by_name),
            [true, true] if by_name.canonicalize().ok() != by_target.canonicalize().ok() => {
                let (one, other) = (by_name.display(), by_target.display());
                Err(Problem::new(Code::Io, format!("both {one} and {other} belong to this ledger; keep only one")))
            }
            _ => Ok(by_target),
        }
    }

    /// The database in whatever format it has, or `None` if there is no such file.
    fn connect(&self) -> Result<Option<Store>> {
        match self.path.metadata() {
            Ok(metadata) if metadata.is_file() => Store::open(&self.path, self.wait).map(Some),
            Ok(metadata) => {
                let what = if metadata.is_dir() { "a folder" } else { "not a regular file" };
                let message =
                    format!("{} is {what}; name the ledger's file, like .proofpress/ledger.db", self.path.display());
                Err(Problem::new(Code::NotALedger, message))
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Problem::io("read", &self.path, &error)),
        }
    }

    /// For checking and copying, which follow no links and so need no migration.
    fn open_as_it_is(&self) -> Result<Store> {
        self.connect()?.ok_or_else(|| self.missing())
    }

    /// For work that promises to write nothing, not even a migration.
    pub(crate) fn open_untouched(&self) -> Result<Option<Store>> {
        self.connect()?.map(Store::overlaid).transpose()
    }

    /// Like [`Self::open_untouched`], with an empty ledger in the place of a missing one.
    pub(crate) fn look(&self) -> Result<Store> {
        self.open_untouched()?.map_or_else(Store::in_memory, Ok)
    }

    pub(crate) fn open_if_present(&self) -> Result<Option<Store>> {
        let has_key = || self.beside(own_files::KEY_FILE).is_ok_and(|key| key.exists());
        self.connect()?.map(|store| store.migrated(has_key)).transpose()
    }

    pub(crate) fn open_existing(&self) -> Result<Store> {
        self.open_if_present()?.ok_or_else(|| self.missing())
    }

    pub(crate) fn open(&self) -> Result<Store> {
        if self.empty_if_missing {
            self.open_if_present()?.map_or_else(Store::in_memory, Ok)
        } else {
            self.open_existing()
        }
    }

    /// Runs `work` in one write transaction. It is for work that starts from something already in the ledger, and so
    /// can only fail when there is none.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        let mut writer = self.begin(self.open()?)?;
        let result = work(&mut writer)?;
        writer.commit().map(|_| result)
    }

    /// Takes the write lock. A folder that was restored by hand may lack its ignore rules, so they are seen to as well.
    pub(crate) fn begin(&self, store: Store) -> Result<Writer> {
        store.widen_cache()?;
        let writer = Writer::begin(store)?;
        if self.path.exists() {
            // If the folder cannot be written, the ledger's own write says so more clearly.
            let _ = private_file::prepare_folder_of(&self.path);
        }
        Ok(writer)
    }

    pub(crate) fn open_or_create(&self) -> Result<Store> {
        if let Some(store) = self.open_if_present()? {
            return Ok(store);
        }
        private_file::prepare_folder_of(&self.path)?;
        private_file::create(&self.path, Store::initialize)?;
        self.open_existing()
    }
}
