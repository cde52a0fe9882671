//! Where the wire format is stricter than serde.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::canonical;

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
