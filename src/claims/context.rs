//! Governed context: what an agent may rely on, within a budget of bytes and as Markdown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::{self, Write};

use serde::Serialize;

use super::judge::{ClaimState, Reason, Verdict};
use super::named_files::NamedFiles;
use super::projection::{Due, Key, Listed, Projection, files_first};
use crate::base::canonical::{ClaimId, Digest, EntryId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::{Room, cut_short, excerpt, fenced};
use crate::ledger::Ledger;
use crate::record::{Claim, Instant};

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
    /// What a budget left out.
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
    pub required_action: Reason,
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
    foremost: Option<usize>,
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

    /// Judges only so many of the admitted claims, by priority, and counts the others as omitted.
    pub fn foremost(self, count: Option<usize>) -> Self {
        Self { foremost: count, ..self }
    }

    /// Judges the claims now.
    pub fn run(&self, ledger: &Ledger) -> Result<Context> {
        if self.task.as_ref().is_some_and(|task| task.len() > MAX_TASK_BYTES) {
            return Err(Problem::new(Code::TextTooLong, "the task is over the limit of 1 MiB"));
        }
        Projection::open(ledger, |projection| {
            let mut listed = projection.listed(self.scope.as_deref().map(Key::Scope))?;
            let mut omitted = HashSet::new();
            if self.task.is_some() || self.foremost.is_some() {
                let ordered = self.by_priority(ledger, projection, listed.clone())?;
                omitted.extend(admitted_among(&ordered).skip(self.foremost.unwrap_or(usize::MAX)));
                listed = if self.task.is_some() { ordered } else { listed };
                listed.retain(|claim| !omitted.contains(&claim.id));
            }
            let mut context = Context::of(projection, &self.within_window(listed)?)?;
            context.omitted.governed_context = omitted.len();
            (context.withdrawn, context.is_ranked) = (self.withdrawals(projection)?, self.task.is_some());
            context.warnings.extend(ledger.warning_if_missing());
            let is_first = self.window.is_none_or(|(after, _)| after.is_none());
            if let Some(scope) = self.scope.as_ref().filter(|_| context.governed_context.is_empty() && is_first) {
                context.warnings.extend(unknown_scope(scope, projection)?);
            }
            Ok(context)
        })
    }

    /// The claims that bear on the task, then the other admitted ones in the [usual order](usual_order), and then the rest.
    fn by_priority(
        &self,
        ledger: &Ledger,
        projection: &Projection<'_>,
        mut listed: Vec<Listed>,
    ) -> Result<Vec<Listed>> {
        let mut places = HashMap::new();
        if let Some(task) = &self.task {
            places.extend(relevant(ledger, projection, task, &admitted_among(&listed).collect())?.into_iter().zip(0..));
            listed.retain(|claim| !self.only_matching || places.contains_key(&claim.id));
        }
        let always: HashSet<_> = projection.newest(Key::Due(Due::Always))?.into_iter().collect();
        listed.sort_by_cached_key(|claim| {
            let is_admitted = claim.state == ClaimState::Admitted;
            let usual = is_admitted.then(|| (!always.contains(&claim.id), Reverse(claim.micros), claim.id));
            (places.get(&claim.id).copied().unwrap_or(usize::MAX), usual.is_none(), usual)
        });
        Ok(listed)
    }

    /// What agents are told was taken back, the newest first.
    fn withdrawals(&self, projection: &Projection<'_>) -> Result<Vec<WithdrawnClaim>> {
        let mut suggested = projection.verdicts(projection.newest(Key::ToldWithdrawn)?)?;
        suggested.retain(|one| {
            one.claim.as_ref().is_some_and(|claim| self.scope.as_ref().is_none_or(|scope| *scope == claim.scope))
        });
        let judged = projection.docket.verdicts(&suggested.iter().map(|one| one.id).collect::<Vec<_>>())?;
        Ok(judged.into_iter().filter_map(WithdrawnClaim::of).collect())
    }

    fn within_window(&self, claims: Vec<Listed>) -> Result<Vec<Listed>> {
        let (after, count) = self.window.unwrap_or((None, usize::MAX));
        let start = after.map_or(Some(0), |after| Some(claims.iter().position(|claim| claim.id == after)? + 1));
        let stray = || {
            Problem::new(
                Code::UnknownId,
                "the cursor is not one of this list; keep the same scope, or start again without it",
            )
        };
        Ok(claims.into_iter().skip(start.ok_or_else(stray)?).take(count).collect())
    }
}

fn admitted_among(listed: &[Listed]) -> impl Iterator<Item = ClaimId> {
    listed.iter().filter(|claim| claim.state == ClaimState::Admitted).map(|claim| claim.id)
}

/// Those of `admitted` that are about a file that the task names, and then those that share its words, each by relevance.
fn relevant(
    ledger: &Ledger,
    projection: &Projection<'_>,
    task: &str,
    admitted: &HashSet<ClaimId>,
) -> Result<Vec<ClaimId>> {
    let mut named = NamedFiles::new(ledger.project.folder(), ledger.project.folder());
    named.search(task);
    let about_files = projection.about(&named.files)?.into_iter().filter(|id| admitted.contains(id)).collect();
    Ok(files_first(about_files, projection.ranked(task, Some(admitted))?))
}

/// `always` claims, and then the newest. Every clone agrees on this order, and not on that of arrival.
fn usual_order(claim: &Claim) -> (bool, Reverse<Option<Instant>>, ClaimId) {
    (!claim.always, Reverse(claim.created_at.instant()), claim.id)
}

/// Only the scopes of admitted claims are named, as any other is text that nobody has reviewed.
fn unknown_scope(scope: &str, projection: &Projection<'_>) -> Result<Option<Problem>> {
    let all = projection.verdicts(projection.in_states(&[ClaimState::Admitted])?.iter().map(|claim| claim.id))?;
    let known: BTreeSet<_> = all.iter().filter_map(Verdict::admitted).map(|claim| claim.scope.as_str()).collect();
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
    /// The claims that would be given are judged afresh.
    fn of(projection: &Projection<'_>, listed: &[Listed]) -> Result<Self> {
        let policy_digest = projection.docket.rules.policy_digest;
        let ids = |is_admitted| {
            listed
                .iter()
                .filter(move |claim| (claim.state == ClaimState::Admitted) == is_admitted)
                .map(|claim| claim.id)
        };
        let verdicts = [projection.afresh(&ids(true).collect::<Vec<_>>())?, projection.verdicts(ids(false))?];
        let mut verdicts: HashMap<_, _> = verdicts.into_iter().flatten().map(|verdict| (verdict.id, verdict)).collect();
        let mut context = Self { order: listed.iter().map(|claim| claim.id).collect(), ..Self::empty(policy_digest) };
        for verdict in listed.iter().filter_map(|claim| verdicts.remove(&claim.id)) {
            if let Some(required_action) = verdict.reason() {
                context.blocked.push(BlockedClaim { id: verdict.id, reason: verdict.state, required_action });
            } else if let Some((claim, admitted)) = verdict.claim.zip(verdict.admission) {
                let receipt = AdmissionReceipt {
                    admission_event: admitted.entry,
                    policy_digest,
                    evidence_digests: admitted.terms.evidence_digests,
                };
                context.governed_context.push(GovernedClaim { claim, receipt });
            }
        }
        Ok(context)
    }

    /// The admitted claims, the most relevant first, or without a task the newest.
    pub(crate) fn by_priority(&self) -> Vec<&GovernedClaim> {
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

    /// The smallest budget that is sure to hold a context with no claims in it.
    pub(crate) const MIN_BUDGET: usize = 1000;

    /// More claims than a budget can hold, with some to spare for those that are passed over.
    pub(crate) fn candidates_for(budget: usize) -> usize {
        budget / 50 + 500
    }

    /// As much as fits in `budget` bytes, as `size` measures them. An item must add no more to a list than it does alone.
    ///
    /// The newest withdrawals get up to a quarter of the room, and one that is larger than that is cut short. Admitted
    /// claims come next, each whole or passed over, and then the other withdrawals. `blocked` gets room only after all those.
    #[must_use]
    pub(crate) fn within(self, budget: usize, size: impl Fn(&Self) -> usize) -> Self {
        if size(&self) <= budget {
            return self;
        }
        let quarter = budget / 4;
        let mut frame = self.frame();
        if size(&frame) > budget - quarter {
            frame.warnings.clear();
        }
        let frame_size = size(&frame);
        let cost = |alone: Self| size(&alone).saturating_sub(frame_size);
        let cost_to_tell = |told: &WithdrawnClaim| cost(Self { withdrawn: vec![told.clone()], ..frame.clone() });
        let mut room = Room(budget.saturating_sub(frame_size));
        let mut withdrawn: Vec<_> =
            newest_withdrawals(self.withdrawn.iter().cloned(), quarter.min(room.0), cost_to_tell).collect();
        withdrawn.retain(|told| room.take(cost_to_tell(told)));
        let fitting: HashSet<_> = (self.by_priority().into_iter())
            .filter(|&governed| {
                governed.claim.statement.len() < room.0
                    && room.take(cost(Self { governed_context: vec![governed.clone()], ..frame.clone() }))
            })
            .map(|governed| governed.claim.id)
            .collect();
        for (told, whole) in withdrawn.iter_mut().zip(&self.withdrawn) {
            if room.take(cost_to_tell(whole).saturating_sub(cost_to_tell(told))) {
                told.clone_from(whole);
            }
        }
        withdrawn
            .extend(self.withdrawn[withdrawn.len()..].iter().filter(|older| room.take(cost_to_tell(older))).cloned());
        let mut blocked = self.blocked;
        let has_the_rest = fitting.len() == self.governed_context.len() && withdrawn == self.withdrawn;
        blocked.retain(|claim| has_the_rest && room.take(cost(Self { blocked: vec![claim.clone()], ..frame.clone() })));
        let mut governed_context = self.governed_context;
        governed_context.retain(|governed| fitting.contains(&governed.claim.id));
        let omitted = Omitted {
            governed_context: frame.omitted.governed_context - governed_context.len(),
            withdrawn: frame.omitted.withdrawn - withdrawn.len(),
            blocked: frame.omitted.blocked - blocked.len(),
        };
        Self { governed_context, withdrawn, blocked, omitted, ..frame }
    }

    /// This context with every item left out.
    fn frame(&self) -> Self {
        let omitted = Omitted {
            governed_context: self.omitted.governed_context + self.governed_context.len(),
            withdrawn: self.omitted.withdrawn + self.withdrawn.len(),
            blocked: self.omitted.blocked + self.blocked.len(),
        };
        Self { omitted, warnings: self.warnings.clone(), is_ranked: self.is_ranked, ..Self::empty(self.policy_digest) }
    }

    /// A page to hand to an agent. Each claim stands as it was approved, in a fence that it cannot close.
    ///
    /// Clones that agree give the same page, so it says nothing of receipts or of the claims that are withheld.
    #[must_use]
    pub fn to_markdown(&self) -> String {
        let mut page = String::new();
        let _ = self.write_markdown(&mut page);
        page
    }

    fn write_markdown(&self, page: &mut String) -> fmt::Result {
        let Omitted { governed_context: more_claims, withdrawn: more_withdrawals, .. } = self.omitted;
        page.push_str("# Governed context\n\n");
        page.push_str(if self.governed_context.len() + more_claims == 0 {
            "No claim is admitted.\n"
        } else {
            Claim::PREFACE
        });
        for warning in &self.warnings {
            match warning.code {
                // It quotes only what was asked for and what was approved. Any other message may name a file.
                Code::UnknownScope => write!(page, "\nWarning:\n\n{}", fenced(&warning.message))?,
                code => writeln!(page, "\nWarning: `{code}`. Tell the user to {}.", Hint::Status)?,
            }
        }
        page.extend(self.withdrawn.iter().map(WithdrawnClaim::to_markdown));
        for governed in self.by_priority() {
            page.push_str(&governed.claim.to_markdown());
        }
        if more_claims + more_withdrawals > 0 {
            writeln!(
                page,
                "\n## Left out\n\nThere was no room for {more_claims} admitted and {more_withdrawals} withdrawn claims. \
                 To see more, ask for the context of your task or scope."
            )?;
        }
        Ok(())
    }
}

/// The first of these withdrawals, as far as they fit in a `share` of some answer. One that is larger than the share is cut
/// short, and leaves half of it to the others.
pub(crate) fn newest_withdrawals(
    newest_first: impl Iterator<Item = WithdrawnClaim>,
    share: usize,
    cost: impl Fn(&WithdrawnClaim) -> usize,
) -> impl Iterator<Item = WithdrawnClaim> {
    let mut room = Room(share);
    newest_first.map_while(move |whole| {
        let cut = |bytes| WithdrawnClaim {
            id: whole.id,
            title: cut_short(&whole.title, bytes),
            note: cut_short(&whole.note, bytes),
        };
        let form =
            if cost(&whole) <= share { whole } else { Room(share / 2).fit(cut, &cost).unwrap_or_else(|| cut(0)) };
        room.take(cost(&form)).then_some(form)
    })
}

impl WithdrawnClaim {
    /// `None` unless agents are to be told of it.
    pub(crate) fn of(Verdict { claim, withdrawal, .. }: Verdict) -> Option<Self> {
        claim.zip(withdrawal).map(|(claim, why)| Self { id: claim.id, title: claim.title, note: why.note })
    }

    pub(crate) fn to_markdown(&self) -> String {
        let Self { id, title, note } = self;
        format!("\n## Withdrawn {id}\n\nStop relying on it.\n{}", fenced(&format!("Title: {title}\nWhy: {note}")))
    }
}

impl Claim {
    /// What an agent is told ahead of claims.
    pub(crate) const PREFACE: &str = "A person has approved each claim below for this project, and its checks hold now. Follow its rules and rely on its facts.\n";

    pub(crate) fn to_markdown(&self) -> String {
        let Self { id, title, statement, scope, expires_at, .. } = self;
        let mut text = format!("Title: {title}\nScope: {scope}\n");
        for (label, (_, list)) in ["Paths", "Shell", "Never"].into_iter().zip(self.patterns()) {
            text.extend((!list.is_empty()).then(|| format!("{label}: {}\n", list.join(", "))));
        }
        text.extend(
            expires_at.as_ref().and_then(|time| time.instant()?.to_utc()).map(|time| format!("Until: {time:.10}\n")),
        );
        format!("\n## Claim {id}\n\n{}", fenced(&format!("{text}\n{statement}")))
    }
}
