//! The programs that run agents, and how each differs.

mod host_file;
mod json_file;
mod toml_file;
pub(super) mod wiring;

use std::path::Path;

pub(super) use host_file::Server;
use serde::Serialize;

use crate::base::text::display_as_serialized;

/// A program that runs an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Claude,
    Copilot,
    Codex,
    Gemini,
}

display_as_serialized!(Host);

pub(crate) struct Ways {
    /// The files of a project that name its MCP servers and its hooks.
    pub(super) servers: &'static str,
    pub(super) hooks: &'static str,
    /// A file of instructions that shows that a project uses it.
    instructions: Option<&'static str>,
    pub(super) events: &'static [&'static str],
    /// The time limit of a hook, in its own unit, and that of the hook at the end. Only the first import of a large store
    /// comes near it.
    pub(super) time_limits: [u32; 2],
    /// The variable in which it gives a hook the project's folder.
    pub(crate) folder_variable: Option<&'static str>,
    /// It takes the agent's text from a key at the top of the answer, which Codex would refuse.
    pub(super) reads_only_top_level: bool,
    /// It drops the agent's text at a start after `/clear`, and after a tool that failed.
    pub(super) loses_text: bool,
    /// What a person has to do before it runs the hooks.
    pub(crate) trust: Option<&'static str>,
}

const CLAUDE: Ways = Ways {
    servers: ".mcp.json",
    hooks: ".claude/settings.json",
    instructions: Some("CLAUDE.md"),
    events: &[
        "SessionStart",
        "SubagentStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "PostToolUseFailure",
        "SessionEnd",
    ],
    time_limits: [120, 120],
    folder_variable: Some("CLAUDE_PROJECT_DIR"),
    reads_only_top_level: false,
    loses_text: false,
    trust: None,
};

const COPILOT: Ways = Ways {
    instructions: Some(".github/copilot-instructions.md"),
    folder_variable: Some("COPILOT_PROJECT_DIR"),
    reads_only_top_level: true,
    ..CLAUDE
};

const CODEX: Ways = Ways {
    servers: ".codex/config.toml",
    hooks: ".codex/hooks.json",
    instructions: None,
    events: &["SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "SessionEnd"],
    // It warns at every start of a longer one at the end.
    time_limits: [120, 3],
    folder_variable: None,
    trust: Some("In Codex, trust the project, and then each new or reworded hook in /hooks."),
    ..CLAUDE
};

const GEMINI: Ways = Ways {
    servers: ".gemini/settings.json",
    hooks: ".gemini/settings.json",
    instructions: None,
    events: &["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "PreCompress", "SessionEnd"],
    time_limits: [120_000, 120_000],
    folder_variable: Some("GEMINI_PROJECT_DIR"),
    loses_text: true,
    trust: Some("In Gemini CLI, trust this folder."),
    ..CLAUDE
};

impl Host {
    pub(crate) const ALL: [Self; 4] = [Self::Claude, Self::Copilot, Self::Codex, Self::Gemini];

    pub(crate) fn ways(self) -> &'static Ways {
        match self {
            Self::Claude => &CLAUDE,
            Self::Copilot => &COPILOT,
            Self::Codex => &CODEX,
            Self::Gemini => &GEMINI,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.to_string().eq_ignore_ascii_case(name.trim()))
    }

    /// The host that runs this hook, with the project's folder. The others set Claude Code's variable too.
    pub(crate) fn running<T>(variable: impl Fn(&str) -> Option<T>) -> Option<(Self, T)> {
        Self::ALL.into_iter().rev().find_map(|host| Some((host, variable(host.ways().folder_variable?)?)))
    }

    pub(super) fn is_used_in(self, folder: &Path) -> bool {
        let Ways { servers, hooks, instructions, .. } = self.ways();
        let own = [servers, hooks].into_iter().filter(|_| self != Self::Copilot);
        own.chain(instructions).any(|name| folder.join(name).exists())
    }
}
