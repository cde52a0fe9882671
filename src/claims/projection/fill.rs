//! Brings the projection up to date, by judging again each claim that has read something which is now otherwise.

use std::collections::{BTreeMap, BTreeSet};

use super::words::Terms;
use super::{Key, Projection};
use crate::base::canonical::{ClaimId, Digest, compact};
use crate::base::problem::Result;
use crate::claims::docket::Grounds;
use crate::claims::judge::{ClaimState, Concern, Records, Verdict};
use crate::claims::repeats::bare;
use crate::ledger::{Changes, Milestone};
use crate::record::{Claim, Instant};
use crate::team::Chain;

const TABLES: [&str; 7] = ["claims", "verdicts", "reads", "spans", "keys", "terms", "patterns"];

/// The triggers fire only for other programs. Whatever one of those changes, the projection is made anew.
pub(super) fn schema() -> String {
    let trigger = |table: &str, change: &str| {
        format!("CREATE TRIGGER {table}_{change} AFTER {change} ON {table} BEGIN DELETE FROM summary; END;")
    };
    let triggers = TABLES.iter().flat_map(|table| ["INSERT", "UPDATE", "DELETE"].map(|change| trigger(table, change)));
    [include_str!("schema.sql").into()].into_iter().chain(triggers).collect()
}

impl Projection<'_> {
    pub(super) fn update(&self) -> Result<()> {
        if self.stale()?.is_some_and(|(stale, is_level)| stale.is_empty() && is_level) {
            return Ok(());
        }
        // Another process may have done the work by the time that this one has the lock.
        self.cache.lock()?;
        let stale = if let Some((stale, _)) = self.stale()? {
            stale
        } else {
            TABLES.iter().try_for_each(|table| self.cache.run(&format!("DELETE FROM {table}"), []))?;
            self.docket.store.claim_ids()?
        };
        self.docket.map_each(&stale, |id| self.enter(id))?;
        let summary = "REPLACE INTO summary (rowid, milestone, rules, claims, words) \
            SELECT 1, ?1, ?2, count(*), total(length) FROM claims WHERE state = 'admitted'";
        self.cache.run(summary, (compact(&Milestone::of(self.docket.store)?), self.rules()))
    }

    /// The claims to judge again, and whether the ledger has stood still. It is `None` if all of them are.
    fn stale(&self) -> Result<Option<(Vec<ClaimId>, bool)>> {
        let (store, stored) =
            (self.docket.store, self.cache.rows("SELECT milestone FROM summary WHERE rules = ?1", [self.rules()])?);
        let Some(earlier) = stored.first().and_then(|(json,): &(String,)| serde_json::from_str(json).ok()) else {
            return Ok(None);
        };
        let outside = "SELECT claim FROM spans WHERE since > ?1 UNION ALL SELECT claim FROM spans WHERE until <= ?1";
        let mut stale = BTreeSet::from_iter(self.ids(outside, [self.docket.rules.now.micros()])?);
        let is_level = Milestone::of(store)? == earlier;
        if !is_level {
            let Some(Changes { claims, lookups, .. }) = Changes::since(store, &earlier)? else { return Ok(None) };
            stale.extend(claims);
            for lookup in lookups {
                stale.extend(self.ids("SELECT claim FROM reads WHERE lookup = ?1", [lookup.0])?);
            }
        }
        Ok(Some((Vec::from_iter(stale), is_level)))
    }

    fn rules(&self) -> String {
        let rules = &self.docket.rules;
        Digest::of(&(rules.policy_digest, rules.team.as_ref().map(Chain::head))).to_string()
    }

    pub(super) fn enter(&self, id: ClaimId) -> Result<()> {
        let (cache, docket, key) = (self.cache, self.docket, id.key());
        // A take-back can arrive ahead of its claim.
        let Some(place) = docket.store.place_of(id)? else { return Ok(()) };
        let ((verdict, concerns), Grounds { lookups, expiries }) = docket.observing(|| {
            let case = docket.case(id)?;
            let verdict = docket.judge().verdict(&case)?;
            docket.judge().concerns(&case, &verdict).map(|concerns| (verdict, concerns))
        })?;
        for lookup in lookups {
            cache.run("INSERT OR IGNORE INTO reads VALUES (?1, ?2)", (lookup.0, key))?;
        }
        let (past, future): (Vec<_>, Vec<_>) = expiries.into_iter().partition(|expiry| *expiry <= docket.rules.now);
        // Damage can be mended without a new entry, so what rests on it is never kept.
        let until =
            if verdict.rests_on_damage() { Some(i64::MIN) } else { future.into_iter().min().map(Instant::micros) };
        match (past.into_iter().max().map(Instant::micros), until) {
            (None, None) => cache.run("DELETE FROM spans WHERE claim = ?1", [key])?,
            (since, until) => cache.run(
                "REPLACE INTO spans VALUES (?1, ?2, ?3)",
                (key, since.unwrap_or(i64::MIN), until.unwrap_or(i64::MAX)),
            )?,
        }

        let was = self.stored(id)?;
        let length = match (was.as_ref().and_then(Verdict::admitted), verdict.admitted()) {
            (Some(claim), None) => self.index(claim, false).map(|_| 0)?,
            (_, Some(claim)) => self.index(claim, true)?,
            (None, None) => 0,
        };
        cache.run("DELETE FROM keys WHERE claim = ?1", [key])?;
        for found_by in keys_of(&verdict, &concerns) {
            cache.run("REPLACE INTO keys VALUES (?1, ?2)", (found_by, key))?;
        }
        let proposed = verdict.claim.as_ref().and_then(|claim| claim.created_at.instant()).map(Instant::micros);
        let time = verdict.withdrawal.as_ref().map_or(proposed, |withdrawal| withdrawal.micros);
        let row = (key, place, verdict.state.to_string(), time, length, verdict.footing().as_ref().map(compact));
        cache.run("REPLACE INTO claims VALUES (?1, ?2, ?3, ?4, ?5, ?6)", row)?;
        cache.run("REPLACE INTO verdicts VALUES (?1, ?2)", (key, serde_json::to_string(&verdict).unwrap_or_default()))
    }

    /// Adds or removes the terms and patterns of an admitted claim. Returns its length in words.
    fn index(&self, claim: &Claim, is_added: bool) -> Result<usize> {
        let (key, (counts, length)) = (claim.id.key(), terms_of(claim));
        let [terms, patterns] = if is_added {
            ["REPLACE INTO terms VALUES (?1, ?2, ?3, ?4)", "REPLACE INTO patterns VALUES (?1, ?2, ?3, ?4)"]
        } else {
            [
                "DELETE FROM terms WHERE (term, claim, count, length) = (?1, ?2, ?3, ?4)",
                "DELETE FROM patterns WHERE (name, literal, pattern, claim) = (?1, ?2, ?3, ?4)",
            ]
        };
        for (term, count) in counts {
            self.cache.run(terms, (term, key, count, length))?;
        }
        for pattern in &claim.paths {
            self.cache.run(patterns, (pattern.plain_step(), pattern.literal(), pattern.as_str(), key))?;
        }
        Ok(length)
    }
}

fn keys_of(verdict: &Verdict, concerns: &[Concern]) -> Vec<i64> {
    let Some(claim) = &verdict.claim else { return Vec::new() };
    let statement = bare(&claim.statement);
    let mut keys = vec![Key::Scope(&claim.scope), Key::Proposer(&claim.proposer), Key::Stating(&statement)];
    keys.extend(claim.evidence_refs.iter().copied().map(Key::Citing));
    keys.extend(concerns.iter().copied().map(Key::Concern));
    keys.extend(verdict.withdrawal.is_some().then_some(Key::ToldWithdrawn));
    if verdict.state == ClaimState::Admitted {
        keys.push(Key::Always(claim.always));
        keys.extend(claim.quotes.iter().map(|quote| Key::Quoting(&quote.path)));
    }
    keys.into_iter().map(Key::hash).collect()
}

/// How often a claim has each term, where its title counts twice, and how many words it has.
fn terms_of(claim: &Claim) -> (BTreeMap<i64, u32>, usize) {
    let (mut counts, mut length) = (BTreeMap::new(), 0);
    for (text, weight) in [(&claim.title, 2), (&claim.statement, 1), (&claim.scope, 1)] {
        let Terms { words, hints } = Terms::of(text);
        length += words.len();
        words.into_iter().chain(hints).for_each(|term| *counts.entry(term).or_default() += weight);
    }
    (counts, length)
}
