//! The list of claims, which opens on those that wait for a person.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::docket::{Likeness, oldest_first};
use super::fields::{Fields, html};
use super::paging::Paging;
use super::site::{Frame, Site};
use crate::agents::Deliveries;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::claims::{ClaimState, ClaimStatus, Projection, Verdict, found_by};
use crate::front::html::{Links, Reasons, prose, utc, words};
use crate::ledger::Ledger;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage<'a> {
    frame: Frame<'a>,
    fields: &'a Fields,
    list: List<'a>,
    counts: BTreeMap<ClaimState, usize>,
    queued: usize,
    has_team: bool,
    has_unsent: bool,
    rows: Vec<Row>,
    paging: Paging<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum List<'a> {
    Queue,
    /// What a search finds, among claims of every state.
    Found(&'a str),
    InState(ClaimState),
    NeverGiven,
}

struct Row {
    verdict: Verdict,
    likeness: Option<Likeness>,
    /// Present where the state needs a reason.
    status: Option<ClaimStatus>,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let list = match fields.get("state") {
        _ if !fields.query()?.is_empty() => List::Found(fields.text("text")),
        Some(state) => List::InState(state.parse()?),
        None if fields.has("given", "never") => List::NeverGiven,
        None => List::Queue,
    };
    let ledger = &site.ledger();
    Projection::open(ledger, |projection| {
        let ids = list.claims(ledger, projection)?;
        let paging = Paging::of(fields, ids.len());
        let shown = projection.verdicts(ids[paging.range()].iter().copied())?;
        Ok(html(&QueuePage {
            frame: site.frame("queue"),
            fields,
            list,
            counts: projection.counts()?,
            queued: if list == List::Queue { ids.len() } else { projection.waiting()?.len() },
            has_team: projection.docket.rules.team.is_some(),
            has_unsent: site.acts.is_any_unsent(),
            rows: shown.into_iter().map(|verdict| Row::of(verdict, projection)).collect::<Result<_>>()?,
            paging,
        }))
    })
}

impl List<'_> {
    /// The queue has the oldest first, and any other list the newest.
    fn claims(self, ledger: &Ledger, projection: &Projection<'_>) -> Result<Vec<ClaimId>> {
        let newest_first = |listed| oldest_first(listed).into_iter().rev().map(|claim| claim.id);
        Ok(match self {
            Self::Queue => newest_first(projection.waiting()?).rev().collect(),
            Self::InState(state) => newest_first(projection.in_states(&[state])?).collect(),
            Self::Found(text) => {
                found_by(text, newest_first(projection.listed(None)?), projection)?.iter().map(|one| one.id).collect()
            }
            Self::NeverGiven => {
                let admitted = Self::InState(ClaimState::Admitted).claims(ledger, projection)?;
                let never = Deliveries(ledger).never_given(&admitted)?;
                admitted.into_iter().filter(|id| never.contains(id)).collect()
            }
        })
    }
}

impl Row {
    fn of(verdict: Verdict, projection: &Projection<'_>) -> Result<Self> {
        let waiting = verdict.claim.as_ref().filter(|_| verdict.state.awaits_decision());
        let needs_reason =
            [ClaimState::Blocked, ClaimState::Unresolved].contains(&verdict.state) || verdict.stand_in.is_some();
        Ok(Self {
            likeness: waiting.map(|claim| Likeness::of(claim, projection)).transpose()?.flatten(),
            status: needs_reason.then(|| projection.docket.status(verdict.id)).transpose()?,
            verdict,
        })
    }
}

impl QueuePage<'_> {
    /// What a claim's page needs to lead back to this list.
    fn way_back(&self) -> Option<String> {
        (self.list != List::Queue).then(|| self.fields.starting_at(self.paging.range().start).split_off(1))
    }

    /// The states beyond the queue that any claim is in, each with how many are.
    fn tabs(&self) -> impl Iterator<Item = (ClaimState, usize)> {
        let counts = ClaimState::ALL.iter().map(|state| (*state, self.counts[state]));
        counts.filter(|(state, count)| *count > 0 && *state != ClaimState::NeedsReview)
    }
}
