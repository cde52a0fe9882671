//! A verified copy of the ledger, with the files that belong to it.

use std::path::{Path, absolute};
use std::{fs, io};

use super::copy::temporary_copy;
use super::verify::Verified;
use super::{Access, Ledger};
use crate::base::file::{private, sync_folder};
use crate::base::problem::{Problem, Result};
use crate::base::project::{
    FOLDER, IGNORE_FILE, KEY_FILE, LEDGER_FILE, POLICY_FILE, SETTINGS_FILE, keep_out_of_git, prepare_folder_of,
};

impl Ledger {
    /// Makes a new folder with a verified copy of the ledger, and its key, policy, settings and ignore rules. Named
    /// `.proofpress`, that folder takes the place of the original, once any ledger in Git's folder has been moved aside.
    pub fn backup(&self, folder: impl AsRef<Path>) -> Result<Verified> {
        let folder = folder.as_ref();
        let failed = |error| Problem::io("back up to", folder, &error);
        if folder.symlink_metadata().is_ok() {
            return Err(failed(io::Error::other("it exists already; name a new folder")));
        }
        let store = self.open(Access::AsItIs)?;
        let target = absolute(folder).map_err(failed)?;
        let parent = target.parent().unwrap_or(&target);
        prepare_folder_of(&target)?;
        let draft = tempfile::TempDir::with_prefix_in(".draft-", parent).map_err(failed)?;
        private::set_mode(draft.path(), 0o700).map_err(failed)?;
        let copy_file = |name| match self.project.read(&self.project.file(name)?)? {
            Some(text) => private::create_with_text(&draft.path().join(name), &text),
            None => Ok(()),
        };

        // The rules come first, so that Git never sees the rest. Those of any other folder are about other files.
        if self.project.file(IGNORE_FILE)?.parent().is_some_and(|folder| folder.ends_with(FOLDER)) {
            copy_file(IGNORE_FILE)?;
        }
        keep_out_of_git(draft.path())?;
        let copy = Self::at(draft.path().join(LEDGER_FILE));
        // Rewriting is one long read, so it starts from a copy that no writer waits for, if there is room for one.
        let source = temporary_copy(&store).unwrap_or(store);
        private::create(&copy.path(), |file| source.rewrite_to(file))?;
        let verified = copy.verify()?;
        [POLICY_FILE, SETTINGS_FILE].into_iter().try_for_each(copy_file)?;
        if let Some(key) = self.project.read(&self.project.key_file()?)? {
            private::create_secret(&draft.path().join(KEY_FILE), &key)?;
        }

        fs::rename(draft.path(), &target).map_err(failed)?;
        let _renamed = draft.keep();
        sync_folder(parent).map_err(failed).map(|()| verified)
    }
}
