//! Founding a team and changing it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Value, json};

use crate::canonical::{Digest, compact};
use crate::claims::{ClaimState, Policy, Reviewer, Rules, Standing, pinned_chain, stored_chain};
use crate::ledger::{Access, Ledger, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::{Act, LedgerEntry, Roster, SignedStatement, SshKey, Statement, now_text};
use crate::sync::TeamSync;
use crate::team::{Authentic, Chain, is_same_person, objection_to_handle};
use crate::text::excerpt;

/// A team as it is today. In a team, a review counts only with the SSH signature of a member.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Team {
    /// The team's id: the digest of its first statement.
    #[serde(rename = "team")]
    pub id: Digest,
    /// The digest of its latest statement.
    pub head: Digest,
    /// Each member's handle, with their keys.
    pub members: BTreeMap<String, Vec<SshKey>>,
    /// The policy that claims are judged under, with the keys of `policy.json`.
    pub policy: Value,
}

/// A change that any member can make.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TeamChange {
    /// Adds a member with this handle, or gives one another key.
    Add(String, SshKey),
    /// Removes a member, or only one of their keys. What the ledger holds of their admissions stays good.
    Remove(String, Option<SshKey>),
    /// Like [`Self::Remove`], for a stolen key: its admissions no longer count. It may have been removed already.
    Revoke(String, Option<SshKey>),
    /// Makes today's `policy.json` the team's policy.
    AdoptPolicy,
}

impl Team {
    /// The ledger's team, if it has one. It fails if that is not the pinned one.
    pub fn of(ledger: &Ledger) -> Result<Option<Self>> {
        ledger.open(Access::Read)?.snapshot(|store| Ok(Rules::of(ledger, store)?.team.as_ref().map(Self::of_chain)))
    }

    /// Founds a team whose one member is `founder`, under today's policy, and pins it in the settings.
    pub fn create(ledger: &Ledger, founder: &Reviewer) -> Result<Self> {
        let require_none = |store: &Store| match (stored_chain(store)?, ledger.all_pins()?.first()) {
            (Some(chain), _) => Err(forbidden(format!("this ledger has the team {} already", chain.id()))),
            (None, Some(pin)) => {
                Err(forbidden(format!("the team {pin} is pinned here; join it with `proofpress sync`")))
            }
            (None, None) => Ok(()),
        };
        ledger.open(Access::Optional)?.snapshot(require_none)?;
        let reviewer = founder.identify(None, None)?;
        objection_to_handle(&reviewer).map_or(Ok(()), |objection| Err(forbidden(objection)))?;
        let (key, policy) = (founder.key(ledger)?, json!(Policy::in_file(&ledger.project)?.unwrap_or_default()));
        let lines = [format!("Create a team with the policy {}", compact(&policy))];
        let roster = Roster {
            previous: None,
            members: [(reviewer.clone(), vec![key.public.clone()])].into(),
            policy,
            standing: Vec::new(),
        };
        let statement = Statement { reviewer, created_at: now_text()?, team: None, act: Act::Team(roster) };
        let signed = founder.sign(&key, &[statement], &lines)?.remove(0);
        let chain = Chain::found(&signed).map_err(forbidden)?;

        let mut writer = ledger.lock(ledger.open(Access::Create)?)?;
        require_none(writer.store())?;
        let before = Standing::load_all(writer.store(), None, &Rules::of(ledger, writer.store())?)?;
        let sent_back = before.iter().filter(|standing| standing.state == ClaimState::Admitted).count();
        writer.append_ledger_entry(&LedgerEntry::of_team(&now_text()?, signed))?;
        writer.commit()?;

        let claims = if sent_back == 1 { "claim goes" } else { "claims go" };
        let message =
            format!("{sent_back} admitted {claims} back to review, since an unsigned admission no longer counts");
        ledger.warn((sent_back > 0).then(|| Problem::new(Code::NeedsReview, message)));
        pin(ledger, &chain)
    }

    /// Has a member sign a change, and moves the settings' pin to it. A change that alters nothing is not signed.
    ///
    /// Once the ledger has synced, the change goes to that remote first, so that members never fork the chain.
    pub fn change(ledger: &Ledger, member: &Reviewer, change: &TeamChange) -> Result<Self> {
        let plan = |store: &Store| {
            let chain = pinned_chain(ledger, store)?.ok_or_else(Self::absence)?;
            let next = change.apply(&chain, ledger, store)?;
            chain.check(&next).map_err(forbidden).map(|()| (chain, next))
        };
        let sync = TeamSync::as_before(ledger)?.map(|sync| sync.repository(ledger.project.working_folder()));
        if let Some(sync) = &sync {
            ledger.warn(sync.clone().receive_only(true).run(ledger)?.conflicts);
        }
        let store = ledger.open(Access::Read)?;
        let (mut chain, next) = store.snapshot(plan)?;
        let key = member.key(ledger)?;
        let reviewer = member.identify(Some(&chain), Some(&key))?;
        if (Roster { previous: next.previous, ..chain.roster().clone() }) == next {
            return Ok(Self::of_chain(&chain));
        }
        let statement =
            Statement { reviewer, created_at: now_text()?, team: Some(chain.id()), act: Act::Team(next.clone()) };
        let signed = member.sign(&key, &[statement], &[change.describe(&next)])?.remove(0);
        chain.extend(&signed).map_err(forbidden)?;

        let is_current = |store: &Store| {
            let stale = || {
                forbidden(
                    "the team or its acts changed while you were signing, and nothing was written; run this again",
                )
            };
            if plan(store)?.1 == next { Ok(()) } else { Err(stale()) }
        };
        sync.as_ref().map(|sync| sync.publish(ledger, &signed, is_current)).transpose()?;
        let mut writer = ledger.lock(store)?;
        if sync.is_none() {
            is_current(writer.store())?;
        }
        // Another process may have received it from the remote already.
        if !stored_chain(writer.store())?.is_some_and(|held| held.contains(chain.head())) {
            writer.append_ledger_entry(&LedgerEntry::of_team(&now_text()?, signed))?;
        }
        writer.commit()?;
        pin(ledger, &chain)
    }

    /// The problem of a ledger that has no team.
    #[must_use]
    pub fn absence() -> Problem {
        forbidden("this ledger has no team; found one with `proofpress team create --reviewer HANDLE`")
    }

    fn of_chain(chain: &Chain) -> Self {
        let Roster { members, policy, .. } = chain.roster().clone();
        Self { id: chain.id(), head: chain.head(), members, policy }
    }
}

fn pin(ledger: &Ledger, chain: &Chain) -> Result<Team> {
    let mut settings = ledger.project.settings()?;
    (settings.team, settings.team_head) = (Some(chain.id()), Some(chain.head()));
    let unsaved = |problem: Problem| problem.within("the team has changed, but its pin was not saved");
    ledger.warn(ledger.project.save(&settings).map_err(unsaved)?);
    ledger.warn([Problem::new(Code::PinChanged, "settings.json pins the team as it is now; commit that file")]);
    Ok(Team::of_chain(chain))
}

impl TeamChange {
    fn apply(&self, chain: &Chain, ledger: &Ledger, store: &Store) -> Result<Roster> {
        let mut next = Roster { previous: Some(chain.head()), ..chain.roster().clone() };
        match self {
            Self::AdoptPolicy => next.policy = json!(Policy::in_file(&ledger.project)?.unwrap_or_default()),
            Self::Add(handle, key) => {
                let handle = handle.trim();
                if let Some(other) = next.members.keys().find(|other| *other != handle && is_same_person(other, handle))
                {
                    return Err(forbidden(format!(
                        "that reads like the member `{}`; spell it the same, or choose another",
                        excerpt(other)
                    )));
                }
                if !next.gives(key, handle) {
                    next.members.entry(handle.into()).or_default().push(key.clone());
                }
            }
            Self::Remove(handle, key) | Self::Revoke(handle, key) => {
                let (handle, is_revoked) = (handle.trim(), matches!(self, Self::Revoke(..)));
                let keys = chain.keys_ever_of(handle).filter(|own| key.as_ref().is_none_or(|key| key == *own));
                let keys: Vec<_> = keys.filter(|key| is_revoked || chain.member_with(key).is_some()).collect();
                if keys.is_empty() {
                    return Err(forbidden(format!(
                        "`{}` is no member, or has no such key; see `proofpress team show`",
                        excerpt(handle)
                    )));
                }
                next.members.values_mut().for_each(|own| own.retain(|key| !keys.contains(&key)));
                next.members.retain(|_, own| !own.is_empty());
                next.standing = standing_without(&keys, is_revoked, chain, store)?;
            }
        }
        Ok(next)
    }

    fn describe(&self, next: &Roster) -> String {
        let which = |key: &Option<SshKey>| {
            key.as_ref().map_or("every key".into(), |key| format!("the key {}", key.fingerprint()))
        };
        match self {
            Self::Add(handle, key) => format!("Give {handle} the key {}", key.fingerprint()),
            Self::Remove(handle, key) => format!("Remove {} of {handle}", which(key)),
            Self::Revoke(handle, key) => format!("Revoke {} of {handle}, and its admissions", which(key)),
            Self::AdoptPolicy => format!("Adopt the policy {}", compact(&next.policy)),
        }
    }
}

/// The admissions and erasures that are to stand once these keys have gone.
fn standing_without(keys: &[&SshKey], is_revoked: bool, chain: &Chain, store: &Store) -> Result<Vec<Digest>> {
    let mut statements: Vec<SignedStatement> =
        store.erasure_entries()?.iter().filter_map(LedgerEntry::signed).cloned().collect();
    for claim in store.claim_ids(None)? {
        statements.extend(store.claim_history(claim)?.iter().filter_map(|entry| entry.action.signed()).cloned());
    }
    let held: HashMap<Digest, Authentic> =
        statements.iter().filter_map(|signed| chain.counting(signed)).map(|act| (act.digest, act)).collect();
    let mut standing: BTreeSet<_> = chain.roster().standing.iter().copied().collect();
    for statement in held.values().filter(|statement| keys.contains(&&statement.key)) {
        match statement.act {
            Some(Act::Admit(_)) if is_revoked => standing.remove(&statement.digest),
            Some(Act::Admit(_) | Act::Erase { .. }) => standing.insert(statement.digest),
            _ => false,
        };
    }
    // What was let stand when a revoked key left, and is not here to be looked at, may be an admission of that key.
    let has_key = |roster: &Roster| roster.members.values().flatten().filter(|key| keys.contains(key)).count();
    for (before, after) in chain
        .rosters()
        .zip(chain.rosters().skip(1))
        .filter(|(before, after)| is_revoked && has_key(after) < has_key(before))
    {
        standing.retain(|digest| {
            held.contains_key(digest) || before.standing.contains(digest) || !after.standing.contains(digest)
        });
    }
    Ok(Vec::from_iter(standing))
}

fn forbidden(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::TeamChangeForbidden, message)
}
