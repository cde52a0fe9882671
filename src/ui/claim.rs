//! One claim, with all that a decision on it needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::acts::Draft;
use super::evidence::Exhibit;
use super::routes::{Fields, Frame, html};
use super::{Site, queue};
use crate::canonical::{ClaimId, EvidenceId};
use crate::claims::{Briefing, ClaimRow, ClaimState, ClaimStatus, ErasedClaim};
use crate::html::{Links, Prose, brief, prose, words};
use crate::ledger::Ids;
use crate::problem::{Problem, Result};
use crate::record::Relation;

/// Where a message names a flag, the page has a field.
const FIELDS_FOR_FLAGS: [(&str, &str); 2] =
    [("with --note", "in the note"), ("with --despite", "by ticking what you have taken into account")];

#[derive(Template)]
#[template(path = "claim.html")]
struct ClaimPage<'a> {
    frame: Frame<'a>,
    links: &'a Links,
    briefing: &'a Briefing,
    status: &'a ClaimStatus,
    exhibit: Exhibit,
    rows: &'a [ClaimRow],
    draft: &'a Draft,
    refusal: Option<&'a Problem>,
}

#[derive(Template)]
#[template(path = "erased.html")]
struct ErasedPage<'a> {
    frame: Frame<'a>,
    claim: ErasedClaim,
}

/// A refusal on a claim that cannot be shown any more. The note must still not be lost.
#[derive(Template)]
#[template(path = "refused.html")]
struct RefusedPage<'a> {
    frame: Frame<'a>,
    message: &'a str,
    note: &'a str,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let id = Ids::of(&site.ledger).claim(fields.text("id"))?;
    match ErasedClaim::find(&site.ledger, id)? {
        Some(claim) => Ok(html(&ErasedPage { frame: site.frame("queue", fields), claim })),
        None => page(site, fields, id, &Draft::default(), None),
    }
}

pub(super) fn refused(site: &Site, fields: &Fields, id: ClaimId, draft: &Draft, refusal: &Problem) -> Response {
    page(site, fields, id, draft, Some(refusal)).unwrap_or_else(|_| {
        html(&RefusedPage { frame: site.frame("queue", fields), message: &refusal.message, note: &draft.note })
    })
}

fn page(site: &Site, fields: &Fields, id: ClaimId, draft: &Draft, refusal: Option<&Problem>) -> Result<Response> {
    let (briefing, rows) = &(Briefing::of(&site.ledger, id)?, ClaimRow::list(&site.ledger, None)?);
    let cited = briefing.status.evidence.iter().filter_map(|citation| citation.detail.clone());
    let (frame, exhibit) = (site.frame("queue", fields), Exhibit::of(&site.ledger, cited.collect())?);
    Ok(html(&ClaimPage {
        frame,
        links: &Links::Pages,
        briefing,
        status: &briefing.status,
        exhibit,
        rows,
        draft,
        refusal,
    }))
}

impl ClaimPage<'_> {
    fn queued(&self) -> usize {
        self.rows.iter().filter(|row| queue::is_queued(row.state)).count()
    }

    fn next(&self) -> Option<ClaimId> {
        queue::after(self.rows, self.status.claim.id)
    }

    fn explained(&self, message: &str) -> Prose<'_> {
        self.links
            .linked(FIELDS_FOR_FLAGS.iter().fold(message.to_owned(), |text, (flag, field)| text.replace(flag, field)))
    }

    fn failed_checks(&self) -> usize {
        self.status.checks.iter().filter(|check| check.failure.is_some()).count()
    }

    fn awaits_decision(&self) -> bool {
        queue::is_queued(self.status.state) || self.status.state == ClaimState::Blocked
    }

    fn was_admitted(&self) -> bool {
        [ClaimState::Admitted, ClaimState::Unresolved].contains(&self.status.state)
    }

    fn can_act(&self) -> bool {
        self.frame.handle.is_ok() && (self.awaits_decision() || self.was_admitted())
    }

    /// The admitted claims that could take this one's place.
    fn successors(&self) -> Vec<&ClaimRow> {
        let claim = &self.status.claim;
        self.rows
            .iter()
            .filter(|row| row.state == ClaimState::Admitted && row.scope == claim.scope && row.id != claim.id)
            .collect()
    }

    /// The later records that the claim could be admitted in spite of.
    fn overtaking(&self) -> BTreeMap<EvidenceId, Prose<'_>> {
        let (checks, mut records) = (&self.status.checks, BTreeMap::new());
        if !self.awaits_decision()
            || checks.iter().all(|check| check.name != "evidence_current" || check.failure.is_none())
        {
            return records;
        }
        let cited: BTreeSet<_> = self.status.claim.evidence_refs.iter().collect();
        for detail in self.status.evidence.iter().filter_map(|citation| citation.detail.as_ref()) {
            let later = detail
                .later
                .iter()
                .filter(|later| later.relation != Relation::Retried && !cited.contains(&later.evidence.id()));
            records.extend(later.map(|later| (later.evidence.id(), brief(&later.evidence))));
            records.extend(
                detail
                    .erased_later
                    .iter()
                    .map(|later| (later.evidence, prose(format_args!("{}, erased", later.evidence)))),
            );
        }
        records
    }
}
