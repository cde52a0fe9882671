//! Pairs the two sides' alternatives, so that an edit within one is named like any other.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Rule;
use super::finding::{Contents, Finding, Pair, Way, best_pairs, quote};
use super::shape::{ALTERNATIVES, Shape};
use super::term::{Id, Terms};
use crate::base::text::{excerpt, listed};
use crate::schema::normal::normal_form;

/// How many pairs of alternatives are weighed for their likeness.
const MAX_WEIGHED: usize = 4096;

pub(super) fn compare<'a>(pair: Pair<'_, 'a>, contents: &mut Contents<'a>) {
    let (terms, sides) = (pair[0].terms, pair.map(Shape::alternatives));
    let all = sides.each_ref().map(|(_, all)| *all);
    let mut left = sides.map(|(branches, _)| branches);
    let any = [0, 1].map(|side| terms.any(left[side].iter().map(|branch| terms.schema(side, branch))));
    let mut paired = take_equal(&mut left, |side, branch| Some(terms.schema(side, branch)));
    paired.extend(take_equal(&mut left, |_, branch| branch["$ref"].as_str()));
    paired.extend(take_alike(&mut left, terms));

    let ids = |branches: [&Value; 2]| [0, 1].map(|side| terms.schema(side, branches[side]));
    if all[0] != all[1] {
        // A value that only one side of a pair accepts is accounted for within that pair.
        let unexplained = |side: usize| {
            let is_one_enough = all[1 - side] == any[1 - side];
            let shared = paired.iter().filter(|_| !is_one_enough).map(|branches| terms.all(ids(*branches)));
            let own = left[side].iter().map(|branch| terms.schema(side, branch));
            terms.any(shared.chain(own).chain([!any[side]]))
        };
        let demands = [0, 1].map(|side| terms.any([all[side], !unexplained(1 - side)]));
        let finding = Finding::new(Rule::AlternativesChanged, message(terms, all, &left), demands);
        contents.findings.push(finding.under(pair, &ALTERNATIVES));
    }
    let ways =
        paired.into_iter().map(|branches| (Way::Branch { own: ids(branches), all }, branches.map(|one| vec![one])));
    contents.below.extend(ways);
    // A definition that has no counterpart has simply come or gone.
    contents
        .pass_over(left.map(|branches| branches.into_iter().filter(|branch| branch.get("$ref").is_none()).collect()));
}

/// Takes out the alternatives that have the same key on both sides.
fn take_equal<'a, K: Eq + std::hash::Hash>(
    [old, new]: &mut [Vec<&'a Value>; 2],
    key: impl Fn(usize, &'a Value) -> Option<K>,
) -> Vec<[&'a Value; 2]> {
    let mut waiting = HashMap::<_, Vec<_>>::new();
    for (index, branch) in new.iter().enumerate().rev() {
        waiting.entry(key(1, branch)).or_default().push(index);
    }
    waiting.remove(&None);
    let found =
        old.iter().enumerate().filter_map(|(index, branch)| Some([index, waiting.get_mut(&key(0, branch))?.pop()?]));
    take(&found.collect::<Vec<_>>(), [old, new])
}

/// Takes out the alternatives that share at least half of their traits, and that no constant tells apart.
fn take_alike<'a>(left: &mut [Vec<&'a Value>; 2], terms: &'a Terms<'a>) -> Vec<[&'a Value; 2]> {
    if !(1..=MAX_WEIGHED).contains(&(left[0].len() * left[1].len())) {
        return Vec::new();
    }
    let [old, new] = [0, 1].map(|side| {
        left[side].iter().map(|branch| Traits::of(&Shape::of(terms, side, vec![branch]))).collect::<Vec<_>>()
    });
    take(&best_pairs([&old, &new], Traits::likeness), left.each_mut())
}

fn take<'a>(pairs: &[[usize; 2]], mut left: [&mut Vec<&'a Value>; 2]) -> Vec<[&'a Value; 2]> {
    let taken = pairs.iter().map(|pair| [0, 1].map(|side| left[side][pair[side]])).collect();
    for (side, branches) in left.iter_mut().enumerate() {
        let (gone, mut indexes): (BTreeSet<_>, _) = (pairs.iter().map(|pair| pair[side]).collect(), 0..);
        branches.retain(|_| indexes.next().is_some_and(|index| !gone.contains(&index)));
    }
    taken
}

struct Traits<'a> {
    type_name: String,
    /// Its keywords, and the names of its properties and of the required ones.
    words: BTreeSet<(&'a str, &'a str)>,
    /// The properties that have one allowed value.
    constants: HashMap<&'a str, String>,
}

impl<'a> Traits<'a> {
    fn of(shape: &Shape<'a>) -> Self {
        let (declared, required) = (shape.declared(), shape.required());
        let words = (shape.asserted().map(|keyword| (keyword, "")).chain([("type", "")]))
            .chain(declared.keys().map(|name| ("properties", *name)))
            .chain(required.keys().map(|name| ("required", *name)))
            .collect();
        let constants = declared.into_iter().filter_map(|(name, sites)| {
            let Shape { kinds, values, .. } = Shape::of(shape.terms, shape.side, sites);
            Some((name, values.keys().next().filter(|_| kinds.is_empty() && values.len() == 1)?.clone()))
        });
        Self { type_name: shape.describe(), words, constants: constants.collect() }
    }

    /// In percent.
    fn likeness(&self, other: &Self) -> Option<usize> {
        let differs = |(name, value)| other.constants.get(name).is_some_and(|theirs| theirs != value);
        let shared = 100 * self.words.intersection(&other.words).count() / self.words.union(&other.words).count();
        (self.type_name == other.type_name && shared >= 50 && !self.constants.iter().any(differs)).then_some(shared)
    }
}

fn message<'a>(terms: &'a Terms<'a>, all: [Id; 2], left: &[Vec<&'a Value>; 2]) -> String {
    let name = |side, branch: &'a Value| {
        let shape = Shape::of(terms, side, vec![branch]);
        match branch["$ref"].as_str().and_then(|reference| reference.strip_prefix("#/$defs/")) {
            Some(definition) => excerpt(definition),
            None if shape.required().is_empty() => quote(&normal_form(branch)),
            None => {
                format!(
                    "one that requires {}",
                    excerpt(&shape.required().into_keys().collect::<Vec<_>>().join(" and "))
                )
            }
        }
    };
    let opening = match all {
        [Id::TRUE, _] => "A list of alternatives is new.",
        [_, Id::TRUE] => "The list of alternatives is gone.",
        _ if left.iter().all(Vec::is_empty) => "The alternatives now combine or overlap differently.",
        _ => "The list of alternatives changed.",
    };
    let sentences = [(1, "gains"), (0, "loses")].into_iter().filter(|(side, _)| !left[*side].is_empty());
    sentences.fold(opening.into(), |text, (side, verb)| {
        format!("{text} It {verb} {}.", listed(left[side].iter().map(|branch| name(side, branch))))
    })
}
