//! Builds small values of a shape. They are only candidates: the validator has the last word.

use serde_json::{Map, Value, json};

use super::kind::Kind;
use super::shape::Shape;
use super::text::{self, Search};
use crate::schema::table::Step;

/// How many values one example may try. It also ends a schema that requires itself.
const FUEL: usize = 400;
const MAX_DEPTH: usize = 24;

/// Bounds on the length of a text, array or object, both inclusive.
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    pub(super) least: usize,
    pub(super) most: usize,
}

impl Lengths {
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "a length is whole and not negative")]
    pub(super) fn of(shapes: &[&Shape<'_>], kind: Kind) -> Self {
        let [least, most] = match kind {
            Kind::Array => ["minItems", "maxItems"],
            Kind::Object => ["minProperties", "maxProperties"],
            _ => ["minLength", "maxLength"],
        }
        .map(|keyword| shapes.iter().filter_map(move |shape| Some(shape.get(keyword)?.as_f64()? as usize)));
        Self { least: least.max().unwrap_or(0), most: most.min().unwrap_or(usize::MAX) }
    }
}

/// One end of a range. An upper bound is held negated, so that at either end the greater bound is the tighter.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Bound {
    limit: f64,
    is_exclusive: bool,
}

impl Bound {
    /// The bound, for the other end, of the numbers that this one refuses.
    pub(super) fn complement(self) -> Self {
        Self { limit: -self.limit, is_exclusive: !self.is_exclusive }
    }

    pub(super) fn describe(self, end: usize) -> String {
        let limit = [self.limit, -self.limit][end] + 0.0;
        format!("{limit}{}", if self.is_exclusive { " (exclusive)" } else { "" })
    }

    fn admits(self, number: f64) -> bool {
        if self.is_exclusive { number > self.limit } else { number >= self.limit }
    }
}

pub(super) struct Range {
    /// The lower end, then the upper.
    pub(super) ends: [Option<Bound>; 2],
    whole: bool,
}

impl Range {
    pub(super) fn of(shapes: &[&Shape<'_>], whole: bool) -> Self {
        let mut range = Self { ends: [None; 2], whole };
        for (keyword, end) in [("minimum", 0), ("exclusiveMinimum", 0), ("maximum", 1), ("exclusiveMaximum", 1)] {
            for limit in shapes.iter().filter_map(|shape| shape.get(keyword)?.as_f64()) {
                range.tighten(
                    end,
                    Bound { limit: [limit, -limit][end], is_exclusive: keyword.starts_with("exclusive") },
                );
            }
        }
        range
    }

    pub(super) fn tighten(&mut self, end: usize, mut bound: Bound) {
        if self.whole {
            let limit = if bound.is_exclusive { bound.limit.floor() + 1.0 } else { bound.limit.ceil() };
            bound = Bound { limit, is_exclusive: false };
        }
        if self.ends[end].is_none_or(|held| held < bound) {
            self.ends[end] = Some(bound);
        }
    }

    #[expect(clippy::cast_possible_truncation, reason = "the number is whole, and bounds are far below 2^63")]
    pub(super) fn samples(&self) -> Vec<Value> {
        let [lower, upper] = self.ends;
        let edges: Vec<_> = lower.map(|bound| bound.limit).into_iter().chain(upper.map(|bound| -bound.limit)).collect();
        let middle = edges.iter().sum::<f64>() / 2.0;
        let nearby = edges
            .iter()
            .chain(&[0.0])
            .flat_map(|edge| [0.0, 1.0, -1.0, 0.5, -0.5, 7.0, 99.0].map(|offset| edge + offset));
        (nearby.chain([middle]))
            .filter(|number| {
                lower.is_none_or(|bound| bound.admits(*number)) && upper.is_none_or(|bound| bound.admits(-number))
            })
            .filter(|number| !self.whole || number.fract() == 0.0)
            .map(|number| if number.fract() == 0.0 { json!(number as i64) } else { json!(number) })
            .collect()
    }
}

/// Each method takes the shapes that the value should meet. The first must be met; the second is met if it can be,
/// so that a witness differs between the schemas by one change alone.
pub(super) struct Builder {
    fuel: usize,
    depth: usize,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self { fuel: FUEL, depth: 0 }
    }

    fn value(&mut self, shapes: &[&Shape<'_>], preferred: Option<&str>) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let value = (1..=shapes.len()).rev().find_map(|count| {
            let shapes = &shapes[..count];
            let suits = |value: &Value| shapes.iter().all(|shape| shape.lists(value));
            let mut listed: Vec<_> =
                shapes.iter().flat_map(|shape| &shape.values).filter(|value| suits(value)).collect();
            listed.sort_by_key(|value| value.as_str() != preferred);
            let mut kinds = shapes[0].kinds.iter().filter(|kind| shapes.iter().all(|shape| shape.kinds.contains(kind)));
            listed
                .first()
                .map(|value| (**value).clone())
                .or_else(|| kinds.find_map(|kind| self.samples(shapes, *kind).into_iter().next()))
        });
        self.depth -= 1;
        value
    }

    /// A few values of one kind.
    pub(super) fn samples(&mut self, shapes: &[&Shape<'_>], kind: Kind) -> Vec<Value> {
        let lengths = Lengths::of(shapes, kind);
        match kind {
            Kind::Null => vec![Value::Null],
            Kind::Boolean => vec![json!(true), json!(false)],
            Kind::Integer | Kind::Fraction => {
                let numbers = Range::of(shapes, kind == Kind::Integer).samples();
                numbers.into_iter().filter(|number| Kind::of(number) == kind).collect()
            }
            Kind::Text => {
                let patterns: Vec<_> = shapes.iter().filter_map(|shape| shape.get("pattern")?.as_str()).collect();
                let found = [1, 2, 3, 0]
                    .map(|least| text::search(&patterns, None, Lengths { least: lengths.least.max(least), ..lengths }));
                found
                    .into_iter()
                    .filter_map(|found| if let Search::Found(text) = found { Some(text.into()) } else { None })
                    .collect()
            }
            Kind::Array | Kind::Object => self.collection(shapes, kind, lengths, None).into_iter().collect(),
        }
    }

    /// An object or array with `value` at `step`, or with nothing there.
    pub(super) fn holding(&mut self, shapes: &[&Shape<'_>], step: Step<'_>, value: Option<Value>) -> Option<Value> {
        let kind = if step == Step::Item { Kind::Array } else { Kind::Object };
        self.collection(shapes, kind, Lengths::of(shapes, kind), Some((step, value)))
    }

    pub(super) fn collection(
        &mut self,
        shapes: &[&Shape<'_>],
        kind: Kind,
        lengths: Lengths,
        given: Option<(Step<'_>, Option<Value>)>,
    ) -> Option<Value> {
        let (step, value) = given.unzip();
        let value = value.flatten();
        // An event's `type` names its payload, which makes a witness read like a real session.
        let named = if let Some(Step::Property(name)) = step { Some(name) } else { None };
        let mut inner = |step| {
            let shapes: Vec<_> = shapes.iter().map(|shape| shape.inner(step)).collect();
            self.value(&shapes.iter().collect::<Vec<_>>(), named)
        };
        if kind == Kind::Array {
            let mut items = Vec::from_iter(value);
            while items.len() < lengths.least {
                items.push(inner(Step::Item)?);
            }
            return Some(items.into());
        }
        let spare_keys = (0..)
            .map(|number| format!("x{number}"))
            .filter(|key| shapes.iter().all(|shape| shape.declares(key).is_none()));
        let spare_keys: Vec<_> = spare_keys.take(1 + lengths.least.min(FUEL)).collect();
        let fixed = named.or(step.map(|_| spare_keys[0].as_str()));
        let mut members: Map<_, _> = fixed.map(String::from).zip(value).into_iter().collect();
        for (index, shape) in shapes.iter().enumerate() {
            for name in shape.required().into_iter().filter(|name| Some(*name) != fixed) {
                if !members.contains_key(name) {
                    match inner(Step::Property(name)) {
                        None if index == 0 => return None,
                        member => members.extend(member.map(|member| (name.into(), member))),
                    }
                }
            }
        }
        for name in shapes[0].properties().chain(spare_keys.iter().map(String::as_str)) {
            if members.len() < lengths.least && Some(name) != fixed && !members.contains_key(name) {
                members.extend(inner(Step::Property(name)).map(|member| (name.into(), member)));
            }
        }
        Some(members.into())
    }
}
