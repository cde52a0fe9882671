//! Reads a file that another program may be rewriting, and says whether the bytes are of one moment.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::time::{Duration, SystemTime};

use crate::base::file::read_within;

/// The coarsest tick of file times. A second change within one tick leaves them as they were.
const TICK: Duration = Duration::from_secs(2);

/// What was read from a file.
pub(super) struct Snapshot {
    file: File,
    before: Metadata,
    began: SystemTime,
    bytes: Vec<u8>,
}

impl Snapshot {
    /// `None` if the file is over the limit.
    pub(super) fn take(file: File, limit: u64) -> io::Result<Option<Self>> {
        let (began, before) = (SystemTime::now(), file.metadata()?);
        Ok(read_within(&file, limit)?.map(|bytes| Self { file, before, began, bytes }))
    }

    /// The bytes, or `None` if the file has changed since the reading began.
    pub(super) fn confirm(self) -> io::Result<Option<Vec<u8>>> {
        if !self.before.is_file() {
            return Ok(Some(self.bytes));
        }
        let age = last_change(&self.file.metadata()?).and_then(|changed| self.began.duration_since(changed).ok());
        let is_same = (age.is_some_and(|age| age > TICK) || self.reads_the_same()?) && self.looks_the_same()?;
        Ok(is_same.then_some(self.bytes))
    }

    /// The time of the last change is left out: it also moves when a new file takes this one's name, which is harmless.
    fn looks_the_same(&self) -> io::Result<bool> {
        let now = self.file.metadata()?;
        Ok(now.len() == self.before.len() && now.modified().ok() == self.before.modified().ok())
    }

    fn reads_the_same(&self) -> io::Result<bool> {
        let (mut file, mut expected) = (BufReader::with_capacity(64 << 10, &self.file), self.bytes.as_slice());
        // Standard input may have stood anywhere in the file.
        file.seek(SeekFrom::Current(-i64::try_from(expected.len()).map_err(io::Error::other)?))?;
        loop {
            let found = file.fill_buf()?;
            let length = found.len();
            match expected.strip_prefix(found) {
                Some(rest) if length == 0 => return Ok(rest.is_empty()),
                Some(rest) => expected = rest,
                None => return Ok(false),
            }
            file.consume(length);
        }
    }
}

/// Unlike the time of modification, this cannot be set back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    /// Reads a file from its third byte, and lets `meanwhile` act before the reading is confirmed.
    fn read_during(meanwhile: impl FnOnce(&Path)) -> Option<Vec<u8>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("in.json");
        fs::write(&path, "a old").unwrap();
        let mut file = File::open(&path).unwrap();
        file.seek(SeekFrom::Start(2)).unwrap();
        let snapshot = Snapshot::take(file, 100).unwrap().unwrap();
        meanwhile(&path);
        snapshot.confirm().unwrap()
    }

    fn rewrite(path: &Path, text: &str, later_by: Duration) {
        let modified = path.metadata().unwrap().modified().unwrap();
        fs::write(path, text).unwrap();
        File::options().write(true).open(path).unwrap().set_modified(modified + later_by).unwrap();
    }

    #[test]
    fn a_rewrite_is_noticed_even_if_the_files_time_does_not_move() {
        for text in ["a new", "a older", "a ol", ""] {
            assert_eq!(read_during(|path| rewrite(path, text, Duration::ZERO)), None, "{text}");
        }
    }

    #[test]
    fn a_rewrite_is_noticed_before_it_reaches_the_bytes_that_differ() {
        assert_eq!(read_during(|path| rewrite(path, "a old", TICK)), None);
    }

    #[test]
    fn a_file_that_is_left_alone_or_replaced_whole_is_read() {
        assert_eq!(read_during(|_| {}).unwrap(), b"old");
        let replace = |path: &Path| {
            fs::write(path.with_extension("new"), "a new").unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        };
        assert_eq!(read_during(replace).unwrap(), b"old");
    }
}
