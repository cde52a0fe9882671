//! What each tool does. These functions may block: each call has a thread of its own.

use std::path::PathBuf;

use proofpress::{Agent, Code, ContextQuery, EvidenceDetail, Found, Import, Ledger};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use serde_json::json;

use super::answer::{Failure, answer, describe_import};
use super::pages::{SUMMARY_CHARS, context_page, list_page, shorten};
use super::requests::{ContextRequest, EvidenceRequest, IdRequest, NoArguments, PageRequest, ProposalRequest};

/// What is fixed at launch, and no argument can change.
pub struct Tools {
    pub ledger: Ledger,
    pub proposer: String,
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
            let rows = EvidenceDetail::list(&self.ledger, &filter)?
                .map(|detail| Ok(shorten(json!(detail?.row()), SUMMARY_CHARS)));
            let mut page = list_page("evidence", rows, limit)?;
            page["warnings"] = json!(Vec::from_iter(self.ledger.warning_if_missing()));
            Ok(page)
        })
    }

    /// Gets one piece of evidence by `evd_…`, `src_…` or `trace:SESSION#EVENT`. `later` lists what has since resolved,
    /// revised, corrected or retried it: a claim must cite any resolution, revision or correction too.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_evidence(&self, Parameters(request): Parameters<IdRequest>) -> CallToolResult {
        answer(|| Ok(json!(Found::in_ledger(&self.ledger, &request.id)?)))
    }

    /// Proposes a claim for a human to review. This admits nothing. A claim is worth their time if it is one lasting fact
    /// that later agents need, with the files that it is about (`paths`) and the lines that make it true (`quotes`).
    /// Proposing the same claim again is harmless. To answer a request for changes, or to replace a claim, give `revises`.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    fn proofpress_propose_claim(&self, Parameters(request): Parameters<ProposalRequest>) -> CallToolResult {
        answer(|| {
            let mut proposed = json!(self.ledger.propose(request.into_proposal(&self.proposer)?)?);
            proposed["ok"] = true.into();
            Ok(proposed)
        })
    }

    /// Gets a claim by its `clm_…` id, with its state, checks, evidence and history. The text and history of another
    /// proposer's claim are withheld until it is admitted.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_claim(&self, Parameters(request): Parameters<IdRequest>) -> CallToolResult {
        answer(|| Ok(json!(Agent::new(&self.ledger, &self.proposer).claim(request.id.parse()?)?)))
    }

    /// Lists the claims that you proposed, oldest first, each with its state and its reviewers' notes. Pass `next_cursor`
    /// back as `cursor` for the next page.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_list_claims(&self, Parameters(request): Parameters<PageRequest>) -> CallToolResult {
        answer(|| {
            let ((after, limit), claims) = (request.page()?, Agent::new(&self.ledger, &self.proposer).own_claims()?);
            let start = after.map_or(Some(0), |after| Some(claims.iter().position(|own| own.row.id == after)? + 1));
            let start = start.ok_or_else(|| {
                Failure::new(Code::UnknownId, "the cursor is not one of this list; start again without it")
            })?;
            Ok(list_page("claims", claims[start..].iter().map(|own| Ok(json!(own))), limit)?)
        })
    }

    /// Gets the claims that you may rely on: a human admitted each, and its checks hold now. `blocked` gives the ids of
    /// the others. Give `task` to get the most relevant claims first. Pass `next_cursor` back as `cursor` until it is null.
    #[tool(annotations(read_only_hint = true))]
    fn proofpress_get_context(&self, Parameters(request): Parameters<ContextRequest>) -> CallToolResult {
        answer(|| {
            let (after, limit) = request.page()?;
            // A page ends once either list is full, so this many claims fill it and show whether there are more.
            let query = ContextQuery::new()
                .scope(request.scope.as_deref())
                .task(request.task.as_deref())
                .window(after, 2 * limit + 1);
            Ok(context_page(&query.run(&self.ledger)?, limit, after.is_none()))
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
            match import.run(&self.ledger, folders) {
                Ok(report) => describe_import(&report, None),
                Err(stopped) => describe_import(&stopped.report, Some(&stopped.cause)),
            }
        })
    }
}
