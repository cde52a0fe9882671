//! Exchanges evidence with the Python Proofpress, which keeps its ledger in a Git ref.

mod bookmark;
mod export;
mod import;
mod knowledge_ref;
mod remote;
mod transfer;

pub use transfer::{ExchangeReport, GitExchange};
