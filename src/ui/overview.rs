//! What agents get now, and how the project stands.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::routes::{Fields, Frame, html};
use super::{PAGE_ITEMS, Site};
use crate::agents::Status;
use crate::claims::{Context, ContextQuery, GovernedClaim};
use crate::html::{Links, prose, words};
use crate::membership::Team;
use crate::problem::{Code, Result};
use crate::sync::TeamSync;

#[derive(Template)]
#[template(path = "context.html")]
struct ContextPage<'a> {
    frame: Frame<'a>,
    fields: &'a Fields,
    context: &'a Context,
    rows: &'a [GovernedClaim],
    start: usize,
    total: usize,
}

#[derive(Template)]
#[template(path = "status.html")]
struct StatusPage<'a> {
    frame: Frame<'a>,
    links: &'a Links,
    status: Status,
    team: Option<Team>,
    sync: &'static str,
}

pub(super) fn context(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let context = &ContextQuery::new().scope(fields.get("scope")).task(fields.get("task")).run(&site.ledger)?;
    let total = context.governed_context.len();
    let start = fields.text("start").parse().ok().filter(|start| *start < total).unwrap_or(0);
    let rows = &context.governed_context[start..total.min(start + PAGE_ITEMS)];
    Ok(html(&ContextPage { frame: site.frame("context", fields), fields, context, rows, start, total }))
}

pub(super) fn status(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let status = Status::of(&site.ledger);
    // If the team cannot be read, the status says why.
    let team = Team::of(&site.ledger).ok().flatten();
    let sync = if team.is_none() || !TeamSync::has_synced(&site.ledger)? {
        "This ledger has never been synced."
    } else if status.attention.iter().any(|problem| problem.code == Code::NotSent) {
        "Some claims or reviews have not been sent yet."
    } else {
        "Nothing is waiting to be sent."
    };
    Ok(html(&StatusPage { frame: site.frame("status", fields), links: &Links::Pages, status, team, sync }))
}
