//! The bundle that seeds the targets `bundle` and `item`, and what no change to it may achieve.

use std::sync::LazyLock;

use proofpress::data::ClaimState;
use proofpress::internal::{Audit, Bundle};

pub const SEED: &str = include_str!("../../tests/format-2/bundle.json");

static GENUINE: LazyLock<Audit> = LazyLock::new(|| audit(SEED.as_bytes()).filter(Audit::holds).unwrap());

fn audit(bundle: &[u8]) -> Option<Audit> {
    let head = include_str!("../../tests/format-2/team.txt").trim().parse().unwrap();
    Bundle::from_bytes(bundle.into()).ok()?.verify(&[head]).ok()
}

/// Whether the bundle shows a claim as admitted. If so, the claim, its reviewers and its evidence must be the seed's.
pub fn admits_the_genuine_claim(bundle: &[u8]) -> bool {
    let Some(audit) = audit(bundle) else { return false };
    assert_eq!((audit.team, audit.head), (GENUINE.team, GENUINE.head));
    let admitted: Vec<_> = audit.claims.iter().filter(|claim| claim.state == ClaimState::Admitted).collect();
    for claim in &admitted {
        assert_eq!(serde_json::to_value(claim).unwrap(), serde_json::to_value(&GENUINE.claims[0]).unwrap());
    }
    !admitted.is_empty()
}
