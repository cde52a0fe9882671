//! The list of claims, which opens on those that wait for a person.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::docket::{Likeness, QUEUED, oldest_first};
use super::fields::{Fields, html};
use super::paging::Paging;
use super::site::{Frame, Site};
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::claims::{ClaimState, Projection, Verdict, is_found_by};
use crate::front::html::{prose, utc, words};

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage<'a> {
    frame: Frame<'a>,
    /// What is searched for, in claims of every state.
    text: Option<&'a str>,
    /// `None` for the queue itself.
    state: Option<ClaimState>,
    counts: BTreeMap<ClaimState, usize>,
    rows: Vec<Verdict>,
    likenesses: HashMap<ClaimId, Likeness>,
    paging: Paging<'a>,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (words, state) = (fields.query()?, fields.get("state").map(str::parse).transpose()?);
    let text = fields.get("text").filter(|_| !words.is_empty());
    Projection::open(&site.ledger(), |projection| {
        let listed = match (text, state) {
            (Some(_), _) => projection.listed(None),
            (None, Some(state)) => projection.in_states(&[state]),
            (None, None) => projection.in_states(&QUEUED),
        };
        let mut ids: Vec<_> = oldest_first(listed?).iter().map(|claim| claim.id).collect();
        if text.is_some() {
            ids = projection
                .verdicts(ids)?
                .iter()
                .filter(|verdict| is_found_by(verdict, &words))
                .map(|verdict| verdict.id)
                .collect();
        }
        if text.is_some() || state.is_some() {
            ids.reverse();
        }
        let paging = Paging::of(fields, ids.len());
        let (rows, mut likenesses) = (projection.verdicts(ids[paging.range()].iter().copied())?, HashMap::new());
        for claim in rows.iter().filter(|row| row.state.awaits_decision()).filter_map(|row| row.claim.as_ref()) {
            likenesses.extend(Likeness::of(claim, projection)?.map(|likeness| (claim.id, likeness)));
        }
        Ok(html(&QueuePage {
            frame: site.frame("queue"),
            text,
            state,
            counts: projection.counts()?,
            rows,
            likenesses,
            paging,
        }))
    })
}

impl QueuePage<'_> {
    fn is_queue(&self) -> bool {
        self.text.is_none() && self.state.is_none()
    }

    fn count(&self, state: ClaimState) -> usize {
        self.counts[&state]
    }

    fn queued(&self) -> usize {
        QUEUED.iter().map(|state| self.counts[state]).sum()
    }

    /// The states outside the queue that any claim is in, each with how many are.
    fn tabs(&self) -> impl Iterator<Item = (ClaimState, usize)> {
        let counts = ClaimState::ALL.iter().map(|state| (*state, self.counts[state]));
        counts.filter(|(state, count)| *count > 0 && !QUEUED.contains(state))
    }
}
