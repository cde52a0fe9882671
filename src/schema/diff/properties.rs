//! What more can be said of a property that one side alone declares: what it holds, and what it may have been called.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::compile::entries;
use super::finding::{Finding, best_pairs};
use super::places::Root;
use super::shape::Shape;
use super::solve::{Failure, Solver};
use super::term::Terms;
use super::{Inside, Rule};
use crate::schema::document::held_by;
use crate::schema::normal::normal_form;
use crate::schema::table::{Step, path};

const MAX_INSIDE: usize = 256;
/// How many subschemas are looked into to find those.
const MAX_OPENED: usize = 4096;
/// How many pairs of a removed and an added property are weighed in one object.
const MAX_WEIGHED: usize = 65_536;

/// The properties within a new one, the outermost first, and whether a limit left some out.
pub(super) fn inside<'a>(
    terms: &'a Terms<'a>,
    root: &Root<'a>,
    outer: &[Step<'a>],
    sites: &[&'a Value],
) -> (Vec<Inside>, bool) {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = VecDeque::from([(outer.to_vec(), sites.to_vec(), Vec::new())]);
    for _ in 0..MAX_OPENED {
        let Some((steps, sites, mut trail)) = pending.pop_front() else { break };
        // Recursion is not followed, and least of all back to the whole document.
        if sites.iter().any(|site| trail.contains(&ptr::from_ref(*site)) || site["$ref"] == "#") {
            continue;
        }
        trail.extend(sites.iter().copied().map(ptr::from_ref));
        let shape = Shape::of(terms, 1, sites);
        let under = |keywords: &'static str, step| {
            let held = keywords
                .split(' ')
                .flat_map(|keyword| shape.written(keyword).into_iter().flat_map(|value| held_by(keyword, value)));
            held.filter(|schema| entries(schema).next().is_some()).map(move |schema| (step, vec![schema]))
        };
        let held = (shape.declared().into_iter().map(|(name, sites)| (Some(Step::Property(name)), sites)))
            .chain(under("prefixItems items unevaluatedItems", Some(Step::Item)))
            .chain(under("patternProperties additionalProperties unevaluatedProperties", Some(Step::OtherProperty)))
            .chain(under("anyOf oneOf then else dependentSchemas", None));
        for (step, sites) in held {
            let steps: Vec<_> = steps.iter().copied().chain(step).collect();
            if matches!(step, Some(Step::Property(_))) && seen.insert(path(&steps)) {
                if found.len() == MAX_INSIDE {
                    return (found, true);
                }
                let name = path(&steps[outer.len()..]).split_off(1);
                found.push(Inside { path: root.path(&steps), profile: root.impact(&steps), name });
            }
            if pending.len() <= MAX_OPENED {
                pending.push_back((steps, sites, trail.clone()));
            }
        }
    }
    (found, !pending.is_empty())
}

/// For each finding, the index of the other half of its probable rename. Each comes with the number of its place.
pub(super) fn renames<'a>(terms: &'a Terms<'a>, findings: &[(usize, &Finding<'a>)]) -> Vec<Option<usize>> {
    let mut objects = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (index, (place, Finding { label, property, .. })) in findings.iter().enumerate() {
        let side = [Rule::PropertyRemoved, Rule::PropertyAdded].iter().position(|rule| *rule == label.rule);
        if let (Some(side), Some(Step::Property(name))) = (side, label.step) {
            let shape = Shape::of(terms, side, property.clone());
            let forms = property.iter().map(|site| normal_form(site)).collect();
            objects.entry(place).or_default()[side].push(Candidate { index, name, shape, forms });
        }
    }
    let (mut solver, mut others) = (Solver::new(terms), vec![None; findings.len()]);
    for [removed, added] in objects.values().filter(|[removed, added]| removed.len() * added.len() <= MAX_WEIGHED) {
        let mut of_type = HashMap::<_, usize>::new();
        removed.iter().chain(added).for_each(|one| *of_type.entry(&one.shape.kinds).or_default() += 1);
        let likeness = |old: &Candidate<'a>, new: &_| old.likeness(new, of_type[&old.shape.kinds] > 2, &mut solver);
        for [old, new] in best_pairs([removed, added], likeness) {
            let (old, new) = (removed[old].index, added[new].index);
            (others[old], others[new]) = (Some(new), Some(old));
        }
    }
    others
}

struct Candidate<'a> {
    index: usize,
    name: &'a str,
    shape: Shape<'a>,
    forms: Vec<Value>,
}

impl Candidate<'_> {
    /// `None` unless the two have one shape. Among rivals the description decides, and then the name, and a pair that
    /// both of those speak against is none.
    fn likeness(&self, other: &Self, has_rivals: bool, solver: &mut Solver<'_>) -> Option<(bool, u64)> {
        let (terms, shapes) = (self.shape.terms, [&self.shape, &other.shape]);
        let mut accept_the_same = || {
            let [old, new] = shapes.map(Shape::whole);
            [[old, !new], [!old, new]].into_iter().all(|goal| solver.ask(terms.all(goal)) == Err(Failure::Impossible))
        };
        if self.shape.kinds != other.shape.kinds || self.forms != other.forms && !accept_the_same() {
            return None;
        }
        let [old, new] = shapes.map(|shape| shape.written("description"));
        let is_described_apart = old != new && !old.is_empty() && !new.is_empty();
        let names = strsim::sorensen_dice(&self.name.to_lowercase(), &other.name.to_lowercase());
        // The bits of a number that is not negative are in the order of its size.
        (!(has_rivals && is_described_apart && names < 0.5)).then_some((old == new, names.to_bits()))
    }
}
