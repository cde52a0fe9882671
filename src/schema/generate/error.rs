//! Each way the build can fail.

use std::io;
use std::path::PathBuf;

use super::sources::Digest;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    #[error("{path} is malformed: {source}")]
    Malformed { path: PathBuf, source: serde_json::Error },
    #[error("schemas/pins.json pins no version")]
    NoVersions,
    #[error("{path} is not the pinned file: schemas/pins.json has {pinned}, and the file hashes to {found}")]
    FileDigest { path: PathBuf, pinned: Digest, found: Digest },
    #[error("{path} is not the pinned shape: schemas/pins.json has {pinned}, and its normal form hashes to {found}")]
    ShapeDigest { path: PathBuf, pinned: Digest, found: Digest },
    #[error("TRACE {version} has no fate for {}: give each a row in schemas/fields.json", paths.join(", "))]
    Unclassified { version: String, paths: Vec<String> },
    #[error("schemas/fields.json has a row for {0}, which is no property of a kept object in any pinned version")]
    RowWithoutProperty(String),
    #[error("schemas/fields.json must have one row for {0}, with a reason")]
    BadRow(String),
    #[error("{0} cannot be kept: only text, numbers, booleans, and lists, maps and objects of those can")]
    CannotKeep(String),
    #[error("the definition {definition} is kept differently at {path} than elsewhere: give its rows the same fates")]
    InconsistentFates { definition: String, path: String },
    #[error(
        "TRACE {first} and {other} differ in a kept field, so one set of types cannot read both: see docs/upgrading.md"
    )]
    VersionsDiffer { first: String, other: String },
    #[error("cannot generate the types: {0}")]
    Typify(String),
}
