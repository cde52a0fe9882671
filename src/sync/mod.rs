//! Shares a team's claims through a Git remote, and with an auditor.
//!
//! `parcel` says what leaves a ledger, and `receive` checks what enters one. `remote` and `bundle` are the two ways between.

mod bundle;
mod holdings;
mod item;
mod lineage;
mod parcel;
mod receive;
mod remote;
mod result_files;
mod round;

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{iter, thread};

pub use bundle::{Audit, AuditedClaim, Bundle};
use holdings::Holdings;
use rand_core::RngCore;
use remote::Remote;
pub use result_files::{ResultFile, find_result_files};
use round::Round;
use serde::Serialize;

use crate::ahead::ahead;
use crate::claims::stored_chain;
use crate::ledger::{Access, Ledger, Memo, Store};
use crate::problem::{Class, Code, Problem, Result};
use crate::record::SignedStatement;

/// How often a push may lose the race with another clone's.
const MAX_ROUNDS: u32 = 16;
/// How often it is tried although the ref has not moved. Another push may have held its lock.
const MAX_REFUSALS: u32 = 2;
const MAX_LISTED: usize = 1000;

/// Exchanges claims, signed statements and the evidence that bears on them with a team's Git remote.
///
/// ```no_run
/// use proofpress::{Ledger, TeamSync};
///
/// let report = TeamSync::new().receive_only(true).run(&Ledger::discover(".")?)?;
/// println!("{} items received", report.received);
/// # Ok::<(), proofpress::Problem>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TeamSync {
    remote: Option<String>,
    repository: Option<PathBuf>,
    receive_only: bool,
    dry_run: bool,
    time_limit: Option<Duration>,
}

/// What a sync did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use = "a claim that was withheld is not an `Err`: it is in the report"]
#[non_exhaustive]
pub struct SyncReport {
    /// How many items were new here.
    pub received: u64,
    /// How many items were new on the remote.
    pub sent: u64,
    /// The claims that could not be sent.
    pub withheld: Vec<Problem>,
    /// What is on the remote and does not verify, up to 1,000.
    pub ignored: Vec<Problem>,
    /// The events that were found to be held in forms that really differ.
    pub conflicts: Vec<Problem>,
}

impl SyncReport {
    /// The gravest class among its problems. What was ignored is only a warning.
    #[must_use]
    pub fn failure(&self) -> Option<Class> {
        self.withheld.iter().chain(&self.conflicts).map(|problem| problem.code.class()).max()
    }
}

impl TeamSync {
    /// A sync with `origin`, in the repository that holds the current folder.
    pub fn new() -> Self {
        Self::default()
    }

    /// A sync with the remote that this ledger last synced with, or `None` if it never has.
    pub fn as_before(ledger: &Ledger) -> Result<Option<Self>> {
        Ok(ledger.open(Access::Read)?.recall(Memo::Remote)?.map(|remote| Self::new().remote(remote)))
    }

    /// Uses the remote of this name, URL or path.
    pub fn remote(self, remote: impl Into<String>) -> Self {
        Self { remote: Some(remote.into()), ..self }
    }

    /// Runs `git` in the repository that holds this folder.
    pub fn repository(self, folder: impl Into<PathBuf>) -> Self {
        Self { repository: Some(folder.into()), ..self }
    }

    /// Sends nothing.
    pub fn receive_only(self, receive_only: bool) -> Self {
        Self { receive_only, ..self }
    }

    /// Fetches and reports, and changes neither the ledger nor the remote.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Gives up on Git after this long, and lets it ask for nothing.
    pub fn unattended(self, time_limit: Duration) -> Self {
        Self { time_limit: Some(time_limit), ..self }
    }

    /// Takes what is new on the remote in one transaction, and adds what the remote lacks in one commit.
    pub fn run(&self, ledger: &Ledger) -> Result<SyncReport> {
        let send = |round: &mut Round<'_>, holdings: &Holdings| round.send_claims(holdings);
        self.rounds(ledger, send)
    }

    /// Puts a change of the team on the remote, provided that `is_current` still holds once all that is there has been received.
    pub(crate) fn publish(
        &self,
        ledger: &Ledger,
        change: &SignedStatement,
        is_current: impl Fn(&Store) -> Result<()>,
    ) -> Result<()> {
        let send = |round: &mut Round<'_>, holdings: &Holdings| {
            ledger.open(Access::Read)?.snapshot(&is_current)?;
            round.send_change(holdings, change)
        };
        self.rounds(ledger, send).map(|report| ledger.warn(report.conflicts))
    }

    /// Receives and then sends, and starts again whenever the ref has moved in between.
    fn rounds(&self, ledger: &Ledger, send: impl Fn(&mut Round<'_>, &Holdings) -> Result<()>) -> Result<SyncReport> {
        let (settings, mut report) = (ledger.project.settings()?, SyncReport::default());
        let (ledger, pins) = (&ledger.untouched_if(self.dry_run), ledger.all_pins()?);
        let held = ledger.open(Access::Optional)?.snapshot(stored_chain)?;
        let team = held.map(|chain| chain.id()).or(pins.first().copied()).ok_or_else(|| {
            let advice = "found one with `proofpress team create`, or name yours with --team or the setting `team`";
            Problem::new(Code::TeamMismatch, format!("there is no team to sync with; {advice}"))
        })?;
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let remote =
            Remote::open(self.repository.as_deref(), self.remote.as_deref().unwrap_or("origin"), team, deadline)?;

        // The ledger is read while Git waits for the remote. If that fails, the round reads it again and says why.
        let read = || ledger.open(Access::Optional).ok()?.snapshot(|store| Holdings::recent(store, &settings)).ok()?;
        let (listing, mut earlier) = ahead(iter::once_with(read), |read| (remote.fetch(), read.recv().ok().flatten()));
        let (mut listing, mut refusals) = (listing?, 0);
        for attempt in 1.. {
            let mut round = Round::new(ledger, &remote, &listing, &settings, self.dry_run, &mut report);
            let holdings = round.receive(&pins, earlier.take())?;
            let refusal = match if self.receive_only { Ok(()) } else { send(&mut round, &holdings) } {
                Err(refusal) if refusal.code == Code::Git => refusal,
                outcome => {
                    outcome?;
                    break;
                }
            };
            // Clones that lost to the same push would otherwise meet again.
            thread::sleep(Duration::from_millis((rand_core::OsRng.next_u32() % (40 * attempt)).into()));
            let before = std::mem::replace(&mut listing, remote.fetch().map_err(|_| refusal.clone())?);
            refusals += u32::from(before.tip == listing.tip);
            if attempt == MAX_ROUNDS || refusals > MAX_REFUSALS {
                return Err(Problem::new(Code::Git, format!("{refusal}; nothing was sent, and nothing is lost")));
            }
        }
        report.ignored.truncate(MAX_LISTED);
        Ok(report)
    }
}

/// Whether the ledger holds something for the team that the remote lacked when it was last seen. It uses no network.
pub(crate) fn has_unsent(ledger: &Ledger, store: &Store) -> Result<bool> {
    let Some(chain) = store.snapshot(stored_chain)? else { return Ok(false) };
    if store.recall(Memo::Remote)?.is_none() {
        return Ok(true);
    }
    // Outside a repository nothing is kept of what was seen.
    let Ok(remote) = Remote::open(Some(ledger.project.working_folder()), "origin", chain.id(), None) else {
        return Ok(false);
    };
    let (listing, settings) = (remote.last_seen()?, ledger.project.settings()?);
    let holdings = store.snapshot(|store| Holdings::against(&listing, store, Holdings::recent(store, &settings)?))?;
    Ok(holdings.is_some_and(|holdings| holdings.has_news_for(&listing, &settings.not_secrets)))
}
