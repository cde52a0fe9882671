//! Looks through the `$ref`s and nullable wrappers of a schema in normal form.

use serde_json::{Value, json};

/// Keywords that an import deliberately does not assert. `schemas/README.md` says why.
const NOT_ASSERTED: [&str; 2] = ["default", "format"];
/// Only a definition that holds itself comes to this.
pub(super) const MAX_DEPTH: usize = 32;

/// The schemas that apply to one value: any nullable wrappers and `$ref`s, and what they lead to.
pub(super) struct Layers<'a> {
    document: &'a Value,
    /// Each with the keyword that leads on from it.
    outer: Vec<(&'a Value, &'static str)>,
    pub(super) inner: &'a Value,
    /// The last definition that was named.
    pub(super) definition: Option<&'a str>,
}

impl<'a> Layers<'a> {
    pub(super) fn of(document: &'a Value, schema: &'a Value) -> Self {
        let mut layers = Self { document, outer: Vec::new(), inner: schema, definition: None };
        while layers.outer.len() < MAX_DEPTH {
            let (keyword, next) = if let Some(inner) = non_null(layers.inner) {
                ("anyOf", inner)
            } else if let Some(name) = layers.inner["$ref"].as_str().and_then(|to| to.strip_prefix("#/$defs/"))
                && let Some(target) = document["$defs"].get(name)
            {
                layers.definition = Some(name);
                ("$ref", target)
            } else {
                break;
            };
            layers.outer.push((std::mem::replace(&mut layers.inner, next), keyword));
        }
        layers
    }

    pub(super) fn inside(&self, schema: &'a Value) -> Self {
        Self::of(self.document, schema)
    }

    /// What applies at a path such as `/events/*/type`.
    pub(super) fn at(document: &'a Value, path: &str) -> Option<Self> {
        path.split('/').skip(1).try_fold(Self::of(document, document), |layers, step| {
            let schema = if step == "*" { layers.inner.get("items") } else { layers.inner["properties"].get(step) };
            Some(layers.inside(schema?))
        })
    }

    pub(super) fn is_nullable(&self) -> bool {
        self.outer.iter().any(|(_, keyword)| *keyword == "anyOf")
    }

    /// The outermost value of a keyword.
    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.outer.iter().map(|(schema, _)| *schema).chain([self.inner]).find_map(|schema| schema.get(keyword))
    }

    /// Every keyword but those that lead inwards, and those of the innermost schema that are `read` already.
    pub(super) fn other_keywords(&self, read: &'static [&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
        let keywords = |schema: &'a Value| schema.as_object().into_iter().flatten();
        let outer = (self.outer.iter())
            .flat_map(move |(schema, followed)| keywords(schema).filter(move |(keyword, _)| keyword != followed));
        let inner = keywords(self.inner).filter(|(keyword, _)| !read.contains(&keyword.as_str()));
        outer.chain(inner).filter(|(keyword, value)| match keyword.as_str() {
            "$defs" => false,
            "type" => **value != self.inner["type"],
            "uniqueItems" => **value != false,
            keyword => !NOT_ASSERTED.contains(&keyword),
        })
    }
}

/// The `T` of a nullable `T` in normal form.
fn non_null(schema: &Value) -> Option<&Value> {
    match schema.get("anyOf")?.as_array()?.as_slice() {
        [inner, null] if *null == json!({"type": "null"}) => Some(inner),
        _ => None,
    }
}
