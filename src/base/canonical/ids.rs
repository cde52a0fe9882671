//! Ids: a prefix and the first 64 bits of a digest.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::Visitor;

use super::Digest;

/// A value whose text is a prefix and hex digits, and so needs no escaping in JSON.
pub(crate) trait HexText {
    const LENGTH: usize;

    /// `text` has just that length.
    fn write_to(&self, text: &mut [u8]);
}

/// The decoder alone would also take capitals, and `0x` in front. It looks at every digit, as stopping early is slower.
pub(super) fn is_lower_hex(digits: &str) -> bool {
    digits.bytes().fold(true, |so_far, digit| so_far & matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

/// Parses a JSON string without copying it, since one claim may cite thousands of ids.
pub(super) struct Parsing<T>(pub(super) PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Parsing<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Gives a newtype over bytes its one text form: a prefix, then lower-case hex.
macro_rules! hex_text {
    ($name:ident, $prefix:literal, $bytes:literal) => {
        impl $name {
            fn with_text<T>(&self, use_text: impl FnOnce(&str) -> T) -> T {
                let mut text = [0; $prefix.len() + 2 * $bytes];
                crate::base::canonical::ids::HexText::write_to(self, &mut text);
                use_text(str::from_utf8(&text).expect("hex is ASCII"))
            }
        }

        impl crate::base::canonical::ids::HexText for $name {
            const LENGTH: usize = $prefix.len() + 2 * $bytes;

            #[inline]
            fn write_to(&self, text: &mut [u8]) {
                let (prefix, digits) = text.split_at_mut($prefix.len());
                prefix.copy_from_slice($prefix.as_bytes());
                hex::encode_to_slice(self.0, digits).expect("there are two digits for each byte");
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.with_text(|text| f.pad(text))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::base::problem::Problem;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut bytes = [0; $bytes];
                text.strip_prefix($prefix)
                    .filter(|digits| crate::base::canonical::ids::is_lower_hex(digits))
                    .and_then(|digits| hex::decode_to_slice(digits, &mut bytes).ok())
                    .map(|()| Self(bytes))
                    .ok_or_else(|| {
                        let (text, digits) = (crate::base::text::excerpt(text), 2 * $bytes);
                        let message = format!("expected {} and {digits} lower-case hex digits, not `{text}`", $prefix);
                        crate::base::problem::Problem::new(crate::base::problem::Code::UnknownId, message)
                    })
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.with_text(|text| serializer.serialize_str(text))
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(crate::base::canonical::ids::Parsing(std::marker::PhantomData))
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let pattern = format!("^{}[0-9a-f]{{{}}}$", $prefix, 2 * $bytes);
                schemars::json_schema!({"type": "string", "pattern": pattern})
            }
        }
    };
}
pub(super) use hex_text;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; 8]);

        hex_text!($name, $prefix, 8);

        impl $name {
            pub(crate) fn from_digest(digest: Digest) -> Self {
                Self(digest.head())
            }
        }
    };
}

id!(
    /// Names a source record: `src_` and 16 hex digits.
    SourceId,
    "src_"
);
id!(
    /// Names an evidence receipt: `evd_` and 16 hex digits.
    EvidenceId,
    "evd_"
);
id!(
    /// Names a claim: `clm_` and 16 hex digits.
    ClaimId,
    "clm_"
);
id!(
    /// Names a ledger entry: `ppe_` and 16 hex digits.
    EntryId,
    "ppe_"
);

/// Stands for a text, such as a session id, in an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TextKey([u8; 8]);

impl TextKey {
    pub(crate) fn of(text: &str) -> Self {
        Self(Digest::of_bytes(text.as_bytes()).head())
    }
}

macro_rules! index_key {
    ($($name:ident),*) => {$(
        impl $name {
            /// The same 64 bits as an integer, which indexes far more cheaply than text.
            pub(crate) fn key(self) -> i64 {
                i64::from_be_bytes(self.0)
            }
        }
    )*};
}

index_key!(SourceId, EvidenceId, ClaimId, TextKey);

macro_rules! from_index_key {
    ($($name:ident),*) => {$(
        impl $name {
            pub(crate) fn from_key(key: i64) -> Self {
                Self(key.to_be_bytes())
            }
        }
    )*};
}

from_index_key!(SourceId, EvidenceId, ClaimId);
