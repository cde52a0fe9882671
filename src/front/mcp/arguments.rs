//! Schemas plain enough for every host, and arguments as hosts really send them.

use rmcp::model::JsonObject;
use serde_json::Value;

use super::answer::Failure;

/// Leaves each property one `type`, and removes the keywords for which some hosts refuse a tool.
pub fn simplify(schema: &mut JsonObject) {
    schema.retain(|keyword, value| !matches!(keyword.as_str(), "$schema" | "format") && !value.is_null());
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        schema.insert("type".into(), only.clone());
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().filter_map(Value::as_object_mut).for_each(simplify);
    }
    if let Some(Value::Object(items)) = schema.get_mut("items") {
        simplify(items);
    }
}

/// Drops the optional arguments that are blank or null, and reads `"5"` and `5.0` as 5 where a whole number is due.
/// An argument of another wrong type is refused here, since serde's message would not name it.
pub fn tidy(arguments: &mut JsonObject, schema: &JsonObject) -> Result<(), Failure> {
    let required = schema.get("required").and_then(Value::as_array);
    for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
        let Some(given) = arguments.remove(name) else { continue };
        let is_optional = required.is_none_or(|required| required.iter().all(|other| other != name));
        if is_optional && (given.is_null() || given == "") {
            continue;
        }
        let value = match property["type"].as_str() {
            Some("integer") => whole_number(&given).map(Value::from).ok_or("a whole number that is not negative"),
            Some("boolean") => {
                given.as_bool().or_else(|| given.as_str()?.parse().ok()).map(Value::from).ok_or("true or false")
            }
            Some("string") if !given.is_string() => Err("a string"),
            Some("array") if !given.is_array() => Err("an array"),
            _ => Ok(given),
        };
        let value = value.map_err(|expected| Failure::bad_argument(&format!("`{name}` must be {expected}")))?;
        arguments.insert(name.clone(), value);
    }
    Ok(())
}

fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    // A float with no fraction is displayed as a plain integer.
    value.as_u64().or_else(|| number.to_string().parse().ok())
}
