//! Searching evidence, and showing it whole.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::routes::{Fields, Frame, html};
use super::{PAGE_ITEMS, Site};
use crate::html::{Chains, EventView, Links, Plot, brief, prose, words};
use crate::ledger::{Access, EvidenceDetail, Filter, Found, Ids, Ledger};
use crate::problem::Result;
use crate::record::{Erased, EventKind};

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
    more: Option<String>,
}

#[derive(Template)]
#[template(path = "event_page.html")]
struct EventPage<'a> {
    frame: Frame<'a>,
    exhibit: Exhibit,
    erased: Option<Erased>,
}

impl Exhibit {
    pub(super) fn of(ledger: &Ledger, mut details: Vec<EvidenceDetail>) -> Result<Self> {
        details.sort_by_cached_key(|detail| {
            (detail.evidence.identity().0.to_owned(), crate::html::instant(&detail.evidence))
        });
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
    let text = fields.get("text").map(str::trim);
    let is_id = |text: &&str| ["evd_", "src_", "trace:"].iter().any(|start| text.starts_with(start));
    if let Some(id) = text.filter(is_id).and_then(|id| Ids::of(&site.ledger).evidence(id).ok()) {
        return Ok(Redirect::to(&format!("event?id={id}")).into_response());
    }
    let filter = Filter {
        text: text.map(Into::into),
        session: fields.get("session").map(Into::into),
        event_type: fields.get("type").map(str::parse).transpose()?,
        after: fields.get("after").map(str::parse).transpose()?,
        limit: Some(PAGE_ITEMS + 1),
        ..Filter::default()
    };
    let mut found = EvidenceDetail::list(&site.ledger, &filter)?.collect::<Result<Vec<_>>>()?;
    let more = (found.len() > PAGE_ITEMS).then(|| fields.with("after", found[PAGE_ITEMS - 1].evidence.id()));
    found.truncate(PAGE_ITEMS);
    Ok(html(&SearchPage { frame: site.frame("evidence", fields), fields, found, more }))
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let (exhibit, erased) = match Found::in_ledger(&site.ledger, fields.text("id"))? {
        Found::Held(detail) => (Exhibit::of(&site.ledger, vec![detail])?, None),
        Found::Erased(erased) => (Exhibit::default(), Some(erased)),
    };
    Ok(html(&EventPage { frame: site.frame("evidence", fields), exhibit, erased }))
}
