//! Validates a session against a whole schema, without repeating any of its values.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::Schema;
use crate::problem::MAX_PROBLEMS;
use crate::text::pointer_excerpt;
use crate::{Code, Problem};

impl Schema {
    /// The first few ways in which the JSON text breaks the schema.
    pub(crate) fn violations(&self, text: &str) -> Vec<Problem> {
        match serde_json::from_str::<Value>(text) {
            Ok(session) => {
                let problems = self.validator.iter_errors(&session).flat_map(|error| describe(&error));
                problems.take(MAX_PROBLEMS).collect()
            }
            Err(error) => vec![Problem::new(
                Code::NotValidatable,
                format!(
                    "the validator cannot read this file at line {}, column {}: it takes no nesting beyond 128 levels, \
                     half surrogate pair, number beyond a double or `$serde_json::private::` key, even in dropped content",
                    error.line(),
                    error.column()
                ),
            )],
        }
    }
}

fn describe(error: &ValidationError<'_>) -> Vec<Problem> {
    let what = match error.kind() {
        // A nullable value that is not null fails both branches, and only the first says anything of use.
        Kind::AnyOf { context } if context.len() == 2 => return context[0].iter().flat_map(describe).collect(),
        // The validator's own wording of these lists the keys.
        Kind::AdditionalProperties { .. } | Kind::UnevaluatedProperties { .. } | Kind::PropertyNames { .. } => {
            "it has a key that is not allowed".into()
        }
        _ => error.masked_with("the value").to_string(),
    };
    let pointer = error.instance_path().as_str();
    vec![Problem::new(Code::SchemaViolation, format!("{}: {what}", pointer_excerpt(pointer))).at(pointer)]
}
