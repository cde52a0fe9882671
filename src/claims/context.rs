//! Governed context: what an agent may rely on.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::index::{Index, files_first};
use super::named_files::NamedFiles;
use super::rules::Rules;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::{ClaimId, Digest, EntryId, EvidenceId};
use crate::ledger::{Access, Ledger, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::{Claim, EntryKind, Instant};
use crate::text::excerpt;

const MAX_TASK_BYTES: usize = 1 << 20;
const SCOPES_SUGGESTED: usize = 3;

/// The admitted claims, and the ids of those that are withheld.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Context {
    pub(super) schema_version: &'static str,
    /// The digest of today's policy.
    pub policy_digest: Digest,
    /// The admitted claims.
    pub governed_context: Vec<GovernedClaim>,
    /// The claims that were admitted and have been taken back, which an agent may have relied on. The newest
    /// withdrawal is first. They are in `blocked` too.
    pub withdrawn: Vec<WithdrawnClaim>,
    /// All that are not admitted, with none of their text.
    pub blocked: Vec<BlockedClaim>,
    /// Why the answer may be less than was expected.
    pub warnings: Vec<Problem>,
    /// What [`Context::within`] left out.
    pub omitted: Omitted,
    /// Every claim that was judged, whichever list it is in: as proposed, or with a task the admitted ones first.
    #[serde(skip)]
    pub order: Vec<ClaimId>,
    /// Whether a task has ordered the admitted claims.
    #[serde(skip)]
    pub(super) is_ranked: bool,
}

/// An admitted claim.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GovernedClaim {
    /// The claim.
    #[serde(flatten)]
    pub claim: Claim,
    /// What admitted it.
    pub receipt: AdmissionReceipt,
}

/// What an admission is bound to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdmissionReceipt {
    /// The `claim_admitted` entry, or the `statement_received` entry of an admission that was made in another ledger.
    pub admission_event: EntryId,
    /// The policy that it was admitted under.
    pub policy_digest: Digest,
    /// The digest of each cited receipt.
    pub evidence_digests: BTreeMap<EvidenceId, Digest>,
}

/// A claim that a reviewer has taken back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WithdrawnClaim {
    /// The claim's id.
    pub id: ClaimId,
    /// Its title.
    pub title: String,
    /// Why it was withdrawn.
    pub note: String,
}

/// A claim that is withheld.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlockedClaim {
    /// The claim's id.
    pub id: ClaimId,
    /// Its state.
    pub reason: ClaimState,
    /// What has to happen next.
    pub required_action: String,
}

/// How many items of each list a budget left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Omitted {
    /// Admitted claims.
    pub governed_context: usize,
    /// Withdrawn claims.
    pub withdrawn: usize,
    /// Ids of claims that are withheld.
    pub blocked: usize,
}

impl fmt::Display for Omitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { governed_context, withdrawn, blocked } = self;
        write!(
            f,
            "There was no room for {governed_context} admitted, {withdrawn} withdrawn and {blocked} withheld claims."
        )
    }
}

/// Asks for the governed context. Its cost follows the claims of the scope, not the ledger.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ContextQuery {
    scope: Option<String>,
    task: Option<String>,
    only_matching: bool,
    window: Option<(Option<ClaimId>, usize)>,
}

impl Ledger {
    /// The governed context of a scope, or of all scopes. It is short for [`ContextQuery`].
    pub fn context(&self, scope: Option<&str>) -> Result<Context> {
        ContextQuery::new().scope(scope).run(self)
    }
}

impl ContextQuery {
    /// Every scope, in the order proposed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the claims of this scope, if one is given.
    pub fn scope(self, scope: Option<&str>) -> Self {
        Self { scope: scope.map(|scope| scope.trim().into()), ..self }
    }

    /// Puts the admitted claims that bear most on these plain words first. It hides none.
    pub fn task(self, task: Option<&str>) -> Self {
        Self { task: task.map(Into::into), ..self }
    }

    /// Leaves out the claims that do not match the task, if there is one, and those that are not admitted.
    pub fn only_matching(self, only_matching: bool) -> Self {
        Self { only_matching, ..self }
    }

    /// Only the `count` claims, of any state, that follow `after` in [`Context::order`]. Without a task, no others are judged.
    ///
    /// The exception is [`Context::withdrawn`], which stays whole so that a first page can tell of the newest.
    pub fn window(self, after: Option<ClaimId>, count: usize) -> Self {
        Self { window: Some((after, count)), ..self }
    }

    /// Judges the claims now.
    pub fn run(&self, ledger: &Ledger) -> Result<Context> {
        if self.task.as_ref().is_some_and(|task| task.len() > MAX_TASK_BYTES) {
            return Err(Problem::new(Code::TextTooLong, "the task is over the limit of 1 MiB"));
        }
        ledger.open(Access::Read)?.snapshot(|store| {
            let rules = Rules::of(ledger, store)?;
            let judge = |ids: &[ClaimId]| Standing::load_each(store, ids, &rules);
            let ids = store.claim_ids(self.scope.as_deref())?;
            let claims = match &self.task {
                Some(task) if self.only_matching => {
                    let matching = Index::with(ledger, store, &rules, |index| {
                        let lapsed: HashSet<_> = index.lapsed()?.iter().map(|standing| standing.id).collect();
                        relevant(ledger, index, task, &ids.iter().copied().filter(|id| !lapsed.contains(id)).collect())
                    })?;
                    let mut claims = judge(&self.within_window(matching, |id| *id)?)?;
                    claims.retain(|standing| standing.admitted().is_some());
                    claims
                }
                Some(task) => {
                    let mut claims = judge(&ids)?;
                    let admitted = claims.iter().filter_map(Standing::admitted).map(|claim| claim.id).collect();
                    let relevant =
                        Index::with(ledger, store, &rules, |index| relevant(ledger, index, task, &admitted))?;
                    let places: HashMap<_, _> = relevant.into_iter().zip(0..).collect();
                    claims.sort_by_cached_key(|standing| {
                        let place = places.get(&standing.id).copied().unwrap_or(usize::MAX);
                        (place, standing.admitted().is_none(), standing.admitted().map(usual_order))
                    });
                    self.within_window(claims, |standing| standing.id)?
                }
                None => judge(&self.within_window(ids.clone(), |id| *id)?)?,
            };
            let withdrawn = if self.window.is_some() || self.only_matching {
                withdrawals(&judge(&withdrawn_among(&ids, store)?)?)
            } else {
                withdrawals(&claims)
            };
            let mut context =
                Context { withdrawn, is_ranked: self.task.is_some(), ..Context::of(claims, rules.policy_digest) };
            context.warnings.extend(ledger.warning_if_missing());
            let is_first = self.window.is_none_or(|(after, _)| after.is_none());
            if let Some(scope) = self.scope.as_ref().filter(|_| context.governed_context.is_empty() && is_first) {
                context.warnings.extend(unknown_scope(scope, store, &rules)?);
            }
            Ok(context)
        })
    }

    fn within_window<T>(&self, claims: Vec<T>, id: impl Fn(&T) -> ClaimId) -> Result<Vec<T>> {
        let (after, count) = self.window.unwrap_or((None, usize::MAX));
        let start = after.map_or(Some(0), |after| Some(claims.iter().position(|claim| id(claim) == after)? + 1));
        let stray = || {
            Problem::new(
                Code::UnknownId,
                "the cursor is not one of this list; keep the same scope, or start again without it",
            )
        };
        Ok(claims.into_iter().skip(start.ok_or_else(stray)?).take(count).collect())
    }
}

/// Those of `admitted` that are about a file that the task names, and then those that share its words, each by relevance.
fn relevant(ledger: &Ledger, index: &Index<'_>, task: &str, admitted: &HashSet<ClaimId>) -> Result<Vec<ClaimId>> {
    let mut named = NamedFiles::new(ledger.project.folder(), ledger.project.folder());
    named.search(task);
    let about_files = index.about(&named.files)?.into_iter().filter(|id| admitted.contains(id)).collect();
    Ok(files_first(about_files, index.ranked(task, Some(admitted))?))
}

/// `always` claims, and then the newest. Every clone agrees on this order, and not on that of arrival.
fn usual_order(claim: &Claim) -> (bool, Reverse<Option<Instant>>, ClaimId) {
    (!claim.always, Reverse(claim.created_at.instant()), claim.id)
}

fn withdrawn_among(ids: &[ClaimId], store: &Store) -> Result<Vec<ClaimId>> {
    let mut withdrawn = Vec::new();
    for &id in ids {
        withdrawn.extend(store.kinds_held(id, &[EntryKind::Withdrawn])?.first().and(Some(id)));
    }
    Ok(withdrawn)
}

/// What agents are told was taken back, the newest first.
fn withdrawals(claims: &[Standing]) -> Vec<WithdrawnClaim> {
    let mut told: Vec<_> = claims.iter().filter_map(|one| one.claim.as_ref().zip(one.withdrawal.as_ref())).collect();
    told.sort_by_key(|(claim, withdrawal)| (Reverse(withdrawal.at), claim.id));
    let told = told.into_iter();
    told.map(|(claim, why)| WithdrawnClaim { id: claim.id, title: claim.title.clone(), note: why.note.clone() })
        .collect()
}

/// Only the scopes of admitted claims are named, as any other is text that nobody has reviewed.
fn unknown_scope(scope: &str, store: &Store, rules: &Rules) -> Result<Option<Problem>> {
    let all = Standing::load_all(store, None, rules)?;
    let known: BTreeSet<_> = all.iter().filter_map(Standing::admitted).map(|claim| claim.scope.as_str()).collect();
    if known.contains(scope) {
        return Ok(None);
    }
    let (asked, mut nearest) = (excerpt(scope), known.into_iter().map(excerpt).collect::<Vec<_>>());
    nearest.sort_by_cached_key(|known| strsim::damerau_levenshtein(&known.to_lowercase(), &asked.to_lowercase()));
    nearest.truncate(SCOPES_SUGGESTED);
    let advice =
        if nearest.is_empty() { String::new() } else { format!("; the nearest that have one: {}", nearest.join(", ")) };
    Ok(Some(Problem::new(Code::UnknownScope, format!("the scope `{asked}` has no admitted claim{advice}"))))
}

impl Context {
    fn of(claims: Vec<Standing>, policy_digest: Digest) -> Self {
        let mut context = Self::empty(policy_digest);
        for Standing { id, claim, state, required_action, admission, .. } in claims {
            context.order.push(id);
            if let Some((claim, admitted)) = claim.zip(admission) {
                let receipt = AdmissionReceipt {
                    admission_event: admitted.entry,
                    policy_digest,
                    evidence_digests: admitted.terms.evidence_digests,
                };
                context.governed_context.push(GovernedClaim { claim, receipt });
                continue;
            }
            context.blocked.push(BlockedClaim {
                id,
                reason: state,
                required_action: required_action.unwrap_or_default(),
            });
        }
        context
    }

    /// The admitted claims, the most relevant first, or without a task the newest.
    pub(super) fn by_priority(&self) -> Vec<&GovernedClaim> {
        let mut claims: Vec<_> = self.governed_context.iter().collect();
        if !self.is_ranked {
            claims.sort_by_cached_key(|governed| usual_order(&governed.claim));
        }
        claims
    }

    pub(super) fn empty(policy_digest: Digest) -> Self {
        let (governed_context, withdrawn, blocked, omitted, warnings, order) = Default::default();
        Self {
            schema_version: "proofpress/agent-context/v2",
            policy_digest,
            governed_context,
            withdrawn,
            blocked,
            omitted,
            warnings,
            order,
            is_ranked: false,
        }
    }
}
