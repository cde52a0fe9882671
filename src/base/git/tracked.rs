//! What a repository holds of the files in its work tree. Paths are from the folder that it was opened in.

use std::collections::HashSet;

use super::Repository;
use crate::base::problem::Result;
use crate::base::text::excerpt;

/// How many paths go on one command line.
const PATHS_PER_CALL: usize = 24;

/// Whether colleagues get the text that a file has here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    Untracked,
    /// A filter changes it on its way in, or Git has been told not to look at it.
    KeptBack,
    Shared,
}

impl Repository {
    pub(crate) fn tracking(&self, path: &str) -> Result<Tracking> {
        Ok(match self.index_entries("-v", &[path])?.iter().find(|entry| entry.path == path) {
            None => Tracking::Untracked,
            Some(entry) if entry.tag == "S" || entry.tag.starts_with(char::is_lowercase) => Tracking::KeptBack,
            Some(_) => {
                let answer = self.run(&["check-attr", "-z", "filter", "--", path], "cannot read its attributes")?;
                let is_filtered = !matches!(answer.split('\0').nth(2), Some("unspecified" | "unset"));
                if is_filtered { Tracking::KeptBack } else { Tracking::Shared }
            }
        })
    }

    /// Those of these regular files that a sparse checkout leaves out of the work tree.
    pub(crate) fn left_out<'a>(&self, paths: &[&'a str]) -> Result<Vec<&'a str>> {
        let entries = self.index_entries("-t", if paths.len() > PATHS_PER_CALL { &[] } else { paths })?.into_iter();
        let skipped: HashSet<_> =
            entries.filter(|entry| entry.tag == "S" && entry.is_regular).map(|entry| entry.path).collect();
        Ok(paths.iter().copied().filter(|path| skipped.contains(*path)).collect())
    }

    /// Calls `visit` with each of these files that a commit has. The commit `""` is the index.
    pub(crate) fn read_files(
        &self,
        commit: &str,
        paths: &[&str],
        max_bytes: u64,
        mut visit: impl FnMut(&str, &[u8]),
    ) -> Result<()> {
        let prefix = format!("{commit}:./");
        self.read_objects("blob", paths.iter().map(|path| format!("{prefix}{path}")), max_bytes, |name, blob| {
            let path = &name[prefix.len()..];
            match blob {
                Some(bytes) => visit(path, bytes),
                // A file that a partial clone lacks must not pass for one that was not there.
                None if self.resolve(name).is_some_and(|id| self.run(&["cat-file", "-e", &id], "").is_err()) => {
                    return Err(self.problem(&format!("cannot read {} at that revision", excerpt(path))));
                }
                None => {}
            }
            Ok(())
        })
    }

    pub(crate) fn commit_named(&self, revision: &str) -> Option<String> {
        // Git reads `^main` as a revision to leave out, and answers with the caret.
        self.resolve(&format!("{revision}^{{commit}}")).filter(|id| !id.starts_with('^'))
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", name], "").ok()
    }

    /// With no paths it lists them all.
    fn index_entries(&self, tags: &str, paths: &[&str]) -> Result<Vec<IndexEntry>> {
        let arguments = [&["--literal-pathspecs", "ls-files", "--stage", "-z", tags, "--"], paths].concat();
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let (tag, mode) = about.split_once(' ')?;
            Some(IndexEntry { tag: tag.into(), is_regular: mode.starts_with("100"), path: path.into() })
        };
        Ok(self.run(&arguments, "cannot list the files that it tracks")?.split('\0').filter_map(entry).collect())
    }
}

struct IndexEntry {
    /// As in git-ls-files(1).
    tag: String,
    is_regular: bool,
    path: String,
}
