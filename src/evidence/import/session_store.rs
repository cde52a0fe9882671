//! Where a project's sessions are.

use std::env;
use std::path::PathBuf;

use super::{Import, Refreshed};
use crate::base::file::expand_home;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::{Project, Settings};
use crate::base::text::excerpt;
use crate::ledger::Ledger;
use crate::schema::pins;

/// TRACE's folder of sessions, and the project whose sessions are wanted from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionStore {
    /// The folder.
    pub folder: PathBuf,
    /// The project.
    pub project: String,
}

impl SessionStore {
    /// What the ledger's settings say, or `None` if they name no project.
    pub fn of(ledger: &Ledger) -> Result<Option<Self>> {
        let settings = ledger.project.settings()?;
        let Some(project) = settings.project.clone() else { return Ok(None) };
        Ok(Some(Self { folder: Self::folder_in(&ledger.project, &settings)?, project }))
    }

    /// An import of the project that follows TRACE's edits and passes over other versions.
    pub fn import(&self) -> Import {
        Import::new().project(&self.project).record_resolutions(true).follow_adoptions(true).skip_unsupported(true)
    }

    /// What a refresh found wrong with the files. An old archive is nothing to act on, but a newer version means that imports have stopped.
    pub(crate) fn problems(refreshed: &Refreshed) -> Vec<Problem> {
        let numbers = |version: &str| {
            version.split(['.', '-', '+']).map_while(|part| part.parse::<u64>().ok()).collect::<Vec<_>>()
        };
        let newest = pins().iter().map(|pin| numbers(pin.version)).max().unwrap_or_default();
        let newer =
            refreshed.unsupported.iter().filter(|(version, _)| numbers(version) >= newest).map(|(version, count)| {
                let message =
                    format!("sessions of TRACE {version} are not being imported ({count} so far); upgrade proofpress");
                Problem { version: Some(version.clone()), ..Problem::new(Code::UnsupportedVersion, message) }
            });
        newer.chain(refreshed.report.files.iter().filter_map(|file| file.problems.first().cloned())).collect()
    }

    pub(crate) fn emptiness(&self, refreshed: &Refreshed) -> Option<Problem> {
        let (project, folder) = (excerpt(&self.project), self.folder.display());
        let message = if self.folder.is_dir() {
            format!(
                "no session in {folder} is of the project `{project}`; if that is the wrong name, run `proofpress init --project KEY`"
            )
        } else {
            format!(
                "there is no folder {folder}; if TRACE keeps its sessions elsewhere, set `sessions` in settings.json, then run `proofpress evidence import`"
            )
        };
        (refreshed.matching == 0).then(|| Problem::new(Code::NoSessions, message))
    }

    /// Imports what is new in the project's store, if it has one, so that a live session is judged as it stands. Agents
    /// read the warnings that it returns, so they quote nothing of a file.
    pub(crate) fn catch_up(ledger: &Ledger) -> Result<Vec<Problem>> {
        let Some(store) = Self::of(ledger)? else { return Ok(Vec::new()) };
        let refreshed = store.import().refresh(ledger, &store.folder)?;
        let unread = Self::problems(&refreshed).first().map(|first| {
            Problem::new(first.code, "not all of the project's sessions could be imported; run `proofpress status`")
        });
        let mut warnings = refreshed.report.files.iter().flat_map(|file| &file.warnings);
        let secret = warnings.find(|warning| matches!(warning.code, Code::SecretFound | Code::SecretMasked));
        let secret = secret
            .map(|first| Problem::new(first.code, "a session that was just imported holds a credential; rotate it"));
        Ok(unread.into_iter().chain(secret).collect())
    }

    pub(crate) fn folder_in(project: &Project, settings: &Settings) -> Result<PathBuf> {
        let of_environment =
            || env::var_os("TRACE_SESSIONS_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let given = settings.sessions.clone().or_else(of_environment).unwrap_or_else(|| "~/.trace/sessions".into());
        Ok(project.folder().join(expand_home(&given)?))
    }
}
