//! One self-contained HTML page. It is written as it is read, so that memory hardly follows the size of the ledger.

mod survey;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::rc::Rc;

use askama::Template;
use survey::{Session, Survey};

use super::html::{EventView, History, Links, Plot, Reasons, brief, prose, utc, words};
use crate::base::canonical::{Digest, EvidenceId};
use crate::base::problem::{Code, Problem, Result};
use crate::claims::{ClaimState, ClaimStatus, Docket};
use crate::ledger::{Access, EvidenceDetail, Filter, Head, Ledger, Store, list_evidence};
use crate::record::{Claim, Evidence, now_text};

/// With more records than this, each of several sessions starts folded.
const RECORDS_UNFOLDED: usize = 100;
/// A browser lays out each part of a long timeline only when it comes into view.
const RECORDS_PER_PART: usize = 250;
/// How many items of a list are shown before the rest are folded.
const ITEMS_UNFOLDED: usize = 6;
/// How many records are read under one lock.
const BATCH: usize = 256;

/// The evidence that meets a filter, and the claims that cite it, as an HTML page with no scripts and no requests.
pub struct Report {
    store: Rc<Store>,
    created_at: String,
    head: Head,
    policy_digest: Digest,
    conditions: Vec<(&'static str, String)>,
    claims: Vec<ClaimStatus>,
    survey: Survey,
    /// Of evidence that is not on the page, only the id is shown.
    links: Links,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    links: &'a Links,
    citing: HashMap<EvidenceId, Vec<&'a Claim>>,
    records: usize,
}

impl Report {
    /// Checks every record that the page will hold, and judges the claims now.
    pub fn of(ledger: &Ledger, filter: &Filter) -> Result<Self> {
        let store = Rc::new(ledger.open(Access::Read)?);
        let (head, claims, policy_digest) = store.snapshot(|store| {
            let docket = Docket::of(ledger, store)?;
            Ok((store.head()?, docket.statuses()?, docket.rules.policy_digest))
        })?;
        let search = &Filter { is_search: true, ..filter.clone() };
        let listed = list_evidence(Rc::clone(&store), head.size, search, ledger.project.environment.registry())?;
        let survey = Survey::of(listed.map(|evidence| EvidenceDetail::of(&store, evidence?)))?;

        let shown: HashSet<_> = survey.ids().collect();
        let is_in_vain = shown.is_empty() && *filter != Filter::default();
        ledger.warn(
            is_in_vain
                .then(|| Problem::new(Code::NothingFound, "no evidence meets the filters, so the report is empty")),
        );
        // With no filter, a claim is shown even if all of its evidence has been erased.
        let is_shown = |status: &ClaimStatus| {
            *filter == Filter::default() || status.claim.evidence_refs.iter().any(|id| shown.contains(id))
        };
        let claims: Vec<_> = claims.into_iter().filter(is_shown).collect();
        let links = Links::Within(shown, claims.iter().map(|status| status.claim.id).collect());
        let (created_at, conditions) = (now_text()?, filter.conditions());
        Ok(Self { store, created_at, head, policy_digest, conditions, claims, survey, links })
    }

    /// Writes the page. It reads the records again, and fails if one has been erased meanwhile.
    pub fn write_to(&self, mut out: impl Write) -> Result<()> {
        let mut citing = HashMap::<_, Vec<_>>::new();
        for ClaimStatus { claim, .. } in &self.claims {
            claim.evidence_refs.iter().for_each(|id| citing.entry(*id).or_default().push(claim));
        }
        let page = Page { report: self, links: &self.links, citing, records: self.survey.ids().count() };
        let mut text = Text { out: &mut out, failure: None };
        page.render_into(&mut text).map_err(|error| {
            let error = text.failure.unwrap_or_else(|| error.into_io_error());
            error.downcast().unwrap_or_else(|error| Problem::io("write", Path::new("the report"), &error))
        })
    }
}

/// Like askama's `write_into`, which would turn a failure to read the ledger into a bare formatting error.
struct Text<'a> {
    out: &'a mut dyn Write,
    failure: Option<io::Error>,
}

impl fmt::Write for Text<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.failure = self.out.write_all(text.as_bytes()).err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(fmt::Error))
    }
}

impl Page<'_> {
    fn waiting(&self) -> Vec<&ClaimStatus> {
        let of =
            |state| self.report.claims.iter().filter(move |status| status.state == state && status.stand_in.is_none());
        [ClaimState::Unresolved, ClaimState::NeedsReview, ClaimState::Blocked].into_iter().flat_map(of).collect()
    }

    /// A title, an explanation and the records for each kind of event that needs attention.
    fn lists(&self) -> [(&'static str, &'static str, &[EvidenceId]); 2] {
        let Survey { open_decisions, corrected, .. } = &self.report.survey;
        [
            ("Open decisions", "Proposed in TRACE, and not yet resolved.", open_decisions),
            ("Corrected evidence", "A later note says that this was wrong.", corrected),
        ]
    }

    /// Following a link unfolds a session for good. If that lay above the link, Back would land in the wrong place.
    fn starts_open(&self, session: &Session) -> bool {
        session.is_linked || self.report.survey.sessions.len() == 1 || self.records <= RECORDS_UNFOLDED
    }

    fn read(&self, ids: impl Iterator<Item = EvidenceId>) -> impl Iterator<Item = Result<Evidence>> {
        let mut ids = ids.peekable();
        let batches = std::iter::from_fn(move || {
            ids.peek()?;
            let read = |store: &Store| Ok(ids.by_ref().take(BATCH).map(|id| store.find(&id.to_string())).collect());
            Some(self.report.store.snapshot(read).unwrap_or_else(|problem| vec![Err(problem)]))
        });
        batches.flatten()
    }

    fn records(&self, ids: &[EvidenceId]) -> impl Iterator<Item = Result<Evidence>> {
        self.read(ids.iter().copied())
    }

    fn plot(&self, chain: &[EvidenceId]) -> Result<Option<Plot<'_>>> {
        Ok(Plot::new(self.records(chain).collect::<Result<_>>()?, self.links))
    }

    fn events<'a>(&'a self, session: &'a Session) -> impl Iterator<Item = Result<EventView<'a>>> {
        self.read(session.records.iter().map(|(_, id)| *id)).map(|evidence| {
            let (detail, newest) = (EvidenceDetail::of(&self.report.store, evidence?)?, &self.report.survey.newest);
            let cited_by = self.citing.get(&detail.evidence.id()).map_or(&[][..], Vec::as_slice);
            let mut event = EventView::new(detail, self.links, |event| newest.get(&event).copied());
            (event.known_day, event.cited_by) = (&session.first_day, cited_by);
            Ok(event)
        })
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report").field("created_at", &self.created_at).finish_non_exhaustive()
    }
}
