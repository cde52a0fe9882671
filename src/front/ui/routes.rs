//! Which request goes where.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Form, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};

use super::fields::{Fields, html};
use super::messages::message;
use super::site::{Frame, Site};
use super::{amend, chores, claim, decision, evidence, guard, overview, queue};
use crate::base::problem::{Class, Code, Problem, Result};
use crate::front::html::prose;

/// Room for a note of 1 MiB, which percent-encoding can triple.
const MAX_FORM_BYTES: usize = 4 << 20;

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    frame: Frame<'a>,
    problem: &'a Problem,
}

impl FailurePage<'_> {
    fn heading(&self) -> &'static str {
        if self.problem.code == Code::TeamMismatch { "The team has changed" } else { "That could not be shown" }
    }
}

pub(super) fn router(site: Arc<Site>) -> Router {
    let asset =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let style = concat!(include_str!("../html/templates/style.css"), include_str!("assets/page.css"));
    let pages = Router::new()
        .route("/queue", page(MethodFilter::GET, queue::show))
        .route("/claim", page(MethodFilter::GET, claim::show))
        .route("/amend", page(MethodFilter::GET, amend::show))
        .route("/act", page(MethodFilter::GET, decision::show).merge(page(MethodFilter::POST, decision::start)))
        .route("/cancel", page(MethodFilter::POST, decision::cancel))
        .route("/notices", page(MethodFilter::GET, decision::notices))
        .route("/sync", page(MethodFilter::POST, chores::sync))
        .route("/import", page(MethodFilter::POST, chores::import))
        .route("/evidence", page(MethodFilter::GET, evidence::search))
        .route("/event", page(MethodFilter::GET, evidence::show))
        .route("/context", page(MethodFilter::GET, overview::context))
        .route("/try", page(MethodFilter::GET, overview::trial))
        .route("/status", page(MethodFilter::GET, overview::status))
        .route("/style.css", asset("text/css; charset=utf-8", style))
        .route("/page.js", asset("text/javascript; charset=utf-8", include_str!("assets/page.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")));
    Router::new()
        .nest(&site.guard.folder, pages)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(from_fn_with_state(Arc::clone(&site), guarded))
        .with_state(site)
}

async fn guarded(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    guard::secured(match site.guard.intercept(&request) {
        Some(answer) => answer,
        None => next.run(request).await,
    })
}

/// Each page has a thread of its own, so that none waits for another.
pub(super) fn page(
    method: MethodFilter,
    answer: fn(&Arc<Site>, &Fields) -> Result<Response>,
) -> MethodRouter<Arc<Site>> {
    on(method, move |State(site): State<Arc<Site>>, Form(fields)| async move {
        let work = move || answer(&site, &Fields::new(fields)).unwrap_or_else(|problem| failure(&site, &problem));
        tokio::task::spawn_blocking(work).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}

fn failure(site: &Site, problem: &Problem) -> Response {
    let status = match problem.code {
        Code::UnknownId => StatusCode::NOT_FOUND,
        code if code.class() == Class::Refused => StatusCode::BAD_REQUEST,
        code if [Class::Conflict, Class::Denied].contains(&code.class()) => StatusCode::CONFLICT,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, html(&FailurePage { frame: site.frame(""), problem })).into_response()
}
