//! A text that changes whenever the meaning of a subschema might.

use serde_json::{Value, json};

use crate::canonical::compact;
use crate::schema::document::resolve;
use crate::schema::normal::normal_form;

/// The normal form of a schema and of all that it refers to, with definitions numbered instead of named.
pub(super) fn fingerprint(root: &Value, schema: &Value) -> String {
    fn renumber<'a>(root: &'a Value, value: &mut Value, reached: &mut Vec<&'a Value>) {
        if let Some(target) = value.get("$ref").and_then(|reference| resolve(root, reference)) {
            let known = reached.iter().position(|other| std::ptr::eq(*other, target));
            value["$ref"] = known.unwrap_or(reached.len()).into();
            reached.extend(known.is_none().then_some(target));
        }
        match value {
            Value::Object(members) => members.values_mut().for_each(|inner| renumber(root, inner, reached)),
            Value::Array(items) => items.iter_mut().for_each(|inner| renumber(root, inner, reached)),
            _ => {}
        }
    }
    // Wrapped, since the normal form takes `$id` and `$schema` off the top.
    let normal = |schema: &Value| normal_form(&json!({"not": schema}));
    let (mut parts, mut reached) = (vec![normal(schema)], Vec::new());
    for index in 0.. {
        renumber(root, &mut parts[index], &mut reached);
        let Some(next) = reached.get(index) else { break };
        parts.push(normal(next));
    }
    compact(&parts)
}
