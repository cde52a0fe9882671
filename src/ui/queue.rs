//! The list of claims, which opens on those that wait for a person.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::Site;
use super::docket::{Docket, Likeness, is_queued};
use super::paging::Paging;
use super::routes::{Fields, Frame, html};
use crate::canonical::ClaimId;
use crate::claims::{ClaimState, Standing};
use crate::html::{prose, utc, words};
use crate::ledger::Words;
use crate::problem::Result;
use crate::record::PathPattern;

#[derive(Template)]
#[template(path = "queue.html")]
struct QueuePage<'a> {
    frame: Frame<'a>,
    /// What is searched for, in claims of every state.
    text: Option<&'a str>,
    /// `None` for the queue itself.
    state: Option<ClaimState>,
    docket: &'a Docket,
    rows: &'a [&'a Standing],
    likenesses: HashMap<ClaimId, Likeness<'a>>,
    paging: Paging<'a>,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (words, state) = (Words::parse(fields.text("text"))?, fields.get("state").map(str::parse).transpose()?);
    let (docket, text) = (&Docket::of(&site.ledger)?, fields.get("text").filter(|_| !words.is_empty()));
    let is_listed = |standing: &&Standing| match (text, state) {
        (Some(_), _) => words.are_in(&text_of(standing)),
        (None, Some(state)) => standing.state == state,
        (None, None) => is_queued(standing.state),
    };
    let mut rows: Vec<_> = docket.0.iter().filter(is_listed).collect();
    if text.is_some() || state.is_some() {
        rows.reverse();
    }
    let paging = Paging::of(fields, rows.len());
    let rows = &rows[paging.range()];
    let likenesses = docket.likenesses(&rows.iter().map(|row| row.id).collect::<Vec<_>>());
    Ok(html(&QueuePage { frame: site.frame("queue"), text, state, docket, rows, likenesses, paging }))
}

fn text_of(Standing { id, claim, .. }: &Standing) -> String {
    let id = id.to_string();
    let mut texts = vec![id.as_str()];
    if let Some(claim) = claim {
        texts.extend([&claim.title, &claim.statement, &claim.scope, &claim.proposer].map(String::as_str));
        texts.extend(claim.paths.iter().map(PathPattern::as_str));
        texts.extend(claim.quotes.iter().flat_map(|quote| [quote.path.as_str(), &quote.text]));
    }
    texts.join("\n")
}

impl QueuePage<'_> {
    fn is_queue(&self) -> bool {
        self.text.is_none() && self.state.is_none()
    }

    /// The states outside the queue that any claim is in, each with how many are.
    fn tabs(&self) -> impl Iterator<Item = (ClaimState, usize)> {
        let counts = ClaimState::ALL.iter().map(|state| (*state, self.docket.count(*state)));
        counts.filter(|(state, count)| *count > 0 && !is_queued(*state))
    }
}
