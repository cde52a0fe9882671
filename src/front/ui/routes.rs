//! Which request goes where, and the frame that every page has.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{DefaultBodyLimit, Form, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, get, on};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::messages::message;
use super::outcome::{self, Notices};
use super::{Site, acts, amend, chores, claim, evidence, guard, overview, queue};
use crate::base::problem::{Class, Code, Problem, Result};
use crate::front::html::prose;

/// Room for a note of 1 MiB, which percent-encoding can triple.
const MAX_FORM_BYTES: usize = 4 << 20;

/// The fields of a query or of a posted form.
#[derive(Clone, Default)]
pub(super) struct Fields(Vec<(String, String)>);

/// What surrounds a page's own content.
pub(super) struct Frame<'a> {
    /// The page in the navigation that this one belongs to.
    pub(super) section: &'static str,
    pub(super) handle: &'a Result<String>,
    pub(super) notices: Notices,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    frame: Frame<'a>,
    problem: &'a Problem,
}

pub(super) fn router(site: Arc<Site>) -> Router {
    let asset =
        |kind: &'static str, text: &'static str| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    let style = concat!(include_str!("../html/templates/style.css"), include_str!("assets/page.css"));
    let pages = Router::new()
        .route("/queue", page(MethodFilter::GET, queue::show))
        .route("/claim", page(MethodFilter::GET, claim::show))
        .route("/amend", page(MethodFilter::GET, amend::show))
        .route("/act", page(MethodFilter::GET, outcome::show).merge(page(MethodFilter::POST, acts::start)))
        .route("/cancel", page(MethodFilter::POST, acts::cancel))
        .route("/notices", page(MethodFilter::GET, outcome::notices))
        .route("/sync", page(MethodFilter::POST, chores::sync))
        .route("/import", page(MethodFilter::POST, chores::import))
        .route("/evidence", page(MethodFilter::GET, evidence::search))
        .route("/event", page(MethodFilter::GET, evidence::show))
        .route("/context", page(MethodFilter::GET, overview::context))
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
fn page(method: MethodFilter, answer: fn(&Arc<Site>, &Fields) -> Result<Response>) -> MethodRouter<Arc<Site>> {
    on(method, move |State(site): State<Arc<Site>>, Form(fields)| async move {
        let work = move || answer(&site, &Fields::new(fields)).unwrap_or_else(|problem| failure(&site, &problem));
        tokio::task::spawn_blocking(work).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}

fn failure(site: &Site, problem: &Problem) -> Response {
    let status = match problem.code {
        Code::UnknownId => StatusCode::NOT_FOUND,
        code if code.class() == Class::Refused => StatusCode::BAD_REQUEST,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    };
    (status, html(&FailurePage { frame: site.frame(""), problem })).into_response()
}

pub(super) fn html(page: &impl Template) -> Response {
    page.render().map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

impl Site {
    pub(super) fn frame(&self, section: &'static str) -> Frame<'_> {
        Frame { section, handle: &self.handle, notices: Notices::of(self) }
    }
}

impl Fields {
    /// A browser sends every line break as CR LF.
    pub(super) fn new(pairs: Vec<(String, String)>) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect())
    }

    /// An empty field counts as absent.
    pub(super) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub(super) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub(super) fn has(&self, name: &str, value: impl std::fmt::Display) -> bool {
        self.all(name).any(|given| given == value.to_string())
    }

    /// A link to the same list, from another item on.
    pub(super) fn starting_at(&self, start: usize) -> String {
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let others = self.0.iter().filter(|(key, _)| key != "start" && key != "at");
        let others: Vec<_> = others.map(|(key, value)| format!("{}={}&", encoded(key), encoded(value))).collect();
        format!("?{}start={start}", others.concat())
    }
}
