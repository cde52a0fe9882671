//! Finds the files that go with a ledger, and keeps commands from using them as their input or output.
//!
//! SQLite locks with POSIX advisory locks, and a process loses those on a file as soon as it closes any descriptor of
//! that file. Merely reading the ledger as an input would let another writer in halfway through a transaction.

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::{IGNORE_FILE, KEY_FILE, LEDGER_FILE, POLICY_FILE, Project, SETTINGS_FILE};
use crate::base::file::{SMALL_FILE_BYTES, read_optional, replace, resolved};
use crate::base::problem::{Code, Problem, Result};

/// How much of a file is read to see whether it may be replaced.
const GLANCE_BYTES: u64 = 4096;

impl Project {
    /// The settings, the policy or the ignore rules.
    pub(crate) fn file(&self, name: &str) -> Result<PathBuf> {
        self.on_either_side(self.settings_folder.join(name), name)
    }

    /// Where the ledger's signing key is, or else where it will be made.
    pub(crate) fn key_file(&self) -> Result<PathBuf> {
        let beside_ledger = self.ledger_file().with_file_name(KEY_FILE);
        let mut places = [beside_ledger.clone()].into_iter().chain(self.key_places());
        self.on_either_side(places.find(|key| key.symlink_metadata().is_ok()).unwrap_or(beside_ledger), KEY_FILE)
    }

    pub(crate) fn key_places(&self) -> impl Iterator<Item = PathBuf> {
        self.ledger_places().into_iter().map(|ledger| ledger.with_file_name(KEY_FILE))
    }

    /// The text of a small file, if it is there.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<String>> {
        self.check_input(path).map_err(|problem| problem.within(path.display()))?;
        read_optional(path, SMALL_FILE_BYTES)
    }

    /// Fails if `path` is the database or its journal, under whatever name. It opens nothing.
    pub(crate) fn check_input(&self, path: &Path) -> Result<()> {
        if self.database_files().any(|own| is_same_file(&own, path)) {
            return Err(Problem::new(Code::LedgerAsInput, "it is the ledger itself, and was not opened; leave it out"));
        }
        Ok(())
    }

    /// Whether the file is a ledger, a ledger's key or something kept beside one. It opens nothing.
    pub(crate) fn is_ledger_file(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name == KEY_FILE
            || name.starts_with(LEDGER_FILE)
            || self.database_files().chain(self.key_places()).any(|own| is_same_file(&own, path))
    }

    pub(crate) fn write_output(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let refuse =
            |what: &str| Err(Problem::io("write", path, &io::Error::other(format!("it is {what}; name another file"))));
        let target = resolved(path);
        let companions = [POLICY_FILE, SETTINGS_FILE, IGNORE_FILE].map(|name| self.file(name));
        let mut own = self.database_files().chain(self.key_places()).chain(companions.into_iter().flatten());
        if own.any(|own| resolved(&own) == target || is_same_file(&own, path)) {
            return refuse("one of the ledger's own files");
        }
        match irreplaceable(path, &target).map_err(|error| Problem::io("write", path, &error))? {
            Some(what) => refuse(what),
            None => replace(path, fill),
        }
    }

    /// A link to the ledger must not lose a file that belongs to it, whichever side of the link that is on.
    fn on_either_side(&self, by_target: PathBuf, name: &str) -> Result<PathBuf> {
        let by_link = self.link_folder.as_ref().map(|folder| folder.join(name));
        match by_link.filter(|path| path.symlink_metadata().is_ok()) {
            Some(by_link) if by_target.symlink_metadata().is_err() => Ok(by_link),
            Some(by_link) if resolved(&by_link) != resolved(&by_target) => {
                let (one, other) = (by_link.display(), by_target.display());
                Err(Problem::new(Code::Io, format!("both {one} and {other} belong to this ledger; keep only one")))
            }
            _ => Ok(by_target),
        }
    }

    fn database_files(&self) -> impl Iterator<Item = PathBuf> {
        self.ledger_places().into_iter().flat_map(|database| {
            ["", "-journal", "-wal", "-shm"].map(|suffix| {
                let mut name = database.clone().into_os_string();
                name.push(suffix);
                name.into()
            })
        })
    }
}

#[cfg(unix)]
fn is_same_file(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &Path| path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
    identity(one).is_some_and(|one| identity(other) == Some(one))
}

#[cfg(not(unix))]
fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// What the file is, if losing it would hurt. Such files may have any name, so they are known by their content.
fn irreplaceable(path: &Path, target: &Path) -> io::Result<Option<&'static str>> {
    if !path.metadata().as_ref().is_ok_and(Metadata::is_file) {
        return Ok(None);
    }
    let mut start = Vec::new();
    File::open(path)?.take(GLANCE_BYTES).read_to_end(&mut start)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&start);
    Ok(if text.starts_with("SQLite format 3\0") {
        Some("a database")
    } else if text.starts_with("PRIVATE+KEY+")
        || text.lines().next().is_some_and(|line| line.ends_with("PRIVATE KEY-----"))
    {
        Some("a private key")
    } else if [path, target].iter().any(|name| name.ends_with(POLICY_FILE)) {
        Some("a policy")
    } else if text.starts_with(r#"{"schema_version": "proofpress/claim-bundle/"#) {
        None
    } else {
        // A session's version may stand last, where one that is cut off lacks it, so any object may be one.
        text.trim_start().starts_with('{').then_some("a session, or other JSON")
    })
}
