//! The form that puts a claim right, and the amendment that it comes to.

use std::sync::Arc;

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::changes::{changed_quote, changes};
use super::claim::Draft;
use super::docket::Likeness;
use super::fields::{Fields, html};
use super::messages::message;
use super::site::{Frame, Site};
use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::printable_lines;
use crate::claims::{Amendment, Briefing, ChangedQuote, ClaimState, ClaimStatus, Lines, Passage, Projection};
use crate::front::html::{History, Links, Reasons, brief, day_and_time, prose, words};
use crate::ledger::{Ids, Ledger};
use crate::record::{Claim, Instant};

const PATTERN_FIELDS: [&str; 3] = ["paths", "commands", "forbids"];

#[derive(Template)]
#[template(path = "amend.html")]
struct AmendPage<'a> {
    frame: Frame<'a>,
    links: &'a Links,
    briefing: &'a Briefing,
    status: &'a ClaimStatus,
    reasons: Reasons<'a>,
    changed_quotes: &'a [ChangedQuote],
    likeness: Option<Likeness>,
    draft: &'a Draft<'a>,
}

pub(super) fn show(site: &Arc<Site>, fields: &Fields) -> Result<Response> {
    page(site, Ids::of(&site.ledger()).claim(fields.text("id"))?, None)
}

pub(super) fn page(site: &Site, id: ClaimId, draft: Option<&Draft<'_>>) -> Result<Response> {
    if site.handle().is_err() {
        return Ok(Redirect::to(&format!("claim?id={id}")).into_response());
    }
    let (briefing, links) = (&Briefing::of(&site.ledger(), id)?, &Links::Pages);
    let status = &briefing.status;
    // A renewal cannot keep its last day.
    let expires_at = status.claim.expires_at.clone().filter(|_| !status.claim.is_expired(Instant::now()));
    let untouched =
        Draft { form: &as_it_is(&Claim { expires_at, ..status.claim.clone() }), refusal: None, warnings: &[] };
    let likeness = Projection::open(&site.ledger(), |projection| Likeness::of(&status.claim, projection))?;
    let (reasons, changed_quotes) = (Reasons::of(status, links), &ChangedQuote::list(&site.ledger(), status, None));
    let draft = draft.unwrap_or(&untouched);
    Ok(html(&AmendPage {
        frame: site.frame("queue"),
        links,
        briefing,
        status,
        reasons,
        changed_quotes,
        likeness,
        draft,
    }))
}

/// Only what the reviewer has changed. A browser respells line breaks and a day is not a time, so the rest is left out.
pub(super) fn amendment(ledger: &Ledger, id: ClaimId, form: &Fields) -> Result<Amendment> {
    let status = ledger.claim(id)?;
    let (was, mut amendment) = (as_it_is(&status.claim), Amendment::default());
    let changed = |name| (!form.all(name).eq(was.all(name))).then(|| form.text(name).to_owned());
    let lines = |text: &str| -> Vec<_> {
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
    };

    (amendment.title, amendment.statement, amendment.scope) =
        (changed("title"), changed("statement"), changed("scope"));
    [amendment.paths, amendment.commands, amendment.forbids] =
        PATTERN_FIELDS.map(|name| changed(name).as_deref().map(lines));
    amendment.everywhere = form.get("everywhere").is_some();
    amendment.always = changed("always").map(|ticked| !ticked.is_empty());
    amendment.expires_at = changed("expires").map(|day| (!day.is_empty()).then(|| format!("{day}T23:59:59Z")));
    let evidence = form.all("evidence").chain(form.text("more_evidence").split_whitespace());
    amendment.evidence = Some(evidence.map(|id| id.trim_matches(['`', ',']).into()).collect());

    let changed_quotes = ChangedQuote::list(ledger, &status, None);
    let mut quotes = lines(form.text("more_quotes")).iter().map(|lines| lines.parse()).collect::<Result<Vec<_>>>()?;
    for (number, quote) in (1..).zip(status.claim.quotes) {
        match form.text(&quote_field(number)) {
            "" | "keep" => amendment.kept_quotes.push(quote),
            "drop" => {}
            shown => quotes.push(lines_shown(&changed_quotes, number, shown)?),
        }
    }
    Ok(Amendment { quotes: Some(quotes), ..amendment })
}

/// The lines that were offered for a quote, if the file still has what the reviewer saw.
fn lines_shown(changed_quotes: &[ChangedQuote], number: usize, shown: &str) -> Result<Lines> {
    let changed = changed_quote(changed_quotes, number);
    let unchanged =
        changed.filter(|changed| changed.closest.as_ref().is_some_and(|passage| fingerprint(passage) == shown));
    let message = format!("the file of quote {number} has changed since it was shown; look at it again");
    unchanged.ok_or_else(|| Problem::new(Code::FileChanged, message))?.lines_now()
}

/// The form as a browser would send it back untouched.
fn as_it_is(claim: &Claim) -> Fields {
    let one_line = |text: &str| text.replace(['\r', '\n'], "");
    let expiry = claim.expires_at.as_ref().and_then(|expiry| day_and_time(expiry.instant()?));
    let fields = [
        ("title", one_line(&claim.title)),
        ("statement", claim.statement.replace("\r\n", "\n").replace('\r', "\n")),
        ("scope", one_line(&claim.scope)),
        ("always", if claim.always { "on" } else { "" }.into()),
        ("expires", expiry.unwrap_or_default().0),
    ];
    let evidence = claim.evidence_refs.iter().map(|id| ("evidence", id.to_string()));
    let patterns = PATTERN_FIELDS.into_iter().zip(claim.patterns().map(|(_, list)| list.join("\n")));
    Fields::new(fields.into_iter().chain(patterns).chain(evidence).map(|(name, value)| (name.into(), value)).collect())
}

fn quote_field(number: usize) -> String {
    format!("quote_{number}")
}

fn fingerprint(passage: &Passage) -> String {
    Digest::of(&[&passage.path, &passage.text]).to_string()
}

impl AmendPage<'_> {
    fn closest(&self, number: usize) -> Option<&Passage> {
        changed_quote(self.changed_quotes, number)?.closest.as_ref()
    }

    fn was_taken_back(&self) -> bool {
        [ClaimState::Rejected, ClaimState::NeedsRevision, ClaimState::Withdrawn, ClaimState::Superseded]
            .contains(&self.status.state)
    }

    /// A field of a form does not show them.
    fn has_hidden_characters(&self) -> bool {
        let claim @ Claim { title, statement, scope, .. } = &self.status.claim;
        let texts = [title, statement, scope].into_iter().map(String::as_str);
        texts.chain(claim.patterns().into_iter().flat_map(|(_, list)| list)).any(|text| printable_lines(text) != text)
    }
}
