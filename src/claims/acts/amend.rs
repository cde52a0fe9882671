//! Putting a claim right in one step: a changed copy is proposed and admitted, and the original gives way to it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::propose::{cite, stored_as};
use super::review::{Review, Reviewed, need_to_upgrade, superseded_meanwhile};
use super::reviewer::{Acting, Performed, Plan, Reviewer, Step, forbidden, unerased, written};
use super::wording::{expiry, finished, screen};
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::Guard;
use crate::claims::docket::ClaimStatus;
use crate::claims::judge::{ClaimState, Records};
use crate::claims::paths::dead_paths;
use crate::claims::quotes::closest::ChangedQuote;
use crate::claims::quotes::files::is_within;
use crate::claims::quotes::lines::Lines;
use crate::evidence::import::SessionStore;
use crate::ledger::Ledger;
use crate::record::{Act, Claim, CommandPattern, PathPattern, Quote, ReviewDecision, Time};

const ONLY_WHERE_CHANGED: &str =
    "Other versions stay in force on the branches that have their code, and not the new lines.";
const EVERYWHERE: &str = "This ends every other version, on every branch.";
const NEW_QUOTE: &str =
    "a new quote holds only where the new code is, so until that is merged the claim is out of context elsewhere";

/// What to change in a claim. `None` leaves a field as it is, and a list replaces the old list.
#[derive(Clone, Debug, Default)]
pub struct Amendment {
    /// Another title.
    pub title: Option<String>,
    /// Another statement.
    pub statement: Option<String>,
    /// Another scope.
    pub scope: Option<String>,
    /// Other evidence, named as in a [`Proposal`](crate::claims::Proposal).
    pub evidence: Option<Vec<String>>,
    /// Other patterns for the files that it is about.
    pub paths: Option<Vec<String>>,
    /// Other commands that it is about.
    pub commands: Option<Vec<String>>,
    /// Other commands to forbid.
    pub forbids: Option<Vec<String>>,
    /// Other lines to quote.
    pub quotes: Option<Vec<Lines>>,
    /// Those of the original's quotes that stay beside these lines.
    pub(crate) kept_quotes: Vec<Quote>,
    /// Takes the closest passage for each quote that has changed.
    pub requote: bool,
    /// Ends the earlier versions even where their code still is, as their words were wrong.
    pub everywhere: bool,
    /// Whether every agent is to get it at its start.
    pub always: Option<bool>,
    /// Another expiry, or `Some(None)` for none.
    #[expect(clippy::option_option, reason = "it can be left, changed or dropped")]
    pub expires_at: Option<Option<String>>,
    /// Later records in spite of which the copy is admitted.
    pub despite: Vec<EvidenceId>,
    /// The reviewer's reasons. Bringing back a claim that was rejected, sent back or withdrawn needs them.
    pub note: Option<String>,
}

/// What an amendment did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Amended {
    /// The copy, which is admitted.
    pub claim: Claim,
    /// The original, and any other version that gave way.
    pub superseded: Vec<ClaimId>,
}

impl Amendment {
    /// Proposes a changed copy of a claim, admits it and supersedes the original, all or nothing.
    pub fn run(&self, ledger: &Ledger, reviewer: &Reviewer, original: ClaimId) -> Result<Amended> {
        ledger.warn(SessionStore::catch_up(ledger)?);
        let draft = Draft::of(original, self, ledger)?;
        let Performed { entries, found: (claim, warnings), .. } =
            reviewer.perform(ledger, |acting| draft.plan(acting))?;
        ledger.warn(warnings.into_iter().chain(need_to_upgrade(ledger, &[claim.id])));
        ledger.warn(self.paths.iter().flat_map(|_| dead_paths(&ledger.project, &claim)));
        Ok(Amended { claim, superseded: Reviewed::from_steps(entries).remove(0).superseded })
    }
}

/// An amendment with its files read and its time fixed, so that the copy that is written is the one that was signed.
struct Draft<'a> {
    original: ClaimId,
    amendment: &'a Amendment,
    evidence: Option<Vec<EvidenceId>>,
    quotes: Option<Vec<Quote>>,
    /// What has become of each quote that is taken anew.
    differences: Vec<String>,
    /// The new name of each quoted file that is gone. A path that is just the old name follows it.
    renamed: BTreeMap<PathPattern, PathPattern>,
    created_at: Time,
    guard: Guard,
}

impl<'a> Draft<'a> {
    fn of(original: ClaimId, amendment: &'a Amendment, ledger: &Ledger) -> Result<Self> {
        let Amendment { evidence, mut quotes, mut kept_quotes, requote, .. } = amendment.clone();
        let (mut differences, mut renamed) = (Vec::new(), BTreeMap::new());
        if requote {
            let status = ClaimStatus::of(ledger, original)?;
            let changed = ChangedQuote::list(ledger, &status, None);
            kept_quotes = status
                .claim
                .quotes
                .into_iter()
                .filter(|quote| changed.iter().all(|other| other.quote != *quote))
                .collect();
            quotes = Some(changed.iter().map(ChangedQuote::lines_now).collect::<Result<_>>()?);
            differences.extend(changed.iter().filter_map(|one| {
                Some(format!("Quote {} is now at {}:\n{}", one.number, one.lines_now().ok()?, one.difference()))
            }));
            for ChangedQuote { quote, closest, .. } in changed {
                let passage = closest.filter(|_| !ledger.project.folder().join(&quote.path).exists());
                renamed.extend(passage.map(|passage| (PathPattern(quote.path), PathPattern(passage.path))));
            }
        }
        let quote = |lines: &Vec<Lines>| Ok([Lines::quote_all(lines, &ledger.project)?, kept_quotes.clone()].concat());
        let resolve = |ids: &Vec<String>| ids.iter().map(|id| cite(ledger, id)).collect();
        Ok(Self {
            original,
            amendment,
            evidence: evidence.as_ref().map(resolve).transpose()?,
            quotes: quotes.as_ref().map(quote).transpose()?,
            differences,
            renamed,
            created_at: Time::now()?,
            guard: ledger.project.guard(None)?,
        })
    }

    fn copy_of(&self, was: Claim, acting: &Acting<'_>) -> Result<Claim> {
        let Amendment { title, statement, scope, paths, commands, forbids, always, expires_at, .. } =
            self.amendment.clone();
        let kept_paths = was.paths.iter().map(|path| self.renamed.get(path).unwrap_or(path).clone()).collect();
        let copy = finished(Claim {
            title: title.unwrap_or(was.title),
            statement: statement.unwrap_or(was.statement),
            scope: scope.unwrap_or(was.scope),
            evidence_refs: self.evidence.clone().unwrap_or(was.evidence_refs),
            paths: paths.map_or(kept_paths, |paths| paths.into_iter().map(PathPattern).collect()),
            commands: commands.map_or(was.commands, |commands| commands.into_iter().map(CommandPattern).collect()),
            forbids: forbids.map_or(was.forbids, |forbids| forbids.into_iter().map(CommandPattern).collect()),
            always: always.unwrap_or(was.always),
            quotes: self.quotes.clone().unwrap_or(was.quotes),
            expires_at: expires_at.map_or(Ok(was.expires_at), |time| time.as_deref().map(expiry).transpose())?,
            revises: Some(self.original),
            amended_by: Some(acting.reviewer.into()),
            created_at: self.created_at.clone(),
            ..was
        })?;
        Ok(stored_as(acting.docket.store, &copy)?.map_or(copy, |(stored, _)| stored))
    }

    /// It finds the copy, and the warnings about that.
    fn plan(&self, acting: &Acting<'_>) -> Result<Plan<(Claim, Vec<Problem>)>> {
        let (Amendment { despite, note, .. }, claim, docket) = (self.amendment.clone(), self.original, acting.docket);
        let ((verdict, original), case) = (acting.open(claim)?, docket.case(claim)?);
        if docket.judge().bars_amendment(&verdict, |quote| docket.holds(quote))?.is_some() {
            return Err(superseded_meanwhile(docket, &case, "amend")?);
        } else if case.is_superseded() && verdict.stand_in.is_none() && written(note.as_deref()).is_none() {
            return Err(forbidden(format!("{claim} was superseded; bringing it back needs a note")).hint(Hint::Note));
        }
        let copy = self.copy_of(original.clone(), acting)?;
        let changed = original.differences(&copy);
        let ends_earlier = self.amendment.everywhere && original.revises.is_some();
        if changed.is_empty() && verdict.state == ClaimState::Admitted && !ends_earlier {
            let message = format!("{claim} is admitted, and this would change nothing; say what is to change");
            return Err(Problem::new(Code::InvalidProposal, message));
        }
        let mut warnings = screen(&copy, &self.guard)?;
        let has_new_quote = copy.quotes.iter().any(|quote| !original.quotes.contains(quote));
        let review = Review { note, despite, ..Review::new([copy.id], ReviewDecision::Admit) };
        review.check_despite(docket, [&copy].into_iter())?;
        docket.foresee(&copy)?;
        let mut steps = review.steps(acting, &docket.verdict(copy.id)?, &copy)?;
        let (mut is_kept, has_changed) = (false, |claim: &Claim| !claim.quotes.iter().all(|quote| docket.holds(quote)));
        for step in steps.iter_mut().filter(|_| !self.amendment.everywhere) {
            if let Step::Record(deed) = step
                && let Act::Supersede { claim: old, ends, .. } = &mut deed.act
            {
                *ends = docket.judge().ends(&unerased(docket, *old)?.1, &verdict, &copy, has_changed)?;
                is_kept |= ends.is_some();
            }
        }
        let is_part_of_old = |new: &Quote| original.quotes.iter().any(|old| is_within(new, old));
        if is_kept && copy.statement != original.statement && copy.quotes.iter().all(is_part_of_old) {
            let message =
                "the new quotes also hold in the old code, so a branch that has it would get the new statement";
            let advice = "quote lines that show the change, or pass --everywhere";
            return Err(Problem::new(Code::InvalidProposal, message).hint(Hint::Do(advice.into())));
        }
        warnings.extend((has_new_quote && !is_kept).then(|| Problem::new(Code::NewQuote, NEW_QUOTE)));
        if let Step::Record(admission) = &mut steps[0] {
            admission.proposal = Some(copy.clone());
            admission
                .lines
                .push(format!("  changed: {}", if changed.is_empty() { "nothing".into() } else { changed.join(", ") }));
            admission.remarks.clone_from(&self.differences);
            if !original.quotes.is_empty() || is_kept {
                admission.remarks.push(if is_kept { ONLY_WHERE_CHANGED } else { EVERYWHERE }.into());
            }
        }
        Ok(Plan { steps, found: (copy, warnings) })
    }
}
