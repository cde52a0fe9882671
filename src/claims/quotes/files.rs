//! Whether a quote's lines are in its file, in the work tree or at some commit.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Component, Path};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use memchr::memmem;
use rayon::prelude::*;

use crate::base::ahead::lock;
use crate::base::file::read_within;
use crate::base::git::Repository;
use crate::base::problem::Result;
use crate::base::project::Project;
use crate::record::Quote;

const MAX_FILE_BYTES: u64 = 16 << 20;
const FILES_WORTH_THREADS: usize = 32;
const TAB_WIDTH: usize = 8;
/// In a partial clone, Git has to fetch a file that the sparse checkout leaves out.
const FETCH_TIME: Duration = Duration::from_secs(5);

/// A text, made ready for finding quotes in.
pub struct SourceFile {
    pub(super) text: String,
    /// Each line that is not blank, between line feeds and with single spaces. Between two lines stands a byte that UTF-8
    /// never has, for how the indentation changes. So one search for bytes compares line for line, in linear time.
    outline: Vec<u8>,
}

impl SourceFile {
    /// A byte that is not UTF-8 spoils only the line that it is in.
    #[must_use]
    pub fn new(bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        Self { outline: outline(&text), text }
    }

    /// Whether it has the quote's lines.
    #[must_use]
    pub fn holds(&self, quote: &str) -> bool {
        self.places(quote).next().is_some()
    }

    /// The number of the line at which each occurrence starts. They may overlap.
    pub(super) fn lines_with(&self, quote: &str) -> impl Iterator<Item = usize> {
        self.places(quote).filter_map(|place| {
            let before = memchr::memchr_iter(b'\n', &self.outline[..place]).count() / 2;
            (1..)
                .zip(self.text.lines())
                .filter(|(_, line)| !line.trim().is_empty())
                .map(|(number, _)| number)
                .nth(before)
        })
    }

    fn places(&self, quote: &str) -> impl Iterator<Item = usize> {
        let (wanted, mut from) = (outline(quote), 0);
        std::iter::from_fn(move || {
            let place = from + memmem::find(&self.outline[from..], &wanted).filter(|_| !wanted.is_empty())?;
            from = place + 1;
            Some(place)
        })
    }
}

fn outline(text: &str) -> Vec<u8> {
    let (mut outline, mut last_depth) = (Vec::with_capacity(text.len()), None);
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let indentation = line.chars().take_while(|character| character.is_whitespace());
        let depth =
            indentation.fold(0, |depth, space| depth + if space == '\t' { TAB_WIDTH - depth % TAB_WIDTH } else { 1 });
        outline.extend(last_depth.replace(depth).map(|last| match depth.cmp(&last) {
            Ordering::Less => 0xfd,
            Ordering::Equal => 0xfe,
            Ordering::Greater => 0xff,
        }));
        for (index, word) in line.split_whitespace().enumerate() {
            outline.push(if index == 0 { b'\n' } else { b' ' });
            outline.extend(word.as_bytes());
        }
        outline.push(b'\n');
    }
    outline
}

/// The project's files, each read when it is first asked for and not again.
pub(crate) struct QuotedFiles {
    project: Project,
    /// `None` for the work tree.
    commit: Option<String>,
    /// `None` for a file that cannot or must not be read.
    read: Mutex<HashMap<String, Option<Arc<SourceFile>>>>,
}

impl QuotedFiles {
    pub(crate) fn of(project: &Project) -> Self {
        Self { project: project.clone(), commit: None, read: Mutex::default() }
    }

    /// The files as a commit stores them.
    pub(crate) fn at(project: &Project, commit: &str) -> Self {
        Self { commit: Some(commit.into()), ..Self::of(project) }
    }

    /// Reads the files of many quotes, with no more runs of Git than one would take.
    pub(crate) fn load<'a>(&self, quotes: impl IntoIterator<Item = &'a Quote>) -> Result<()> {
        self.load_paths(quotes.into_iter().map(|quote| quote.path.as_str()))
    }

    fn load_paths<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let (mut read, mut in_git) = (lock(&self.read), Vec::new());
        let is_new = |path: &&str| !read.contains_key(*path) && Quote::objection_to_path(path).is_none();
        let new = Vec::from_iter(paths.into_iter().filter(is_new).collect::<BTreeSet<_>>());
        if new.is_empty() {
            return Ok(());
        }
        let read_below = reader_below(&self.project);
        let find = |path: &&str| match self.commit {
            Some(_) => Err(ErrorKind::NotFound.into()),
            None => read_below(path).map(|bytes| Arc::new(SourceFile::new(&bytes))),
        };
        let found: Vec<_> = if new.len() < FILES_WORTH_THREADS {
            new.iter().map(find).collect()
        } else {
            new.par_iter().map(find).collect()
        };
        for (path, file) in new.into_iter().zip(found) {
            in_git.extend(file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound).then_some(path));
            read.insert(path.into(), file.ok());
        }
        let keep = |path: &str, bytes: &[u8]| drop(read.insert(path.into(), Some(SourceFile::new(bytes).into())));
        let repository = Repository::at(self.project.folder());
        match &self.commit {
            _ if in_git.is_empty() => Ok(()),
            Some(commit) => repository.read_files(commit, &in_git, MAX_FILE_BYTES, keep),
            None if self.project.work_tree().is_some_and(|tree| tree.may_be_sparse()) => {
                let repository = repository.within(Some(FETCH_TIME));
                repository.read_files("", &repository.left_out(&in_git)?, MAX_FILE_BYTES, keep)
            }
            None => Ok(()),
        }
    }

    pub(super) fn get(&self, path: &str) -> Option<Arc<SourceFile>> {
        self.load_paths([path]).ok()?;
        lock(&self.read).get(path)?.clone()
    }

    pub(crate) fn hold(&self, quote: &Quote) -> bool {
        self.get(&quote.path).is_some_and(|file| file.holds(&quote.text))
    }
}

/// Reads a regular file below the project's folder, with no link on the way. Anyone may have written the path.
pub(super) fn reader_below(project: &Project) -> impl Fn(&str) -> io::Result<Vec<u8>> + Sync {
    let (folder, is_ledger_file) = (project.folder(), project.ledger_files());
    move |path| {
        let refuse = |why| Err(io::Error::other(why));
        if let Some(objection) = Quote::objection_to_path(path) {
            return refuse(objection);
        }
        let mut file = folder.to_owned();
        for part in Path::new(path).components() {
            let Component::Normal(name) = part else { return refuse("it is not a file below the project's folder") };
            file.push(name);
            if file.symlink_metadata()?.is_symlink() {
                return refuse("its path goes through a link; quote the file that the link leads to");
            }
        }
        if !file.symlink_metadata()?.is_file() {
            return refuse("it is not a regular file");
        } else if is_ledger_file(&file) {
            return refuse("it is one of a ledger's own files");
        }
        read_within(&File::open(file)?, MAX_FILE_BYTES)?.map_or_else(|| refuse("it is over the limit of 16 MiB"), Ok)
    }
}

/// Whether a quote holds wherever another does.
pub(crate) fn is_within(part: &Quote, whole: &Quote) -> bool {
    part.path == whole.path && SourceFile::new(whole.text.as_bytes()).holds(&part.text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_quote_is_whole_lines_in_any_layout() {
        let holds = |file: &[u8], quote| SourceFile::new(file).holds(quote);
        for file in [&b"x = 5"[..], b"\xef\xbb\xbfx = 5\r\n", b"# caf\xe9\n\tx  =\t5  \ny", b"# x = 5\nx = 50\nx = 5\n"]
        {
            assert!(holds(file, "  x = 5\n"), "{}", file.escape_ascii());
        }
        for file in ["x = 50", "# x = 5", "x = 5 # old", "x=5", "xx = 5", "x =\n5", ""] {
            assert!(!holds(file.as_bytes(), "x = 5"), "{file}");
        }
        assert!(holds(b"b a\na\na\n", "a\na"));
        assert!(!holds(b"a\n", " "));
    }

    #[test]
    fn a_line_must_stay_in_its_block() {
        let holds = |file: &str| SourceFile::new(file.as_bytes()).holds("if a:\n  b()\n  c()");
        assert!(holds("\tif a:\n\n\t\tb()\n\t\tc()"));
        assert!(!holds("if a:\n  b()\nc()") && !holds("if a:\n  b()\n    c()") && !holds("if a: b()\n  c()"));
    }

    #[test]
    fn a_file_is_read_once() {
        let folder = tempfile::tempdir().unwrap();
        let (file, project) = (folder.path().join("kiln.py"), Project::of_ledger(&folder.path().join("ledger.db")));
        let (files, quote) =
            (QuotedFiles::of(&project), |text: &str| Quote { path: "kiln.py".into(), text: text.into() });
        std::fs::write(&file, "PEAK = 1220\nRATE = 60\n").unwrap();
        assert!(files.hold(&quote("PEAK = 1220")));
        std::fs::remove_file(file).unwrap();
        assert!(files.hold(&quote("RATE = 60")) && !QuotedFiles::of(&project).hold(&quote("RATE = 60")));
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn the_search_agrees_with_comparing_each_run_of_lines(file in "[aé  \n\n]{0,24}", quote in "[aé][aé \n]{0,4}") {
            let lines = |text: &str| -> Vec<(usize, usize, Vec<String>)> {
                let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
                let words = |line: &str| line.split_whitespace().map(Into::into).collect();
                lines.map(|(number, line)| (number, line.len() - line.trim_start().len(), words(line))).collect()
            };
            let (all, wanted) = (lines(&file), lines(&quote));
            let is_match = |run: &&[(usize, usize, Vec<String>)]| {
                (0..run.len()).all(|at| run[at].2 == wanted[at].2)
                    && (1..run.len()).all(|at| run[at].1.cmp(&run[at - 1].1) == wanted[at].1.cmp(&wanted[at - 1].1))
            };
            let expected: Vec<_> = all.windows(wanted.len()).filter(is_match).map(|run| run[0].0).collect();
            prop_assert_eq!(SourceFile::new(file.as_bytes()).lines_with(&quote).collect::<Vec<_>>(), expected);
        }
    }
}
