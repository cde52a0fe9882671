//! Gathers each edit once, proves its effect, and words the review.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::advice::advice;
use super::finding::{Finding, Remark};
use super::places::{Location, Places, Root, Route};
use super::properties::{inside, renames};
use super::shape::Shape;
use super::solve::{Failure, Search, Solver};
use super::term::{Id, Terms};
use super::{Change, Diff, Effect, Note, Rule, Side, Witness};
use crate::base::text::excerpt;
use crate::schema::table::{Step, row};
use crate::schema::{Impact, Schema};

/// How many routes are tried for one witness, and how often the search may run out of budget on them.
const MAX_ATTEMPTS: usize = 48;
const MAX_GIVEN_UP: usize = 4;
const VERSION: &str = "trace_version";

pub(super) fn compare(schemas: [&Schema; 2]) -> Diff {
    let terms = Terms::new(schemas.map(|schema| &schema.plain));
    let own = schemas.map(|schema| &schema.plain.root);
    let is_session =
        [0, 1].iter().any(|side| Shape::of(&terms, *side, vec![own[*side]]).declared().contains_key(VERSION));
    let mut diff = Diff { changes: Vec::new(), notes: Vec::new(), is_of_trace: is_session };
    if schemas[0].root == schemas[1].root {
        return diff;
    }
    let mut roots = vec![Root { name: "", schemas: own, is_session }];
    pair_definitions(schemas, &mut roots, &mut diff.changes);
    let places = Places::new(&terms, roots);
    let mut walk =
        Walk { schemas, terms: &terms, places: &places, solver: Solver::new(&terms), masked: <_>::default() };
    let (versions, changes) = walk.changes();
    diff.changes.extend(changes);
    for change in &mut diff.changes {
        change.advice = change.advice.take().or_else(|| advice(change, None, is_session));
    }
    diff.changes.sort_by_cached_key(|change| (!change.needs_review(), change.paths.first().cloned()));
    diff.notes = versions.into_iter().chain(walk.notes(is_session)).collect();
    diff
}

/// Makes a root of each definition that neither file's own root reaches, or a change if it has no counterpart.
fn pair_definitions<'a>(schemas: [&'a Schema; 2], roots: &mut Vec<Root<'a>>, changes: &mut Vec<Change>) {
    let names: BTreeSet<_> = schemas.iter().flat_map(|schema| schema.plain.definitions.keys()).collect();
    for name in names {
        let sides = schemas.map(|schema| schema.plain.definitions.get(name));
        if sides.iter().flatten().any(|definition| definition.is_reached) {
            continue;
        }
        let mut report =
            |rule, effect, message: &str| changes.push(Change::new(rule, vec![name.clone()], effect, message));
        match (sides, schemas.iter().find_map(|schema| schema.unread_definitions())) {
            ([None, _], _) => report(Rule::DefinitionAdded, Effect::None, "This definition is new."),
            ([_, None], _) => report(Rule::DefinitionRemoved, Effect::None, "This definition is gone."),
            ([Some(old), Some(new)], None) => {
                let schemas = [schemas[0].plain.target(&old.reference), schemas[1].plain.target(&new.reference)];
                roots.push(Root { name, schemas, is_session: false });
            }
            ([Some(old), Some(new)], Some(problem)) => {
                if schemas[0].root.pointer(&old.pointer) != schemas[1].root.pointer(&new.pointer) {
                    let message = format!("It was edited, but the unused definitions cannot be read: {problem}.");
                    report(Rule::UnjudgedKeyword, Effect::Unknown, &message);
                }
            }
        }
    }
}

struct Walk<'s, 'a> {
    schemas: [&'a Schema; 2],
    terms: &'a Terms<'a>,
    places: &'s Places<'a>,
    solver: Solver<'a>,
    /// For each side, the roots under which some edit has no effect by the routes that were tried, and has others.
    masked: [BTreeSet<usize>; 2],
}

/// One edit, with all that has been learnt of it along each route.
struct Edit<'s, 'a> {
    finding: &'s Finding<'a>,
    location: Location<'a>,
    /// For each side, a document that it accepts and that the other side's edited part refuses.
    valid_alone: [Search<Witness>; 2],
}

impl<'s, 'a> Walk<'s, 'a> {
    /// The notes on the default of `trace_version`, and the changes.
    fn changes(&mut self) -> (Vec<Note>, Vec<Change>) {
        let places = self.places;
        let edits = places.gather(|place| &place.findings, |finding| &finding.label).into_iter().map(|group| Edit {
            finding: group[0].1,
            location: places.locate(&group, group[0].1.label.step),
            valid_alone: [0, 1].map(|side| self.search(side, &group)),
        });
        let (versions, edits): (Vec<_>, Vec<_>) = edits.partition(|edit| {
            edit.finding.label.rule == Rule::DefaultChanged && edit.location.paths == [format!("/{VERSION}")]
        });
        let findings: Vec<_> = edits.iter().map(|edit| (edit.location.route.place, edit.finding)).collect();
        let renamed = renames(self.terms, &findings);
        let concluded =
            edits.iter().zip(renamed).map(|(edit, other)| self.conclude(edit, other.map(|index| &edits[index])));
        let mut changes: Vec<_> = concluded.flatten().collect();
        // The same edit in two alternatives is one to a reader.
        let mut seen = HashSet::new();
        changes.retain(|change| seen.insert((change.paths.clone(), change.message.clone(), change.effect)));
        changes.extend(self.check_skipped_routes(&edits));
        let versions = versions.into_iter().map(|edit| Note::new(edit.location.paths, &edit.finding.label.message));
        (versions.collect(), changes)
    }

    fn search(&mut self, side: usize, group: &[(Route<'a>, &Finding<'a>)]) -> Search<Witness> {
        let (mut masked, mut given_up, mut attempts, mut is_complete) = (Vec::new(), 0, 0, true);
        for (route, Finding { demands, .. }) in
            group.iter().filter(|(_, finding)| finding.demands[0] != finding.demands[1])
        {
            let (terms, place, demand) = (self.terms, &self.places.all[route.place], demands[1 - side]);
            if self.solver.ask(terms.all([place.wholes[side], !demand])) == Err(Failure::Impossible) {
                continue;
            }
            let everywhere = self.places.ways(*route).fold(demand, |inner, way| way.each(terms, side, inner));
            match self.witness(side, route.root, everywhere) {
                Ok(witness) => return Ok(witness),
                Err(Failure::Impossible) => masked.push(route.root),
                Err(Failure::GaveUp) => given_up += 1,
            }
            attempts += 1;
            is_complete &= place.unfollowed() == Some(0) && attempts < MAX_ATTEMPTS;
            if attempts == MAX_ATTEMPTS || given_up == MAX_GIVEN_UP {
                break;
            }
        }
        self.masked[side].extend(masked.into_iter().filter(|_| !is_complete));
        Err(if given_up == 0 { Failure::Impossible } else { Failure::GaveUp })
    }

    /// A whole document that a root of `side` accepts, and that fails the other side's demand.
    fn witness(&mut self, side: usize, root: usize, demand: Id) -> Search<Witness> {
        let (terms, Root { name, schemas, .. }) = (self.terms, &self.places.roots[root]);
        let document: Value = self.solver.ask(terms.all([terms.schema(side, schemas[side]), !demand]))?;
        let definition = Some(*name).filter(|name| !name.is_empty());
        if self.schemas.map(|schema| schema.accepts(definition, &document)) != [0, 1].map(|judge| judge == side) {
            return Err(Failure::GaveUp);
        }
        Ok(Witness { document, valid_under: [Side::Old, Side::New][side], definition: definition.map(String::from) })
    }

    /// An edit that has no effect by the routes that were tried may have one by another.
    fn check_skipped_routes(&mut self, edits: &[Edit<'_, '_>]) -> Option<Change> {
        let is_denied =
            |side: &usize| edits.iter().all(|edit| matches!(edit.valid_alone[*side], Err(Failure::Impossible)));
        let open = [0, 1]
            .into_iter()
            .filter(is_denied)
            .flat_map(|side| self.masked[side].iter().map(move |root| (side, *root)));
        let (_, root) = open.collect::<Vec<_>>().into_iter().find(|&(side, root)| {
            let demand = self.places.all[root].wholes[1 - side];
            !matches!(self.witness(side, root, demand), Err(Failure::Impossible))
        })?;
        let (root, message) =
            (&self.places.roots[root], "A changed definition may have an effect by a path that was not followed.");
        let change = Change::new(Rule::UnjudgedKeyword, vec![root.path(&[])], Effect::Unknown, message);
        Some(Change { profile: root.impact(&[]), ..change })
    }

    /// `None` if it is only another spelling. `renamed` is the other half of a probable rename.
    fn conclude(&self, edit: &Edit<'s, 'a>, renamed: Option<&Edit<'s, 'a>>) -> Option<Change> {
        let Edit { finding, location, valid_alone } = edit;
        let (rule, mut sentences) = (finding.label.rule, vec![finding.label.message.clone()]);
        let matters_anyway = [Rule::PropertyAdded, Rule::PropertyRemoved, Rule::DefaultChanged, Rule::FormatChanged];
        let effect = match valid_alone {
            [Err(Failure::Impossible), Err(Failure::Impossible)] => {
                matters_anyway.contains(&rule).then_some(Effect::None)?
            }
            _ if rule == Rule::UnjudgedKeyword => Effect::Unknown,
            [Err(Failure::GaveUp), _] | [_, Err(Failure::GaveUp)] => {
                sentences.push("A witness could be neither built nor ruled out.".into());
                Effect::Unknown
            }
            [Ok(_), Ok(_)] => Effect::Both,
            [Ok(_), Err(_)] => Effect::Narrows,
            [Err(_), Ok(_)] => Effect::Widens,
        };
        let root = &self.places.roots[location.route.root];
        let is_added = rule == Rule::PropertyAdded;
        if let Some(Step::Property(name)) = renamed.and_then(|other| other.finding.label.step) {
            sentences.push(format!(
                "It was probably renamed {} \"{}\".",
                if is_added { "from" } else { "to" },
                excerpt(name)
            ));
        }
        // A new name has no row yet, so it is the old name's that counts.
        let known = renamed.filter(|_| is_added).map_or(location, |old| &old.location);
        let field = row(&known.steps).filter(|_| root.is_session);
        if let Some(field) =
            field.filter(|_| known.profile == Impact::Kept && (renamed.is_some() || rule == Rule::PropertyRemoved))
        {
            sentences.push(format!("An import keeps {} for this reason: {}", field.path, field.reason));
        }
        let mut change = Change {
            more_paths: location.more_paths,
            profile: location.profile,
            renamed: renamed.map(|other| root.path(&other.location.steps)),
            witnesses: valid_alone.iter().flatten().filter(|_| effect != Effect::Unknown).cloned().collect(),
            ..Change::new(rule, location.paths.clone(), effect, &sentences.join(" "))
        };
        if is_added {
            (change.inside, change.has_more_inside) = inside(self.terms, root, &location.steps, &finding.property);
        }
        change.advice = advice(&change, field, self.places.roots[0].is_session);
        Some(change)
    }

    fn notes(&self, is_of_trace: bool) -> Vec<Note> {
        let lacking = self.schemas.map(|schema| !schema.plain.has_descriptions);
        let mut notes = Vec::new();
        for group in self.places.gather(|place| &place.remarks, |remark| remark) {
            let Location { paths, more_paths, profile, steps, .. } = self.places.locate(&group, None);
            let note = |message: &str| Note { more_paths, ..Note::new(paths, message) };
            notes.push(match group[0].1.clone() {
                Remark::Description(_) if lacking.contains(&true) => continue,
                Remark::Description([old, new]) => {
                    let needs_review = profile == Impact::Kept && !steps.is_empty() && new.is_some();
                    let how = if old.is_none() {
                        "new"
                    } else if new.is_none() {
                        "gone"
                    } else {
                        "reworded"
                    };
                    let advice =
                        " An import keeps this field: check that it cannot now quote a prompt or a tool's output.";
                    let message = format!("The description is {how}.{}", if needs_review { advice } else { "" });
                    Note { needs_review, old, new, ..note(&message) }
                }
                Remark::Ignored(keyword) => note(&format!(
                    "The keyword \"{}\" changed, which has no effect on validation there.",
                    excerpt(&keyword)
                )),
            });
        }
        notes.sort_by_cached_key(|note| (!note.needs_review, note.paths.first().cloned()));
        let which = match lacking {
            [true, false] => "the old schema has none",
            [false, true] => "the new schema has none",
            [true, true] if is_of_trace => "neither schema has any",
            _ => return notes,
        };
        let message = format!("Descriptions were not compared, as {which}. In place of a shape, pass upstream's file.");
        notes.insert(0, Note::new(Vec::new(), &message));
        notes
    }
}
