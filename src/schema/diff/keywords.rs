//! Names the differences in a value itself: its type, its allowed values, its bounds and the conditions on it.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use super::Rule;
use super::compile::entries;
use super::finding::{Contents, Finding, Pair, Remark, quote, quote_apart, was_and_is};
use super::kind::Kind;
use super::shape::Shape;
use super::term::{Id, identity};
use crate::schema::document::held_by;
use crate::schema::normal::normal_form;

/// Keywords whose values a message quotes, with what they are called and the unit that they count.
const LIMITS: &[(Rule, &[&str], &str, &str)] = &[
    (Rule::RangeChanged, &["minimum", "exclusiveMinimum"], "lower bound", ""),
    (Rule::RangeChanged, &["maximum", "exclusiveMaximum"], "upper bound", ""),
    (Rule::MultipleChanged, &["multipleOf"], "required divisor", ""),
    (Rule::LengthChanged, &["minLength"], "least length", "character"),
    (Rule::LengthChanged, &["maxLength"], "greatest length", "character"),
    (Rule::LengthChanged, &["minItems"], "least length", "item"),
    (Rule::LengthChanged, &["maxItems"], "greatest length", "item"),
    (Rule::LengthChanged, &["minProperties"], "least length", "key"),
    (Rule::LengthChanged, &["maxProperties"], "greatest length", "key"),
    (Rule::PatternChanged, &["pattern"], "pattern", ""),
];
/// Keywords that are judged as a whole, with what they are called.
const CONDITIONS: &[(Rule, &[&str], &str)] = &[
    (Rule::UniquenessChanged, &["uniqueItems"], "rule that its items must differ"),
    (Rule::ContainsChanged, &["contains"], "rule on what it must contain"),
    (Rule::ConditionChanged, &["if"], "condition (`if`, `then`, `else`)"),
    (Rule::NegationChanged, &["not"], "rule on what it must not be"),
    (Rule::DependenciesChanged, &["dependentRequired", "dependentSchemas"], "rule on what a key requires when present"),
    (Rule::PropertyNamesChanged, &["propertyNames"], "rule on the names of its keys"),
    (Rule::UnevaluatedChanged, &["unevaluatedProperties"], "rule for keys that nothing else describes"),
    (Rule::UnevaluatedChanged, &["unevaluatedItems"], "rule for items that nothing else describes"),
    (Rule::UnjudgedKeyword, &["$dynamicRef"], "dynamic reference, which this comparison cannot follow,"),
];
/// Keywords whose schemas the walk does not enter.
const UNENTERED: &str =
    "contains dependentSchemas else if prefixItems propertyNames then unevaluatedItems unevaluatedProperties";

/// It comes last, as it looks into what the other comparisons could not pair.
pub(super) fn compare<'a>(pair: Pair<'_, 'a>, Contents { findings, remarks, unpaired, .. }: &mut Contents<'a>) {
    findings.extend(allowed_values(pair));
    let edited = |keywords| Some(pair.map(|shape| shape.demand(keywords))).filter(|[old, new]| old != new);
    for (rule, keywords, what, unit) in LIMITS {
        if let Some(demands) = edited(keywords) {
            let message = was_and_is(what, limits(pair, keywords, unit));
            findings.push(Finding::new(*rule, message, demands).under(pair, keywords));
        }
    }
    for (rule, keywords, what) in CONDITIONS {
        if let Some(demands) = edited(keywords) {
            let message = match demands {
                [Id::TRUE, _] => {
                    let rules =
                        keywords.iter().flat_map(|keyword| pair[1].written(keyword)).filter(|rule| rule.is_object());
                    joined(rules.map(|rule| quote(&normal_form(rule))), " and ")
                        .map_or_else(|| format!("A {what} is new."), |rule| format!("A {what} is new: {rule}."))
                }
                [_, Id::TRUE] => format!("The {what} is gone."),
                _ if *rule == Rule::UnjudgedKeyword => format!("The {what} may have changed."),
                _ => format!("The {what} changed."),
            };
            findings.push(Finding::new(*rule, message, demands).under(pair, keywords));
        }
    }
    let within = pair.map(|shape| unentered(shape, &unpaired[shape.side]));
    findings.extend(annotations(pair, &within));
    remarks.extend(remarks_on(pair, &within));
}

fn remarks_on(pair: Pair<'_, '_>, within: &[Vec<&Value>; 2]) -> Vec<Remark> {
    let texts = |keyword| {
        pair.map(|shape| {
            let inner = within[shape.side].iter().filter_map(|schema| schema.get(keyword));
            shape.written(keyword).into_iter().chain(inner).filter_map(Value::as_str).collect::<BTreeSet<_>>()
        })
    };
    let [old, new] = texts("description");
    let described = [(&old, &new), (&new, &old)]
        .map(|(own, other)| joined(own.difference(other).map(|text| (*text).into()), "\n\n"));
    let [old, new] = texts("$comment").map(|quoted| {
        let keywords = quoted.into_iter().flat_map(serde_json::from_str::<Map<_, _>>).flatten();
        keywords.map(|(keyword, value)| (keyword, identity(&value))).collect::<BTreeSet<_>>()
    });
    let ignored: BTreeSet<_> = old.symmetric_difference(&new).map(|(keyword, _)| keyword).collect();
    let description = (described != [None, None]).then_some(Remark::Description(described));
    description.into_iter().chain(ignored.into_iter().cloned().map(Remark::Ignored)).collect()
}

fn limits(pair: Pair<'_, '_>, keywords: &[&str], unit: &str) -> [Option<String>; 2] {
    let quote = quote_apart(&pair.map(|shape| shape.written(keywords[0])));
    let word = |keyword: &str, limit| match unit {
        _ if keyword.starts_with("exclusive") => format!("{} (exclusive)", quote(limit)),
        "" => quote(limit),
        _ => format!("{} {unit}{}", quote(limit), if *limit == 1 { "" } else { "s" }),
    };
    pair.map(|shape| {
        let written =
            keywords.iter().flat_map(|keyword| shape.written(keyword).into_iter().map(move |limit| (keyword, limit)));
        joined(written.map(|(keyword, limit)| word(keyword, limit)), " and ")
    })
}

fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> Option<String> {
    Some(Vec::from_iter(parts).join(separator)).filter(|text| !text.is_empty())
}

/// `default` and `format`, neither of which a validator enforces.
fn annotations<'a>(pair: Pair<'_, 'a>, within: &[Vec<&'a Value>; 2]) -> Vec<Finding<'a>> {
    let mut findings = Vec::new();
    for (keyword, rule) in [("default", Rule::DefaultChanged), ("format", Rule::FormatChanged)] {
        let own = pair.map(|shape| shape.written(keyword));
        let inner = within.each_ref().map(|schemas| schemas.iter().filter_map(|schema| schema.get(keyword)).collect());
        for (what, sides) in [(keyword.into(), own), (format!("{keyword} of a part"), inner)] {
            let [old, new] = sides
                .each_ref()
                .map(|values: &Vec<&Value>| values.iter().map(|value| identity(value)).collect::<BTreeSet<_>>());
            if old != new {
                let quote = quote_apart(&sides);
                let quoted = sides
                    .each_ref()
                    .map(|values| joined(values.iter().map(|value| quote(value)).collect::<BTreeSet<_>>(), " and "));
                findings.push(
                    Finding::new(rule, was_and_is(&what, quoted), [Id::TRUE; 2])
                        .of(sides.map(|mut values| values.pop())),
                );
            }
        }
    }
    findings
}

/// The subschemas under this place that the walk does not come to.
fn unentered<'a>(shape: &Shape<'a>, unpaired: &[&'a Value]) -> Vec<&'a Value> {
    let held = |keyword| shape.written(keyword).into_iter().flat_map(move |value| held_by(keyword, value));
    let (mut pending, mut seen, mut found) = (
        UNENTERED.split(' ').flat_map(held).chain(unpaired.iter().copied()).collect::<Vec<_>>(),
        HashSet::new(),
        Vec::new(),
    );
    while let Some(schema) = pending.pop() {
        if seen.insert(std::ptr::from_ref(schema)) {
            found.push(schema);
            pending.extend(
                entries(schema)
                    .filter(|(keyword, _)| *keyword != "$defs")
                    .flat_map(|(keyword, value)| held_by(keyword, value)),
            );
            pending.extend(schema["$ref"].as_str().map(|reference| shape.terms.sides[shape.side].target(reference)));
        }
    }
    found
}

fn allowed_values<'a>(pair: Pair<'_, 'a>) -> Vec<Finding<'a>> {
    let ([old, new], terms) = (pair, pair[0].terms);
    let (listings, sources) = (pair.map(Shape::listing), pair.map(|shape| shape.source));
    if old.touched().symmetric_difference(&new.touched()).any(|kind| *kind != Kind::Null) {
        let message = format!("It was {} and is now {}.", old.describe(), new.describe());
        return vec![Finding::new(Rule::TypeChanged, message, listings).of(sources)];
    }
    let (mut findings, null) = (Vec::new(), terms.kinds([Kind::Null]));
    let nullable = pair.map(|shape| shape.lists(&Value::Null));
    if nullable[0] != nullable[1] {
        let message = if nullable[1] { "It may now be null." } else { "It may no longer be null." };
        let demands = nullable.map(|is_nullable| if is_nullable { Id::TRUE } else { !null });
        findings.push(
            Finding::new(Rule::NullabilityChanged, message, demands).of(pair.map(|shape| shape.sites.first().copied())),
        );
    }
    if listings[0] != listings[1] {
        let demands = listings.map(|listing| terms.any([null, listing]));
        findings.push(Finding::new(Rule::EnumChanged, enum_message(pair), demands).of(sources));
    }
    findings
}

fn enum_message([old, new]: Pair<'_, '_>) -> String {
    if old.values.is_empty() || new.values.is_empty() {
        return was_and_is(
            "list of allowed values",
            [old, new].map(|shape| joined(shape.values.values().map(quote), ", ")),
        );
    }
    let sentences = [("now allows", new, old), ("no longer allows", old, new)].map(|(verb, own, other)| {
        let values = joined(own.values.values().filter(|value| !other.lists(value)).map(quote), ", ")?;
        Some(format!("It {verb} {values}."))
    });
    joined(sentences.into_iter().flatten(), " ")
        .unwrap_or_else(|| "The values of one of its types gained or lost a list.".into())
}
