//! The pinned TRACE schemas, the field table, and the tools for reviewing an upgrade.
//!
//! An import uses nothing here but the list of [`pins`].

// `generate/` is a module of `build.rs`, which includes `fields` and `normal` too.
mod dialect;
mod diff;
mod document;
mod fields;
mod normal;
mod pins;
mod table;
mod validate;

pub use diff::{Change, Diff, Effect, Inside, Note, Rule, Side, Witness, diff};
pub use document::Schema;
pub use fields::{Fate, Field};
pub use pins::{Pin, pins};
pub use table::{Impact, fields};
pub(crate) use validate::Judge;
