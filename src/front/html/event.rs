//! One event, as an item of a timeline.

use askama::Template;

use super::{Links, brief, day_and_time, instant, prose, words};
use crate::base::canonical::{EvidenceId, SourceId};
use crate::ledger::EvidenceDetail;
use crate::record::link::{LINK_FIELDS, event_in_uri, linked_event};
use crate::record::{Claim, EvidenceSummary, source_id};

/// Fields that have a place of their own on the page.
const SET_APART: &[&str] = &[
    "actor",
    "content",
    "description",
    "disposition",
    "name",
    "project",
    "project_key",
    "server",
    "status",
    "timestamp",
    "trace_version",
];
const PROSE: &[&str] = &["rationale", "revision_note", "warnings"];

#[derive(Template)]
#[template(path = "event.html")]
pub(crate) struct EventView<'a> {
    detail: EvidenceDetail,
    links: &'a Links,
    pub(crate) summary: EvidenceSummary,
    time: Option<(String, String)>,
    /// Labelled paragraphs.
    notes: Vec<(String, String)>,
    /// Labelled short values.
    facts: Vec<(String, String)>,
    references: Vec<Reference>,
    /// The day that the page has already named.
    pub(crate) known_day: &'a str,
    pub(crate) cited_by: &'a [&'a Claim],
}

/// What the event says of another.
struct Reference {
    label: String,
    text: String,
    /// `None` for an event that cannot be shown, or an outside URI.
    target: Option<String>,
}

impl<'a> EventView<'a> {
    /// `newest` finds the newest record of an event.
    pub(crate) fn new(
        detail: EvidenceDetail,
        links: &'a Links,
        newest: impl Fn(SourceId) -> Option<EvidenceId>,
    ) -> Self {
        let (evidence, (session, _)) = (&detail.evidence, detail.evidence.identity());
        let (mut notes, mut facts, mut references) = (Vec::new(), Vec::new(), Vec::new());
        for (key, text) in evidence.fields().into_iter().filter(|(key, _)| !SET_APART.contains(&key.as_str())) {
            if LINK_FIELDS.iter().any(|(link, _)| *link == key) {
                let own = linked_event(session, &text);
                let named = own.map(|event| (session, event)).or_else(|| event_in_uri(&text));
                references.push(Reference {
                    label: words(key.trim_end_matches("_event_id")),
                    text: own.unwrap_or(&text).into(),
                    target: named
                        .and_then(|(session, event)| links.evidence(newest(source_id(session, event, false))?)),
                });
            } else {
                if PROSE.contains(&key.as_str()) { &mut notes } else { &mut facts }.push((words(key), text));
            }
        }
        let (summary, time) = (evidence.summary(), instant(evidence).and_then(day_and_time));
        Self { detail, links, summary, time, notes, facts, references, known_day: "", cited_by: &[] }
    }
}
