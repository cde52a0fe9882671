//! Carries out what a posted form asks for, and shows how that is going and how it ended.
//!
//! A recorded act has a page with no button that decides anything, so a second click has nothing to land on.

use std::sync::{Arc, Mutex};
use std::thread;

use askama::Template;
use axum::response::Response;

use super::acts::{Act, Done, Stage};
use super::amend::amendment;
use super::docket::{Turn, title};
use super::fields::{Fields, html};
use super::messages::message;
use super::site::{Frame, Notices, Site};
use super::{amend, chores, claim};
use crate::base::ahead::lock;
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem, Result};
use crate::claims::{Amendment, ClaimState, Projection, Review, Reviewer, Seen, supersede, withdraw};
use crate::front::html::{prose, words};
use crate::ledger::Ledger;
use crate::record::ReviewDecision;
use crate::share::{Delivery, TeamSync};

pub(super) fn carry_out(ledger: &Ledger, reviewer: Reviewer, claim: ClaimId, form: &Fields) -> Result<Done> {
    let consequences = form.get("consequences").map(str::parse).transpose()?;
    let reviewer = reviewer.having_seen(Seen {
        digest: form.text("digest").parse()?,
        state: form.text("state").parse()?,
        consequences,
    });
    let (note, despite) = (form.text("note"), form.all("despite").map(str::parse).collect::<Result<_>>()?);
    let done = |what| Done { what, claim, is_admission: false, replaced: Vec::new() };
    let review = |decision| Review { note: Some(note.into()), ..Review::new([claim], decision) };
    // A button has one name, so the one that admits and replaces names only what it replaces.
    match form.get("replaces").map_or(form.text("act"), |_| "admit") {
        "admit" => {
            let supersedes = form.all("replaces").map(str::parse).collect::<Result<_>>()?;
            let reviews = Review { despite, supersedes, ..review(ReviewDecision::Admit) }.run(ledger, &reviewer)?;
            Ok(Done {
                replaced: reviews.into_iter().flat_map(|review| review.superseded).collect(),
                is_admission: true,
                ..done("Admitted")
            })
        }
        "amend" => {
            let amendment = Amendment { despite, note: Some(note.into()), ..amendment(ledger, claim, form)? };
            let amended = amendment.run(ledger, &reviewer, claim)?;
            Ok(Done {
                what: "Amended and admitted",
                claim: amended.claim.id,
                is_admission: true,
                replaced: amended.superseded,
            })
        }
        "reject" => review(ReviewDecision::Reject).run(ledger, &reviewer).map(|_| done("Rejected")),
        "request_changes" => review(ReviewDecision::RequestChanges).run(ledger, &reviewer).map(|_| done("Sent back")),
        "withdraw" => withdraw(ledger, &reviewer, claim, note).map(|_| done("Withdrawn")),
        "supersede" => {
            let unchosen = || Problem::new(Code::MissingField, "choose the claim that takes this one's place");
            let by = form.get("by").ok_or_else(unchosen)?.parse()?;
            supersede(ledger, &reviewer, claim, by, Some(note)).map(|_| done("Superseded"))
        }
        _ => Err(Problem::new(Code::InvalidValue, "there is no such act")),
    }
}

/// Begins an act, and sends the browser on to its outcome.
pub(super) fn start(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (act, is_first) = site.acts.add(fields.text("claim").parse()?, fields.clone());
    let (number, worker) = (act.number, Arc::clone(site));
    if is_first {
        thread::spawn(move || run(&worker, &act));
    } else {
        let busy = "another decision on this claim is still waiting; finish or cancel that one first";
        site.acts.change(number, |act| act.stage = Stage::Refused(Problem::new(Code::ReviewForbidden, busy)));
    }
    Ok(site.acts.await_end(number))
}

/// An act that has been recorded meanwhile stands, and its page says so.
pub(super) fn cancel(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let act = site.acts.named_in(fields)?;
    act.cancellation.cancel();
    Ok(site.acts.await_end(act.number))
}

fn run(site: &Arc<Site>, act: &Act) {
    let (number, announcer, warnings) = (act.number, Arc::clone(site), Arc::new(Mutex::new(Vec::new())));
    let announce =
        move |lines: &[String]| announcer.acts.change(number, |act| act.stage = Stage::Waiting(lines.into()));
    let reviewer = site.reviewer.clone().unless(act.cancellation.clone()).before_signing(announce);
    let heard = Arc::clone(&warnings);
    let ledger = site.ledger().clone().with_warnings(move |warning| lock(&heard).push(warning.clone()));

    let reach = |stage| {
        site.acts.change(number, |act| {
            (act.stage, act.warnings) = (stage, lock(&warnings).clone());
            act.warnings.dedup();
        });
    };
    let outcome = TeamSync::new().unattended(chores::GIT_TIME).around(&ledger, &site.reviewer, || {
        let done = carry_out(&ledger, reviewer, act.claim, &act.form)?;
        site.acts.settle_refusals(act.claim);
        reach(Stage::Recorded(done.clone(), None));
        Ok(done)
    });
    if let Ok((_, Delivery::Sent)) = outcome {
        site.acts.mark_sent();
    }
    reach(outcome.map_or_else(Stage::Refused, |(done, delivery)| Stage::Recorded(done, Some(delivery))));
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
    /// After a withdrawal, those that had the claim.
    sessions: Option<claim::Sessions>,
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
            let (turn, state) = Projection::open(&site.ledger(), read).unwrap_or_default();
            html(&DonePage {
                frame,
                ledger: &site.ledger(),
                done,
                delivery: *delivery,
                warnings: &act.warnings,
                turn,
                state,
                sessions: claim::Sessions::given(done.claim, &site.ledger())
                    .ok()
                    .filter(|_| state == Some(ClaimState::Withdrawn)),
            })
        }
    })
}
