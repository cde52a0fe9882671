//! What claims are judged under: the policy, the team if there is one, and the time.

use serde::Deserialize;

use super::policy::Policy;
use super::quotes::QuotedFiles;
use crate::canonical::Digest;
use crate::ledger::{Ledger, Memo, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::{Instant, SignedStatement};
use crate::team::{Chain, Lineage};

pub(crate) struct Rules {
    pub(crate) policy: Policy,
    pub(crate) policy_digest: Digest,
    pub(crate) team: Option<Chain>,
    pub(super) now: Instant,
    /// Where quotes are looked for. An audit has no work tree, and does not look.
    pub(super) files: Option<QuotedFiles>,
}

impl Rules {
    pub(crate) fn new(policy: Policy, team: Option<Chain>) -> Self {
        Self { policy_digest: policy.digest(), policy, team, now: Instant::now(), files: None }
    }

    /// Fails unless the ledger's team is the pinned one, and this release understands all that its members have said of it.
    pub(crate) fn of(ledger: &Ledger, store: &Store) -> Result<Self> {
        Ok(Self { files: Some(QuotedFiles::of(&ledger.project)), ..Self::without_files(ledger, store)? })
    }

    pub(super) fn without_files(ledger: &Ledger, store: &Store) -> Result<Self> {
        let Some(chain) = pinned_chain(ledger, store)? else {
            return Ok(Self::new(Policy::in_file(&ledger.project)?.unwrap_or_default(), None));
        };
        let rules = Self::of_team(chain, store)?;
        ledger.warn(rules.policy_difference(ledger));
        Ok(rules)
    }

    pub(crate) fn of_team(chain: Chain, store: &Store) -> Result<Self> {
        let too_new = || store.too_new("holds a statement of the team that this release does not understand");
        let is_a_members =
            |signed| chain.authenticate(signed).is_ok_and(|statement| chain.member_with(&statement.key).is_some());
        if store.team_statements()?.iter().any(|signed| signed.understood().is_none() && is_a_members(signed)) {
            return Err(too_new());
        }
        let policy = Policy::deserialize(&chain.roster().policy).map_err(|_| too_new())?;
        Ok(Self::new(policy, Some(chain)))
    }

    /// A warning, if there is a `policy.json` that reads as though it were in force and is not.
    pub(crate) fn policy_difference(&self, ledger: &Ledger) -> Option<Problem> {
        let agrees = Policy::in_file(&ledger.project)
            .is_ok_and(|file| file.is_none_or(|file| file.digest() == self.policy_digest));
        let message = "policy.json differs from the team's policy, and has no effect; a member adopts it with `proofpress team adopt-policy`";
        (!agrees).then(|| Problem::new(Code::PolicyDiffers, message))
    }
}

/// The team as its first statement has it.
pub(crate) fn stored_root(store: &Store, statements: &[SignedStatement]) -> Result<Option<Chain>> {
    // To read this as "no team" would make unsigned reviews count again.
    let wrong = |why| store.damaged(format_args!("the team's first statement is wrong: {why}"));
    statements.first().map(|first| Chain::found(first).map_err(wrong)).transpose()
}

pub(crate) fn followed(store: &Store, lineage: Lineage, pins: &[Digest]) -> Result<Chain> {
    Ok(lineage.follow(pins, store.recall(Memo::Branch)?.and_then(|pin| pin.parse().ok())))
}

/// The team that the ledger holds, on the branch that these pins choose. It may not meet them, or be undecided.
pub(crate) fn stored_chain(store: &Store, pins: &[Digest]) -> Result<Option<Chain>> {
    let statements = store.team_statements()?;
    let grow = |root| followed(store, Lineage::grow(root, &Vec::from_iter(&statements)), pins);
    stored_root(store, &statements)?.map(grow).transpose()
}

/// The team that claims may be judged under.
pub(crate) fn pinned_chain(ledger: &Ledger, store: &Store) -> Result<Option<Chain>> {
    let pins = ledger.all_pins()?;
    let chain = stored_chain(store, &pins)?;
    check_pins(chain.as_ref(), &pins)?;
    let Some(chain) = chain else { return Ok(None) };
    remember_branch(ledger, store, &chain);
    chain.open_fork().map_or(Ok(Some(chain)), Err)
}

/// Keeps the pin that chose a branch, for work trees whose settings are older. The next command can do so if this cannot.
pub(crate) fn remember_branch(ledger: &Ledger, store: &Store, chain: &Chain) {
    if let Some(pin) = chain.chosen_by().filter(|_| !ledger.is_untouched).map(|pin| pin.to_string())
        && store.recall(Memo::Branch).is_ok_and(|known| known.as_ref() != Some(&pin))
    {
        let _ = store.remember(Memo::Branch, &pin);
    }
}

pub(crate) fn check_pins(chain: Option<&Chain>, pins: &[Digest]) -> Result<()> {
    let Some(pin) = pins.iter().find(|pin| chain.is_none_or(|chain| !chain.contains(**pin))) else { return Ok(()) };
    let message = match chain {
        None => format!("the team {pin} is pinned, and this ledger has no team; run `proofpress sync` to join it"),
        Some(chain) => format!(
            "the pinned team statement {pin} is not in the chain of this ledger's team {}; run `proofpress sync`, and if that \
             does not bring it, check the pin with a member",
            chain.id()
        ),
    };
    Err(Problem::new(Code::TeamMismatch, message))
}
