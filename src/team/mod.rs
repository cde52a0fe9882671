//! Who belongs to a team, and whether a statement is a member's. It knows nothing of claims.

mod cancellation;
mod chain;
mod handle;
mod keys;
mod signing;
mod stored;
#[cfg(test)]
mod stored_tests;
#[cfg(test)]
pub(crate) mod testing;

pub(crate) use cancellation::Cancellation;
pub(crate) use chain::{Authentic, Chain, Lineage};
pub(crate) use handle::{is_same_person, objection_to_handle};
pub(crate) use signing::Signer;
pub(crate) use stored::{check_pins, pinned_chain, remember_branch, stored_chain, stored_root};
