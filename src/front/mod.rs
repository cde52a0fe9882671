//! The ways in: each parses a request and presents the answer, and none has a rule of its own.

pub(crate) mod cli;
mod html;
#[cfg(feature = "mcp")]
mod mcp;
pub(crate) mod report;
#[cfg(feature = "ui")]
pub(crate) mod ui;
