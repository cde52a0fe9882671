//! Writes a canonical object member by member, so that text already written can be spliced into another.

use std::ops::Range;

use serde::Serialize;

use super::Digest;

/// A JSON object under construction. The caller gives the keys in sorted order.
pub(crate) struct Object {
    text: Vec<u8>,
    /// Where the member made from the digest of the others belongs.
    gap: usize,
}

impl Object {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        let mut text = Vec::with_capacity(bytes);
        text.push(b'{');
        Self { text, gap: 1 }
    }

    /// Adds a value whose own fields are declared in sorted order, and returns where it stands.
    pub(crate) fn put(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Range<usize> {
        self.splice(key, b"");
        self.text.pop();
        let start = self.text.len();
        serde_json::to_writer(&mut self.text, value).expect("every map in this crate has text keys");
        let end = self.text.len();
        self.text.push(b',');
        start..end
    }

    /// Adds a value that is canonical JSON already.
    pub(crate) fn splice(&mut self, key: &str, json: &[u8]) {
        for part in [b"\"", key.as_bytes(), b"\":", json, b","] {
            self.text.extend_from_slice(part);
        }
    }

    /// Marks the place of the member that [`Self::seal`] adds. At least one member must follow it.
    pub(crate) fn leave_gap(&mut self) {
        self.gap = self.text.len();
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        self.text.pop();
        self.text.push(b'}');
        self.text
    }

    pub(crate) fn digest(self) -> Digest {
        Digest::of_bytes(&self.finish())
    }

    /// Hashes the object, then fills the gap with a member made from that digest.
    pub(crate) fn seal<T: Serialize>(self, key: &str, from_digest: impl FnOnce(Digest) -> T) -> (Vec<u8>, T) {
        let gap = self.gap;
        let mut sealed = Self { text: self.finish(), gap };
        let value = from_digest(Digest::of_bytes(&sealed.text));
        let end = sealed.text.len();
        sealed.put(key, &value);
        let added = sealed.text.len() - end;
        sealed.text[gap..].rotate_right(added);
        (sealed.text, value)
    }
}
