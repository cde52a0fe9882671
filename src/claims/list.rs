//! The list of claims.

use caseless::default_case_fold_str;
use serde::{Serialize, Serializer};

use super::repeats::repeats_among;
use super::rules::Rules;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::ClaimId;
use crate::ledger::{Access, Ledger};
use crate::problem::Result;
use crate::record::{Claim, Instant, PathPattern, Time};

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
    /// If it awaits review, the admitted or earlier claim of the list whose statement it repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duplicate_of: Option<ClaimId>,
}

impl ClaimRow {
    /// Every claim of a scope, or of all, oldest first. It reads only what decides each state.
    pub fn list(ledger: &Ledger, scope: Option<&str>) -> Result<Vec<Self>> {
        Self::search(ledger, scope, "")
    }

    /// Those of [`Self::list`] that have this text in their title, statement, scope, paths or quotes. Case is ignored.
    pub fn search(ledger: &Ledger, scope: Option<&str>, text: &str) -> Result<Vec<Self>> {
        let all = ledger
            .open(Access::Read)?
            .snapshot(|store| Standing::load_all(store, scope, &Rules::of(ledger, store)?))?;
        Ok(Self::oldest_first(&all, &default_case_fold_str(text)))
    }

    pub(super) fn oldest_first(all: &[Standing], text: &str) -> Vec<Self> {
        let mut all = Vec::from_iter(all);
        // A claim that was received stands in the ledger by when it arrived.
        all.sort_by_cached_key(|one| (one.claim.is_none(), one.claim.as_ref().map(|claim| claim.created_at.instant())));
        let repeats = repeats_among(&all);
        all.retain(|one| text.is_empty() || one.claim.as_ref().is_some_and(|claim| mentions(claim, text)));
        all.into_iter().map(|one| Self { duplicate_of: repeats.get(&one.id).copied(), ..Self::of(one) }).collect()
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

    pub(super) fn of(Standing { id, claim, state, required_action, .. }: &Standing) -> Self {
        let texts = claim.as_ref().map(|claim| [&claim.title, &claim.scope, &claim.proposer].map(String::clone));
        let [title, scope, proposer] = texts.unwrap_or_default();
        let (created_at, required_action) =
            (claim.as_ref().map(|claim| claim.created_at.clone()), required_action.clone());
        Self { id: *id, title, scope, state: *state, proposer, created_at, required_action, duplicate_of: None }
    }
}

/// `text` has had its case folded.
fn mentions(claim: &Claim, text: &str) -> bool {
    let quotes = claim.quotes.iter().flat_map(|quote| [&quote.path, &quote.text]);
    let texts = [&claim.title, &claim.statement, &claim.scope].into_iter().chain(quotes).map(String::as_str);
    texts.chain(claim.paths.iter().map(PathPattern::as_str)).any(|own| default_case_fold_str(own).contains(text))
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn empty_if_erased<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(time.as_ref().map_or("", Time::as_str))
}
