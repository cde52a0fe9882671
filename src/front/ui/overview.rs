//! What agents get now, and how the project stands.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;
use serde_json::Value;

use super::fields::{Fields, html};
use super::messages::message;
use super::paging::Paging;
use super::site::{Frame, Site};
use crate::agents::{Brought, How, Status, Trial};
use crate::base::problem::{Code, Result};
use crate::claims::{ClaimState, Context, ContextQuery, GovernedClaim};
use crate::front::html::{prose, utc, words};
use crate::share::TeamSync;
use crate::share::membership::Team;

#[derive(Template)]
#[template(path = "context.html")]
struct ContextPage<'a> {
    frame: Frame<'a>,
    fields: &'a Fields,
    context: &'a Context,
    rows: &'a [&'a GovernedClaim],
    paging: Paging<'a>,
}

#[derive(Template)]
#[template(path = "status.html")]
struct StatusPage<'a> {
    frame: Frame<'a>,
    status: Status,
    team: Option<Team>,
    sync: &'static str,
    has_ledger: bool,
}

#[derive(Template)]
#[template(path = "try.html")]
struct TrialPage<'a> {
    frame: Frame<'a>,
    fields: &'a Fields,
    brought: Option<Vec<Brought>>,
}

pub(super) fn trial(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let trial = fields.get("text").map(|text| match fields.text("as") {
        "file" => Trial::File(text.trim()),
        "command" => Trial::Command(text),
        _ => Trial::Prompt(text),
    });
    let ledger = &site.ledger();
    let brought = trial.map(|trial| trial.run(ledger, ledger.project.folder())).transpose()?;
    Ok(html(&TrialPage { frame: site.frame("try"), fields, brought }))
}

pub(super) fn context(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let query = ContextQuery::new().scope(fields.get("scope")).task(fields.get("task"));
    let context = &query.foremost(Some(Paging::of(fields, usize::MAX).range().end)).run(&site.ledger())?;
    let paging = Paging::of(fields, context.governed_context.len() + context.omitted.governed_context);
    let rows =
        &context.by_priority().into_iter().take(paging.range().end).skip(paging.range().start).collect::<Vec<_>>();
    Ok(html(&ContextPage { frame: site.frame("context"), fields, context, rows, paging }))
}

pub(super) fn status(site: &Arc<Site>, _: &Fields) -> Result<Response> {
    let status = Status::of(&site.ledger());
    // If the team cannot be read, the status says why.
    let team = Team::of(&site.ledger()).ok().flatten();
    let sync = if team.is_none() || !TeamSync::has_synced(&site.ledger())? {
        "This ledger has never been synced."
    } else if status.attention.iter().any(|problem| problem.code == Code::NotSent) {
        "Some claims or reviews have not been sent yet."
    } else {
        "Nothing is waiting to be sent."
    };
    let has_ledger = site.ledger().warning_if_missing().is_none();
    Ok(html(&StatusPage { frame: site.frame("status"), status, team, sync, has_ledger }))
}

impl StatusPage<'_> {
    fn has_team_changed(&self) -> bool {
        self.status.attention.iter().any(|problem| problem.code == Code::TeamMismatch)
    }

    fn blocked(&self) -> usize {
        self.status.claims.get(&ClaimState::Blocked).copied().unwrap_or(0)
    }
}

/// A sentence for each thing that a policy demands.
fn demands(policy: &Value) -> Vec<String> {
    let events = policy["min_evidence"].as_u64().unwrap_or(1);
    let reviewers = policy["reviewers"].as_array().map(|all| all.iter().filter_map(Value::as_str).collect::<Vec<_>>());
    [
        Some(format!("It is version {} of {}.", policy["version"], policy["id"].as_str().unwrap_or_default())),
        Some(format!("A claim must cite at least {events} event{}.", if events == 1 { "" } else { "s" })),
        policy["min_sample_size"].as_u64().map(|size| format!("Its measurements need samples of {size} or more.")),
        reviewers.map(|handles| format!("Only these may review: {}.", handles.join(", "))),
    ]
    .into_iter()
    .flatten()
    .collect()
}
