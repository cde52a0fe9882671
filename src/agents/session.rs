//! What the hooks remember of one agent, from one event to the next.

use std::collections::{BTreeMap, HashSet};
use std::process;

use serde::{Deserialize, Serialize};

use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::Problem;
use crate::base::text::{display_as_serialized, excerpt};
use crate::record::Instant;

/// Agents follow an early rule less and less, so after this many tool calls a claim may be given again.
const CALLS_UNTIL_REMINDER: u32 = 50;
const MAX_PROBLEMS_REMEMBERED: usize = 1000;

/// A host's id for a session, which its sub-agents share.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct SessionId(pub(super) String);

/// What brought a claim to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum How {
    Start,
    Prompt,
    Call,
    Hold,
    Refusal,
    Mcp,
    /// The agent was told that the claim has left context.
    Notice,
}

display_as_serialized!(How, SessionId);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Session {
    /// Whether it has had a start, and is therefore due every `always` claim.
    pub(super) has_started: bool,
    pub(super) is_briefing_due: bool,
    pub(super) calls: u32,
    /// Each claim that it may rely on, with the number of calls at which that was given, unless that was before its last start.
    pub(super) claims: BTreeMap<ClaimId, Option<u32>>,
    /// The claims that it is due, and for which there has been no room yet.
    pub(super) owed: Vec<(ClaimId, How)>,
    /// The same for the titles of its briefing, and how many claims that has no place for.
    pub(super) titles: Vec<ClaimId>,
    pub(super) unnamed: usize,
    /// The problems that it has been told of.
    told: Vec<Digest>,
}

impl SessionId {
    pub(crate) fn of(text: &str) -> Self {
        Self(excerpt(text))
    }

    /// For an agent whose host names no session.
    pub(crate) fn made_up(how: &str) -> Self {
        Self(format!(
            "{how}-{:08x}",
            ClaimId::from_digest(Digest::of(&(process::id(), Instant::now().micros()))).key() & 0xffff_ffff
        ))
    }
}

impl Session {
    /// The agent may have lost all that it was told.
    pub(super) fn restart(&mut self) {
        let claims = self.claims.keys().map(|id| (*id, None)).collect();
        *self = Self { has_started: true, is_briefing_due: true, claims, ..Self::default() };
    }

    pub(super) fn lacks(&self, id: ClaimId) -> bool {
        self.given_at(id).is_none_or(|call| self.calls.saturating_sub(call) >= CALLS_UNTIL_REMINDER)
    }

    pub(super) fn given_at(&self, id: ClaimId) -> Option<u32> {
        self.claims.get(&id).copied().flatten()
    }

    pub(super) fn owe(&mut self, claims: impl IntoIterator<Item = (ClaimId, How)>) {
        let mut seen = HashSet::new();
        self.owed =
            claims.into_iter().chain(self.owed.clone()).filter(|(id, _)| self.lacks(*id) && seen.insert(*id)).collect();
    }

    /// Whether it has yet to hear of a problem, which it then counts as having done.
    pub(super) fn is_news(&mut self, problem: &Problem) -> bool {
        let key = Digest::of_bytes(problem.message.as_bytes());
        let is_news = !self.told.contains(&key);
        self.told.extend((is_news && self.told.len() < MAX_PROBLEMS_REMEMBERED).then_some(key));
        is_news
    }
}
