//! The versions of one rule: the claims that `revises` and supersessions connect.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::case::{Case, TakeBack};
use super::checks::Citation;
use super::policy::Rules;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::record::{Claim, Instant};

/// Which links are followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Links {
    /// Those of admitted claims. Every clone has them, so only they decide a state.
    Counting,
    /// Those of any claim, for a person who is about to act.
    All,
}

/// An earlier version and a later one.
pub(super) type Link = (ClaimId, ClaimId);

pub(crate) struct Line {
    versions: BTreeMap<ClaimId, Arc<Case>>,
    earlier: HashMap<ClaimId, BTreeSet<ClaimId>>,
    later: HashMap<ClaimId, BTreeSet<ClaimId>>,
    now: Instant,
}

impl Line {
    /// The line of one version, as it would be with the `supposed` links too.
    pub(super) fn around(records: &dyn Records, start: ClaimId, links: Links, supposed: &[Link]) -> Result<Self> {
        Self::without(records, start, links, supposed, &[])
    }

    /// The same, as it would be without the links that these claims' own entries make.
    pub(super) fn without(
        records: &dyn Records,
        start: ClaimId,
        links: Links,
        supposed: &[Link],
        blanked: &[ClaimId],
    ) -> Result<Self> {
        let now = records.rules().now;
        let mut line = Self { versions: BTreeMap::new(), earlier: HashMap::new(), later: HashMap::new(), now };
        let mut waiting = vec![start];
        while let Some(id) = waiting.pop() {
            if line.versions.contains_key(&id) {
                continue;
            }
            let case = records.case(id)?;
            let mut found = supposed.to_vec();
            for maker in records.naming(id)?.into_iter().chain([id]).filter(|maker| !blanked.contains(maker)) {
                found.extend(links_of(records, &*records.case(maker)?, links)?);
            }
            for (earlier, later) in found.into_iter().filter(|(earlier, later)| (*earlier == id) != (*later == id)) {
                line.earlier.entry(later).or_default().insert(earlier);
                line.later.entry(earlier).or_default().insert(later);
                waiting.extend([earlier, later]);
            }
            line.versions.insert(id, case);
        }
        Ok(line)
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Case> {
        self.versions.values().map(Arc::as_ref)
    }

    pub(crate) fn contains(&self, id: ClaimId) -> bool {
        self.versions.contains_key(&id)
    }

    /// The versions that links lead back to from this one.
    pub(crate) fn before(&self, id: ClaimId) -> Vec<&Case> {
        self.walk(id, |case| self.steps(&self.earlier, case))
    }

    pub(crate) fn after(&self, id: ClaimId) -> Vec<&Case> {
        self.walk(id, |case| self.steps(&self.later, case))
    }

    /// The nearest versions on each side, with any that lie beyond one that `is_gone`.
    pub(super) fn neighbours(&self, id: ClaimId, is_gone: impl Fn(&Case) -> bool) -> [Vec<&Case>; 2] {
        [&self.earlier, &self.later].map(|side| {
            self.walk(id, |case| if case.id == id || is_gone(case) { self.steps(side, case) } else { Vec::new() })
        })
    }

    fn steps(&self, side: &HashMap<ClaimId, BTreeSet<ClaimId>>, case: &Case) -> Vec<ClaimId> {
        side.get(&case.id).into_iter().flatten().copied().filter(|id| self.contains(*id)).collect()
    }

    fn walk(&self, start: ClaimId, steps: impl Fn(&Case) -> Vec<ClaimId>) -> Vec<&Case> {
        let (mut reached, mut seen) = (vec![&*self.versions[&start]], HashSet::from([start]));
        let mut done = 0;
        while let Some(case) = reached.get(done) {
            reached.extend(steps(case).into_iter().filter(|id| seen.insert(*id)).map(|id| &*self.versions[&id]));
            done += 1;
        }
        reached.split_off(1)
    }

    /// The admitted versions that have been neither taken back nor let expire.
    pub(crate) fn in_force(&self) -> impl Iterator<Item = &Case> {
        self.versions().filter(|case| case.has_admission() && !case.has_ended(self.now))
    }

    /// If this version can stand in: the newest one, and the others that would stand in ahead of it.
    pub(super) fn ahead_of(&self, id: ClaimId) -> Option<(&Case, Vec<&Case>)> {
        let later = self.after(id);
        let leaves_it = |case: &&Case| {
            case.has_admission() && !case.is_in_doubt && case.take_backs.iter().all(|act| act.ends.is_some())
        };
        let [newest] =
            later.iter().copied().filter(|case| !case.is_superseded()).collect::<Vec<_>>().try_into().ok()?;
        // Of two that no link puts in order, each gives way to the other.
        let ids = |cases: &[&Case]| cases.iter().map(|case| case.id).collect::<HashSet<_>>();
        let older = &ids(&self.before(id)) - &ids(&later);
        let ahead = self.versions().filter(|case| case.id != id && case.is_outgrown() && !older.contains(&case.id));
        later.iter().all(leaves_it).then(|| (newest, ahead.collect()))
    }

    /// The other admitted versions that have not been superseded. An earlier one that has ended is left out.
    pub(super) fn contenders(&self, id: ClaimId) -> impl Iterator<Item = &Case> {
        let earlier: HashSet<_> = self.before(id).iter().map(|case| case.id).collect();
        // An erased version has lost its admission, but it must have had one to supersede another.
        let was_admitted =
            |case: &Case| case.has_admission() || case.erased.is_some() && self.earlier.contains_key(&case.id);
        self.versions().filter(move |case| {
            case.id != id
                && was_admitted(case)
                && !case.is_superseded()
                && !(earlier.contains(&case.id) && case.has_ended(self.now))
        })
    }

    /// The contenders that no reviewer has settled. One that has been taken back is settled by overriding that.
    pub(super) fn rivals(&self, id: ClaimId) -> Vec<ClaimId> {
        let settled: HashSet<_> =
            self.before(id).into_iter().chain([&*self.versions[&id]]).flat_map(Case::overrides).collect();
        let is_open = |case: &&Case| case.objections().all(|act| !settled.contains(&act.digest));
        self.contenders(id).filter(is_open).map(|case| case.id).collect()
    }
}

fn links_of(records: &dyn Records, case: &Case, links: Links) -> Result<Vec<Link>> {
    let forms: Vec<_> = match links {
        _ if case.has_admission() => case.forms.iter().filter(|form| case.is_admitted_form(form)).collect(),
        // Anyone can plant more forms, and two of them could join two lines.
        Links::All => case.form(records.rules().now).into_iter().collect(),
        Links::Counting => Vec::new(),
    };
    let mut found: Vec<_> = forms.into_iter().filter_map(|form| Some((form.revises?, case.id))).collect();
    for by in case.successors() {
        // The supersession is all that is left of an erased successor's `revises`.
        if links == Links::All || case.has_admission() || records.case(by)?.erased.is_some() {
            found.push((case.id, by));
        }
    }
    Ok(found)
}

/// What an amended copy inherits from the versions whose words it repeats.
#[derive(Default)]
pub(super) struct Inheritance {
    pub(super) take_backs: Vec<TakeBack>,
    /// Those that no admission on the way overrides.
    pub(super) unseen: Vec<TakeBack>,
}

impl Inheritance {
    /// It looks back through amended copies and erased versions, as far as the first version that is neither.
    pub(super) fn of(records: &dyn Records, copy: &Case) -> Result<Self> {
        let original = |case: &Case| case.forms.first().and_then(Claim::original);
        let (mut take_backs, mut overridden) = (Vec::new(), copy.overrides().collect::<HashSet<_>>());
        let (mut waiting, mut seen) = (Vec::from_iter(original(copy)), HashSet::from([copy.id]));
        while let Some(id) = waiting.pop() {
            if !seen.insert(id) {
                continue;
            }
            let case = records.case(id)?;
            take_backs.extend(case.objections().cloned());
            overridden.extend(case.overrides());
            waiting.extend(original(&case));
            for other in if case.erased.is_some() { records.naming(id)? } else { Vec::new() } {
                let other = records.case(other)?;
                waiting.extend((other.has_admission() && other.successors().any(|by| by == id)).then_some(other.id));
            }
        }
        take_backs.sort_unstable_by_key(|act| act.digest);
        take_backs.dedup_by_key(|act| act.digest);
        Ok(Self {
            unseen: take_backs.iter().filter(|act| !overridden.contains(&act.digest)).cloned().collect(),
            take_backs,
        })
    }
}

/// All that the judge can read.
pub(crate) trait Records {
    fn rules(&self) -> &Rules;

    fn case(&self, id: ClaimId) -> Result<Arc<Case>>;

    /// The claims that have a form which revises this one, or that it has superseded.
    fn naming(&self, id: ClaimId) -> Result<Vec<ClaimId>>;

    fn citations(&self, claim: &Claim) -> Result<Vec<Citation>>;
}
