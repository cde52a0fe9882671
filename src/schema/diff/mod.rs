//! Compares two schemas by what they accept, and proves each difference with a session.
//!
//! `shape` reads a subschema whatever its spelling, `walk` pairs the two sides' shapes place by place, and `keywords`
//! and `contents` name the differences of one pair. None of these judges an effect. For that, `compile` turns schemas
//! into the logic of `term`, and `solve` finds a session that one side alone accepts, or proves that there is none.

mod compile;
mod contents;
mod evaluate;
mod finding;
mod keywords;
mod kind;
mod markdown;
mod shape;
mod solve;
mod term;
mod walk;

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{Impact, Schema};
use crate::base::text::display_as_serialized;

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
    /// Differences that change nothing about a session.
    pub notes: Vec<Note>,
}

/// One edit to a schema.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// What kind of edit it is.
    pub rule: Rule,
    /// The places in a session that it touches, with `*` for any index or name.
    pub paths: Vec<String>,
    /// What it does to the set of valid sessions.
    pub effect: Effect,
    /// What the profile does with those places.
    pub profile: Impact,
    /// The edit, in words.
    pub message: String,
    /// One session for each direction of the effect.
    pub witnesses: Vec<Witness>,
}

/// A difference that needs no review.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The places in a session that it concerns.
    pub paths: Vec<String>,
    /// The difference, in words.
    pub message: String,
}

/// A session that one schema accepts and the other refuses, as the validator confirmed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The session.
    pub document: Value,
    /// The schema that accepts it.
    pub valid_under: Side,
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

/// What a change does to the set of valid sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Some session is newly invalid.
    Narrows,
    /// Some session is newly valid.
    Widens,
    /// It narrows and widens.
    Both,
    /// The same sessions are valid.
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
    /// The values of undeclared keys changed, in an object that has `patternProperties`.
    PatternPropertiesChanged,
    /// What `unevaluatedProperties` or `unevaluatedItems` allows, or applies to, changed.
    UnevaluatedChanged,
}

impl Diff {
    /// Whether a person has to look at any of the changes.
    #[must_use]
    pub fn needs_review(&self) -> bool {
        self.changes.iter().any(Change::needs_review)
    }

    /// The conclusion, in one sentence.
    #[must_use]
    pub fn verdict(&self) -> String {
        match (self.changes.len(), self.changes.iter().filter(|change| change.needs_review()).count()) {
            (0, _) => "No changes: the two schemas accept the same sessions.".into(),
            (1, 0) => "1 change, to a dropped field: imports are unaffected.".into(),
            (all, 0) => format!("{all} changes, all to dropped fields: imports are unaffected."),
            (1, _) => "1 change, which needs review.".into(),
            (all, 1) => format!("{all} changes, of which 1 needs review."),
            (all, open) => format!("{all} changes, of which {open} need review."),
        }
    }
}

impl Change {
    /// False only for a change that is understood and that touches nothing but dropped fields.
    #[must_use]
    pub fn needs_review(&self) -> bool {
        self.effect == Effect::Unknown || self.profile != Impact::Dropped
    }

    /// What the change means for this importer, and what to do about it.
    #[must_use]
    pub fn advice(&self) -> &'static str {
        match (self.profile, self.effect) {
            (Impact::Unclassified, _) => {
                "The field table has no fate for this, and the build fails until it does. Drop it unless it is \
                 needed as evidence and cannot quote a prompt or a tool's output."
            }
            (_, Effect::Unknown) => "Its effect is not proved: compare this part of the two schemas by eye.",
            (Impact::Dropped, _) => "An import drops this unread, so there is nothing to do.",
            (Impact::Kept, _) if self.rule == Rule::DefaultChanged => {
                "An import keeps this field, and takes its absence to be the same as its default."
            }
            (Impact::Kept, Effect::None) => "An import keeps this field: check that it still means the same.",
            (Impact::Kept, _) => {
                "An import keeps this field: check the profile's rules and the generated types against it."
            }
        }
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
