//! Brings sessions into the ledger as evidence, and writes evidence for other tools.

pub(crate) mod import;
pub(crate) mod prov;
pub(crate) mod python;
pub(crate) mod scan;
