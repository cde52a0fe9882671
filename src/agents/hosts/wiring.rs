//! The entries that wire Proofpress into each host. They name no path, so that the files can be committed.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstNode};
use jsonc_parser::json;
use serde_json::Value;

use super::Host;
use super::host_file::{Edit, SERVER, Server};
use super::json_file::JsonFile;
use super::toml_file::TomlFile;
use crate::base::problem::Result;

const NOT_INSTALLED: &str = r#"{"systemMessage": "Proofpress is not installed, so your agent gets none of the approved claims of this project."}"#;

/// The value that the host gives this variable for one of the project's other MCP servers.
pub(crate) fn variable(host: Host, folder: &Path, name: &str) -> Option<String> {
    let path = folder.join(host.ways().servers);
    if host == Host::Codex {
        TomlFile::read(path).ok()?.variable(name)
    } else {
        JsonFile::read(path).ok()?.variable(name)
    }
}

/// Whether the host has an entry for TRACE's server, under any name.
pub(crate) fn has_trace(host: Host, folder: &Path) -> bool {
    let path = folder.join(host.ways().servers);
    let servers = if host == Host::Codex {
        TomlFile::read(path).map(|file| file.servers())
    } else {
        JsonFile::read(path).map(|file| file.servers())
    };
    let is_trace = |(name, entry): &(String, String)| {
        name == "trace" || ["trace-mcp", "trace_mcp", "TRACE_PROJECT"].iter().any(|mark| entry.contains(mark))
    };
    servers.unwrap_or_default().iter().any(is_trace)
}

/// The host's files in `folder` that lack an entry of ours, or the one for TRACE.
pub(crate) fn edits(host: Host, folder: &Path, trace: Option<&Server>) -> Result<Vec<Edit>> {
    let (servers, hooks) = (folder.join(host.ways().servers), JsonFile::read(folder.join(host.ways().hooks))?);
    let ours = Server::ours(&format!("agent:{host}"));
    let mut wanted = [&ours].into_iter().chain(trace.filter(|_| !has_trace(host, folder)));
    let servers = match host {
        Host::Claude | Host::Copilot => {
            hooks.include("permissions", "allow", "mcp__proofpress")?;
            hooks.include("permissions", "deny", "Edit(/.proofpress/**)")?;
            let servers = JsonFile::read(servers)?;
            wanted.try_for_each(|server| servers.add_server(server)).map(|()| servers.edit())?
        }
        Host::Codex => {
            let mut servers = TomlFile::read(servers)?;
            wanted.try_for_each(|server| servers.add_server(server)).map(|()| servers.edit())?
        }
        Host::Gemini => wanted.try_for_each(|server| hooks.add_server(server)).map(|()| None)?,
    };
    add_hooks(host, &hooks)?;
    Ok(servers.into_iter().chain(hooks.edit()).collect())
}

/// The host's file of hooks, if it has some of ours and `init` would change them.
pub(crate) fn outdated_hooks(host: Host, folder: &Path) -> Option<PathBuf> {
    let hooks = JsonFile::read(folder.join(host.ways().hooks)).ok()?;
    add_hooks(host, &hooks).ok()?.then(|| hooks.edit())?.map(|(path, _)| path)
}

/// Returns whether the file had any hook of ours.
fn add_hooks(host: Host, file: &JsonFile) -> Result<bool> {
    let mut had_any = false;
    for event in host.ways().events {
        let (groups, mut is_present) = (file.list("hooks", event)?, false);
        for group in groups.elements() {
            let Some(handlers) = group.as_object().and_then(|group| group.array_value("hooks")) else { continue };
            let (earlier, others): (Vec<_>, Vec<_>) =
                handlers.elements().into_iter().partition(|handler| is_earlier(&command_of(handler)));
            // It may have been given a path or a flag since.
            is_present |=
                others.iter().map(command_of).any(|command| command.contains(SERVER) && command.contains("hook event"));
            had_any |= is_present || !earlier.is_empty();
            if others.is_empty() && !earlier.is_empty() {
                group.remove();
            } else {
                earlier.into_iter().for_each(CstNode::remove);
            }
        }
        if !is_present {
            groups.append(hook(host, event));
        }
    }
    Ok(had_any)
}

/// A POSIX shell and PowerShell read it alike. It exits with 0 whatever happens, as Copilot CLI denies a call whose hook fails.
fn hook(host: Host, event: &str) -> CstInputValue {
    let otherwise = if event == "SessionStart" { format!(" || echo '{NOT_INSTALLED}'") } else { String::new() };
    let (command, timeout) = (
        format!("proofpress hook event{otherwise}; exit 0"),
        host.ways().time_limits[usize::from(event == "SessionEnd")],
    );
    json!({"hooks": [{"type": "command", "command": command, "timeout": timeout}]})
}

/// Whether an earlier release wrote this command.
fn is_earlier(command: &str) -> bool {
    ["proofpress hook session-start", "proofpress hook session-end"].contains(&command)
        || command.starts_with("if command -v proofpress >/dev/null; then proofpress hook event; ")
}

fn command_of(handler: &CstNode) -> String {
    let handler = handler.to_serde_value().unwrap_or(Value::Null);
    handler["command"].as_str().unwrap_or_default().into()
}
