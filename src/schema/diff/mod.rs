//! Compares two schemas by what they accept, and proves each difference with a document.
//!
//! `shape` reads a subschema whatever its spelling, `places` pairs the two sides' shapes, and `keywords`, `contents`
//! and `alternatives` name the differences of one pair. None of these judges an effect. For that, `compile` turns
//! schemas into the logic of `term`, and `walk` has `solve` find a document that one side alone accepts, or prove that
//! there is none.

mod advice;
mod alternatives;
mod compile;
mod contents;
mod evaluate;
mod finding;
mod keywords;
mod kind;
mod markdown;
mod places;
mod properties;
mod shape;
mod solve;
mod term;
mod walk;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Impact, Schema};
use crate::base::text::{display_as_serialized, listed};

/// What changed between two schemas, and what that does to an import.
#[must_use]
pub fn diff(old: &Schema, new: &Schema) -> Diff {
    walk::compare([old, new])
}

/// The differences between two schemas.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diff {
    /// The changes, those that need review first.
    pub changes: Vec<Change>,
    /// Differences that leave the same documents valid.
    pub notes: Vec<Note>,
    /// Whether the schemas are TRACE's: the root of either declares `trace_version`.
    pub is_of_trace: bool,
}

/// One edit to a schema.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What kind of edit it is.
    pub rule: Rule,
    /// The 16 shortest places in a document that it touches, with `*` for any index or name.
    pub paths: Vec<String>,
    /// How many more places it touches. `None` if recursion makes them endless.
    pub more_paths: Option<u64>,
    /// What it does to the set of valid documents.
    pub effect: Effect,
    /// What the profile does with those places.
    pub profile: Impact,
    /// The edit, in words.
    pub message: String,
    /// What an import will do, and what its maintainer must.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The path of the property that this one was probably renamed to, or from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed: Option<String>,
    /// The properties within a new property.
    pub inside: Vec<Inside>,
    /// Whether a limit left some of those out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_inside: bool,
    /// One document for each direction of the effect.
    pub witnesses: Vec<Witness>,
}

/// A property within a new one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Inside {
    /// Its place in a document.
    pub path: String,
    /// What the profile does with it.
    pub profile: Impact,
    /// Its path from the new property on.
    #[serde(skip)]
    name: String,
}

/// A difference that leaves the same documents valid.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The 16 shortest places in a document that it concerns.
    pub paths: Vec<String>,
    /// How many more places it concerns. `None` if recursion makes them endless.
    pub more_paths: Option<u64>,
    /// The difference, in words.
    pub message: String,
    /// Whether it gives a kept field a new description, which a person has to read.
    pub needs_review: bool,
    /// The description that is gone or was reworded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<String>,
    /// The description that has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<String>,
}

/// A document that one schema accepts and the other refuses, as the validator confirmed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The document.
    pub document: Value,
    /// The schema that accepts it.
    pub valid_under: Side,
    /// The definition that it is judged against, as `#/$defs/NAME`, if that is not the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
}

/// One of the two schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The first.
    Old,
    /// The second.
    New,
}

/// What a change does to the set of valid documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Some document is newly invalid.
    Narrows,
    /// Some document is newly valid.
    Widens,
    /// It narrows and widens.
    Both,
    /// The same documents are valid.
    None,
    /// It could not be judged, or not be proved.
    Unknown,
}

/// The stable id of a kind of change. In JSON it is written in `kebab-case`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    /// Other JSON types are allowed.
    TypeChanged,
    /// `null` became allowed or refused.
    NullabilityChanged,
    /// An `enum` or `const` came, went or changed.
    EnumChanged,
    /// A property became required.
    RequiredAdded,
    /// A property became optional.
    RequiredRemoved,
    /// A property is newly declared.
    PropertyAdded,
    /// A property is no longer declared.
    PropertyRemoved,
    /// Undeclared keys became refused.
    ObjectClosed,
    /// Undeclared keys became allowed.
    ObjectOpened,
    /// The values of undeclared keys gained or lost a schema.
    MapValuesChanged,
    /// An array's items gained or lost a schema.
    ItemsChanged,
    /// A number's bound changed.
    RangeChanged,
    /// A bound on the length of a text, array or object changed.
    LengthChanged,
    /// A `pattern` came, went or changed.
    PatternChanged,
    /// A `format` came, went or changed.
    FormatChanged,
    /// A `default` came, went or changed.
    DefaultChanged,
    /// Something changed under a keyword that is not understood.
    UnjudgedKeyword,
    /// The alternatives of an `anyOf` or `oneOf` changed.
    AlternativesChanged,
    /// The items of an array that has a schema for each position changed.
    TupleChanged,
    /// An array's items became, or ceased to be, required to differ.
    UniquenessChanged,
    /// A `multipleOf` came, went or changed.
    MultipleChanged,
    /// What an array must contain, or how often, changed.
    ContainsChanged,
    /// An `if`, `then` or `else` came, went or changed.
    ConditionChanged,
    /// A `not` came, went or changed.
    NegationChanged,
    /// What the presence of a property requires changed.
    DependenciesChanged,
    /// The names that keys may have changed.
    PropertyNamesChanged,
    /// A pattern of `patternProperties` came, went or changed, or its values gained or lost a schema.
    PatternPropertiesChanged,
    /// What `unevaluatedProperties` or `unevaluatedItems` allows, or applies to, changed.
    UnevaluatedChanged,
    /// A definition that the root does not use is new.
    DefinitionAdded,
    /// A definition that the root did not use is gone.
    DefinitionRemoved,
}

impl Diff {
    /// Whether a person has to look at any of the changes or notes.
    #[must_use]
    pub fn needs_review(&self) -> bool {
        self.changes.iter().any(Change::needs_review) || self.notes.iter().any(|note| note.needs_review)
    }

    /// The conclusion, in a sentence or two.
    #[must_use]
    pub fn verdict(&self) -> String {
        let changes = match (self.changes.len(), self.changes.iter().filter(|change| change.needs_review()).count()) {
            (0, _) => format!("No changes: the two schemas accept the same {}s.", self.noun()),
            (1, 0) => "1 change, to a dropped field: imports are unaffected.".into(),
            (all, 0) => format!("{all} changes, all to dropped fields: imports are unaffected."),
            (1, _) => "1 change, which needs review.".into(),
            (all, 1) => format!("{all} changes, of which 1 needs review."),
            (all, open) if all == open => format!("{all} changes, which need review."),
            (all, open) => format!("{all} changes, of which {open} need review."),
        };
        match self.notes.iter().filter(|note| note.needs_review).count() {
            0 => changes,
            1 => format!("{changes} 1 description of a kept field needs review."),
            open => format!("{changes} {open} descriptions of kept fields need review."),
        }
    }

    fn noun(&self) -> &'static str {
        if self.is_of_trace { "session" } else { "document" }
    }

    /// Paths for a reader, each as `show` writes it, and how many are left out.
    pub(crate) fn places(&self, paths: &[String], more: Option<u64>, show: impl Fn(&str) -> String) -> String {
        let shown =
            listed(paths.iter().map(|path| if path.is_empty() { format!("the {}", self.noun()) } else { show(path) }));
        match more {
            Some(0) => shown,
            Some(more) => format!("{shown} and {more} more"),
            None => format!("{shown} and endlessly more, by recursion"),
        }
    }

    /// The properties inside a new one for a reader, each as `show` writes it, under a label for each profile.
    pub(crate) fn inside(&self, change: &Change, show: impl Fn(&str) -> String) -> Vec<[String; 2]> {
        let mut rows = Vec::new();
        for profile in [Impact::Unclassified, Impact::Kept, Impact::Dropped] {
            let names =
                listed(change.inside.iter().filter(|inner| inner.profile == profile).map(|inner| show(&inner.name)));
            let label = if self.is_of_trace { format!("{profile} inside") } else { "inside".into() };
            rows.extend((!names.is_empty()).then_some([label, names]));
        }
        rows.extend(change.has_more_inside.then(|| ["not listed".into(), "more properties inside it".into()]));
        rows
    }

    /// "A session that only the old schema accepts", or the like.
    pub(crate) fn caption(&self, Witness { valid_under, definition, .. }: &Witness) -> String {
        match definition {
            Some(definition) => format!("A value that only the {valid_under} {definition} accepts"),
            None => format!("A {} that only the {valid_under} schema accepts", self.noun()),
        }
    }
}

impl Change {
    fn new(rule: Rule, paths: Vec<String>, effect: Effect, message: &str) -> Self {
        Self {
            rule,
            paths,
            more_paths: Some(0),
            effect,
            profile: Impact::Unclassified,
            message: message.into(),
            advice: None,
            renamed: None,
            inside: Vec::new(),
            has_more_inside: false,
            witnesses: Vec::new(),
        }
    }

    /// False only for a change that is understood and that touches nothing but dropped fields.
    #[must_use]
    pub fn needs_review(&self) -> bool {
        self.effect == Effect::Unknown || self.profile != Impact::Dropped
    }

    fn is_in_definition(&self) -> bool {
        self.paths.iter().all(|path| path.starts_with('#'))
    }
}

impl Note {
    fn new(paths: Vec<String>, message: &str) -> Self {
        Self { paths, more_paths: Some(0), message: message.into(), needs_review: false, old: None, new: None }
    }

    /// Each text of a description, with the side that has it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = (Side, &str)> {
        [(Side::Old, &self.old), (Side::New, &self.new)]
            .into_iter()
            .filter_map(|(side, text)| Some((side, text.as_deref()?)))
    }
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Diff", 3)?;
        object.serialize_field("ok", &!self.needs_review())?;
        object.serialize_field("changes", &self.changes)?;
        object.serialize_field("notes", &self.notes)?;
        object.end()
    }
}

display_as_serialized!(Effect, Rule, Side);
