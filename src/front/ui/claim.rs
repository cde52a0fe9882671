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
use crate::agents::Deliveries;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::{Problem, Result};
use crate::claims::{Briefing, ChangedQuote, ClaimState, ClaimStatus, ErasedClaim, Key, Projection};
use crate::front::html::{History, Links, Prose, Reasons, brief, prose, utc, words};
use crate::ledger::{Ids, Ledger};
use crate::record::{Claim, Instant};

/// How many claims of its scope are offered in a claim's place.
const SUCCESSORS_OFFERED: usize = 200;
const SESSIONS_UNFOLDED: usize = 5;

/// The sessions that were given a claim, each with the last time.
#[derive(Template)]
#[template(path = "sessions.html")]
pub(super) struct Sessions(Vec<(String, Instant)>);

impl Sessions {
    pub(super) fn given(claim: ClaimId, ledger: &Ledger) -> Result<Self> {
        Deliveries(ledger).sessions_with(claim).map(Self)
    }
}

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
    sessions: Sessions,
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
    if let Some(claim) = ErasedClaim::find(&site.ledger(), id)? {
        return Ok(html(&ErasedPage { frame: site.frame("queue"), claim }));
    }
    // A link must not be able to fill in a note.
    let form = &Fields::new(vec![("from".into(), fields.text("from").into())]);
    page(site, id, &Draft { form, refusal: None, warnings: &[] })
}

pub(super) fn page(site: &Site, id: ClaimId, draft: &Draft<'_>) -> Result<Response> {
    let (mut briefing, links) = (Briefing::of(&site.ledger(), id)?, &Links::Pages);
    let status = &briefing.status;
    let (turn, likeness, successors) = Projection::open(&site.ledger(), |projection| {
        let could_come_in = status.state != ClaimState::Admitted && briefing.can_be_amended;
        let likeness = if could_come_in { Likeness::of(&status.claim, projection)? } else { None };
        let can_give_way = was_admitted(status.state) && status.stands_in_for.is_none();
        let in_scope = if can_give_way { projection.newest(Key::Scope(&status.claim.scope))? } else { Vec::new() };
        let others = projection.verdicts(in_scope.into_iter().filter(|other| *other != id).take(SUCCESSORS_OFFERED))?;
        Ok((Turn::of(id, projection)?, likeness, others.iter().filter_map(|other| other.admitted().cloned()).collect()))
    })?;
    briefing.similar.retain(|similar| likeness.as_ref().is_none_or(|like| like.other.id != similar.id));
    let cited = status.evidence.iter().filter_map(|citation| citation.detail.clone());
    let (frame, exhibit) = (site.frame("queue"), Exhibit::of(&site.ledger(), cited.collect())?);
    let (reasons, changed_quotes) = (Reasons::of(status, links), ChangedQuote::list(&site.ledger(), status, None));
    Ok(html(&ClaimPage {
        frame,
        links,
        briefing: &briefing,
        sessions: Sessions::given(id, &site.ledger())?,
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

    /// Later evidence can be passed over, and no other failure can.
    fn can_admit(&self) -> bool {
        self.awaits_decision() && self.reasons.findings().next().is_none()
    }

    fn needs_new_quote(&self) -> bool {
        self.status.state == ClaimState::Unresolved && self.status.stand_in.is_none() && !self.changed_quotes.is_empty()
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
