//! Cuts JSON text into the slices of its values, which `serde_json` checks and measures.
//!
//! Its `RawValue` would do this, but scans each value twice, and refuses one that holds a key that it reserves.

use std::borrow::Cow;

use memchr::memchr2;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// The text that is yet to be read. A step gives `None` where that is not the JSON it expects.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut rest = text.as_bytes();
        while let [b' ' | b'\t' | b'\r' | b'\n', after @ ..] = rest {
            rest = after;
        }
        Self(&text[text.len() - rest.len()..])
    }

    pub(super) fn rest(&self) -> &'a str {
        self.0
    }

    /// The JSON that was passed since the cursor stood at `start`.
    pub(super) fn since(self, start: Self) -> &'a str {
        start.0[..start.0.len() - self.0.len()].trim_ascii_end()
    }

    pub(super) fn value(&mut self) -> Option<&'a str> {
        let start = *self;
        self.read().map(|IgnoredAny| self.since(start))
    }

    /// A string that is known to be well-formed. Most have no escape to undo, and are too short to be worth a parser.
    pub(super) fn text(&mut self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?;
        let (text, rest) = inside.split_at(memchr2(b'"', b'\\', inside.as_bytes())?);
        let Some(rest) = rest.strip_prefix('"') else { return self.read().map(Cow::Owned) };
        *self = Self::new(rest);
        Some(text.into())
    }

    fn read<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        *self = Self::new(self.0.get(values.byte_offset()..)?);
        Some(value)
    }

    pub(super) fn elements(&mut self) -> Option<Vec<&'a str>> {
        let mut elements = Vec::new();
        self.list(['[', ']'], |cursor| cursor.value().map(|element| elements.push(element)))?;
        Some(elements)
    }

    /// Calls `read_value` with each key of an object, as it is written, and the cursor at that key's value.
    pub(super) fn members(&mut self, mut read_value: impl FnMut(&'a str, &mut Self) -> Option<()>) -> Option<()> {
        self.list(['{', '}'], |cursor| {
            let key = cursor.value().filter(|key| key.starts_with('"'))?;
            cursor.pass(':')?;
            read_value(key, cursor)
        })
    }

    fn list(&mut self, [open, close]: [char; 2], mut read_item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.pass(open)?;
        if !self.0.starts_with(close) {
            read_item(self)?;
            while self.pass(',').is_some() {
                read_item(self)?;
            }
        }
        self.pass(close)
    }

    /// Inside a list or an object that is known to be well-formed, passes a comma or the mark that closes it.
    pub(super) fn has_more(&mut self, close: char) -> bool {
        self.pass(',').is_some() || self.pass(close).is_none()
    }

    pub(super) fn pass(&mut self, mark: char) -> Option<()> {
        self.0.strip_prefix(mark).map(|rest| *self = Self::new(rest))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::testing::seeded;

    const TOKENS: &[&str] =
        &["{", "}", "[", "]", ",", ":", "\"é\"", "\"é\":", "1", "-", "null", "[1,2]", " ", "\n", "\u{a0}", "\u{c}"];

    proptest! {
        #![proptest_config(seeded(20_000))]

        #[test]
        fn a_string_is_read_as_serde_json_wrote_it(text in r#"[aé"\\\n]{0,4}"#) {
            let json = format!("{} ,", Value::from(text.as_str()));
            let mut cursor = Cursor::new(&json);
            assert_eq!((cursor.text().as_deref(), cursor.rest()), (Some(text.as_str()), ","));
        }

        #[test]
        fn it_accepts_just_what_serde_json_does(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..5)) {
            let (array, object) = (format!("[{}]", tokens.concat()), format!("{{{}}}", tokens.concat()));

            let mut cursor = Cursor::new(&array);
            let count = cursor.elements().filter(|_| cursor.rest().is_empty()).map(|elements| elements.len());
            assert_eq!(count, serde_json::from_str::<Vec<IgnoredAny>>(&array).ok().map(|elements| elements.len()));

            let mut cursor = Cursor::new(&object);
            let is_read = cursor.members(|_, cursor| cursor.value().map(drop)).is_some() && cursor.rest().is_empty();
            assert_eq!(is_read, serde_json::from_str::<Value>(&object).is_ok());
        }
    }
}
