//! Evidence for other tools: the Python Proofpress's Git ledger, and W3C PROV.

mod bookmark;
mod export;
mod import;
mod knowledge_ref;
mod prov;
mod remote;
mod transfer;

pub use prov::ProvGraph;
pub use transfer::{ExchangeReport, GitExchange};
