//! What the page does besides deciding: sending, syncing and importing.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Redirect, Response};

use super::fields::Fields;
use super::site::{Chore, Site};
use crate::base::ahead::lock;
use crate::base::problem::{Problem, Result};
use crate::base::text::count;
use crate::evidence::import::SessionStore;
use crate::share::TeamSync;

/// Git gets this long, and cannot ask for anything, since nobody may be at the terminal.
pub(super) const GIT_TIME: Duration = Duration::from_mins(1);

pub(super) fn sync(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    site.check_may_sync()?;
    Ok(report(site, if fields.has("then", "queue") { "queue" } else { "status" }, "The sync failed.", || {
        let report = TeamSync::new().unattended(GIT_TIME).run(&site.ledger())?;
        *lock(&site.handle) = site.reviewer.handle_in(&site.ledger());
        let summary = format!(
            "Synced with the team: {} sent, {} received.",
            count(report.sent, "item"),
            count(report.received, "item")
        );
        Ok((summary, [report.withheld, report.conflicts, report.ignored, report.warnings].concat()))
    }))
}

pub(super) fn import(site: &Arc<Site>, _: &Fields) -> Result<Response> {
    site.handle()?;
    Ok(report(site, "status", "The import failed.", || {
        Ok(("The import has finished.".into(), SessionStore::catch_up(&site.ledger())?))
    }))
}

fn report(site: &Site, page: &str, failure: &str, work: impl FnOnce() -> Result<(String, Vec<Problem>)>) -> Response {
    let chore = match work() {
        Ok((summary, problems)) => Chore { summary, has_failed: false, problems },
        Err(problem) => Chore { summary: failure.into(), has_failed: true, problems: vec![problem] },
    };
    *lock(&site.chore) = Some(chore);
    Redirect::to(page).into_response()
}
