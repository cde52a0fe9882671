//! What every request works with, and the frame that every page has.

use std::sync::Mutex;

use askama::Template;

use super::acts::{Act, Acts, Stage};
use super::docket::title;
use super::guard::Guard;
use super::messages::message;
use crate::base::problem::{Problem, Result};
use crate::claims::Reviewer;
use crate::front::html::prose;
use crate::ledger::Ledger;
use crate::share::Delivery;

/// What every request works with.
pub(super) struct Site {
    pub(super) ledger: Ledger,
    pub(super) reviewer: Reviewer,
    /// The reviewer's handle, or why they can only look.
    pub(super) handle: Result<String>,
    pub(super) guard: Guard,
    pub(super) acts: Acts,
    pub(super) chore: Mutex<Option<Chore>>,
}

/// What surrounds a page's own content.
pub(super) struct Frame<'a> {
    /// The page in the navigation that this one belongs to.
    pub(super) section: &'static str,
    pub(super) handle: &'a Result<String>,
    pub(super) notices: Notices,
}

impl Site {
    /// The settings may have changed since the last request.
    pub(super) fn ledger(&self) -> Ledger {
        self.ledger.afresh()
    }

    pub(super) fn frame(&self, section: &'static str) -> Frame<'_> {
        Frame { section, handle: &self.handle, notices: Notices::of(self) }
    }
}

/// What every page says of the acts that are under way, or that went wrong unseen.
#[derive(Template)]
#[template(path = "notices.html")]
pub(super) struct Notices {
    pub(super) changes: u64,
    /// Each with its claim's title.
    pub(super) acts: Vec<(Act, String)>,
}

impl Notices {
    pub(super) fn of(site: &Site) -> Self {
        let titled = |act: Act| {
            let title = title(&site.ledger(), act.claim);
            (act, title)
        };
        Self { changes: site.acts.changes(), acts: site.acts.to_notice().into_iter().map(titled).collect() }
    }
}

/// How the last sync or import went. The status page shows it once.
pub(super) struct Chore {
    pub(super) summary: String,
    pub(super) has_failed: bool,
    pub(super) problems: Vec<Problem>,
}
