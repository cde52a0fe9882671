//! Where the wire format is stricter than serde.

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::canonical;

pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;

/// What the generated types have for `f64`. It is read from its JSON, since `-29` and `-29.0` hash differently.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Number(pub(super) canonical::Number);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = str::from_utf8(<&[u8]>::deserialize(deserializer)?).ok();
        json.and_then(canonical::Number::from_json).map(Self).ok_or_else(|| D::Error::custom("not an allowed number"))
    }
}

/// Reads a struct from an object, and from nothing else.
pub(crate) struct ObjectOnly<D>(pub(crate) D);

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ObjectOnly<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
