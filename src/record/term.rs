//! A value of any of TRACE's enums, in any version.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::text::display_as_serialized;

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
