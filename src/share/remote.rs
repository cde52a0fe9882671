//! The team's ref on a Git remote.

use std::time::Instant;

use super::item::{MAX_ITEM_BYTES, Packed};
use crate::base::canonical::Digest;
use crate::base::git::{Address, Repository, Tip, TreeDiff, TreeEdit};
use crate::base::problem::Result;
use crate::ledger::{FETCHED_REFS, Store};

/// What a sync needs of the place where the items lie.
pub(super) trait TeamRef {
    /// Where the ref is now, if it exists.
    fn fetch(&mut self) -> Result<Option<Tip>>;

    /// It fails if `from` is no longer at hand.
    fn changes(&self, from: Option<&Tip>, to: Option<&Tip>) -> Result<TreeDiff>;

    /// Calls `visit` with each object id and its content, which is `None` unless it is a file within the limit.
    fn read(&self, objects: &[&str], visit: &mut dyn FnMut(&str, Option<&[u8]>)) -> Result<()>;

    /// Moves the ref by one commit, provided that it is still at `tip`.
    fn push(&mut self, tip: Option<&Tip>, edit: &TreeEdit<'_>) -> Result<Tip>;

    /// Whether a commit is `tip`, or lies in its history.
    fn has_in_history(&self, tip: &Tip, commit: &Tip) -> bool;
}

/// Where a clone keeps the ref of a remote that it only visits.
const VISITED_REFS: &str = "refs/proofpress/visited";

pub(super) struct GitRef {
    repository: Repository,
    address: Address,
    name: String,
    /// The local ref that holds what was last seen there.
    copy: String,
}

impl GitRef {
    /// Without a repository it works in a temporary one. A visit leaves alone what was last seen of the ledger's own remote.
    pub(super) fn new(repository: Option<&Repository>, address: Address, team: Digest, is_visit: bool) -> Result<Self> {
        let repository = repository.map_or_else(|| Repository::scratch("sha1"), Repository::annex_for_remotes)?;
        Ok(Self::kept_in(repository, address, team, is_visit))
    }

    /// For reading what was last seen of the ledger's own remote.
    pub(super) fn as_last_seen(users: Repository, address: Address, team: Digest) -> Result<Self> {
        Ok(Self::kept_in(users.annex()?.unwrap_or(users), address, team, false))
    }

    /// Earlier releases kept their copies of the ref in the user's repository, where a mirror would publish them.
    pub(super) fn take_over_from(&self, users: &Repository, team: Digest) -> Result<()> {
        let own = Self::kept_in(self.repository.clone(), self.address.clone(), team, false);
        for (name, _) in users.tips_below("refs/proofpress")? {
            if name == own.copy && own.last_seen()?.is_none() {
                // Without it, the next fetch only has more to bring.
                let _ = self.repository.fetch_ref(".", &name, &name);
            }
            if name == own.copy || name.starts_with(VISITED_REFS) {
                users.try_set_ref(&name, None);
            }
        }
        Ok(())
    }

    fn kept_in(repository: Repository, address: Address, team: Digest, is_visit: bool) -> Self {
        let short = |digest: Digest| hex::encode(&digest.0[..8]);
        let copy = if is_visit {
            format!("{VISITED_REFS}/{}", short(Digest::of(&(team, &address.url))))
        } else {
            format!("{FETCHED_REFS}/{}", short(team))
        };
        Self { repository, address, name: format!("refs/proofpress/teams/{}", short(team)), copy }
    }

    pub(super) fn until(mut self, deadline: Option<Instant>) -> Self {
        self.repository.deadline = deadline;
        self
    }

    /// Where the ref was at the last sync. It asks nobody.
    pub(super) fn last_seen(&self) -> Result<Option<Tip>> {
        self.repository.tip_of(&self.copy)
    }

    /// Drops the copies of other remotes, and what the ref has lost `since`. Either could keep erased text for good, as
    /// nobody runs `git gc` in this repository.
    pub(super) fn tidy(&self, since: Option<&Tip>, tip: Option<&Tip>) -> Result<()> {
        let visits = self.repository.tips_below(VISITED_REFS)?;
        for (name, _) in &visits {
            self.repository.try_set_ref(name, None);
        }
        if !visits.is_empty() || since.zip(tip).is_some_and(|(was, tip)| was != tip && !self.has_in_history(tip, was)) {
            self.repository.try_prune();
        }
        Ok(())
    }

    /// Whether the ref at `tip` has the first statement of the ledger's team.
    pub(super) fn has_team(&self, tip: Option<&Tip>, store: &Store) -> Result<bool> {
        let first = store.snapshot(|store| store.team_statement(0))?.as_ref().map(Packed::statement);
        let Some((tip, first)) = tip.zip(first) else { return Ok(false) };
        let mut is_there = false;
        self.read(&[&format!("{}:{}", tip.object, first.path)], &mut |_, found| is_there = found == Some(&first.json))?;
        Ok(is_there)
    }

    /// A temporary repository must have the remote's kind of object ids, and only a failure tells that it has not.
    fn with_either_hash<T>(&mut self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        work(self).or_else(|problem| {
            if !self.repository.is_scratch() {
                return Err(problem);
            }
            let mut other = Repository::scratch("sha256")?;
            other.deadline = self.repository.deadline;
            let first = std::mem::replace(&mut self.repository, other);
            work(self).map_err(|_| {
                self.repository = first;
                problem
            })
        })
    }
}

impl TeamRef for GitRef {
    fn fetch(&mut self) -> Result<Option<Tip>> {
        self.with_either_hash(|git| git.repository.fetch_ref(git.address.argument(), &git.name, &git.copy))
    }

    fn changes(&self, from: Option<&Tip>, to: Option<&Tip>) -> Result<TreeDiff> {
        let [from, to] = [from, to].map(|tip| tip?.tree.as_deref());
        self.repository.changes(from, to)
    }

    fn read(&self, objects: &[&str], visit: &mut dyn FnMut(&str, Option<&[u8]>)) -> Result<()> {
        let names = objects.iter().map(|object| (*object).to_owned());
        self.repository.read_objects("blob", names, MAX_ITEM_BYTES as u64, |object, content| {
            visit(object, content);
            Ok(())
        })
    }

    fn has_in_history(&self, tip: &Tip, commit: &Tip) -> bool {
        self.repository.leads_to(commit, tip)
    }

    fn push(&mut self, tip: Option<&Tip>, edit: &TreeEdit<'_>) -> Result<Tip> {
        self.with_either_hash(|git| {
            let commit = git.repository.commit_edit(tip, edit)?;
            git.repository.push_ref(git.address.argument(), &git.name, &commit, tip)?;
            git.repository.try_set_ref(&git.copy, Some(&commit));
            Ok(commit)
        })
    }
}
