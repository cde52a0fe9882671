//! The binary, run as a user runs it. One test crate, so that it is linked once.

mod finding;
mod import;
mod ledger_file;
mod properties;
mod refusals;
mod schema;
mod schema_properties;
mod stores;
mod support;
