//! The normal form of a JSON Schema: what it requires, without prose and in one spelling.

use serde_json::{Map, Value, json};

use crate::base::canonical::compact;

pub(crate) const ANNOTATIONS: &[&str] =
    &["$comment", "deprecated", "description", "examples", "readOnly", "title", "writeOnly"];
pub(crate) const HOLDS_ONE: &[&str] = &[
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
pub(crate) const HOLDS_MAP: &[&str] = &["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];
pub(crate) const HOLDS_LIST: &[&str] = &["allOf", "anyOf", "oneOf", "prefixItems"];
const SETS: &[&str] = &["allOf", "anyOf", "enum", "required", "type"];
/// Keywords that can refuse `null` whatever `type` says, so that nullability cannot be moved past them.
const MAY_REFUSE_NULL: &[&str] = &["$dynamicRef", "$ref", "allOf", "anyOf", "const", "if", "not", "oneOf"];

/// Annotations are gone, sets are sorted, and a nullable `T` is `{"anyOf": [T, {"type": "null"}]}`.
pub(crate) fn normal_form(schema: &Value) -> Value {
    // A `$ref` can bring any subschema into the view of an `unevaluated` keyword, so one anywhere counts.
    let watched = [("unevaluatedProperties", "additionalProperties"), ("unevaluatedItems", "items")];
    let watched: Vec<_> =
        watched.into_iter().filter(|(watcher, _)| mentions(schema, watcher)).map(|(_, keyword)| keyword).collect();
    let mut normal = normalize(schema, &watched);
    if let Some(root) = normal.as_object_mut() {
        root.retain(|keyword, _| keyword != "$id" && keyword != "$schema");
    }
    normal
}

fn mentions(value: &Value, keyword: &str) -> bool {
    match value {
        Value::Object(members) => members.iter().any(|(key, inner)| key == keyword || mentions(inner, keyword)),
        Value::Array(items) => items.iter().any(|inner| mentions(inner, keyword)),
        _ => false,
    }
}

fn null_type() -> Value {
    json!({"type": "null"})
}

/// `watched` are the keywords that say something even when they allow anything.
fn normalize(schema: &Value, watched: &[&str]) -> Value {
    let members = match schema {
        Value::Object(members) => members,
        Value::Bool(true) => return json!({}),
        other => return other.clone(),
    };
    let mut normal: Map<_, _> = members
        .iter()
        .filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()))
        .map(|(keyword, value)| (keyword.clone(), normalize_keyword(keyword, value, watched)))
        .filter(|(keyword, value)| watched.contains(&keyword.as_str()) || !says_nothing(keyword, value))
        .collect();
    if !normal.contains_key("enum")
        && let Some(only) = normal.remove("const")
    {
        normal.insert("enum".into(), json!([only]));
    }
    lift_null(normal)
}

fn normalize_keyword(keyword: &str, value: &Value, watched: &[&str]) -> Value {
    let mut normal = match value {
        _ if HOLDS_ONE.contains(&keyword) => normalize(value, watched),
        Value::Object(named) if HOLDS_MAP.contains(&keyword) => {
            named.iter().map(|(name, schema)| (name.clone(), normalize(schema, watched))).collect()
        }
        Value::Array(schemas) if HOLDS_LIST.contains(&keyword) => {
            schemas.iter().map(|schema| normalize(schema, watched)).collect()
        }
        Value::Number(number) => whole(number).unwrap_or_else(|| value.clone()),
        other => other.clone(),
    };
    if let Value::Array(members) = &mut normal
        && SETS.contains(&keyword)
    {
        members.sort_by_cached_key(|member| (*member == null_type(), compact(member)));
        members.dedup();
        if keyword == "type" && members.len() == 1 {
            return members.remove(0);
        }
    }
    normal
}

/// `1.0` as `1`.
fn whole(number: &serde_json::Number) -> Option<Value> {
    number.to_string().strip_suffix(".0")?.parse::<i64>().ok().map(Value::from)
}

fn says_nothing(keyword: &str, value: &Value) -> bool {
    match keyword {
        "additionalProperties" | "items" | "properties" | "$defs" => *value == json!({}),
        "required" => *value == json!([]),
        _ => false,
    }
}

/// Respells `"type": [T, "null"]` as an `anyOf`.
fn lift_null(mut schema: Map<String, Value>) -> Value {
    let inner_type = match schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        Some([null, other] | [other, null]) if null == "null" => other.clone(),
        _ => return schema.into(),
    };
    if schema.contains_key("$defs") || MAY_REFUSE_NULL.iter().any(|keyword| schema.contains_key(*keyword)) {
        return schema.into();
    }
    schema.insert("type".into(), inner_type);
    if let Some(Value::Array(allowed)) = schema.get_mut("enum") {
        if !allowed.contains(&Value::Null) {
            return schema.into();
        }
        allowed.retain(|value| !value.is_null());
    }
    let default = schema.remove("default");
    let mut nullable = json!({"anyOf": [schema, null_type()]});
    if let Some(default) = default {
        nullable["default"] = default;
    }
    nullable
}
