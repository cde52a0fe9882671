//! What is done before an agent is answered: importing its sessions, and receiving from the team.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::base::problem::{Code, Hint, Problem, Result};
use crate::evidence::import::SessionStore;
use crate::ledger::{Access, Ledger, Store};
use crate::share::{LastReceive, TeamSync};

const REMOTE_TIME: Duration = Duration::from_secs(5);

/// Keeps a ledger current for a server that answers an agent. It never prompts, sends or fails, and its warnings quote
/// nothing from a file or a remote, so the agent may read them.
#[derive(Debug)]
pub struct Chores {
    ledger: Ledger,
    has_received: AtomicBool,
}

impl Chores {
    /// Chores that have not been done yet.
    #[must_use]
    pub fn new(ledger: &Ledger) -> Self {
        Self { ledger: ledger.quiet(), has_received: AtomicBool::new(false) }
    }

    /// Imports what is new in the project's store, if the settings name a project.
    #[must_use]
    pub fn import(&self) -> Vec<Problem> {
        let failed = |problem| vec![by_code(&problem, "the project's sessions could not be imported")];
        SessionStore::catch_up(&self.ledger.afresh()).unwrap_or_else(failed)
    }

    /// Imports, and receives from the team the first time and whenever nothing has tried for five minutes.
    #[must_use]
    pub fn catch_up(&self) -> Vec<Problem> {
        let (ledger, mut warnings) = (&self.ledger.afresh(), self.import());
        if has_team(ledger) {
            let is_due = !self.has_received.swap(true, Ordering::Relaxed) || LastReceive::is_due(ledger);
            let problems = if is_due { receive(ledger) } else { Vec::from_iter(LastReceive::failure(ledger)) };
            let what = "not all was received from the team, so this may be out of date";
            warnings.extend(problems.iter().map(|problem| by_code(problem, what)));
        }
        warnings
    }
}

fn by_code(problem: &Problem, what: &str) -> Problem {
    Problem::new(problem.code, what).hint(Hint::Status)
}

/// Whatever keeps this from being known also stops the judging of claims, which reports it.
pub(super) fn has_team(ledger: &Ledger) -> bool {
    let is_stored = || ledger.open(Access::Read)?.snapshot(Store::team_id).map(|team| team.is_some());
    ledger.all_pins().is_ok_and(|pins| pins.first().is_some() || is_stored() == Ok(true))
}

pub(super) fn receive(ledger: &Ledger) -> Vec<Problem> {
    let attempt = || {
        let sync = TeamSync::new().repository(ledger.project.working_folder());
        let report = sync.receive_only(true).unattended(REMOTE_TIME).run(ledger)?;
        // Only counted: anyone who can push could choose the words of a message about an item.
        let (ignored, conflicts) = (report.ignored.len(), report.conflicts.len());
        let message = format!("the team's remote has {ignored} items that were ignored, and {conflicts} new conflicts");
        Ok((ignored + conflicts > 0)
            .then(|| Problem::new(Code::ItemIgnored, message).hint(Hint::Sync))
            .into_iter()
            .chain(report.warnings)
            .collect())
    };
    attempt().unwrap_or_else(|problem: Problem| vec![problem.within("nothing was received from the team")])
}

/// Where in a session an import comes, which decides what counts as a problem.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Start,
    Middle,
    /// TRACE has ended a session, so there must be one to find.
    End,
}

pub(super) fn import(ledger: &Ledger, phase: Phase) -> Vec<Problem> {
    let attempt = || -> Result<Vec<Problem>> {
        let Some(store) = SessionStore::of(ledger)? else {
            let unset = Problem::new(Code::NoSessions, "the settings name no project, so nothing was imported");
            return Ok(Vec::from_iter((phase != Phase::Middle).then(|| unset.hint(Hint::terminal("run", "init")))));
        };
        let refreshed = store.refresh(ledger)?;
        let warnings = refreshed.report.files.iter().flat_map(|file| &file.warnings);
        let secrets =
            warnings.filter(|warning| matches!(warning.code, Code::SecretFound | Code::SecretMasked)).cloned();
        // The project may have no session yet, but a folder that the settings name should be there.
        let is_mistyped = ledger.project.settings()?.sessions.is_some() && !store.folder.is_dir();
        let emptiness = store.emptiness(&refreshed).filter(|_| phase == Phase::End || is_mistyped);
        Ok(SessionStore::problems(&refreshed).into_iter().chain(secrets).chain(emptiness).collect())
    };
    attempt().unwrap_or_else(|problem| vec![problem])
}
