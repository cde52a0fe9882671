//! Compares two trees of files that lie one folder deep, reading only the folders that differ.

use std::collections::{BTreeMap, HashMap, HashSet};

use sha2::Digest;

use super::Repository;
use crate::base::problem::{Problem, Result};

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

impl Repository {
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
