//! What is done before an agent is answered: importing its sessions, and receiving from the team.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::import::SessionStore;
use crate::ledger::{Access, Ledger, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::Instant;
use crate::sync::TeamSync;

const REMOTE_TIME: Duration = Duration::from_secs(5);
const MINUTES_BETWEEN_RECEIVES: i64 = 5;

/// Keeps a ledger current for a server that answers an agent. It never prompts, sends or fails, and its warnings quote
/// nothing from a file or a remote, so the agent may read them.
#[derive(Debug)]
pub struct Chores {
    ledger: Ledger,
    /// When it last tried to receive, and what went wrong.
    last_receive: Mutex<Option<(Instant, Option<Problem>)>>,
}

impl Chores {
    /// Chores that have not been done yet.
    #[must_use]
    pub fn new(ledger: &Ledger) -> Self {
        Self { ledger: ledger.quiet(), last_receive: Mutex::default() }
    }

    /// Imports what is new in the project's store, if the settings name a project.
    #[must_use]
    pub fn import(&self) -> Vec<Problem> {
        let failed = |problem| vec![by_code(&problem, "the project's sessions could not be imported")];
        SessionStore::catch_up(&self.ledger).unwrap_or_else(failed)
    }

    /// Receives from the team if there is one, unless it has tried within five minutes. A warning lasts until the next try.
    #[must_use]
    pub fn receive(&self) -> Option<Problem> {
        let mut last = self.last_receive.lock().unwrap_or_else(PoisonError::into_inner);
        if is_due(last.as_ref().map(|(tried, _)| *tried)) && has_team(&self.ledger) {
            let warning = receive(&self.ledger)
                .map(|problem| by_code(&problem, "not all was received from the team, so this may be out of date"));
            *last = Some((Instant::now(), warning));
        }
        last.as_ref().and_then(|(_, warning)| warning.clone())
    }
}

fn by_code(problem: &Problem, what: &str) -> Problem {
    Problem::new(problem.code, format!("{what}; tell the user to run `proofpress status`"))
}

/// A last try that lies in the future means that the clock has been set back.
pub(super) fn is_due(last_try: Option<Instant>) -> bool {
    let now = Instant::now();
    last_try.is_none_or(|tried| tried > now || now.minutes_since(tried) >= MINUTES_BETWEEN_RECEIVES)
}

/// Whatever keeps this from being known also stops the judging of claims, which reports it.
pub(super) fn has_team(ledger: &Ledger) -> bool {
    let is_stored = || ledger.open(Access::Read)?.snapshot(Store::team_id).map(|team| team.is_some());
    ledger.all_pins().is_ok_and(|pins| pins.first().is_some() || is_stored() == Ok(true))
}

pub(super) fn receive(ledger: &Ledger) -> Option<Problem> {
    let attempt = || {
        let sync = TeamSync::new().repository(ledger.project.working_folder());
        let report = sync.receive_only(true).unattended(REMOTE_TIME).run(ledger)?;
        // Only counted: anyone who can push could choose the words of a message about an item.
        let (ignored, conflicts) = (report.ignored.len(), report.conflicts.len());
        let message = format!(
            "the team's remote has {ignored} items that were ignored, and {conflicts} new conflicts; run `proofpress sync`"
        );
        Ok((ignored + conflicts > 0).then(|| Problem::new(Code::ItemIgnored, message)))
    };
    attempt().unwrap_or_else(|problem: Problem| Some(problem.within("nothing was received from the team")))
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
            let unset = "the settings name no project, so nothing was imported; run `proofpress init`";
            return Ok(Vec::from_iter((phase != Phase::Middle).then(|| Problem::new(Code::NoSessions, unset))));
        };
        let refreshed = store.import().refresh(ledger, &store.folder)?;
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
