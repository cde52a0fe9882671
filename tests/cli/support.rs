//! A scratch folder to run the binary in, and ways to edit a session.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Every dropped text in the fixtures holds this word.
pub const DROPPED: &str = "DROPPED";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(in_project(path)).unwrap()).unwrap()
}

/// Two calls (0, 1), a revised decision (2) and its revision (3), a note (4), a state change (5), a contribution
/// (6), the note's correction (7) and an open decision (8).
pub fn kiln() -> Value {
    read_json("fixtures/kiln.trace.json")
}

/// The accepted versions, as a message lists them.
pub fn accepted_versions() -> String {
    proofpress::schema::pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ")
}

pub fn shape() -> Value {
    read_json("schemas/0.5.1/shape.json")
}

pub fn orchard() -> Value {
    read_json("fixtures/orchard.trace.json")
}

/// The kiln session once its open decision has been accepted.
pub fn kiln_resolved() -> Value {
    let accepted = with(kiln(), "/events/8/decision/disposition", "accepted");
    with(accepted, "/events/8/decision/resolved_by", json!({"type": "human", "id": "human:potter"}))
}

/// The kiln session's events over and over, under another session id.
pub fn long_session(id: &str, events: usize) -> Value {
    let mut session = with(kiln(), "/id", id);
    let cycle = session["events"].as_array().unwrap().iter().cycle().zip(1..=events);
    session["events"] =
        cycle.map(|(event, n)| with(with(event.clone(), "/id", format!("evt_{n:03}")), "/session_id", id)).collect();
    session
}

/// A session of one note, which corrects `target`.
pub fn correcting(id: &str, target: &str) -> Value {
    let note = with(long_session(id, 8)["events"][7].take(), "/annotation/corrects_event_ids", [target]);
    with(long_session(id, 0), "/events", [note])
}

pub fn with(mut document: Value, pointer: &str, value: impl Into<Value>) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match document.pointer_mut(parent).unwrap_or_else(|| panic!("no {parent}")) {
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = value.into(),
        object => object[key] = value.into(),
    }
    document
}

pub fn without(mut document: Value, pointer: &str) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    document.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key).unwrap();
    document
}

/// One key of each object in a list.
pub fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_kiln() -> Self {
        let scratch = Self::new();
        scratch.import(&kiln(), "").exits(0);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn ledger(&self) -> PathBuf {
        let in_git = self.path(".git/proofpress/ledger.db");
        if in_git.exists() { in_git } else { self.path(".proofpress/ledger.db") }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Any program, to be run here with none of the caller's settings.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.0.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("PROOFPRESS_UNPROTECTED_KEY", "1").env("PROOFPRESS_NO_SEND", "1");
        command
    }

    /// `proofpress` with arguments written as in a shell.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_proofpress"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    pub fn with_input(&self, input: impl AsRef<[u8]>, arguments: &str) -> Run {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, input).unwrap();
        self.command(arguments).stdin(file.reopen().unwrap()).output().unwrap().into()
    }

    /// Runs a command after a line of shell, such as one that sets a limit.
    pub fn in_shell(&self, setup: &str, arguments: &str) -> Run {
        let mut shell = self.program("sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$@""#), "sh", env!("CARGO_BIN_EXE_proofpress")]);
        shell.args(shlex::split(arguments).unwrap()).output().unwrap().into()
    }

    /// The JSON that a successful command prints.
    #[track_caller]
    pub fn ask(&self, arguments: &str) -> Value {
        self.run(arguments).exits(0).json()
    }

    pub fn import(&self, session: &Value, flags: &str) -> Run {
        self.import_text(session.to_string(), flags)
    }

    pub fn import_text(&self, text: impl AsRef<[u8]>, flags: &str) -> Run {
        self.write("in.json", text);
        self.run(&format!("evidence import in.json {flags}"))
    }

    pub fn export(&self) -> Vec<String> {
        self.run("ledger export").exits(0).stdout.lines().map(Into::into).collect()
    }

    /// The id of the newest evidence of a kiln event.
    pub fn evidence(&self, event: usize) -> String {
        self.ask(&format!("evidence show trace:kiln-0412#evt_{:03}", event + 1))["evidence"]["id"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Proposes a claim on some kiln events, and returns its id.
    pub fn propose(&self, title: &str, events: &[usize], flags: &str) -> String {
        let cited: Vec<_> = events.iter().map(|event| format!("--evidence {}", self.evidence(*event))).collect();
        let command =
            format!("propose --title '{title}' --statement 'It holds.' --scope kiln {} {flags}", cited.join(" "));
        self.ask(&command)["claim"]["id"].as_str().unwrap().into()
    }

    pub fn admit(&self, claim: &str) -> Run {
        self.run(&format!("review {claim} --admit --reviewer human:lead"))
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.ledger()).unwrap()
    }

    /// Runs SQL as someone would who has the file and means to get past its triggers.
    pub fn tamper(&self, statements: &str) {
        self.try_tamper(statements).unwrap();
    }

    pub fn try_tamper(&self, statements: &str) -> rusqlite::Result<()> {
        let database = self.database();
        database.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        database.execute_batch(&format!("PRAGMA synchronous = OFF; {statements}"))
    }
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Run {
    /// Also checks what must hold of every run: no dropped text gets out, and a failure explains itself.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert!(!self.stdout.contains(DROPPED) && !self.stderr.contains(DROPPED), "{self:#?}");
        assert!(code == 0 || self.stderr.contains("proofpress: error: "), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "expected `{words}` in {self:#?}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
