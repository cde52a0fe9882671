//! Compares each pair of subschemas once, and finds the shortest routes to it.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::{iter, ptr};

use serde_json::Value;

use super::finding::{Contents, Finding, Remark, Way};
use super::shape::Shape;
use super::solve::Solver;
use super::term::{Id, Terms};
use super::{Rule, alternatives, contents, keywords};
use crate::schema::Impact;
use crate::schema::table::{Step, impact, path};

/// How many routes to a place are followed for each impact, and how many paths are listed. Shared definitions can
/// have exponentially many.
const MAX_PATHS: usize = 16;
const MAX_DEPTH: usize = 48;
/// Findings and ways together.
const MAX_SIZE: usize = 500_000;

/// A schema that documents are judged against.
pub(super) struct Root<'a> {
    /// What its paths start with: nothing for the file's own root, and `#/$defs/NAME` for a definition.
    pub(super) name: &'a str,
    pub(super) schemas: [&'a Value; 2],
    /// Whether its documents are sessions, which the field table speaks of.
    pub(super) is_session: bool,
}

/// The subschemas of both sides that apply to one value.
pub(super) struct Place<'a> {
    /// All that each side asks here.
    pub(super) wholes: [Id; 2],
    pub(super) findings: Vec<Finding<'a>>,
    pub(super) remarks: Vec<Remark>,
    below: Vec<(Way<'a>, usize)>,
    /// How many routes lead here. `None` if recursion makes them endless.
    routes: Option<u64>,
    followed: u64,
}

/// One way from a root to a place, which passes no place twice.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub(super) root: usize,
    pub(super) place: usize,
    /// The route that this one extends.
    from: Option<(usize, Way<'a>)>,
    impact: Impact,
}

/// Where something was found.
pub(super) struct Location<'a> {
    pub(super) paths: Vec<String>,
    pub(super) more_paths: Option<u64>,
    pub(super) profile: Impact,
    /// The shortest route that has that profile, and its steps.
    pub(super) route: Route<'a>,
    pub(super) steps: Vec<Step<'a>>,
}

pub(super) struct Places<'a> {
    pub(super) roots: Vec<Root<'a>>,
    /// Those of the roots come first.
    pub(super) all: Vec<Place<'a>>,
    /// The shortest first.
    routes: Vec<Route<'a>>,
}

impl<'a> Places<'a> {
    pub(super) fn new(terms: &'a Terms<'a>, roots: Vec<Root<'a>>) -> Self {
        let mut found = Self { all: compare(terms, &roots), roots, routes: Vec::new() };
        found.count_routes();
        found.follow_routes();
        found
    }

    /// A place on a circle, or below one, never has all its ways in counted.
    fn count_routes(&mut self) {
        let mut ways_in = vec![0_usize; self.all.len()];
        self.all.iter().flat_map(|place| &place.below).for_each(|(_, inner)| ways_in[*inner] += 1);
        let mut counts: Vec<_> = (0..self.all.len()).map(|place| u64::from(place < self.roots.len())).collect();
        let mut ready: Vec<_> = (0..self.roots.len()).collect();
        while let Some(place) = ready.pop() {
            self.all[place].routes = Some(counts[place]);
            for (_, inner) in &self.all[place].below {
                counts[*inner] = counts[*inner].saturating_add(counts[place]);
                ways_in[*inner] -= 1;
                ready.extend((ways_in[*inner] == 0).then_some(*inner));
            }
        }
    }

    fn follow_routes(&mut self) {
        let start = |root| Route { root, place: root, from: None, impact: self.roots[root].impact(&[]) };
        self.routes = (0..self.roots.len()).map(start).collect();
        let (mut visits, mut level) = (vec![[0; 3]; self.all.len()], 0);
        while level < self.routes.len() {
            // Entering an alternative does not lengthen a path, so it comes before any step.
            let mut entered = level;
            while entered < self.routes.len() {
                let latest = entered..self.routes.len();
                entered = latest.end;
                self.extend(latest, false, &mut visits);
            }
            self.extend(level..entered, true, &mut visits);
            level = entered;
        }
        self.routes.iter().for_each(|route| self.all[route.place].followed += 1);
    }

    fn extend(&mut self, routes: Range<usize>, by_steps: bool, visits: &mut [[usize; 3]]) {
        for number in routes {
            let outer = self.routes[number];
            for &(way, place) in self.all[outer.place].below.iter().filter(|(way, _)| way.step().is_some() == by_steps)
            {
                let impact = match outer.impact {
                    Impact::Kept => impact(&self.steps(outer, way.step())),
                    settled => settled,
                };
                let visits = &mut visits[place][impact as usize];
                if *visits < MAX_PATHS && self.trail(outer).all(|earlier| earlier.place != place) {
                    *visits += 1;
                    self.routes.push(Route { root: outer.root, place, from: Some((number, way)), impact });
                }
            }
        }
    }

    fn trail(&self, route: Route<'a>) -> impl Iterator<Item = Route<'a>> {
        iter::successors(Some(route), |route| Some(self.routes[route.from?.0]))
    }

    /// The ways of a route, from its end back to its root.
    pub(super) fn ways(&self, route: Route<'a>) -> impl Iterator<Item = Way<'a>> {
        self.trail(route).filter_map(|route| Some(route.from?.1))
    }

    fn steps(&self, route: Route<'a>, last: Option<Step<'a>>) -> Vec<Step<'a>> {
        let mut steps: Vec<_> = last.into_iter().chain(self.ways(route).filter_map(Way::step)).collect();
        steps.reverse();
        steps
    }

    /// What the places hold, grouped by its key, with each route that leads to it.
    pub(super) fn gather<'s, T, K: Eq + Hash>(
        &'s self,
        held: impl Fn(&'s Place<'a>) -> &'s [T],
        key: impl Fn(&'s T) -> K,
    ) -> Vec<Vec<(Route<'a>, &'s T)>> {
        let (mut groups, mut indexes) = (Vec::<Vec<_>>::new(), HashMap::new());
        for route in &self.routes {
            for item in held(&self.all[route.place]) {
                let index = *indexes.entry(key(item)).or_insert(groups.len());
                groups.resize_with(groups.len().max(index + 1), Vec::new);
                groups[index].push((*route, item));
            }
        }
        groups
    }

    /// `group` is one that [`Self::gather`] gave, and `last` a further step from the end of each route.
    pub(super) fn locate<T>(&self, group: &[(Route<'a>, T)], last: Option<Step<'a>>) -> Location<'a> {
        let (mut paths, mut seen, mut places) = (Vec::new(), foldhash::HashSet::default(), HashMap::new());
        let mut leading: Option<(Impact, _, _)> = None;
        for (route, _) in group {
            let (root, steps) = (&self.roots[route.root], self.steps(*route, last));
            let (path, profile) = (root.path(&steps), root.impact(&steps));
            if seen.insert(path.clone()) && paths.len() < MAX_PATHS {
                paths.push(path);
            }
            if leading.as_ref().is_none_or(|(greatest, ..)| profile > *greatest) {
                leading = Some((profile, *route, steps));
            }
            places.insert(route.place, self.all[route.place].unfollowed());
        }
        let unlisted = (seen.len() - paths.len()) as u64;
        let more_paths = places.into_values().try_fold(unlisted, |sum, more| Some(sum.saturating_add(more?)));
        let (profile, route, steps) = leading.expect("a group is never empty");
        Location { paths, more_paths, profile, route, steps }
    }
}

impl Root<'_> {
    pub(super) fn path(&self, steps: &[Step<'_>]) -> String {
        format!("{}{}", self.name, path(steps))
    }

    pub(super) fn impact(&self, steps: &[Step<'_>]) -> Impact {
        if self.is_session { impact(steps) } else { Impact::Unclassified }
    }
}

impl Place<'_> {
    /// How many routes to it were not followed. `None` if they are endless.
    pub(super) fn unfollowed(&self) -> Option<u64> {
        Some(self.routes? - self.followed)
    }
}

/// Every place where the two sides may differ, breadth first.
fn compare<'a>(terms: &'a Terms<'a>, roots: &[Root<'a>]) -> Vec<Place<'a>> {
    // A solver of its own, so that pairing takes nothing from the budget for witnesses.
    let mut solver = Solver::new(terms);
    let wholes_of = |sites: &[Vec<&Value>; 2]| {
        [0, 1].map(|side| terms.all(sites[side].iter().map(|site| terms.schema(side, site))))
    };
    let mut queue: Vec<_> = roots.iter().map(|root| (root.schemas.map(|schema| vec![schema]), 0)).collect();
    let (mut places, mut indexes, mut size) = (Vec::new(), HashMap::new(), 0);
    while let Some((sites, depth)) = queue.get_mut(places.len()).map(std::mem::take) {
        let (wholes, mut found) = (wholes_of(&sites), Contents::default());
        if depth >= MAX_DEPTH || size > MAX_SIZE {
            let message = format!(
                "Something may have changed here, past the limit of {MAX_DEPTH} levels or of {MAX_SIZE} comparisons."
            );
            found.findings.push(Finding::new(Rule::UnjudgedKeyword, message, wholes));
        } else {
            let [mut old, mut new] = Shape::pair(terms, sites);
            old.align_with(&new);
            new.align_with(&old);
            contents::compare([&old, &new], &mut solver, &mut found);
            alternatives::compare([&old, &new], &mut found);
            keywords::compare([&old, &new], &mut found);
        }
        let mut below = Vec::new();
        for (way, sites) in found.below {
            let [old, new] = wholes_of(&sites);
            if old != new || sites[0] != sites[1] {
                let addresses =
                    sites.each_ref().map(|sites| sites.iter().copied().map(ptr::from_ref).collect::<Vec<_>>());
                let place = *indexes.entry(addresses).or_insert_with(|| {
                    queue.push((sites, depth + usize::from(way.step().is_some())));
                    queue.len() - 1
                });
                below.push((way, place));
            }
        }
        size += found.findings.len() + below.len();
        places.push(Place {
            wholes,
            findings: found.findings,
            remarks: found.remarks,
            below,
            routes: None,
            followed: 0,
        });
    }
    places
}
