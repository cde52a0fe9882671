//! A difference at one place, before its effect is judged.

use serde_json::Value;

use super::Rule;
use super::shape::Shape;
use super::term::Id;
use crate::base::canonical::compact;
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
}

impl<'a> Finding<'a> {
    pub(super) fn new(rule: Rule, message: impl Into<String>, demands: [Id; 2]) -> Self {
        Self { label: Label { rule, message: message.into(), step: None, origin: [None; 2] }, demands }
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

/// "The pattern was A and is now B.", or the like if one side has none.
pub(super) fn was_and_is(what: &str, sides: [Option<String>; 2]) -> String {
    match sides {
        [Some(old), Some(new)] => format!("The {what} was {old} and is now {new}."),
        [None, new] => format!("There is a new {what}: {}.", new.unwrap_or_default()),
        [Some(old), None] => format!("The {what} was {old} and is gone."),
    }
}
