//! Reads, fetches and writes any number of objects with a fixed number of processes.

use std::io::{self, BufRead, Read, Write};
use std::thread;

use super::Repository;
use crate::base::problem::Result;

/// `fast-import` needs a branch to build on. This one is reset before it would be written.
pub(super) const DRAFT_REF: &str = "refs/proofpress/draft";

/// One commit to make.
pub(crate) struct Commit {
    pub(crate) message: String,
    /// Every file of its tree, by a path that needs no quoting.
    pub(crate) files: Vec<(String, Vec<u8>)>,
}

/// Who makes commits and when, each as `Name <address> seconds zone`.
pub(crate) struct Identity {
    pub(crate) author: String,
    pub(crate) committer: String,
}

impl Repository {
    /// Calls `visit` with each name, such as `COMMIT:path`, and its content: `None` unless it is of this `kind` and at
    /// most `max_bytes`. In a partial clone, call [`Self::fetch_missing`] first.
    pub(crate) fn read_objects(
        &self,
        kind: &str,
        names: impl Iterator<Item = String> + Clone + Send,
        max_bytes: u64,
        mut visit: impl FnMut(&str, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        if names.clone().next().is_none() {
            return Ok(());
        }
        self.converse(&["cat-file", "--batch", "--buffer"], "cannot read its objects", |mut requests, replies| {
            thread::scope(|scope| {
                // Dropped before the writer is awaited, so that leaving early ends git, and with it the writer.
                let mut replies = replies;
                let mut wanted = names.clone();
                // If this fails, git has gone, which the reader finds out.
                scope.spawn(move || wanted.try_for_each(|name| writeln!(requests, "{name}")).is_ok());
                for name in names {
                    let (blob, unread) = read_reply(&mut replies, kind, max_bytes)?;
                    if let Err(problem) = visit(&name, blob.as_deref()) {
                        return Ok(Err(problem));
                    }
                    io::copy(&mut replies.by_ref().take(unread), &mut io::sink())?;
                }
                Ok(Ok(()))
            })
        })
    }

    /// Gets what a partial clone lacks of a commit's history, which git would otherwise fetch an object at a time.
    pub(crate) fn fetch_missing(&self, commit: &str) -> Result<()> {
        // This fails when no key matches.
        let promisors = self.run(&["config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$"], "");
        let promisors = promisors.unwrap_or_default();
        let remotes = promisors.lines().filter_map(|line| line.strip_prefix("remote.")?.strip_suffix(".promisor true"));
        let mut remotes = remotes.peekable();
        if remotes.peek().is_none() {
            return Ok(());
        }
        let failure = "it is a partial clone, and the objects that it lacks could not be fetched";
        let list = || self.run(&["rev-list", "--objects", "--quiet", "--missing=print", commit, "--"], failure);
        let (mut missing, mut refusal) = (list()?, None);
        let may_fetch = std::env::var_os("GIT_NO_LAZY_FETCH").is_none_or(|value| value == "0" || value == "false");
        for remote in remotes.filter(|_| may_fetch) {
            // A clone without trees learns which blobs it lacks only once it has the trees.
            for _ in ["trees", "blobs"] {
                if missing.is_empty() {
                    return Ok(());
                }
                if let Err(problem) = self.fetch_objects(remote, &missing, failure) {
                    refusal = Some(problem);
                    break;
                }
                missing = list()?;
            }
        }
        let why = if may_fetch { "its remote does not have them" } else { "GIT_NO_LAZY_FETCH is set" };
        if missing.is_empty() { Ok(()) } else { Err(refusal.unwrap_or(self.problem(&format!("{failure}: {why}")))) }
    }

    /// `missing` has a line `?ID` for each object. No ref changes.
    fn fetch_objects(&self, remote: &str, missing: &str, on_failure: &str) -> Result<()> {
        let quietly = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        // Told which commits are here, the remote would leave out the objects that they lead to.
        let fetch = ["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none", "--stdin"];
        let mut ids = missing.lines().filter_map(|line| line.strip_prefix('?'));
        let write = |input: &mut dyn Write| ids.try_for_each(|id| writeln!(input, "{id}"));
        self.run_with_input(&[&fetch[..], &quietly, &["--", remote]].concat(), on_failure, write).map(drop)
    }

    /// Writes one or more commits in a line after `parent`, and returns the id of the last. No ref changes.
    pub(crate) fn write_commits(
        &self,
        mut parent: Option<&str>,
        Identity { author, committer }: &Identity,
        commits: impl Iterator<Item = Result<Commit>>,
    ) -> Result<String> {
        let mut failure = Ok(());
        let last = self.run_with_input(&["fast-import", "--quiet", "--done"], "cannot write the commits", |stream| {
            for commit in commits {
                let Ok(Commit { message, files }) = commit.map_err(|problem| failure = Err(problem)) else { break };
                writeln!(stream, "commit {DRAFT_REF}\nmark :1\nauthor {author}\ncommitter {committer}")?;
                writeln!(stream, "data {}\n{message}", message.len() + 1)?;
                if let Some(parent) = parent.take() {
                    writeln!(stream, "from {parent}")?;
                }
                writeln!(stream, "deleteall")?;
                for (path, content) in files {
                    writeln!(stream, "M 100644 inline {path}\ndata {}", content.len())?;
                    stream.write_all(&content)?;
                    writeln!(stream)?;
                }
            }
            // The stream is ended properly even after a failure, or git would leave a crash report behind.
            let ask_for_id = if failure.is_ok() { "get-mark :1\n" } else { "" };
            write!(stream, "{ask_for_id}reset {DRAFT_REF}\n\ndone\n")
        });
        failure.and(last)
    }
}

/// The object in a reply of `cat-file --batch`, if it is of the kind and within the limit, and how many bytes of the reply are left.
fn read_reply(replies: &mut impl BufRead, kind: &str, max_bytes: u64) -> io::Result<(Option<Vec<u8>>, u64)> {
    let mut header = String::new();
    if replies.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let mut words = header.trim_end().rsplit(' ');
    let Some(size) = words.next().and_then(|size| size.parse::<u64>().ok()) else { return Ok((None, 0)) };
    if words.next() != Some(kind) || size > max_bytes {
        return Ok((None, size.saturating_add(1)));
    }
    let mut blob = vec![0; usize::try_from(size).map_err(io::Error::other)?];
    replies.read_exact(&mut blob)?;
    Ok((Some(blob), 1))
}
