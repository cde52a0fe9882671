//! A JSON number that remembers whether it was written as an integer.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// A 64-bit integer or a finite double. `-29` and `-29.0` are equal, but each keeps its spelling.
#[derive(Clone, Debug)]
pub struct Number {
    value: Exact,
    text: Box<RawValue>,
}

#[derive(Clone, Copy, Debug)]
enum Exact {
    Integer(i64),
    Double(f64),
}

impl Exact {
    fn from_json(text: &str) -> Option<Self> {
        if text.contains(['.', 'e', 'E']) {
            text.parse().ok().filter(|double: &f64| double.is_finite()).map(Self::Double)
        } else {
            text.parse().ok().map(Self::Integer)
        }
    }
}

impl Number {
    /// Reads the text of one JSON value, and respells it canonically.
    pub(crate) fn from_json(text: &str) -> Option<Self> {
        let value = Exact::from_json(text)?;
        let canonical = match value {
            Exact::Integer(integer) => integer.to_string(),
            Exact::Double(double) => super::json::float(double),
        };
        Some(Self { value, text: RawValue::from_string(canonical).ok()? })
    }

    /// The nearest double.
    #[must_use]
    #[expect(clippy::cast_precision_loss, reason = "the nearest is what is asked for")]
    pub fn to_f64(&self) -> f64 {
        match self.value {
            Exact::Integer(integer) => integer as f64,
            Exact::Double(double) => double,
        }
    }
}

impl PartialOrd for Number {
    #[expect(clippy::cast_possible_truncation, reason = "a double that ties with an i64 is whole, and fits")]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let whole = |number: &Self| match number.value {
            Exact::Integer(integer) => i128::from(integer),
            Exact::Double(double) => double as i128,
        };
        // Rounding keeps order, so only a tie needs a closer look.
        Some(self.to_f64().partial_cmp(&other.to_f64())?.then_with(|| whole(self).cmp(&whole(other))))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text.get())
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

/// Keeps the text as it was stored, so that no change in how doubles are printed alters history.
impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let value = Exact::from_json(text.get()).ok_or_else(|| D::Error::custom("not a finite number"))?;
        Ok(Self { value, text })
    }
}

impl JsonSchema for Number {
    fn schema_name() -> Cow<'static, str> {
        "Number".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "number"})
    }
}
