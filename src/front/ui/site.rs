//! What every request works with, and the frame that every page has.

use std::sync::Mutex;

use askama::Template;

use super::acts::{Act, Acts, Stage};
use super::docket::title;
use super::guard::Guard;
use super::messages::message;
use crate::base::ahead::lock;
use crate::base::problem::{Code, Problem, Result};
use crate::claims::Reviewer;
use crate::front::html::prose;
use crate::ledger::{Access, Ledger};
use crate::share::{Delivery, has_unsent};

/// What every request works with.
pub(super) struct Site {
    pub(super) ledger: Ledger,
    pub(super) reviewer: Reviewer,
    /// The reviewer's handle, or why they can only look.
    pub(super) handle: Mutex<Result<String>>,
    pub(super) guard: Guard,
    pub(super) acts: Acts,
    pub(super) chore: Mutex<Option<Chore>>,
}

/// What surrounds a page's own content.
pub(super) struct Frame<'a> {
    /// The page in the navigation that this one belongs to.
    pub(super) section: &'a str,
    pub(super) handle: Result<String>,
    pub(super) chore: Option<Chore>,
    pub(super) notices: Notices,
}

impl Site {
    /// The settings may have changed since the last request.
    pub(super) fn ledger(&self) -> Ledger {
        self.ledger.afresh()
    }

    pub(super) fn handle(&self) -> Result<String> {
        lock(&self.handle).clone()
    }

    /// A page that is read-only only for lack of the team may fetch it.
    pub(super) fn check_may_sync(&self) -> Result<()> {
        self.handle().err().filter(bars_syncing).map_or(Ok(()), Err)
    }

    pub(super) fn frame(&self, section: &'static str) -> Frame<'_> {
        Frame { section, handle: self.handle(), chore: lock(&self.chore).take(), notices: Notices::of(self) }
    }

    /// A sync may have been run at a terminal too.
    pub(super) fn notice_sending(&self) {
        let ledger = &self.ledger();
        if self.acts.is_any_unsent()
            && ledger.open(Access::Read).and_then(|store| has_unsent(ledger, &store)) == Ok(false)
        {
            self.acts.mark_sent();
        }
    }
}

fn bars_syncing(why_read_only: &Problem) -> bool {
    why_read_only.code != Code::TeamMismatch
}

impl Frame<'_> {
    pub(super) fn can_sync(&self) -> bool {
        !self.handle.as_ref().is_err_and(bars_syncing)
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
        site.notice_sending();
        let titled = |act: Act| {
            let title = title(&site.ledger(), act.claim);
            (act, title)
        };
        Self { changes: site.acts.changes(), acts: site.acts.to_notice().into_iter().map(titled).collect() }
    }
}

/// How the last sync or import went. The next page shows it, once.
pub(super) struct Chore {
    pub(super) summary: String,
    pub(super) has_failed: bool,
    pub(super) problems: Vec<Problem>,
}

impl Chore {
    pub(super) fn has_git_failed(&self) -> bool {
        self.problems.iter().any(|problem| problem.code == Code::Git)
    }
}
