//! Writes a canonical object member by member, so that text already written can be spliced into another.

use std::ops::Range;

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::ids::HexText;
use super::{Digest, sha256_of_each};

/// A JSON object under construction at the end of a buffer. The caller gives the keys in sorted order.
pub(crate) struct Object<'a> {
    text: &'a mut Vec<u8>,
    start: usize,
    gap: Range<usize>,
}

/// Where a finished object stands in its buffer.
pub(crate) struct Span {
    pub(crate) whole: Range<usize>,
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

    #[inline(always)]
    fn member(&mut self, key: &str, write_value: impl FnOnce(&mut Vec<u8>)) -> Range<usize> {
        self.text.push(b'"');
        self.text.extend_from_slice(key.as_bytes());
        self.text.extend_from_slice(b"\":");
        let start = self.text.len();
        write_value(self.text);
        let end = self.text.len();
        self.text.push(b',');
        start..end
    }

    pub(crate) fn finish(self) -> Span {
        self.text.pop();
        self.text.push(b'}');
        Span { whole: self.start..self.text.len(), gap: self.gap }
    }
}

impl Span {
    /// The digest of the object without its gap.
    pub(crate) fn digest(&self, text: &[u8]) -> Digest {
        let [before, after] = self.around_gap(text);
        Digest(Sha256::new_with_prefix(before).chain_update(after).finalize().into())
    }

    /// Fills the gap, which was left for a value of this type.
    pub(crate) fn fill<T: HexText>(&self, text: &mut [u8], value: &T) {
        let end = self.gap.end - b"\",".len();
        value.write_to(&mut text[end - T::LENGTH..end]);
    }

    fn around_gap<'t>(&self, text: &'t [u8]) -> [&'t [u8]; 2] {
        [&text[self.whole.start..self.gap.start], &text[self.gap.end..self.whole.end]]
    }
}

/// Fills the gap of each object with a value made from its digest. Many objects are hashed faster together.
pub(crate) fn seal_each<T: HexText>(text: &mut [u8], objects: &[Span], from_digest: impl Fn(Digest) -> T) {
    let hashes = sha256_of_each(&objects.iter().map(|object| object.around_gap(text)).collect::<Vec<_>>());
    objects.iter().zip(hashes).for_each(|(object, hash)| object.fill(text, &from_digest(Digest(hash))));
}
