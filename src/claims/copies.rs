//! What an amended copy inherits from its originals: every take-back that no reviewer has knowingly overridden.

use std::collections::HashSet;

use serde::Serialize;

use super::case::{Case, TAKE_BACKS, proposed};
use super::read::Judged;
use super::rules::Rules;
use super::rulings::Rulings;
use crate::canonical::{ClaimId, Digest};
use crate::ledger::Store;
use crate::problem::{Code, Problem, Result};
use crate::record::{Claim, ClaimAction, ClaimEntry, EntryKind, LedgerEntry, ReviewDecision, SignedStatement, Subject};
use crate::team::Chain;

/// A rejection, request for changes, withdrawal or erasure of a claim that has been amended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TakeBack {
    /// The claim that was taken back.
    pub claim: ClaimId,
    /// What an admission lists in `overrides`: the digest of the statement, or of the entry if it is not signed.
    pub digest: Digest,
    /// What was done, by whom and why.
    pub summary: String,
    #[serde(skip)]
    pub(super) is_erasure: bool,
}

impl TakeBack {
    pub(super) fn in_entry(entry: &ClaimEntry) -> Option<Self> {
        let is_take_back = match entry.action() {
            // Of a review's two entries, this is the one that holds the statement and the note.
            ClaimAction::Reviewed { decision, .. } => *decision != ReviewDecision::Admit,
            ClaimAction::Rejected(_) | ClaimAction::RevisionRequested(_) => false,
            action => action.kind() != EntryKind::Superseded && TAKE_BACKS.contains(&action.kind()),
        };
        is_take_back.then(|| Self {
            claim: entry.claim_id(),
            digest: entry.action().signed().map_or_else(|| Digest::of(entry), SignedStatement::digest),
            summary: entry.to_string(),
            is_erasure: false,
        })
    }

    fn in_erasure(claim: ClaimId, entry: &LedgerEntry) -> Option<Self> {
        let digest = entry.signed().map_or_else(|| Digest::of(entry), SignedStatement::digest);
        Some(Self { claim, digest, summary: entry.erased()?.to_string(), is_erasure: true })
    }
}

/// What an admission of this claim has to override, sorted by digest.
///
/// It follows a copy of a copy all the way back, or amending twice would get round a withdrawal.
pub(super) fn inherited(store: &Store, claim: &Claim, rules: &Rules) -> Result<Vec<TakeBack>> {
    let (mut take_backs, mut originals, mut next) = (Vec::new(), HashSet::new(), claim.original());
    while let Some(id) = next.filter(|id| originals.insert(*id)) {
        let (history, erasures) =
            (store.claim_history_without(id, &[EntryKind::Evaluated])?, store.erasures_of(Subject::Claim(id))?);
        take_backs.extend(history.iter().filter_map(TakeBack::in_entry));
        take_backs.extend(erasures.iter().filter_map(|entry| TakeBack::in_erasure(id, entry)));
        next = history.iter().find_map(proposed).and_then(Claim::original);
    }
    for id in originals {
        if !take_backs.is_empty()
            && let Some(case) = Case::find(store, id)?
        {
            let overridden: HashSet<_> = Rulings::of(&case, rules.team.as_ref()).overrides().collect();
            take_backs.retain(|take_back| !overridden.contains(&take_back.digest));
        }
    }
    take_backs.sort_unstable_by_key(|take_back| take_back.digest);
    take_backs.dedup_by_key(|take_back| take_back.digest);
    Ok(take_backs)
}

/// Like [`inherited`], where that can change the state. So a long line of copies is followed only from its end.
pub(super) fn bearing_on(store: &Store, case: &Case, rules: &Rules) -> Result<Vec<TakeBack>> {
    let has_ended = || case.history.iter().any(|entry| TAKE_BACKS.contains(&entry.action.kind()));
    let matters = case.forms[0].original().is_some() && case.was_ever_admitted() && !has_ended();
    if matters { inherited(store, &case.forms[0], rules) } else { Ok(Vec::new()) }
}

/// Fails if an original keeps this claim out of context, since it would pass for admitted without that original.
pub(crate) fn check_stands_alone(store: &Store, id: ClaimId, rules: &Rules) -> Result<()> {
    let to_override = Judged::load(store, id, rules)?.assessment.to_override;
    let Some(TakeBack { claim, .. }) = to_override.first() else { return Ok(()) };
    let message = format!("{id} was amended from {claim}, which has been taken back or erased; review it again first");
    Err(Problem::new(Code::ClaimWithheld, message))
}

/// What the admissions of this claim's copies, and of theirs, override.
pub(super) fn overridden_by_copies(store: &Store, case: &Case, rules: &Rules) -> Result<HashSet<Digest>> {
    let (mut overridden, mut seen) = (HashSet::new(), HashSet::new());
    let mut copies = Vec::from_iter(store.copies_of(case.id())?);
    while let Some(id) = copies.pop() {
        if seen.insert(id)
            && let Some(copy) = Case::find(store, id)?
        {
            overridden.extend(Rulings::of(&copy, rules.team.as_ref()).overrides());
            copies.extend(store.copies_of(id)?);
        }
    }
    Ok(overridden)
}

/// The take-backs of a claim that hold back one of its admitted copies.
pub(crate) fn holding_back_copies<'c>(store: &Store, case: &'c Case, team: &Chain) -> Result<Vec<&'c ClaimEntry>> {
    let mut overrides = Vec::<HashSet<_>>::new();
    for id in store.copies_of(case.id())? {
        let copy = Case::find(store, id)?.filter(Case::was_ever_admitted);
        overrides.extend(copy.map(|copy| Rulings::of(&copy, Some(team)).overrides().collect()));
    }
    let holds_back = |take_back: TakeBack| overrides.iter().any(|digests| !digests.contains(&take_back.digest));
    Ok(case.history.iter().filter(|entry| TakeBack::in_entry(entry).is_some_and(holds_back)).collect())
}

/// The original of a copy, if it has been erased and no reviewer of the copy knew that.
pub(crate) fn unseen_erasure(store: &Store, case: &Case, team: &Chain) -> Result<Option<ClaimId>> {
    let Some(original) = case.forms[0].original() else { return Ok(None) };
    let seen: HashSet<_> = Rulings::of(case, Some(team)).overrides().collect();
    let erasures = store.erasures_of(Subject::Claim(original))?;
    let mut erasures = erasures.iter().filter_map(|entry| TakeBack::in_erasure(original, entry));
    Ok(erasures.any(|erasure| !seen.contains(&erasure.digest)).then_some(original))
}
