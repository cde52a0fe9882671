//! How an act is going, and how it ended.
//!
//! A recorded act has a page with no button that decides anything, so a second click has nothing to land on.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::acts::{Act, Stage};
use super::decision::Done;
use super::docket::{Turn, title};
use super::messages::message;
use super::routes::{Fields, Frame, html};
use super::{Site, amend, claim};
use crate::base::problem::{Problem, Result};
use crate::claims::{ClaimState, Projection};
use crate::front::html::{prose, words};
use crate::ledger::Ledger;
use crate::share::Delivery;

/// What every page says of the acts that are under way, or that went wrong unseen.
#[derive(Template)]
#[template(path = "notices.html")]
pub(super) struct Notices {
    changes: u64,
    /// Each with its claim's title.
    acts: Vec<(Act, String)>,
}

#[derive(Template)]
#[template(path = "waiting.html")]
struct WaitingPage<'a> {
    frame: Frame<'a>,
    number: usize,
    signing: &'a [String],
}

#[derive(Template)]
#[template(path = "done.html")]
struct DonePage<'a> {
    frame: Frame<'a>,
    ledger: &'a Ledger,
    done: &'a Done,
    delivery: Option<Delivery>,
    warnings: &'a [Problem],
    turn: Turn,
    state: Option<ClaimState>,
}

/// A refusal on a claim that cannot be shown any more. The note must still not be lost.
#[derive(Template)]
#[template(path = "refused.html")]
struct RefusedPage<'a> {
    frame: Frame<'a>,
    refusal: &'a Problem,
    note: &'a str,
}

impl DonePage<'_> {
    fn heading(&self) -> &str {
        self.overtaken().map_or(self.done.what, |_| "Not in context")
    }

    /// The claim's state, if an admission has not brought it into context. Sending may have fetched a colleague's act.
    fn overtaken(&self) -> Option<ClaimState> {
        self.state.filter(|state| self.done.is_admission && *state != ClaimState::Admitted)
    }
}

impl Notices {
    pub(super) fn of(site: &Site) -> Self {
        let titled = |act: Act| {
            let title = title(&site.ledger, act.claim);
            (act, title)
        };
        Self { changes: site.acts.changes(), acts: site.acts.to_notice().into_iter().map(titled).collect() }
    }
}

#[expect(clippy::unnecessary_wraps, reason = "every page has this type")]
pub(super) fn notices(site: &Arc<Site>, _: &Fields) -> Result<Response> {
    Ok(html(&Notices::of(site)))
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    // It is made first, so that its count of changes is not ahead of what the page shows.
    let mut frame = site.frame("queue");
    let act = site.acts.named_in(fields)?;
    frame.notices.acts.retain(|(other, _)| other.number != act.number);
    if act.has_ended() {
        site.acts.mark_seen(act.number);
    }
    Ok(match &act.stage {
        Stage::Waiting(signing) => html(&WaitingPage { frame, number: act.number, signing }),
        Stage::Refused(refusal) => {
            // Whoever comes Back to a refusal gets what they wrote, and the claim as it is now.
            let fresh = Some(&act).filter(|act| !act.is_seen);
            let (shown, warnings) = fresh.map_or((None, &[][..]), |act| (Some(refusal), &act.warnings));
            let draft = &claim::Draft { form: &act.form, refusal: shown, warnings };
            let page = match act.form.text("act") {
                "amend" => amend::page(site, act.claim, Some(draft)),
                _ => claim::page(site, act.claim, draft),
            };
            page.unwrap_or_else(|_| html(&RefusedPage { frame, refusal, note: act.form.text("note") }))
        }
        Stage::Recorded(done, delivery) => {
            // A failure to read on must not make the act look refused.
            let read =
                |projection: &Projection<'_>| Ok((Turn::of(act.claim, projection)?, projection.state(done.claim)?));
            let (turn, state) = Projection::open(&site.ledger, read).unwrap_or_default();
            html(&DonePage {
                frame,
                ledger: &site.ledger,
                done,
                delivery: *delivery,
                warnings: &act.warnings,
                turn,
                state,
            })
        }
    })
}
