//! The states of a claim.

use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::base::problem::{Code, Problem, Result};
use crate::base::text::display_as_serialized;

/// Where a claim stands. It is `Erased` or `Withdrawn` if it can be, and otherwise the first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClaimState {
    /// Another claim has taken its place.
    Superseded,
    /// Its expiry has passed.
    Expired,
    /// A reviewer rejected it.
    Rejected,
    /// A reviewer asked for changes.
    NeedsRevision,
    /// It was never admitted, and a check fails.
    Blocked,
    /// Every check holds, and it awaits its first review.
    NeedsReview,
    /// It was admitted, but under another policy, or a check fails now, or another version keeps it out.
    Unresolved,
    /// It is in governed context.
    Admitted,
    /// Its text has been erased.
    Erased,
    /// It had been admitted, and a reviewer took it back.
    Withdrawn,
}

display_as_serialized!(ClaimState);

impl ClaimState {
    /// Every state, those that a person looks for most first.
    pub const ALL: &[Self] = &[
        Self::Admitted,
        Self::NeedsReview,
        Self::Unresolved,
        Self::Blocked,
        Self::NeedsRevision,
        Self::Rejected,
        Self::Withdrawn,
        Self::Superseded,
        Self::Expired,
        Self::Erased,
    ];

    pub(super) fn without_its_code(self) -> Self {
        match self {
            Self::Admitted => Self::Unresolved,
            Self::NeedsReview => Self::Blocked,
            state => state,
        }
    }

    /// Whether the next step is a reviewer's.
    pub(crate) fn is_waiting(self) -> bool {
        [Self::NeedsReview, Self::Unresolved].contains(&self)
    }

    pub(crate) fn awaits_decision(self) -> bool {
        self.is_waiting() || self == Self::Blocked
    }

    /// Whether no review can admit the claim any more.
    #[must_use]
    pub fn has_ended(self) -> bool {
        ![Self::Admitted, Self::NeedsReview, Self::Unresolved, Self::Blocked].contains(&self)
    }
}

impl FromStr for ClaimState {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        Self::deserialize(name.into_deserializer())
            .map_err(|error: serde::de::value::Error| Problem::new(Code::InvalidValue, error.to_string()))
    }
}
