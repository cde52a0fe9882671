//! Sets a project up.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use super::hosts::{Host, wiring};
use super::trace_setup::{key_of, project_of, store_of};
use crate::base::file::replace;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::{SETTINGS_FILE, SecretsMode, is_users_home};
use crate::evidence::import::SessionStore;
use crate::ledger::Ledger;

/// Writes a project's settings, and wires its agents up. It imports nothing, and run again it changes nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Init {
    folder: PathBuf,
    project: Option<String>,
    hosts: Option<BTreeSet<Host>>,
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
    /// The hosts that are wired up.
    pub hosts: Vec<Host>,
}

impl Init {
    /// Sets up the project that holds this folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), project: None, hosts: None, dry_run: false }
    }

    /// Names the project. Without this it is the one in the settings, or else it is found as TRACE finds it.
    pub fn project(self, name: impl Into<String>) -> Self {
        Self { project: Some(name.into()), ..self }
    }

    /// Wires up these hosts, which may be none. Without this it is each that has a file in the project.
    pub fn hosts(self, hosts: impl IntoIterator<Item = Host>) -> Self {
        Self { hosts: Some(self.hosts.into_iter().flatten().chain(hosts).collect()), ..self }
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
            (None, None) => project_of(home, &ledger.project.environment)?,
        };
        let project = project.ok_or_else(|| {
            Problem::new(Code::InvalidValue, "the project's name has no letter or digit; give one with --project")
        })?;
        let mut settings = before.clone();
        (settings.project, settings.secrets) = (Some(project.clone()), before.secrets.or(Some(SecretsMode::Mask)));
        settings.sessions = settings.sessions.or_else(|| store_of(home, &ledger.project.environment));

        // In the user's home folder the files are the hosts' own, and apply to every project.
        let in_use = || Host::ALL.into_iter().filter(|host| host.is_used_in(home) && !is_users_home(home)).collect();
        let hosts = Vec::from_iter(self.hosts.clone().unwrap_or_else(in_use));
        // Two hosts may share their files.
        let mut wired = hosts.clone();
        wired.dedup_by_key(|host| host.ways().hooks);
        let edits = wired.iter().map(|host| wiring::edits(*host, home)).collect::<Result<Vec<_>>>()?.concat();
        let folder = SessionStore::folder_in(&ledger.project, &settings)?;
        let sessions = SessionStore::count_sessions(ledger, &folder, &project)?;
        let mut changed = Vec::from_iter((settings != before).then(|| ledger.project.file(SETTINGS_FILE)).transpose()?);
        changed.extend(ledger.project.rules_that_hide_settings()?);
        changed.extend(edits.iter().map(|(path, _)| path.clone()));

        if !self.dry_run {
            ledger.warn(ledger.project.save(&settings)?);
            // This is how a person says that a ledger which has lost its project is not this one's.
            if ledger.project.ledgers().is_empty() && ledger.project.moved_ledger().is_some() {
                ledger.create()?;
            }
            for (path, text) in &edits {
                let failed = |error| Problem::io("write", path, &error);
                path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
                replace(path, |file| file.write_all(text.as_bytes()).map_err(failed))?;
            }
        }
        let changed =
            changed.iter().map(|path| path.strip_prefix(&here).unwrap_or(path).display().to_string()).collect();
        Ok(InitReport {
            project,
            changed,
            store: folder.display().to_string(),
            sessions,
            claude: hosts.contains(&Host::Claude),
            hosts,
        })
    }
}
