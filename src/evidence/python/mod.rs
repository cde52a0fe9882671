//! Exchanges evidence with the Python Proofpress, which keeps its ledger in a Git ref.

mod bookmark;
mod export;
mod import;
mod knowledge_ref;
mod remote;
mod transfer;

pub use knowledge_ref::ExchangeReport;
pub use transfer::GitExchange;
