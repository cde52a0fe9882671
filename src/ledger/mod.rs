//! The ledger: its database, the Merkle tree, and what can be proved from it.
//!
//! A `Ledger` (in `handle`) opens a `Store` to read and a `Writer` to append. Everything else here is built on those three.

pub(crate) mod attest;
mod bookmark;
mod cache;
mod changes;
mod checkpoint;
mod copy;
mod detail;
mod filter;
mod handle;
mod ids;
mod key;
mod link;
mod migrate;
mod proof;
mod records;
mod row;
mod scan;
mod search;
mod side_file;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod verify;
mod writer;

pub(crate) use bookmark::Bookmark;
pub(crate) use cache::{Cache, Sidecar};
pub(crate) use changes::Changes;
pub use detail::{EvidenceDetail, EvidenceRow, Found, LaterRecord};
pub use filter::{Filter, TimeBound};
pub use handle::Ledger;
pub(crate) use handle::{Access, Pins};
pub use ids::Ids;
pub use key::PublicKey;
pub(crate) use link::Lookup;
pub use proof::Proof;
pub(crate) use records::{FETCHED_REFS, ItemId, MAX_ITEM_BYTES, Milestone, Named, Origin};
pub(crate) use scan::{export, list_details, list_evidence};
pub(crate) use search::Search;
pub(crate) use side_file::SideFile;
pub(crate) use store::{FORMAT, Head, Memo, Store};
pub use verify::Verified;
pub(crate) use writer::{Hashed, Writer};
