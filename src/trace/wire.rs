//! The hand-written types that the generated ones are made of.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

pub(crate) use super::Term;
use crate::canonical;

pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;
pub(super) const TOO_LONG: &str = "text over the limit";

/// A kept text, within the limit.
pub(crate) struct Text(pub(crate) String);

impl Text {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.len() > MAX_TEXT_BYTES { Err(D::Error::custom(TOO_LONG)) } else { Ok(Self(text)) }
    }
}

/// Read from the raw text, since `serde_json` turns `-0` into a double.
pub(crate) struct Integer(pub(crate) i64);

impl<'de> Deserialize<'de> for Integer {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer)?.get().parse().map(Self).map_err(|_| D::Error::custom("not an integer"))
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

/// What one version's keywords ask of a value.
pub(crate) trait Rule<T> {
    fn allows(value: &T) -> bool;
}

/// A value that the rule `R` allows.
pub(crate) struct Checked<T, R>(T, PhantomData<R>);

impl<'de, T: Deserialize<'de>, R: Rule<T>> Deserialize<'de> for Checked<T, R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = T::deserialize(deserializer)?;
        if R::allows(&value) { Ok(Self(value, PhantomData)) } else { Err(D::Error::custom("not allowed")) }
    }
}

impl<T, R> Deref for Checked<T, R> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

#[allow(dead_code, reason = "it is used only while a pinned version has `uniqueItems`")]
pub(crate) fn all_differ<'a>(mut texts: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    texts.all(|text| seen.insert(text))
}

macro_rules! is_match {
    ($pattern:literal, $text:expr) => {{
        static PATTERN: std::sync::LazyLock<regress::Regex> = std::sync::LazyLock::new(|| {
            regress::Regex::with_flags($pattern, "u").expect("the build has compiled the pattern")
        });
        PATTERN.find($text).is_some()
    }};
}
pub(crate) use is_match;

/// Fails the build, naming the value, if a version lists one that a record cannot hold.
macro_rules! storable {
    (event_types $path:literal [$($name:literal),*]) => {$(
        const _: () = assert!(
            $crate::record::EventKind::named($name).is_some(),
            concat!("the event type `", $name, "` is new, and needs code: see docs/upgrading.md")
        );
    )*};
    (terms $path:literal [$($name:literal),*]) => {$(
        const _: () = assert!(
            $crate::record::Term::new($name).is_some(),
            "{}",
            concat!("the `enum` of ", $path, " has `", $name, "`, which is not at most 63 printable ASCII characters")
        );
    )*};
}
pub(crate) use storable;

/// Moves a value of one version's type into the type that all versions share. No text is copied.
pub(crate) trait Unify {
    type Unified;

    fn unify(self) -> Self::Unified;
}

macro_rules! already_unified {
    ($($name:ty),*) => {$(
        impl Unify for $name {
            type Unified = Self;

            fn unify(self) -> Self {
                self
            }
        }
    )*};
}
already_unified!(bool, Integer, Number, Term, Text);

impl<T: Unify, R> Unify for Checked<T, R> {
    type Unified = T::Unified;

    fn unify(self) -> Self::Unified {
        self.0.unify()
    }
}

impl<T: Unify> Unify for Option<T> {
    type Unified = Option<T::Unified>;

    fn unify(self) -> Self::Unified {
        self.map(T::unify)
    }
}

impl<T: Unify> Unify for Vec<T> {
    type Unified = Vec<T::Unified>;

    fn unify(self) -> Self::Unified {
        self.into_iter().map(T::unify).collect()
    }
}

impl<T: Unify> Unify for UniqueMap<String, T> {
    type Unified = UniqueMap<String, T::Unified>;

    fn unify(self) -> Self::Unified {
        UniqueMap(self.0.into_iter().map(|(key, value)| (key, value.unify())).collect())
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
