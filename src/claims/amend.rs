//! Putting a claim right in one step: a changed copy is proposed and admitted, and the original gives way to it.

use serde::Serialize;

use super::case::Case;
use super::lines::Lines;
use super::propose::{self, stored_as};
use super::read::Judged;
use super::retire;
use super::review::{self, Review, open_to};
use super::reviewer::{Acting, Reviewer, Step, forbidden, written};
use super::state::ClaimState;
use super::wording::{expiry, finished, screen};
use crate::canonical::{ClaimId, EvidenceId};
use crate::import::SessionStore;
use crate::ledger::{Ids, Ledger, Store, Writer};
use crate::problem::{Code, Problem, Result};
use crate::project::Guard;
use crate::record::{Act, Claim, PathPattern, Quote, ReviewDecision, Time};

const NEW_QUOTE: &str =
    "a new quote holds only where the new code is, so until that is merged the claim is out of context elsewhere";

/// What to change in a claim. `None` leaves a field as it is, and a list replaces the old list. Start from
/// [`Amendment::of`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Amendment {
    /// The original.
    pub claim: ClaimId,
    /// Another title.
    pub title: Option<String>,
    /// Another statement.
    pub statement: Option<String>,
    /// Another scope.
    pub scope: Option<String>,
    /// Other evidence, named as in a [`Proposal`](crate::Proposal).
    pub evidence: Option<Vec<String>>,
    /// Other patterns for the files that it is about.
    pub paths: Option<Vec<String>>,
    /// Other lines to quote.
    pub quotes: Option<Vec<Lines>>,
    /// Those of the original's quotes that stay beside these lines.
    pub(crate) kept_quotes: Vec<Quote>,
    /// Whether every agent is to get it at its start.
    pub always: Option<bool>,
    /// Another expiry, or `Some(None)` for none.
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
    /// The original.
    pub superseded: Vec<ClaimId>,
}

impl Amendment {
    /// An amendment that changes nothing yet.
    #[must_use]
    pub fn of(claim: ClaimId) -> Self {
        let (title, statement, scope, evidence, paths, quotes, always, expires_at, despite, note) = Default::default();
        Self {
            claim,
            title,
            statement,
            scope,
            evidence,
            paths,
            quotes,
            kept_quotes: Vec::new(),
            always,
            expires_at,
            despite,
            note,
        }
    }
}

impl Reviewer {
    /// Proposes a changed copy of a claim, admits it and supersedes the original, all or nothing.
    pub fn amend(&self, ledger: &Ledger, amendment: &Amendment) -> Result<Amended> {
        ledger.warn(SessionStore::catch_up(ledger)?);
        let draft = Draft::of(amendment, ledger)?;
        let record = |writer: &mut Writer, acting: &Acting<'_>, act, signed| {
            if matches!(act, Act::Supersede { .. }) {
                return retire::record(writer, acting, act, signed).map(|_| None);
            }
            let (original, copy) = draft.original_and_copy(writer.store(), acting)?;
            ledger.warn(screen(&copy, &draft.guard)?);
            // Whoever signs has been told this before.
            let is_untold = acting.rules.team.is_none() && has_new_quote(&copy, original.claim());
            ledger.warn(is_untold.then(|| Problem::new(Code::NewQuote, NEW_QUOTE)));
            let (copy, _) = propose::record(writer, copy)?;
            review::record(writer, acting, act, signed).map(|_| Some(copy))
        };
        let (copies, _) = self.perform(ledger, |store, acting| draft.plan(store, acting), record)?;
        let Some(claim) = copies.into_iter().flatten().next() else { unreachable!("the first step gives the copy") };
        Ok(Amended { claim, superseded: vec![amendment.claim] })
    }
}

/// An amendment with its files read and its time fixed, so that the copy that is written is the one that was signed.
struct Draft<'a> {
    amendment: &'a Amendment,
    evidence: Option<Vec<EvidenceId>>,
    quotes: Option<Vec<Quote>>,
    created_at: Time,
    guard: Guard,
}

impl<'a> Draft<'a> {
    fn of(amendment: &'a Amendment, ledger: &Ledger) -> Result<Self> {
        let Amendment { evidence, quotes, kept_quotes, .. } = amendment;
        let quote = |lines: &Vec<Lines>| Ok([Lines::quote_all(lines, &ledger.project)?, kept_quotes.clone()].concat());
        let resolve = |ids: &Vec<String>| ids.iter().map(|id| Ids::of(ledger).evidence(id)).collect();
        Ok(Self {
            amendment,
            evidence: evidence.as_ref().map(resolve).transpose()?,
            quotes: quotes.as_ref().map(quote).transpose()?,
            created_at: Time::now()?,
            guard: ledger.project.settings()?.guard(None),
        })
    }

    fn original_and_copy(&self, store: &Store, acting: &Acting<'_>) -> Result<(Judged, Claim)> {
        let Amendment { claim, title, statement, scope, paths, always, expires_at, .. } = self.amendment.clone();
        let original = open_to(store, claim, acting)?;
        if let Some(by) = original.assessment.rulings.superseded_by {
            return Err(forbidden(format!("{claim} is superseded by {by}; amend that claim instead")));
        }
        let was = original.claim().clone();
        let copy = finished(Claim {
            title: title.unwrap_or(was.title),
            statement: statement.unwrap_or(was.statement),
            scope: scope.unwrap_or(was.scope),
            evidence_refs: self.evidence.clone().unwrap_or(was.evidence_refs),
            paths: paths.map_or(was.paths, |paths| paths.into_iter().map(PathPattern).collect()),
            always: always.unwrap_or(was.always),
            quotes: self.quotes.clone().unwrap_or(was.quotes),
            expires_at: expires_at.map_or(Ok(was.expires_at), |time| time.as_deref().map(expiry).transpose())?,
            revises: Some(claim),
            amended_by: Some(acting.reviewer.into()),
            created_at: self.created_at.clone(),
            ..was
        })?;
        let copy = stored_as(store, &copy)?.map_or(copy, |(stored, _)| stored);
        Ok((original, copy))
    }

    fn plan(&self, store: &Store, acting: &Acting<'_>) -> Result<Vec<Step<Option<Claim>>>> {
        let Amendment { claim, despite, note, .. } = self.amendment.clone();
        let (original, copy) = self.original_and_copy(store, acting)?;
        let changed = original.claim().differences(&copy);
        if changed.is_empty() && original.assessment.state == ClaimState::Admitted {
            let message = format!("{claim} is admitted, and this would change nothing; say what is to change");
            return Err(Problem::new(Code::InvalidProposal, message));
        }
        screen(&copy, &self.guard)?;

        let mut lines = vec![
            format!("and with it supersede {claim}: {}", original.claim().title),
            format!("  changed: {}", if changed.is_empty() { "nothing".into() } else { changed.join(", ") }),
        ];
        lines.extend(has_new_quote(&copy, original.claim()).then(|| format!("  warning: {NEW_QUOTE}")));
        let supersede = Act::Supersede { claim, superseded_by: copy.id, note: written(note.as_deref()) };
        let review = Review { note, despite, ..Review::new([copy.id], ReviewDecision::Admit) };
        let judged = [Judged::of(store, Case::foreseen(store, copy.clone())?, acting.rules)?];
        review.check_despite(&judged)?;
        let admit = review.step(store, &judged[0], acting.rules)?.map(|_| Some(copy));
        Ok(vec![admit, Step::record(supersede, lines)?])
    }
}

fn has_new_quote(copy: &Claim, original: &Claim) -> bool {
    copy.quotes.iter().any(|quote| !original.quotes.contains(quote))
}
