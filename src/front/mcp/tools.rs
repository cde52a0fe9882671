//! What each tool does. These functions may block: each call has a thread of its own.

use std::path::PathBuf;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use serde_json::{Value, json};

use super::answer::{Failure, answer, describe_import};
use super::pages::{SUMMARY_CHARS, context_page, for_agent, list_page, shorten};
use super::requests::{ContextRequest, EvidenceRequest, IdRequest, NoArguments, PageRequest, ProposalRequest};
use crate::agents::{Chores, Deliveries, SessionId};
use crate::base::problem::{Code, Problem};
use crate::claims::{Agent, ClaimState, ContextQuery};
use crate::evidence::import::Import;
use crate::ledger::{Found, Ledger};

/// What is fixed at launch, and no argument can change.
pub struct Tools {
    pub ledger: Ledger,
    pub proposer: String,
    pub chores: Chores,
    pub session: SessionId,
    /// What the agent may import, and from where.
    pub import: Option<(Import, Vec<PathBuf>)>,
}

#[tool_router(vis = "pub")]
impl Tools {
    /// Lists imported evidence, oldest first, with long texts cut short. Filters combine. Pass
    /// `next_cursor` back as `cursor` for the next page.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_list_evidence(&self, Parameters(request): Parameters<EvidenceRequest>) -> CallToolResult {
        answer(|| {
            let (filter, limit) = request.into_filter()?;
            let mut warnings = self.chores.import();
            warnings.extend(self.ledger.warning_if_missing());
            let rows = crate::ledger::list_details(&self.ledger.afresh(), &filter)?
                .map(|detail| Ok(shorten(json!(detail?.row()), SUMMARY_CHARS)));
            Ok(list_page("evidence", rows, limit, &warnings)?)
        })
    }

    /// Gets one piece of evidence by `evd_…`, `src_…` or `trace:SESSION#EVENT`. `later` lists what has since resolved,
    /// revised, corrected or retried it: a claim must cite any resolution, revision or correction too.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_evidence(&self, Parameters(request): Parameters<IdRequest>) -> CallToolResult {
        let warnings = self.chores.import();
        answer(|| Ok(warned(json!(Found::in_ledger(&self.ledger.afresh(), &request.id)?), warnings)))
    }

    /// Proposes a claim for a human to review. This admits nothing. A claim is worth their time if it is one lasting fact
    /// that later agents need, with the files or commands that it is about (`paths`, `commands`, `forbids`) and the lines that make it true (`quotes`).
    /// Proposing the same claim again is harmless. To answer a request for changes, or to replace a claim, give `revises`.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    fn proofpress_propose_claim(&self, Parameters(request): Parameters<ProposalRequest>) -> CallToolResult {
        let warning = self.chores.catch_up();
        answer(|| {
            let mut proposed = self.ledger.propose(request.into_proposal(&self.proposer)?)?;
            proposed.warnings = proposed.warnings.into_iter().map(for_agent).collect();
            let mut proposed = json!(proposed);
            proposed["ok"] = true.into();
            Ok(warned(proposed, warning))
        })
    }

    /// Gets a claim by its `clm_…` id, with its state, checks, evidence and history. The text and history of another
    /// proposer's claim are withheld until it is admitted. If you find a claim wrong, log a TRACE correction that says why,
    /// with its `dispute_with` in `corrects_event_ids`. If that is null, propose a claim that `revises` it.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_claim(&self, Parameters(request): Parameters<IdRequest>) -> CallToolResult {
        let warning = self.chores.catch_up();
        answer(|| {
            let (ledger, id) = (&self.ledger.afresh(), request.id.parse()?);
            let claim = Agent::new(ledger, &self.proposer).claim(id)?;
            if claim.state == ClaimState::Admitted {
                Deliveries(ledger).note_served(&self.session, &[id]);
            }
            Ok(warned(json!(claim), warning))
        })
    }

    /// Lists the claims that you proposed, oldest first, each with its state and its reviewers' notes. Pass `next_cursor`
    /// back as `cursor` for the next page.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_list_claims(&self, Parameters(request): Parameters<PageRequest>) -> CallToolResult {
        let warning = self.chores.catch_up();
        answer(|| {
            let ((after, limit), claims) =
                (request.page()?, Agent::new(&self.ledger.afresh(), &self.proposer).own_claims()?);
            let start = after.map_or(Some(0), |after| Some(claims.iter().position(|own| own.row.id == after)? + 1));
            let start = start.ok_or_else(|| {
                Failure::new(Code::UnknownId, "the cursor is not one of this list; start again without it")
            })?;
            Ok(list_page("claims", claims[start..].iter().map(|own| Ok(json!(own))), limit, &warning)?)
        })
    }

    /// Gets the claims that you may rely on: a human admitted each, and its checks hold now. Give `task` to get only
    /// those that bear on it, the most relevant first. Without it you get all, and `blocked` has the ids of the others.
    /// Stop relying on any that is under `withdrawn`. For more, pass `next_cursor` back as `cursor`.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_context(&self, Parameters(request): Parameters<ContextRequest>) -> CallToolResult {
        let warning = self.chores.catch_up();
        answer(|| {
            let (after, limit) = request.page()?;
            // A page ends once either list is full, so this many claims fill it and show whether there are more.
            let query = ContextQuery::new()
                .scope(request.scope.as_deref())
                .task(request.task.as_deref())
                .only_matching(true)
                .window(after, 2 * limit + 1);
            let mut context = query.run(&self.ledger.afresh())?;
            context.warnings = context.warnings.into_iter().chain(warning).map(for_agent).collect();
            let page = context_page(&context, limit, request.is_for_first_page());
            let shown = page["governed_context"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|claim| claim["id"].as_str()?.parse().ok());
            Deliveries(&self.ledger).note_served(&self.session, &shown.collect::<Vec<_>>());
            Ok(page)
        })
    }

    /// Imports what is new in the folder of TRACE sessions that this server was started with, so that it can be cited.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    fn proofpress_import_sessions(&self, _: Parameters<NoArguments>) -> CallToolResult {
        answer(|| {
            let (import, folders) = self
                .import
                .as_ref()
                .ok_or_else(|| Failure::new(Code::NoSessions, "there is no folder to import from"))?;
            let ledger = &self.ledger.afresh();
            match crate::agents::sending_disputes(ledger, || import.run(ledger, folders)).0 {
                Ok(report) => describe_import(&report, None),
                Err(stopped) => describe_import(&stopped.report, Some(&stopped.cause)),
            }
        })
    }
}

fn warned(mut answer: Value, warnings: impl IntoIterator<Item = Problem>) -> Value {
    for warning in warnings.into_iter().map(for_agent) {
        match answer["warnings"].as_array_mut() {
            Some(earlier) if earlier.iter().any(|known| known["code"] == json!(warning.code)) => {}
            Some(earlier) => earlier.push(json!(warning)),
            None => answer["warnings"] = json!([warning]),
        }
    }
    answer
}
