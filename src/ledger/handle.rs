//! A [`Ledger`] says where the file is. It opens it as a [`Store`], takes its write lock, and under that lock moves it to
//! where it belongs.

use std::io::{ErrorKind, Write};
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use super::copy::temporary_copy;
use super::migrate::{migrated, overlaid};
use super::side_file::SideFile;
use super::store::Store;
use super::writer::Writer;
use crate::base::canonical::Digest;
use crate::base::file::{SMALL_FILE_BYTES, private, read_optional, sync_folder};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{KEY_FILE, Project, Settings, prepare_folder_of};

/// Where a ledger is. It holds no connection and no lock: each operation opens the file for as long as it needs.
///
/// The file is made by the first operation that has something to write.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(crate) project: Project,
    /// Whether it was found, and not named.
    pub(crate) is_default: bool,
    pub(crate) is_untouched: bool,
    pub(super) wait: Duration,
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
        let start = dunce::canonicalize(folder).map_err(|error| Problem::io("find", folder, &error))?;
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

    /// The same ledger for a new request to a server, which has to see a pin that has moved.
    pub(crate) fn afresh(&self) -> Self {
        Self { project: self.project.afresh(), ..self.clone() }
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
    pub(crate) fn pins(&self) -> &[Digest] {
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
    pub(crate) fn warning_if_missing(&self) -> Option<Problem> {
        (self.is_default && self.project.ledgers().is_empty() && self.project.moved_ledger().is_none())
            .then(|| Problem { code: Code::NoLedger, ..self.missing() })
    }

    /// Writes a file whole or not at all. It never replaces a session, a database, a private key or a file of the ledger.
    pub(crate) fn write_file(
        &self,
        path: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        self.project.write_output(path.as_ref(), fill)
    }

    fn missing(&self) -> Problem {
        Problem::new(Code::LedgerMissing, format!("no ledger at {}", self.path().display())).hint(Hint::Import)
    }

    /// Nothing is left behind by a dry run, or in a folder that is no project.
    pub(super) fn keeps_notes(&self) -> bool {
        let is_set_up = || self.project.settings().is_ok_and(|settings| settings != Settings::default());
        !self.is_untouched && (self.path().is_file() || is_set_up())
    }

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
        for old in earlier.iter().filter(|_| !SideFile::Given.beside(&place).exists()) {
            let _ = fs::rename(SideFile::Given.beside(old), SideFile::Given.beside(&place));
        }
        let leftovers = earlier.iter().flat_map(|old| {
            [old.with_file_name(KEY_FILE)]
                .into_iter()
                .chain(SideFile::ALL.map(|file| file.beside(old)))
                .chain([old.clone()])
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

#[derive(Default)]
pub(crate) struct Pins {
    /// The settings `team` and `team_head`.
    pub(super) team: Option<Digest>,
    pub(super) team_head: Option<Digest>,
    /// Those that come from outside the project.
    pub(super) given: Vec<Digest>,
}

impl Pins {
    pub(crate) fn given(pins: &[Digest]) -> Self {
        Self { given: pins.into(), ..Self::default() }
    }

    /// The likeliest to be the chain's first statement comes first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Digest> {
        self.team.into_iter().chain(self.given.iter().copied()).chain(self.team_head)
    }

    pub(crate) fn first(&self) -> Option<Digest> {
        self.iter().next()
    }

    /// Those from which the head must be traced by signatures. Whoever could change one setting could change the other.
    pub(crate) fn anchors(&self) -> impl Iterator<Item = Digest> {
        self.given.iter().copied().chain(self.team_head.or(self.team))
    }
}
