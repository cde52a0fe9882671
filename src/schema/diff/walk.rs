//! Walks two schemas together, gathers each edit once, and proves it.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::example::Builder;
use super::finding::{Finding, Pair};
use super::shape::Shape;
use super::{Change, Diff, Effect, Note, Rule, Side, Witness, objects, scalars};
use crate::schema::table::{Step, impact, path};
use crate::schema::{Impact, Schema};
use crate::text::excerpt;

/// How many paths to one definition are followed, for each impact. Shared definitions can have exponentially many.
const MAX_VISITS: usize = 16;
const MAX_DEPTH: usize = 48;
/// How many candidates are put to the validator for one path and side.
const MAX_TRIES: usize = 8;

type Address = *const Value;

pub(super) fn compare(schemas: [&Schema; 2]) -> Diff {
    let mut walk = Walk {
        schemas,
        trail: Vec::new(),
        steps: Vec::new(),
        visits: HashMap::new(),
        edits: Vec::new(),
        reworded: BTreeSet::new(),
        notes: Vec::new(),
    };
    walk.visit(&schemas.map(|schema| Shape::of(&schema.root, &schema.root)));

    let mut changes: Vec<_> = walk.edits.into_iter().map(Edit::conclude).collect();
    changes.sort_by_cached_key(|change| (!change.needs_review(), change.paths.clone()));
    let mut notes = walk.notes;
    if !walk.reworded.is_empty() {
        notes.push(Note { paths: walk.reworded.into_iter().collect(), message: "The description is reworded.".into() });
    }
    Diff { changes, notes }
}

struct Walk<'a> {
    schemas: [&'a Schema; 2],
    /// The shapes from the root down to the current place, with the `steps` between them.
    trail: Vec<[Shape<'a>; 2]>,
    steps: Vec<Step<'a>>,
    visits: HashMap<([Address; 2], Impact), usize>,
    edits: Vec<Edit<'a>>,
    reworded: BTreeSet<String>,
    notes: Vec<Note>,
}

/// One edit, with all that has been learnt of it along each path.
struct Edit<'a> {
    finding: Finding<'a>,
    paths: BTreeSet<String>,
    profile: Impact,
    sides: [ValidAlone; 2],
}

/// What is valid on one side of an edit and not on the other.
enum ValidAlone {
    Nothing,
    Unproved,
    Shown(Value),
}

impl<'a> Walk<'a> {
    fn visit(&mut self, shapes: &[Shape<'a>; 2]) {
        let here = impact(&self.steps);
        let sources = |shapes: &[Shape<'_>; 2]| shapes.each_ref().map(|shape| std::ptr::from_ref(shape.source));
        let is_cycle = (self.trail.iter().enumerate())
            .any(|(depth, above)| sources(above) == sources(shapes) && impact(&self.steps[..depth]) == here);
        let visits = self.visits.entry((sources(shapes), here)).or_default();
        *visits += 1;
        let descends = !is_cycle && *visits <= MAX_VISITS;

        // What is said of the value itself may stand beside a `$ref`, so it is compared on every visit.
        let pair = shapes.each_ref();
        let (mut findings, mut below) = objects::compare(pair);
        findings.extend(scalars::compare(pair).into_iter().chain(scalars::annotations(pair)).chain(unjudged(pair)));
        if self.steps.len() == MAX_DEPTH
            && !std::mem::take(&mut below).is_empty()
            && pair[0].fingerprint() != pair[1].fingerprint()
        {
            findings.push(unknown(pair, format!("Something changed more than {MAX_DEPTH} levels down.")));
        }
        if pair[0].descriptions.len() == pair[1].descriptions.len() && pair[0].descriptions != pair[1].descriptions {
            self.reworded.insert(path(&self.steps));
        }
        self.trail.push(shapes.clone());
        for finding in findings {
            self.record(finding);
        }
        for step in below.into_iter().filter(|_| descends) {
            self.steps.push(step);
            self.visit(&shapes.each_ref().map(|shape| shape.inner(step)));
            self.steps.pop();
        }
        self.trail.pop();
    }

    fn record(&mut self, mut finding: Finding<'a>) {
        let steps: Vec<_> = self.steps.iter().copied().chain(finding.step).collect();
        if finding.rule == Rule::DefaultChanged && steps == [Step::Property("trace_version")] {
            return self.notes.push(Note { paths: vec![path(&steps)], message: finding.message });
        }
        let candidates = std::mem::take(&mut finding.candidates);
        let key = |finding: &Finding<'a>| (finding.origin, finding.rule, finding.step, finding.message.clone());
        let index = self
            .edits
            .iter()
            .position(|edit| edit.finding.origin == finding.origin && key(&edit.finding) == key(&finding));
        let index = index.unwrap_or_else(|| {
            self.edits.push(Edit {
                finding,
                paths: BTreeSet::new(),
                profile: Impact::Dropped,
                sides: [ValidAlone::Nothing, ValidAlone::Nothing],
            });
            self.edits.len() - 1
        });
        for (side, candidates) in candidates.into_iter().enumerate() {
            if let Some(candidates) = candidates
                && !matches!(self.edits[index].sides[side], ValidAlone::Shown(_))
            {
                let witness = candidates.into_iter().take(MAX_TRIES).find_map(|value| self.witness(side, value));
                self.edits[index].sides[side] = witness.map_or(ValidAlone::Unproved, ValidAlone::Shown);
            }
        }
        let edit = &mut self.edits[index];
        edit.paths.insert(path(&steps));
        edit.profile = edit.profile.max(impact(&steps));
    }

    /// A whole session with `value` at the current place, if the validator finds it valid on that side alone.
    fn witness(&self, side: usize, value: Value) -> Option<Value> {
        let session = self.trail.iter().zip(&self.steps).rev().try_fold(value, |inner, (shapes, step)| {
            Builder::new().holding(&[&shapes[side], &shapes[1 - side]], *step, Some(inner))
        })?;
        let accepts = |side: usize| self.schemas[side].validator.is_valid(&session);
        (accepts(side) && !accepts(1 - side)).then_some(session)
    }
}

impl Edit<'_> {
    fn conclude(self) -> Change {
        let Self { finding: Finding { rule, mut message, .. }, paths, profile, sides } = self;
        let effect = match &sides {
            [ValidAlone::Unproved, _] | [_, ValidAlone::Unproved] => Effect::Unknown,
            [ValidAlone::Shown(_), ValidAlone::Shown(_)] => Effect::Both,
            [ValidAlone::Shown(_), ValidAlone::Nothing] => Effect::Narrows,
            [ValidAlone::Nothing, ValidAlone::Shown(_)] => Effect::Widens,
            [ValidAlone::Nothing, ValidAlone::Nothing] => Effect::None,
        };
        if effect == Effect::Unknown && rule != Rule::UnjudgedKeyword {
            message.push_str(" No witness could be built.");
        }
        let witnesses = (sides.into_iter().zip([Side::Old, Side::New]))
            .filter_map(|(side, valid_under)| match side {
                ValidAlone::Shown(document) if effect != Effect::Unknown => Some(Witness { document, valid_under }),
                _ => None,
            })
            .collect();
        Change { rule, paths: paths.into_iter().collect(), effect, profile, message, witnesses }
    }
}

fn unjudged<'a>(pair: Pair<'_, 'a>) -> Vec<Finding<'a>> {
    let keywords: BTreeSet<_> =
        pair[0].unjudged.symmetric_difference(&pair[1].unjudged).map(|(keyword, _)| *keyword).collect();
    let describe =
        |keyword| format!("Something changed in or beside `{}`, which this comparison cannot judge.", excerpt(keyword));
    keywords.into_iter().map(|keyword| unknown(pair, describe(keyword))).collect()
}

fn unknown<'a>(pair: Pair<'_, 'a>, message: String) -> Finding<'a> {
    Finding::new(Rule::UnjudgedKeyword, message, pair, |_, _| Some(Vec::new()))
}
