//! Creates files and folders for their owner alone.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf, absolute};

use super::sync_folder;
use crate::base::problem::{Problem, Result};

/// Has `fill` write a draft, then gives that the name `path`. If another process gets there first, its file stays.
pub(crate) fn create(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let failed = |error| Problem::io("create", path, &error);
    let target = absolute(path).map_err(failed)?;
    let folder = target.parent().unwrap_or(&target);
    let draft = tempfile::NamedTempFile::with_prefix_in(".draft-", folder).map_err(failed)?.into_temp_path();
    set_mode(&draft, 0o600).map_err(failed)?;
    fill(&draft)?;
    File::options().write(true).open(&draft).and_then(|file| file.sync_all()).map_err(failed)?;
    match draft.persist_noclobber(&target) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(failed(refused.error)),
        _ => sync_folder(folder).map_err(failed),
    }
}

pub(crate) fn create_with_text(path: &Path, text: &str) -> Result<()> {
    create(path, |draft| fs::write(draft, text).map_err(|error| Problem::io("create", path, &error)))
}

/// Writes a secret under its own name from the start, so that no kill can leave a copy under another. The price is
/// that a kill can leave the file empty, so an empty one is replaced.
pub(crate) fn create_secret(path: &Path, text: &str) -> Result<()> {
    let failed = |error| Problem::io("create", path, &error);
    if is_empty(path) {
        fs::remove_file(path).map_err(failed)?;
    }
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path).map_err(failed)?;
    let written = set_mode(path, 0o600).and_then(|()| file.write_all(text.as_bytes())).and_then(|()| file.sync_all());
    if written.is_err() {
        let _ = fs::remove_file(path);
    }
    written.and_then(|()| sync_folder(absolute(path)?.parent().unwrap_or(path))).map_err(failed)
}

pub(crate) fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0)
}

/// Makes the folder that `path` is to be in, and returns it.
pub(crate) fn make_folder_of(path: &Path) -> Result<PathBuf> {
    let failed = |error| Problem::io("create", path, &error);
    let mut folder = absolute(path).map_err(failed)?;
    folder.pop();
    make_folder(&folder).map_err(failed).map(|()| folder)
}

fn make_folder(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    make_folder(parent)?;
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made.and_then(|()| set_mode(folder, 0o700)).and_then(|()| sync_folder(parent)),
    }
}

/// The mode asked for at creation is cut down by the umask, which may take away the owner's own rights.
#[cfg_attr(not(unix), expect(unused_variables, clippy::unnecessary_wraps, reason = "only Unix has modes"))]
pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    match fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)) {
        // Some mounted file systems have no modes.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {}
        set => set?,
    }
    Ok(())
}
