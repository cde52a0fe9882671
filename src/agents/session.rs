//! What the hooks remember from one event to the next. It is only a cache: without it, claims are given again.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::canonical::{ClaimId, Digest, compact};
use crate::base::problem::{Problem, Result};
use crate::ledger::{Cache, Ledger, SideFile};

const SCHEMA: &str =
    "CREATE TABLE notes (age INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, json TEXT NOT NULL) STRICT";
const MAX_SESSIONS: usize = 256;
/// The most items in each list of a session. The oldest are forgotten first.
const MAX_ITEMS: usize = 1000;

/// One session of an agent or a sub-agent.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Session {
    /// Whether it has had a start, and is therefore due every `always` claim.
    pub(super) has_started: bool,
    /// The claims that it has been given since its last start.
    pub(super) given: Vec<ClaimId>,
    /// Those from before that start, which it may or may not still have.
    pub(super) given_earlier: Vec<ClaimId>,
    /// The claims that it is due, and for which there has been no room yet.
    pub(super) owed: Vec<ClaimId>,
    /// The problems that it has been told of.
    told: Vec<Digest>,
}

impl Session {
    /// Runs `work` on what is remembered of a session. Hooks take turns at this, so two that run at once give a claim once.
    pub(super) fn update<T>(ledger: &Ledger, key: Option<Digest>, work: impl Fn(&mut Self) -> T) -> Result<T> {
        let Some(key) = key else { return Ok(work(&mut Self::default())) };
        update_note(ledger, &key.to_string(), |session: &mut Self| {
            let result = work(session);
            session.given.drain(..session.given.len().saturating_sub(MAX_ITEMS));
            session.given_earlier.drain(..session.given_earlier.len().saturating_sub(MAX_ITEMS));
            session.told.drain(..session.told.len().saturating_sub(MAX_ITEMS));
            session.owed.truncate(MAX_ITEMS);
            result
        })
    }

    pub(super) fn restart(&mut self) {
        self.given_earlier.retain(|id| !self.given.contains(id));
        self.given_earlier.append(&mut self.given);
        self.has_started = true;
        self.owed.clear();
        self.told.clear();
    }

    /// Whether it has yet to hear of a problem, which it then counts as having done.
    pub(super) fn is_news(&mut self, problem: &Problem) -> bool {
        let key = Digest::of_bytes(problem.message.as_bytes());
        let is_news = !self.told.contains(&key);
        self.told.extend(is_news.then_some(key));
        is_news
    }

    pub(super) fn forget(&mut self, id: ClaimId) {
        self.given.retain(|other| *other != id);
        self.given_earlier.retain(|other| *other != id);
    }

    pub(super) fn owe(&mut self, ids: impl IntoIterator<Item = ClaimId>) {
        for id in ids {
            if self.owed.len() < MAX_ITEMS && !self.given.contains(&id) && !self.owed.contains(&id) {
                self.owed.push(id);
            }
        }
    }
}

fn update_note<N: Default + Serialize + DeserializeOwned, T>(
    ledger: &Ledger,
    name: &str,
    work: impl Fn(&mut N) -> T,
) -> Result<T> {
    Cache::with(ledger, SideFile::Given, SCHEMA, |cache| {
        cache.lock()?;
        let stored = cache.rows("SELECT json FROM notes WHERE name = ?1", [name])?.pop();
        let mut note = stored.and_then(|(json,): (String,)| serde_json::from_str(&json).ok()).unwrap_or_default();
        let before = compact(&note);
        let (result, after) = (work(&mut note), compact(&note));
        if after != before {
            cache.run("REPLACE INTO notes (name, json) VALUES (?1, ?2)", (name, after))?;
            let oldest = "DELETE FROM notes WHERE age <= (SELECT age FROM notes ORDER BY age DESC LIMIT 1 OFFSET ?1)";
            cache.run(oldest, [MAX_SESSIONS])?;
        }
        Ok(result)
    })
}
