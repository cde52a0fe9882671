//! What is wrong with a value, and where. A refusal is worded from that and the schema, so it never quotes a value.

use std::fmt;

use super::kept::Kept;
use crate::base::problem::{Code, Problem};
use crate::base::text::{pointer_excerpt, pointer_step};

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
pub(crate) fn invalid(code: Code, pointer: &str, rule: &str) -> Problem {
    let place = pointer_excerpt(pointer);
    Problem::new(code, format!("{place} must {rule}; correct it at the source")).at(pointer)
}

pub(super) fn repeated(pointer: &str, field: &str) -> Problem {
    invalid(Code::DuplicateKey, pointer, &format!("give `{field}` only once"))
}
