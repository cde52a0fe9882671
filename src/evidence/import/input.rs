//! Finds the files of an import, and reads one within the size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::snapshot::Snapshot;
use crate::base::file::too_large;
use crate::base::problem::{Code, Problem, Result};

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Where sessions come from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A file of any name, or a folder: every `*.json` below it, hidden entries aside.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// A session in memory.
    Bytes {
        /// What the report calls it.
        name: String,
        /// The document.
        bytes: Vec<u8>,
    },
}

impl<P: AsRef<Path>> From<P> for Source {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().into())
    }
}

/// One document to read.
pub(crate) struct Input {
    pub(crate) name: String,
    /// A folder may hold other JSON, which is passed over.
    pub(crate) found_in_folder: bool,
    source: Result<Source>,
}

impl Input {
    /// The documents of each source in turn, a folder's in path order.
    pub(crate) fn find(sources: impl IntoIterator<Item = impl Into<Source>>) -> Vec<Self> {
        let mut inputs = Vec::new();
        for source in sources.into_iter().map(Into::into) {
            let name = match &source {
                Source::Path(folder) if folder.is_dir() => {
                    inputs.extend(Self::below(folder));
                    continue;
                }
                Source::Path(file) => file.display().to_string(),
                Source::Stdin => "-".into(),
                Source::Bytes { name, .. } => name.clone(),
            };
            inputs.push(Self { name, found_in_folder: false, source: Ok(source) });
        }
        inputs
    }

    fn below(folder: &Path) -> impl Iterator<Item = Self> {
        let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
        walk.filter_entry(|entry| entry.depth() == 0 || !entry.is_hidden()).filter_map(move |entry| {
            let (path, source) = match &entry {
                Ok(entry) => (entry.path(), is_json_file(entry.path()).then(|| Ok(entry.path().into()))?),
                Err(error) => (error.path().unwrap_or(folder), Err(unreadable(error.io_error()?))),
            };
            Some(Self { name: path.display().to_string(), found_in_folder: true, source })
        })
    }

    /// The name under which the system knows what will be read.
    pub(crate) fn path(&self) -> Option<&Path> {
        match self.source.as_ref().ok()? {
            Source::Path(path) => Some(path),
            Source::Stdin => Some(Path::new("/dev/stdin")),
            Source::Bytes { .. } => None,
        }
    }

    pub(crate) fn read(&self) -> Result<Cow<'_, [u8]>> {
        let file = match self.source.as_ref().map_err(Problem::clone)? {
            Source::Path(path) => File::open(path),
            Source::Stdin => stdin_as_file(),
            Source::Bytes { bytes, .. } if bytes.len() as u64 > MAX_FILE_BYTES => return Err(over_limit()),
            Source::Bytes { bytes, .. } => return Ok(bytes.into()),
        };
        let snapshot =
            file.and_then(|file| Snapshot::take(file, MAX_FILE_BYTES)).map_err(|error| unreadable(&error))?;
        let bytes = snapshot.ok_or_else(over_limit)?.confirm().map_err(|error| unreadable(&error))?;
        let changed = || Problem::new(Code::FileChanged, "changed while it was being read; try again");
        bytes.map(Cow::Owned).ok_or_else(changed)
    }
}

fn over_limit() -> Problem {
    Problem::new(Code::FileTooLarge, format!("{}; split the session", too_large(MAX_FILE_BYTES)))
}

/// A pipe or a device would hang the import. A broken link is let through, to be reported.
fn is_json_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && path.metadata().map_or(true, |metadata| metadata.is_file())
}

fn unreadable(error: &io::Error) -> Problem {
    Problem::new(Code::Io, format!("cannot be read: {error}"))
}

/// As a file, input that was redirected from one has a size.
fn stdin_as_file() -> io::Result<File> {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    handle.map(File::from)
}
