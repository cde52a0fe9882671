//! Finds the files of an import, and reads one within the size limit.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{Code, Problem, Result};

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

    pub(crate) fn read(&self) -> Result<Cow<'_, [u8]>> {
        let bytes = match self.source.as_ref().map_err(Problem::clone)? {
            Source::Path(path) => File::open(path).and_then(read_file).map(|bytes| bytes.map(Cow::Owned)),
            Source::Stdin => read_stdin().map(|bytes| bytes.map(Cow::Owned)),
            Source::Bytes { bytes, .. } => Ok((bytes.len() as u64 <= MAX_FILE_BYTES).then(|| bytes.into())),
        };
        bytes
            .map_err(|error| unreadable(&error))?
            .ok_or_else(|| Problem::new(Code::FileTooLarge, "larger than the limit of 1 GiB; split the session"))
    }
}

/// A pipe or a device would hang the import. A broken link is let through, to be reported.
fn is_json_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        && path.metadata().map_or(true, |metadata| metadata.is_file())
}

fn unreadable(error: &io::Error) -> Problem {
    Problem::new(Code::Io, format!("cannot be read: {error}"))
}

/// `None` if the file is too large, which for a regular file is known without reading it.
fn read_file(file: File) -> io::Result<Option<Vec<u8>>> {
    match file.metadata()?.len() {
        size if size > MAX_FILE_BYTES => Ok(None),
        size => read_limited(file, size),
    }
}

fn read_limited(reader: impl Read, expected_size: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::with_capacity(expected_size.try_into().unwrap_or(0));
    let size = reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok((size as u64 <= MAX_FILE_BYTES).then_some(bytes))
}

#[cfg(unix)]
fn read_stdin() -> io::Result<Option<Vec<u8>>> {
    read_file(std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into())
}

#[cfg(not(unix))]
fn read_stdin() -> io::Result<Option<Vec<u8>>> {
    read_limited(io::stdin(), 0)
}
