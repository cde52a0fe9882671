//! Whether a quote's lines are still in its file. This runs no other program.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Component, Path};
use std::sync::{Arc, Mutex, PoisonError};

use crate::file::read_within;
use crate::project::Project;
use crate::record::Quote;

pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;

/// A file, made ready for finding quotes in.
pub(super) struct SourceFile {
    pub(super) text: String,
    /// Its words, with one space between them.
    words: String,
    /// Where in `words` each line that is not blank starts. They rise.
    line_starts: Vec<usize>,
}

impl SourceFile {
    /// A byte that is not UTF-8 spoils only the line that it is in.
    pub(super) fn new(bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let (mut words, mut line_starts) = (String::with_capacity(text.len()), Vec::new());
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            line_starts.push(words.len());
            push_words(&mut words, line);
        }
        Self { text, words, line_starts }
    }

    /// Whether the quote is here from the start of a line to the end of one, whatever the white space.
    pub(super) fn holds(&self, quote: &str) -> bool {
        let mut wanted = String::new();
        push_words(&mut wanted, quote);
        let is_boundary = |place: usize| place == self.words.len() || self.line_starts.binary_search(&place).is_ok();
        let mut from = 0;
        while let Some(start) = self.words[from..].find(&wanted).map(|found| from + found) {
            if is_boundary(start) && is_boundary(start + wanted.len()) {
                return !wanted.is_empty();
            }
            // A match may begin inside one that was of no use.
            let Some(next) = self.line_starts.get(self.line_starts.partition_point(|line| *line <= start)) else {
                break;
            };
            from = *next;
        }
        false
    }
}

fn push_words(words: &mut String, text: &str) {
    words.extend(text.split_whitespace().flat_map(|word| [word, " "]));
}

/// The project's files, each read when it is first asked for and not again.
pub(crate) struct QuotedFiles {
    project: Project,
    read: Mutex<HashMap<String, Option<Arc<SourceFile>>>>,
}

impl QuotedFiles {
    pub(crate) fn of(project: &Project) -> Self {
        Self { project: project.clone(), read: Mutex::default() }
    }

    /// `None` if the file cannot or must not be read.
    pub(super) fn get(&self, path: &str) -> Option<Arc<SourceFile>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let load = || read_below(&self.project, path).ok().map(|bytes| SourceFile::new(&bytes).into());
        read.entry(path.into()).or_insert_with(load).clone()
    }

    pub(super) fn hold(&self, quote: &Quote) -> bool {
        self.get(&quote.path).is_some_and(|file| file.holds(&quote.text))
    }
}

/// Reads a regular file below the project's folder, with no link on the way. Anyone may have written the path.
pub(super) fn read_below(project: &Project, path: &str) -> io::Result<Vec<u8>> {
    let refuse = |why| Err(io::Error::other(why));
    if let Some(objection) = Quote::objection_to_path(path) {
        return refuse(objection);
    }
    let mut file = project.folder().to_owned();
    for part in Path::new(path).components() {
        let Component::Normal(name) = part else { return refuse("it is not a file below the project's folder") };
        file.push(name);
        if file.symlink_metadata()?.is_symlink() {
            return refuse("its path goes through a link; quote the file that the link leads to");
        }
    }
    if !file.symlink_metadata()?.is_file() {
        return refuse("it is not a regular file");
    } else if project.is_ledger_file(&file) {
        return refuse("it is one of a ledger's own files");
    }
    read_within(&File::open(file)?, MAX_FILE_BYTES)?.map_or_else(|| refuse("it is over the limit of 16 MiB"), Ok)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_quote_is_whole_lines_in_any_layout() {
        let holds = |file: &[u8], quote| SourceFile::new(file).holds(quote);
        for file in
            [&b"x = 5"[..], b"\xef\xbb\xbfx = 5\r\n", b"# caf\xe9\n\tx =\n\n  5  \ny", b"# x = 5\nx = 50\nx = 5\n"]
        {
            assert!(holds(file, "  x = 5\n"), "{}", file.escape_ascii());
        }
        for file in ["x = 50", "# x = 5", "x = 5 # old", "x=5", "xx = 5", ""] {
            assert!(!holds(file.as_bytes(), "x = 5"), "{file}");
        }
        assert!(holds(b"b a\na\na\n", "a\na"));
        assert!(!holds(b"a\n", " "));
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
        fn the_search_agrees_with_trying_every_range_of_lines(file in "[aé \t\n\n]{0,16}", quote in "[aé][aé \n]{0,4}") {
            let lines: Vec<_> = file.lines().collect();
            let mut ranges = (0..lines.len()).flat_map(|from| (from..lines.len()).map(move |to| from..=to));
            let expected = ranges.any(|range| lines[range].join(" ").split_whitespace().eq(quote.split_whitespace()));
            prop_assert_eq!(SourceFile::new(file.as_bytes()).holds(&quote), expected);
        }
    }
}
