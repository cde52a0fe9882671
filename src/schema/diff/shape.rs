//! What the subschemas at one place ask of a value, with `$ref`, `allOf` and simple alternatives seen through.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::{Value, json};

use super::compile::{entries, list};
use super::kind::Kind;
use super::term::{Id, Terms, ValueSet, identity, value_set};

pub(super) const ALTERNATIVES: [&str; 2] = ["anyOf", "oneOf"];

/// A schema in which some keyword stands, and the kinds of value for which that schema counts.
#[derive(Clone)]
struct Holder<'a> {
    schema: &'a Value,
    kinds: BTreeSet<Kind>,
}

/// A value meets the subschemas exactly if it is among `kinds` or `values`, and meets each of the `keywords`.
pub(super) struct Shape<'a> {
    pub(super) terms: &'a Terms<'a>,
    pub(super) side: usize,
    /// The subschemas as written.
    pub(super) sites: Vec<&'a Value>,
    /// The schema that names the type. Its address tells definitions apart.
    pub(super) source: Option<&'a Value>,
    /// The kinds of which any value is allowed, as far as `type` and `enum` go.
    pub(super) kinds: BTreeSet<Kind>,
    /// Single values that are allowed besides.
    pub(super) values: ValueSet,
    keywords: BTreeMap<&'a str, Vec<Holder<'a>>>,
    /// A schema that counts as the one alternative, and no longer among the `keywords`.
    only_alternative: Option<Holder<'a>>,
}

impl<'a> Shape<'a> {
    pub(super) fn of(terms: &'a Terms<'a>, side: usize, sites: Vec<&'a Value>) -> Self {
        let mut shape = Self {
            terms,
            side,
            sites: Vec::new(),
            source: None,
            kinds: Kind::ALL.into(),
            values: ValueSet::new(),
            keywords: BTreeMap::new(),
            only_alternative: None,
        };
        for site in &sites {
            shape.absorb(site);
        }
        Self { sites, ..shape }
    }

    pub(super) fn pair(terms: &'a Terms<'a>, [old, new]: [Vec<&'a Value>; 2]) -> [Self; 2] {
        [Self::of(terms, 0, old), Self::of(terms, 1, new)]
    }

    /// Where the other side has alternatives in place of this side's object, the object is compared with one of those.
    pub(super) fn align_with(&mut self, other: &Self) {
        if let Some([holder]) = self.keywords.get("properties").map(Vec::as_slice)
            && self.alternatives().0.is_empty()
            && !other.alternatives().0.is_empty()
            && other.only_alternative.is_none()
            && !other.keywords.contains_key("properties")
        {
            let holder = holder.clone();
            self.keywords.values_mut().for_each(|all| all.retain(|one| !std::ptr::eq(one.schema, holder.schema)));
            self.only_alternative = Some(holder);
        }
    }

    /// The alternatives that were not taken apart, and what they ask together.
    pub(super) fn alternatives(&self) -> (Vec<&'a Value>, Id) {
        let terms = self.terms;
        if let Some(Holder { schema, kinds }) = &self.only_alternative {
            return (vec![schema], terms.any([!terms.kinds(kinds.iter().copied()), terms.schema(self.side, schema)]));
        }
        (
            ALTERNATIVES.iter().flat_map(|keyword| self.written(keyword)).flat_map(list).collect(),
            self.demand(&ALTERNATIVES),
        )
    }

    fn absorb(&mut self, schema: &'a Value) {
        if *schema == false {
            self.restrict(&BTreeSet::new(), ValueSet::new());
        }
        for (keyword, value) in entries(schema) {
            match keyword {
                "$defs" => {}
                "type" => self.restrict(&Kind::named(list(value)), ValueSet::new()),
                "enum" => self.restrict(&BTreeSet::new(), value_set(list(value))),
                "const" => self.restrict(&BTreeSet::new(), value_set([value])),
                "$ref" => self.absorb(self.terms.sides[self.side].target(value.as_str().unwrap_or_default())),
                "allOf" => list(value).iter().for_each(|part| self.absorb(part)),
                "anyOf" | "oneOf" if self.absorb_alternatives(list(value), keyword == "oneOf") => {}
                _ => self.keywords.entry(keyword).or_default().push(Holder { schema, kinds: Kind::ALL.into() }),
            }
            if ["type", "enum", "const"].contains(&keyword) {
                self.source = Some(schema);
            }
        }
    }

    /// Allows only what the given kinds and values allow too.
    fn restrict(&mut self, kinds: &BTreeSet<Kind>, mut values: ValueSet) {
        let mut kinds = kinds.clone();
        for (kind, all) in [(Kind::Null, &[Value::Null][..]), (Kind::Boolean, &[json!(true), json!(false)])] {
            if all.iter().all(|value| values.contains_key(&identity(value))) {
                kinds.insert(kind);
            }
        }
        values.retain(|_, value| self.lists(value));
        values
            .extend(std::mem::take(&mut self.values).into_iter().filter(|(_, value)| kinds.contains(&Kind::of(value))));
        self.kinds.retain(|kind| kinds.contains(kind));
        values.retain(|_, value| !self.kinds.contains(&Kind::of(value)));
        self.values = values;
    }

    /// Takes alternatives apart, if a value's kind, or the value itself, tells which of them it must meet.
    fn absorb_alternatives(&mut self, branches: &'a [Value], is_exclusive: bool) -> bool {
        let branches: Vec<_> = branches.iter().map(|branch| Self::of(self.terms, self.side, vec![branch])).collect();
        let (mut kinds, mut values) = (BTreeSet::new(), ValueSet::new());
        let (mut touched, mut ruled) = (BTreeSet::new(), BTreeSet::new());
        for branch in &branches {
            let own = branch.touched();
            let has_rules = branch.asserted().next().is_some();
            let overlaps = !branch.kinds.is_disjoint(&touched)
                || !own.is_disjoint(&kinds)
                || branch.values.keys().any(|value| values.contains_key(value));
            if !own.is_disjoint(if has_rules { &touched } else { &ruled }) || is_exclusive && overlaps {
                return false;
            }
            ruled.extend(own.iter().filter(|_| has_rules));
            touched.extend(own);
            kinds.extend(&branch.kinds);
            values.extend(branch.values.clone());
        }
        self.restrict(&kinds, values);
        for branch in branches {
            let own = branch.touched();
            if own != [Kind::Null].into() {
                self.source = branch.source.or(self.source);
            }
            for (keyword, mut holders) in branch.keywords {
                for holder in &mut holders {
                    holder.kinds.retain(|kind| own.contains(kind));
                }
                self.keywords.entry(keyword).or_default().extend(holders);
            }
        }
        true
    }

    /// All that the subschemas ask.
    pub(super) fn whole(&self) -> Id {
        self.terms.all(self.sites.iter().map(|site| self.terms.schema(self.side, site)))
    }

    /// What `type` and `enum` ask.
    pub(super) fn listing(&self) -> Id {
        self.terms.any([self.terms.kinds(self.kinds.iter().copied()), self.terms.values(self.values.values())])
    }

    /// What some keywords ask.
    pub(super) fn demand(&self, keywords: &[&str]) -> Id {
        let terms = self.terms;
        terms.all(keywords.iter().flat_map(|keyword| {
            self.keywords.get(keyword).into_iter().flatten().map(|Holder { schema, kinds }| {
                terms.any([!terms.kinds(kinds.iter().copied()), terms.keyword(self.side, schema, keyword)])
            })
        }))
    }

    /// The schemas in which a keyword stands and counts for a kind of value.
    pub(super) fn holders(&self, keyword: &str, kind: Kind) -> impl Iterator<Item = &'a Value> {
        // One schema can be reached twice, and through recursion that would double it at each level.
        let (holders, mut seen) = (self.keywords.get(keyword).into_iter().flatten(), HashSet::new());
        let counting = holders.filter(move |holder| holder.kinds.contains(&kind)).map(|holder| holder.schema);
        counting.filter(move |schema| seen.insert(std::ptr::from_ref(*schema)))
    }

    /// The keywords that ask something.
    pub(super) fn asserted(&self) -> impl Iterator<Item = &'a str> {
        self.keywords.keys().copied().filter(|keyword| self.demand(&[keyword]) != Id::TRUE)
    }

    /// The subschemas of each property.
    pub(super) fn declared(&self) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let mut declared = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.holders("properties", Kind::Object).flat_map(|holder| entries(&holder["properties"]))
        {
            declared.entry(name).or_default().push(schema);
        }
        declared
    }

    /// Each required name, with the list that has it.
    pub(super) fn required(&self) -> BTreeMap<&'a str, &'a Value> {
        let lists = self.holders("required", Kind::Object).map(|holder| &holder["required"]);
        lists.flat_map(|names| list(names).iter().filter_map(move |name| Some((name.as_str()?, names)))).collect()
    }

    /// Each value that a keyword has here.
    pub(super) fn written(&self, keyword: &str) -> Vec<&'a Value> {
        self.keywords.get(keyword).into_iter().flatten().map(|holder| &holder.schema[keyword]).collect()
    }

    /// Whether `type` and `enum` allow the value.
    pub(super) fn lists(&self, value: &Value) -> bool {
        self.kinds.contains(&Kind::of(value)) || self.values.contains_key(&identity(value))
    }

    /// The kinds of which some value is allowed.
    pub(super) fn touched(&self) -> BTreeSet<Kind> {
        self.kinds.iter().copied().chain(self.values.values().map(Kind::of)).collect()
    }

    pub(super) fn accepts_anything(&self) -> bool {
        self.kinds.len() == Kind::ALL.len() && self.asserted().next().is_none()
    }

    /// The types in words, like "string or null".
    pub(super) fn describe(&self) -> String {
        if self.kinds.len() == Kind::ALL.len() {
            return if self.accepts_anything() { "any value" } else { "of no stated type" }.into();
        }
        let mut kinds = self.touched();
        if kinds.contains(&Kind::Fraction) {
            kinds.remove(&Kind::Integer);
        }
        let null = kinds.take(&Kind::Null);
        let names: Vec<_> = kinds.into_iter().chain(null).map(Kind::type_name).collect();
        if names.is_empty() { "no value".into() } else { names.join(" or ") }
    }
}
