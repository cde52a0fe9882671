//! What claims are judged under: the policy, the team if there is one, and the time.

use serde::Deserialize;

use super::policy::Policy;
use super::quotes::QuotedFiles;
use crate::canonical::Digest;
use crate::ledger::{Ledger, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::Instant;
use crate::team::{Chain, pinned_chain};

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

    /// All in the ledger and the settings, beyond a claim's own entries and evidence, that decides whether it is admitted.
    pub(super) fn digest(&self) -> Digest {
        Digest::of(&(self.policy_digest, self.team.as_ref().map(Chain::head)))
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
        if chain.is_too_new {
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
