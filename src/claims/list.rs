//! The list of claims.

use serde::{Serialize, Serializer};

use super::rules::Rules;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::ClaimId;
use crate::ledger::{Access, Ledger};
use crate::problem::Result;
use crate::record::{Instant, Time};

/// One row of `claims list`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClaimRow {
    /// The claim's id.
    pub id: ClaimId,
    /// Its title. This and the other texts are empty if it has been erased.
    pub title: String,
    /// Where it applies.
    pub scope: String,
    /// Its state.
    pub state: ClaimState,
    /// Who proposed it.
    pub proposer: String,
    /// When, by the proposer's clock.
    #[serde(serialize_with = "empty_if_erased")]
    pub created_at: Option<Time>,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<String>,
}

impl ClaimRow {
    /// Every claim of a scope, or of all, oldest first. It reads only what decides each state.
    pub fn list(ledger: &Ledger, scope: Option<&str>) -> Result<Vec<Self>> {
        let all = ledger
            .open(Access::Read)?
            .snapshot(|store| Standing::load_all(store, scope, &Rules::of(ledger, store)?))?;
        Ok(Self::oldest_first(&all))
    }

    pub(super) fn oldest_first(all: &[Standing]) -> Vec<Self> {
        let mut rows: Vec<_> = all.iter().map(Self::of).collect();
        // A claim that was received stands in the ledger by when it arrived.
        rows.sort_by_cached_key(|row| (row.state == ClaimState::Erased, row.proposed_at()));
        rows
    }

    /// How long ago it was proposed, in its largest unit, like `3 h`.
    #[must_use]
    pub fn age(&self) -> String {
        let Some(proposed) = self.proposed_at() else { return String::new() };
        match Instant::now().minutes_since(proposed).max(0) {
            minutes @ ..60 => format!("{minutes} min"),
            minutes @ ..1440 => format!("{} h", minutes / 60),
            minutes => format!("{} d", minutes / 1440),
        }
    }

    fn proposed_at(&self) -> Option<Instant> {
        self.created_at.as_ref()?.instant()
    }

    pub(super) fn of(Standing { id, claim, state, required_action, .. }: &Standing) -> Self {
        let texts = claim.as_ref().map(|claim| [&claim.title, &claim.scope, &claim.proposer].map(String::clone));
        let [title, scope, proposer] = texts.unwrap_or_default();
        let (created_at, required_action) =
            (claim.as_ref().map(|claim| claim.created_at.clone()), required_action.clone());
        Self { id: *id, title, scope, state: *state, proposer, created_at, required_action }
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn empty_if_erased<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(time.as_ref().map_or("", Time::as_str))
}
