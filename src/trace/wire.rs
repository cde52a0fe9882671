//! Feeds well-formed JSON to the generated types. `serde_json` reads each string and skips each dropped value.
//!
//! Left to itself, it would also read a struct from an array and an enum from an object, keep the last of a map's
//! repeated names, turn `-0` into a double, and say what is wrong only in words that quote the value.

use std::borrow::Cow;
use std::collections::HashSet;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, forward_to_deserialize_any};

use super::cursor::Cursor;
use super::kept::{Fault, Flaw, Kept};
use crate::base::canonical;

pub(crate) const MAX_TEXT_BYTES: usize = 1 << 20;

type Result<T, E = Fault> = std::result::Result<T, E>;

pub(super) fn read<T: DeserializeOwned>(json: &str, kept: &Kept) -> Result<T> {
    Strict { cursor: &mut Cursor::new(json), kept }.read(PhantomData)
}

/// A kept value that is about to be read.
struct Strict<'a, 'de> {
    cursor: &'a mut Cursor<'de>,
    kept: &'a Kept,
}

impl<'de> Strict<'_, 'de> {
    fn read<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        let (start, Self { cursor, kept }) = (*self.cursor, self);
        let value = seed.deserialize(Strict { cursor, kept })?;
        if kept.allows(cursor.since(start)) { Ok(value) } else { Err(Flaw::Mismatch.into()) }
    }

    fn text(&mut self) -> Result<Cow<'de, str>> {
        // A well-formed string has only one way to be unreadable.
        let flaw = if self.cursor.rest().starts_with('"') { Flaw::HalfSurrogate } else { Flaw::Mismatch };
        self.cursor.text().ok_or_else(|| flaw.into())
    }

    fn members<V: Visitor<'de>>(self, names: Option<HashSet<Cow<'de, str>>>, visitor: V) -> Result<V::Value> {
        self.cursor.pass('{').ok_or(Flaw::Mismatch)?;
        visitor.visit_map(Members { missing: self.kept.required.to_vec(), object: self, current: None, names })
    }
}

impl<'de> Deserializer<'de> for Strict<'_, 'de> {
    type Error = Fault;

    /// Only booleans and integers are left to this.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.cursor.value().ok_or(Flaw::Mismatch)? {
            "true" => visitor.visit_bool(true),
            "false" => visitor.visit_bool(false),
            json => visitor.visit_i64(json.parse().map_err(|_| Flaw::Mismatch)?),
        }
    }

    /// The value as it is written, which is how a number that need not be whole is read.
    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_bytes(self.cursor.value().ok_or(Flaw::Mismatch)?.as_bytes())
    }

    fn deserialize_string<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value> {
        let text = self.text()?;
        if text.len() > MAX_TEXT_BYTES { Err(Flaw::TooLong.into()) } else { visitor.visit_string(text.into_owned()) }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_string(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(mut self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(self.text()?.into_deserializer())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.cursor.rest().strip_prefix("null") {
            Some(rest) => {
                *self.cursor = Cursor::new(rest);
                visitor.visit_none()
            }
            None => visitor.visit_some(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let kept = self.cursor.pass('[').and(self.kept.inside("*")).ok_or(Flaw::Mismatch)?;
        visitor.visit_seq(Items { cursor: self.cursor, kept, count: 0 })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.members(Some(HashSet::new()), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.members(None, visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char byte_buf unit unit_struct newtype_struct tuple
        tuple_struct identifier ignored_any
    }
}

struct Items<'a, 'de> {
    cursor: &'a mut Cursor<'de>,
    kept: &'a Kept,
    count: usize,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if !self.cursor.has_more(']') {
            return Ok(None);
        }
        let item =
            Strict { cursor: self.cursor, kept: self.kept }.read(seed).map_err(|fault| fault.within(self.count))?;
        self.count += 1;
        Ok(Some(item))
    }
}

struct Members<'a, 'de> {
    object: Strict<'a, 'de>,
    /// The member whose key has been read.
    current: Option<(Cow<'de, str>, &'a Kept)>,
    /// The names so far, in a map. A struct finds its own repeats.
    names: Option<HashSet<Cow<'de, str>>>,
    /// What is yet to come of [`Kept::required`].
    missing: Vec<&'static str>,
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Fault;

    /// Passes over dropped members, so that no type and no fault ever sees one.
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        while self.object.cursor.has_more('}') {
            let key = self.object.text()?;
            self.object.cursor.pass(':').ok_or(Flaw::Mismatch)?;
            match self.object.kept.inside(&key) {
                Some(_) if key.len() > MAX_TEXT_BYTES => return Err(Fault::from(Flaw::TooLong).within(key)),
                Some(kept) => {
                    let (key, _) = self.current.insert((key, kept));
                    return seed.deserialize(key.as_ref().into_deserializer()).map(Some);
                }
                None => self.object.cursor.value().ok_or(Flaw::Mismatch)?,
            };
        }
        self.missing.first().map_or(Ok(None), |name| Err(Flaw::Missing(name).into()))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, kept) = self.current.take().ok_or(Flaw::Mismatch)?;
        if self.missing.extract_if(.., |name| *name == key).count() > 0 && self.object.cursor.rest().starts_with("null")
        {
            return Err(Fault::from(Flaw::Mismatch).within(key));
        }
        let value = Strict { cursor: self.object.cursor, kept }.read(seed).map_err(|fault| fault.within(&key))?;
        let is_new = self.names.as_mut().is_none_or(|names| names.insert(key));
        if is_new { Ok(value) } else { Err(Flaw::RepeatedName.into()) }
    }
}

/// What the generated types have for `f64`. It is read from its JSON, since `-29` and `-29.0` hash differently.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Number(pub(super) canonical::Number);

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = str::from_utf8(<&[u8]>::deserialize(deserializer)?).ok();
        json.and_then(canonical::Number::from_json).map(Self).ok_or_else(|| D::Error::custom("not an allowed number"))
    }
}
