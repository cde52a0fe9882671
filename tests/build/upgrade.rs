//! A made-up version, accepted by editing `schemas/` in a copy of the project, and then built and run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{NEXT, Schemas, in_project};

/// The copy shares the project's target folder, for the compiled dependencies. Its own name keeps its outputs apart.
const NAME: &str = "proofpress-upgraded";

fn copy(from: &Path, to: &Path) {
    for file in WalkDir::new(from).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let target = to.join(file.path().strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(file.path()).unwrap()).unwrap();
    }
}

/// The binary, or what the compiler said.
fn build(schemas: &Schemas) -> Result<PathBuf, String> {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (project, target) = (scratch.join(NAME), scratch.parent().unwrap());
    if project.exists() {
        fs::remove_dir_all(&project).unwrap();
    }
    for folder in ["benches", "docs", "src"] {
        copy(&in_project(folder), &project.join(folder));
    }
    copy(schemas.0.path(), &project.join("schemas"));
    for file in ["Cargo.toml", "Cargo.lock", "README.md", "askama.toml", "build.rs"] {
        let text = fs::read_to_string(in_project(file)).unwrap();
        let text = (text.replace("name = \"proofpress\"", &format!("name = \"{NAME}\"")))
            .replace("[lib]", "[lib]\nname = \"proofpress\"");
        fs::write(project.join(file), text).unwrap();
    }
    // Building a test builds the binary too, and with the features that the dependencies are already compiled with.
    fs::create_dir(project.join("tests")).unwrap();
    fs::write(project.join("tests/empty.rs"), "//! Only ever built.\n").unwrap();
    let output = Command::new(env!("CARGO"))
        .args(["test", "--offline", "--no-run", "--test", "empty", "--target-dir"])
        .arg(target)
        .current_dir(project)
        .env_remove("TRACE_SCHEMA_DIR")
        .output()
        .unwrap();
    let binary = target.join("debug").join(NAME).with_extension(std::env::consts::EXE_EXTENSION);
    if output.status.success() { Ok(binary) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

fn kiln() -> Value {
    fs::read_to_string(in_project("fixtures/kiln.trace.json")).unwrap().parse().unwrap()
}

fn push(shape: &mut Value, list: &str, value: &str) {
    shape.pointer_mut(list).unwrap().as_array_mut().unwrap().push(value.into());
}

/// A binary, and a folder with its ledger.
struct User<'a>(&'a Path, TempDir);

impl<'a> User<'a> {
    fn of(binary: &'a Path) -> Self {
        Self(binary, TempDir::new().unwrap())
    }

    fn run(&self, arguments: &str) -> Output {
        let mut command = Command::new(self.0);
        command.args(arguments.split(' ')).env_clear().env("HOME", self.1.path()).current_dir(&self.1).output().unwrap()
    }

    /// The report on the kiln session, under `version` and with the value at each pointer replaced.
    fn import(&self, version: &str, edits: &[(&str, Value)]) -> Value {
        let mut session = kiln();
        session["trace_version"] = version.into();
        for (pointer, value) in edits {
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            session.pointer_mut(parent).unwrap()[key] = value.clone();
        }
        fs::write(self.1.path().join("in.json"), session.to_string()).unwrap();
        serde_json::from_slice::<Value>(&self.run("evidence import in.json").stdout).unwrap()["files"][0].take()
    }
}

#[test]
#[ignore = "it compiles the crate again"]
fn a_version_is_accepted_by_editing_schemas_alone() {
    what_needs_code_fails_at_its_place();

    let binary = build(&Schemas::copy().upgrade(|shape| {
        push(shape, "/$defs/ToolCallData/properties/status/enum", "cancelled");
        push(shape, "/$defs/DecisionData/properties/disposition/enum", "deferred");
        shape["properties"]["events"]["minItems"] = json!(1);
        push(shape, "/$defs/ToolCallData/required", "status");
        let definitions = &mut shape["$defs"];
        definitions["MeasurementMethod"]["properties"]["name"] = json!({"type": "string"});
        definitions["DecisionConfidence"]["properties"]["evidence_digests"]["additionalProperties"] =
            json!({"type": "string", "pattern": "^sha"});
        definitions["SessionMetadata"]["properties"].as_object_mut().unwrap().remove("project_key");
        definitions["MeasurementMethod"]["properties"]["resamples"]["minimum"] = json!(0);
        definitions["Label"] = json!({"type": "string", "minLength": 1});
        definitions["Actor"]["properties"]["role"]["default"] = json!("helper");
        definitions["DecisionData"]["properties"]["tags"]["uniqueItems"] = json!(true);
        definitions["DecisionConfidence"]["properties"]["evidence_digests"]["maxProperties"] = json!(2);
        definitions["MeasurementInterval"]["properties"]["lower"]["minimum"] = json!(-99.5);
        let call = &mut definitions["ToolCallData"]["properties"];
        call["host"]["default"] = json!("internal");
        call["duration_ms"]["maximum"] = json!(60_000);
        call["name"] = json!({"$ref": "#/$defs/Label", "maxLength": 20});
        call["output_hash"] = json!({"type": "string", "enum": [kiln()["events"][1]["tool_call"]["output_hash"]]});
        call["server"]["pattern"] = json!("^[a-z]");
    }))
    .unwrap_or_else(|said| panic!("{said}"));
    its_rules_are_its_own(&binary);
    what_it_loosens_or_lacks_is_its_own(&binary);
    its_defaults_are_its_own(&binary);

    let current = Path::new(env!("CARGO_BIN_EXE_proofpress"));
    for pin in proofpress::schema::pins() {
        let [before, after] = [current, &binary].map(|binary| {
            let user = User::of(binary);
            user.import(pin.version, &[]);
            String::from_utf8(user.run("evidence list").stdout).unwrap()
        });
        assert!(before.contains("evd_"));
        assert_eq!(before, after);
    }

    let user = User::of(&binary);
    assert_eq!(user.import(NEXT, &[("/events/8/decision/disposition", json!("deferred"))])["status"], "imported");
    assert!(String::from_utf8_lossy(&user.run("evidence list --disposition deferred").stdout).contains("evt_009"));
}

fn what_needs_code_fails_at_its_place() {
    let schemas = Schemas::copy().add_row("/events/*/tool_call/region", "keep").upgrade(|shape| {
        shape["$defs"]["ToolCallData"]["properties"]["region"] = json!({"type": "string"});
    });
    let said = build(&schemas).unwrap_err();
    assert!(said.contains("`region`") && said.contains("due to 1 previous error"), "{said}");
    assert!(said.replace('\\', "/").contains("src/trace/profile/mod.rs"), "{said}");

    let schemas = Schemas::copy().upgrade(|shape| push(shape, "/$defs/Actor/properties/type/enum", "équipe"));
    let said = build(&schemas).unwrap_err();
    assert!(said.contains("équipe") && said.contains("printable ASCII"), "{said}");
}

fn its_rules_are_its_own(binary: &Path) {
    let digest = format!("sha256:{:064}", 0);
    for (pointer, value, words) in [
        ("/events", json!([]), "at least 1 item"),
        ("/events/0/tool_call/duration_ms", json!(60_001), "at most 60000"),
        ("/events/0/tool_call/name", json!(""), "at least 1 character"),
        ("/events/0/tool_call/name", json!("é".repeat(21)), "at most 20 characters"),
        ("/events/0/tool_call/server", json!("Kiln"), "matches ^[a-z]"),
        ("/events/0/tool_call/output_hash", json!("some"), "one of"),
        ("/events/0/tool_call/status", Value::Null, "one of"),
        ("/events/2/decision/tags", json!(["a", "a"]), "without repeats"),
        ("/events/3/decision/confidence/interval/lower", json!(-100), "at least -99.5"),
        ("/events/3/decision/confidence/evidence_digests", json!({"a": digest, "b": digest, "c": digest}), "2 members"),
    ] {
        let (user, edit) = (User::of(binary), [(pointer, value)]);
        let problem = user.import(NEXT, &edit)["problems"][0].take();
        assert!(problem["pointer"] == pointer && problem["message"].to_string().contains(words), "{problem}");
        assert_eq!(user.import("0.5.1", &edit)["problems"][0], Value::Null, "{pointer}");
    }
    let user = User::of(binary);
    let too_long = [("/events/0/tool_call/server", json!("x".repeat((1 << 20) + 1)))];
    assert_eq!(user.import(NEXT, &too_long)["problems"][0]["code"], "text_too_long");

    let edits = [
        ("/events/0/tool_call/status", json!("cancelled")),
        ("/events/0/tool_call/duration_ms", json!(60_000)),
        ("/events/0/tool_call/name", json!("é".repeat(20))),
    ];
    let refusal = user.import("0.5.1", &edits)["problems"][0]["message"].to_string();
    assert!(refusal.contains("timeout") && !refusal.contains("cancelled"), "{refusal}");
    assert_eq!(user.import(NEXT, &edits)["status"], "imported");
    assert!(user.run("ledger verify").status.success());
}

fn what_it_loosens_or_lacks_is_its_own(binary: &Path) {
    let digests = "/events/3/decision/confidence/evidence_digests";
    let call = json!({"server": "kiln", "name": "fire"});
    for (pointer, value, refusals) in [
        ("/events/3/decision/confidence/method/name", json!("a\tb"), [Some("that matches"), None]),
        (digests, json!({"a": "sha512:0"}), [Some("71 characters"), Some("be a `sha256:` digest")]),
        ("/metadata/project_key", json!(7), [Some("be text"), None]),
        ("/events/0/tool_call", call, [None, Some("have `status`")]),
    ] {
        for (version, refusal) in ["0.5.1", NEXT].into_iter().zip(refusals) {
            let report = User::of(binary).import(version, &[(pointer, value.clone())]);
            match refusal {
                Some(words) => assert!(report["problems"][0]["message"].to_string().contains(words), "{report}"),
                None => assert_eq!(report["status"], "imported", "{report}"),
            }
        }
    }
}

fn its_defaults_are_its_own(binary: &Path) {
    let (host, role) = ("/events/0/tool_call/host", "/events/0/actor/role");
    for (version, pointer, value, is_same) in [
        (NEXT, host, "internal", true),
        (NEXT, host, "mcp", false),
        (NEXT, role, "helper", true),
        ("0.5.1", host, "internal", false),
        ("0.5.1", host, "mcp", true),
        ("0.5.1", role, "helper", false),
    ] {
        let user = User::of(binary);
        assert_eq!(user.import(version, &[(pointer, Value::Null)])["status"], "imported");
        let status = user.import(version, &[(pointer, value.into())])["status"].take();
        assert_eq!(status, if is_same { "unchanged" } else { "conflict" }, "{version} {value}");
    }
}
