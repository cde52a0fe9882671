//! The chain of team statements, and which other statements it makes count. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::handle::objection_to_handle;
use super::keys::signer_of;
use super::lineage::Fork;
use crate::base::canonical::Digest;
use crate::base::text::excerpt;
use crate::record::{Act, Roster, SignedStatement, SshKey, Statement};

/// A team: statements of which each was signed by a member of the one before. Each has been verified, or lies before a pin.
#[derive(Clone)]
pub(crate) struct Chain {
    pub(super) links: Vec<Arc<Link>>,
    /// Every key that has ever been a member's, with its one handle.
    pub(super) handles: HashMap<SshKey, String>,
    pub(super) fork: Option<Arc<Fork>>,
    /// A member has said something of the team that this release does not understand.
    pub(crate) is_too_new: bool,
}

/// One statement of a chain.
#[derive(Serialize, Deserialize)]
pub(crate) struct Link {
    pub(super) digest: Digest,
    pub(super) signer: SshKey,
    pub(super) reviewer: String,
    pub(super) roster: Roster,
    #[serde(skip)]
    standing: OnceLock<HashSet<Digest>>,
}

impl Link {
    pub(super) fn in_outline(&self) -> Self {
        let Self { digest, signer, reviewer, roster: Roster { previous, members, policy, .. }, .. } = self;
        let roster =
            Roster { previous: *previous, members: members.clone(), policy: policy.clone(), standing: Vec::new() };
        Self { digest: *digest, signer: signer.clone(), reviewer: reviewer.clone(), roster, standing: OnceLock::new() }
    }
}

/// A statement that names this team, and was signed by a key that some branch has at some time given to its reviewer.
#[derive(Clone)]
pub(crate) struct Authentic {
    pub(crate) digest: Digest,
    pub(crate) key: SshKey,
    pub(crate) reviewer: String,
    /// `None` if this release does not understand it.
    pub(crate) act: Option<Act>,
}

impl Chain {
    /// The team that a first statement founds, or what is wrong with it.
    pub(crate) fn found(first: &SignedStatement) -> Result<Self, String> {
        let Some(Statement { act: Act::Team(roster @ Roster { previous: None, .. }), team: None, reviewer, .. }) =
            first.understood()
        else {
            return Err("it is not the first statement of a team".into());
        };
        let signer = signer_of(first).filter(|key| roster.gives(key, &reviewer));
        let signer = signer.ok_or("it is not signed by a member that it lists")?;
        let chain = Self::of([]);
        chain.check(&roster)?;
        Ok(chain.with(Link { digest: first.digest(), signer, reviewer, roster, standing: OnceLock::new() }))
    }

    /// The next statement as a link, or what is wrong with it.
    pub(crate) fn link_for(&self, next: &SignedStatement) -> Result<Link, String> {
        match self.authenticate(next)? {
            Authentic { act: Some(Act::Team(roster)), digest, key, reviewer }
                if roster.previous == Some(self.head()) =>
            {
                if !self.roster().gives(&key, &reviewer) {
                    return Err("it is signed by a key that had been removed".into());
                }
                self.check(&roster).map(|()| Link { digest, signer: key, reviewer, roster, standing: OnceLock::new() })
            }
            _ => Err("it does not continue the team's chain".into()),
        }
    }

    pub(super) fn of(links: impl IntoIterator<Item = Arc<Link>>) -> Self {
        let empty = Self { links: Vec::new(), handles: HashMap::new(), fork: None, is_too_new: false };
        links.into_iter().fold(empty, Self::with)
    }

    /// Takes account of the statements about the team that are on no branch.
    pub(super) fn beside<'a>(self, mut others: impl Iterator<Item = &'a SignedStatement>) -> Self {
        let is_unknown = |statement: Authentic| statement.act.is_none() && self.member_with(&statement.key).is_some();
        Self { is_too_new: others.any(|signed| self.authenticate(signed).is_ok_and(is_unknown)), ..self }
    }

    #[must_use]
    pub(crate) fn with(mut self, link: impl Into<Arc<Link>>) -> Self {
        let link = link.into();
        for (handle, keys) in &link.roster.members {
            self.handles.extend(keys.iter().map(|key| (key.clone(), handle.clone())));
        }
        self.links.push(link);
        self
    }

    /// The chain as it would be if this were signed next, for telling what that would do.
    pub(crate) fn supposing(&self, roster: Roster) -> Self {
        let Link { digest, signer, reviewer, .. } = self.last();
        let (signer, reviewer) = (signer.clone(), reviewer.clone());
        self.clone().with(Link { digest: *digest, signer, reviewer, roster, standing: OnceLock::new() })
    }

    fn last(&self) -> &Link {
        &self.links[self.links.len() - 1]
    }

    /// Whether the team may become this.
    pub(crate) fn check(&self, next: &Roster) -> Result<(), String> {
        if next.members.is_empty() || next.members.values().any(Vec::is_empty) {
            return Err("the team's last key cannot go; add another first".into());
        }
        let mut seen = HashSet::new();
        for (handle, key) in next.members.iter().flat_map(|(handle, keys)| keys.iter().map(move |key| (handle, key))) {
            let known = self.handles.get(key);
            if let Some(objection) = objection_to_handle(handle) {
                return Err(objection);
            } else if known.is_some() && self.member_with(key).is_none() {
                return Err("a key that was removed is never added again; make a new one".into());
            } else if !seen.insert(key) || known.is_some_and(|known| known != handle) {
                return Err(format!(
                    "a key has one handle, and this is the key of `{}`",
                    excerpt(known.unwrap_or(handle))
                ));
            } else if known.is_none() && !key.is_canonical() {
                return Err("it lists a key that is not usable".into());
            }
        }
        Ok(())
    }

    pub(crate) fn id(&self) -> Digest {
        self.links[0].digest
    }

    pub(crate) fn head(&self) -> Digest {
        self.last().digest
    }

    /// The team as it is today.
    pub(crate) fn roster(&self) -> &Roster {
        &self.last().roster
    }

    pub(crate) fn contains(&self, statement: Digest) -> bool {
        self.links.iter().any(|link| link.digest == statement)
    }

    /// The handle that the head gives this key to.
    pub(crate) fn member_with(&self, key: &SshKey) -> Option<&str> {
        self.handles.get(key).map(String::as_str).filter(|handle| self.roster().gives(key, handle))
    }

    /// Every key that a handle has ever had.
    pub(crate) fn keys_ever_of<'a>(&'a self, handle: &'a str) -> impl Iterator<Item = &'a SshKey> {
        self.handles.iter().filter(move |(_, owner)| *owner == handle).map(|(key, _)| key)
    }

    pub(crate) fn authenticate(&self, signed: &SignedStatement) -> Result<Authentic, String> {
        if signed.team() != Some(self.id()) {
            return Err("it is a statement of another team".into());
        }
        let key = signer_of(signed).ok_or("its signature does not verify")?;
        let reviewer = signed.reviewer().to_owned();
        let is_elsewhere = |fork: &Arc<Fork>| fork.keys.contains(&(key.clone(), reviewer.clone()));
        if self.handles.get(&key) != Some(&reviewer) && !self.fork.as_ref().is_some_and(is_elsewhere) {
            return Err("it is signed by a key that the team never gave to its reviewer".into());
        }
        Ok(Authentic {
            digest: signed.digest(),
            key,
            reviewer,
            act: signed.understood().map(|statement| statement.act),
        })
    }

    /// What can only keep a claim out of context counts for good. What lets one in, or destroys, needs a key that is
    /// still a member's, or the team's word that it was made while the key was.
    pub(crate) fn counts(&self, statement: &Authentic) -> bool {
        let Link { roster, standing, .. } = self.last();
        let stands = || standing.get_or_init(|| roster.standing.iter().copied().collect()).contains(&statement.digest);
        !matches!(statement.act, Some(Act::Admit(_) | Act::Erase { .. }))
            || (!self.is_undecided() && (roster.gives(&statement.key, &statement.reviewer) || stands()))
    }

    /// The statement, if it is authentic and counts.
    pub(crate) fn counting(&self, signed: &SignedStatement) -> Option<Authentic> {
        self.authenticate(signed).ok().filter(|statement| self.counts(statement))
    }
}

impl Roster {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &SshKey> {
        self.members.values().flatten()
    }

    pub(crate) fn gives(&self, key: &SshKey, handle: &str) -> bool {
        self.members.get(handle).is_some_and(|keys| keys.contains(key))
    }
}
