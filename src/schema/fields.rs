//! The field table: the fate of every property of a session.

use serde::{Deserialize, Serialize};

/// One row of the field table.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Field {
    /// The property's place in a session, with `*` for any index: `/events/*/actor/id`.
    pub path: String,
    /// Whether an import keeps it.
    pub fate: Fate,
    /// Why.
    pub reason: String,
    /// Overrides the schema's `required`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) presence: Option<Presence>,
    /// The version whose definition serves the versions that have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lent_by: Option<String>,
}

/// What an import does with a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    /// It is read, checked and stored.
    Keep,
    /// It is skipped unread, with all that it holds.
    Drop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Presence {
    Required,
    Optional,
}
