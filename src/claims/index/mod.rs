//! The derived index of claims, which lets a command judge a few claims and not all.
//!
//! It only suggests. What it holds follows from the ledger, and a claim's text and state always come from judging it there.
//! A claim is *approved* if it has an admission and no take-back. Every admitted claim is approved.

mod rank;
mod update;
pub(super) mod words;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

pub(crate) use rank::files_first;
use rusqlite::Params;

use super::rules::Rules;
use super::standing::Standing;
use super::state::ClaimState;
use crate::canonical::{ClaimId, EvidenceId, TextKey};
use crate::ledger::{Cache, CacheFile, Ledger, Store};
use crate::problem::Result;
use crate::record::{Claim, PathPattern, Quote};

pub(crate) struct Index<'a> {
    cache: &'a Cache,
    pub(crate) store: &'a Store,
    rules: &'a Rules,
}

impl Index<'_> {
    /// Runs `work` on an index of the ledger as `store` sees it. Call it within a snapshot, so that an erasure cannot come
    /// between reading a claim and indexing it. If the index's file fails, `work` runs again without that.
    pub(crate) fn with<T>(
        ledger: &Ledger,
        store: &Store,
        rules: &Rules,
        work: impl Fn(&Index<'_>) -> Result<T>,
    ) -> Result<T> {
        Cache::with(ledger, CacheFile::Index, include_str!("schema.sql"), |cache| {
            let index = Index { cache, store, rules };
            index.update().and_then(|()| work(&index))
        })
    }

    /// Judges these claims afresh.
    pub(crate) fn judge_each(&self, ids: &[ClaimId]) -> Result<Vec<Standing>> {
        let standings = Standing::load_each(self.store, ids, self.rules)?;
        standings.iter().try_for_each(|standing| self.note(standing)).map(|()| standings)
    }

    pub(crate) fn judge(&self, id: ClaimId) -> Result<Standing> {
        Ok(self.judge_each(&[id])?.remove(0))
    }

    /// For an id that was remembered elsewhere, and that a restored ledger may lack.
    pub(crate) fn find(&self, id: ClaimId) -> Result<Option<Standing>> {
        let standing = Standing::find(self.store, id, self.rules)?;
        standing.iter().try_for_each(|standing| self.note(standing)).map(|()| standing)
    }

    fn note(&self, standing: &Standing) -> Result<()> {
        let rules = standing.admitted().map(|_| self.rules.digest().to_string());
        let note = "UPDATE claims SET admitted_under = ?2 WHERE id = ?1 AND admitted_under IS NOT ?2";
        self.cache.run(note, (standing.id.key(), rules))
    }

    /// Those of these claims that are admitted. Each is judged when its turn comes.
    pub(crate) fn admitted(&self, ids: impl IntoIterator<Item = ClaimId>) -> impl Iterator<Item = Result<Claim>> {
        let judged = ids.into_iter().map(|id| self.judge(id));
        judged.filter_map(|standing| standing.map(|standing| standing.admitted().cloned()).transpose())
    }

    /// Whether the claim was admitted when it was last judged, and nothing that could change that has happened since.
    pub(crate) fn is_as_admitted(&self, id: ClaimId) -> Result<bool> {
        let query = "SELECT id FROM claims WHERE id = ?1 AND admitted_under = ?2 AND (expiry IS NULL OR expiry > ?3)";
        let is_sure =
            !self.ids(query, (id.key(), self.rules.digest().to_string(), self.rules.now.micros()))?.is_empty();
        Ok(is_sure && self.misquoting("SELECT claim, path, text FROM quotes WHERE claim = ?1", [id.key()])?.is_empty())
    }

    /// The approved claims that are not admitted now. Only those that something has borne on are judged.
    pub(crate) fn lapsed(&self) -> Result<Vec<Standing>> {
        let query = "SELECT id FROM claims WHERE stage = 'approved' AND (admitted_under IS NOT ?1 OR expiry <= ?2)";
        let mut doubtful = self.ids(query, (self.rules.digest().to_string(), self.rules.now.micros()))?;
        doubtful.extend(self.misquoting("SELECT claim, path, text FROM quotes", [])?);
        doubtful.sort_unstable();
        doubtful.dedup();
        Ok(self.judge_each(&doubtful)?.into_iter().filter(|standing| standing.admitted().is_none()).collect())
    }

    /// How many claims await their first review.
    pub(crate) fn count_waiting(&self) -> Result<usize> {
        let waiting = self.judge_each(&self.ids("SELECT id FROM claims WHERE stage = 'waiting'", [])?)?;
        Ok(waiting.iter().filter(|standing| standing.state == ClaimState::NeedsReview).count())
    }

    /// The approved claims that are `always`, or those that are not, the newest first.
    pub(crate) fn approved(&self, always: bool) -> Result<Vec<ClaimId>> {
        self.newest_first("SELECT id, time FROM claims WHERE stage = 'approved' AND is_always = ?1", [always])
    }

    /// The claims that have been withdrawn, the newest withdrawal first.
    pub(crate) fn withdrawn(&self) -> Result<Vec<ClaimId>> {
        self.newest_first("SELECT id, time FROM claims WHERE stage = 'withdrawn'", [])
    }

    /// The claims that were sent back and that no claim revises, the newest first.
    pub(crate) fn sent_back(&self) -> Result<Vec<ClaimId>> {
        let query =
            "SELECT id, time FROM claims WHERE stage = 'sent_back' AND id NOT IN (SELECT earlier FROM revisions)";
        self.newest_first(query, [])
    }

    pub(crate) fn revisions_of(&self, id: ClaimId) -> Result<Vec<ClaimId>> {
        self.ids("SELECT claim FROM revisions WHERE earlier = ?1", [id.key()])
    }

    /// The claims with no take-back whose statement has this key, the oldest first.
    pub(crate) fn stating(&self, statement: TextKey) -> Result<Vec<ClaimId>> {
        let query = "SELECT id FROM statements CROSS JOIN claims ON id = claim \
            WHERE statement = ?1 AND stage IN ('approved', 'waiting', 'withdrawn') ORDER BY time";
        self.ids(query, [statement.key()])
    }

    pub(crate) fn is_cited(&self, evidence: EvidenceId) -> Result<bool> {
        Ok(!self.ids("SELECT claim FROM citations WHERE evidence = ?1 LIMIT 1", [evidence.key()])?.is_empty())
    }

    /// The approved claims whose quotes or paths cover one of these files, in the order of the files.
    pub(crate) fn about(&self, files: &[String]) -> Result<Vec<ClaimId>> {
        let (mut claims, mut unmatched) = (Vec::new(), HashMap::<&str, Vec<_>>::new());
        for file in files {
            claims.extend(self.ids("SELECT claim FROM quotes WHERE path = ?1 ORDER BY claim", [file])?);
            for name in file.rsplit('/').filter(|name| !name.is_empty()).chain([""]) {
                // Compiling a pattern costs far more than trying it.
                if let Entry::Vacant(place) = unmatched.entry(name) {
                    let query = "SELECT DISTINCT pattern FROM patterns WHERE name = ?1 ORDER BY pattern";
                    let patterns = self.cache.rows(query, [name])?.into_iter().map(|(text,)| PathPattern(text));
                    place.insert(patterns.map(|pattern| (pattern.compiled(), pattern)).collect());
                }
                for (_, pattern) in unmatched.entry(name).or_default().extract_if(.., |(covers, _)| covers(file)) {
                    let query = "SELECT claim FROM patterns WHERE name = ?1 AND pattern = ?2 ORDER BY claim";
                    claims.extend(self.ids(query, (name, pattern.as_str()))?);
                }
            }
        }
        let mut seen = HashSet::new();
        claims.retain(|claim| seen.insert(*claim));
        Ok(claims)
    }

    /// The claims of those of these quotes that the work tree lacks.
    fn misquoting(&self, query: &str, parameters: impl Params) -> Result<Vec<ClaimId>> {
        let quotes = self.cache.rows(query, parameters)?.into_iter();
        let gone = quotes
            .map(|(claim, path, text)| (claim, Quote { path, text }))
            .filter(|(_, quote)| !self.rules.files.as_ref().is_some_and(|files| files.hold(quote)));
        Ok(gone.map(|(claim, _)| ClaimId::from_key(claim)).collect())
    }

    fn newest_first(&self, query: &str, parameters: impl Params) -> Result<Vec<ClaimId>> {
        let rows = self.cache.rows::<(i64, Option<i64>)>(query, parameters)?.into_iter();
        let mut rows: Vec<_> = rows.map(|(id, time)| (std::cmp::Reverse(time), ClaimId::from_key(id))).collect();
        rows.sort_unstable();
        Ok(rows.into_iter().map(|(_, id)| id).collect())
    }

    fn ids(&self, query: &str, parameters: impl Params) -> Result<Vec<ClaimId>> {
        Ok(self.cache.rows(query, parameters)?.into_iter().map(|(key,)| ClaimId::from_key(key)).collect())
    }
}
