//! The hand-written types that the generated ones are made of.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::canonical;

pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;
pub(super) const TOO_LONG: &str = "text over the limit";

/// A kept text, within the limit.
pub(crate) struct Text(pub(crate) String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.len() > MAX_TEXT_BYTES { Err(D::Error::custom(TOO_LONG)) } else { Ok(Self(text)) }
    }
}

/// Read from the raw text, since `serde_json` turns `-0` into a double.
pub(crate) struct Integer<const LEAST: i64 = { i64::MIN }>(pub(crate) i64);

impl<'de, const LEAST: i64> Deserialize<'de> for Integer<LEAST> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match <&RawValue>::deserialize(deserializer)?.get().parse() {
            Ok(integer) if integer >= LEAST => Ok(Self(integer)),
            _ => Err(D::Error::custom("not an allowed integer")),
        }
    }
}

/// Read from the raw text, since `-29` and `-29.0` hash differently.
pub(crate) struct Number(pub(crate) canonical::Number);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        canonical::Number::from_json(text).map(Self).ok_or_else(|| D::Error::custom("not an allowed number"))
    }
}

/// A map that refuses a repeated key, where others keep the last.
pub(crate) struct UniqueMap<K, V>(pub(crate) BTreeMap<K, V>);

impl<'de, V: Deserialize<'de>> Deserialize<'de> for UniqueMap<String, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(UniqueKeys(PhantomData))
    }
}

struct UniqueKeys<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for UniqueKeys<V> {
    type Value = UniqueMap<String, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some((Text(key), value)) = access.next_entry()? {
            if map.insert(key, value).is_some() {
                return Err(A::Error::duplicate_field("*"));
            }
        }
        Ok(UniqueMap(map))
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

/// Implements `Deserialize` over the inherent function that `#[serde(remote = "Self")]` derives.
macro_rules! read_from_object {
    ($name:ident) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Self::deserialize($crate::trace::wire::ObjectOnly(deserializer))
            }
        }
    };
}
pub(crate) use read_from_object;
