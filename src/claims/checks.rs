//! The deterministic checks. None reads a TRACE disposition or the bounds of an interval.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::case::{Case, Citation};
use super::overtaking::Overtaking;
use super::policy::Policy;
use super::quotes::QuotedFiles;
use super::rules::Rules;
use crate::canonical::{ClaimId, EvidenceId};
use crate::record::Claim;

pub(super) const QUOTES_CURRENT: &str = "quotes_current";
pub(super) const EXPIRED: &str = "its expiry has passed; propose a reworded claim with a later one";
/// How many later records a failure names. A stranger can plant thousands, and as many claims.
const MAX_NAMED: usize = 16;

/// One check of a claim, as of now.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Check {
    /// Its stable name, such as `evidence_current`.
    pub name: &'static str,
    /// Why it fails and what would make it pass, or `None` if it holds. It never quotes the claim.
    pub failure: Option<String>,
}

/// The checks as JSON has them.
#[derive(Clone, Debug, Serialize)]
pub(super) struct CheckResults {
    pub(super) checks: BTreeMap<&'static str, bool>,
    pub(super) failures: BTreeMap<&'static str, String>,
}

impl CheckResults {
    pub(super) fn of(checks: &[Check]) -> Self {
        Self {
            checks: checks.iter().map(|check| (check.name, check.failure.is_none())).collect(),
            failures: checks.iter().filter_map(|check| Some((check.name, check.failure.clone()?))).collect(),
        }
    }
}

/// Checks one form of a claim. `despite` lists the later records that `evidence_current` passes over.
pub(super) fn run(
    case: &Case,
    form: &Claim,
    superseded_by: Option<ClaimId>,
    despite: &[EvidenceId],
    rules: &Rules,
) -> Vec<Check> {
    let (policy, superseded) = (&rules.policy, superseded_by.map(|by| format!("{by} supersedes it")));
    let expired = form.is_expired(rules.now).then(|| EXPIRED.into());
    let quotes = rules.files.as_ref().filter(|_| !form.quotes.is_empty());
    [
        ("evidence_present", too_little_evidence(case, policy)),
        ("evidence_integrity", altered_evidence(case)),
        ("evidence_current", outdated_evidence(case, despite)),
        ("sample_size", small_samples(case, policy)),
    ]
    .into_iter()
    .chain(quotes.map(|files| (QUOTES_CURRENT, changed_quotes(form, files))))
    .chain([("not_expired", expired), ("not_superseded", superseded)])
    .map(|(name, failure)| Check { name, failure })
    .collect()
}

/// Each failure after its check's name, or `None` if all hold.
pub(super) fn failures(checks: &[Check]) -> Option<String> {
    list(checks.iter().filter_map(|check| Some(format!("{} fails: {}", check.name, check.failure.as_ref()?))), ". ")
}

fn too_little_evidence(case: &Case, policy: &Policy) -> Option<String> {
    // A decision and its resolution are two records of one event.
    let events: HashSet<_> = case.evidence().map(|cited| cited.evidence.identity()).collect();
    let unreadable = case.citations.iter().filter(|citation| citation.detail.is_none()).count();
    let (cited, needed) = ((events.len() + unreadable) as u64, policy.min_evidence.get());
    (cited < needed).then(|| {
        format!("the policy needs {needed} distinct events and it cites {cited}; propose it again with more evidence")
    })
}

fn altered_evidence(case: &Case) -> Option<String> {
    let ids = |is_so: fn(&Citation) -> bool| {
        list(case.citations.iter().filter(|citation| is_so(citation)).map(|citation| citation.id.to_string()), ", ")
    };
    let altered = ids(|citation| citation.is_altered).map(|ids| {
        format!("the stored records of {ids} have been altered; run `proofpress ledger verify` and restore the ledger")
    });
    let missing = || {
        let advice = "its proposer sends it with `proofpress sync`, or else run `proofpress ledger verify`";
        ids(Citation::is_missing).map(|ids| format!("{ids} is missing from this ledger; {advice}"))
    };
    let erased = || {
        ids(|citation| citation.erased.is_some())
            .map(|ids| format!("{ids} has been erased; propose a claim on other evidence"))
    };
    altered.or_else(missing).or_else(erased)
}

fn outdated_evidence(case: &Case, despite: &[EvidenceId]) -> Option<String> {
    let unanswered = Overtaking::of(&case.citations, despite);
    let named = unanswered.iter().take(MAX_NAMED);
    let named = named.map(|later| format!("{} was later {} by {}", later.cited, later.relation, later.by));
    let rest = (unanswered.len() > MAX_NAMED).then(|| format!("and {} more", unanswered.len() - MAX_NAMED));
    Some(format!(
        "{}; propose a claim that cites the later evidence too, or admit this one with --despite",
        list(named.chain(rest), ", ")?
    ))
}

fn small_samples(case: &Case, policy: &Policy) -> Option<String> {
    let needed = policy.min_sample_size?.get();
    let sizes: Vec<_> = case
        .evidence()
        .filter_map(|cited| Some((cited.evidence.id(), cited.evidence.confidence()?.sample_size)))
        .collect();
    let too_small = sizes.iter().filter(|(_, size)| i128::from(*size) < needed.into());
    let found = if sizes.is_empty() {
        "it cites no confidence".into()
    } else {
        list(too_small.map(|(id, size)| format!("{id} has {size}")), ", ")?
    };
    Some(format!("the policy needs samples of {needed}, and {found}; propose a claim on measurements that reach it"))
}

/// It gives numbers, since a path is part of a claim that may not have been reviewed.
fn changed_quotes(form: &Claim, files: &QuotedFiles) -> Option<String> {
    let changed = (1..).zip(&form.quotes).filter(|(_, quote)| !files.hold(quote));
    Some(format!(
        "this work tree lacks the lines of {}; restore them, or have a human amend the claim with a new quote or withdraw it",
        list(changed.map(|(number, _)| format!("quote {number}")), ", ")?
    ))
}

fn list(items: impl Iterator<Item = String>, separator: &str) -> Option<String> {
    items.reduce(|all, item| all + separator + &item)
}
