//! Putting a claim right in one step: a changed copy is proposed and admitted, and the original gives way to it.

use serde::Serialize;

use super::propose::stored_as;
use super::review::{Review, Reviewed, need_to_upgrade, superseded_meanwhile};
use super::reviewer::{Acting, Performed, Plan, Reviewer, Step, forbidden, written};
use super::wording::{expiry, finished, screen};
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::Guard;
use crate::claims::judge::{ClaimState, Records};
use crate::claims::quotes::lines::Lines;
use crate::evidence::import::SessionStore;
use crate::ledger::{Ids, Ledger};
use crate::record::{Claim, CommandPattern, PathPattern, Quote, ReviewDecision, Time};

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
        Ok(Amended { claim, superseded: Reviewed::from_steps(entries).remove(0).superseded })
    }
}

/// An amendment with its files read and its time fixed, so that the copy that is written is the one that was signed.
struct Draft<'a> {
    original: ClaimId,
    amendment: &'a Amendment,
    evidence: Option<Vec<EvidenceId>>,
    quotes: Option<Vec<Quote>>,
    created_at: Time,
    guard: Guard,
}

impl<'a> Draft<'a> {
    fn of(original: ClaimId, amendment: &'a Amendment, ledger: &Ledger) -> Result<Self> {
        let Amendment { evidence, quotes, kept_quotes, .. } = amendment;
        let quote = |lines: &Vec<Lines>| Ok([Lines::quote_all(lines, &ledger.project)?, kept_quotes.clone()].concat());
        let resolve = |ids: &Vec<String>| ids.iter().map(|id| Ids::of(ledger).evidence(id)).collect();
        Ok(Self {
            original,
            amendment,
            evidence: evidence.as_ref().map(resolve).transpose()?,
            quotes: quotes.as_ref().map(quote).transpose()?,
            created_at: Time::now()?,
            guard: ledger.project.guard(None)?,
        })
    }

    fn copy_of(&self, was: Claim, acting: &Acting<'_>) -> Result<Claim> {
        let Amendment { title, statement, scope, paths, commands, forbids, always, expires_at, .. } =
            self.amendment.clone();
        let copy = finished(Claim {
            title: title.unwrap_or(was.title),
            statement: statement.unwrap_or(was.statement),
            scope: scope.unwrap_or(was.scope),
            evidence_refs: self.evidence.clone().unwrap_or(was.evidence_refs),
            paths: paths.map_or(was.paths, |paths| paths.into_iter().map(PathPattern).collect()),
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
        if docket.judge().bars_amendment(&case)?.is_some() {
            return Err(superseded_meanwhile(docket, &case, "amend")?);
        } else if case.is_superseded() && written(note.as_deref()).is_none() {
            return Err(forbidden(format!("{claim} was superseded; bringing it back needs a note")).hint(Hint::Note));
        }
        let copy = self.copy_of(original.clone(), acting)?;
        let changed = original.differences(&copy);
        if changed.is_empty() && verdict.state == ClaimState::Admitted {
            let message = format!("{claim} is admitted, and this would change nothing; say what is to change");
            return Err(Problem::new(Code::InvalidProposal, message));
        }
        let mut warnings = screen(&copy, &self.guard)?;
        let has_new_quote = copy.quotes.iter().any(|quote| !original.quotes.contains(quote));
        // Whoever signs is told this before.
        warnings
            .extend((has_new_quote && docket.rules.team.is_none()).then(|| Problem::new(Code::NewQuote, NEW_QUOTE)));

        let review = Review { note, despite, ..Review::new([copy.id], ReviewDecision::Admit) };
        review.check_despite(docket, [&copy].into_iter())?;
        docket.foresee(&copy)?;
        let mut steps = review.steps(acting, &docket.verdict(copy.id)?, &copy)?;
        if let Step::Record(admission) = &mut steps[0] {
            admission.proposal = Some(copy.clone());
            admission
                .lines
                .push(format!("  changed: {}", if changed.is_empty() { "nothing".into() } else { changed.join(", ") }));
            admission.lines.extend(has_new_quote.then(|| format!("  warning: {NEW_QUOTE}")));
        }
        Ok(Plan { steps, found: (copy, warnings) })
    }
}
