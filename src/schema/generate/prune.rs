//! Cuts a schema down to what the field table keeps, and accounts for every keyword on the way.
//!
//! Only what is known to be enforced is copied. So typify never sees a dropped property, a keyword that it would pass
//! over in silence, a `default` that it would fill in, or a `format` that it would respell.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::BuildError;
use super::rules::{Rules, Subject};
use super::sources::Version;
use crate::fields::{Fate, Field, Presence};

/// Keywords that an import deliberately does not assert. `schemas/README.md` says why.
const NOT_ASSERTED: [&str; 2] = ["default", "format"];
/// Only a definition that holds itself comes to this.
const MAX_DEPTH: usize = 32;

/// What one version keeps.
pub(super) struct Pruned<'a> {
    pub(super) version: &'a Version,
    pub(super) session: Node,
    pub(super) tables: Tables,
}

#[derive(Default)]
pub(super) struct Tables {
    /// The default of each optional field that has one, as JSON, by path.
    pub(super) defaults: BTreeMap<String, String>,
    /// The values of each text that has a fixed list of them, by path.
    pub(super) terms: BTreeMap<String, Vec<String>>,
}

/// A kept value.
#[derive(Clone, PartialEq)]
pub(super) struct Node {
    pub(super) rules: Rules,
    /// Its name in `$defs`.
    pub(super) definition: Option<String>,
    /// Whether the object that holds it must have it.
    pub(super) is_required: bool,
    /// The members of an object, or under `*` the items of a list or the values of a map.
    pub(super) inside: Inside,
}

type Inside = BTreeMap<String, Node>;

/// The kept part of each version, once the table and the schemas are seen to cover each other.
pub(super) fn prune<'a>(versions: &'a [Version], table: &'a [Field]) -> Result<Vec<Pruned<'a>>, BuildError> {
    let mut rows = BTreeMap::new();
    for row in table {
        if rows.insert(row.path.as_str(), row).is_some() || row.reason.trim().is_empty() {
            return Err(BuildError::BadRow(row.path.clone()));
        }
    }
    let (mut pruned, mut used) = (Vec::new(), BTreeSet::new());
    for version in versions {
        let mut walk = Walk {
            version: &version.pin.version,
            versions,
            rows: &rows,
            used: &mut used,
            unclassified: Vec::new(),
            definitions: BTreeMap::new(),
            tables: Tables::default(),
        };
        let session = walk.value(&Layers::of(&version.normal, &version.normal), "");
        if !walk.unclassified.is_empty() {
            return Err(BuildError::Unclassified { version: version.pin.version.clone(), paths: walk.unclassified });
        }
        let session = session?;
        walk.check_payloads(&session)?;
        pruned.push(Pruned { version, session, tables: walk.tables });
    }
    match table.iter().find(|row| !used.contains(row.path.as_str())) {
        Some(row) => Err(BuildError::RowWithoutProperty(row.path.clone())),
        None => Ok(pruned),
    }
}

struct Walk<'a, 'b> {
    version: &'a str,
    versions: &'a [Version],
    rows: &'b BTreeMap<&'a str, &'a Field>,
    used: &'b mut BTreeSet<&'a str>,
    unclassified: Vec<String>,
    /// What was kept of each object of `$defs`, where it was first met.
    definitions: BTreeMap<&'a str, Inside>,
    tables: Tables,
}

impl<'a> Walk<'a, '_> {
    fn value(&mut self, layers: &Layers<'a>, path: &str) -> Result<Node, BuildError> {
        let (whole, mut inside) = (layers.inner, Inside::new());
        let (subject, read): (_, &[_]) = match whole["type"].as_str() {
            _ if path.matches('/').count() > MAX_DEPTH => return Err(self.cannot_keep(whole, path)),
            Some("object") if whole["properties"].is_object() => {
                inside = self.object(layers, path)?;
                (Subject::Object, &["properties", "required"])
            }
            Some("object") if whole["additionalProperties"].is_object() => (Subject::Map, &["additionalProperties"]),
            Some("array") if layers.inside(&whole["items"]).inner["type"] == "string" => {
                (Subject::TextList, &["items"])
            }
            Some("array") if whole["items"].is_object() => (Subject::List, &["items"]),
            Some("string") => (Subject::Text, &[]),
            Some("integer") => (Subject::Integer, &[]),
            Some("number") => (Subject::Number, &[]),
            Some("boolean") => (Subject::Boolean, &[]),
            _ => return Err(self.cannot_keep(whole, path)),
        };
        if let &[keyword] = read {
            inside.insert("*".into(), self.each(&layers.inside(&whole[keyword]), path)?);
        }
        let mut rules = Rules::on(subject, &whole["type"]);
        for (keyword, value) in layers.other_keywords(read) {
            rules.add(keyword, value).ok_or_else(|| self.unenforced(keyword, path))?;
        }
        if let Some(Value::Array(names)) = layers.get("enum") {
            self.tables.terms.insert(path.into(), names.iter().filter_map(Value::as_str).map(Into::into).collect());
        }
        Ok(Node { rules, definition: layers.definition.map(Into::into), is_required: false, inside })
    }

    /// A record has no place for a null in a list or a map.
    fn each(&mut self, layers: &Layers<'a>, parent: &str) -> Result<Node, BuildError> {
        let path = format!("{parent}/*");
        if layers.is_nullable() { Err(self.unenforced("anyOf", &path)) } else { self.value(layers, &path) }
    }

    fn object(&mut self, layers: &Layers<'a>, path: &str) -> Result<Inside, BuildError> {
        let own = layers.inner["properties"].as_object().into_iter().flatten();
        let mut declared = self.lent(path);
        declared.extend(own.map(|(name, property)| (name.as_str(), layers.inside(property))));
        let listed: Vec<_> =
            layers.inner["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        if listed.iter().any(|name| !declared.contains_key(name)) {
            return Err(self.unenforced("required", path));
        }

        let mut members = Inside::new();
        for (name, property) in declared {
            let path = format!("{path}/{name}");
            let Some(&row) = self.rows.get(path.as_str()) else {
                self.unclassified.push(path);
                continue;
            };
            self.used.insert(&row.path);
            if row.fate == Fate::Drop {
                continue;
            }
            let mut node = self.value(&property, &path)?;
            match (row.presence, listed.contains(&name)) {
                // Events are parsed one at a time, so the session's type is without them.
                _ if path == "/events" => {}
                (None, true) if property.is_nullable() => {
                    return Err(BuildError::RequiredYetNullable { version: self.version.into(), path });
                }
                (Some(Presence::Required), _) | (None, true) => node.is_required = true,
                (Some(Presence::Optional), _) | (None, false) => self.note_default(&property, &node, path)?,
            }
            members.insert(name.into(), node);
        }
        if members.keys().all(|name| path.is_empty() && name == "events") {
            return Err(BuildError::NothingKept(path.into()));
        }
        match layers.definition {
            Some(name) if *self.definitions.entry(name).or_insert_with(|| members.clone()) != members => {
                Err(BuildError::InconsistentFates { definition: name.into(), path: path.into() })
            }
            _ => Ok(members),
        }
    }

    /// Each type of event must have a kept payload. The profile then has to deal with that payload to compile.
    fn check_payloads(&self, session: &Node) -> Result<(), BuildError> {
        let event = session.inside.get("events").and_then(|events| events.inside.get("*"));
        let event = event.ok_or_else(|| BuildError::NoEvents(self.version.into()))?;
        let mut types = self.tables.terms.get("/events/*/type").into_iter().flatten();
        match types.find(|name| event.inside.get(*name).is_none_or(|payload| payload.inside.is_empty())) {
            Some(name) => Err(BuildError::NewEventType(name.clone())),
            None => Ok(()),
        }
    }

    fn note_default(&mut self, property: &Layers<'a>, node: &Node, path: String) -> Result<(), BuildError> {
        match property.get("default").filter(|default| !default.is_null()) {
            Some(default) if node.inside.is_empty() => {
                self.tables.defaults.insert(path, default.to_string());
            }
            // A record does not tell an absent list or object from an empty one, so it could not compare by this.
            Some(default) if ![json!([]), json!({})].contains(default) => return Err(self.unenforced("default", &path)),
            _ => {}
        }
        Ok(())
    }

    /// The properties that other versions lend to the object at `parent`.
    fn lent(&self, parent: &str) -> BTreeMap<&'a str, Layers<'a>> {
        let lent = self.rows.values().filter_map(|&row| {
            let name = row.path.strip_prefix(parent)?.strip_prefix('/').filter(|name| !name.contains('/'))?;
            let lender = self.versions.iter().find(|version| Some(&version.pin.version) == row.lent_by.as_ref())?;
            Some((name, Layers::at(&lender.normal, &row.path)?))
        });
        lent.collect()
    }

    fn cannot_keep(&self, schema: &Value, path: &str) -> BuildError {
        let keywords = schema.as_object().into_iter().flatten().map(|(keyword, _)| format!("`{keyword}`")).collect();
        BuildError::CannotKeep { version: self.version.into(), path: path.into(), keywords }
    }

    fn unenforced(&self, keyword: &str, path: &str) -> BuildError {
        let path = if path.is_empty() { "the session" } else { path };
        BuildError::Unenforced { version: self.version.into(), keyword: keyword.into(), path: path.into() }
    }
}

/// The schemas that apply to one value: any nullable wrappers and `$ref`s, and what they lead to.
struct Layers<'a> {
    document: &'a Value,
    /// Each with the keyword that leads on from it.
    outer: Vec<(&'a Value, &'static str)>,
    inner: &'a Value,
    /// The last definition that was named.
    definition: Option<&'a str>,
}

impl<'a> Layers<'a> {
    fn of(document: &'a Value, schema: &'a Value) -> Self {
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

    fn inside(&self, schema: &'a Value) -> Self {
        Self::of(self.document, schema)
    }

    /// What applies at a path such as `/events/*/type`.
    fn at(document: &'a Value, path: &str) -> Option<Self> {
        path.split('/').skip(1).try_fold(Self::of(document, document), |layers, step| {
            let schema = if step == "*" { layers.inner.get("items") } else { layers.inner["properties"].get(step) };
            Some(layers.inside(schema?))
        })
    }

    fn is_nullable(&self) -> bool {
        self.outer.iter().any(|(_, keyword)| *keyword == "anyOf")
    }

    /// The outermost value of a keyword.
    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.outer.iter().map(|(schema, _)| *schema).chain([self.inner]).find_map(|schema| schema.get(keyword))
    }

    /// Every keyword but those that lead inwards, and those of the innermost schema that are `read` already.
    fn other_keywords(&self, read: &'static [&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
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
