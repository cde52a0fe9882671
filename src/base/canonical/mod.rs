//! Canonical JSON, and the digests and ids made from it.

mod digest;
mod ids;
mod json;
mod number;
mod object;
mod object_only;
mod respell;

pub use digest::Digest;
pub(crate) use digest::Leaf;
pub(crate) use ids::TextKey;
pub use ids::{ClaimId, EntryId, EvidenceId, SourceId};
pub(crate) use json::{compact, indented};
pub use number::Number;
pub(crate) use object::Object;
pub(crate) use object_only::ObjectOnly;
pub(crate) use respell::respell;

#[cfg(test)]
mod tests;
