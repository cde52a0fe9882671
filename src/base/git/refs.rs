//! Keeps a tree of files on a ref of a remote: fetching it, changing it and pushing it.

use serde::{Deserialize, Serialize};

use super::objects::DRAFT_REF;
use super::{ROOT, Repository};
use crate::base::problem::Result;

/// How often a fetch may lose the race with another of the same clone.
const MAX_FETCHES: usize = 8;

/// Where a ref points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub(crate) object: String,
    /// `None` unless the object is a commit.
    pub(crate) tree: Option<String>,
}

/// A commit to make from a tip. Its paths need no quoting.
pub(crate) struct TreeEdit<'a> {
    pub(crate) message: &'a str,
    pub(crate) added: Vec<(&'a str, &'a [u8])>,
    pub(crate) removed: Vec<&'a str>,
    pub(crate) keeps_history: bool,
}

impl Repository {
    /// Makes the ref `copy` what the remote's ref `name` is now, or deletes it if the remote has none.
    pub(crate) fn fetch_ref(&self, remote: &str, name: &str, copy: &str) -> Result<Option<Tip>> {
        let settings = ["fetch.pruneTags=false", "fetch.writeCommitGraph=false", "core.filesRefLockTimeout=1000"];
        let only_this = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        // As a pattern it may match nothing.
        let refspec = format!("+{name}*:{copy}*");
        let fetch = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let fetch = fetch.chain(["fetch", "--quiet", "--prune"]).chain(only_this);
        let fetch: Vec<_> = fetch.chain(["--", remote, &refspec]).collect();
        let (mut before, mut tries) = (self.tip_of(copy)?, 1);
        loop {
            let fetched = self.run(&fetch, "cannot fetch from the remote");
            match (fetched, self.tip_of(copy)) {
                // Git refuses to move a ref that another fetch has moved meanwhile.
                (Err(_), Ok(now)) if now != before && tries < MAX_FETCHES => (before, tries) = (now, tries + 1),
                (fetched, tip) => return fetched.and(tip),
            }
        }
    }

    pub(crate) fn tip_of(&self, name: &str) -> Result<Option<Tip>> {
        Ok(self.tips_below(name)?.into_iter().find(|(found, _)| found == name).map(|(_, tip)| tip))
    }

    /// The ref of this name, or those in the folder of this name.
    pub(crate) fn tips_below(&self, name: &str) -> Result<Vec<(String, Tip)>> {
        let listed =
            self.run(&["for-each-ref", "--format=%(refname) %(objectname) %(tree)", name], "cannot read its refs")?;
        let tip = |line: &str| {
            let mut words = line.split_whitespace().map(String::from);
            Some((words.next()?, Tip { object: words.next()?, tree: words.next() }))
        };
        Ok(listed.lines().filter_map(tip).collect())
    }

    /// Whether a commit is another, or lies in its history.
    pub(crate) fn leads_to(&self, earlier: &Tip, later: &Tip) -> bool {
        self.run(&["merge-base", "--is-ancestor", &earlier.object, &later.object], "").is_ok()
    }

    /// Moves a local ref, or deletes it, unless another process is in the way.
    pub(crate) fn try_set_ref(&self, name: &str, tip: Option<&Tip>) {
        let change = tip.map_or(["-d", name], |tip| [name, &tip.object]);
        let _ = self.run(&[&["update-ref", "--no-deref"][..], &change].concat(), "");
    }

    /// Writes a commit, under a fixed name so that no Git identity is needed, and returns it. No ref changes.
    pub(crate) fn commit_edit(&self, tip: Option<&Tip>, edit: &TreeEdit<'_>) -> Result<Tip> {
        // Otherwise `ab/` could go into a folder `AB/`, where nobody looks for it.
        let arguments = ["-c", "core.ignoreCase=false", "fast-import", "--quiet", "--done", "--date-format=now"];
        let printed = self.run_with_input(&arguments, "cannot write the commit", |stream| {
            writeln!(stream, "commit {DRAFT_REF}\nmark :1\ncommitter Proofpress <proofpress@invalid> now")?;
            writeln!(stream, "data {}\n{}", edit.message.len() + 1, edit.message)?;
            match tip.filter(|_| !edit.removed.contains(&ROOT)) {
                Some(Tip { object, tree: Some(_) }) if edit.keeps_history => writeln!(stream, "from {object}")?,
                Some(Tip { tree: Some(tree), .. }) => writeln!(stream, "M 040000 {tree} \"\"")?,
                _ => {}
            }
            edit.removed.iter().filter(|path| **path != ROOT).try_for_each(|path| writeln!(stream, "D {path}"))?;
            for (path, content) in &edit.added {
                writeln!(stream, "M 100644 inline {path}\ndata {}", content.len())?;
                stream.write_all(content)?;
                writeln!(stream)?;
            }
            write!(stream, "\nget-mark :1\nls :1 \"\"\nreset {DRAFT_REF}\n\ndone\n")
        })?;
        // The commit's id, and then `040000 tree ID`.
        let mut words = printed.split_whitespace().map(String::from);
        Ok(Tip { object: words.next().unwrap_or_default(), tree: words.nth(2) })
    }

    /// Moves the remote's ref `name` to a commit if it is still at `expected`.
    pub(crate) fn push_ref(&self, remote: &str, name: &str, commit: &Tip, expected: Option<&Tip>) -> Result<()> {
        let lease = format!("--force-with-lease={name}:{}", expected.map_or("", |tip| &tip.object));
        // A pre-push hook is written for branches. It may run a whole test suite, or this very command.
        let only_this =
            ["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        self.run(
            &[&only_this[..], &[&lease, "--", remote, &format!("{}:{name}", commit.object)]].concat(),
            "cannot push to the remote",
        )
        .map(drop)
    }
}
