//! What a version says of each kept value beyond its generated type, and what is wrong with a value that breaks it.
//! A refusal is worded from those two alone, so it never quotes a value.

use std::fmt;

use crate::base::problem::{Code, Problem};
use crate::base::text::{pointer_excerpt, pointer_step};

/// A kept value. The build makes a tree of them for each version.
pub(super) struct Kept {
    /// What it must be, in words.
    expected: &'static str,
    /// Holds its JSON to the keywords that its type does not enforce.
    check: Option<fn(&str) -> bool>,
    /// The members of an object, or under `*` the items of a list or the values of a map.
    inside: &'static [(&'static str, Self)],
    /// The members that this version requires, and that the type leaves optional for the sake of another.
    pub(super) required: &'static [&'static str],
}

impl Kept {
    pub(super) const fn new(
        expected: &'static str,
        check: Option<fn(&str) -> bool>,
        inside: &'static [(&'static str, Self)],
    ) -> Self {
        Self { expected, check, inside, required: &[] }
    }

    pub(super) const fn requiring(self, required: &'static [&'static str]) -> Self {
        Self { required, ..self }
    }

    /// `None` if what stands under that key or index is dropped.
    pub(super) fn inside(&self, step: &str) -> Option<&Self> {
        match self.inside {
            [("*", each)] => Some(each),
            members => members.iter().find(|(key, _)| *key == step).map(|(_, member)| member),
        }
    }

    /// Whether a null may stand here is for the type to say.
    pub(super) fn allows(&self, json: &str) -> bool {
        self.check.is_none_or(|check| json == "null" || check(json))
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Flaw {
    /// It has the wrong type, or breaks a rule of the schema.
    Mismatch,
    Missing(&'static str),
    Repeated(&'static str),
    /// A map has a name twice.
    RepeatedName,
    TooLong,
    HalfSurrogate,
}

#[derive(Debug)]
pub(super) struct Fault {
    flaw: Flaw,
    /// The keys and indexes that lead to it, from the inside out. Only those of kept values are ever added.
    steps: Vec<String>,
}

impl Fault {
    pub(super) fn within(mut self, step: impl fmt::Display) -> Self {
        self.steps.push(step.to_string());
        self
    }

    pub(super) fn explain(&self, session: &Kept) -> Problem {
        let steps = self.steps.iter().rev();
        let pointer: String = steps.clone().flat_map(|step| ["/".into(), pointer_step(step)]).collect();
        let expected = |field| {
            let kept = steps.map(String::as_str).chain(field).try_fold(session, Kept::inside);
            kept.map_or("a value", |kept| kept.expected)
        };
        let (code, rule) = match self.flaw {
            Flaw::Mismatch => (Code::InvalidValue, format!("be {}", expected(None))),
            Flaw::Missing(field) => (Code::MissingField, format!("have `{field}`: {}", expected(Some(field)))),
            Flaw::Repeated(field) => return repeated(&pointer, field),
            Flaw::RepeatedName => (Code::DuplicateKey, "give each name only once".into()),
            Flaw::TooLong => (Code::TextTooLong, "hold no text over the limit of 1 MiB".into()),
            Flaw::HalfSurrogate => {
                (Code::InvalidValue, "hold whole Unicode characters, not half a surrogate pair".into())
            }
        };
        invalid(code, &pointer, &rule)
    }
}

impl From<Flaw> for Fault {
    fn from(flaw: Flaw) -> Self {
        Self { flaw, steps: Vec::new() }
    }
}

impl serde::de::Error for Fault {
    /// serde's own words quote the value, so they are not kept.
    fn custom<T: fmt::Display>(_: T) -> Self {
        Flaw::Mismatch.into()
    }

    fn missing_field(field: &'static str) -> Self {
        Flaw::Missing(field).into()
    }

    fn duplicate_field(field: &'static str) -> Self {
        Flaw::Repeated(field).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.flaw, f)
    }
}

impl std::error::Error for Fault {}

/// The value at `pointer` breaks a rule, worded as what it "must" be.
pub(super) fn invalid(code: Code, pointer: &str, rule: &str) -> Problem {
    let place = pointer_excerpt(pointer);
    Problem::new(code, format!("{place} must {rule}; correct it at the source")).at(pointer)
}

pub(super) fn repeated(pointer: &str, field: &str) -> Problem {
    invalid(Code::DuplicateKey, pointer, &format!("give `{field}` only once"))
}
