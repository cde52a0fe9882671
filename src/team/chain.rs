//! The chain of team statements, and which other statements it makes count. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::handle::objection_to_handle;
use super::keys::signer_of;
use crate::base::canonical::Digest;
use crate::base::problem::{Code, Hint, Problem};
use crate::base::text::excerpt;
use crate::ledger::Pins;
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

    /// The pin that chose this branch, if there are others.
    pub(crate) fn chosen_by(&self) -> Option<Digest> {
        self.fork.as_ref()?.chosen_by
    }

    /// Whether the chain forks, and no pin says which branch is the team.
    pub(crate) fn is_undecided(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.chosen_by.is_none())
    }

    /// Whether this statement is on any branch.
    pub(crate) fn keeps(&self, statement: Digest) -> bool {
        self.contains(statement) || self.others().iter().any(|other| other.contains(statement))
    }

    fn others(&self) -> &[Self] {
        self.fork.as_ref().map_or(&[], |fork| &fork.others)
    }

    /// How many statements two branches have in common.
    fn shared_with(&self, other: &Self) -> usize {
        self.links.iter().zip(&other.links).take_while(|(ours, theirs)| ours.digest == theirs.digest).count()
    }

    /// Why no claim can be judged, if the chain [is undecided](Self::is_undecided).
    pub(crate) fn open_fork(&self) -> Option<Problem> {
        let rival = self.others().first().filter(|_| self.is_undecided())?;
        let shared = self.shared_with(rival);
        let [one, other] = [self, rival].map(|branch| {
            let mut signers: Vec<_> = branch.links[shared..].iter().map(|link| link.reviewer.as_str()).collect();
            signers.sort_unstable();
            signers.dedup();
            format!("{} (signed by {})", branch.head(), excerpt(&signers.join(", ")))
        });
        let message = format!(
            "the team's chain has forked into {one} and {other}, and no pin says which is the team; ask a member whom \
             you trust, and set `team_head` in settings.json to that digest, or give it with --team"
        );
        Some(Problem::new(Code::TeamForked, message))
    }

    /// A change of keys that a present member signed on another branch, and that has therefore not taken effect.
    pub(crate) fn lost_change(&self) -> Option<Problem> {
        let is_lost = |before: &Roster, link: &Link| {
            let is_gone = |key: &&_| !link.roster.keys().any(|kept| kept == *key);
            let is_new = |key: &&_| !before.keys().any(|known| known == *key);
            self.member_with(&link.signer).is_some()
                && (before.keys().filter(is_gone).any(|key| self.member_with(key).is_some())
                    || link.roster.keys().filter(is_new).any(|key| !self.handles.contains_key(key)))
        };
        let mut steps = self.others().iter().flat_map(|other| other.links[self.shared_with(other) - 1..].windows(2));
        let Link { digest, reviewer, .. } = &*steps.find(|step| is_lost(&step[0].roster, &step[1]))?[1];
        let message = format!(
            "the team's chain has forked, and {} added or removed a key in {digest}, on a branch that is not followed",
            excerpt(reviewer)
        );
        Some(
            Problem::new(Code::TeamForked, message)
                .hint(Hint::terminal("make that change again with `team remove` or", "team add")),
        )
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

/// A team's chain, or its branches if a lost or rewound ref has let it fork.
pub(crate) struct Lineage {
    /// Never empty, and in the order of their heads.
    branches: Vec<Chain>,
    /// The statements that hold, with their places among those offered. Each comes after the one that it continues.
    pub(crate) accepted: Vec<(usize, Arc<Link>)>,
}

/// What lies beside the branch that is followed.
#[derive(Clone)]
pub(super) struct Fork {
    others: Vec<Chain>,
    /// Each key of those branches, with its handle there.
    pub(super) keys: HashSet<(SshKey, String)>,
    /// The pin that chose this branch. Without one, it was taken only because some branch had to be.
    pub(super) chosen_by: Option<Digest>,
}

impl Lineage {
    /// Continues a first statement by each of `offered` that a member of its predecessor signed.
    pub(crate) fn grow(root: Chain, offered: &[&SignedStatement]) -> Self {
        let previous = offered.iter().map(|signed| signed.previous());
        Self::grow_by(root, previous, |chain, place| chain.link_for(offered[place]).ok())
    }

    /// `previous` says what each statement claims to continue, and `link_for` whether it does.
    pub(super) fn grow_by(
        root: Chain,
        previous: impl Iterator<Item = Option<Digest>>,
        link_for: impl Fn(&Chain, usize) -> Option<Link>,
    ) -> Self {
        let mut successors = HashMap::<_, Vec<_>>::new();
        for (place, previous) in previous.enumerate() {
            successors.entry(previous).or_default().push(place);
        }
        let (mut growing, mut branches, mut accepted) = (vec![root], Vec::new(), Vec::new());
        while let Some(chain) = growing.pop() {
            let (mut links, mut digests) = (Vec::new(), HashSet::new());
            for place in successors.remove(&Some(chain.head())).into_iter().flatten() {
                // One statement can have many signatures.
                if let Some(link) = link_for(&chain, place).filter(|link| digests.insert(link.digest)).map(Arc::new) {
                    accepted.push((place, Arc::clone(&link)));
                    links.push(link);
                }
            }
            let Some(last) = links.pop() else {
                branches.push(chain);
                continue;
            };
            growing.extend(links.into_iter().map(|link| chain.clone().with(link)));
            growing.push(chain.with(last));
        }
        branches.sort_unstable_by_key(Chain::head);
        Self { branches, accepted }
    }

    /// The branch that the pins lie on. Where they leave a choice, the pin that made it last time makes it again.
    pub(crate) fn follow(mut self, pins: &Pins, remembered: Option<Digest>) -> Chain {
        let (mut open, mut chosen_by): (Vec<_>, _) = ((0..self.branches.len()).collect(), None);
        for pin in pins.iter().chain(remembered) {
            let holding: Vec<_> = open.iter().copied().filter(|place| self.branches[*place].contains(pin)).collect();
            if (1..open.len()).contains(&holding.len()) {
                (chosen_by, open) = ((holding.len() == 1).then_some(pin), holding);
            }
        }
        let mut chain = self.branches.remove(open[0]);
        if !self.branches.is_empty() {
            let keys = self.branches.iter().flat_map(|other| other.handles.clone()).collect();
            // A rival that the pins leave open comes first, since it is the one to choose against.
            self.branches.swap(0, open.get(1).map_or(0, |place| place - 1));
            chain.fork = Some(Fork { others: self.branches, keys, chosen_by }.into());
        }
        chain
    }
}
