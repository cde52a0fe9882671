//! Sets a project up.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::host;
use crate::file::{SMALL_FILE_BYTES, read_optional, replace};
use crate::import::{Import, SessionStore};
use crate::ledger::Ledger;
use crate::problem::{Code, Problem, Result};
use crate::project::{SETTINGS_FILE, WorkTree, is_users_home};
use crate::record::ProjectKey;
use crate::secrets::SecretsMode;

/// Writes a project's settings, and wires its agent up. It imports nothing, and run again it changes nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Init {
    folder: PathBuf,
    project: Option<String>,
    claude: bool,
    dry_run: bool,
}

/// What setting up did, or would do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InitReport {
    /// The project's key.
    pub project: String,
    /// The files that were written, relative to the folder where they are below it.
    pub changed: Vec<String>,
    /// TRACE's folder of sessions.
    pub store: String,
    /// How many of them are the project's.
    pub sessions: usize,
    /// Whether Claude Code is wired up.
    pub claude: bool,
}

impl Init {
    /// Sets up the project that holds this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), project: None, claude: false, dry_run: false }
    }

    /// Names the project. Without this it is the one in the settings, or else it is found as TRACE finds it.
    pub fn project(self, name: impl Into<String>) -> Self {
        Self { project: Some(name.into()), ..self }
    }

    /// Wires up Claude Code even where there is no `.claude` folder yet.
    pub fn claude(self, claude: bool) -> Self {
        Self { claude, ..self }
    }

    /// Reports as a real run would, and writes nothing.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Every file is read and checked before the first is written.
    pub fn run(&self, ledger: &Ledger) -> Result<InitReport> {
        let here = self.folder.canonicalize().map_err(|error| Problem::io("find", &self.folder, &error))?;
        let ledger = &ledger.to_set_up(&here);
        // A ledger that was named may be anywhere, and the host's files are for the work here.
        let home = Some(ledger.project.folder()).filter(|home| here.starts_with(home)).unwrap_or(&here);
        let before = ledger.project.settings()?;
        let project = match (&self.project, &before.project) {
            (Some(name), _) => key_of(name),
            (None, Some(kept)) => Some(kept.clone()),
            (None, None) => detect_project(home)?,
        };
        let project = project.ok_or_else(|| {
            Problem::new(Code::InvalidValue, "the project's name has no letter or digit; give one with --project")
        })?;
        let mut settings = before.clone();
        (settings.project, settings.secrets) = (Some(project.clone()), before.secrets.or(Some(SecretsMode::Mask)));

        // In the user's home folder, that is the host's own folder, whose settings apply to every project.
        let is_hosts_own = is_users_home(home) && home.join(".claude/projects").is_dir();
        let claude = self.claude || home.join(".claude").is_dir() && !is_hosts_own;
        let edits = if claude { host::edits(home)? } else { Vec::new() };
        let folder = SessionStore::folder_in(&ledger.project, &settings)?;
        let sessions = Import::count_sessions(ledger, &folder, &project)?;
        let mut changed = Vec::from_iter((settings != before).then(|| ledger.project.file(SETTINGS_FILE)).transpose()?);
        changed.extend(ledger.project.rules_that_hide_settings()?);
        changed.extend(edits.iter().map(|(path, _)| path.clone()));

        if !self.dry_run {
            ledger.warn(ledger.project.save(&settings)?);
            for (path, text) in &edits {
                let failed = |error| Problem::io("write", path, &error);
                path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
                replace(path, |file| file.write_all(text.as_bytes()).map_err(failed))?;
            }
        }
        let changed =
            changed.iter().map(|path| path.strip_prefix(&here).unwrap_or(path).display().to_string()).collect();
        Ok(InitReport { project, changed, store: folder.display().to_string(), sessions, claude })
    }
}

/// In TRACE's order: its pin file, then the name of the Git folder, then that of this one.
fn detect_project(home: &Path) -> Result<Option<String>> {
    let pinned = read_optional(&home.join(".claude/trace.project"), SMALL_FILE_BYTES)?;
    let name_of = |folder: &Path| key_of(&folder.file_name()?.to_string_lossy());
    Ok(pinned.as_deref().and_then(key_of).or_else(|| name_of(&WorkTree::holding(home)?.top)).or_else(|| name_of(home)))
}

fn key_of(name: &str) -> Option<String> {
    Some(ProjectKey::of(name).0).filter(|key| !key.is_empty())
}
