//! Turns `schemas/` into Rust: verify each schema, prune it to the kept fields, and run typify.
//!
//! This is a module of `build.rs`, and no part of the library.

mod code;
mod error;
mod prune;
mod rules;
mod sources;
mod types;

use std::path::{Path, PathBuf};

pub(crate) use error::BuildError;

use crate::fields::Field;

/// The Rust source that the library includes.
pub(crate) struct Generated {
    pub(crate) types: String,
    pub(crate) pins: String,
    /// The files and folders whose change calls for another run.
    pub(crate) inputs: Vec<PathBuf>,
}

/// Reads upstream's files from `vendored` if that is given, else from `schemas` where they are there.
pub(crate) fn generate(schemas: &Path, vendored: Option<&Path>) -> Result<Generated, BuildError> {
    let (pins_path, fields_path) = (schemas.join("pins.json"), schemas.join("fields.json"));
    let pins: Vec<sources::Pin> = sources::read_json(&pins_path)?;
    if pins.is_empty() {
        return Err(BuildError::NoVersions);
    }
    let table: Vec<Field> = sources::read_json(&fields_path)?;
    let versions = pins.into_iter().map(|pin| sources::load(pin, schemas, vendored)).collect::<Result<Vec<_>, _>>()?;

    let pruned = prune::prune(&versions, &table)?;

    let mut inputs = vec![pins_path, fields_path];
    inputs.extend(versions.iter().flat_map(|version| version.inputs.clone()));
    Ok(Generated { types: code::trace(&pruned)?, pins: code::pins(&pruned), inputs })
}
