//! What the unit tests share.

mod published;

use proptest::test_runner::{Config, RngSeed};

use crate::record::Evidence;
use crate::trace::profile::Session;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The evidence of each event of the kiln fixture.
pub(crate) fn kiln() -> Vec<Evidence> {
    let session = Session::open(include_str!("../../fixtures/kiln.trace.json")).unwrap();
    session.project().unwrap().records.into_iter().map(Evidence::from).collect()
}
