//! Verifies the pinned TRACE schemas and has typify generate the types that an import parses with.

#![allow(clippy::print_stdout, reason = "a build script speaks to cargo on its standard output")]

#[expect(dead_code, reason = "the library uses the rest")]
#[path = "src/base"]
mod base {
    #[path = "canonical/json.rs"]
    pub(crate) mod canonical;
}
#[path = "src/schema/fields.rs"]
mod fields;
#[path = "src/schema/generate/mod.rs"]
mod generate;
#[path = "src/schema/normal.rs"]
mod normal;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    if let Err(error) = run() {
        println!("cargo::error={error}");
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=TRACE_SCHEMA_DIR");
    let vendored = env::var_os("TRACE_SCHEMA_DIR").map(PathBuf::from);
    let generated = generate::generate(Path::new("schemas"), vendored.as_deref())?;
    for input in &generated.inputs {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    fs::write(out.join("trace.rs"), generated.types)?;
    fs::write(out.join("pins.rs"), generated.pins)?;
    Ok(())
}
