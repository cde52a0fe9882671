//! What the judge last said of each claim, in a file that can be deleted. Lists, counts and searches are queries of it.
//!
//! It has no rules of its own: a verdict is kept until something that the judge read for it changes. Nor does it give any
//! claim to an agent or a signer, for whom it only says which claims to judge afresh.

mod rank;
pub(super) mod words;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

pub(crate) use rank::files_first;
use rusqlite::Params;
use words::{Terms, bare};

use super::docket::{Docket, Grounds};
use super::judge::{ClaimState, Concern, Footing, Records, Verdict};
use crate::base::canonical::{ClaimId, Digest, EvidenceId, TextKey, compact};
use crate::base::problem::{Code, Problem, Result};
use crate::base::shell::SimpleCommand;
use crate::ledger::{Cache, Changes, Ledger, Milestone};
use crate::record::{Claim, CommandPattern, Instant, PathPattern};
use crate::team::Chain;

pub(crate) struct Projection<'a> {
    cache: &'a Cache,
    pub(crate) docket: &'a Docket<'a>,
}

/// What some claims have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Key<'a> {
    Scope(&'a str),
    Proposer(&'a str),
    /// A statement, made [bare](words::bare).
    Stating(&'a str),
    Citing(EvidenceId),
    Concern(Concern),
    /// Agents are told that it was withdrawn.
    ToldWithdrawn,
    /// It is admitted in some work tree.
    Due(Due),
    /// It is admitted in some work tree, and quotes this file.
    Quoting(&'a str),
}

/// When an agent needs a claim.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Due {
    Always,
    /// No call is sure to bring it.
    Unprompted,
    OnCall,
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
            Self::Due(due) => format!("due {}", due as u8),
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
    /// The newest version, if this one stands in for it here.
    pub(crate) stands_in_for: Option<ClaimId>,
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
        Cache::derived(ledger, &schema(), |cache| {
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

    /// The claims whose next step is a reviewer's, in the order of the ledger: those that await a review or their code, and
    /// those that have left context with no version standing in.
    pub(crate) fn waiting(&self) -> Result<Vec<Listed>> {
        let mut all = self.select("WHERE state IN ('needs_review', 'unresolved') OR state IN ('admitted', 'superseded') AND (footing IS NULL) = 0", [])?;
        let stood_in_for: HashSet<_> = all.iter().filter_map(|claim| claim.stands_in_for).collect();
        all.retain(|claim| claim.state.awaits_decision() && !stood_in_for.contains(&claim.id));
        Ok(all)
    }

    /// Each pattern of paths, with a claim that has it and is admitted somewhere.
    pub(crate) fn path_patterns(&self) -> Result<Vec<(PathPattern, ClaimId)>> {
        let rows = self.cache.rows("SELECT pattern, claim FROM patterns", [])?;
        Ok(rows.into_iter().map(|(pattern, claim)| (PathPattern(pattern), ClaimId::from_key(claim))).collect())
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
            self.cache.lock().and_then(|()| self.enter_all(&[damaged.id]))?;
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

    /// The claims, admitted or unresolved, that name one of these commands, each with whether it forbids that.
    pub(crate) fn about_commands(&self, commands: &[SimpleCommand]) -> Result<Vec<(ClaimId, bool)>> {
        let mut claims = Vec::new();
        for command in commands {
            for key in CommandPattern::keys_of(command).collect::<BTreeSet<_>>() {
                let query = "SELECT pattern, claim, is_forbidden FROM commands WHERE key = ?1";
                for (pattern, claim, is_forbidden) in self.cache.rows(query, [key])? {
                    claims.extend(
                        CommandPattern(pattern).matches(command).then_some((ClaimId::from_key(claim), is_forbidden)),
                    );
                }
            }
        }
        Ok(claims)
    }

    /// Some of the claims that name any command.
    pub(crate) fn naming_commands(&self, most: usize) -> Result<Vec<ClaimId>> {
        self.ids("SELECT DISTINCT claim FROM commands LIMIT ?1", [most])
    }

    /// How many claims are admitted wherever their quotes hold.
    pub(crate) fn admitted_count(&self) -> Result<usize> {
        Ok(self.cache.rows::<(usize,)>("SELECT CAST(claims AS INTEGER) FROM summary", [])?.pop().unwrap_or_default().0)
    }

    /// The admitted claims that share a term with `text`, the most relevant first. With `among`, no other claim has any
    /// effect on the answer.
    pub(crate) fn ranked(&self, text: &str, among: Option<&HashSet<ClaimId>>) -> Result<Vec<ClaimId>> {
        rank::ranked(self.cache, text, among)
    }

    pub(crate) fn matching_well(&self, prompt: &str) -> Result<Vec<ClaimId>> {
        rank::matching_well(self.cache, prompt)
    }

    fn select(&self, condition: &str, parameters: impl Params) -> Result<Vec<Listed>> {
        let query = format!("SELECT id, state, time, footing FROM claims {condition} ORDER BY place");
        let read = |(id, state, micros, footing): (i64, String, _, Option<String>)| {
            let footing = footing.as_deref().map(parse::<Footing>).transpose()?;
            let state = state.parse()?;
            Ok((Listed { id: ClaimId::from_key(id), state, micros, stands_in_for: None }, footing))
        };
        let rows = self.cache.rows(&query, parameters)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        self.docket.load_files(rows.iter().filter_map(|(_, footing)| footing.as_ref()).flat_map(Footing::quotes));
        let here = |(claim, footing): (Listed, Option<Footing>)| {
            let Some(footing) = footing else { return claim };
            let state = footing.state_in(|quote| self.docket.holds(quote));
            let stands_in_for =
                footing.stand_in.filter(|_| state == ClaimState::Admitted).map(|stand_in| stand_in.newest);
            Listed { state, stands_in_for, ..claim }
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
        self.enter_all(&stale)?;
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

    /// Postings are by far the most rows, and SQLite takes them several times faster in the order of their key.
    pub(super) fn enter_all(&self, ids: &[ClaimId]) -> Result<()> {
        let mut postings = Vec::new();
        self.docket.map_each(ids, |id| self.enter(id, &mut postings))?;
        postings.sort_unstable();
        postings.into_iter().try_for_each(|row| self.cache.run("REPLACE INTO terms VALUES (?1, ?2, ?3, ?4)", row))
    }

    fn enter(&self, id: ClaimId, postings: &mut Vec<Posting>) -> Result<()> {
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
        let length = match (was.as_ref().and_then(Verdict::admitted_somewhere), verdict.admitted_somewhere()) {
            (Some(claim), None) => {
                let delete = "DELETE FROM terms WHERE (term, claim, count, length) = (?1, ?2, ?3, ?4)";
                postings_of(claim).0.try_for_each(|row| cache.run(delete, row))?;
                self.for_patterns(
                    claim,
                    "DELETE FROM patterns WHERE (name, literal, pattern, claim) = (?1, ?2, ?3, ?4)",
                )?;
                0
            }
            (_, Some(claim)) => {
                let (rows, length) = postings_of(claim);
                postings.extend(rows);
                self.for_patterns(claim, "REPLACE INTO patterns VALUES (?1, ?2, ?3, ?4)")?;
                length
            }
            (None, None) => 0,
        };
        cache.run("DELETE FROM commands WHERE claim = ?1", [key])?;
        if let Some(claim) = verdict.claim.as_ref().filter(|_| verdict.can_refuse()) {
            for (patterns, is_forbidden) in [(&claim.commands, false), (&claim.forbids, true)] {
                let row = |pattern: &CommandPattern| (pattern.key(), pattern.to_string(), is_forbidden, key);
                patterns
                    .iter()
                    .try_for_each(|pattern| cache.run("REPLACE INTO commands VALUES (?1, ?2, ?3, ?4)", row(pattern)))?;
            }
        }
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

    fn for_patterns(&self, claim: &Claim, statement: &str) -> Result<()> {
        claim.paths.iter().try_for_each(|pattern| {
            self.cache.run(statement, (pattern.plain_step(), pattern.literal(), pattern.as_str(), claim.id.key()))
        })
    }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| Problem::new(Code::Io, "the projection of the claims is damaged"))
}

const TABLES: [&str; 8] = ["commands", "claims", "verdicts", "reads", "spans", "keys", "terms", "patterns"];

/// The triggers fire only for other programs. Whatever one of those changes, the projection is made anew.
pub(super) fn schema() -> String {
    let trigger = |table: &str, change: &str| {
        format!("CREATE TRIGGER {table}_{change} AFTER {change} ON {table} BEGIN DELETE FROM summary; END;")
    };
    let triggers = TABLES.iter().flat_map(|table| ["INSERT", "UPDATE", "DELETE"].map(|change| trigger(table, change)));
    [include_str!("schema.sql").into()].into_iter().chain(triggers).collect()
}

fn keys_of(verdict: &Verdict, concerns: &[Concern]) -> Vec<i64> {
    let Some(claim) = &verdict.claim else { return Vec::new() };
    let statement = bare(&claim.statement);
    let mut keys = vec![Key::Scope(&claim.scope), Key::Proposer(&claim.proposer), Key::Stating(&statement)];
    keys.extend(claim.evidence_refs.iter().copied().map(Key::Citing));
    keys.extend(concerns.iter().copied().map(Key::Concern));
    keys.extend(verdict.withdrawal.is_some().then_some(Key::ToldWithdrawn));
    if verdict.admitted_somewhere().is_some() {
        keys.push(Key::Due(match claim.has_patterns() {
            _ if claim.always => Due::Always,
            true => Due::OnCall,
            false => Due::Unprompted,
        }));
        keys.extend(claim.quotes.iter().map(|quote| Key::Quoting(&quote.path)));
    }
    keys.into_iter().map(Key::hash).collect()
}

/// A row of `terms`.
type Posting = (i64, i64, u32, usize);

/// How often a claim has each term, where its title counts twice, and how many words it has.
fn postings_of(claim: &Claim) -> (impl Iterator<Item = Posting>, usize) {
    let (mut counts, mut length) = (BTreeMap::new(), 0);
    for (text, weight) in [(&claim.title, 2), (&claim.statement, 1), (&claim.scope, 1)] {
        let Terms { words, hints } = Terms::of(text);
        length += words.len();
        words.into_iter().chain(hints).for_each(|term| *counts.entry(term).or_default() += weight);
    }
    (counts.into_iter().map(move |(term, count)| (term, claim.id.key(), count, length)), length)
}
