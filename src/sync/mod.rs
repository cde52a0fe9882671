//! Shares a team's claims through a Git remote, and with an auditor.
//!
//! `parcel` says what may leave a ledger, and `receive` checks what enters one. A bundle is one way between the two. The
//! other is the team's ref, which `take` reads and `give` adds to, on the remote that `route` chooses.

mod bundle;
mod give;
mod item;
mod parcel;
mod receive;
mod remote;
mod result_files;
mod rounds;
mod route;
#[cfg(test)]
mod simulation;
mod take;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use bundle::{Audit, AuditedClaim, AuditedStatement, Bundle};
use give::Shipment;
use item::Packed;
use parcel::Choice;
use remote::GitRef;
pub use result_files::{ResultFile, find_result_files};
use rounds::{Sending, exchange};
use route::Routes;
use serde::Serialize;
use take::Level;

use crate::git::Address;
use crate::ledger::{Access, Ledger, Memo, Store};
use crate::problem::{Class, Code, Problem, Result};
use crate::record::SignedStatement;
use crate::team::stored_chain;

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
    set_remote: bool,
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
    /// A sync with the ledger's own remote, which is the first that the team was received from or sent to. Until there
    /// is one, it is with the repository's only remote, else the current branch's, else `origin`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the ledger has synced before.
    pub fn has_synced(ledger: &Ledger) -> Result<bool> {
        let store = ledger.open(Access::Read)?;
        Ok(store.recall(Memo::Remote)?.or(store.recall(Memo::EarlierRemote)?).is_some())
    }

    /// Uses the remote of this name, URL or path.
    pub fn remote(self, remote: impl Into<String>) -> Self {
        Self { remote: Some(remote.into()), ..self }
    }

    /// Makes that remote the ledger's own, in place of any other.
    pub fn set_remote(self, set_remote: bool) -> Self {
        Self { set_remote, ..self }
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
        self.run_sending(ledger, if self.receive_only { Sending::Nothing } else { Sending::Claims(Choice::Open) })
    }

    /// Sends what has just been signed, if the ledger has its remote. Claims that were
    /// never admitted wait for [`Self::run`]. An act stands whether or not it is sent, so what is returned are warnings.
    #[must_use]
    pub fn send_signed(&self, ledger: &Ledger) -> Vec<Problem> {
        let send = || {
            if !Self::has_synced(ledger)? {
                return Ok(SyncReport::default());
            }
            self.run_sending(ledger, Sending::Claims(Choice::Admitted))
        };
        let not_sent = |cause: Problem| {
            let message =
                format!("it is recorded here, but not all was sent (not_sent): {cause}; run `proofpress sync`");
            Problem::new(Code::NotSent, message)
        };
        match send() {
            Ok(report) => report.withheld.into_iter().take(1).map(not_sent).chain(report.conflicts).collect(),
            Err(cause) => vec![not_sent(cause)],
        }
    }

    /// Puts a change of the team on the remote, provided that `is_current` still holds once all that is there has been received.
    pub(crate) fn publish(
        &self,
        ledger: &Ledger,
        change: &SignedStatement,
        is_current: impl Fn(&Store) -> Result<()>,
    ) -> Result<()> {
        let mut report = self.run_sending(ledger, Sending::Change(change, &is_current))?;
        ledger.warn(report.conflicts);
        report.withheld.pop().map_or(Ok(()), Err)
    }

    fn run_sending(&self, ledger: &Ledger, sending: Sending<'_>) -> Result<SyncReport> {
        let (ledger, pins) = (&ledger.untouched_if(self.dry_run), ledger.all_pins()?);
        let store = ledger.open(Access::Optional)?;
        let team = store.snapshot(Store::team_id)?.or(pins.first()).ok_or_else(|| {
            let advice = "found one with `proofpress team create`, or name yours with --team or the setting `team`";
            Problem::new(Code::TeamMismatch, format!("there is no team to sync with; {advice}"))
        })?;
        let routes = Routes::of(ledger, &store, self.repository.as_deref())?;
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let mut report = SyncReport::default();
        let mut visit = |address: &Address, sending| {
            let is_other = match (&routes.own, &routes.earlier) {
                (Some(own), _) => own.url != address.url && !self.set_remote,
                (None, earlier) => earlier.is_some() && self.remote.is_none(),
            };
            let remote = GitRef::new(routes.repository.clone().ok(), address.clone(), team, is_other || self.dry_run)?;
            let mut remote = remote.until(deadline);
            exchange(ledger, &mut remote, sending, &mut report).map(|level| (remote, level))
        };

        let chosen = routes.choose(self.remote.as_deref());
        let level = if let Some(earlier) = routes.earlier.as_ref().filter(|_| self.remote.is_none()) {
            // Either may be the team's, and no take-back should be missed while nobody has said which.
            let by_default = chosen.ok().map(|default| visit(&default, Sending::Nothing));
            let (_, level) = match (by_default, visit(earlier, Sending::Nothing)) {
                (Some(Ok(visited)), Err(_)) => visited,
                (by_default, visited) => by_default.transpose().and(visited)?,
            };
            report.withheld.extend(routes.doubt().filter(|_| !matches!(sending, Sending::Nothing)));
            level
        } else {
            let address = chosen?;
            let (remote, level) = visit(&address, sending)?;
            if !self.dry_run && self.settle_on(ledger, &routes, &address, &remote, &level)? {
                remote.forget_visits()?;
            }
            level
        };
        report.ignored.truncate(MAX_LISTED);
        report.conflicts.truncate(MAX_LISTED);
        level.chain.open_fork().map_or(Ok(report), Err)
    }

    /// Whether the remote that has just been synced with is the ledger's own, or now becomes it.
    fn settle_on(
        &self,
        ledger: &Ledger,
        routes: &Routes,
        address: &Address,
        remote: &GitRef,
        level: &Level,
    ) -> Result<bool> {
        let has_team = || {
            let first = level.store.snapshot(|store| store.team_statement(0))?.as_ref().map(Packed::statement);
            let place = level.progress.tip.as_ref().zip(first);
            place.map_or(Ok(false), |(tip, first)| remote.has(tip, &first.path, &first.json))
        };
        match &routes.own {
            _ if self.set_remote => route::adopt(ledger, address, true).map(|()| true),
            Some(own) if own.url == address.url => route::refresh(ledger, &level.store, own).map(|()| true),
            None if has_team()? => route::adopt(ledger, address, false).map(|()| true),
            _ => Ok(false),
        }
    }
}

/// Whether the ledger holds something for the team that its remote lacked when it was last seen. It uses no network.
pub(crate) fn has_unsent(ledger: &Ledger, store: &Store) -> Result<bool> {
    let Some(chain) = store.snapshot(|store| stored_chain(store, &ledger.all_pins()?))? else { return Ok(false) };
    let routes = Routes::of(ledger, store, Some(ledger.project.working_folder()))?;
    let Some(own) = routes.own else { return Ok(true) };
    // Outside a repository nothing is kept of what was seen.
    let Ok(repository) = routes.repository else { return Ok(false) };
    let (remote, not_secrets) =
        (GitRef::new(Some(repository), own, chain.id(), false)?, ledger.project.settings()?.not_secrets);
    let shipment =
        Shipment::of_claims(store, &chain, &remote, remote.last_seen()?.as_ref(), Choice::Open, &not_secrets)?;
    Ok(!shipment.is_empty() || !shipment.withheld.is_empty())
}
