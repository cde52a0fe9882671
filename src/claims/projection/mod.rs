//! What the judge last said of each claim, in a file that can be deleted. Lists, counts and searches are queries of it.
//!
//! It has no rules of its own: a verdict is kept until something that the judge read for it changes. Nor does it give any
//! claim to an agent or a signer, for whom it only says which claims to judge afresh.

mod fill;
mod rank;
pub(super) mod words;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) use rank::files_first;
use rusqlite::Params;

use super::docket::Docket;
use super::judge::{ClaimState, Concern, Footing, Verdict};
use crate::base::canonical::{ClaimId, EvidenceId, TextKey};
use crate::base::problem::{Code, Problem, Result};
use crate::ledger::{Cache, CacheFile, Ledger};
use crate::record::{Claim, PathPattern};

pub(crate) struct Projection<'a> {
    cache: &'a Cache,
    pub(crate) docket: &'a Docket<'a>,
}

/// What some claims have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Key<'a> {
    Scope(&'a str),
    Proposer(&'a str),
    /// A statement, made [bare](super::repeats::bare).
    Stating(&'a str),
    Citing(EvidenceId),
    Concern(Concern),
    /// Agents are told that it was withdrawn.
    ToldWithdrawn,
    /// It is admitted in some work tree, and is `always` or not.
    Always(bool),
    /// It is admitted in some work tree, and quotes this file.
    Quoting(&'a str),
}

impl Key<'_> {
    fn hash(self) -> i64 {
        let text = match self {
            Self::Scope(text) => format!("scope {text}"),
            Self::Proposer(text) => format!("proposer {text}"),
            Self::Stating(text) => format!("stating {text}"),
            Self::Quoting(text) => format!("quoting {text}"),
            Self::Citing(id) => return id.key(),
            Self::Concern(concern) => format!("concern {}", concern as u8),
            Self::ToldWithdrawn => "withdrawn".into(),
            Self::Always(always) => format!("always {always}"),
        };
        TextKey::of(&text).key()
    }
}

/// A claim with its state in this work tree.
#[derive(Clone, Copy)]
pub(crate) struct Listed {
    pub(crate) id: ClaimId,
    pub(crate) state: ClaimState,
    /// When it was proposed or withdrawn, by the clock of whoever did that.
    pub(crate) micros: Option<i64>,
}

impl Projection<'_> {
    pub(crate) fn open<T>(ledger: &Ledger, read: impl Fn(&Projection<'_>) -> Result<T>) -> Result<T> {
        Docket::open(ledger, |docket| Self::of(ledger, docket, read))
    }

    /// The docket's snapshot keeps an erasure from coming between reading a claim and projecting it. If the projection's
    /// file fails, `read` runs again without that.
    pub(crate) fn of<T>(
        ledger: &Ledger,
        docket: &Docket<'_>,
        read: impl Fn(&Projection<'_>) -> Result<T>,
    ) -> Result<T> {
        Cache::with(ledger, CacheFile::Index, &fill::schema(), |cache| {
            let projection = Projection { cache, docket };
            projection.update().and_then(|()| read(&projection))
        })
    }

    /// The claims that have a key, or all of them, in the order of the ledger.
    pub(crate) fn listed(&self, key: Option<Key<'_>>) -> Result<Vec<Listed>> {
        match key {
            Some(key) => self.select("JOIN keys ON claim = id WHERE key = ?1", [key.hash()]),
            None => self.select("", []),
        }
    }

    /// The claims that are in one of these states, in the order of the ledger.
    pub(crate) fn in_states(&self, states: &[ClaimState]) -> Result<Vec<Listed>> {
        let sources = states.iter().flat_map(|state| Footing::sources(*state));
        let sources: Vec<_> = sources
            .map(|(state, needs_quotes)| {
                format!("state = '{state}'{}", if needs_quotes { " AND (footing IS NULL) = 0" } else { "" })
            })
            .collect();
        let mut listed = self.select(&format!("WHERE {}", sources.join(" OR ")), [])?;
        listed.retain(|claim| states.contains(&claim.state));
        Ok(listed)
    }

    pub(crate) fn counts(&self) -> Result<BTreeMap<ClaimState, usize>> {
        let mut counts: BTreeMap<_, _> = ClaimState::ALL.iter().map(|state| (*state, 0)).collect();
        for (state, count) in &mut counts {
            let query = "SELECT count(*) FROM claims WHERE state = ?1 AND (footing IS NULL) = 1";
            *count = self.cache.rows::<(usize,)>(query, [state.to_string()])?.pop().unwrap_or_default().0;
        }
        for claim in self.select("INDEXED BY claims_by_state WHERE (footing IS NULL) = 0", [])? {
            *counts.entry(claim.state).or_default() += 1;
        }
        Ok(counts)
    }

    /// `None` if the ledger lacks the claim.
    pub(crate) fn state(&self, id: ClaimId) -> Result<Option<ClaimState>> {
        Ok(self.select("WHERE id = ?1", [id.key()])?.pop().map(|claim| claim.state))
    }

    /// The ids of the claims that have a key, the newest first. It looks at no work tree.
    pub(crate) fn newest(&self, key: Key<'_>) -> Result<Vec<ClaimId>> {
        let rows =
            self.cache.rows("SELECT time, id FROM keys JOIN claims ON claim = id WHERE key = ?1", [key.hash()])?;
        let mut rows: Vec<_> =
            rows.into_iter().map(|(time, id): (Option<i64>, _)| (Reverse(time), ClaimId::from_key(id))).collect();
        rows.sort_unstable();
        Ok(rows.into_iter().map(|(_, id)| id).collect())
    }

    /// What was last said of these claims, in this work tree. Any that the ledger lacks is left out.
    pub(crate) fn verdicts(&self, ids: impl IntoIterator<Item = ClaimId>) -> Result<Vec<Verdict>> {
        let stored = ids.into_iter().filter_map(|id| self.stored(id).transpose());
        Ok(self.docket.in_tree(stored.collect::<Result<_>>()?))
    }

    /// Those of these claims that are admitted. Each is judged afresh when its turn comes.
    pub(crate) fn admitted(&self, ids: impl IntoIterator<Item = ClaimId>) -> impl Iterator<Item = Result<Claim>> {
        let judged = ids.into_iter().map(|id| self.afresh(&[id]));
        judged.filter_map(|verdicts| verdicts.map(|verdicts| verdicts[0].admitted().cloned()).transpose())
    }

    /// Judges claims afresh. Damage is the one change that no entry announces, so the projection learns of it here.
    pub(crate) fn afresh(&self, ids: &[ClaimId]) -> Result<Vec<Verdict>> {
        let verdicts = self.docket.verdicts(ids)?;
        for damaged in verdicts.iter().filter(|verdict| verdict.rests_on_damage()) {
            self.cache.lock().and_then(|()| self.enter(damaged.id))?;
        }
        Ok(verdicts)
    }

    /// The claims, admitted in some work tree, whose quotes or paths cover one of these files, in the order of the files.
    pub(crate) fn about(&self, files: &[String]) -> Result<Vec<ClaimId>> {
        let (mut claims, mut compiled) = (Vec::new(), HashMap::new());
        for file in files {
            claims.extend(self.ids("SELECT claim FROM keys WHERE key = ?1", [Key::Quoting(file).hash()])?);
            for name in file.rsplit('/').filter(|name| !name.is_empty()).chain([""]) {
                let query = "SELECT pattern, claim FROM patterns WHERE name = ?1 AND instr(?2, literal)";
                for (pattern, claim) in self.cache.rows::<(String, i64)>(query, (name, file))? {
                    // Compiling a pattern costs far more than trying it.
                    let covers =
                        compiled.entry(pattern).or_insert_with_key(|text| PathPattern(text.clone()).compiled());
                    claims.extend(covers(file).then_some(ClaimId::from_key(claim)));
                }
            }
        }
        let mut seen = HashSet::new();
        claims.retain(|claim| seen.insert(*claim));
        Ok(claims)
    }

    fn select(&self, condition: &str, parameters: impl Params) -> Result<Vec<Listed>> {
        let query = format!("SELECT id, state, time, footing FROM claims {condition} ORDER BY place");
        let read = |(id, state, micros, footing): (i64, String, _, Option<String>)| {
            let footing = footing.as_deref().map(parse::<Footing>).transpose()?;
            Ok((Listed { id: ClaimId::from_key(id), state: state.parse()?, micros }, footing))
        };
        let rows = self.cache.rows(&query, parameters)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        self.docket
            .load_files(rows.iter().filter_map(|(_, footing)| footing.as_ref()).flat_map(|footing| &footing.quotes));
        let here = |(claim, footing): (Listed, Option<Footing>)| Listed {
            state: footing.map_or(claim.state, |footing| footing.state_in(|quote| self.docket.holds(quote))),
            ..claim
        };
        Ok(rows.into_iter().map(here).collect())
    }

    fn stored(&self, id: ClaimId) -> Result<Option<Verdict>> {
        let json = self.cache.rows::<(String,)>("SELECT verdict FROM verdicts WHERE claim = ?1", [id.key()])?.pop();
        json.map(|(json,)| parse(&json)).transpose()
    }

    fn ids(&self, query: &str, parameters: impl Params) -> Result<Vec<ClaimId>> {
        Ok(self.cache.rows(query, parameters)?.into_iter().map(|(key,)| ClaimId::from_key(key)).collect())
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| Problem::new(Code::Io, "the projection of the claims is damaged"))
}
