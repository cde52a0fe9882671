//! The code that the build runs, on edited copies of `schemas/`.

#[expect(dead_code, reason = "the library uses the rest")]
#[path = "../../src/base"]
mod base {
    #[path = "canonical/json.rs"]
    pub(crate) mod canonical;
}
#[path = "../../src/schema/fields.rs"]
mod fields;
#[path = "../../src/schema/generate/mod.rs"]
mod generate;
#[path = "../../src/schema/normal.rs"]
mod normal;

mod history;
mod keywords;
mod upgrade;

use std::fs;
use std::path::{Path, PathBuf};

use generate::Generated;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// A version that TRACE will not reach.
const NEXT: &str = "99.0.0";
const SHAPE: &str = "0.5.1/shape.json";
const UPSTREAM: &str = "0.5.1/trace-v0.5.json";

struct Schemas(TempDir);

impl Schemas {
    fn copy() -> Self {
        let copy = Self(TempDir::new().unwrap());
        let original = in_project("schemas");
        let shapes = proofpress::schema::pins().iter().map(|pin| format!("{}/shape.json", pin.version));
        for name in shapes.chain(["pins.json".into(), "fields.json".into()]) {
            copy.write(&name, fs::read(original.join(&name)).unwrap());
        }
        copy
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    fn edit(self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.read(name);
        edit(&mut value);
        self.write(name, value.to_string());
        self
    }

    /// Edits the shape of 0.5.1 and pins the result, as an upgrade does.
    fn reshape(self, edit: impl FnOnce(&mut Value)) -> Self {
        let edited = self.edit(SHAPE, |shape| edit(&mut shape["$defs"]));
        let pin = digest(&base::canonical::compact(&normal::normal_form(&edited.read(SHAPE))));
        edited.edit("pins.json", |pins| pins[1]["shape_sha256"] = pin.into())
    }

    fn pin(self, version: &str, shape: &Value) -> Self {
        self.write(&format!("{version}/shape.json"), shape.to_string());
        let pin = json!({
            "version": version, "release": version, "commit": "0", "sha256": digest(&shape.to_string()),
            "shape_sha256": digest(&base::canonical::compact(&normal::normal_form(shape))),
        });
        self.edit("pins.json", |pins| pins.as_array_mut().unwrap().push(pin))
    }

    /// Pins an edited shape of 0.5.1 as one more version.
    fn upgrade(self, edit: impl FnOnce(&mut Value)) -> Self {
        let mut shape = self.read(SHAPE);
        edit(&mut shape);
        self.pin(NEXT, &shape)
    }

    fn add_row(self, path: &str, fate: &str) -> Self {
        self.edit("fields.json", |rows| {
            rows.as_array_mut().unwrap().push(json!({"path": path, "fate": fate, "reason": "Why."}));
        })
    }

    /// Stands in for upstream's file of 0.5.1: the same schema with prose, pinned.
    fn vendor(self) -> Self {
        let mut schema = self.read(SHAPE);
        schema["$defs"]["Actor"]["properties"]["type"]["title"] = json!("Type");
        self.write(UPSTREAM, schema.to_string());
        self.edit("pins.json", |pins| pins[1]["sha256"] = digest(&schema.to_string()).into())
    }

    fn build(&self) -> Generated {
        generate::generate(self.0.path(), None).unwrap()
    }

    #[track_caller]
    fn fails_with(&self, words: &[&str]) {
        let message = generate::generate(self.0.path(), None).err().expect("the build should fail").to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn digest(text: &str) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(text)))
}

#[test]
fn the_generated_code_is_as_reviewed() {
    insta::assert_snapshot!("generated", include_str!(concat!(env!("OUT_DIR"), "/trace.rs")));
}

#[test]
fn a_vendored_copy_is_picked_up_and_gives_the_same_code() {
    let schemas = Schemas::copy().vendor();
    let (vendored, plain) = (schemas.build(), Schemas::copy().build());
    assert_eq!(vendored.types, plain.types);
    assert!(vendored.pins.contains(r#"built_from : "upstream""#) && !plain.pins.contains(r#"built_from : "upstream""#));
    assert_eq!(
        vendored.inputs[..5],
        ["pins.json", "fields.json", "0.5.0", "0.5.1", UPSTREAM].map(|name| schemas.path(name))
    );
}

#[test]
fn one_changed_byte_names_the_file_and_both_digests() {
    let schemas = Schemas::copy().vendor();
    let pinned = fs::read_to_string(schemas.path(UPSTREAM)).unwrap();
    let changed = format!("{pinned}\n");
    schemas.write(UPSTREAM, &changed);
    schemas.fails_with(&[UPSTREAM, &digest(&pinned), &digest(&changed)]);
}

#[test]
fn a_named_folder_must_hold_every_file() {
    let schemas = Schemas::copy().vendor();
    let error = generate::generate(schemas.0.path(), Some(schemas.0.path())).err().unwrap();
    assert!(error.to_string().contains("0.5.0/trace-v0.5.json"), "{error}");
}

#[test]
fn a_pin_must_be_a_digest() {
    let schemas = Schemas::copy().edit("pins.json", |pins| pins[1]["sha256"] = "sha256:todo".into());
    schemas.fails_with(&["pins.json is malformed", "64 hex digits"]);
}

#[test]
fn both_sources_are_held_to_the_pinned_shape() {
    let narrow = |definitions: &mut Value| definitions["Environment"]["required"] = json!(["os"]);
    let schemas = Schemas::copy().edit(SHAPE, |shape| narrow(&mut shape["$defs"]));
    schemas.fails_with(&[SHAPE, schemas.read("pins.json")[1]["shape_sha256"].as_str().unwrap(), "hashes to sha256:"]);
    Schemas::copy().vendor().reshape(narrow).fails_with(&[UPSTREAM, "not the pinned shape"]);
}

#[test]
fn a_new_property_fails_until_it_is_dropped_and_then_changes_no_code() {
    let schemas = Schemas::copy().reshape(|definitions| {
        definitions["DecisionData"]["properties"]["quote"] = json!({"type": "string"});
        definitions["EventContext"]["properties"]["prompt"] = json!({"type": "string"});
    });
    schemas.fails_with(&["no fate for /events/*/decision/quote:"]);
    assert_eq!(schemas.add_row("/events/*/decision/quote", "drop").build().types, Schemas::copy().build().types);
}

#[test]
fn the_field_table_must_fit_the_schemas() {
    Schemas::copy().add_row("/events/*/mood", "drop").fails_with(&["/events/*/mood", "no property"]);
    Schemas::copy()
        .add_row("/events/*/context/reasoning_summary", "keep")
        .fails_with(&["no property of a kept object"]);
    Schemas::copy().add_row("/summary", "keep").fails_with(&["one row for /summary"]);
    Schemas::copy().edit("fields.json", |rows| rows[0]["reason"] = json!(" ")).fails_with(&["with a reason"]);
    Schemas::copy().add_row("/x", "maybe").fails_with(&["fields.json is malformed"]);
    Schemas::copy().edit("pins.json", |pins| *pins = json!([])).fails_with(&["pins no version"]);
}

#[test]
fn a_fate_that_the_types_cannot_honour_fails() {
    let turn = |path: &str, fate: &str| {
        Schemas::copy().edit("fields.json", |rows| {
            rows.as_array_mut().unwrap().iter_mut().find(|row| row["path"] == path).unwrap()["fate"] = fate.into();
        })
    };
    turn("/events/*/tool_call/input", "keep").fails_with(&["/events/*/tool_call/input cannot be kept"]);
    turn("/events/*/decision/resolved_by/role", "drop").fails_with(&["Actor is kept differently"]);
}
