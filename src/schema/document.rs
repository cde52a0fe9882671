//! A JSON Schema, read and found usable offline.

use std::path::Path;

use jsonschema::json::JsonText;
use jsonschema::{Draft, Validator};
use serde_json::{Value, json};

use super::dialect::{BASE, DRAFTS, Plain, refuse, registry};
use super::normal::{HOLDS_LIST, HOLDS_MAP, HOLDS_ONE, normal_form};
use super::{Pin, pins};
use crate::base::canonical::Digest;
use crate::base::file::{decode, read_bytes, too_large};
use crate::base::problem::{Problem, Result};
use crate::base::text::{count_values, excerpt};

/// Keywords whose schemas apply to the same value as the schema that holds them.
const IN_PLACE: &[&str] = &["allOf", "anyOf", "dependentSchemas", "else", "if", "not", "oneOf", "then"];
/// Older drafts let a validator assert these, and the comparison takes them as annotations.
const ASSERTED_BY_OLD_DRAFTS: &[&str] = &["contentEncoding", "contentMediaType", "format"];
const MAX_BYTES: u64 = 16 << 20;
const MAX_VALUES: usize = 500_000;
const MAX_IN_PLACE_DEPTH: usize = 32;
/// Counted each time that one applies to a value, since references can multiply them.
const MAX_SUBSCHEMAS: usize = 1_000_000;

/// A JSON Schema of draft 4, 6, 7, 2019-09 or 2020-12 that refers to nothing outside itself.
#[derive(Debug)]
pub struct Schema {
    pub(super) root: Value,
    pub(super) plain: Plain,
    pub(super) validator: Validator,
    unused: Unused,
    digest: Digest,
}

/// The judge of an object whose keys name definitions that the root does not lead to, if there are any. A flaw in one of
/// those leaves the schema usable.
type Unused = Result<Option<Validator<JsonText>>>;

impl Schema {
    /// The schema of a pinned version, or else the schema in the file of that name.
    pub fn open(version_or_file: impl AsRef<Path>) -> Result<Self> {
        let path = version_or_file.as_ref();
        if let Some(pin) = pins().iter().find(|pin| path == Path::new(pin.version)) {
            return Self::pinned(pin);
        }
        let bytes = read_bytes(path, MAX_BYTES).map_err(|problem| {
            let versions = pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ");
            Problem::new(problem.code, format!("{problem}; give a schema file, or a pinned version: {versions}"))
        })?;
        Self::from_bytes(&bytes).map_err(|problem| problem.within(path.display()))
    }

    /// Reads the content of a schema file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(too_large(MAX_BYTES));
        }
        let text = decode(bytes)?;
        if count_values(&text) > MAX_VALUES {
            return Err(refuse(format!("it holds more than the limit of {MAX_VALUES} JSON values")));
        }
        let mut root: Value = serde_json::from_str(&text).map_err(|error| refuse(format!("not JSON: {error}")))?;
        if is_session(&root) {
            return Err(refuse("not a JSON Schema but a TRACE session; `evidence validate` checks a session"));
        }
        let (plain, validator, unused) = read(&mut root)?;
        Ok(Self { root, plain, validator, unused, digest: Digest::of_bytes(bytes) })
    }

    pub(crate) fn pinned(pin: &Pin) -> Result<Self> {
        Ok(Self { digest: pin.sha256, ..Self::from_bytes(pin.schema.as_bytes())? })
    }

    /// The verdict of the root, or of a definition that the root does not lead to.
    pub(super) fn accepts(&self, definition: Option<&str>, document: &Value) -> bool {
        match (definition, &self.unused) {
            (Some(name), Ok(Some(judge))) => accepts(judge, &json!({name: document}).to_string()),
            _ => self.validator.is_valid(document),
        }
    }

    /// Why the definitions that the root does not lead to could not be read.
    pub(super) fn unread_definitions(&self) -> Option<&Problem> {
        self.unused.as_ref().err()
    }

    /// The digest of the file: a pin's `sha256`.
    #[must_use]
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The normal form, with no prose and one spelling of each thing: a version's `shape.json`. It is always
    /// of draft 2020-12.
    #[must_use]
    pub fn shape(&self) -> Value {
        normal_form(if self.validator.draft() == Draft::Draft202012 { &self.root } else { &self.plain.root })
    }

    /// The digest of the normal form: a pin's `shape_sha256`.
    #[must_use]
    pub fn shape_digest(&self) -> Digest {
        Digest::of(&self.shape())
    }
}

pub(super) fn accepts(validator: &Validator<JsonText>, json: &str) -> bool {
    JsonText::parse(json.as_bytes()).is_ok_and(|document| validator.is_valid(document.root()))
}

/// Any JSON object is formally a schema, but this one is far more likely to be a mistake.
fn is_session(root: &Value) -> bool {
    (root["trace_version"].is_string() || root["events"].is_array())
        && ["$ref", "$schema", "properties", "type"].iter().all(|keyword| root.get(keyword).is_none())
}

/// Reads a schema in the draft that it names, or else in the newest draft that it is valid in.
fn read(root: &mut Value) -> Result<(Plain, Validator, Unused)> {
    let named = root["$schema"].as_str().unwrap_or_default();
    if let Some(draft) = DRAFTS.iter().find(|(draft, _)| *draft == Draft::from_schema_uri(named)) {
        return read_as(root, *draft);
    }
    if named.contains("json-schema.org/draft") {
        let named = excerpt(named);
        return Err(refuse(format!("its $schema `{named}` is none of the drafts 4, 6, 7, 2019-09 and 2020-12")));
    }
    // A meta-schema of the author's own is not fetched, so the file is read as if it named none.
    if let Some(members) = root.as_object_mut() {
        members.retain(|keyword, value| keyword != "$schema" || !value.is_string());
    }
    read_as(root, DRAFTS[0])
        .or_else(|problem| DRAFTS[1..].iter().find_map(|draft| read_as(root, *draft).ok()).ok_or(problem))
}

fn read_as(root: &Value, (draft, name): (Draft, &str)) -> Result<(Plain, Validator, Unused)> {
    let mut assertions = root.clone();
    remove_annotations(&mut assertions);
    let rewrite = |reads_unused| {
        let plain = Plain::of(root, draft, reads_unused)?;
        check_references(&plain).map(|()| plain)
    };
    let (plain, unused) =
        match rewrite(true).and_then(|plain| Ok((judge_of_unused(&plain, &assertions, draft)?, plain))) {
            Ok((judge, plain)) => (plain, Ok(judge)),
            Err(problem) => (rewrite(false)?, Err(problem)),
        };
    // The builder with options is generic, so all of its code would be compiled, and optimized, as part of this crate.
    let build = match draft {
        Draft::Draft4 => jsonschema::draft4::new,
        Draft::Draft6 => jsonschema::draft6::new,
        Draft::Draft7 => jsonschema::draft7::new,
        Draft::Draft201909 => jsonschema::draft201909::new,
        _ => jsonschema::draft202012::new,
    };
    let validator = build(&assertions).map_err(|error| {
        let place = excerpt(error.instance_path().as_str());
        refuse(format!("not a JSON Schema of draft {name}, at #{place}: {}", error.masked()))
    })?;
    Ok((plain, validator, unused))
}

fn judge_of_unused(plain: &Plain, assertions: &Value, draft: Draft) -> Result<Option<Validator<JsonText>>> {
    let unused = plain.definitions.iter().filter(|(_, definition)| !definition.is_reached);
    let properties: serde_json::Map<_, _> = unused
        .map(|(name, definition)| (name.clone(), json!({"$ref": format!("{BASE}{}", definition.fragment())})))
        .collect();
    if properties.is_empty() {
        return Ok(None);
    }
    let registry = registry(assertions, draft)?;
    let options = jsonschema::options_for().with_registry(&registry).with_base_uri("urn:unused");
    options.build(&json!({"properties": properties})).map(Some).map_err(|error| refuse(error.masked().to_string()))
}

/// It looks under unknown keywords too, since a `$ref` can lead there. A value that is not text stays, to be refused.
fn remove_annotations(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(remove_annotations),
        Value::Object(members) => {
            members.retain(|keyword, value| !(ASSERTED_BY_OLD_DRAFTS.contains(&keyword.as_str()) && value.is_string()));
            for (keyword, value) in members {
                match value {
                    _ if keyword == "const" || keyword == "enum" && value.is_array() => {}
                    Value::Object(named) if HOLDS_MAP.contains(&keyword.as_str()) || keyword == "dependencies" => {
                        named.values_mut().for_each(remove_annotations);
                    }
                    _ => remove_annotations(value),
                }
            }
        }
        _ => {}
    }
}

/// The schemas that one keyword holds.
pub(super) fn held_by<'a>(keyword: &str, value: &'a Value) -> Vec<&'a Value> {
    match value {
        _ if HOLDS_ONE.contains(&keyword) => vec![value],
        Value::Object(named) if HOLDS_MAP.contains(&keyword) => named.values().collect(),
        Value::Array(schemas) if HOLDS_LIST.contains(&keyword) => schemas.iter().collect(),
        _ => Vec::new(),
    }
}

fn check_references(plain: &Plain) -> Result<()> {
    let (mut pending, mut budget) = (vec![&plain.root], MAX_SUBSCHEMAS);
    while let Some(schema) = pending.pop() {
        pending.extend(schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| held_by(keyword, value)));
        expand(plain, schema, 0, &mut budget)?;
    }
    Ok(())
}

/// Follows everything that applies to one value, which has to end.
fn expand(plain: &Plain, schema: &Value, depth: usize, budget: &mut usize) -> Result<()> {
    if depth > MAX_IN_PLACE_DEPTH {
        return Err(refuse("a $ref leads in a circle, or too far, without entering a property or an item"));
    }
    *budget = budget.checked_sub(1).ok_or_else(|| refuse(format!("it expands to over {MAX_SUBSCHEMAS} subschemas")))?;
    let applied = IN_PLACE.iter().filter_map(|keyword| Some(held_by(keyword, schema.get(keyword)?))).flatten();
    applied
        .chain(schema["$ref"].as_str().map(|reference| plain.target(reference)))
        .try_for_each(|inner| expand(plain, inner, depth + 1, budget))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_old_draft_asserts_no_format_wherever_it_stands_and_keeps_data_that_looks_like_one() {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "components": {"enum": {"format": "date", "contentEncoding": "base64"}},
            "properties": {
                "day": {"$ref": "#/components/enum"},
                "enum": {"items": [{"format": "email", "contentMediaType": "application/json"}]},
                "format": {"const": {"format": "date"}},
            },
        });
        let validator = Schema::from_bytes(schema.to_string().as_bytes()).unwrap().validator;
        assert!(validator.is_valid(&json!({"day": "?", "enum": ["?"], "format": {"format": "date"}})));
        assert!(!validator.is_valid(&json!({"format": {}})));
        assert!(Schema::from_bytes(br#"{"format": 5}"#).is_err());
    }
}
