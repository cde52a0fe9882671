//! SHA-256 digests.

use serde::Serialize;
use sha2::{Digest as _, Sha256};

use super::ids::hex_text;

/// A SHA-256 digest, written as `sha256:` and 64 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub(crate) [u8; 32]);

hex_text!(Digest, "sha256:", 32);

/// The hash of an entry as a leaf of the Merkle tree, written as 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Leaf(pub(crate) [u8; 32]);

hex_text!(Leaf, "", 32);

impl Digest {
    /// Holds the place of a digest that is about to be computed over the fields around it.
    pub(crate) const PENDING: Self = Self([0; 32]);

    /// The digest of a value's canonical JSON.
    pub(crate) fn of(value: &impl Serialize) -> Self {
        Self::of_bytes(super::compact(value).as_bytes())
    }

    /// The digest of an object that holds, under `key`, something made from that digest.
    pub(crate) fn without(value: &impl Serialize, key: &str) -> Self {
        let mut object = serde_json::json!(value);
        object.as_object_mut().and_then(|members| members.remove(key));
        Self::of(&object)
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The eight bytes that an id keeps.
    pub(super) fn head(self) -> [u8; 8] {
        std::array::from_fn(|index| self.0[index])
    }
}
