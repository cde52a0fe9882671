//! From bytes to the generated types, behind the version gate.

mod cursor;
mod envelope;
mod explain;
mod reader;
mod term;
pub(crate) mod wire;

/// The types that `build/` generates, which have no place for a dropped field. Each version has a private module that
/// enforces its rules. The structs out here unify those, and hold every field that any version keeps.
#[allow(clippy::all, clippy::pedantic, unused_comparisons, unused_variables)]
pub(crate) mod types {
    use super::reader::Reader;
    use super::wire;

    include!(concat!(env!("OUT_DIR"), "/trace.rs"));
}

pub(crate) use envelope::{Envelope, RawEvent};
pub(crate) use explain::invalid;
pub use term::Term;
