//! The Git ref that holds a ledger: one line of commits, each with one entry.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::canonical::indented;
use crate::base::git::{Commit, Identity, Repository};
use crate::base::problem::{Code, Problem, Result};

const REF: &str = "refs/proofpress/knowledge";
const FILE: &str = "event.json";
const MAX_ENTRY_BYTES: u64 = 512 << 20;
const MAX_COMMITS: usize = 8_000_000;
/// The search for an earlier commit looks this many commits back, and each time this many times further.
const SEARCH_FACTOR: usize = 64;

pub(super) struct KnowledgeRef {
    repository: Repository,
    /// The ref's commit when the repository was opened.
    tip: Option<String>,
}

/// A commit of the ref. Its id stands for all that came before it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Place {
    commit: String,
    /// How many commits lead up to it, itself included.
    depth: usize,
}

/// The commits from some place to the ref's tip.
pub(super) struct Stretch {
    /// `None` for the whole ref.
    after: Option<Place>,
    /// Oldest first.
    commits: Vec<String>,
}

impl Stretch {
    /// `None` if there is no ref.
    pub(super) fn end(&self) -> Option<Place> {
        let last = self.commits.last().map(|commit| Place { commit: commit.clone(), depth: self.depth() });
        last.or_else(|| self.after.clone())
    }

    fn depth(&self) -> usize {
        self.after.as_ref().map_or(0, |place| place.depth) + self.commits.len()
    }
}

impl KnowledgeRef {
    pub(super) fn open(folder: Option<&Path>) -> Result<Self> {
        let repository = Repository::open(folder)?;
        let tip =
            repository.run(&["for-each-ref", "--format=%(refname) %(objectname)", REF], "cannot read its refs")?;
        let tip = tip.strip_prefix(REF).and_then(|rest| rest.strip_prefix(' ')).map(Into::into);
        Ok(Self { repository, tip })
    }

    pub(super) fn require_present(&self) -> Result<()> {
        let advice = format!("it has no {REF}, which a clone leaves out; get it with `git fetch origin {REF}:{REF}`");
        self.tip.as_ref().map(drop).ok_or_else(|| self.repository.problem(&advice))
    }

    pub(super) fn whole(&self) -> Result<Stretch> {
        let commits = self.latest(MAX_COMMITS + 1)?;
        commits.first().map(|first| self.require_root(first)).transpose()?;
        Ok(Stretch { after: None, commits })
    }

    /// `None` if the ref does not lead through that place. It walks back from the tip, because Git would resolve a
    /// range by visiting every commit of the same second, which may be all of them.
    pub(super) fn after(&self, place: &Place) -> Result<Option<Stretch>> {
        let mut most = SEARCH_FACTOR;
        loop {
            let mut commits = self.latest(most)?;
            if let Some(index) = commits.iter().position(|commit| *commit == place.commit) {
                return Ok(Some(Stretch { after: Some(place.clone()), commits: commits.split_off(index + 1) }));
            } else if commits.len() < most {
                return Ok(None);
            }
            most = (most * SEARCH_FACTOR).min(MAX_COMMITS + 1);
        }
    }

    /// Up to `most` of the newest commits, oldest first.
    fn latest(&self, most: usize) -> Result<Vec<String>> {
        let Some(tip) = &self.tip else { return Ok(Vec::new()) };
        let most = format!("--max-count={most}");
        let history =
            self.repository.run(&["rev-list", "--reverse", "--parents", &most, tip, "--"], "cannot read the ref")?;
        if history.lines().any(|commit| commit.split(' ').count() > 2) {
            return Err(invalid(format!("{REF} holds a merge, and must be one line of commits")));
        }
        require_within_limit(history.lines().count())?;
        Ok(history.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect())
    }

    /// Calls `visit` with each commit's id and entry, oldest first.
    pub(super) fn read(&self, stretch: &Stretch, mut visit: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let Some(tip) = stretch.commits.last() else { return Ok(()) };
        require_within_limit(stretch.depth())?;
        let range = stretch.after.as_ref().map_or_else(|| tip.clone(), |place| format!("{}..{tip}", place.commit));
        self.repository.fetch_missing(&range)?;
        let commits = stretch.commits.iter();
        self.repository.read_objects(
            "blob",
            commits.map(|commit| format!("{commit}:{FILE}")),
            MAX_ENTRY_BYTES,
            |name, json| {
                let commit = name.split(':').next().unwrap_or(name);
                let lacking = || invalid(format!("commit {commit} on {REF} has no {FILE} of at most 512 MiB"));
                visit(commit, json.ok_or_else(lacking)?)
            },
        )
    }

    /// A shallow fetch makes a commit pass for the first, and only its raw header still names a parent.
    fn require_root(&self, commit: &str) -> Result<()> {
        let raw = self.repository.run(&["cat-file", "commit", commit], "cannot read the ref")?;
        if raw.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with("parent ")) {
            let advice = format!("it has only part of {REF}; get the rest with `git fetch --unshallow origin {REF}`");
            return Err(self.repository.problem(&advice));
        }
        Ok(())
    }

    /// Adds a commit for each entry, then moves the ref if it is still where it was: at the end of `read`.
    pub(super) fn append(
        &self,
        read: &Stretch,
        entries: impl ExactSizeIterator<Item = Result<Value>>,
    ) -> Result<Place> {
        let depth = read.depth() + entries.len();
        let ask = |role| {
            self.repository.run(&["var", role], "no Git identity; set user.name and user.email with `git config`")
        };
        let identity = Identity { author: ask("GIT_AUTHOR_IDENT")?, committer: ask("GIT_COMMITTER_IDENT")? };
        let commits = entries.map(|entry| {
            let entry = entry?;
            let [kind, subject] = ["type", "subject_ref"].map(|key| entry[key].as_str().unwrap_or_default());
            let files = vec![(FILE.into(), (indented(&entry) + "\n").into_bytes())];
            Ok(Commit { message: format!("{kind}: {subject}"), files })
        });
        let new_tip = self.repository.write_commits(self.tip.as_deref(), &identity, commits)?;
        let swap = ["update-ref", "--no-deref", REF, &new_tip, self.tip.as_deref().unwrap_or_default()];
        let failure = "the ref moved meanwhile, or is locked, so nothing was exported; run the export again";
        self.repository.run(&swap, failure)?;
        Ok(Place { commit: new_tip, depth })
    }
}

fn require_within_limit(commits: usize) -> Result<()> {
    if commits > MAX_COMMITS { Err(invalid(format!("{REF} holds more than {MAX_COMMITS} commits"))) } else { Ok(()) }
}

fn invalid(message: String) -> Problem {
    Problem::new(Code::InvalidValue, message)
}

/// What an exchange with a Git ref did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExchangeReport {
    /// How many entries were appended on the receiving side.
    pub events_added: u64,
    /// How many entries on the sending side are not TRACE evidence of a pinned version, and were left there.
    pub skipped: u64,
    /// How many records an import skipped of each TRACE version that is not pinned. It is not serialized.
    #[serde(skip)]
    pub unsupported: BTreeMap<String, u64>,
}
