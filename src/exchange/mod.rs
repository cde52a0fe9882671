//! Evidence for other tools: the Python Proofpress's Git ledger, and W3C PROV.

mod bookmark;
mod export;
mod import;
mod knowledge_ref;
mod prov;
mod rebuild;
mod remote;
mod transfer;

pub use prov::ProvGraph;
pub(crate) use rebuild::rebuild;
pub use transfer::{ExchangeReport, GitExchange};
