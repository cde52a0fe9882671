//! Reads a file within a limit, and writes one whole or not at all.

pub(crate) mod private;

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf, absolute};

use crate::base::problem::{Code, Problem, Result};

/// The limit of a file that people edit or paste: a policy, the settings, a key.
pub(crate) const SMALL_FILE_BYTES: u64 = 1 << 20;

pub(crate) fn too_large(limit: u64) -> Problem {
    let limit = if limit >= 1 << 30 { format!("{} GiB", limit >> 30) } else { format!("{} MiB", limit >> 20) };
    Problem::new(Code::FileTooLarge, format!("larger than the limit of {limit}"))
}

/// All that is left in a file, or `None` if that is over the limit, which for a regular file is known without reading.
pub(crate) fn read_within(file: &File, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let size = file.metadata()?.len();
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size.try_into().unwrap_or(0));
    let size = file.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((size as u64 <= limit).then_some(bytes))
}

/// A file that the user named, and which may therefore be a pipe.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let bytes = File::open(path).and_then(|file| read_within(&file, limit));
    bytes.map_err(|error| Problem::io("read", path, &error))?.ok_or_else(|| too_large(limit).within(path.display()))
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(&read_bytes(path, limit)?).map(Cow::into_owned).map_err(|problem| problem.within(path.display()))
}

/// A file that is looked for without being named. One that is there but unusable, such as a broken link, is an error
/// and never `None`, so that it cannot give way to a default.
pub(crate) fn read_optional(path: &Path, limit: u64) -> Result<Option<String>> {
    let is_absent = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    if path.symlink_metadata().is_err_and(is_absent) {
        return Ok(None);
    }
    // Opening a pipe would wait for ever.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Problem::io("read", path, &io::Error::other("it is not a regular file")));
    }
    read_text(path, limit).map(Some)
}

/// Has `fill` write a draft, which then takes the file's place. A link keeps pointing to it, and it keeps its mode.
pub(crate) fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = |error| Problem::io("write", path, &error);
    let write = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        fill(&mut out)?;
        out.flush().map_err(failed)
    };
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe has no content to lose, and must stay what it is.
        return write(&File::options().write(true).open(path).map_err(failed)?);
    }
    let target = dunce::canonicalize(path).or_else(|_| absolute(path)).map_err(failed)?;
    let folder = target.parent().unwrap_or(&target);
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = builder.prefix(".draft-").tempfile_in(folder).map_err(failed)?;
    if let Some(metadata) = existing {
        fs::set_permissions(draft.path(), metadata.permissions()).map_err(failed)?;
    }
    write(draft.as_file())?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(&target).map_err(|refused| failed(refused.error))?;
    sync_folder(folder).map_err(failed)
}

/// Makes a new name in the folder survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// The absolute path with its links followed, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let full = absolute(path).unwrap_or_else(|_| path.into());
    let below = |existing: &Path| {
        Some(dunce::canonicalize(existing).ok()?.iter().chain(full.strip_prefix(existing).ok()?).collect())
    };
    full.ancestors().find_map(below).unwrap_or_else(|| full.clone())
}

/// Puts the home folder in the place of a leading `~/`, as a shell would.
pub fn expand_home(path: &Path) -> Result<PathBuf> {
    let Ok(below) = path.strip_prefix("~") else { return Ok(path.into()) };
    let homeless = || Problem::new(Code::Io, "there is no home folder for `~`; set HOME, or give the whole path");
    Ok(std::env::home_dir().ok_or_else(homeless)?.join(below))
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        _ => Err(Problem::new(Code::BadEncoding, "not UTF-8 (nor UTF-16 with a byte order mark); save it as UTF-8")),
    }
}
