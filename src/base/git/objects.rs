//! Reads, fetches and writes any number of objects with a fixed number of processes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead, Read, Write};
use std::thread;

use sha2::Digest;

use super::{DRAFT_REF, Repository};
use crate::base::problem::{Problem, Result};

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

    /// What turns one tree into another. `None` is a tree with nothing in it.
    pub(crate) fn changes(&self, from: Option<&str>, to: Option<&str>) -> Result<TreeDiff> {
        if from == to {
            return Ok(TreeDiff::default());
        }
        let tops = self.read_trees(from.into_iter().chain(to))?;
        let [old, new] = [from, to].map(|tree| {
            let Some(tree) = tree else { return HashSet::new() };
            let whole = || HashSet::from([Entry { is_folder: false, name: ROOT.into(), object: tree.into() }]);
            tops.get(tree).map_or_else(whole, |entries| entries.iter().cloned().collect())
        });
        let is_opened = |entry: &Entry| entry.is_folder && entry.name.len() == 2 && hex::check_raw(&entry.name);
        let opened = old.symmetric_difference(&new).filter(|entry| is_opened(entry));
        let folders = self.read_trees(opened.map(|entry| entry.object.as_str()))?;
        let only_in = |ours: &HashSet<Entry>, theirs| {
            let mut files = Files::new();
            for top in ours.difference(theirs) {
                if let Some(inside) = folders.get(&top.object).filter(|_| is_opened(top)) {
                    files
                        .extend(inside.iter().map(|file| (format!("{}/{}", top.name, file.name), file.object.clone())));
                } else {
                    files.insert(top.name.clone(), top.object.clone());
                }
                if files.len() > MAX_FILES {
                    return Err(self.too_many_files());
                }
            }
            Ok(files)
        };
        Ok(TreeDiff::between(only_in(&old, &new)?, only_in(&new, &old)?))
    }

    /// The entries of those trees that are well formed.
    fn read_trees<'a>(&self, trees: impl Iterator<Item = &'a str>) -> Result<HashMap<String, Vec<Entry>>> {
        let (mut names, mut read, mut room) =
            (trees.map(String::from).collect::<Vec<_>>(), HashMap::new(), 2 * MAX_FILES);
        names.sort_unstable();
        names.dedup();
        self.read_objects("tree", names.into_iter(), MAX_TREE_BYTES, |name, bytes| {
            let bytes = bytes.ok_or_else(|| self.problem("a folder on the ref is missing or over 64 MiB"))?;
            let Some(entries) = parse(bytes, name.len() / 2) else { return Ok(()) };
            room = room.checked_sub(entries.len()).ok_or_else(|| self.too_many_files())?;
            read.insert(name.into(), entries);
            Ok(())
        })?;
        Ok(read)
    }

    fn too_many_files(&self) -> Problem {
        self.problem("the ref holds more than the limit of 1,000,000 files")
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

const MAX_FILES: usize = 1_000_000;
const MAX_TREE_BYTES: u64 = 64 << 20;
const MAX_NAME_CHARS: usize = 100;

// The kinds of entry, from the top four bits of a mode.
const FOLDER: u16 = 0o04;

const FILE: u16 = 0o10;
const LINK: u16 = 0o12;
/// The path of the whole tree.
pub(crate) const ROOT: &str = "/";

/// Object ids by path. A folder that lies within another, or is malformed, is listed as a file and never opened.
pub(crate) type Files = BTreeMap<String, String>;

/// A file that was replaced is in both.
#[derive(Default)]
pub(crate) struct TreeDiff {
    pub(crate) added: Files,
    pub(crate) removed: Files,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    is_folder: bool,
    name: String,
    object: String,
}

/// The id that a file with this content has in a repository whose ids are as long as `like`.
pub(crate) fn blob_id(content: &[u8], like: &str) -> String {
    fn id<Hash: Digest>(content: &[u8]) -> String {
        hex::encode(Hash::new_with_prefix(format!("blob {}\0", content.len())).chain_update(content).finalize())
    }
    if like.len() == 40 { id::<sha1::Sha1>(content) } else { id::<sha2::Sha256>(content) }
}

impl TreeDiff {
    pub(crate) fn between(mut removed: Files, mut added: Files) -> Self {
        added.retain(|path, object| removed.get(path) != Some(object) || removed.remove(path).is_none());
        Self { added, removed }
    }
}

/// A tree object is a run of `MODE NAME`, a zero byte, and an object id as raw bytes.
///
/// One that gives two entries the same path is refused, since Git might change the one and we read the other.
fn parse(mut bytes: &[u8], id_bytes: usize) -> Option<Vec<Entry>> {
    let (mut entries, mut names) = (Vec::new(), HashSet::new());
    while !bytes.is_empty() {
        let (header, rest) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
        let (object, rest) = rest[1..].split_at_checked(id_bytes)?;
        let header = String::from_utf8_lossy(header);
        let (mode, name) = header.split_once(' ')?;
        let kind = u16::from_str_radix(mode, 8).ok()? >> 12;
        if name.is_empty() || name.contains('/') || !names.insert(name.to_owned()) {
            return None;
        }
        // A submodule may give the id of any file, and Git does not fetch it.
        let object = if matches!(kind, FOLDER | FILE | LINK) { hex::encode(object) } else { "00".repeat(id_bytes) };
        entries.push(Entry { is_folder: kind == FOLDER, name: name.chars().take(MAX_NAME_CHARS).collect(), object });
        bytes = rest;
    }
    Some(entries)
}
