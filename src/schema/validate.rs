//! Validates a session against a whole schema, without repeating any of its values.

use std::borrow::Cow;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::Schema;
use crate::base::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::base::text::{count_values, pointer_excerpt};

/// The validator needs a tree, which takes up to 350 bytes for each value. So it gets the events a few at a time.
const VALUES_PER_ROUND: usize = 50_000;
const MAX_VALUES: usize = 500_000;

impl Schema {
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
        let (mut session, _) = read_tree(&without_events, "")?;
        problems.extend(self.validator.iter_errors(&session).flat_map(|error| describe(&error, 0)).take(MAX_PROBLEMS));

        let mut first = 0;
        while first < events.len() && problems.len() < MAX_PROBLEMS {
            let (mut round, mut values) = (Vec::new(), 0);
            while values < VALUES_PER_ROUND
                && let Some(event) = events.get(first + round.len())
            {
                let (tree, count) = read_tree(event, &format!("/events/{}", first + round.len()))?;
                round.push(tree);
                values += count;
            }
            let next = first + round.len();
            session["events"] = round.into();
            let errors = self
                .validator
                .iter_errors(&session)
                .filter(|error| error.instance_path().as_str().starts_with("/events/"));
            problems.extend(errors.flat_map(|error| describe(&error, first)).take(MAX_PROBLEMS));
            first = next;
        }
        Ok(())
    }
}

/// The tree of the JSON text at `pointer`, and about how many values it has.
fn read_tree(json: &str, pointer: &str) -> Result<(Value, usize)> {
    let refuse = |why: &str| {
        let message =
            format!("the validator cannot read {}: it takes {why}, even in dropped content", pointer_excerpt(pointer));
        Problem::new(Code::NotValidatable, message).at(pointer)
    };
    let values = count_values(json);
    if values > MAX_VALUES {
        return Err(refuse(&format!(
            "no more than the limit of {MAX_VALUES} values in one event, or outside the events"
        )));
    }
    let tree = serde_json::from_str(json).map_err(|_| {
        refuse(
            "no nesting beyond 128 levels, half surrogate pair, number beyond a double or `$serde_json::private::` key",
        )
    })?;
    Ok((tree, values))
}

/// `first` is the index in the session of the first event that the validator was given.
fn describe(error: &ValidationError<'_>, first: usize) -> Vec<Problem> {
    let what = match error.kind() {
        // A nullable value that is not null fails both branches, and only the first says anything of use.
        Kind::AnyOf { context } if context.len() == 2 => {
            return context[0].iter().flat_map(|error| describe(error, first)).take(MAX_PROBLEMS).collect();
        }
        // The validator's own wording of these lists the keys.
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } | Kind::PropertyNames { .. } => {
            "it has a key that is not allowed".into()
        }
        _ => error.masked_with("the value").to_string(),
    };
    let mut steps: Vec<Cow<'_, str>> = error.instance_path().as_str().split('/').map(Cow::from).collect();
    if let [_, name, index, ..] = steps.as_mut_slice()
        && let (true, Ok(number)) = (name == "events", index.parse::<usize>())
    {
        *index = (first + number).to_string().into();
    }
    let pointer = steps.join("/");
    vec![Problem::new(Code::SchemaViolation, format!("{}: {what}", pointer_excerpt(&pointer))).at(pointer)]
}
