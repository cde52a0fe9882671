//! Evidence for other tools: the Python Proofpress's Git ledger, and W3C PROV.

mod git;
mod prov;
mod rebuild;
mod sync;

pub use sync::Crossed;
