//! Claims as text.

use super::evidence::disposition_words;
use super::layout::{Page, clip, count};
use super::reviewer::WithState;
use crate::claims::{
    Briefing, ChangedQuote, Citation, ClaimRow, ClaimState, Context, EarlierClaim, Omitted, Passage, Reviewed,
    SimilarClaim,
};
use crate::record::{Claim, ReviewDecision};

pub fn describe_claims(page: &mut Page, claims: &[ClaimRow]) {
    let is_wide = page.width >= 100;
    page.clipped(claims.iter().map(|row| {
        let mut cells = vec![row.id.to_string(), row.state.to_string(), row.age(), clip(&row.proposer, 16)];
        cells.extend(is_wide.then(|| clip(&row.scope, 20)));
        cells.push(row.duplicate_of.map(|first| format!("(repeats {first}) ")).unwrap_or_default() + &row.title);
        cells
    }));
    page.gap();
    page.line(match claims {
        [] => "No claims match. `proofpress propose` makes one.".into(),
        _ => format!("{}. See one with `proofpress claims show CLAIM`.", count(claims.len(), "claim")),
    });
}

pub fn describe_claim(
    page: &mut Page,
    Briefing { status, earlier, similar, repeats, versions, would_supersede, warnings, .. }: &Briefing,
    changed: &[ChangedQuote],
) {
    page.heading(format_args!("{}  {}", status.claim.id, status.state));
    let repeats = repeats.map(|other| ["repeats".into(), format!("{}, which is {}", other.id, other.state)]);
    page.labelled(claim_rows(&status.claim).into_iter().chain(repeats));
    page.wrapped(warnings.iter().map(|warning| [format!("Note: {}.", warning.message)]));
    if let Some(newest) = status.stands_in_for {
        page.line(format_args!("  It stands in for {newest}, whose code this work tree lacks."));
    }
    if let Some(earlier) = status.stand_in {
        page.line(format_args!("  This work tree has the code of {earlier}, which stands in for it here."));
    }
    for ChangedQuote { number, quote, closest, .. } in changed {
        page.heading(format_args!("Quote {number} has changed"));
        let now = match closest {
            Some(Passage { path, first, last, text }) => {
                vec![["closest now".into(), format!("{path}:{first}-{last}\n{text}")]]
            }
            None => vec![["now".into(), "the file is gone, is not tracked by Git, or has nothing like it".into()]],
        };
        page.labelled([["quoted".into(), quote.text.clone()]].into_iter().chain(now));
    }
    if let Some(EarlierClaim { id, claim, state, notes, changed, .. }) = earlier {
        page.heading(format_args!("Revises {id}  {state}"));
        let said = notes.iter().map(|said| [format!("{} said", clip(&said.reviewer, 20)), said.note.clone()]);
        page.labelled(said.chain(claim.iter().flat_map(|was| changed.iter().map(|key| former_row(was, key)))));
    }
    if versions.len() > usize::from(earlier.is_some()) + 1 {
        page.heading("Versions");
        page.clipped(
            versions.iter().map(|version| [version.id.to_string(), version.state.to_string(), version.title.clone()]),
        );
    }
    if !would_supersede.is_empty() {
        page.line(format_args!("  Admitting it supersedes {}.", listed(would_supersede)));
    }
    if !status.to_override.is_empty() {
        page.heading("Admitting it overrides");
        page.labelled(status.to_override.iter().map(|act| [act.claim.to_string(), act.summary.clone()]));
    }
    page.heading("Evidence");
    if status.evidence.is_empty() {
        page.line("  It cites no evidence, and rests on its quotes or on its reviewer's word.");
    }
    page.labelled(status.evidence.iter().flat_map(citation_rows));
    page.heading("Checks");
    page.wrapped(status.checks.in_use().map(|(check, failure)| {
        [
            check.to_string(),
            failure.map_or_else(|| "holds".into(), |failure| format!("FAILS: {}", failure.with_advice())),
        ]
    }));
    describe_similar(page, similar);
    page.heading("History");
    page.labelled(status.history.iter().map(|entry| [format!("{:.19}Z", entry.acted_at()), entry.to_string()]));
    // A failing check has already said what to do.
    if let Some(action) = &status.required_action
        && (status.state == ClaimState::Superseded || status.checks.failures.is_empty())
    {
        page.heading("Next");
        page.wrapped([[action]]);
        if [ClaimState::NeedsReview, ClaimState::Unresolved].contains(&status.state) {
            page.line(format_args!("  proofpress review {} --admit", status.claim.id));
        }
    }
}

pub fn describe_similar(page: &mut Page, similar: &[SimilarClaim]) {
    if !similar.is_empty() {
        page.heading("Admitted claims with like words");
        page.labelled(
            similar
                .iter()
                .map(|other| [other.id.to_string(), format!("{}\n{}", other.title, clip(&other.statement, 200))]),
        );
    }
}

pub fn describe_reviews(page: &mut Page, reviews: &[WithState<&Reviewed>], decision: ReviewDecision) {
    for reviewed in reviews {
        let Reviewed { result, superseded, .. } = reviewed.answer;
        page.line(format_args!("{} is {result}.", result.claim_id()));
        for old in superseded {
            page.line(format_args!("It supersedes {old}."));
        }
        if decision == ReviewDecision::Admit {
            reviewed.describe_admission(page, result.claim_id());
        }
    }
}

fn former_row(was: &Claim, key: &str) -> [String; 2] {
    let (label, text) = match key {
        "title" => ("title was", was.title.clone()),
        "statement" => ("statement was", was.statement.clone()),
        "scope" => ("scope was", was.scope.clone()),
        "evidence_refs" => ("evidence was", listed(&was.evidence_refs)),
        "paths" => ("paths were", listed(&was.paths)),
        "commands" => ("commands were", listed(&was.commands)),
        "forbids" => ("forbids were", listed(&was.forbids)),
        "always" => ("always was", was.always.to_string()),
        "quotes" => ("quotes were of", listed(was.quotes.iter().map(|quote| &quote.path))),
        _ => ("expiry was", listed(&was.expires_at)),
    };
    [label.into(), text]
}

pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items = items.into_iter().map(|item| item.to_string());
    items.reduce(|all, item| all + ", " + &item).unwrap_or_else(|| "none".into())
}

pub fn describe_context(page: &mut Page, context: &Context) {
    if context.governed_context.is_empty() && context.omitted.governed_context == 0 {
        page.line("No claim is admitted.");
    }
    for governed in &context.governed_context {
        page.heading(format_args!("{}  admitted", governed.claim.id));
        let evidence = governed.claim.evidence_refs.iter().map(|id| ["evidence".into(), id.to_string()]);
        page.labelled(claim_rows(&governed.claim).into_iter().chain(evidence));
    }
    if !context.withdrawn.is_empty() {
        page.heading("Withdrawn");
        page.labelled(
            context.withdrawn.iter().map(|claim| [claim.id.to_string(), format!("{}\n{}", claim.title, claim.note)]),
        );
    }
    if !context.blocked.is_empty() {
        page.heading("Withheld");
        page.labelled(
            context
                .blocked
                .iter()
                .map(|claim| [claim.id.to_string(), format!("{}: {}", claim.reason, claim.required_action)]),
        );
    }
    if context.omitted != Omitted::default() {
        page.gap();
        page.line(context.omitted);
    }
}

pub fn claim_rows(claim: &Claim) -> Vec<[String; 2]> {
    [vec![["title".into(), claim.title.clone()]], claim.particulars()].concat()
}

pub fn citation_rows(citation: &Citation) -> Vec<[String; 2]> {
    let Some(detail) = &citation.detail else {
        let fate =
            citation.erased.as_ref().map_or("ALTERED: it does not hash to what it states".into(), ToString::to_string);
        return vec![[citation.id.to_string(), fate]];
    };
    let summary = detail.evidence.summary();
    let mut rows = vec![[citation.id.to_string(), format!("{}: {}", summary.event_type, summary.summary)]];
    let mut add = |label: &str, text: String| rows.push([format!("  {label}"), text]);
    for (key, text) in detail.evidence.fields() {
        if ["rationale", "revision_note", "warnings"].contains(&key.as_str()) {
            add(&key.replace('_', " "), text);
        }
    }
    if let Some(confidence) = detail.evidence.confidence() {
        add("interval", confidence.to_string());
    }
    if let Some(disposition) = detail.evidence.disposition() {
        add("disposition", disposition_words(disposition));
    }
    for later in &detail.later {
        add("later", format!("{} by {}: {}", later.relation, later.evidence.id(), later.evidence.summary().summary));
    }
    for later in &detail.erased_later {
        add("later", format!("{} by {}, since erased", later.relation, later.evidence));
    }
    rows
}
