//! Validates a session against a whole schema, without repeating any of its values.

use std::borrow::Cow;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::json::JsonText;
use jsonschema::{ValidationError, Validator};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::dialect::refuse;
use super::document::accepts;
use super::{Pin, Schema};
use crate::base::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::base::text::{count_values, pointer_excerpt};

/// Problems are worded from a tree, which takes up to 350 bytes for each value.
const MAX_VALUES: usize = 500_000;
/// Fewer events than this are not worth a second thread.
const EVENTS_PER_TASK: usize = 1024;

/// A pinned schema, ready to judge sessions.
pub(crate) struct Judge {
    schema: Schema,
    /// The same schema for a session that has nothing but `events`. It reads text, and needs no tree.
    of_events: Validator<JsonText>,
}

impl Judge {
    pub(crate) fn new(pin: &Pin) -> Result<Self> {
        let schema = Schema::pinned(pin)?;
        let mut root = schema.plain.root.clone();
        root["required"] = json!([]);
        let of_events = jsonschema::options_for().build(&root).map_err(|error| refuse(error.to_string()))?;
        Ok(Self { schema, of_events })
    }

    /// The first few ways in which a session breaks the schema. `events` are the slices of `text` that are its events.
    pub(crate) fn violations(&self, text: &str, events: &[&str]) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Err(problem) = self.collect_violations(text, events, &mut problems) {
            problems.push(problem);
        }
        problems.truncate(MAX_PROBLEMS);
        problems
    }

    fn collect_violations(&self, text: &str, events: &[&str], problems: &mut Vec<Problem>) -> Result<()> {
        let offset = |slice: &str| slice.as_ptr().addr() - text.as_ptr().addr();
        let without_events = match events.first().zip(events.last()) {
            Some((first, last)) => [&text[..offset(first)], &text[offset(last) + last.len()..]].concat().into(),
            None => Cow::from(text),
        };
        let (validator, session) = (&self.schema.validator, read_tree(&without_events, "")?);
        problems.extend(validator.iter_errors(&session).flat_map(|error| describe(&error, 0)).take(MAX_PROBLEMS));

        let passed: Vec<_> = events.par_iter().with_min_len(EVENTS_PER_TASK).map(|event| self.passes(event)).collect();
        for (index, event) in events.iter().enumerate().filter(|(index, _)| !passed[*index]) {
            if problems.len() >= MAX_PROBLEMS {
                break;
            }
            let session = Value::from_iter([("events", vec![read_tree(event, &format!("/events/{index}"))?])]);
            let errors =
                validator.iter_errors(&session).filter(|error| error.instance_path().as_str().starts_with("/events/"));
            problems.extend(errors.flat_map(|error| describe(&error, index)).take(MAX_PROBLEMS));
        }
        Ok(())
    }

    /// Whether an event is valid, and sure to be within the limits of [`read_tree`].
    fn passes(&self, event: &str) -> bool {
        let may_have_a_reserved_key = || event.contains("\"$") || event.contains(r"\u0024");
        event.len() < MAX_VALUES
            && !may_have_a_reserved_key()
            && accepts(&self.of_events, &[r#"{"events":["#, event, "]}"].concat())
    }
}

/// The tree of the JSON text at `pointer`.
fn read_tree(json: &str, pointer: &str) -> Result<Value> {
    let refuse = |why: &str| {
        let message =
            format!("the validator cannot read {}: it takes {why}, even in dropped content", pointer_excerpt(pointer));
        Problem::new(Code::NotValidatable, message).at(pointer)
    };
    if count_values(json) > MAX_VALUES {
        return Err(refuse(&format!(
            "no more than the limit of {MAX_VALUES} values in one event, or outside the events"
        )));
    }
    serde_json::from_str(json).map_err(|_| {
        refuse(
            "no nesting beyond 128 levels, half surrogate pair, number beyond a double or `$serde_json::private::` key",
        )
    })
}

/// `event` is the index in the session of the one event that the validator was given.
fn describe(error: &ValidationError<'_>, event: usize) -> Vec<Problem> {
    let what = match error.kind() {
        // A nullable value that is not null fails both branches, and only the first says anything of use.
        Kind::AnyOf { context } if context.len() == 2 => {
            return context[0].iter().flat_map(|error| describe(error, event)).take(MAX_PROBLEMS).collect();
        }
        // The validator's own wording of these lists the keys.
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } | Kind::PropertyNames { .. } => {
            "it has a key that is not allowed".into()
        }
        _ => error.masked_with("the value").to_string(),
    };
    let pointer = error.instance_path().as_str();
    let pointer = pointer.strip_prefix("/events/0").map_or(pointer.into(), |rest| format!("/events/{event}{rest}"));
    vec![Problem::new(Code::SchemaViolation, format!("{}: {what}", pointer_excerpt(&pointer))).at(pointer)]
}
