//! One claim, with all that a decision on it needs.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::response::Response;

use super::changes::{changed_quote, changes, revised_fields};
use super::docket::{Likeness, Turn};
use super::evidence::Exhibit;
use super::fields::{Fields, html};
use super::messages::{message, passed};
use super::site::{Frame, Site};
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Problem, Result};
use crate::claims::{Briefing, ChangedQuote, ClaimState, ClaimStatus, ErasedClaim, Key, Projection};
use crate::front::html::{History, Links, Prose, Reasons, brief, prose, utc, words};
use crate::ledger::Ids;
use crate::record::Claim;

/// What the reviewer filled in, and why it came back.
pub(super) struct Draft<'a> {
    pub(super) form: &'a Fields,
    pub(super) refusal: Option<&'a Problem>,
    pub(super) warnings: &'a [Problem],
}

#[derive(Template)]
#[template(path = "claim.html")]
struct ClaimPage<'a> {
    frame: Frame<'a>,
    links: &'a Links,
    briefing: &'a Briefing,
    status: &'a ClaimStatus,
    reasons: Reasons<'a>,
    exhibit: Exhibit,
    changed_quotes: Vec<ChangedQuote>,
    turn: Turn,
    likeness: Option<Likeness>,
    /// The admitted claims that could take this one's place, the newest first.
    successors: Vec<Claim>,
    draft: &'a Draft<'a>,
}

#[derive(Template)]
#[template(path = "erased.html")]
struct ErasedPage<'a> {
    frame: Frame<'a>,
    claim: ErasedClaim,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    let id = Ids::of(&site.ledger()).claim(fields.text("id"))?;
    match ErasedClaim::find(&site.ledger(), id)? {
        Some(claim) => Ok(html(&ErasedPage { frame: site.frame("queue"), claim })),
        None => page(site, id, &Draft { form: &Fields::default(), refusal: None, warnings: &[] }),
    }
}

pub(super) fn page(site: &Site, id: ClaimId, draft: &Draft<'_>) -> Result<Response> {
    let (briefing, links) = (&Briefing::of(&site.ledger(), id)?, &Links::Pages);
    let status = &briefing.status;
    let (turn, likeness, successors) = Projection::open(&site.ledger(), |projection| {
        let likeness = if status.state.awaits_decision() { Likeness::of(&status.claim, projection)? } else { None };
        let in_scope =
            if was_admitted(status.state) { projection.newest(Key::Scope(&status.claim.scope))? } else { Vec::new() };
        let others = projection.verdicts(in_scope.into_iter().filter(|other| *other != id))?;
        Ok((Turn::of(id, projection)?, likeness, others.iter().filter_map(|other| other.admitted().cloned()).collect()))
    })?;
    let cited = status.evidence.iter().filter_map(|citation| citation.detail.clone());
    let (frame, exhibit) = (site.frame("queue"), Exhibit::of(&site.ledger(), cited.collect())?);
    let (reasons, changed_quotes) = (Reasons::of(status, links), ChangedQuote::list(&site.ledger(), status, None));
    Ok(html(&ClaimPage {
        frame,
        links,
        briefing,
        status,
        reasons,
        exhibit,
        changed_quotes,
        turn,
        likeness,
        successors,
        draft,
    }))
}

fn was_admitted(state: ClaimState) -> bool {
    [ClaimState::Admitted, ClaimState::Unresolved].contains(&state)
}

impl ClaimPage<'_> {
    fn awaits_decision(&self) -> bool {
        self.status.state.awaits_decision()
    }

    fn was_admitted(&self) -> bool {
        was_admitted(self.status.state)
    }

    fn can_act(&self) -> bool {
        self.frame.handle.is_ok() && (self.awaits_decision() || self.was_admitted())
    }

    fn can_amend(&self) -> bool {
        self.frame.handle.is_ok() && self.briefing.can_be_amended
    }

    fn title(&self, id: ClaimId) -> String {
        let version = self.briefing.versions.iter().find(|version| version.id == id && !version.title.is_empty());
        version.map_or_else(|| id.to_string(), |version| version.title.clone())
    }
}

/// The later records that a claim can be admitted in spite of, each once.
pub(super) fn boxes_to_tick(reasons: &Reasons<'_>) -> BTreeMap<EvidenceId, Prose<'static>> {
    let all = reasons.overtaking.iter();
    all.map(|later| (later.by, later.evidence.map_or_else(|| prose(format_args!("{}, erased", later.by)), brief)))
        .collect()
}
