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
    #[error(
        "{path} cannot be kept, as TRACE {version} gives it by [{}]: only text, numbers, booleans, and lists, maps and \
         objects of those can",
        keywords.join(", ")
    )]
    CannotKeep { version: String, path: String, keywords: Vec<String> },
    #[error("TRACE {version} has `{keyword}` on {path}, which an import cannot enforce: see schemas/README.md")]
    Unenforced { version: String, keyword: String, path: String },
    #[error(
        "TRACE {version} has {path} as `required` but nullable, and an import takes null for absent: give its row in \
         schemas/fields.json a `presence`"
    )]
    RequiredYetNullable { version: String, path: String },
    #[error("TRACE {0} has no kept list at /events")]
    NoEvents(String),
    #[error("the event type `{0}` is new, and needs code: see schemas/README.md")]
    NewEventType(String),
    #[error("nothing of {0} is kept, so drop the whole of it")]
    NothingKept(String),
    #[error("the definition {definition} is kept differently at {path} than elsewhere: give its rows the same fates")]
    InconsistentFates { definition: String, path: String },
    #[error("TRACE {version} gives {field} another type than an earlier version does: see schemas/README.md")]
    TypesDiffer { version: String, field: String },
    #[error("typify cannot read the pruned schema: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("typify cannot make the types: {0}")]
    Typify(#[from] typify::Error),
    #[error("the generated code is not Rust: {0}")]
    Syntax(#[from] syn::Error),
}
