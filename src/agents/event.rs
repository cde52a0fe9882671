//! Reads what Claude Code, Codex or Gemini CLI sends to a hook. Nothing of it is stored, and only its name is repeated.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::base::canonical::{Digest, ObjectOnly};
use crate::base::file::{decode, too_large};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::cut_short;
use crate::claims::NamedFiles;

/// An event carries all that a tool printed.
const MAX_EVENT_BYTES: u64 = 64 << 20;
/// The keys of a tool's input that hold what is written to a file or said of the call, and name nothing that it touches.
const PROSE: [&str; 7] = ["content", "description", "instruction", "new_source", "new_string", "old_string", "prompt"];
const MAX_KEY_BYTES: usize = 32;
const FILE_KEYS: [&str; 5] = ["absolute_path", "file", "file_path", "notebook_path", "path"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "dir_path", "directory", "workdir"];

/// Something that has happened in an agent's session. It has no `Debug`, which would print a prompt.
pub struct HostEvent {
    pub(super) name: String,
    pub(super) occasion: Occasion,
    /// Stands for the session or sub-agent, if the host has said which it is.
    pub(super) session: Option<Digest>,
    folder: Option<PathBuf>,
}

pub(super) enum Occasion {
    Start,
    SubagentStart,
    /// With the person's own words.
    Prompt(String),
    /// With the tool's input.
    ToolCall(ToolInput),
    /// The agent has ended the TRACE session with this id.
    TraceEnd(Option<String>),
    End,
}

/// Nothing is parsed into a tree, which for many small values would take seventy times the memory.
#[derive(Deserialize)]
struct Message<'a> {
    hook_event_name: String,
    cwd: Option<PathBuf>,
    #[serde(borrow)]
    session_id: Option<&'a RawValue>,
    agent_id: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    tool_name: Option<&'a RawValue>,
    tool_input: Option<&'a RawValue>,
}

/// The first texts of a tool's input, at any depth, each with the key that it stands under.
#[derive(Default)]
pub(super) struct ToolInput(Vec<(String, String)>);

impl ToolInput {
    const MAX_TEXTS: usize = 10_000;

    fn read(json: Option<&RawValue>) -> Self {
        let mut input = Self::default();
        // What lies deeper than serde follows names nothing.
        let _ = json.map(|json| Gather { key: "", into: &mut input }.deserialize(json));
        input
    }

    fn under(&self, keys: &[&str]) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(key, _)| keys.contains(&key.as_str())).map(|(_, text)| text.as_str())
    }
}

struct Gather<'a> {
    key: &'a str,
    into: &'a mut ToolInput,
}

impl<'de> DeserializeSeed<'de> for Gather<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if PROSE.contains(&self.key) || self.into.0.len() == ToolInput::MAX_TEXTS {
            return IgnoredAny::deserialize(json).map(drop);
        }
        json.deserialize_any(self)
    }
}

macro_rules! pass_over {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, _: $kind) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Gather<'_> {
    type Value = ();

    pass_over!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.into.0.push((cut_short(self.key, MAX_KEY_BYTES), text.into()));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Gather { key: self.key, into: self.into })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            fields.next_value_seed(Gather { key: &key, into: self.into })?;
        }
        Ok(())
    }
}

impl HostEvent {
    /// Reads a host's JSON, of up to 64 MiB. It is `None` for an event that Proofpress has no use for.
    pub fn read(input: impl Read) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let read = input.take(MAX_EVENT_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|error| Problem::io("read", Path::new("the host's event"), &error))? as u64 > MAX_EVENT_BYTES {
            return Err(too_large(MAX_EVENT_BYTES).within("the host's event"));
        }
        let text = without_half_characters(&decode(&bytes).map_err(|problem| problem.within("the host's event"))?);
        // serde's own message could quote a prompt.
        let message =
            Message::deserialize(ObjectOnly(&mut serde_json::Deserializer::from_str(&text))).map_err(|_| {
                Problem::new(
                    Code::MalformedJson,
                    "`hook event` needs a host's JSON object, with a `hook_event_name`, on stdin",
                )
            })?;
        Ok(Self::of(message))
    }

    fn of(message: Message<'_>) -> Option<Self> {
        let text = |json: Option<&RawValue>| json.and_then(|json| String::deserialize(json).ok()).unwrap_or_default();
        let Message { hook_event_name: name, cwd, session_id, agent_id, prompt, tool_name, tool_input } = message;
        let occasion = match name.as_str() {
            "SessionStart" => Occasion::Start,
            "SubagentStart" => Occasion::SubagentStart,
            "UserPromptSubmit" | "BeforeAgent" => Occasion::Prompt(own_words(&text(prompt))),
            "PostToolUse" | "AfterTool" if text(tool_name).ends_with("trace_end_session") => {
                Occasion::TraceEnd(ToolInput::read(tool_input).under(&["session_id"]).next().map(Into::into))
            }
            "PostToolUse" | "AfterTool" => Occasion::ToolCall(ToolInput::read(tool_input)),
            "SessionEnd" => Occasion::End,
            _ => return None,
        };
        // What a sub-agent without an id is given must not count as given to its parent.
        let is_known = session_id.is_some() && (agent_id.is_some() || !matches!(occasion, Occasion::SubagentStart));
        let [session_id, agent_id] = [session_id, agent_id].map(|id| id.map_or("null", RawValue::get));
        let session = is_known.then(|| Digest::of_bytes(format!("{session_id} {agent_id}").as_bytes()));
        Some(Self { name, occasion, session, folder: cwd.filter(|folder| !folder.as_os_str().is_empty()) })
    }

    /// The folder that the agent works in, if the host has said.
    #[must_use]
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The files of the project that the prompt or the tool's input names.
    pub(super) fn files(&self, project: &Path) -> Vec<String> {
        let mut named = NamedFiles::new(project, self.folder().unwrap_or(project));
        match &self.occasion {
            Occasion::Prompt(words) => named.search(words),
            Occasion::ToolCall(input) => {
                input.under(&FOLDER_KEYS).for_each(|folder| named.enter(folder));
                for (key, text) in input.0.iter().filter(|(key, _)| !FOLDER_KEYS.contains(&key.as_str())) {
                    if FILE_KEYS.contains(&key.as_str()) { named.add(text) } else { named.search(text) }
                }
            }
            _ => {}
        }
        named.files
    }
}

/// Gemini CLI puts what a hook gave earlier into the prompt.
fn own_words(prompt: &str) -> String {
    let given = prompt.split_once("<hook_context>");
    let around = given.and_then(|(before, rest)| Some([before, rest.rsplit_once("</hook_context>")?.1].join("\n")));
    around.unwrap_or_else(|| prompt.into())
}

/// A host can cut a text in the middle of an emoji, and serde refuses the escape of half a character.
fn without_half_characters(json: &str) -> String {
    let half = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut whole, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        let (length, replacement) = match (half(escape), escape.get(6..).and_then(half)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\u{fffd}")),
            _ => (escape.ceil_char_boundary(2), None),
        };
        whole.extend([before, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    whole + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn any_text_of_a_host_is_read_as_it_would_be_shown(units in prop::collection::vec(prop_oneof![0xd7f0..0xe010_u16, 0..0x80_u16], 0..8)) {
            let escapes: Vec<_> = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let json = format!(r#"{{"hook_event_name": "BeforeAgent", "prompt": "\\ud800河{}"}}"#, escapes.concat());
            let Occasion::Prompt(words) = HostEvent::read(json.as_bytes()).unwrap().unwrap().occasion else { panic!() };
            prop_assert_eq!(words, format!("\\ud800河{}", String::from_utf16_lossy(&units)));
        }

        #[test]
        fn no_command_names_a_file_outside_the_project(command in r"(cd |\.\./|/|a|河| |'|\\|\n|--- |\*\*\* x: |\.){0,12}") {
            let json = serde_json::json!({"hook_event_name": "AfterTool", "tool_input": {"command": command}}).to_string();
            for file in HostEvent::read(json.as_bytes()).unwrap().unwrap().files(Path::new(env!("CARGO_MANIFEST_DIR"))) {
                prop_assert!(file.trim_end_matches('/').split('/').all(|step| !["", ".", ".."].contains(&step)), "{}", file);
            }
        }
    }
}
