//! Finds each version's schema and holds it to its pin.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use hex::FromHex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use super::BuildError;
use crate::base::canonical::compact;
use crate::normal::normal_form;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    pub(super) version: String,
    pub(super) release: String,
    pub(super) commit: String,
    pub(super) sha256: Digest,
    pub(super) shape_sha256: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Digest(pub(super) [u8; 32]);

impl TryFrom<String> for Digest {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The decoder would also take `0x` in front.
        let digits = text.strip_prefix("sha256:").filter(|digits| digits.len() == 64);
        let bytes = digits.and_then(|digits| FromHex::from_hex(digits).ok());
        bytes.map(Self).ok_or("expected sha256: and 64 hex digits")
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", hex::encode(self.0))
    }
}

/// A schema that matches its pin.
pub(super) struct Version {
    pub(super) pin: Pin,
    pub(super) built_from: &'static str,
    pub(super) schema: Value,
    pub(super) normal: Value,
    pub(super) inputs: Vec<PathBuf>,
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, BuildError> {
    parse(path, &read(path)?)
}

pub(super) fn load(pin: Pin, schemas: &Path, vendored: Option<&Path>) -> Result<Version, BuildError> {
    let folder = schemas.join(&pin.version);
    let shape_path = folder.join("shape.json");
    let shape = read_json(&shape_path)?;
    let normal = pinned_normal_form(&shape_path, &shape, &pin)?;
    // The folder is watched, so that a copy put there later is noticed.
    let mut version = Version { pin, built_from: "shape", schema: shape, normal, inputs: vec![folder] };

    let pin = &version.pin;
    let series = pin.version.rsplit_once('.').map_or(pin.version.as_str(), |(series, _patch)| series);
    let path = vendored.unwrap_or(schemas).join(&pin.version).join(format!("trace-v{series}.json"));
    if vendored.is_some() || path.exists() {
        let bytes = read(&path)?;
        let found = digest(&bytes);
        if found != pin.sha256 {
            return Err(BuildError::FileDigest { path, pinned: pin.sha256, found });
        }
        version.schema = parse(&path, &bytes)?;
        version.normal = pinned_normal_form(&path, &version.schema, pin)?;
        version.built_from = "upstream";
        version.inputs.push(path);
    }
    Ok(version)
}

fn pinned_normal_form(path: &Path, schema: &Value, pin: &Pin) -> Result<Value, BuildError> {
    let normal = normal_form(schema);
    let found = digest(compact(&normal).as_bytes());
    if found != pin.shape_sha256 {
        return Err(BuildError::ShapeDigest { path: path.into(), pinned: pin.shape_sha256, found });
    }
    Ok(normal)
}

fn read(path: &Path) -> Result<Vec<u8>, BuildError> {
    fs::read(path).map_err(|source| BuildError::Read { path: path.into(), source })
}

fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, BuildError> {
    serde_json::from_slice(bytes).map_err(|source| BuildError::Malformed { path: path.into(), source })
}

fn digest(bytes: &[u8]) -> Digest {
    Digest(Sha256::digest(bytes).into())
}
