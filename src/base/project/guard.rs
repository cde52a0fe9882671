//! What is done about a secret.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::secrets::secrets_in;
use crate::base::text::display_as_serialized;

/// What an import does when a kept text holds a credential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SecretsMode {
    /// Store it as it is, with a warning. Its ids stay those of the Python tool.
    Warn,
    /// Replace it by the marker `[secret:RULE]` before anything is hashed.
    #[default]
    Mask,
    /// Refuse the file.
    Refuse,
}

display_as_serialized!(SecretsMode);

impl FromStr for SecretsMode {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self> {
        Self::deserialize(name.into_deserializer())
            .map_err(|_: serde::de::value::Error| Problem::new(Code::InvalidValue, "expected warn, mask or refuse"))
    }
}

/// A mode, with the texts that its owner has declared harmless.
#[derive(Clone, Debug, Default)]
pub(crate) struct Guard {
    pub(crate) mode: SecretsMode,
    pub(crate) not_secrets: Vec<String>,
}

impl Guard {
    /// Checks words that someone stands behind, and that are therefore never masked. `Ok` may hold a warning.
    pub(crate) fn check_words(&self, what: &str, text: &str) -> Result<Option<Problem>> {
        let Some(secret) = secrets_in(text, &self.not_secrets).into_iter().next() else { return Ok(None) };
        let found = format!("{what} holds a secret (rule {})", secret.rule);
        if self.mode == SecretsMode::Warn {
            return Ok(Some(
                Problem::new(Code::SecretFound, found).hint(Hint::terminal("rotate it, and see", "erase")),
            ));
        }
        Err(Problem::new(
            Code::SecretRefused,
            format!("{found}; leave it out, or list it in the setting `not_secrets`"),
        ))
    }

    /// The same guard, for words that could never be taken back.
    pub(crate) fn refusing(&self) -> Self {
        Self { mode: SecretsMode::Refuse, ..self.clone() }
    }
}
