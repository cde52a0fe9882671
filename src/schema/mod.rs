//! The pinned TRACE schemas and the field table.
//!
//! `generate/` is no part of the library: `build.rs` includes it, along with `fields` and `normal`.

mod pins;

pub use pins::{Pin, pins};
