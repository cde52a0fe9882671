//! Sorts more lines than memory should hold, by way of temporary files that have no name.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

type Run = Box<dyn Iterator<Item = io::Result<(String, String)>> + Send>;

/// Orders texts by key, and those of one key as they came. Neither holds a line break, nor a key a space.
pub(super) struct Sorter {
    budget: usize,
    held: Vec<(String, String)>,
    held_bytes: usize,
    runs: Vec<Run>,
}

impl Sorter {
    /// It writes no file until it holds more than `budget` bytes.
    pub(super) fn new(budget: usize) -> Self {
        Self { budget, held: Vec::new(), held_bytes: 0, runs: Vec::new() }
    }

    pub(super) fn push(&mut self, key: String, text: String) -> io::Result<()> {
        self.held_bytes += key.capacity() + text.capacity();
        self.held.push((key, text));
        if self.held_bytes > self.budget {
            let mut file = BufWriter::new(tempfile::tempfile()?);
            self.take_held().iter().try_for_each(|(key, text)| writeln!(file, "{key} {text}"))?;
            let mut file = file.into_inner()?;
            file.rewind()?;
            self.runs.push(Box::new(BufReader::new(file).lines().map(|line| {
                let line = line?;
                let (key, text) = line.split_once(' ').ok_or(io::ErrorKind::InvalidData)?;
                Ok((key.into(), text.into()))
            })));
        }
        Ok(())
    }

    /// A text that repeats the one before it under its key is left out.
    fn take_held(&mut self) -> Vec<(String, String)> {
        self.held_bytes = 0;
        let mut held = std::mem::take(&mut self.held);
        held.sort_by(|one, other| one.0.cmp(&other.0));
        held.dedup();
        held
    }

    pub(super) fn finish(mut self) -> io::Result<Sorted> {
        let last = self.take_held();
        self.runs.push(Box::new(last.into_iter().map(Ok)));
        let mut sorted = Sorted { runs: self.runs, heads: BinaryHeap::new() };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }
}

pub(super) struct Sorted {
    runs: Vec<Run>,
    /// The next key and text of each run. The run's number breaks a tie.
    heads: BinaryHeap<Reverse<(String, usize, String)>>,
}

impl Sorted {
    pub(super) fn next_key(&self) -> Option<&str> {
        self.heads.peek().map(|Reverse((key, ..))| key.as_str())
    }

    /// The next text, if it has this key.
    pub(super) fn next_of(&mut self, key: &str) -> io::Result<Option<String>> {
        let head = if self.next_key() == Some(key) { self.heads.pop() } else { None };
        head.map(|Reverse((_, run, text))| self.advance(run).map(|()| text)).transpose()
    }

    fn advance(&mut self, run: usize) -> io::Result<()> {
        let next = self.runs[run].next().transpose()?;
        self.heads.extend(next.map(|(key, text)| Reverse((key, run, text))));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_the_same_with_any_number_of_files() {
        let mut random = fastrand::Rng::with_seed(1);
        let lines: Vec<_> = (0..500).map(|n| (random.u8(..40).to_string(), format!("text {n}"))).collect();
        let mut expected = lines.clone();
        expected.sort_by_key(|(key, _)| key.clone());
        for (budget, has_files) in [(200, true), (usize::MAX, false)] {
            let mut sorter = Sorter::new(budget);
            lines.iter().try_for_each(|(key, text)| sorter.push(key.clone(), text.clone())).unwrap();
            assert_eq!(sorter.runs.len() > 1, has_files);
            let (mut merged, mut found) = (sorter.finish().unwrap(), Vec::new());
            while let Some(key) = merged.next_key().map(String::from) {
                found.push((key.clone(), merged.next_of(&key).unwrap().unwrap()));
            }
            assert_eq!(found, expected);
        }
    }
}
