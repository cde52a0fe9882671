//! Proofpress.

mod canonical;
mod problem;
mod profile;
mod record;
pub mod schema;
#[cfg(test)]
mod testing;
mod text;
mod trace;

pub use canonical::{ClaimId, Digest, EntryId, EvidenceId, Number, SourceId};
pub use problem::{Class, Code, Problem, Result};
pub use record::{Confidence, Evidence, EvidenceSummary, Interval, Method, Relation};
pub use text::printable;
