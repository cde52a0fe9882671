//! A value of any of TRACE's enums, in any version.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::problem::{Code, Problem, Result};
use crate::base::text::display_as_serialized;
use crate::schema::pins;

const MAX_TERM_BYTES: usize = 63;

/// A value from one of TRACE's fixed lists, such as the status `timeout` or the actor type `human`.
///
/// A later version of TRACE may add to any list, so this is a name and not an enum. Compare it with a `&str`, or match
/// on [`Term::as_str`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term {
    // Held in place, so that a term is `Copy` and reading one allocates nothing.
    bytes: [u8; MAX_TERM_BYTES],
    length: u8,
}

impl Term {
    /// `None` unless `name` is at most 63 printable ASCII characters.
    #[expect(clippy::cast_possible_truncation, reason = "the length is checked first")]
    pub(crate) const fn new(name: &str) -> Option<Self> {
        if name.len() > MAX_TERM_BYTES {
            return None;
        }
        let (mut bytes, mut index) = ([0; MAX_TERM_BYTES], 0);
        while index < name.len() {
            bytes[index] = name.as_bytes()[index];
            if !matches!(bytes[index], b' '..=b'~') {
                return None;
            }
            index += 1;
        }
        Some(Self { bytes, length: name.len() as u8 })
    }

    /// For the generated code, which calls it at compile time with each value of an enum.
    pub(crate) const fn listed(name: &str) -> Self {
        Self::new(name).expect("a record holds only enum values of at most 63 printable ASCII characters")
    }

    /// The name, as TRACE spells it.
    #[must_use]
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }
}

impl PartialEq<&str> for Term {
    fn eq(&self, name: &&str) -> bool {
        self.as_str() == *name
    }
}

impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Term {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Term {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Name;

        impl Visitor<'_> for Name {
            type Value = Term;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a term")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Term, E> {
                Term::new(name).ok_or_else(|| E::custom("not a term"))
            }
        }
        deserializer.deserialize_str(Name)
    }
}

impl JsonSchema for Term {
    fn schema_name() -> Cow<'static, str> {
        "Term".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "One of the values that the record's version of TRACE lists for this field.",
            "type": "string",
            "maxLength": MAX_TERM_BYTES,
            "pattern": "^[ -~]*$",
        })
    }
}

display_as_serialized!(Term);

pub(super) const DISPOSITION_PATH: &str = "/events/*/decision/disposition";

/// A TRACE event type, parsed from and shown as its name: `tool_call`, `decision` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(transparent)]
pub struct EventType(pub(crate) EventKind);

impl FromStr for EventType {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        name.parse().map(Self)
    }
}

/// The event types that a record can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "EventType")]
pub(crate) enum EventKind {
    /// A note.
    Annotation,
    /// Something that was made.
    Contribution,
    /// A choice, proposed or settled.
    Decision,
    /// A changed setting.
    StateChange,
    /// A run of a tool.
    ToolCall,
}

impl EventKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Annotation, Self::Contribution, Self::Decision, Self::StateChange, Self::ToolCall];

    pub(crate) fn named(name: &str) -> Option<Self> {
        match name.as_bytes() {
            b"annotation" => Some(Self::Annotation),
            b"contribution" => Some(Self::Contribution),
            b"decision" => Some(Self::Decision),
            b"state_change" => Some(Self::StateChange),
            b"tool_call" => Some(Self::ToolCall),
            _ => None,
        }
    }
}

impl FromStr for EventKind {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        Self::named(name).ok_or_else(|| expected_one_of(Self::ALL))
    }
}

/// A TRACE disposition, parsed from and shown as its name: `proposed`, `accepted` and so on. It is never a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Disposition(pub(crate) Term);

impl Disposition {
    /// The decision is still open.
    pub const PROPOSED: Self = Self(Term::new("proposed").unwrap());
    /// A ledger may hold these whatever is pinned, so a filter can always name them.
    const RELEASED: [&str; 4] = ["accepted", "proposed", "rejected", "revised"];

    /// The name, as TRACE spells it.
    #[must_use]
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

/// Refuses a name that no accepted version of TRACE has, so that a misspelt filter does not just find nothing.
impl FromStr for Disposition {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        let pinned = pins().iter().flat_map(|pin| pin.terms_at(DISPOSITION_PATH)).copied();
        let known: BTreeSet<_> = pinned.chain(Self::RELEASED).collect();
        Term::new(name).filter(|_| known.contains(name)).map(Self).ok_or_else(|| expected_one_of(known))
    }
}

display_as_serialized!(EventType, EventKind, Disposition);

fn expected_one_of(names: impl IntoIterator<Item: fmt::Display>) -> Problem {
    let names: Vec<_> = names.into_iter().map(|name| format!("\"{name}\"")).collect();
    Problem::new(Code::InvalidValue, format!("expected one of {}", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Evidence, SourceRecord, changed_fields};
    use crate::testing::kiln;

    #[test]
    fn names_are_parsed_and_padded() {
        for kind in EventKind::ALL {
            assert_eq!(kind.to_string().parse::<EventKind>().unwrap(), kind);
        }
        assert_eq!(format!("{:9}|{:9}|", EventKind::Decision, Disposition::PROPOSED), "decision |proposed |");
        assert!("Accepted".parse::<Disposition>().is_err() && "prompt".parse::<EventKind>().is_err());
        assert_eq!(Term::new(&"x".repeat(63)).unwrap().as_str().len(), 63);
        assert!([&"x".repeat(64), "\u{1b}", "é"].iter().all(|name| Term::new(name).is_none()));
    }

    #[test]
    fn a_record_of_an_unpinned_version_reads_with_terms_of_its_own() {
        let call = kiln().into_iter().next().unwrap();
        let json = String::from_utf8(call.sealed.json.to_vec()).unwrap();
        let json = json.replace("\"timeout\"", "\"cancelled\"").replace(&call.record.source_schema, "0.0.1");
        let sealed = serde_json::from_str::<SourceRecord>(&json).unwrap().draft().seal();
        let read = Evidence::from(crate::record::Sealed::check(str::from_utf8(&sealed.json).unwrap()).unwrap());
        assert!(read.summary().summary.ends_with("(cancelled)"));
        assert_eq!(changed_fields(&read.record, &read.record), [""; 0]);
    }
}
