//! What an import did.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::base::canonical::EvidenceId;
use crate::base::problem::{Class, Problem};
use crate::base::text::display_as_serialized;

/// The outcome of an import, file by file. It serializes as `evidence import` prints it.
#[derive(Clone, Debug, Default)]
#[must_use = "a refused file is not an `Err`: it is in the report"]
#[non_exhaustive]
pub struct ImportReport {
    /// How many ledger entries were written: two for each new event.
    pub events_added: u64,
    /// The evidence of every event in the files that went through, new or not, sorted and distinct.
    pub evidence: Vec<EvidenceId>,
    /// Each file, in the order it was read.
    pub files: Vec<FileReport>,
    /// What is worth knowing of the whole run: each skipped version, and a project that matched nothing.
    pub warnings: Vec<Problem>,
}

/// The outcome for one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// The file's path, or `-` for standard input.
    pub path: String,
    /// The session's id, if that much could be read.
    pub session: Option<String>,
    /// What became of it.
    pub status: FileStatus,
    /// How many ledger entries it added.
    pub events_added: u64,
    /// Why nothing of it was imported: the first problem of each bad event, up to 20.
    pub problems: Vec<Problem>,
    /// What is worth knowing, including why it was skipped.
    pub warnings: Vec<Problem>,
}

/// What became of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FileStatus {
    /// It added at least one event.
    Imported,
    /// The ledger held all of it already.
    Unchanged,
    /// It is other JSON in a folder, or an option left it out.
    Skipped,
    /// It breaks a rule of the profile.
    Refused,
    /// It contradicts the ledger, or itself.
    Conflict,
    /// It could not be read.
    Unreadable,
}

/// The ledger failed part-way through an import.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interrupted {
    /// The failure.
    pub cause: Problem,
    /// The files that were dealt with before it. What this says was imported is on the disk.
    pub report: Box<ImportReport>,
}

impl ImportReport {
    /// The gravest class among the files' problems, or `None` if no file has any.
    #[must_use]
    pub fn failure(&self) -> Option<Class> {
        self.files.iter().flat_map(|file| &file.problems).map(|problem| problem.code.class()).max()
    }

    fn write<S: Serializer>(&self, error: Option<&Problem>, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("ok", &(error.is_none() && self.failure().is_none()))?;
        if let Some(error) = error {
            object.serialize_entry("error", error)?;
        }
        object.serialize_entry("events_added", &self.events_added)?;
        object.serialize_entry("imported_evidence", &self.evidence)?;
        object.serialize_entry("evidence", &self.evidence)?;
        object.serialize_entry("files", &self.files)?;
        object.serialize_entry("warnings", &self.warnings)?;
        object.end()
    }
}

impl Serialize for ImportReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write(None, serializer)
    }
}

impl Serialize for Interrupted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.report.write(Some(&self.cause), serializer)
    }
}

impl FileReport {
    pub(super) fn fail(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.problems = problems.into_iter().map(|problem| problem.within(&self.path)).collect();
        self.status = match self.problems.first().map(|problem| problem.code.class()) {
            Some(Class::Unavailable) => FileStatus::Unreadable,
            Some(Class::Conflict) => FileStatus::Conflict,
            _ => FileStatus::Refused,
        };
    }
}

display_as_serialized!(FileStatus);

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl std::error::Error for Interrupted {}
