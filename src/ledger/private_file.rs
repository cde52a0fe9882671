//! Creates a file whole or not at all, for its owner alone.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, absolute};

use super::FOLDER;
use crate::{Problem, Result};

const GITIGNORE: &str = "# The ledger and its signing key stay out of Git.\n*\n!policy.json\n";
/// For a `.gitignore` that someone else wrote, in a folder that may hold other things.
const GITIGNORE_ADDITION: &str = "\n# The ledger and its signing key stay out of Git.\n/ledger.db*\n/ledger.key\n";

/// Has `fill` write a draft, then gives that the name `path`. If another process gets there first, its file stays.
pub(super) fn create(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let failed = |error| Problem::io("create", path, &error);
    let target = absolute(path).map_err(failed)?;
    let folder = target.parent().unwrap_or(&target);
    make_folder(folder).map_err(failed)?;
    let ignore = folder.join(".gitignore");
    if folder.ends_with(FOLDER) && target != ignore {
        keep_out_of_git(&ignore)?;
    }

    let draft = tempfile::NamedTempFile::with_prefix_in(".draft-", folder).map_err(failed)?.into_temp_path();
    fill(&draft)?;
    File::options().write(true).open(&draft).and_then(|file| file.sync_all()).map_err(failed)?;
    match draft.persist_noclobber(&target) {
        Err(refused) if refused.error.kind() != ErrorKind::AlreadyExists => Err(failed(refused.error)),
        _ => sync_folder(folder).map_err(failed),
    }
}

pub(super) fn create_with_text(path: &Path, text: &str) -> Result<()> {
    create(path, |draft| fs::write(draft, text).map_err(|error| Problem::io("create", path, &error)))
}

fn keep_out_of_git(ignore: &Path) -> Result<()> {
    if !ignore.exists() {
        return create_with_text(ignore, GITIGNORE);
    }
    let failed = |error| Problem::io("add to", ignore, &error);
    if fs::read_to_string(ignore).map_err(failed)?.lines().any(|rule| rule == "*" || rule == "/ledger.key") {
        return Ok(());
    }
    File::options()
        .append(true)
        .open(ignore)
        .and_then(|mut file| file.write_all(GITIGNORE_ADDITION.as_bytes()))
        .map_err(failed)
}

fn make_folder(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

/// Makes a new name in the folder survive a power cut.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
