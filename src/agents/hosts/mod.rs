//! The entries that wire Proofpress into each host. They name no path, so that the files can be committed.

mod json_file;
mod toml_file;

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstNode};
use jsonc_parser::json;
use serde::Serialize;
use serde_json::Value;

use self::json_file::JsonFile;
use self::toml_file::TomlFile;
use crate::base::file::{SMALL_FILE_BYTES, read_optional};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::display_as_serialized;

const SERVER: &str = "proofpress";
const EARLIER_HOOKS: [&str; 2] = ["proofpress hook session-start", "proofpress hook session-end"];
const NOT_INSTALLED: &str = r#"{"systemMessage": "Proofpress is not installed, so your agent gets none of the approved claims of this project."}"#;

/// A program that runs an agent, and that [`Init`](super::Init) can wire up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Host {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
}

display_as_serialized!(Host);

/// A file, and the text that it is to have.
pub(super) type Edit = (PathBuf, String);

impl Host {
    pub(super) const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Gemini];

    /// The host that is called `claude`, `codex` or `gemini`, in any case.
    #[must_use]
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.to_string().eq_ignore_ascii_case(name.trim()))
    }

    fn servers_file(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    fn hooks_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    fn events(self) -> &'static [&'static str] {
        match self {
            Self::Claude | Self::Codex => {
                &["SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse", "SessionEnd"]
            }
            Self::Gemini => &["SessionStart", "BeforeAgent", "AfterTool", "SessionEnd"],
        }
    }

    /// In the host's own unit. Only the first import of a large store comes near it.
    fn time_limit(self, event: &str) -> u32 {
        match (self, event) {
            (Self::Gemini, _) => 120_000,
            // Codex warns at every start of a longer one.
            (Self::Codex, "SessionEnd") => 3,
            (Self::Claude | Self::Codex, _) => 120,
        }
    }

    pub(super) fn is_used_in(self, folder: &Path) -> bool {
        let instructions = (self == Self::Claude).then_some("CLAUDE.md");
        [self.servers_file(), self.hooks_file()].into_iter().chain(instructions).any(|name| folder.join(name).exists())
    }

    /// The value that the host gives this variable for one of the project's other MCP servers.
    pub(super) fn variable(self, folder: &Path, name: &str) -> Option<String> {
        let path = folder.join(self.servers_file());
        match self {
            Self::Codex => TomlFile::read(path).ok()?.variable(name),
            Self::Claude | Self::Gemini => JsonFile::read(path).ok()?.variable(name),
        }
    }

    /// The host's files in `folder` that lack an entry of ours.
    pub(super) fn edits(self, folder: &Path) -> Result<Vec<Edit>> {
        let (servers, hooks) = (folder.join(self.servers_file()), JsonFile::read(folder.join(self.hooks_file()))?);
        let arguments = ["mcp".into(), "--proposer".into(), format!("agent:{self}")];
        let servers = match self {
            Self::Claude => {
                hooks.include("permissions", "allow", "mcp__proofpress")?;
                hooks.include("permissions", "deny", "Edit(/.proofpress/**)")?;
                let servers = JsonFile::read(servers)?;
                servers.add_server(&arguments).map(|()| servers.edit())?
            }
            Self::Codex => TomlFile::read(servers)?.with_server(&arguments)?,
            Self::Gemini => hooks.add_server(&arguments).map(|()| None)?,
        };
        self.events().iter().try_for_each(|event| self.add_hook(&hooks, event))?;
        Ok(servers.into_iter().chain(hooks.edit()).collect())
    }

    fn add_hook(self, file: &JsonFile, event: &str) -> Result<()> {
        let (groups, mut is_present) = (file.list("hooks", event)?, false);
        for group in groups.elements() {
            let Some(handlers) = group.as_object().and_then(|group| group.array_value("hooks")) else { continue };
            let (earlier, others): (Vec<_>, Vec<_>) =
                handlers.elements().into_iter().partition(|handler| EARLIER_HOOKS.contains(&&*command_of(handler)));
            // It may have been given a path or a flag since.
            is_present |=
                others.iter().map(command_of).any(|command| command.contains(SERVER) && command.contains("hook event"));
            if others.is_empty() && !earlier.is_empty() {
                group.remove();
            } else {
                earlier.into_iter().for_each(CstNode::remove);
            }
        }
        if !is_present {
            groups.append(self.hook(event));
        }
        Ok(())
    }

    fn hook(self, event: &str) -> CstInputValue {
        let otherwise = if event == "SessionStart" { format!("else echo '{NOT_INSTALLED}'; ") } else { String::new() };
        let command = format!("if command -v proofpress >/dev/null; then proofpress hook event; {otherwise}fi");
        let timeout = self.time_limit(event);
        json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
    }
}

fn command_of(handler: &CstNode) -> String {
    let handler = handler.to_serde_value().unwrap_or(Value::Null);
    handler["command"].as_str().unwrap_or_default().into()
}

/// A host's file as it is, which is empty if it is missing.
struct Original {
    path: PathBuf,
    text: String,
}

impl Original {
    fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { text: read_optional(&path, SMALL_FILE_BYTES)?.unwrap_or_default(), path })
    }

    /// `why` must quote nothing, since these files hold tokens.
    fn refusal(&self, why: &str) -> Problem {
        Problem::new(Code::InvalidHostFile, format!("{why}; no file was changed, so repair it and run this again"))
            .within(self.path.display())
    }

    fn replaced_by(self, text: String) -> Option<Edit> {
        let has_returns = self.text.contains("\r\n");
        (text != self.text)
            .then(|| (self.path, if has_returns { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }))
    }
}
