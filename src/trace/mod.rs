//! From bytes to the generated types, behind the version gate.

mod cursor;
mod envelope;
mod kept;
pub(crate) mod profile;
pub(crate) mod wire;

/// What `build.rs` generates. Its `types` hold every field that any version keeps, and have no place for a dropped one.
#[allow(clippy::all, clippy::pedantic, unused_comparisons)]
mod generated {
    use super::kept::Kept;
    use crate::record::Term;

    include!(concat!(env!("OUT_DIR"), "/trace.rs"));
}

pub(crate) use envelope::Envelope;
