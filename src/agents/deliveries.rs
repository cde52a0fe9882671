//! The record of what this clone's hooks and MCP server have given. It holds ids and times, and is never shared.

use std::cell::RefCell;
use std::collections::HashSet;

use serde::Serialize;

use super::session::{How, Session, SessionId};
use crate::base::canonical::{ClaimId, Digest, compact};
use crate::base::problem::Result;
use crate::ledger::{Cache, Ledger, SideFile, TimeBound};
use crate::record::Instant;

const SCHEMA: &str = "\
    CREATE TABLE deliveries (time INTEGER NOT NULL, session TEXT NOT NULL, claim INTEGER NOT NULL, how TEXT NOT NULL, \
        is_whole INTEGER NOT NULL) STRICT; \
    CREATE INDEX deliveries_by_time ON deliveries (time); \
    CREATE INDEX deliveries_by_claim ON deliveries (claim, is_whole, time); \
    CREATE TABLE sessions (agent TEXT PRIMARY KEY, time INTEGER NOT NULL, state TEXT NOT NULL) STRICT; \
    CREATE INDEX sessions_by_time ON sessions (time)";
const MICROS_PER_MINUTE: i64 = 60_000_000;
const KEPT_MICROS: i64 = 90 * 24 * 60 * MICROS_PER_MINUTE;

/// A claim, or word of it, in one answer.
#[derive(Clone, Copy)]
pub(super) struct Given {
    pub(super) claim: ClaimId,
    pub(super) how: How,
    pub(super) is_whole: bool,
}

#[derive(Serialize)]
pub(crate) struct Delivery {
    pub(crate) time: String,
    pub(crate) session: String,
    pub(crate) claim: ClaimId,
    pub(crate) how: String,
}

#[derive(Default)]
pub(crate) struct DeliveryFilter {
    pub(crate) claim: Option<ClaimId>,
    pub(crate) session: Option<String>,
    pub(crate) since: Option<TimeBound>,
}

/// How often a claim has been given whole.
#[derive(Default, Serialize)]
pub(crate) struct Reach {
    pub(crate) sessions: usize,
    pub(crate) last: Option<String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Deliveries<'a>(pub(crate) &'a Ledger);

impl Deliveries<'_> {
    /// Oldest first.
    pub(crate) fn list(self, DeliveryFilter { claim, session, since }: &DeliveryFilter) -> Result<Vec<Delivery>> {
        let query = format!(
            "SELECT time, session, claim, how FROM deliveries WHERE time >= ?1 AND {} AND (?3 IS NULL OR session = ?3) ORDER BY time, rowid",
            if claim.is_some() { "claim = ?2" } else { "?2 IS NULL" }
        );
        let since = since.map_or(i64::MIN, |since| since.first.micros()).max(oldest_kept());
        let rows = self.read(|record| {
            record.rows(&query, (since, claim.map(ClaimId::key), session.as_deref().map(|id| SessionId::of(id).0)))
        })?;
        let delivery = |(time, session, claim, how)| Delivery {
            time: in_utc(time),
            session,
            claim: ClaimId::from_key(claim),
            how,
        };
        Ok(rows.into_iter().map(delivery).collect())
    }

    /// The sessions that got a claim whole, each with when it last did, the latest last.
    pub(crate) fn sessions_with(self, claim: ClaimId) -> Result<Vec<(String, Instant)>> {
        let query = "SELECT session, max(time) FROM deliveries WHERE claim = ?1 AND is_whole = 1 AND time >= ?2 GROUP BY session ORDER BY 2";
        let rows = self.read(|record| record.rows(query, (claim.key(), oldest_kept())))?;
        Ok(rows.into_iter().map(|(session, time)| (session, Instant::from_micros(time))).collect())
    }

    pub(crate) fn reach(self, claim: ClaimId) -> Result<Reach> {
        let mut sessions = self.sessions_with(claim)?;
        Ok(Reach { sessions: sessions.len(), last: sessions.pop().and_then(|(_, time)| time.to_utc()) })
    }

    /// Those of these claims that no agent has got whole.
    pub(crate) fn never_given(self, claims: &[ClaimId]) -> Result<HashSet<ClaimId>> {
        let query = "SELECT claim FROM deliveries WHERE claim = ?1 AND is_whole = 1 AND time >= ?2 LIMIT 1";
        let given = self.read(|record| {
            claims.iter().map(|id| record.rows::<(i64,)>(query, (id.key(), oldest_kept()))).collect::<Result<Vec<_>>>()
        })?;
        let given: HashSet<_> = given.into_iter().flatten().map(|(key,)| ClaimId::from_key(key)).collect();
        Ok(claims.iter().copied().filter(|id| !given.contains(id)).collect())
    }

    /// Notes what an MCP server has given. It knows no session of the host, so the hook after the call puts that in.
    pub(crate) fn note_served(self, server: &SessionId, claims: &[ClaimId]) {
        let given: Vec<_> = claims.iter().map(|&claim| Given { claim, how: How::Mcp, is_whole: true }).collect();
        let _ = Cache::lasting(self.0, SideFile::Given, SCHEMA, |record| {
            record.lock().and_then(|()| add(record, server, &given))
        });
    }

    /// Takes over those of these claims that a server has just given, and returns them.
    pub(super) fn take_served(self, session: &SessionId, claims: &[ClaimId]) -> Vec<ClaimId> {
        let query = "UPDATE deliveries SET session = ?1 WHERE rowid = (SELECT max(rowid) FROM deliveries \
            WHERE claim = ?2 AND is_whole = 1 AND time > ?3 AND session GLOB 'mcp-*') RETURNING claim";
        let lately = Instant::now().micros() - MICROS_PER_MINUTE;
        let take = |record: &Cache| {
            record.lock()?;
            claims
                .iter()
                .map(|id| record.rows::<(i64,)>(query, (&session.0, id.key(), lately)))
                .collect::<Result<Vec<_>>>()
        };
        let taken = Cache::lasting(self.0, SideFile::Given, SCHEMA, take).ok().flatten().unwrap_or_default();
        taken.into_iter().flatten().map(|(key,)| ClaimId::from_key(key)).collect()
    }

    /// Has `answer` work on what is remembered of an agent, and records what it gives. It is told whether the session will be
    /// remembered. Hooks take turns at this, so two that run at once give a claim once.
    pub(super) fn answer<T>(
        self,
        session: &SessionId,
        agent: Option<Digest>,
        answer: impl Fn(&mut Session, bool) -> (T, Vec<Given>),
    ) -> T {
        let key = agent.map(|agent| agent.to_string());
        let recall = |record: &Cache| {
            let stored = record.rows("SELECT state FROM sessions WHERE agent = ?1", [&key])?.pop();
            Ok(stored.and_then(|(json,): (String,)| serde_json::from_str::<Session>(&json).ok()).unwrap_or_default())
        };
        let known = RefCell::new(None);
        let recorded = Cache::lasting(self.0, SideFile::Given, SCHEMA, |record| {
            record.lock()?;
            let mut state = recall(record)?;
            let before = known.replace(Some(state.clone())).unwrap_or_else(|| state.clone());
            let (result, given) = answer(&mut state, key.is_some());
            if key.is_some() && state != before {
                record.run(
                    "REPLACE INTO sessions VALUES (?1, ?2, ?3)",
                    (&key, Instant::now().micros(), compact(&state)),
                )?;
            }
            add(record, session, &given).map(|()| result)
        });
        recorded.ok().flatten().unwrap_or_else(|| {
            answer(&mut known.take().or_else(|| self.read(recall).ok()).unwrap_or_default(), false).0
        })
    }

    fn read<T: Default>(self, read: impl Fn(&Cache) -> Result<T>) -> Result<T> {
        Cache::lasting(&self.0.untouched_if(true), SideFile::Given, SCHEMA, read).map(Option::unwrap_or_default)
    }
}

fn add(record: &Cache, session: &SessionId, given: &[Given]) -> Result<()> {
    let now = Instant::now().micros();
    for Given { claim, how, is_whole } in given {
        record.run(
            "INSERT INTO deliveries VALUES (?1, ?2, ?3, ?4, ?5)",
            (now, &session.0, claim.key(), how.to_string(), is_whole),
        )?;
    }
    for table in ["deliveries", "sessions"].iter().filter(|_| !given.is_empty()) {
        record.run(&format!("DELETE FROM {table} WHERE time < ?1"), [oldest_kept()])?;
    }
    Ok(())
}

fn oldest_kept() -> i64 {
    Instant::now().micros() - KEPT_MICROS
}

fn in_utc(micros: i64) -> String {
    Instant::from_micros(micros).to_utc().unwrap_or_default()
}
