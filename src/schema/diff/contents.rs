//! Names the differences in what an object or an array holds.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Rule;
use super::compile::entries;
use super::finding::{Contents, Finding, Pair, Way, quote, was_and_is};
use super::kind::Kind;
use super::shape::Shape;
use super::solve::Solver;
use super::term::{Id, Terms};
use crate::base::text::listed;
use crate::schema::table::Step;

/// How many pairs of an old and a new pattern are tried for a key that matches both.
const MAX_OVERLAPS: usize = 256;

pub(super) fn compare<'a>(pair: Pair<'_, 'a>, solver: &mut Solver<'_>, contents: &mut Contents<'a>) {
    let both_allow = |kind| pair.iter().all(|shape| shape.touched().contains(&kind));
    if both_allow(Kind::Object) {
        contents.object(pair, solver);
    }
    if both_allow(Kind::Array) {
        contents.array(pair);
    }
}

/// One side's rules for the members of an object, indexed by name.
struct Members<'a> {
    declared: BTreeMap<&'a str, Vec<&'a Value>>,
    required: BTreeMap<&'a str, &'a Value>,
    by_key: Vec<(Id, &'a Value)>,
}

/// The subschemas for the undeclared keys that match a pattern, or that match none.
struct Class<'a> {
    pattern: Option<&'a str>,
    schemas: Vec<&'a Value>,
}

impl<'a> Members<'a> {
    fn of(shape: &Shape<'a>) -> Self {
        let by_key = ["patternProperties", "additionalProperties"].into_iter().flat_map(|keyword| {
            shape.holders(keyword, Kind::Object).flat_map(move |holder| shape.terms.key_rules(holder, keyword))
        });
        Self { declared: shape.declared(), required: shape.required(), by_key: by_key.collect() }
    }

    /// Every subschema that applies to the member of this name.
    fn subschemas(&self, terms: &Terms<'_>, name: &str) -> Vec<&'a Value> {
        let by_key = self.by_key.iter().filter(|(keys, _)| terms.holds(*keys, &name.into()) == Some(true));
        self.declared.get(name).into_iter().flatten().copied().chain(by_key.map(|(_, schema)| *schema)).collect()
    }
}

/// The classes of one side, each under what its keys meet.
fn classes<'a>(shape: &Shape<'a>) -> BTreeMap<Id, Class<'a>> {
    let (terms, mut classes) = (shape.terms, BTreeMap::new());
    let patterns = |holder: &'a Value| entries(&holder["patternProperties"]);
    let mut add = |keys, pattern, schema: Option<_>| {
        classes.entry(keys).or_insert(Class { pattern, schemas: Vec::new() }).schemas.extend(schema);
    };
    let patterned = || shape.holders("patternProperties", Kind::Object).flat_map(patterns);
    patterned().for_each(|(pattern, schema)| add(terms.pattern(pattern), Some(pattern), Some(schema)));
    add(!terms.any(patterned().map(|(pattern, _)| terms.pattern(pattern))), None, None);
    for holder in shape.holders("additionalProperties", Kind::Object) {
        let unmatched = !terms.any(patterns(holder).map(|(pattern, _)| terms.pattern(pattern)));
        add(unmatched, None, Some(&holder["additionalProperties"]));
    }
    classes
}

impl<'a> Contents<'a> {
    fn object(&mut self, pair: Pair<'_, 'a>, solver: &mut Solver<'_>) {
        let (terms, sides) = (pair[0].terms, pair.map(Members::of));
        let sides = sides.each_ref();
        let names: BTreeSet<_> =
            sides.iter().flat_map(|side| side.declared.keys().chain(side.required.keys())).collect();
        for name in names {
            self.property(terms, sides, name);
        }
        if sides.iter().all(|side| side.by_key.is_empty()) {
            return;
        }
        let undeclared = !terms.names(sides.iter().flat_map(|side| side.declared.keys().copied()));
        let [mut old, mut new] = pair.map(classes);
        old.retain(|keys, class| {
            let Some(other) = new.remove(keys) else { return true };
            let way = Way::Keys(terms.all([undeclared, *keys]));
            self.rest(terms, way, class.pattern, [class.schemas.clone(), other.schemas]);
            false
        });
        if !(old.is_empty() && new.is_empty()) {
            self.other_patterns(pair, solver, undeclared, &[old, new]);
        }
    }

    /// Compares the classes that one side alone has: the values of the keys that two of them share, and the rest as one.
    fn other_patterns(
        &mut self,
        pair: Pair<'_, 'a>,
        solver: &mut Solver<'_>,
        undeclared: Id,
        classes: &[BTreeMap<Id, Class<'a>>; 2],
    ) {
        let terms = pair[0].terms;
        let shape = |side, class: &Class<'a>| Shape::of(terms, side, class.schemas.clone());
        let [old, new] = [0, 1].map(|side| {
            let has_rules = |(_, class): &(&Id, &Class<'a>)| extremes(&shape(side, class)) == [false; 2];
            classes[side].iter().filter(has_rules).collect::<Vec<_>>()
        });
        let mut shared: [BTreeMap<_, Vec<_>>; 2] = Default::default();
        for (old, new) in old.iter().flat_map(|old| new.iter().map(move |new| (old, new))).take(MAX_OVERLAPS) {
            let keys = terms.all([undeclared, *old.0, *new.0]);
            if solver.ask(terms.all([terms.kinds([Kind::Text]), keys])).is_ok() {
                self.below.push((Way::Keys(keys), [old.1.schemas.clone(), new.1.schemas.clone()]));
                shared[0].entry(old.0).or_default().push(*new.0);
                shared[1].entry(new.0).or_default().push(*old.0);
            }
        }
        let demands = [0, 1].map(|side| {
            terms.all(classes[side].iter().map(|(keys, class)| {
                let compared = terms.any(shared[side].get(keys).into_iter().flatten().copied());
                Way::Keys(terms.all([undeclared, *keys, !compared])).each(terms, side, shape(side, class).whole())
            }))
        });
        let patterns = classes.each_ref().map(|classes| {
            let patterns: BTreeSet<_> =
                classes.values().filter_map(|class| Some(quote(&class.pattern?.into()))).collect();
            (!patterns.is_empty()).then(|| listed(patterns))
        });
        let message = match patterns {
            [None, None] => "The rules for undeclared keys changed.".into(),
            _ => was_and_is("pattern for keys", patterns),
        };
        let finding = Finding::new(Rule::PatternPropertiesChanged, message, demands);
        self.findings.push(finding.under(pair, &["patternProperties", "additionalProperties"]).at(Step::OtherProperty));
        self.pass_over([0, 1].map(|side| {
            let unpaired = classes[side].iter().filter(|(keys, _)| !shared[side].contains_key(keys));
            unpaired.flat_map(|(_, class)| &class.schemas).copied().filter(|schema| schema.is_object()).collect()
        }));
    }

    fn property(&mut self, terms: &'a Terms<'a>, sides: [&Members<'a>; 2], name: &'a str) {
        let step = Step::Property(name);
        let declared = sides.map(|side| side.declared.get(name).map(|schemas| schemas[0]));
        let required = sides.map(|side| side.required.get(name).copied());
        let presence = required.map(|list| list.map_or(Id::TRUE, |_| terms.required(name)));
        let subschemas = sides.map(|side| side.subschemas(terms, name));
        if declared[0].is_some() == declared[1].is_some() {
            self.below.extend(declared[0].map(|_| (Way::Property(name), subschemas)));
            let (rule, message) = match required {
                [None, Some(_)] => (Rule::RequiredAdded, "It is now required."),
                [Some(_), None] => (Rule::RequiredRemoved, "It is no longer required."),
                _ => return,
            };
            return self.findings.push(Finding::new(rule, message, presence).of(required).at(step));
        }
        // A property that only one side declares is one change, whatever it holds and whether or not it is required.
        let (inner, owner) = (Shape::pair(terms, subschemas), usize::from(declared[1].is_some()));
        let need = if required[owner].is_some() { "required" } else { "optional" };
        let what = format!("{need} property ({})", inner[owner].describe());
        let otherwise = match &inner[1 - owner] {
            rest if rest.accepts_anything() => "could hold anything",
            rest if rest.touched().is_empty() => "was refused",
            _ => "fell under the rule for other keys",
        };
        let (rule, message) = match owner {
            0 => (Rule::PropertyRemoved, format!("This {what} is no longer declared.")),
            _ => (Rule::PropertyAdded, format!("A new {what}. Before, this key {otherwise}.")),
        };
        let demands = [0, 1].map(|side| terms.all([presence[side], terms.property(name, inner[side].whole())]));
        let property = sides[owner].declared[name].clone();
        self.findings.push(Finding { property, ..Finding::new(rule, message, demands).of(declared).at(step) });
    }

    fn array(&mut self, pair: Pair<'_, 'a>) {
        if pair.iter().any(|shape| shape.holders("prefixItems", Kind::Array).next().is_some()) {
            let keywords = ["prefixItems", "items"];
            let message = "The rules for the items of this tuple changed.";
            let finding = Finding::new(Rule::TupleChanged, message, pair.map(|shape| shape.demand(&keywords)));
            return self.findings.push(finding.under(pair, &keywords).at(Step::Item));
        }
        let subschemas = pair.map(|shape| shape.holders("items", Kind::Array).map(|holder| &holder["items"]).collect());
        self.rest(pair[0].terms, Way::Item, None, subschemas);
    }

    /// Compares the items of an array, or the values of the undeclared keys that match a pattern, or that match none.
    fn rest(&mut self, terms: &'a Terms<'a>, way: Way<'a>, pattern: Option<&str>, subschemas: [Vec<&'a Value>; 2]) {
        let [old, new] = Shape::pair(terms, subschemas.clone());
        if extremes(&old) == extremes(&new) {
            return self.below.push((way, subschemas));
        }
        let demands = [&old, &new].map(|shape| way.each(terms, shape.side, shape.whole()));
        let retyped = |rule, subject: &str, step| {
            let message = format!("{subject} could be {}, and can now be {}.", old.describe(), new.describe());
            Finding::new(rule, message, demands).at(step)
        };
        let finding = match way {
            Way::Item => retyped(Rule::ItemsChanged, "An item", Step::Item),
            _ if let Some(pattern) = pattern => {
                let subject = format!("The value of a key that matches {}", quote(&pattern.into()));
                retyped(Rule::PatternPropertiesChanged, &subject, Step::OtherProperty)
            }
            _ if new.touched().is_empty() => {
                Finding::new(Rule::ObjectClosed, "Undeclared keys are now refused.", demands)
            }
            _ if old.touched().is_empty() => {
                Finding::new(Rule::ObjectOpened, "Undeclared keys are now allowed.", demands)
            }
            _ => retyped(Rule::MapValuesChanged, "The value of an undeclared key", Step::OtherProperty),
        };
        self.findings.push(finding.of(subschemas.map(|mut subschemas| subschemas.pop())));
    }
}

/// Whether it accepts anything, and whether it accepts nothing.
fn extremes(shape: &Shape<'_>) -> [bool; 2] {
    [shape.accepts_anything(), shape.touched().is_empty()]
}
