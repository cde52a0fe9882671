//! Proofpress.

mod canonical;
mod problem;
pub mod schema;
mod text;

pub use canonical::{ClaimId, Digest, EntryId, EvidenceId, Number, SourceId};
pub use problem::{Class, Code, Problem, Result};
pub use text::printable;
