//! Finds the files of an import, and reads one within the size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::file::{read_within, too_large};
use crate::problem::{Code, Problem, Result};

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

    pub(crate) fn open(&self) -> Result<Document<'_>> {
        let document = match self.source.as_ref().map_err(Problem::clone)? {
            Source::Path(path) => File::open(path).and_then(Document::of),
            Source::Stdin => stdin_as_file().and_then(Document::of),
            Source::Bytes { bytes, .. } => {
                Ok((bytes.len() as u64 <= MAX_FILE_BYTES).then(|| Document::Bytes(bytes.into())))
            }
        };
        within_limit(document)
    }
}

/// A document within the size limit, which can be read more than once.
pub(crate) enum Document<'a> {
    /// A regular file. Standard input may stand anywhere in one.
    File {
        file: File,
        start: u64,
        size: u64,
    },
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Document<'a> {
    fn of(mut file: File) -> io::Result<Option<Self>> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(read_within(file, MAX_FILE_BYTES)?.map(|bytes| Self::Bytes(bytes.into())));
        }
        let start = file.stream_position()?;
        let size = metadata.len().saturating_sub(start);
        Ok((metadata.len() <= MAX_FILE_BYTES).then_some(Self::File { file, start, size }))
    }

    /// Its bytes and their number, for a first reading.
    pub(crate) fn stream(&self) -> (Box<dyn Read + Send + '_>, u64) {
        match self {
            Self::File { file, size, .. } => (Box::new(file), *size),
            Self::Bytes(bytes) => (Box::new(&**bytes), bytes.len() as u64),
        }
    }

    /// All of it, however much has been streamed.
    pub(crate) fn into_bytes(self) -> Result<Cow<'a, [u8]>> {
        match self {
            Self::File { mut file, start, .. } => {
                let bytes = file.seek(SeekFrom::Start(start)).and_then(|_| read_within(file, MAX_FILE_BYTES));
                within_limit(bytes).map(Cow::Owned)
            }
            Self::Bytes(bytes) => Ok(bytes),
        }
    }
}

fn within_limit<T>(read: io::Result<Option<T>>) -> Result<T> {
    let over_limit = || Problem::new(Code::FileTooLarge, format!("{}; split the session", too_large(MAX_FILE_BYTES)));
    read.map_err(|error| unreadable(&error))?.ok_or_else(over_limit)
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
