//! Finds the Git work tree that holds a folder.
//!
//! It reads the files described in gitrepository-layout(5), since running `git` would double the time of a short command.

use std::path::{Path, PathBuf};

use crate::base::file::{SMALL_FILE_BYTES, read_optional};

pub(crate) struct WorkTree {
    pub(crate) top: PathBuf,
    /// The Git folder that all worktrees of the repository share.
    pub(crate) common: PathBuf,
    /// The Git folder of this worktree alone.
    own: PathBuf,
}

impl WorkTree {
    /// `folder` is a canonical path.
    pub(crate) fn holding(folder: &Path) -> Option<Self> {
        Self::all_holding(folder).next()
    }

    /// The innermost comes first.
    pub(super) fn all_holding(folder: &Path) -> impl Iterator<Item = Self> {
        folder.ancestors().filter_map(Self::at)
    }

    pub(super) fn at(top: &Path) -> Option<Self> {
        let line = |path: &Path| Some(read_optional(path, SMALL_FILE_BYTES).ok()??.trim_end().to_owned());
        let entry = top.join(".git");
        let own = if entry.is_file() { top.join(line(&entry)?.strip_prefix("gitdir: ")?) } else { entry };
        own.join("HEAD").symlink_metadata().ok()?;
        // A submodule has a `.git` file too, but no `commondir`.
        let common = own.join(line(&own.join("commondir")).unwrap_or_default());
        Some(Self { top: top.into(), common: dunce::canonicalize(common).ok()?, own })
    }

    pub(crate) fn may_be_sparse(&self) -> bool {
        self.own.join("info/sparse-checkout").exists()
    }

    /// The folder in the main worktree that corresponds to `folder` in this one, if this is a linked worktree. A bare
    /// repository has no main worktree.
    pub(super) fn in_main(&self, folder: &Path) -> Option<PathBuf> {
        let main = self.common.parent().filter(|main| self.common.ends_with(".git") && *main != self.top)?;
        Some(main.join(folder.strip_prefix(&self.top).ok()?))
    }
}
