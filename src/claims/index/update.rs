//! Brings the index up to date with the ledger, by reading the entries that are new to it.

use std::collections::BTreeMap;

use super::Index;
use super::words::Terms;
use crate::canonical::{ClaimId, compact};
use crate::claims::case::{TAKE_BACKS, proposed};
use crate::claims::repeats::statement_key;
use crate::claims::standing::withdrawn_at;
use crate::ledger::{Changes, Milestone};
use crate::problem::Result;
use crate::record::{Claim, EntryKind, Instant, PathPattern};

const TABLES: [&str; 7] = ["claims", "revisions", "statements", "citations", "terms", "patterns", "quotes"];
const APPROVED: &str = "approved";

impl Index<'_> {
    pub(super) fn update(&self) -> Result<()> {
        let (cache, now) = (self.cache, Milestone::of(self.store)?);
        let stored = cache.rows("SELECT milestone FROM summary", [])?.pop();
        let changes = match stored.and_then(|(json,): (String,)| serde_json::from_str::<Milestone>(&json).ok()) {
            Some(earlier) if earlier == now => return Ok(()),
            Some(earlier) => Changes::since(self.store, &earlier)?,
            None => None,
        };
        let Changes { claims, overtaken } = if let Some(changes) = changes {
            changes
        } else {
            TABLES.iter().try_for_each(|table| cache.run(&format!("DELETE FROM {table}"), []))?;
            Changes { claims: self.store.claim_ids(None)?, overtaken: Vec::new() }
        };
        for evidence in overtaken {
            let doubt =
                "UPDATE claims SET admitted_under = NULL WHERE id IN (SELECT claim FROM citations WHERE evidence = ?1)";
            cache.run(doubt, [evidence.key()])?;
        }
        claims.iter().try_for_each(|id| self.enter(*id))?;
        if claims.is_empty() && !cache.rows::<(i64,)>("SELECT 1 FROM claims LIMIT 1", [])?.is_empty() {
            return cache.run("UPDATE summary SET milestone = ?1", [compact(&now)]);
        }
        let summary = "REPLACE INTO summary (rowid, milestone, claims, words) \
            SELECT 1, ?1, count(*), total(length) FROM claims WHERE stage = 'approved'";
        cache.run(summary, [compact(&now)])
    }

    fn enter(&self, id: ClaimId) -> Result<()> {
        let (cache, store, key) = (self.cache, self.store, id.key());
        // An admission of a copy holds only while its original has no take-back that it does not list.
        let doubt =
            "UPDATE claims SET admitted_under = NULL WHERE id IN (SELECT claim FROM revisions WHERE earlier = ?1)";
        cache.run(doubt, [key])?;
        let entries = store.claim_entries(id, &[EntryKind::Proposed, EntryKind::Withdrawn])?;
        let forms: Vec<_> = entries.iter().filter_map(proposed).collect();
        let Some(claim) = forms.first() else { return Ok(()) };
        for earlier in forms.iter().filter_map(|form| form.revises) {
            cache.run("REPLACE INTO revisions VALUES (?1, ?2)", (earlier.key(), key))?;
        }
        cache.run("REPLACE INTO statements VALUES (?1, ?2)", (statement_key(claim).key(), key))?;
        for evidence in &claim.evidence_refs {
            cache.run("REPLACE INTO citations VALUES (?1, ?2)", (evidence.key(), key))?;
        }

        let stage = match store.kinds_held(id, &TAKE_BACKS)?.as_slice() {
            [] if store.kinds_held(id, &[EntryKind::Admitted])?.is_empty() => "waiting",
            [] => APPROVED,
            [EntryKind::RevisionRequested] => "sent_back",
            kinds if kinds.contains(&EntryKind::Withdrawn) => "withdrawn",
            _ => "ended",
        };
        let before: Option<(String, usize)> =
            cache.rows("SELECT stage, length FROM claims WHERE id = ?1", [key])?.pop();
        let length = match (before.filter(|(stage, _)| stage == APPROVED), stage == APPROVED) {
            (Some((_, length)), true) => length,
            (None, true) => self.add_content(claim)?,
            (Some(_), false) => self.remove_content(claim).map(|()| 0)?,
            (None, false) => 0,
        };
        let proposed_at = forms.iter().filter_map(|form| form.created_at.instant()).max();
        let time = entries.iter().filter_map(withdrawn_at).max().or(proposed_at).map(Instant::micros);
        let expiries = forms.iter().filter_map(|form| form.expires_at.as_ref());
        let expiry = expiries.map(|expiry| expiry.instant().map_or(i64::MIN, Instant::micros)).min();
        let row = (key, stage, claim.always, time, expiry, length);
        cache.run("REPLACE INTO claims VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL)", row)
    }

    /// Returns the claim's length in words.
    fn add_content(&self, claim: &Claim) -> Result<usize> {
        let (key, (counts, length)) = (claim.id.key(), terms_of(claim));
        for (term, count) in counts {
            self.cache.run("REPLACE INTO terms VALUES (?1, ?2, ?3, ?4)", (term, key, count, length))?;
        }
        for pattern in claim.paths.iter().map(PathPattern::as_str) {
            self.cache.run("REPLACE INTO patterns VALUES (?1, ?2, ?3)", (plain_step(pattern), pattern, key))?;
        }
        for quote in &claim.quotes {
            self.cache.run("INSERT INTO quotes VALUES (?1, ?2, ?3)", (key, &quote.path, &quote.text))?;
        }
        Ok(length)
    }

    fn remove_content(&self, claim: &Claim) -> Result<()> {
        let key = claim.id.key();
        for term in terms_of(claim).0.into_keys() {
            self.cache.run("DELETE FROM terms WHERE term = ?1 AND claim = ?2", (term, key))?;
        }
        self.cache.run("DELETE FROM patterns WHERE claim = ?1", [key])?;
        self.cache.run("DELETE FROM quotes WHERE claim = ?1", [key])
    }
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

/// The last step of a pattern that has no wildcard. A slash in brackets or braces divides nothing, so those end the search.
fn plain_step(pattern: &str) -> &str {
    let simple =
        pattern.find(['[', '{', '\\']).map_or(pattern, |end| pattern[..end].rsplit_once('/').unwrap_or_default().0);
    simple.trim_end().rsplit('/').find(|step| !step.is_empty() && !step.contains(['*', '?'])).unwrap_or_default()
}
