//! One of a host's files, whatever its syntax.

use std::path::PathBuf;

use crate::base::file::{SMALL_FILE_BYTES, read_optional};
use crate::base::problem::{Code, Problem, Result};

pub(super) const SERVER: &str = "proofpress";

/// A file, and the text that it is to have.
pub(crate) type Edit = (PathBuf, String);

/// A host's file as it is, which is empty if it is missing.
pub(super) struct Original {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

impl Original {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { text: read_optional(&path, SMALL_FILE_BYTES)?.unwrap_or_default(), path })
    }

    /// `why` must quote nothing, since these files hold tokens.
    pub(super) fn refusal(&self, why: &str) -> Problem {
        Problem::new(Code::InvalidHostFile, format!("{why}; no file was changed, so repair it and run this again"))
            .within(self.path.display())
    }

    pub(super) fn replaced_by(self, text: String) -> Option<Edit> {
        let has_returns = self.text.contains("\r\n");
        (text != self.text)
            .then(|| (self.path, if has_returns { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }))
    }
}
