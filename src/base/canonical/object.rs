//! Writes a canonical object member by member, so that text already written can be spliced into another.

use std::ops::Range;

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::Digest;
use super::ids::HexText;

/// A JSON object under construction at the end of a buffer. The caller gives the keys in sorted order.
pub(crate) struct Object<'a> {
    text: &'a mut Vec<u8>,
    start: usize,
    /// The member that is made from the digest of the others, with its comma.
    gap: Range<usize>,
}

// The keys are literals, so once these are inlined, writing one is a few stores and not a call to copy it.
#[expect(clippy::inline_always, reason = "the compiler otherwise declines")]
impl<'a> Object<'a> {
    #[inline(always)]
    pub(crate) fn after(text: &'a mut Vec<u8>) -> Self {
        let start = text.len();
        text.push(b'{');
        Self { text, start, gap: start..start }
    }

    /// Adds a value whose own fields are declared in sorted order, and returns where it stands.
    #[inline(always)]
    pub(crate) fn put(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Range<usize> {
        self.member(key, |text| serde_json::to_writer(text, value).expect("every map in this crate has text keys"))
    }

    /// Adds an id or a digest, as [`Self::put`] would but with no search for characters to escape.
    #[inline(always)]
    pub(crate) fn put_hex<T: HexText>(&mut self, key: &str, value: &T) {
        let place = self.blank_hex::<T>(key);
        value.write_to(&mut self.text[place.start + 1..][..T::LENGTH]);
    }

    /// Adds a value that is canonical JSON already.
    #[inline(always)]
    pub(crate) fn splice(&mut self, key: &str, json: &[u8]) {
        self.member(key, |text| text.extend_from_slice(json));
    }

    /// Adds an object, whose members `fill` gives.
    #[inline(always)]
    pub(crate) fn nest(&mut self, key: &str, fill: impl FnOnce(&mut Object<'_>)) {
        self.member(key, |text| {
            let mut inner = Object::after(text);
            fill(&mut inner);
            inner.finish();
        });
    }

    /// Leaves room for the member that sealing adds. At least one member must follow it.
    #[inline(always)]
    pub(crate) fn leave_gap<T: HexText>(&mut self, key: &str) {
        let start = self.text.len();
        self.blank_hex::<T>(key);
        self.gap = start..self.text.len();
    }

    #[inline(always)]
    fn blank_hex<T: HexText>(&mut self, key: &str) -> Range<usize> {
        self.member(key, |text| text.resize(text.len() + T::LENGTH + 2, b'"'))
    }

    /// Adds the canonical JSON that `write_value` appends, and returns where it stands.
    #[inline(always)]
    pub(crate) fn member(&mut self, key: &str, write_value: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
        self.text.push(b'"');
        self.text.extend_from_slice(key.as_bytes());
        self.text.extend_from_slice(b"\":");
        let start = self.text.len();
        write_value(self.text);
        let end = self.text.len();
        self.text.push(b',');
        start..end
    }

    pub(crate) fn finish(&mut self) {
        self.text.pop();
        self.text.push(b'}');
    }

    /// Finishes the object, and fills its gap with a value made from the digest of the other members.
    pub(crate) fn seal<T: HexText>(mut self, from_digest: impl FnOnce(Digest) -> T) -> T {
        self.finish();
        let (before, after) = (&self.text[self.start..self.gap.start], &self.text[self.gap.end..]);
        let value = from_digest(Digest(Sha256::new_with_prefix(before).chain_update(after).finalize().into()));
        let end = self.gap.end - b"\",".len();
        value.write_to(&mut self.text[end - T::LENGTH..end]);
        value
    }
}
