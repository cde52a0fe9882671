//! Reads what a host sends to a hook. Only the id of its session is stored, and only its name is repeated.

use std::collections::BTreeSet;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::cue::{Cue, CueReader};
use super::hosts::Host;
use super::session::SessionId;
use crate::base::canonical::{ClaimId, Digest, ObjectOnly};
use crate::base::file::{decode, too_large};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::cut_short;

/// An event carries all that a tool printed.
const MAX_EVENT_BYTES: u64 = 64 << 20;
/// The keys of a tool's input that hold what is written to a file or said of the call, and name nothing that it touches.
const PROSE: [&str; 10] = [
    "content",
    "description",
    "file_text",
    "instruction",
    "new_source",
    "new_str",
    "new_string",
    "old_str",
    "old_string",
    "prompt",
];
const MAX_KEY_BYTES: usize = 32;
const FILE_KEYS: [&str; 8] =
    ["absolute_path", "destination", "file", "filePath", "file_path", "notebook_path", "path", "source"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "dir_path", "directory", "workdir"];
const COMMAND_KEYS: [&str; 2] = ["cmd", "command"];
/// A tool with one of these in its name changes the files that it is given.
const EDITING: [&str; 10] =
    ["create", "delete", "edit", "insert", "move", "patch", "remove", "rename", "replace", "write"];
/// The elements in which hosts add their own words to a prompt.
const HOSTS_OWN: [&str; 9] = [
    "environment_context",
    "hook_context",
    "ide_opened_file",
    "ide_selection",
    "local-command-stdout",
    "subagent_notification",
    "system-reminder",
    "system_notification",
    "task-notification",
];

/// Something that has happened in an agent's session. It has no `Debug`, which would print a prompt.
pub struct HostEvent {
    pub(super) name: String,
    pub(super) host: Option<Host>,
    pub(super) occasion: Occasion,
    /// Whether the host will pass an answer's text on to the agent.
    pub(super) is_heard: bool,
    pub(super) session: SessionId,
    /// Stands for the session's agent or sub-agent, if the host has said which it is.
    pub(super) agent: Option<Digest>,
    /// The ids in an answer of one of our MCP tools that give claims.
    pub(super) read_claims: Vec<ClaimId>,
    folder: Option<PathBuf>,
    /// The person's own words, or a tool's error.
    words: String,
    tool: String,
    input: ToolInput,
}

pub(super) enum Occasion {
    Start {
        is_sub_agent: bool,
    },
    /// The agent is losing what it was told, and no start will follow.
    Forgetting,
    Prompt,
    BeforeCall,
    AfterCall,
    /// The agent has ended the TRACE session with this id.
    TraceEnd(Option<String>),
    End,
}

/// Nothing is parsed into a tree, which for many small values would take seventy times the memory.
#[derive(Deserialize)]
struct Message<'a> {
    #[serde(default)]
    hook_event_name: String,
    cwd: Option<PathBuf>,
    #[serde(borrow)]
    session_id: Option<&'a RawValue>,
    agent_id: Option<&'a RawValue>,
    prompt: Option<&'a RawValue>,
    tool_name: Option<&'a RawValue>,
    tool_input: Option<&'a RawValue>,
    #[serde(alias = "tool_result")]
    tool_response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    source: Option<&'a RawValue>,
    trigger: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response {
    error: Option<IgnoredAny>,
}

/// The first texts of a tool's input, at any depth, each with the key that it stands under.
#[derive(Default)]
struct ToolInput(Vec<(String, String)>);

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
    pub fn read(input: impl Read, host: Option<Host>) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let read = input.take(MAX_EVENT_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|error| Problem::io("read", Path::new("the host's event"), &error))? as u64 > MAX_EVENT_BYTES {
            return Err(too_large(MAX_EVENT_BYTES).within("the host's event"));
        }
        let text = without_half_characters(&decode(&bytes).map_err(|problem| problem.within("the host's event"))?);
        // serde's own message could quote a prompt.
        let message = Message::deserialize(ObjectOnly(&mut serde_json::Deserializer::from_str(&text)))
            .map_err(|_| Problem::new(Code::MalformedJson, "`hook event` needs a host's JSON object on stdin"))?;
        Ok(Self::of(message, host))
    }

    fn of(message: Message<'_>, host: Option<Host>) -> Option<Self> {
        let text = |json: Option<&RawValue>| json.and_then(|json| String::deserialize(json).ok()).unwrap_or_default();
        let Message { hook_event_name: name, cwd, session_id, agent_id, tool_response, .. } = message;
        let (tool, input) = (text(message.tool_name).to_lowercase(), ToolInput::read(message.tool_input));
        let occasion = match name.as_str() {
            "SessionStart" => Occasion::Start { is_sub_agent: false },
            "SubagentStart" => Occasion::Start { is_sub_agent: true },
            "PreCompress" if text(message.trigger) == "manual" => Occasion::Forgetting,
            "UserPromptSubmit" | "BeforeAgent" => Occasion::Prompt,
            "PreToolUse" | "BeforeTool" => Occasion::BeforeCall,
            "PostToolUse" | "AfterTool" if tool.ends_with("trace_end_session") => {
                Occasion::TraceEnd(input.under(&["session_id"]).next().map(Into::into))
            }
            "PostToolUse" | "AfterTool" | "PostToolUseFailure" => Occasion::AfterCall,
            "SessionEnd" => Occasion::End,
            _ => return None,
        };
        let loses_text = host.is_some_and(|host| host.ways().loses_text);
        let has_failed = || {
            tool_response
                .and_then(|json| Response::deserialize(json).ok())
                .is_some_and(|response| response.error.is_some())
        };
        let (is_heard, words) = match occasion {
            Occasion::Start { .. } => (!loses_text || text(message.source) != "clear", String::new()),
            Occasion::Prompt => (true, own_words(text(message.prompt))),
            Occasion::BeforeCall => (true, String::new()),
            Occasion::AfterCall | Occasion::TraceEnd(_) => (!(loses_text && has_failed()), text(message.error)),
            Occasion::Forgetting | Occasion::End => (false, String::new()),
        };
        let gives_claims = ["proofpress_get_claim", "proofpress_get_context"].iter().any(|ours| tool.ends_with(ours));
        let read_claims = tool_response.filter(|_| gives_claims).map(|json| claims_in(json.get())).unwrap_or_default();
        // What a sub-agent without an id is given must not count as given to its parent.
        let is_known = session_id.is_some() && (agent_id.is_some() || name != "SubagentStart");
        let [session_json, agent_json] = [session_id, agent_id].map(|id| id.map_or("null", RawValue::get));
        let agent = is_known.then(|| Digest::of_bytes(format!("{session_json} {agent_json}").as_bytes()));
        let session = Some(text(session_id))
            .filter(|id| !id.is_empty())
            .map_or_else(|| SessionId::made_up("hook"), |id| SessionId::of(&id));
        let folder = cwd.filter(|folder| !folder.as_os_str().is_empty());
        Some(Self { name, host, occasion, is_heard, session, agent, read_claims, folder, words, tool, input })
    }

    /// The folder that the agent works in, if the host has said.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub(super) fn cue(&self, project: &Path) -> Cue {
        let (mut reader, input) = (CueReader::new(project, self.folder().unwrap_or(project)), &self.input);
        if let Occasion::Prompt = self.occasion {
            reader.read.search(&self.words);
        }
        input.under(&FOLDER_KEYS).for_each(|folder| reader.enter(folder));
        let command: Vec<_> = input.under(&COMMAND_KEYS).collect();
        // An editor of several modes takes the mode as its `command`.
        let (name, has_patch) =
            (self.tool.rsplit("__").next().unwrap_or_default(), command.iter().copied().any(is_patch));
        let is_editing = has_patch || EDITING.iter().any(|verb| name.contains(verb)) && command != ["view"];
        match command.as_slice() {
            [_] if has_patch => {}
            [line] => reader.add_shell_line(line),
            words => reader.add_shell_line(&shlex::try_join(words.iter().copied()).unwrap_or_default()),
        }
        for (key, text) in input.0.iter().map(|(key, text)| (key.as_str(), text.as_str())) {
            if FILE_KEYS.contains(&key) {
                if is_editing { &mut reader.changed } else { &mut reader.read }.add(text);
            } else if is_editing && is_patch(text) {
                reader.changed.search(text);
            } else if !FOLDER_KEYS.contains(&key) && !COMMAND_KEYS.contains(&key) {
                reader.read.search(text);
            }
        }
        reader.finish(self.words.clone())
    }
}

fn is_patch(text: &str) -> bool {
    ["*** ", "--- ", "diff --git a/"].iter().any(|mark| text.trim_start().starts_with(mark))
}

fn own_words(mut prompt: String) -> String {
    for element in HOSTS_OWN {
        let (opening, closing) = (format!("<{element}>"), format!("</{element}>"));
        let mut parts = prompt.split(&opening);
        let first = parts.next().unwrap_or_default();
        let rest = parts.map(|part| part.rsplit_once(&closing).map_or(part, |(_, after)| after));
        prompt = [first].into_iter().chain(rest).collect::<Vec<_>>().join("\n");
    }
    prompt
}

fn claims_in(text: &str) -> Vec<ClaimId> {
    let ids = text.match_indices("clm_").filter_map(|(start, _)| text.get(start..start + 20)?.parse().ok());
    Vec::from_iter(ids.take(ToolInput::MAX_TEXTS).collect::<BTreeSet<_>>())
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
            let words = HostEvent::read(json.as_bytes(), None).unwrap().unwrap().words;
            prop_assert_eq!(words, format!("\\ud800河{}", String::from_utf16_lossy(&units)));
        }

        #[test]
        fn no_command_names_a_file_outside_the_project(command in r"(cd |\.\./|/|a|河| |'|\\|\n|--- |\*\*\* x: |\.){0,12}") {
            let json = serde_json::json!({"hook_event_name": "AfterTool", "tool_input": {"command": command}}).to_string();
            for file in HostEvent::read(json.as_bytes(), None).unwrap().unwrap().cue(Path::new(env!("CARGO_MANIFEST_DIR"))).files {
                prop_assert!(file.trim_end_matches('/').split('/').all(|step| !["", ".", ".."].contains(&step)), "{}", file);
            }
        }
    }
}
