//! The list of claims.

use serde::{Serialize, Serializer};

use super::judge::{ClaimState, Reason, Verdict};
use super::projection::{Key, Projection};
use super::repeats::Repeated;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::base::text::Query;
use crate::ledger::Ledger;
use crate::record::{Instant, Time};

/// A claim must meet every condition that is set. Start from [`ClaimFilter::default`], which lets all through.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClaimFilter {
    /// Its scope.
    pub scope: Option<String>,
    /// Its state.
    pub state: Option<ClaimState>,
    /// What has to be among its texts.
    pub(crate) words: Query,
}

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
    pub required_action: Option<Reason>,
    /// If it awaits review, the admitted, withdrawn or earlier claim whose statement it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate_of: Option<ClaimId>,
}

impl ClaimRow {
    /// The claims that meet a filter, oldest first.
    pub fn list(ledger: &Ledger, filter: &ClaimFilter) -> Result<Vec<Self>> {
        Projection::open(ledger, |projection| {
            let mut listed = match (&filter.scope, filter.state) {
                (None, Some(state)) => projection.in_states(&[state])?,
                (scope, _) => projection.listed(scope.as_deref().map(str::trim).map(Key::Scope))?,
            };
            listed.retain(|claim| filter.state.is_none_or(|state| state == claim.state));
            let mut all = projection.verdicts(listed.iter().map(|claim| claim.id))?;
            all.retain(|one| is_found_by(one, &filter.words));
            // A claim that was received stands in the ledger by when it arrived.
            all.sort_by_cached_key(|one| {
                (one.claim.is_none(), one.claim.as_ref().map(|claim| claim.created_at.instant()))
            });
            let row = |one: &Verdict| {
                let waiting = one.claim.as_ref().filter(|_| one.state.is_waiting());
                let repeated = waiting.map(|claim| Repeated::by(claim, projection)).transpose()?.flatten();
                Ok(Self { duplicate_of: repeated.map(|other| other.id), ..Self::of(one) })
            };
            all.iter().map(row).collect()
        })
    }

    /// How long ago it was proposed, in its largest unit, like `3 h`.
    #[must_use]
    pub fn age(&self) -> String {
        let Some(proposed) = self.created_at.as_ref().and_then(Time::instant) else { return String::new() };
        match Instant::now().minutes_since(proposed).max(0) {
            minutes @ ..60 => format!("{minutes} min"),
            minutes @ ..1440 => format!("{} h", minutes / 60),
            minutes => format!("{} d", minutes / 1440),
        }
    }

    pub(super) fn of(verdict @ Verdict { id, claim, state, .. }: &Verdict) -> Self {
        let texts = claim.as_ref().map(|claim| [&claim.title, &claim.scope, &claim.proposer].map(String::clone));
        let [title, scope, proposer] = texts.unwrap_or_default();
        let (created_at, required_action) = (claim.as_ref().map(|claim| claim.created_at.clone()), verdict.reason());
        Self { id: *id, title, scope, state: *state, proposer, created_at, required_action, duplicate_of: None }
    }
}

/// Whether a search finds a claim.
pub(crate) fn is_found_by(Verdict { id, claim, .. }: &Verdict, words: &Query) -> bool {
    let id = id.to_string();
    let mut texts = vec![id.as_str()];
    if let Some(claim) = claim {
        texts.extend([&claim.title, &claim.statement, &claim.scope, &claim.proposer].map(String::as_str));
        texts.extend(claim.patterns().into_iter().flat_map(|(_, list)| list));
        texts.extend(claim.quotes.iter().flat_map(|quote| [quote.path.as_str(), &quote.text]));
    }
    words.is_empty() || words.is_in(&texts.join("\n"))
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn empty_if_erased<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(time.as_ref().map_or("", Time::as_str))
}
