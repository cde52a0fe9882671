//! The field table at run time, and what it says of a place in a session.

use std::sync::LazyLock;

use serde::Serialize;

use super::{Fate, Field};
use crate::base::text::{display_as_serialized, pointer_step};

/// The field table. What a dropped property holds is dropped with it, and has no row of its own.
#[must_use]
pub fn fields() -> &'static [Field] {
    static TABLE: LazyLock<Vec<Field>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../schemas/fields.json")).expect("the build has read the table")
    });
    &TABLE
}

/// What the profile does with a place in a session, from the least consequential to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Impact {
    /// It, or something that holds it, is dropped.
    Dropped,
    /// The field table has no row for it.
    Unclassified,
    /// It is read and stored.
    Kept,
}

display_as_serialized!(Impact);

/// One step from a value to a value that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    Property(&'a str),
    /// The value of any key that `properties` does not name.
    OtherProperty,
    Item,
}

pub(super) fn path(steps: &[Step<'_>]) -> String {
    let names = steps.iter().map(|step| if let Step::Property(name) = step { pointer_step(name) } else { "*".into() });
    names.flat_map(|name| ["/".into(), name]).collect()
}

/// The row of the last property among the steps.
pub(super) fn row(steps: &[Step<'_>]) -> Option<&'static Field> {
    let path = path(&steps[..=steps.iter().rposition(|step| matches!(step, Step::Property(_)))?]);
    fields().iter().find(|field| field.path == path)
}

pub(super) fn impact(steps: &[Step<'_>]) -> Impact {
    for end in (0..steps.len()).filter(|index| matches!(steps[*index], Step::Property(_))) {
        match row(&steps[..=end]).map(|field| field.fate) {
            Some(Fate::Keep) => {}
            Some(Fate::Drop) => return Impact::Dropped,
            None => return Impact::Unclassified,
        }
    }
    Impact::Kept
}
