//! The project's files that some text names: a task, a shell command or a patch.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::base::file::resolved;

/// Names beyond this many are not looked at.
const MAX_NAMES: usize = 2000;
const MAX_NAME_BYTES: usize = 1024;

/// Collects files as paths from the project's folder, with `/`. That of a folder ends in `/`.
pub(crate) struct NamedFiles {
    project: PathBuf,
    /// The folder that relative names start from.
    base: PathBuf,
    seen: HashSet<PathBuf>,
    pub(crate) files: Vec<String>,
}

impl NamedFiles {
    pub(crate) fn new(project: &Path, base: &Path) -> Self {
        Self { project: resolved(project), base: resolved(base), seen: HashSet::new(), files: Vec::new() }
    }

    /// Reads the names that follow from this folder.
    pub(crate) fn enter(&mut self, folder: &str) {
        self.base = tidied(&self.base.join(folder));
    }

    /// Adds what is known to be the name of a file.
    pub(crate) fn add(&mut self, name: &str) {
        self.consider(name, true);
    }

    /// Adds the names in a text. A word is one if it is a file's, or has a `/` or a `.` in it, as the file may be new or gone.
    pub(crate) fn search(&mut self, text: &str) {
        let (base, mut is_in_patch) = (self.base.clone(), false);
        for line in text.lines() {
            let is_header = ["*** ", "@@", "--- ", "+++ "].iter().any(|mark| line.starts_with(mark));
            is_in_patch = is_header || is_in_patch && (line.is_empty() || line.starts_with(['+', '-', ' ', '\\']));
            // What a patch changes is content, and would use up the limit before the next file is named.
            if is_in_patch && !is_header {
                continue;
            }
            // A patch names a file with the rest of a line, and a shell quotes a name that has spaces.
            let header = line.strip_prefix("*** ").and_then(|header| Some(header.split_once(": ")?.1));
            let quoted = line.contains(['\'', '"', '\\']).then(|| shlex::split(line)).flatten().unwrap_or_default();
            self.add(header.unwrap_or_default().trim());
            quoted.iter().filter(|word| word.contains(' ')).for_each(|word| self.consider(word, false));

            let is_break = |character: char| character.is_whitespace() || "'\"`;|&<>(),=:".contains(character);
            let mut previous = "";
            for word in line.split(is_break).filter(|word| !word.is_empty()) {
                let name = word.trim_start_matches('@').trim_end_matches(['.', '?', '!']);
                // A unified diff puts `a/` and `b/` in front.
                let in_diff =
                    ["---", "+++"].contains(&previous).then(|| name.strip_prefix(['a', 'b'])?.strip_prefix('/'));
                match previous {
                    "cd" if self.base.join(word).is_dir() => self.enter(word),
                    _ => self.consider(in_diff.flatten().unwrap_or(name), name.contains(['/', '.'])),
                }
                previous = word;
            }
        }
        self.base = base;
    }

    fn consider(&mut self, name: &str, may_be_missing: bool) {
        if name.is_empty() || name.len() > MAX_NAME_BYTES || self.seen.len() >= MAX_NAMES {
            return;
        }
        let path = tidied(&self.base.join(name));
        if !self.seen.insert(path.clone()) || !may_be_missing && !path.is_file() {
            return;
        }
        // The project may be reached through a link.
        let path = if path.starts_with(&self.project) { path } else { resolved(&path) };
        let steps = path.strip_prefix(&self.project).into_iter().flatten().map(|step| step.to_string_lossy());
        let file = steps.collect::<Vec<_>>().join("/");
        self.files.extend((!file.is_empty()).then(|| if path.is_dir() { file + "/" } else { file }));
    }
}

/// The path without its `.` and `..`.
fn tidied(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, step| {
        if step == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(step);
        }
        tidy
    })
}
