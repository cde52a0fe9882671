//! What is done before an agent is answered: importing its sessions, and receiving from the team.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::trace_setup::lack_of_sessions;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::evidence::import::SessionStore;
use crate::ledger::{Access, Ledger, Milestone, Store};
use crate::share::{LastReceive, TeamSync, has_unsent, sends_proposals};

const REMOTE_TIME: Duration = Duration::from_secs(5);

/// Keeps a ledger current for a server that answers an agent. It never prompts or fails, and its warnings quote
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
        let ledger = &self.ledger.afresh();
        let (problems, unsent) = sending_disputes(ledger, || SessionStore::catch_up(ledger).unwrap_or_else(failed));
        problems
            .into_iter()
            .chain(unsent.iter().map(|problem| by_code(problem, "not all was sent to the team")))
            .collect()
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

/// Runs an import. A correction in it may dispute a shared claim, so where the project sends proposals, it then syncs if there
/// is anything to send. It also returns the problems of that.
pub(crate) fn sending_disputes<T>(ledger: &Ledger, import: impl FnOnce() -> T) -> (T, Vec<Problem>) {
    let milestone = || sends_proposals(ledger).then(|| Milestone::of(&ledger.open(Access::Read).ok()?).ok());
    let (before, imported) = (milestone(), import());
    let is_due =
        milestone() != before && ledger.open(Access::Read).and_then(|store| has_unsent(ledger, &store)) == Ok(true);
    (imported, if is_due { receive(ledger) } else { Vec::new() })
}

fn by_code(problem: &Problem, what: &str) -> Problem {
    Problem::new(problem.code, what).hint(Hint::Status)
}

/// Whatever keeps this from being known also stops the judging of claims, which reports it.
pub(super) fn has_team(ledger: &Ledger) -> bool {
    let is_stored = || ledger.open(Access::Read)?.snapshot(Store::team_id).map(|team| team.is_some());
    ledger.all_pins().is_ok_and(|pins| pins.first().is_some() || is_stored() == Ok(true))
}

/// It sends too, where the project sends proposals.
pub(super) fn receive(ledger: &Ledger) -> Vec<Problem> {
    let attempt = || {
        let sync = TeamSync::new().repository(ledger.project.working_folder());
        let report = sync.receive_only(!sends_proposals(ledger)).unattended(REMOTE_TIME).run(ledger)?;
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
        let emptiness =
            (phase == Phase::End || is_mistyped).then(|| lack_of_sessions(ledger, &store, &refreshed)).flatten();
        Ok(SessionStore::problems(&refreshed).into_iter().chain(secrets).chain(emptiness).collect())
    };
    let (problems, unsent) = sending_disputes(ledger, || attempt().unwrap_or_else(|problem| vec![problem]));
    [problems, unsent].concat()
}
