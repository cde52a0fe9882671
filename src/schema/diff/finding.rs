//! What is found at one place, before any effect is judged.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

use super::Rule;
use super::shape::Shape;
use super::term::{Id, Term, Terms};
use crate::base::canonical::compact;
use crate::base::secrets::mask_secrets;
use crate::base::text::excerpt;
use crate::schema::table::Step;

/// The old side's shape at some place, and the new side's.
pub(super) type Pair<'s, 'a> = [&'s Shape<'a>; 2];

/// Findings that are equal in all of this are one edit, reached by several paths.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Label<'a> {
    pub(super) rule: Rule,
    pub(super) message: String,
    /// Where it is reported, if that is below the value that was compared.
    pub(super) step: Option<Step<'a>>,
    /// The addresses of the two sides' edited parts.
    origin: [Option<*const Value>; 2],
}

pub(super) struct Finding<'a> {
    pub(super) label: Label<'a>,
    /// What the edited part asks of the value, on each side. All that a side asks is either the same on the other
    /// side, or in some finding, or compared further down: that is why no finding means no difference.
    pub(super) demands: [Id; 2],
    /// The subschemas of a property that one side alone declares.
    pub(super) property: Vec<&'a Value>,
}

/// A difference that leaves the same documents valid.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Remark {
    /// The old text and the new.
    Description([Option<String>; 2]),
    /// A keyword that the file's draft ignores.
    Ignored(String),
}

/// How one place leads to another.
#[derive(Clone, Copy)]
pub(super) enum Way<'a> {
    Property(&'a str),
    /// To the value of each key that meets the statement.
    Keys(Id),
    Item,
    /// Into one alternative, given what it asks on each side, and what they `all` ask together.
    Branch {
        own: [Id; 2],
        all: [Id; 2],
    },
}

impl<'a> Way<'a> {
    pub(super) fn step(self) -> Option<Step<'a>> {
        match self {
            Self::Property(name) => Some(Step::Property(name)),
            Self::Keys(_) => Some(Step::OtherProperty),
            Self::Item => Some(Step::Item),
            Self::Branch { .. } => None,
        }
    }

    /// That whatever lies this way, in a value that `side` accepts, meets the other side's demand.
    pub(super) fn each(self, terms: &Terms<'_>, side: usize, demand: Id) -> Id {
        match self {
            Self::Property(name) => terms.property(name, demand),
            Self::Keys(keys) => terms.add(Term::Members { keys, value: demand }),
            Self::Item => terms.add(Term::Items(0, demand)),
            Self::Branch { own, all } => terms.any([demand, !own[side], all[1 - side]]),
        }
    }
}

/// All that the comparison of one place comes to.
#[derive(Default)]
pub(super) struct Contents<'a> {
    pub(super) findings: Vec<Finding<'a>>,
    pub(super) remarks: Vec<Remark>,
    /// What both sides describe, with each side's subschemas for it. It is compared in its turn.
    pub(super) below: Vec<(Way<'a>, [Vec<&'a Value>; 2])>,
    /// Subschemas that may be other spellings of each other, but could not be paired.
    pub(super) unpaired: [Vec<&'a Value>; 2],
}

impl<'a> Contents<'a> {
    pub(super) fn pass_over(&mut self, sides: [Vec<&'a Value>; 2]) {
        if sides.iter().all(|schemas| !schemas.is_empty()) {
            self.unpaired.iter_mut().zip(sides).for_each(|(unpaired, schemas)| unpaired.extend(schemas));
        }
    }
}

impl<'a> Finding<'a> {
    pub(super) fn new(rule: Rule, message: impl Into<String>, demands: [Id; 2]) -> Self {
        Self {
            label: Label { rule, message: message.into(), step: None, origin: [None; 2] },
            demands,
            property: Vec::new(),
        }
    }

    /// Says which part of each side was edited.
    pub(super) fn of(mut self, parts: [Option<&Value>; 2]) -> Self {
        self.label.origin = parts.map(|part| part.map(std::ptr::from_ref));
        self
    }

    /// Says which keywords were edited.
    pub(super) fn under(self, pair: Pair<'_, 'a>, keywords: &[&str]) -> Self {
        self.of(pair.map(|shape| keywords.iter().find_map(|keyword| shape.written(keyword).pop())))
    }

    pub(super) fn at(mut self, step: Step<'a>) -> Self {
        self.label.step = Some(step);
        self
    }
}

pub(super) fn quote(value: &Value) -> String {
    excerpt(&compact(value))
}

/// Quotes like [`quote`], but leaves out a long start that an old and a new value share, which would hide the edit.
pub(super) fn quote_apart(sides: &[Vec<&Value>; 2]) -> impl Fn(&Value) -> String + use<> {
    const CONTEXT: usize = 20;
    // Masked before it is cut, as no rule would know half a token.
    let text = |value: &Value| mask_secrets(&compact(value)).into_owned();
    let shared = match sides.each_ref().map(Vec::as_slice) {
        [[old], [new]] => text(old).chars().zip(text(new).chars()).take_while(|(old, new)| old == new).count(),
        _ => 0,
    };
    move |value| match text(value).chars().skip(shared.saturating_sub(CONTEXT)).collect::<String>() {
        rest if shared > 3 * CONTEXT && !rest.is_empty() => format!("…{}", excerpt(&rest)),
        _ => quote(value),
    }
}

/// "The pattern was A and is now B.", or the like if one side has none.
pub(super) fn was_and_is(what: &str, sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(old), Some(new)] => format!("The {what} was {old} and is now {new}."),
        [None, new] => format!("There is a new {what}: {}.", new.unwrap_or_default()),
        [Some(old), None] => format!("The {what} was {old} and is gone."),
    }
}

/// The indexes of pairs of an old and a new thing, the most alike first. Nothing is in two pairs.
pub(super) fn best_pairs<T, S: Ord>(
    [old, new]: [&[T]; 2],
    mut likeness: impl FnMut(&T, &T) -> Option<S>,
) -> Vec<[usize; 2]> {
    let pairs = (0..old.len()).flat_map(|first| (0..new.len()).map(move |second| [first, second]));
    let mut weighed: Vec<_> =
        pairs.filter_map(|pair| Some((Reverse(likeness(&old[pair[0]], &new[pair[1]])?), pair))).collect();
    weighed.sort();
    let mut taken = [HashSet::new(), HashSet::new()];
    let is_free = |[old, new]: &[usize; 2]| !taken[1].contains(new) && taken[0].insert(*old) && taken[1].insert(*new);
    weighed.into_iter().map(|(_, pair)| pair).filter(is_free).collect()
}
