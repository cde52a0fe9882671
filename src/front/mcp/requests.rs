//! The tools' arguments. An unknown one is refused, so that a misspelt filter cannot pass for no filter.

use std::num::NonZeroUsize;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::pages::FIRST_CLAIM;
use crate::base::canonical::ClaimId;
use crate::base::problem::{Problem, Result};
use crate::claims::Proposal;
use crate::ledger::Filter;

const DEFAULT_LIMIT: usize = 50;
const MAX_LIMIT: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("properties" = {}))]
pub struct NoArguments {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdRequest {
    /// The id.
    pub id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvidenceRequest {
    /// The session's id.
    session: Option<String>,
    /// The project's name or key.
    project: Option<String>,
    /// `tool_call`, `decision`, `annotation`, `contribution` or `state_change`.
    #[serde(rename = "type")]
    event_type: Option<String>,
    /// The id of the event's actor.
    actor: Option<String>,
    /// What TRACE recorded of a decision: `proposed`, `accepted`, `revised` or `rejected`.
    disposition: Option<String>,
    /// One of the event's tags.
    tag: Option<String>,
    /// From this ISO 8601 instant or UTC day, inclusive.
    since: Option<String>,
    /// Up to this ISO 8601 instant or UTC day, inclusive.
    until: Option<String>,
    /// Text anywhere in the event's payload, ignoring case.
    text: Option<String>,
    /// An evidence digest or an output hash.
    digest: Option<String>,
    /// The most rows in a page: 50 by default, up to 500. A page of long rows ends sooner.
    limit: Option<NonZeroUsize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalRequest {
    /// A short name, of at most 120 characters.
    title: String,
    /// What is claimed.
    statement: String,
    /// Where it applies. The default is this project.
    scope: Option<String>,
    /// The evidence that supports it, each as `evd_…`, `src_…` or `trace:SESSION#EVENT`. It is needed unless the project
    /// does without TRACE.
    evidence_refs: Option<Vec<String>>,
    /// When it stops holding: an ISO 8601 date and time with a zone.
    expires_at: Option<String>,
    /// The `clm_…` id of the earlier claim that this one reworks.
    revises: Option<String>,
    /// The files that it is about: up to 20 patterns as in `.gitignore`, from the project's folder.
    paths: Option<Vec<String>>,
    /// The shell commands that it is about: up to 20, each as its words, like `git push --tags`. `*` matches any characters.
    commands: Option<Vec<String>>,
    /// The same, for commands that no agent is ever to run.
    forbids: Option<Vec<String>>,
    /// True only for a rule that every agent needs at its start, whatever its task.
    always: Option<bool>,
    /// Up to 10 passages of tracked files that make it true, each `FILE:FROM-TO` or `FILE:LINE` from the project's folder.
    /// The claim leaves context when those lines change.
    quotes: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextRequest {
    /// Only the claims of this scope.
    pub scope: Option<String>,
    /// What you are about to do, in plain words. Only the claims that match it, or a file that it names, are given.
    pub task: Option<String>,
    /// The most claims in each list of a page: 50 by default, up to 500. A page of long claims ends sooner.
    limit: Option<NonZeroUsize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PageRequest {
    /// The size of a page: 50 by default, 500 at most.
    limit: Option<NonZeroUsize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl PageRequest {
    pub fn page(self) -> Result<(Option<ClaimId>, usize)> {
        Ok((parse(self.cursor)?, page_size(self.limit)))
    }
}

impl EvidenceRequest {
    pub fn into_filter(self) -> Result<(Filter, usize)> {
        let mut filter = Filter::default();
        (filter.session, filter.project, filter.actor) = (self.session, self.project, self.actor);
        (filter.tag, filter.text, filter.digest) = (self.tag, self.text, self.digest);
        (filter.event_type, filter.disposition) = (parse(self.event_type)?, parse(self.disposition)?);
        (filter.since, filter.until, filter.after) = (parse(self.since)?, parse(self.until)?, parse(self.cursor)?);
        Ok((filter, page_size(self.limit)))
    }
}

impl ProposalRequest {
    pub fn into_proposal(self, proposer: &str) -> Result<Proposal> {
        let mut proposal = Proposal::new(
            self.title,
            self.statement,
            self.scope.unwrap_or_default(),
            self.evidence_refs.unwrap_or_default(),
        );
        (proposal.proposer, proposal.expires_at) = (proposer.into(), self.expires_at);
        (proposal.commands, proposal.forbids) = (self.commands.unwrap_or_default(), self.forbids.unwrap_or_default());
        proposal.revises = parse(self.revises)?;
        (proposal.paths, proposal.always) = (self.paths.unwrap_or_default(), self.always.unwrap_or_default());
        proposal.quotes = self.quotes.iter().flatten().map(|lines| lines.parse()).collect::<Result<_>>()?;
        Ok(proposal)
    }
}

impl ContextRequest {
    /// The claim that the page follows, and the most items in each of its lists.
    pub fn page(&self) -> Result<(Option<ClaimId>, usize)> {
        Ok((parse(self.cursor.clone().filter(|cursor| cursor != FIRST_CLAIM))?, page_size(self.limit)))
    }

    pub fn is_for_first_page(&self) -> bool {
        self.cursor.is_none()
    }
}

fn page_size(limit: Option<NonZeroUsize>) -> usize {
    limit.map_or(DEFAULT_LIMIT, |limit| limit.get().min(MAX_LIMIT))
}

fn parse<T: FromStr<Err = Problem>>(text: Option<String>) -> Result<Option<T>> {
    text.map(|text| text.parse()).transpose()
}
