//! A verified copy of the ledger, with the files that belong to it.

use std::path::{Path, absolute};
use std::{fs, io};

use super::own_files::{KEY_FILE, POLICY_FILE, SETTINGS_FILE};
use super::verify::Verified;
use super::{Ledger, private_file};
use crate::file::sync_folder;
use crate::problem::{Problem, Result};

impl Ledger {
    /// Makes a new folder with a verified copy of the ledger, and its key, policy, settings and ignore rules. Named
    /// `.proofpress`, that folder takes the place of the original.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<Verified> {
        let folder = folder.as_ref();
        let failed = |error| Problem::io("back up to", folder, &error);
        if folder.symlink_metadata().is_ok() {
            return Err(failed(io::Error::other("it exists already; name a new folder")));
        }
        let store = self.open_as_it_is()?;
        let target = absolute(folder).map_err(failed)?;
        let parent = target.parent().unwrap_or(&target);
        private_file::prepare_folder_of(&target)?;
        let draft = tempfile::TempDir::with_prefix_in(".draft-", parent).map_err(failed)?;
        private_file::set_mode(draft.path(), 0o700).map_err(failed)?;
        let copy_file = |name| match self.read_beside(name)?.1 {
            Some(text) if name == KEY_FILE => private_file::create_secret(&draft.path().join(name), &text),
            Some(text) => private_file::create_with_text(&draft.path().join(name), &text),
            None => Ok(()),
        };

        // The rules come first, so that Git never sees the rest. Those of any other folder are about other files.
        if self.is_in_its_own_folder() {
            copy_file(".gitignore")?;
        }
        private_file::keep_out_of_git(draft.path())?;
        let copy = Self::at(draft.path().join("ledger.db"));
        // Rewriting is one long read, so it starts from a copy that no writer waits for, if there is room for one.
        let source = store.temporary_copy().unwrap_or(store);
        private_file::create(copy.path(), |file| source.rewrite_to(file))?;
        let verified = copy.verify()?;
        [POLICY_FILE, SETTINGS_FILE, KEY_FILE].into_iter().try_for_each(copy_file)?;

        fs::rename(draft.path(), &target).map_err(failed)?;
        let _renamed = draft.keep();
        sync_folder(parent).map_err(failed).map(|()| verified)
    }
}
