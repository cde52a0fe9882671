//! Finds whether TRACE is set up, and a folder's project and store of sessions where TRACE itself looks for them.

use std::env;
use std::path::{Path, PathBuf};

use super::hosts::{Host, wiring};
use crate::base::file::{SMALL_FILE_BYTES, read_bytes, read_optional, resolved};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{Environment, WorkTree};
use crate::claims::Docket;
use crate::evidence::import::{Refreshed, SessionStore};
use crate::ledger::Ledger;
use crate::record::ProjectKey;

/// In TRACE's order: its server's variable, its pin file, its line in `CLAUDE.md`, the Git folder's name, this folder's.
pub(super) fn project_of(folder: &Path, environment: &Environment) -> Result<Option<String>> {
    if let Some(key) = variable(folder, environment, "TRACE_PROJECT").as_deref().and_then(key_of) {
        return Ok(Some(key));
    }
    let pinned = read_optional(&folder.join(".claude/trace.project"), SMALL_FILE_BYTES)?;
    // TRACE reads past bytes that are not UTF-8, so they must not lose the line here.
    let in_instructions = || {
        let path = Some(folder.join("CLAUDE.md")).filter(|path| path.is_file())?;
        let bytes = read_bytes(&path, SMALL_FILE_BYTES).ok()?;
        key_of(pin_line(&encoding_rs::UTF_8.decode(&bytes).0)?)
    };
    let name_of = |folder: &Path| key_of(&folder.file_name()?.to_string_lossy());
    Ok((pinned.as_deref().and_then(key_of))
        .or_else(in_instructions)
        .or_else(|| name_of(&WorkTree::holding(folder)?.top))
        .or_else(|| name_of(folder)))
}

/// The store that a host gives TRACE's server, spelled where it can be so that it holds on another machine.
pub(super) fn store_of(folder: &Path, environment: &Environment) -> Option<PathBuf> {
    let given = PathBuf::from(variable(folder, environment, "TRACE_SESSIONS_DIR")?);
    if given.is_relative() {
        return Some(given);
    }
    let below = |base: &Path| Some(resolved(&given).strip_prefix(resolved(base)).ok()?.to_owned());
    let in_project = below(folder).map(|rest| Path::new(".").join(rest));
    in_project.or_else(|| Some(Path::new("~").join(below(&env::home_dir()?)?))).or(Some(given))
}

pub(super) fn is_set_up(folder: &Path, store: &SessionStore) -> bool {
    has_server(folder) || store.has_files()
}

fn has_server(folder: &Path) -> bool {
    Host::ALL.into_iter().any(|host| wiring::has_trace(host, folder))
}

/// What to tell a person whose project has no session, unless it does without TRACE.
pub(super) fn lack_of_sessions(ledger: &Ledger, store: &SessionStore, refreshed: &Refreshed) -> Option<Problem> {
    let emptiness = store.emptiness(refreshed)?;
    if is_set_up(ledger.project.folder(), store) {
        return Some(emptiness).filter(|_| Docket::needs_evidence(ledger) || has_server(ledger.project.folder()));
    }
    let hint =
        Hint::terminal("add it with `proofpress init --add-trace`, or do without it with", "init --without-trace");
    let message = format!("TRACE is not set up: no host has its server, and {} has no session", store.folder.display());
    Docket::needs_evidence(ledger).then(|| Problem::new(Code::NoSessions, message).hint(hint))
}

pub(super) fn key_of(name: &str) -> Option<String> {
    Some(ProjectKey::of(name).0).filter(|key| !key.is_empty())
}

/// The name in `TRACE project name: "NAME"`, whose label may be bold.
fn pin_line(text: &str) -> Option<&str> {
    text.split("TRACE project name").skip(1).find_map(|rest| {
        let quoted = rest.trim_start_matches('*').trim_start().strip_prefix(':')?.trim_start().strip_prefix('"')?;
        Some(quoted.split_once('"')?.0).filter(|name| !name.is_empty())
    })
}

fn variable(folder: &Path, environment: &Environment, name: &str) -> Option<String> {
    let value = |host: Host| {
        expanded(&wiring::variable(host, folder, name)?, folder, environment).filter(|value| !value.trim().is_empty())
    };
    Host::ALL.into_iter().find_map(value)
}

/// Fills in `$NAME`, `${NAME}` and `${NAME:-DEFAULT}`, as hosts do. It is `None` if one of them has no value.
fn expanded(text: &str, folder: &Path, environment: &Environment) -> Option<String> {
    let mut pieces = text.split('$');
    let start = pieces.next()?.to_owned();
    pieces.try_fold(start, |before, piece| {
        let (reference, after) = match piece.strip_prefix('{') {
            Some(braced) => braced.split_once('}')?,
            None => {
                piece.split_at(piece.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(piece.len()))
            }
        };
        let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, or)| (name, Some(or)));
        let value = match name {
            "CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR" | "PWD" => folder.to_str()?,
            _ => environment.text(name).or(default)?,
        };
        Some(before + value + after)
    })
}
