//! A bare repository inside the user's Git folder, for refs that `git push --mirror` must not find.
//!
//! It reaches remotes just as the user's repository does: it is given that one's configuration, with its credentials and
//! conditional includes, and runs in the same folder.

use std::fs;
use std::path::PathBuf;

use super::Repository;
use crate::base::problem::{Problem, Result};

const FOLDER: &str = "proofpress-sync.git";
/// The keys that describe the user's repository, and not how to reach a remote.
const OWN_KEYS: [&str; 8] = [
    "core.bare",
    "core.repositoryformatversion",
    "core.worktree",
    "extensions.",
    "fetch.bundle",
    "gc.",
    "include",
    "maintenance.",
];
const OWN_KEYS_OF_REMOTE: [&str; 3] = [".mirror", ".partialclonefilter", ".promisor"];

impl Repository {
    /// `None` until there is one. It can be read, and is not set up for remotes.
    pub(crate) fn annex(&self) -> Result<Option<Self>> {
        let (top, folder, _) = self.layout()?;
        Ok(folder.is_dir().then(|| self.annex_at(top, folder)))
    }

    pub(crate) fn annex_for_remotes(&self) -> Result<Self> {
        let (top, folder, object_format) = self.layout()?;
        if !folder.is_dir() {
            let failed = |error| Problem::io("create", &folder, &error);
            let draft = tempfile::TempDir::with_prefix_in(".draft-", folder.with_file_name("")).map_err(failed)?;
            let init = ["init", "--quiet", "--bare", "--template=", "--object-format", &object_format];
            self.annex_at(top.clone(), draft.path().into())
                .run(&init, "cannot make a repository for the team's ref")?;
            crate::base::file::private::set_mode(draft.path(), 0o700).map_err(failed)?;
            // Another process may have been first.
            fs::rename(draft.path(), &folder)
                .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(failed(error)) })?;
        }
        // One setting hides any that the caller's environment gives, so that those are passed on with the rest.
        let annex = Self { settings: vec![("gc.autodetach".into(), "true".into())], ..self.annex_at(top, folder) };
        let mut settings = self.configuration()?;
        // A header that Git read twice would be sent twice.
        for known in annex.configuration()? {
            settings.iter().position(|setting| *setting == known).map(|place| settings.remove(place));
        }
        settings.retain(|(key, _)| {
            !OWN_KEYS.iter().any(|own| key.starts_with(own)) && !OWN_KEYS_OF_REMOTE.iter().any(|own| key.ends_with(own))
        });
        Ok(Self { settings: with_one_destination(&settings), ..annex })
    }

    fn annex_at(&self, top: PathBuf, folder: PathBuf) -> Self {
        Self { folder: top, options: vec!["--git-dir".into(), folder.into()], ..self.clone() }
    }

    /// The folder that relative URLs start from, the annex's, and the kind of object ids.
    fn layout(&self) -> Result<(PathBuf, PathBuf, String)> {
        let question =
            ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir", "--show-cdup"];
        let answer = self.run(&question, "cannot find its folder")?;
        let mut lines = answer.lines();
        let [object_format, common, up] = std::array::from_fn(|_| lines.next().unwrap_or_default());
        Ok((self.folder.join(up), PathBuf::from(common).join(FOLDER), object_format.into()))
    }
}

/// Git pushes to each URL that a remote has, and the others may be public mirrors. So it keeps the one that it fetches
/// from, or else the first to push to.
fn with_one_destination(settings: &[(String, String)]) -> Vec<(String, String)> {
    let values = |wanted: String| settings.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| value);
    let is_kept = |(key, value): &&(String, String)| {
        let Some((remote, "url" | "pushurl")) = key.rsplit_once('.').filter(|_| key.starts_with("remote.")) else {
            return true;
        };
        let fetched = values(format!("{remote}.url")).next();
        values(key.clone()).min_by_key(|url| Some(*url) != fetched) == Some(value)
    };
    settings.iter().filter(is_kept).cloned().collect()
}
