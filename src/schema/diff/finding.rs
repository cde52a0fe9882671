//! A difference at one place, before it is proved.

use serde_json::Value;

use super::Rule;
use super::shape::Shape;
use crate::canonical::compact;
use crate::schema::table::Step;
use crate::text::excerpt;

/// The old side's shape at some place, and the new side's.
pub(super) type Pair<'s, 'a> = [&'s Shape<'a>; 2];

/// Values that one side may accept and the other refuse. `None` means that there are none, and an empty list that
/// none was found.
pub(super) type Candidates = Option<Vec<Value>>;

pub(super) struct Finding<'a> {
    pub(super) rule: Rule,
    pub(super) message: String,
    /// Where it is reported, if that is below the value that was compared.
    pub(super) step: Option<Step<'a>>,
    /// The addresses of the two sides' edited parts. Findings that share them are one edit, reached by several paths.
    pub(super) origin: [Option<*const Value>; 2],
    /// Values for the old side alone, then for the new side alone.
    pub(super) candidates: [Candidates; 2],
}

impl<'a> Finding<'a> {
    /// `only(own, other)` gives the candidates that `own` accepts and `other` refuses.
    pub(super) fn new(
        rule: Rule,
        message: String,
        [old, new]: Pair<'_, 'a>,
        only: impl Fn(&Shape<'a>, &Shape<'a>) -> Candidates,
    ) -> Self {
        let origin = [old, new].map(|shape| Some(std::ptr::from_ref(shape.source)));
        Self { rule, message, step: None, origin, candidates: [only(old, new), only(new, old)] }
    }

    /// Says which keyword was edited.
    pub(super) fn under(self, pair: Pair<'_, 'a>, keyword: &str) -> Self {
        Self { origin: pair.map(|shape| shape.get(keyword).map(std::ptr::from_ref)), ..self }
    }

    pub(super) fn at(self, step: Step<'a>) -> Self {
        Self { step: Some(step), ..self }
    }
}

pub(super) fn quote(value: &Value) -> String {
    excerpt(&compact(value))
}

/// "The pattern was A and is now B.", or the like if one side has none.
pub(super) fn was_and_is(what: &str, sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(old), Some(new)] => format!("The {what} was {old} and is now {new}."),
        [None, new] => format!("There is a new {what}: {}.", new.unwrap_or_default()),
        [Some(old), None] => format!("The {what} was {old} and is gone."),
    }
}
