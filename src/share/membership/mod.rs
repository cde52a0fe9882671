//! Founding a team and changing it.

mod change;

use std::collections::{BTreeMap, HashSet};

pub use change::TeamChange;
use serde::Serialize;
use serde_json::{Value, json};

use super::TeamSync;
use crate::base::canonical::{ClaimId, Digest, compact};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::{Docket, Policy, Reviewer, Rules};
use crate::ledger::{Access, Ledger, Store};
use crate::record::{Act, LedgerEntry, Roster, SshKey, Statement, now_text};
use crate::team::{Chain, objection_to_handle, pinned_chain, stored_chain};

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
    /// After a removal, the claims that it takes out of context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims_affected: Option<Vec<ClaimId>>,
}

impl Team {
    /// The ledger's team, if it has one. It fails if that is not the pinned one.
    pub fn of(ledger: &Ledger) -> Result<Option<Self>> {
        Docket::open(ledger, |docket| Ok(docket.rules.team.as_ref().map(Self::of_chain)))
    }

    /// Founds a team whose one member is `founder`, under today's policy, and pins it in the settings.
    pub fn create(ledger: &Ledger, founder: &Reviewer) -> Result<Self> {
        let require_none = |store: &Store| match (store.team_id()?, ledger.all_pins()?.first()) {
            (Some(team), _) => Err(forbidden(format!("this ledger has the team {team} already"))),
            (None, Some(pin)) => {
                Err(forbidden(format!("the team {pin}  is pinned here, and this ledger has yet to join it"))
                    .hint(Hint::Sync))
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
        let sent_back = admitted(&Docket::of(ledger, writer.store())?)?.len();
        writer.append_ledger_entry(&LedgerEntry::of_team(&now_text()?, signed))?;
        writer.commit()?;

        let claims = if sent_back == 1 { "claim goes" } else { "claims go" };
        let message =
            format!("{sent_back} admitted {claims} back to review, since an unsigned admission no longer counts");
        ledger.warn((sent_back > 0).then(|| Problem::new(Code::NeedsReview, message)));
        ledger.warn(need_to_upgrade(chain.roster()));
        pin(ledger, &chain)
    }

    /// Has a member sign a change, and moves the settings' pin to it. A change that alters nothing is not signed.
    ///
    /// Once the ledger has its remote, the change goes there first, so that members never fork the chain.
    pub fn change(ledger: &Ledger, member: &Reviewer, change: &TeamChange) -> Result<Self> {
        let sync = sync_of(ledger)?;
        let store = sync.as_ref().map_or_else(|| ledger.open(Access::Read), |sync| sync.receive_first(ledger))?;
        let (chain, next) = store.snapshot(|store| plan(ledger, store, change))?;
        let claims_affected = store.snapshot(|store| claims_affected(ledger, store, change, &next))?;
        let key = member.key(ledger)?;
        let reviewer = member.identify(Some(&chain), Some(&key))?;
        if (Roster { previous: next.previous, ..chain.roster().clone() }) == next {
            return Ok(Self { claims_affected, ..Self::of_chain(&chain) });
        }
        let statement =
            Statement { reviewer, created_at: now_text()?, team: Some(chain.id()), act: Act::Team(next.clone()) };
        let leaving = claims_affected.as_ref().map(|claims| format!("  claims that leave context: {}", claims.len()));
        let lines: Vec<_> = [change.describe(&next)].into_iter().chain(leaving).collect();
        let signed = member.sign(&key, &[statement], &lines)?.remove(0);
        let link = chain.link_for(&signed).map_err(forbidden)?;
        let chain = chain.with(link);

        let is_current = |store: &Store| {
            let stale = || {
                forbidden(
                    "the team or its acts changed while you were signing, and nothing was written; run this again",
                )
            };
            if plan(ledger, store, change)?.1 == next { Ok(()) } else { Err(stale()) }
        };
        sync.as_ref().map(|sync| sync.publish(ledger, &signed, is_current)).transpose()?;
        let mut writer = ledger.lock(store)?;
        if sync.is_none() {
            is_current(writer.store())?;
        }
        let pins = ledger.all_pins()?;
        // Another process may have received it from the remote already.
        if !stored_chain(writer.store(), &pins)?.is_some_and(|held| held.keeps(chain.head())) {
            writer.append_ledger_entry(&LedgerEntry::of_team(&now_text()?, signed))?;
            // Reading the chain under the lock brings its outline up to date.
            stored_chain(writer.store(), &pins)?;
        }
        writer.commit()?;
        ledger.warn(need_to_upgrade(&next).filter(|_| matches!(change, TeamChange::AdoptPolicy)));
        pin(ledger, &chain).map(|team| Self { claims_affected, ..team })
    }

    /// The team as a change would leave it, by what the ledger and its remote hold now. Nothing is signed or written,
    /// so its head is today's.
    pub fn preview(ledger: &Ledger, change: &TeamChange) -> Result<Self> {
        let ledger = &ledger.untouched_if(true);
        let receive = |sync: TeamSync| sync.dry_run(true).receive_first(ledger);
        sync_of(ledger)?.map_or_else(|| ledger.open(Access::Read), receive)?.snapshot(|store| {
            let (chain, next) = plan(ledger, store, change)?;
            Ok(Self {
                claims_affected: claims_affected(ledger, store, change, &next)?,
                ..Self::of_chain(&chain.supposing(next))
            })
        })
    }

    /// Like [`Self::of`], for a caller that cannot do without a team.
    pub fn required(ledger: &Ledger) -> Result<Self> {
        Self::of(ledger)?.ok_or_else(no_team)
    }

    fn of_chain(chain: &Chain) -> Self {
        let Roster { members, policy, .. } = chain.roster().clone();
        Self { id: chain.id(), head: chain.head(), members, policy, claims_affected: None }
    }
}

/// `None` until the ledger has its remote.
fn sync_of(ledger: &Ledger) -> Result<Option<TeamSync>> {
    Ok(TeamSync::has_synced(ledger)?.then(|| TeamSync::new().repository(ledger.project.working_folder())))
}

/// The chain, and the team that a change would make of it.
fn plan(ledger: &Ledger, store: &Store, change: &TeamChange) -> Result<(Chain, Roster)> {
    let chain = pinned_chain(ledger, store)?.ok_or_else(no_team)?;
    let next = change.apply(&chain, ledger, store)?;
    chain.check(&next).map_err(forbidden).map(|()| (chain, next))
}

fn claims_affected(ledger: &Ledger, store: &Store, change: &TeamChange, next: &Roster) -> Result<Option<Vec<ClaimId>>> {
    match change {
        TeamChange::Revoke(..) => {
            // A claim counts even where this work tree lacks its code.
            let Rules { policy, team, .. } = Docket::of(&ledger.quiet(), store)?.rules;
            let under = |team| admitted(&Docket::under(store, Rules::new(policy.clone(), team)));
            let after: HashSet<_> =
                under(team.as_ref().map(|chain| chain.supposing(next.clone())))?.into_iter().collect();
            let before = under(team)?;
            Ok(Some(before.into_iter().filter(|claim| !after.contains(claim)).collect()))
        }
        // A plain removal lets every admission stand.
        TeamChange::Remove(..) => Ok(Some(Vec::new())),
        TeamChange::Add(..) | TeamChange::AdoptPolicy => Ok(None),
    }
}

fn admitted(docket: &Docket<'_>) -> Result<Vec<ClaimId>> {
    let all = docket.verdicts(&docket.store.claim_ids()?)?;
    Ok(all.iter().filter(|verdict| verdict.admitted().is_some()).map(|verdict| verdict.id).collect())
}

fn need_to_upgrade(roster: &Roster) -> Option<Problem> {
    let message = "Proofpress 0.2.0 stops at a policy that needs no evidence, so every member must upgrade";
    (roster.policy["min_evidence"] == 0).then(|| Problem::new(Code::UpgradeNeeded, message))
}

fn no_team() -> Problem {
    forbidden("this ledger has no team").hint(Hint::terminal("found one with", "team create --reviewer HANDLE"))
}

fn pin(ledger: &Ledger, chain: &Chain) -> Result<Team> {
    let mut settings = ledger.project.settings()?;
    (settings.team, settings.team_head) = (Some(chain.id()), Some(chain.head()));
    let unsaved = |problem: Problem| problem.within("the team has changed, but its pin was not saved");
    ledger.warn(ledger.project.save(&settings).map_err(unsaved)?);
    let message = format!(
        "settings.json pins the team as it is now; commit that file, and update any pin that CI gives to {}",
        chain.head()
    );
    ledger.warn([Problem::new(Code::PinChanged, message)]);
    Ok(Team::of_chain(chain))
}

fn forbidden(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::TeamChangeForbidden, message)
}
