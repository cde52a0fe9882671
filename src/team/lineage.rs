//! Every branch that a team's statements form, and which of them is followed. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::chain::{Chain, Link};
use crate::base::canonical::Digest;
use crate::base::problem::{Code, Problem};
use crate::base::text::excerpt;
use crate::ledger::Pins;
use crate::record::{Roster, SignedStatement, SshKey};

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

impl Chain {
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
            "the team's chain has forked, and {} added or removed a key in {digest}, on a branch that is not followed; \
             make that change again with `proofpress team add` or `team remove`",
            excerpt(reviewer)
        );
        Some(Problem::new(Code::TeamForked, message))
    }
}
