//! Joins what the versions keep into one schema, of which typify makes the types that the profile reads.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::empty;

use serde_json::{Value, from_value, json};
use typify::{TypeSpace, TypeSpaceSettings};

use super::BuildError;
use super::prune::{Node, Pruned};
use super::rules::Subject;

/// The name of the struct at the root.
pub(super) const SESSION: &str = "Session";

/// Every field that any version keeps, by the name of its struct and its own.
#[derive(Default)]
pub(super) struct Shared(pub(super) BTreeMap<String, BTreeMap<String, Field>>);

#[derive(Clone)]
pub(super) struct Field {
    /// It allows whatever any version does.
    pub(super) schema: Value,
    /// Whether every version requires it.
    pub(super) is_required: bool,
}

impl Shared {
    pub(super) fn of(versions: &[Pruned<'_>]) -> Result<Self, BuildError> {
        let mut shared = Self::default();
        for Pruned { version, session, .. } in versions {
            (shared.admit(SESSION, session))
                .map_err(|field| BuildError::TypesDiffer { version: version.pin.version.clone(), field })?;
        }
        Ok(shared)
    }

    /// Widens the struct `name`, and those that it holds, to take a version's object. The error names a field that has
    /// another type than before.
    fn admit(&mut self, name: &str, object: &Node) -> Result<(), String> {
        let mut fields = self.0.get(name).cloned().unwrap_or_default();
        let is_new = fields.is_empty();
        for (key, field) in &mut fields {
            field.is_required &= object.inside.contains_key(key);
        }
        for (key, node) in &object.inside {
            let earlier = fields.get(key);
            let schema = self.widen(earlier.map(|field| &field.schema), node, &format!("{name}.{key}"))?;
            let is_required = node.is_required && earlier.map_or(is_new, |field| field.is_required);
            fields.insert(key.clone(), Field { schema, is_required });
        }
        self.0.insert(name.into(), fields);
        Ok(())
    }

    fn widen(&mut self, earlier: Option<&Value>, node: &Node, field: &str) -> Result<Value, String> {
        let (mut schema, is_struct) = (node.rules.schema.clone(), node.rules.subject == Subject::Object);
        if earlier
            .is_some_and(|earlier| earlier["type"] != schema["type"] || struct_name(earlier).is_some() != is_struct)
        {
            return Err(field.into());
        }
        if is_struct {
            // The oldest version names the struct, so that renaming a definition does not touch the profile.
            let name = earlier.and_then(struct_name).or(node.definition.as_deref()).unwrap_or(field);
            self.admit(name, node)?;
            schema["$ref"] = format!("#/$defs/{name}").into();
        } else if let Some(each) = node.inside.get("*") {
            let keyword = each_keyword(&schema);
            schema[keyword] = self.widen(earlier.map(|earlier| &earlier[keyword]), each, field)?;
        } else if let Some(earlier) = earlier.filter(|earlier| **earlier != schema) {
            let names = earlier["enum"].as_array().zip(schema["enum"].as_array());
            schema = match names.map(|(old, new)| old.iter().chain(new).map(Value::as_str).collect::<BTreeSet<_>>()) {
                Some(names) => json!({"type": "string", "enum": names}),
                None => json!({"type": "string"}),
            };
        }
        Ok(schema)
    }

    /// The structs, enums and checked strings, in the module `types`.
    pub(super) fn typify(&self) -> Result<TypeSpace, BuildError> {
        let digest = json!({"type": "string", "minLength": 71, "maxLength": 71, "pattern": "^sha256:[0-9a-f]{64}$"});
        let mut settings = TypeSpaceSettings::default();
        (settings.with_type_mod("types").with_map_type("::std::collections::BTreeMap"))
            .with_conversion(from_value(digest)?, "crate::base::canonical::Digest", empty())
            // An `f64` would lose the difference between `-29` and `-29.0`.
            .with_conversion(from_value(json!({"type": "number"}))?, "crate::trace::wire::Number", empty());

        let mut definitions = json!({});
        for (name, fields) in &self.0 {
            let (mut properties, mut required) = (json!({}), Vec::new());
            // Events are parsed one at a time, so the session's type is without them.
            for (key, Field { schema, is_required }) in
                fields.iter().filter(|(key, _)| name != SESSION || *key != "events")
            {
                // An import takes null for absent.
                properties[key] =
                    if *is_required { schema.clone() } else { json!({"anyOf": [schema, {"type": "null"}]}) };
                required.extend(is_required.then_some(key));
            }
            definitions[name] = json!({"type": "object", "properties": properties, "required": required});
        }
        let mut space = TypeSpace::new(&settings);
        space.add_root_schema(from_value(json!({"$defs": definitions}))?)?;
        Ok(space)
    }
}

pub(super) fn struct_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// The keyword for the items of a list, or the values of a map.
pub(super) fn each_keyword(schema: &Value) -> &'static str {
    if schema["type"] == "array" { "items" } else { "additionalProperties" }
}
