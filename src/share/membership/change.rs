//! What each change makes of a team.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::forbidden;
use crate::base::canonical::{Digest, compact};
use crate::base::problem::{Hint, Result};
use crate::base::text::excerpt;
use crate::claims::Policy;
use crate::ledger::{Ledger, Store, TimeBound};
use crate::record::{Act, Moment, Roster, SignedStatement, SshKey};
use crate::team::{Chain, is_same_person};

/// A change that any member can make.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum TeamChange {
    /// Adds a member with this handle, or gives one another key.
    Add(String, SshKey),
    /// Removes a member, or only one of their keys. What the ledger holds of their admissions stays good.
    Remove(String, Option<SshKey>),
    /// Like [`Self::Remove`], for a stolen key: its admissions no longer count. It may have been removed already.
    /// With a time, those that this ledger had recorded before then still count.
    Revoke(String, Option<SshKey>, Option<TimeBound>),
    /// Makes today's `policy.json` the team's policy.
    AdoptPolicy,
}

impl TeamChange {
    pub(super) fn apply(&self, chain: &Chain, ledger: &Ledger, store: &Store) -> Result<Roster> {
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
            Self::Remove(handle, key) | Self::Revoke(handle, key, _) => {
                let (handle, is_revoked) = (handle.trim(), matches!(self, Self::Revoke(..)));
                let keys = chain.keys_ever_of(handle).filter(|own| key.as_ref().is_none_or(|key| key == *own));
                let keys: Vec<_> = keys.filter(|key| is_revoked || chain.member_with(key).is_some()).collect();
                if keys.is_empty() {
                    let message = format!("`{}` is no member, or has no such key", excerpt(handle));
                    return Err(forbidden(message).hint(Hint::terminal("see", "team show")));
                }
                next.members.values_mut().for_each(|own| own.retain(|key| !keys.contains(&key)));
                next.members.retain(|_, own| !own.is_empty());
                next.standing = self.standing_without(&keys, chain, store)?;
            }
        }
        Ok(next)
    }

    pub(super) fn describe(&self, next: &Roster) -> String {
        let which = |key: &Option<SshKey>| {
            key.as_ref().map_or("every key".into(), |key| format!("the key {}", key.fingerprint()))
        };
        match self {
            Self::Add(handle, key) => format!("Give {handle} the key {}", key.fingerprint()),
            Self::Remove(handle, key) => format!("Remove {} of {handle}", which(key)),
            Self::Revoke(handle, key, since) => {
                let since = since.map(|since| format!(" since {}", since.describe())).unwrap_or_default();
                format!("Revoke {} of {handle}, and its admissions{since}", which(key))
            }
            Self::AdoptPolicy => format!("Adopt the policy {}", compact(&next.policy)),
        }
    }

    /// The admissions and erasures that are to stand once these keys have gone.
    fn standing_without(&self, keys: &[&SshKey], chain: &Chain, store: &Store) -> Result<Vec<Digest>> {
        let mut standing: BTreeSet<_> = chain.roster().standing.iter().copied().collect();
        // Whether each act that counts now is to stand, or `None` if it is by another key.
        let mut held = HashMap::<Digest, Option<bool>>::new();
        let mut consider = |signed: Option<&SignedStatement>, recorded: &str| {
            let Some(statement) = signed.and_then(|signed| chain.counting(signed)) else { return };
            let stands = match (&statement.act, self) {
                _ if !keys.contains(&&statement.key) => None,
                (Some(Act::Admit(_)), Self::Revoke(_, _, since)) => Some(
                    since.zip(Moment::parse(recorded)).is_some_and(|(since, recorded)| recorded.instant < since.first),
                ),
                (Some(Act::Admit(_) | Act::Erase { .. }), _) => Some(true),
                _ => None,
            };
            let known = held.entry(statement.digest).or_default();
            *known = stands.max(*known);
        };
        for entry in store.erasure_entries()? {
            consider(entry.signed(), &entry.created_at);
        }
        for claim in store.claim_ids()? {
            store
                .claim_history(claim)?
                .iter()
                .for_each(|entry| consider(entry.action.signed(), entry.created_at().as_str()));
        }
        standing.retain(|digest| held.get(digest) != Some(&Some(false)));
        standing.extend(held.iter().filter(|(_, stands)| **stands == Some(true)).map(|(digest, _)| digest));

        // What was let stand when a revoked key left, and is not here to be looked at, may be an admission of that key.
        let has_key = |roster: &Roster| roster.keys().filter(|key| keys.contains(key)).count();
        let rosters = if matches!(self, Self::Revoke(..)) { rosters(chain, store)? } else { Vec::new() };
        for (before, after) in
            rosters.iter().zip(rosters.iter().skip(1)).filter(|(before, after)| has_key(after) < has_key(before))
        {
            standing.retain(|digest| {
                held.contains_key(digest) || before.standing.contains(digest) || !after.standing.contains(digest)
            });
        }
        Ok(Vec::from_iter(standing))
    }
}

/// The team as each statement of the chain has it, in order.
fn rosters(chain: &Chain, store: &Store) -> Result<Vec<Roster>> {
    let followed = store.team_statements()?.into_iter().filter(|signed| chain.contains(signed.digest()));
    let acts = followed.filter_map(|signed| signed.understood()).map(|statement| statement.act);
    Ok(acts.filter_map(|act| if let Act::Team(roster) = act { Some(roster) } else { None }).collect())
}
