//! Searching evidence, and showing it whole.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::fields::{Fields, html};
use super::paging::Paging;
use super::site::{Frame, Site};
use crate::base::canonical::EvidenceId;
use crate::base::problem::Result;
use crate::claims::{Key, Projection, Verdict};
use crate::front::html::{Chains, EventView, Links, Plot, brief, instant, prose, utc, words};
use crate::ledger::{Access, EvidenceDetail, Found, Ids, Ledger, Search};
use crate::record::{Erased, EventKind, Evidence};

/// Some events, with plots of their intervals and of what revised them.
#[derive(Default, Template)]
#[template(path = "exhibit.html")]
pub(super) struct Exhibit {
    /// Each with the id of its session.
    events: Vec<(String, EventView<'static>)>,
    plots: Vec<Plot<'static>>,
}

#[derive(Template)]
#[template(path = "evidence.html")]
struct SearchPage<'a> {
    frame: Frame<'a>,
    fields: &'a Fields,
    found: Vec<EvidenceDetail>,
    paging: Paging<'a>,
}

#[derive(Template)]
#[template(path = "event_page.html")]
struct EventPage<'a> {
    frame: Frame<'a>,
    name: String,
    exhibit: Exhibit,
    erased: Option<Erased>,
    citing: Vec<Verdict>,
}

impl Exhibit {
    pub(super) fn of(ledger: &Ledger, mut details: Vec<EvidenceDetail>) -> Result<Self> {
        details.sort_by_cached_key(|detail| (detail.evidence.identity().0.to_owned(), instant(&detail.evidence)));
        let (mut chains, mut plotted) = (Chains::default(), HashMap::new());
        for detail in &details {
            for evidence in [&detail.evidence].into_iter().chain(detail.later.iter().map(|later| &later.evidence)) {
                chains.add(evidence);
                plotted.insert(evidence.id(), evidence.clone());
            }
        }
        let plot = |chain: Vec<_>| Plot::new(chain.iter().filter_map(|id| plotted.remove(id)).collect(), &Links::Pages);
        let plots = chains.finish().into_iter().filter_map(plot).collect();
        let events = ledger.open(Access::Read)?.snapshot(|store| {
            // A reference that cannot be followed is shown as plain text.
            let newest = |event| Some(store.records_of_event(event).ok()?.last()?.id());
            let view = |detail: EvidenceDetail| {
                (detail.evidence.identity().0.into(), EventView::new(detail, &Links::Pages, newest))
            };
            Ok(details.into_iter().map(view).collect())
        })?;
        Ok(Self { events, plots })
    }

    fn sessions(&self) -> impl Iterator<Item = &[(String, EventView<'static>)]> {
        self.events.chunk_by(|one, other| one.0 == other.0)
    }
}

pub(super) fn search(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let ledger = &site.ledger();
    let (words, ids) = (fields.query()?, Ids::of(ledger));
    if let Some(id) = words.only().filter(|word| word.starts_with("clm_")).and_then(|id| ids.claim(id).ok()) {
        return Ok(Redirect::to(&format!("claim?id={id}")).into_response());
    }
    let text = fields.text("text").trim().trim_matches(['`', '"']);
    let is_id = ["evd_", "src_", "trace:"].iter().any(|start| text.starts_with(start));
    if let Some(id) = is_id.then(|| ids.evidence(text).ok()).flatten() {
        return Ok(Redirect::to(&format!("event?id={id}")).into_response());
    }

    let event_type = fields.get("type").map(str::parse).transpose()?;
    let matches = Search { words, session: fields.get("session"), event_type }.run(&site.ledger())?;
    let mut paging = Paging::of(fields, matches.count());
    if let Some(id) = fields.get("at")
        && let Some(rank) = matches.rank_of(id.parse()?)?
    {
        paging = paging.holding(rank);
    }
    Ok(html(&SearchPage { frame: site.frame("evidence"), fields, found: matches.read(paging.range())?, paging }))
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (ledger, id) = (&site.ledger(), fields.text("id"));
    let (name, exhibit, erased, citing) = match Found::in_ledger(ledger, id)? {
        Found::Held(detail) => {
            let (session, event) = detail.evidence.identity();
            let records = ledger.open(Access::Read)?.records_of_event(detail.evidence.event_id())?;
            let citing = citing(ledger, &records.iter().map(Evidence::id).collect::<Vec<_>>())?;
            (format!("Event {event} of {session}"), Exhibit::of(ledger, vec![detail])?, None, citing)
        }
        Found::Erased(erased) => {
            let citing = citing(ledger, &Vec::from_iter(id.parse().ok()))?;
            (format!("Erased evidence {id}"), Exhibit::default(), Some(erased), citing)
        }
    };
    Ok(html(&EventPage { frame: site.frame("evidence"), name, exhibit, erased, citing }))
}

fn citing(ledger: &Ledger, receipts: &[EvidenceId]) -> Result<Vec<Verdict>> {
    Projection::open(ledger, |projection| {
        let mut ids = Vec::new();
        for receipt in receipts {
            ids.extend(
                projection
                    .newest(Key::Citing(*receipt))?
                    .into_iter()
                    .filter(|id| !ids.contains(id))
                    .collect::<Vec<_>>(),
            );
        }
        projection.verdicts(ids)
    })
}
