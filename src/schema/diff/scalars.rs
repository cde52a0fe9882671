//! Differences in a value itself: its type, its allowed values, its bounds and its pattern.

use std::collections::BTreeSet;

use jsonschema::json::cmp::equal;
use serde_json::Value;

use super::Rule;
use super::example::{Builder, Lengths, Range};
use super::finding::{Candidates, Finding, Pair, quote, was_and_is};
use super::kind::Kind;
use super::shape::Shape;
use super::text::{self, Search};

pub(super) fn compare<'a>(pair: Pair<'_, 'a>) -> Vec<Finding<'a>> {
    let mut findings = allowed_values(pair);
    let shared: BTreeSet<_> = pair[0].touched().intersection(&pair[1].touched()).copied().collect();
    if shared.contains(&Kind::Integer) || shared.contains(&Kind::Fraction) {
        findings.extend(ranges(pair, !shared.contains(&Kind::Fraction)));
    }
    for (kind, unit) in [(Kind::Text, "character"), (Kind::Array, "item"), (Kind::Object, "key")] {
        findings.extend(shared.contains(&kind).then(|| lengths(pair, kind, unit)).into_iter().flatten());
    }
    findings.extend(shared.contains(&Kind::Text).then(|| pattern(pair)).flatten());
    findings
}

/// `default` and `format`, neither of which a validator enforces.
pub(super) fn annotations<'a>(pair: Pair<'_, 'a>) -> impl Iterator<Item = Finding<'a>> {
    [("default", Rule::DefaultChanged), ("format", Rule::FormatChanged)].into_iter().filter_map(
        move |(keyword, rule)| match pair.map(|shape| shape.get(keyword)) {
            [None, None] => None,
            [Some(old), Some(new)] if equal(old, new) => None,
            sides => Some(
                Finding::new(rule, was_and_is(keyword, sides.map(|side| side.map(quote))), pair, |_, _| None)
                    .under(pair, keyword),
            ),
        },
    )
}

/// The shape's types in words, like "string or null".
pub(super) fn describe(shape: &Shape<'_>) -> String {
    let mut kinds = shape.touched();
    if shape.kinds.len() == Kind::ALL.len() {
        return if shape.unjudged.is_empty() { "any value" } else { "of a type that cannot be judged" }.into();
    }
    if kinds.contains(&Kind::Fraction) {
        kinds.remove(&Kind::Integer);
    }
    let null = kinds.take(&Kind::Null);
    let names: Vec<_> = kinds.into_iter().chain(null).map(Kind::type_name).collect();
    if names.is_empty() { "no value".into() } else { names.join(" or ") }
}

fn allowed_values<'a>(pair: Pair<'_, 'a>) -> Vec<Finding<'a>> {
    let [old, new] = pair;
    let only = |own: &Shape<'a>, other: &Shape<'a>, wanted: &dyn Fn(Kind) -> bool| -> Candidates {
        let kinds: Vec<_> = own.kinds.difference(&other.kinds).copied().filter(|kind| wanted(*kind)).collect();
        let listed = own.values.iter().filter(|value| wanted(Kind::of(value)) && !other.lists(value));
        let mut values: Vec<_> = listed.map(|value| (*value).clone()).collect();
        if kinds.is_empty() && values.is_empty() {
            return None;
        }
        values.extend(
            kinds.into_iter().flat_map(|kind| Builder::new().samples(&[own], kind)).filter(|value| !other.lists(value)),
        );
        Some(values)
    };
    if old.touched().symmetric_difference(&new.touched()).any(|kind| *kind != Kind::Null) {
        let message = format!("It was {} and is now {}.", describe(old), describe(new));
        return vec![Finding::new(Rule::TypeChanged, message, pair, |own, other| only(own, other, &|_| true))];
    }
    let nullable = if new.kinds.contains(&Kind::Null) { "It may now be null." } else { "It may no longer be null." };
    let mut findings = vec![
        Finding {
            origin: pair.map(|shape| Some(std::ptr::from_ref(shape.site))),
            ..Finding::new(Rule::NullabilityChanged, nullable.into(), pair, |own, other| {
                only(own, other, &|kind| kind == Kind::Null)
            })
        },
        Finding::new(Rule::EnumChanged, enum_message(pair), pair, |own, other| {
            only(own, other, &|kind| kind != Kind::Null)
        }),
    ];
    findings.retain(|finding| finding.candidates.iter().any(Option::is_some));
    findings
}

fn enum_message([old, new]: Pair<'_, '_>) -> String {
    let list = |values: Vec<&&Value>| values.into_iter().map(|value| quote(value)).collect::<Vec<_>>().join(", ");
    if old.values.is_empty() || new.values.is_empty() {
        let sides = [old, new].map(|shape| (!shape.values.is_empty()).then(|| list(shape.values.iter().collect())));
        return was_and_is("list of allowed values", sides);
    }
    let sentences = [("now allows", new, old), ("no longer allows", old, new)].map(|(verb, own, other)| {
        let values = list(own.values.iter().filter(|value| !other.lists(value)).collect());
        (!values.is_empty()).then(|| format!("It {verb} {values}."))
    });
    let message = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    if message.is_empty() { "The values of one of its types gained or lost a list.".into() } else { message }
}

fn ranges<'a>(pair: Pair<'_, 'a>, whole: bool) -> impl Iterator<Item = Finding<'a>> {
    [("lower bound", 0), ("upper bound", 1)].into_iter().filter_map(move |(what, end)| {
        let bound = |shape: &Shape<'_>| Range::of(&[shape], whole).ends[end];
        let sides = pair.map(bound);
        (sides[0] != sides[1]).then(|| {
            let message = was_and_is(what, sides.map(|side| side.map(|bound| bound.describe(end))));
            Finding::new(Rule::RangeChanged, message, pair, |own, other| {
                let beyond = bound(other).filter(|tight| bound(own).is_none_or(|loose| loose < *tight))?;
                let mut range = Range::of(&[own], whole);
                range.tighten(1 - end, beyond.complement());
                Some(listed_or(own, Kind::Integer, || range.samples()))
            })
        })
    })
}

fn lengths<'a>(pair: Pair<'_, 'a>, kind: Kind, unit: &str) -> Vec<Finding<'a>> {
    let of = |shape: &Shape<'_>| Lengths::of(&[shape], kind);
    let [old, new] = pair.map(of);
    let finding = |what: &str, sides: [Option<usize>; 2], beyond: fn(Lengths, Lengths) -> Option<Lengths>| {
        let count = |length| format!("{length} {unit}{}", if length == 1 { "" } else { "s" });
        let message = was_and_is(what, sides.map(|side| side.map(count)));
        (sides[0] != sides[1]).then(|| {
            Finding::new(Rule::LengthChanged, message, pair, |own, other| {
                let lengths = beyond(of(own), of(other))?;
                if kind == Kind::Text {
                    return texts(own, None, lengths);
                }
                Some(listed_or(own, kind, || {
                    Builder::new().collection(&[own], kind, lengths, None).into_iter().collect()
                }))
            })
        })
    };
    let shorter =
        finding("least length", [old, new].map(|side| Some(side.least).filter(|least| *least > 0)), |own, other| {
            (own.least < other.least).then(|| Lengths { most: own.most.min(other.least - 1), ..own })
        });
    let longer = finding(
        "greatest length",
        [old, new].map(|side| Some(side.most).filter(|most| *most < usize::MAX)),
        |own, other| (own.most > other.most).then(|| Lengths { least: own.least.max(other.most + 1), ..own }),
    );
    shorter.into_iter().chain(longer).collect()
}

fn pattern<'a>(pair: Pair<'_, 'a>) -> Option<Finding<'a>> {
    let sides = pair.map(|shape| shape.get("pattern"));
    (sides[0] != sides[1]).then(|| {
        let message = was_and_is("pattern", sides.map(|side| side.map(quote)));
        Finding::new(Rule::PatternChanged, message, pair, |own, other| {
            texts(own, Some(other.get("pattern")?.as_str()?), Lengths::of(&[own], Kind::Text))
        })
        .under(pair, "pattern")
    })
}

fn texts(own: &Shape<'_>, refused_by: Option<&str>, lengths: Lengths) -> Candidates {
    let patterns = Vec::from_iter(own.get("pattern").and_then(Value::as_str));
    let found = match text::search(&patterns, refused_by, lengths) {
        Search::Impossible => return None,
        Search::Found(text) => vec![text.into()],
        Search::GaveUp => Vec::new(),
    };
    Some(listed_or(own, Kind::Text, || found))
}

/// Where a shape lists its values of a kind, only those can be candidates.
fn listed_or(own: &Shape<'_>, kind: Kind, build: impl FnOnce() -> Vec<Value>) -> Vec<Value> {
    if own.kinds.contains(&kind) { build() } else { own.values.iter().map(|value| (*value).clone()).collect() }
}
