//! The list of claims.

use std::collections::HashSet;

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
    /// What is searched for.
    pub(crate) text: String,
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
            let mut all = found_by(&filter.text, listed.iter().map(|claim| claim.id), projection)?;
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

/// Those of these claims that a search finds: by its words, or by the file that it names.
pub(crate) fn found_by(
    typed: &str,
    ids: impl Iterator<Item = ClaimId>,
    projection: &Projection<'_>,
) -> Result<Vec<Verdict>> {
    let word = typed.split_whitespace().find(|word| word.contains(['/', '.']));
    let file = word.map(|word| word.trim_matches('`').trim_start_matches("./").to_owned());
    let [words, others] = [typed, &typed.replacen(word.unwrap_or_default(), "", 1)].map(Query::parse);
    // The patterns of admitted claims are indexed, and compiling them all would be slow.
    let admitted: HashSet<_> = projection.about(file.as_slice())?.into_iter().collect();
    let covers = |one: &Verdict, file: &String| {
        let mut patterns = one.claim.iter().filter(|_| one.state.awaits_decision()).flat_map(|claim| &claim.paths);
        admitted.contains(&one.id) || patterns.any(|pattern| pattern.compiled()(file))
    };
    let mut all = projection.verdicts(ids)?;
    all.retain(|one| {
        let is_covered = file.iter().any(|file| covers(one, file));
        words.is_empty() || if is_covered { &others } else { &words }.is_in(&searched_text(one))
    });
    Ok(all)
}

fn searched_text(Verdict { id, claim, ever_admitted_by, .. }: &Verdict) -> String {
    let id = id.to_string();
    let mut texts: Vec<_> = ever_admitted_by.iter().chain([&id]).map(String::as_str).collect();
    if let Some(claim) = claim {
        texts.extend([&claim.title, &claim.statement, &claim.scope, &claim.proposer].map(String::as_str));
        texts.extend(claim.patterns().into_iter().flat_map(|(_, list)| list));
        texts.extend(claim.quotes.iter().flat_map(|quote| [quote.path.as_str(), &quote.text]));
    }
    texts.join("\n")
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn empty_if_erased<S: Serializer>(time: &Option<Time>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(time.as_ref().map_or("", Time::as_str))
}
