//! Sets a project up.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::hosts::{Host, Server, wiring};
use super::trace_setup::{is_set_up, key_of, project_of, store_of};
use crate::base::file::replace;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{POLICY_FILE, SETTINGS_FILE, SecretsMode, is_users_home};
use crate::claims::{Docket, Projection};
use crate::evidence::import::SessionStore;
use crate::ledger::{Access, Ledger, Store};

/// Writes a project's settings, and wires its agents up. It imports nothing, and run again it changes nothing.
pub struct Init {
    /// Without it, the project is the one in the settings, or else it is found as TRACE finds it.
    pub(crate) project: Option<String>,
    /// Without them, it is each host that has a file in the project.
    pub(crate) hosts: Option<BTreeSet<Host>>,
    pub(crate) adds_trace: bool,
    pub(crate) does_without_trace: bool,
    pub(crate) is_dry_run: bool,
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
    /// Whether a host has an entry for TRACE's server, or the store has a session.
    pub trace_found: bool,
    /// Whether the policy has each claim cite a session.
    pub needs_evidence: bool,
    /// Whether Claude Code is wired up.
    pub claude: bool,
    /// The hosts that are wired up.
    pub hosts: Vec<Host>,
}

impl Init {
    /// Sets up the project that holds the current folder. Every file is read and checked before the first is written.
    pub fn run(&self, ledger: &Ledger) -> Result<InitReport> {
        let here = dunce::canonicalize(".").map_err(|error| Problem::io("find", Path::new("."), &error))?;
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
        let trace = self.adds_trace.then(|| Server::of_trace(&project, settings.sessions.as_deref()));
        let mut edits =
            wired.iter().map(|host| wiring::edits(*host, home, trace.as_ref())).collect::<Result<Vec<_>>>()?.concat();
        if self.does_without_trace {
            edits.extend(policy_without_evidence(&ledger.untouched_if(true))?);
        }
        let folder = SessionStore::folder_in(&ledger.project, &settings)?;
        let sessions = SessionStore::count_sessions(ledger, &folder, &project)?;
        let trace_found = self.adds_trace && !hosts.is_empty()
            || is_set_up(home, &SessionStore { folder: folder.clone(), project: project.clone() });
        let needs_evidence = !self.does_without_trace && Docket::needs_evidence(&ledger.untouched_if(true));
        let mut changed = Vec::from_iter((settings != before).then(|| ledger.project.file(SETTINGS_FILE)).transpose()?);
        changed.extend(ledger.project.rules_that_hide_settings()?);
        changed.extend(edits.iter().map(|(path, _)| path.clone()));

        if !self.is_dry_run {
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
            trace_found,
            needs_evidence,
            claude: hosts.contains(&Host::Claude),
            hosts,
        })
    }
}

/// The policy's file and its text, unless the policy needs no evidence already.
fn policy_without_evidence(ledger: &Ledger) -> Result<Option<(PathBuf, String)>> {
    let (file, edit) = (ledger.project.file(POLICY_FILE)?, "set \"min_evidence\": 0 in policy.json");
    let refuse = |message: String| Problem::new(Code::PolicyInUse, format!("{message}; nothing was changed"));
    // A new project has no ledger, and reads as empty.
    let store = ledger
        .open(Access::Optional)
        .or_else(|problem| if problem.code == Code::LedgerMoved { Store::in_memory() } else { Err(problem) })?;
    store.snapshot(|store| {
        Projection::of(ledger, &Docket::of(ledger, store)?, |projection| match &projection.docket.rules {
            rules if rules.policy.min_evidence == 0 => Ok(None),
            rules if rules.team.is_some() => {
                let lead = format!("a member can {edit}, and have every admitted claim reviewed again after");
                Err(refuse("the team has a policy that needs evidence".into())
                    .hint(Hint::terminal(&lead, "team adopt-policy")))
            }
            _ if file.exists() || projection.admitted_count()? > 0 => {
                let advice = format!("to change it, {edit}, and review every admitted claim again");
                Err(refuse("this project has a policy or admitted claims already".into()).hint(Hint::Do(advice)))
            }
            _ => Ok(Some((file.clone(), "{\n  \"min_evidence\": 0\n}\n".into()))),
        })
    })
}
