//! What a request says, and a page as its answer.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::problem::{Code, Problem, Result};
use crate::base::text::Query;

/// The fields of a query or of a posted form.
#[derive(Clone, Default)]
pub(super) struct Fields(Vec<(String, String)>);

pub(super) fn html(page: &impl Template) -> Response {
    page.render().map(Html).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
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

    /// What was typed into the search box.
    pub(super) fn query(&self) -> Result<Query> {
        let typed = Some(self.text("text")).filter(|typed| typed.len() <= 1000);
        typed.map(Query::parse).ok_or_else(|| Problem::new(Code::TextTooLong, "a search is limited to 1,000 bytes"))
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
