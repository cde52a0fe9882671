//! Differences in what an object or an array holds.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Rule;
use super::example::Builder;
use super::finding::{Candidates, Finding, Pair};
use super::kind::Kind;
use super::scalars::{self, describe};
use super::shape::Shape;
use crate::schema::table::Step;

/// The findings at this place, and the steps to what both sides describe, which is compared in its turn.
pub(super) fn compare<'a>(pair: Pair<'_, 'a>) -> (Vec<Finding<'a>>, Vec<Step<'a>>) {
    let (mut findings, mut shared) = (Vec::new(), Vec::new());
    let both_allow = |kind| pair.iter().all(|shape| shape.touched().contains(&kind));
    if both_allow(Kind::Object) {
        let names: BTreeSet<_> = pair.iter().flat_map(|shape| shape.properties().chain(shape.required())).collect();
        for name in names {
            let declared = pair.map(|shape| shape.declares(name));
            if declared[0].is_some() == declared[1].is_some() {
                findings.extend(requirement(pair, name));
                shared.extend(declared[0].map(|_| Step::Property(name)));
            } else {
                findings.push(declaration(pair, name));
            }
        }
    }
    for (kind, step, keyword) in
        [(Kind::Object, Step::OtherProperty, "additionalProperties"), (Kind::Array, Step::Item, "items")]
    {
        if both_allow(kind) && pair.iter().any(|shape| shape.get(keyword).is_some()) {
            let [old, new] = pair.map(|shape| shape.inner(step));
            let extremes = [&old, &new].map(|shape| (shape.accepts_anything(), shape.touched().is_empty()));
            if extremes[0] != extremes[1] {
                findings.push(contents(pair, step, [&old, &new]).under(pair, keyword));
            } else if pair.iter().all(|shape| shape.get(keyword).is_some()) {
                shared.push(step);
            }
        }
    }
    (findings, shared)
}

fn requirement<'a>(pair: Pair<'_, 'a>, name: &'a str) -> Option<Finding<'a>> {
    let (rule, message) = match pair.map(|shape| shape.required().contains(name)) {
        [false, true] => (Rule::RequiredAdded, "It is now required."),
        [true, false] => (Rule::RequiredRemoved, "It is no longer required."),
        _ => return None,
    };
    let finding = Finding::new(rule, message.into(), pair, |own, other| without(own, other, name));
    Some(finding.under(pair, "required").at(Step::Property(name)))
}

/// A property that only one side declares is one change, whatever it holds and whether or not it is required.
fn declaration<'a>(pair: Pair<'_, 'a>, name: &'a str) -> Finding<'a> {
    let step = Step::Property(name);
    let (rule, declarer, undeclared) = match pair {
        [old, new] if new.declares(name).is_some() => (Rule::PropertyAdded, new, old),
        [old, new] => (Rule::PropertyRemoved, old, new),
    };
    let presence = if declarer.required().contains(name) { "required" } else { "optional" };
    let what = format!("{presence} property ({})", describe(&declarer.inner(step)));
    let otherwise = match undeclared.inner(step) {
        rest if rest.accepts_anything() => "could hold anything",
        rest if rest.touched().is_empty() => "was refused",
        _ => "fell under the rule for other keys",
    };
    let message = match rule {
        Rule::PropertyAdded => format!("A new {what}. Before, this key {otherwise}."),
        _ => format!("This {what} is no longer declared."),
    };
    let only = |own: &Shape<'a>, other: &Shape<'a>| match (without(own, other, name), holding(own, other, step)) {
        (None, None) => None,
        (absent, present) => Some(absent.into_iter().chain(present).flatten().collect()),
    };
    Finding::new(rule, message, pair, only).under(pair, "properties").at(step)
}

/// One side allows anything there, or nothing.
fn contents<'a>(pair: Pair<'_, 'a>, step: Step<'a>, [old, new]: Pair<'_, 'a>) -> Finding<'a> {
    let finding = |rule, message| Finding::new(rule, message, pair, |own, other| holding(own, other, step));
    let retyped = |subject| match (describe(old), describe(new)) {
        (old, new) if old == new => format!("{subject} gained or lost a schema."),
        (old, new) => format!("{subject} could be {old}, and can now be {new}."),
    };
    match step {
        Step::Item => finding(Rule::ItemsChanged, retyped("An item")).at(step),
        _ if new.touched().is_empty() => finding(Rule::ObjectClosed, "Undeclared keys are now refused.".into()),
        _ if old.touched().is_empty() => finding(Rule::ObjectOpened, "Undeclared keys are now allowed.".into()),
        _ => finding(Rule::MapValuesChanged, retyped("The value of an undeclared key")).at(step),
    }
}

/// An object that lacks `name`, if only `other` requires it.
fn without<'a>(own: &Shape<'a>, other: &Shape<'a>, name: &str) -> Candidates {
    (other.required().contains(name) && !own.required().contains(name))
        .then(|| Builder::new().holding(&[own, other], Step::Property(name), None).into_iter().collect())
}

/// Containers that hold, at `step`, a value that only `own` allows there.
fn holding<'a>(own: &Shape<'a>, other: &Shape<'a>, step: Step<'_>) -> Candidates {
    let (allowed, refusing) = (own.inner(step), other.inner(step));
    if allowed.touched().is_empty() || refusing.accepts_anything() || allowed.fingerprint() == refusing.fingerprint() {
        return None;
    }
    let differences = scalars::compare([&allowed, &refusing]).into_iter();
    let values: Vec<Value> =
        differences.flat_map(|Finding { candidates: [own, _], .. }| own.unwrap_or_default()).collect();
    Some(values.into_iter().filter_map(|value| Builder::new().holding(&[own, other], step, Some(value))).collect())
}
