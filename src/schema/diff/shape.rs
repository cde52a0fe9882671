//! What a subschema asks of one value, with references followed and spelling gone.

use std::collections::{BTreeMap, BTreeSet};

use jsonschema::json::cmp::equal;
use serde_json::{Value, json};

use crate::canonical::compact;
use crate::schema::document::resolve;
use crate::schema::normal::{ANNOTATIONS, normal_form};
use crate::schema::table::Step;

/// The kinds of JSON value, with numbers told apart by whether they are whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Null,
    Text,
    Integer,
    Boolean,
    Object,
    Array,
    Fraction,
}

impl Kind {
    const ALL: [Self; 7] =
        [Self::Null, Self::Text, Self::Integer, Self::Boolean, Self::Object, Self::Array, Self::Fraction];

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() != 0.0) => Self::Fraction,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::Text,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    pub(super) fn type_name(self) -> &'static str {
        ["null", "string", "integer", "boolean", "object", "array", "number"][self as usize]
    }

    /// The keywords understood here that apply to this kind alone.
    fn keywords(self) -> &'static [&'static str] {
        match self {
            Self::Null | Self::Boolean => &[],
            Self::Text => &["maxLength", "minLength", "pattern"],
            Self::Integer | Self::Fraction => &["exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum"],
            Self::Object => &["additionalProperties", "maxProperties", "minProperties", "properties", "required"],
            Self::Array => &["items", "maxItems", "minItems"],
        }
    }
}

/// Keywords that say nothing about a value.
const INERT: &[&str] = &["$anchor", "$defs", "definitions"];
/// Keywords whose meaning can turn on any other part of the file.
const FAR_REACHING: &[&str] = &["$dynamicRef", "$id", "$ref", "unevaluatedItems", "unevaluatedProperties"];
static ANYTHING: Value = Value::Bool(true);

#[derive(Clone)]
pub(super) struct Shape<'a> {
    root: &'a Value,
    /// The subschema as written.
    pub(super) site: &'a Value,
    /// What it comes to past any bare `$ref` and any `null` alternative. Its address tells definitions apart.
    pub(super) source: &'a Value,
    /// The kinds of which any value is allowed, as far as `type` and `enum` go.
    pub(super) kinds: BTreeSet<Kind>,
    /// Single values that are allowed besides.
    pub(super) values: Vec<&'a Value>,
    /// The keywords that are understood, with `default` and `format`.
    keywords: BTreeMap<&'a str, &'a Value>,
    /// The keywords that are not, each with a text that changes whenever its meaning might.
    pub(super) unjudged: BTreeSet<(&'a str, String)>,
    pub(super) descriptions: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    pub(super) fn of(root: &'a Value, schema: &'a Value) -> Self {
        let mut shape = Self {
            root,
            site: schema,
            source: schema,
            kinds: if *schema == false { BTreeSet::new() } else { Kind::ALL.into() },
            values: Vec::new(),
            keywords: BTreeMap::new(),
            unjudged: BTreeSet::new(),
            descriptions: schema.get("description").into_iter().collect(),
        };
        let mut parts = Vec::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let (keyword, list) =
                (keyword.as_str(), value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            let inner = |schema| Self::of(root, schema);
            match keyword {
                _ if ANNOTATIONS.contains(&keyword) || INERT.contains(&keyword) => {}
                "$id" if std::ptr::eq(schema, root) => {}
                "$schema" if value.as_str().is_some_and(|draft| draft.contains("2020-12")) => {}
                "type" => shape.restrict(&kinds_named(list), &[]),
                "enum" => shape.restrict(&BTreeSet::new(), &list.iter().collect::<Vec<_>>()),
                "const" => shape.restrict(&BTreeSet::new(), &[value]),
                "$ref" if let Some(target) = resolve(root, value) => parts.push((keyword, value, inner(target))),
                "allOf" => parts.extend(list.iter().map(|part| (keyword, value, inner(part)))),
                "anyOf" | "oneOf"
                    if let Some(union) = Self::union(value, list.iter().map(inner), keyword == "oneOf") =>
                {
                    parts.push((keyword, value, union));
                }
                "default" | "format" => shape.keywords.extend([(keyword, value)]),
                // Bounds are compared as doubles, which is exact only so far.
                _ if Kind::ALL.iter().any(|kind| kind.keywords().contains(&keyword))
                    && value.as_f64().is_none_or(|bound| bound.abs() < 9e15) =>
                {
                    shape.keywords.insert(keyword, value);
                }
                _ => shape.give_up(keyword, value),
            }
        }
        if let [(_, _, only)] = parts.as_slice()
            && shape.accepts_anything()
        {
            shape.source = only.source;
        }
        for (keyword, value, part) in parts {
            if !shape.absorb(part) {
                shape.give_up(keyword, value);
            }
        }
        shape
    }

    /// Allows only what the given kinds and values allow too.
    fn restrict(&mut self, kinds: &BTreeSet<Kind>, values: &[&'a Value]) {
        let mut kept: Vec<_> = values.iter().copied().filter(|value| self.lists(value)).collect();
        kept.extend(self.values.iter().filter(|value| kinds.contains(&Kind::of(value))));
        self.kinds.retain(|kind| kinds.contains(kind));
        self.set_values(kept);
    }

    fn set_values(&mut self, mut values: Vec<&'a Value>) {
        for (kind, all) in [(Kind::Null, &[Value::Null][..]), (Kind::Boolean, &[json!(true), json!(false)])] {
            if all.iter().all(|value| values.contains(&value)) {
                self.kinds.insert(kind);
            }
        }
        values.retain(|value| !self.kinds.contains(&Kind::of(value)));
        values.sort_by_cached_key(compact);
        values.dedup();
        self.values = values;
    }

    /// Adds a schema that must hold as well. False if the two cannot be said as one.
    fn absorb(&mut self, other: Self) -> bool {
        let structures = [self as &Self, &other].map(|shape| {
            (shape.get("properties").is_some(), shape.get("additionalProperties").is_some_and(|other| *other != true))
        });
        let mut is_exact = !(structures[0].0 && structures[1].1 || structures[0].1 && structures[1].0);
        self.restrict(&other.kinds, &other.values);
        for (keyword, value) in other.keywords {
            is_exact &= *self.keywords.entry(keyword).or_insert(value) == value || keyword == "default";
        }
        self.unjudged.extend(other.unjudged);
        self.descriptions.extend(other.descriptions);
        is_exact
    }

    /// Alternatives as one shape, if no two of them have a say about the same value.
    fn union(whole: &'a Value, mut branches: impl Iterator<Item = Self>, is_exclusive: bool) -> Option<Self> {
        let mut union = branches.next()?.without_idle_keywords();
        for branch in branches.map(Self::without_idle_keywords) {
            let shares_rules = |a: &Self, b: &Self| {
                a.touched().iter().any(|kind| kind.keywords().iter().any(|keyword| b.keywords.contains_key(keyword)))
            };
            let overlaps =
                |a: &Self, b: &Self| !a.kinds.is_disjoint(&b.kinds) || a.values.iter().any(|value| b.lists(value));
            // An unjudged keyword could apply to any kind but null, for all that is known.
            let is_unclear =
                |a: &Self, b: &Self| !a.unjudged.is_empty() && b.touched().iter().any(|kind| *kind != Kind::Null);
            if [(&union, &branch), (&branch, &union)]
                .into_iter()
                .any(|(a, b)| shares_rules(a, b) || is_unclear(a, b) || is_exclusive && overlaps(a, b))
            {
                return None;
            }
            let is_null = |shape: &Self| shape.touched() == [Kind::Null].into();
            union.source = match (is_null(&union), is_null(&branch)) {
                (true, _) => branch.source,
                (false, true) => union.source,
                (false, false) => whole,
            };
            union.kinds.extend(branch.kinds);
            union.set_values([union.values.clone(), branch.values].concat());
            union.keywords.extend(branch.keywords);
            union.unjudged.extend(branch.unjudged);
            union.descriptions.extend(branch.descriptions);
        }
        Some(union)
    }

    fn without_idle_keywords(mut self) -> Self {
        let touched = self.touched();
        let applies = |keyword: &&str| touched.iter().any(|kind| kind.keywords().contains(keyword));
        self.keywords.retain(|keyword, _| applies(keyword) || ["default", "format"].contains(keyword));
        self
    }

    fn give_up(&mut self, keyword: &'a str, value: &Value) {
        let is_far_reaching = FAR_REACHING.contains(&keyword);
        let meaning =
            if is_far_reaching { compact(self.root) } else { fingerprint(self.root, &json!({keyword: value})) };
        self.unjudged.insert((keyword, meaning));
    }

    pub(super) fn fingerprint(&self) -> String {
        fingerprint(self.root, self.site)
    }

    /// Whether `type` and `enum` allow the value.
    pub(super) fn lists(&self, value: &Value) -> bool {
        self.kinds.contains(&Kind::of(value)) || self.values.iter().any(|listed| equal(listed, value))
    }

    /// The kinds of which some value is allowed.
    pub(super) fn touched(&self) -> BTreeSet<Kind> {
        self.kinds.iter().copied().chain(self.values.iter().map(|value| Kind::of(value))).collect()
    }

    pub(super) fn accepts_anything(&self) -> bool {
        let is_idle = |(keyword, value): (&&str, &&Value)| ["default", "format"].contains(keyword) || **value == true;
        self.kinds.len() == Kind::ALL.len() && self.unjudged.is_empty() && self.keywords.iter().all(is_idle)
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.keywords.get(keyword).copied()
    }

    pub(super) fn properties(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get("properties").and_then(Value::as_object).into_iter().flat_map(|named| named.keys().map(String::as_str))
    }

    pub(super) fn declares(&self, name: &str) -> Option<&'a Value> {
        self.get("properties")?.get(name)
    }

    pub(super) fn required(&self) -> BTreeSet<&'a str> {
        self.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// The shape of what a value of this shape holds.
    pub(super) fn inner(&self, step: Step<'_>) -> Self {
        let schema = match step {
            Step::Property(name) => self.declares(name).or_else(|| self.get("additionalProperties")),
            Step::OtherProperty => self.get("additionalProperties"),
            Step::Item => self.get("items"),
        };
        Self::of(self.root, schema.unwrap_or(&ANYTHING))
    }
}

fn kinds_named(names: &[Value]) -> BTreeSet<Kind> {
    let is_named =
        |kind: &Kind| names.iter().any(|name| name == kind.type_name() || *kind == Kind::Integer && name == "number");
    Kind::ALL.into_iter().filter(is_named).collect()
}

/// The normal form of a schema and of all that it refers to, with definitions numbered instead of named.
fn fingerprint(root: &Value, schema: &Value) -> String {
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
