//! The project's files that some text names: a task, a word of a shell command or a patch.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::base::file::{expand_home, resolved};
use crate::base::project::WorkTree;

/// Names beyond this many are not looked at.
const MAX_NAMES: usize = 2000;
const MAX_NAME_BYTES: usize = 1024;
/// How many files one argument may stand for.
const MAX_EXPANDED: usize = 250;

/// Collects files as paths from the project's folder, with `/`. That of a folder ends in `/`.
pub(crate) struct NamedFiles {
    project: PathBuf,
    tree: Option<WorkTree>,
    /// The folder that relative names start from.
    pub(crate) base: PathBuf,
    seen: HashSet<(PathBuf, bool)>,
    pub(crate) files: Vec<String>,
}

impl NamedFiles {
    pub(crate) fn new(project: &Path, base: &Path) -> Self {
        let project = resolved(project);
        Self {
            tree: WorkTree::holding(&project),
            project,
            base: resolved(base),
            seen: HashSet::new(),
            files: Vec::new(),
        }
    }

    /// Adds what is known to be the name of a file.
    pub(crate) fn add(&mut self, name: &str) {
        self.consider(name, true);
    }

    /// Adds an argument of a command, which may be a name or a text with names in it.
    pub(crate) fn add_argument(&mut self, word: &str) {
        if !word.starts_with('-') && !word.contains('\n') {
            self.consider(word, looks_like_name(word) && !word.contains(' ') || self.base.join(word).is_dir());
        }
        self.search(word);
    }

    /// Adds the files that an argument stands for as a glob, and with `is_deep` all that lie below those.
    pub(crate) fn add_expanded(&mut self, word: &str, is_deep: bool) {
        let is_worth_it = is_deep || word.contains(['*', '?', '[']);
        // Room has to be left for the files that later words name outright.
        let is_name = (1..=MAX_NAME_BYTES).contains(&word.len()) && self.seen.len() < MAX_NAMES / 2;
        if !(is_worth_it && is_name && tidied(&self.base.join(word)).starts_with(&self.project)) {
            return;
        }
        // As in Bash, `**` is one step, so no pattern walks a whole tree.
        let steps: Vec<_> = word.split('/').map(|step| if step == "**" { "*" } else { step }).collect();
        let pattern = Path::new(&glob::Pattern::escape(&self.base.to_string_lossy())).join(steps.join("/"));
        let below = |top| WalkDir::new(top).follow_root_links(false).max_depth(if is_deep { usize::MAX } else { 0 });
        let matches = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten();
        for entry in matches.flat_map(below).flatten().take(MAX_EXPANDED) {
            self.add(&entry.path().to_string_lossy());
        }
    }

    /// Adds the names in a text. A word is one if it is a file's, or has a `/` or a `.` in it, as the file may be new or gone.
    pub(crate) fn search(&mut self, text: &str) {
        let mut is_in_patch = false;
        for line in text.lines() {
            let is_header = ["*** ", "@@", "--- ", "+++ "].iter().any(|mark| line.starts_with(mark));
            is_in_patch = is_header || is_in_patch && (line.is_empty() || line.starts_with(['+', '-', ' ', '\\']));
            // What a patch changes is content, and would use up the limit before the next file is named.
            if is_in_patch {
                self.add(name_in_header(line).unwrap_or_default());
                continue;
            }
            let quoted = line.split(['\'', '"', '`']).filter(|part| part.contains(' '));
            quoted.for_each(|part| self.consider(part, false));
            // A name may have brackets in it, or stand between them, or be joined to words that are written without spaces.
            let is_break = |character: char| character.is_whitespace() || "'\"`;|&<>,=:#".contains(character);
            for word in line.split(is_break) {
                let parts = word.split(['(', ')']).chain(word.split(|character: char| !character.is_ascii()));
                for part in
                    [word.trim_start_matches(['(', '[']).trim_end_matches([')', ']', '.'])].into_iter().chain(parts)
                {
                    let name = part.trim_start_matches('@').trim_end_matches(['.', '?', '!']);
                    self.consider(name, looks_like_name(name));
                }
            }
        }
    }

    fn consider(&mut self, name: &str, may_be_missing: bool) {
        if name.is_empty() || name.len() > MAX_NAME_BYTES || self.seen.len() >= MAX_NAMES {
            return;
        }
        let path = tidied(&self.base.join(expand_home(Path::new(name)).unwrap_or_default()));
        if !self.seen.insert((path.clone(), may_be_missing)) || !may_be_missing && !path.is_file() {
            return;
        }
        // A pattern may be written for a link, or for what it leads to.
        let real = resolved(&path);
        for spelling in [self.in_own_tree(&real).unwrap_or(real), path.clone()] {
            let steps = spelling.strip_prefix(&self.project).into_iter().flatten().map(|step| step.to_string_lossy());
            let file = steps.collect::<Vec<_>>().join("/") + if path.is_dir() { "/" } else { "" };
            if !file.trim_matches('/').is_empty() && self.files.last() != Some(&file) {
                self.files.push(file);
            }
        }
    }

    /// The same file in the project's work tree, if it is in any worktree of the repository.
    fn in_own_tree(&self, file: &Path) -> Option<PathBuf> {
        let own = self.tree.as_ref()?;
        let other = WorkTree::holding(file).filter(|other| other.common == own.common)?;
        Some(own.top.join(file.strip_prefix(&other.top).ok()?))
    }
}

fn looks_like_name(word: &str) -> bool {
    word.contains(['/', '.'])
}

/// The file that a line of a patch names, in Codex's form or that of a unified diff.
fn name_in_header(line: &str) -> Option<&str> {
    if let Some(rest) = line.strip_prefix("*** ") {
        return Some(rest.split_once(": ")?.1.trim());
    }
    let name = line.strip_prefix("--- ").or_else(|| line.strip_prefix("+++ "))?.split('\t').next()?;
    Some(name.strip_prefix("a/").or_else(|| name.strip_prefix("b/")).unwrap_or(name))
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
