//! From bytes to the generated types, behind the version gate.

mod cursor;
mod envelope;
mod fault;
mod kept;
pub(crate) mod profile;
mod reader;
mod strict;
pub(crate) mod wire;

/// What `build.rs` generates, which has no place for a dropped field. Each version has a private module of typify's
/// types. Those turn into the structs out here, which hold every field that any version keeps.
#[allow(clippy::all, clippy::pedantic, unused_comparisons)]
pub(crate) mod types {
    use std::collections::BTreeMap;

    use super::kept::Kept;
    use super::reader::Reader;
    use crate::base::canonical::Number;
    use crate::record::Term;

    include!(concat!(env!("OUT_DIR"), "/trace.rs"));
}

pub(crate) use envelope::{Envelope, RawEvent};
pub(crate) use fault::invalid;
