//! What a subschema asks of one value, with references followed and spelling gone.

use std::collections::{BTreeMap, BTreeSet};

use jsonschema::json::cmp::equal;
use serde_json::{Value, json};

use super::fingerprint::fingerprint;
use super::kind::Kind;
use crate::canonical::compact;
use crate::schema::document::resolve;
use crate::schema::normal::{ANNOTATIONS, MAY_REFUSE_NULL};
use crate::schema::table::Step;

/// Keywords that say nothing about a value.
const INERT: &[&str] = &["$anchor", "$defs", "definitions"];
/// Keywords whose meaning can turn on any other part of the file.
const FAR_REACHING: &[&str] = &["$dynamicRef", "$id", "$ref", "unevaluatedItems", "unevaluatedProperties"];
/// Keywords that get their meaning from each other, and so only while they stand in one schema.
const ENTANGLED: &[&[&str]] = &[
    &["if", "then", "else"],
    &["contains", "minContains", "maxContains"],
    &["patternProperties", "additionalProperties"],
    &["prefixItems", "items"],
];
/// Keywords that hold for whatever the keywords beside them leave over.
const CATCH_ALLS: [(&str, &[&str]); 2] =
    [("additionalProperties", &["properties", "patternProperties"]), ("items", &["prefixItems"])];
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
                "type" => shape.restrict(&Kind::named(list), &[]),
                "enum" => shape.restrict(&BTreeSet::new(), &list.iter().collect::<Vec<_>>()),
                "const" => shape.restrict(&BTreeSet::new(), &[value]),
                "$ref" if let Some(target) = resolve(root, value) => parts.push((keyword, inner(target))),
                "allOf" => parts.extend(list.iter().map(|part| (keyword, inner(part)))),
                "anyOf" | "oneOf"
                    if let Some(union) = Self::union(value, list.iter().map(inner), keyword == "oneOf") =>
                {
                    parts.push((keyword, union));
                }
                "default" | "format" => shape.keywords.extend([(keyword, value)]),
                // Bounds are compared as doubles, which is exact only so far.
                _ if Kind::ALL.iter().any(|kind| kind.keywords().contains(&keyword))
                    && value.as_f64().is_none_or(|bound| bound.abs() < 9e15) =>
                {
                    shape.keywords.insert(keyword, value);
                }
                _ => shape.give_up(keyword, ""),
            }
        }
        if let [(_, only)] = parts.as_slice()
            && shape.accepts_anything()
        {
            shape.source = only.source;
        }
        for (keyword, part) in parts {
            // Once pooled, nothing else tells whether a catch-all and its neighbours were the part's or our own.
            let own =
                CATCH_ALLS.map(|(catch_all, neighbours)| (shape.constrains(catch_all), shape.has_any(neighbours)));
            if !shape.absorb(part) {
                shape.give_up(keyword, &format!("{own:?}"));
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
        let would_exempt = |a: &Self, b: &Self| {
            CATCH_ALLS.iter().any(|(catch_all, neighbours)| a.has_any(neighbours) && b.constrains(catch_all))
        };
        let mut is_exact = !would_exempt(self, &other) && !would_exempt(&other, self);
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
            let is_null = |shape: &Self| shape.touched() == [Kind::Null].into();
            // An unjudged keyword could apply to any kind, for all that is known.
            let is_unclear = |a: &Self, b: &Self| !a.unjudged.is_empty() && (!is_null(b) || !b.unjudged.is_empty());
            let formats_differ = union.get("format").zip(branch.get("format")).is_some_and(|(a, b)| a != b);
            if formats_differ
                || [(&union, &branch), (&branch, &union)]
                    .into_iter()
                    .any(|(a, b)| shares_rules(a, b) || is_unclear(a, b) || is_exclusive && overlaps(a, b))
            {
                return None;
            }
            union.source = match (is_null(&union), is_null(&branch)) {
                (true, _) => branch.source,
                (false, true) => union.source,
                (false, false) => whole,
            };
            union.kinds.extend(branch.kinds);
            union.set_values([union.values.clone(), branch.values].concat());
            union.keywords.extend(branch.keywords);
            // Beside a null alternative, a keyword that might have refused null no longer can.
            let relaxed = |(keyword, meaning)| {
                (keyword, if MAY_REFUSE_NULL.contains(&keyword) { format!("null or {meaning}") } else { meaning })
            };
            union.unjudged = union.unjudged.into_iter().chain(branch.unjudged).map(relaxed).collect();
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

    /// Files one of the site's keywords as unjudged, under the first of any that it is entangled with.
    fn give_up(&mut self, keyword: &'a str, circumstances: &str) {
        let alone = [keyword];
        let group = ENTANGLED.iter().copied().find(|group| group.contains(&keyword)).unwrap_or(&alone);
        let meaning = if FAR_REACHING.contains(&keyword) {
            compact(self.root)
        } else {
            let members = group.iter().filter_map(|member| Some((*member, self.site.get(member)?.clone())));
            fingerprint(self.root, &members.collect())
        };
        self.unjudged.insert((group[0], meaning + circumstances));
    }

    fn constrains(&self, keyword: &str) -> bool {
        self.get(keyword).is_some_and(|schema| *schema != true)
    }

    fn has_any(&self, keywords: &[&str]) -> bool {
        self.keywords.keys().chain(self.unjudged.iter().map(|(keyword, _)| keyword)).any(|held| keywords.contains(held))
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
