//! One sync: choosing the remote, and taking and giving in rounds until both sides are level.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use rand_core::RngCore;

use super::give::Shipment;
use super::last_receive::LastReceive;
use super::parcel::Choice;
use super::remote::{GitRef, TeamRef};
use super::route;
use super::route::Routes;
use super::take::{Level, SyncReport, take};
use crate::base::git::{Address, Tip};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::Reviewer;
use crate::ledger::{Access, Ledger, Memo, Store};
use crate::record::SignedStatement;
use crate::team::{remember_branch, stored_chain};

const MAX_LISTED: usize = 1000;

/// Exchanges claims, signed statements and the evidence that bears on them with a team's Git remote.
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

/// Whether the team has a reviewer's act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// There is no team.
    NoTeam,
    /// It is on the remote.
    Sent,
    /// It waits for the next sync.
    NotSent,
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
        let sending = if self.receive_only { Sending::Nothing } else { Sending::Claims(Choice::Open) };
        self.run_sending(ledger, sending).map(|(report, _)| report)
    }

    /// Receives, so that a reviewer's `act` is judged on all that the team knows, and afterwards sends it. Claims that were
    /// never admitted wait for [`Self::run`]. The act stands whatever the remote does, so its failures are only warnings.
    pub fn around<T>(
        &self,
        ledger: &Ledger,
        reviewer: &Reviewer,
        act: impl FnOnce() -> Result<T>,
    ) -> Result<(T, Delivery)> {
        if !reviewer.sends_at_once(ledger) || !Self::has_synced(ledger)? {
            let (done, team) = (act()?, ledger.open(Access::Read).and_then(|store| store.snapshot(Store::team_id)));
            return Ok((done, if team == Ok(None) { Delivery::NoTeam } else { Delivery::NotSent }));
        }
        let (received, done) = (self.receive_first(ledger), act()?);
        let sent = received.and_then(|_| self.run_sending(ledger, Sending::Claims(Choice::Admitted)));
        let failure = match sent {
            Ok((mut report, _)) => {
                report.warnings.retain(|warning| warning.code != Code::QuoteNotCommitted);
                ledger.warn(report.conflicts.into_iter().chain(report.warnings));
                report.withheld.into_iter().next()
            }
            Err(refusal) if refusal.code == Code::ScrubRefused => {
                ledger.warn([refusal]);
                None
            }
            Err(cause) => Some(cause),
        };
        let Some(cause) = failure else { return Ok((done, Delivery::Sent)) };
        let message = format!("it is recorded here, but not all was sent: {}", cause.finding());
        ledger.warn([Problem::new(Code::NotSent, message).hint(cause.hint.map_or(Hint::Sync, |hint| *hint))]);
        Ok((done, Delivery::NotSent))
    }

    /// Receives ahead of an act, which will put back a ref that is missing. Returns the ledger as it then is, which in a
    /// dry run is a copy.
    pub(crate) fn receive_first(&self, ledger: &Ledger) -> Result<Store> {
        match self.run_sending(ledger, Sending::Nothing) {
            Ok((report, store)) => {
                ledger.warn(report.conflicts);
                Ok(store)
            }
            Err(missing) if missing.code == Code::TeamRefMissing => {
                ledger.warn([missing]);
                ledger.untouched_if(self.dry_run).open(Access::Read)
            }
            Err(problem) => Err(problem),
        }
    }

    /// Puts a change of the team on the remote, provided that `is_current` still holds once all that is there has been received.
    pub(crate) fn publish(
        &self,
        ledger: &Ledger,
        change: &SignedStatement,
        is_current: impl Fn(&Store) -> Result<()>,
    ) -> Result<()> {
        let (mut report, _) = self.run_sending(ledger, Sending::Change(change, &is_current))?;
        ledger.warn(report.conflicts);
        report.withheld.pop().map_or(Ok(()), Err)
    }

    fn run_sending(&self, ledger: &Ledger, sending: Sending<'_>) -> Result<(SyncReport, Store)> {
        let (ledger, mut report) = (&ledger.untouched_if(self.dry_run), SyncReport::default());
        let mut is_own_remote = self.remote.is_none();
        let outcome = self.exchange_with_remote(ledger, sending, &mut report, &mut is_own_remote);
        if is_own_remote {
            LastReceive::note(ledger, outcome.as_ref().err().filter(|_| !report.has_received));
        }
        let Level { store, chain, .. } = outcome?;
        report.ignored.truncate(MAX_LISTED);
        report.conflicts.truncate(MAX_LISTED);
        report.warnings.extend(chain.lost_change());
        chain.open_fork().map_or(Ok((report, store)), Err)
    }

    fn exchange_with_remote(
        &self,
        ledger: &Ledger,
        sending: Sending<'_>,
        report: &mut SyncReport,
        is_own_remote: &mut bool,
    ) -> Result<Level> {
        let pins = ledger.all_pins()?;
        let store = ledger.open(Access::Optional)?;
        let team = store.snapshot(Store::team_id)?.or(pins.first()).ok_or_else(|| {
            let message = "there is no team to sync with; name yours with --team or the setting `team`";
            Problem::new(Code::TeamMismatch, message).hint(Hint::terminal("or found one with", "team create"))
        })?;
        let routes = Routes::of(ledger, &store, self.repository.as_deref())?;
        let deadline = self.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let mut visit = |address: &Address, sending| {
            let is_own = routes.own.as_ref().is_some_and(|own| own.url == address.url);
            let is_other = match &routes.own {
                Some(_) => !is_own && !self.set_remote,
                None => routes.earlier.is_some() && self.remote.is_none(),
            };
            *is_own_remote |= !is_other;
            let mut remote =
                GitRef::new(routes.repository.as_ref().ok(), address.clone(), team, is_other || self.dry_run)?
                    .until(deadline);
            // The migration of a ledger still has to read them.
            if let (Ok(users), true) = (&routes.repository, store.is_migrated() && !self.dry_run) {
                remote.take_over_from(users, team)?;
            }
            let (last_seen, tip) = (remote.last_seen()?, remote.fetch()?);
            if is_own && !self.set_remote {
                if routes.has_new_url && !remote.has_team(tip.as_ref(), &store)? {
                    return Err(route::changed(address));
                } else if tip.is_none() && matches!(sending, Sending::Nothing) {
                    return Err(route::ref_missing(address));
                }
            }
            exchange(ledger, &mut remote, tip, sending, report).map(|level| (remote, last_seen, level))
        };

        let chosen = routes.choose(self.remote.as_deref());
        if let Some(earlier) = routes.earlier.as_ref().filter(|_| self.remote.is_none()) {
            // Either may be the team's, and no take-back should be missed while nobody has said which.
            let by_default = chosen.ok().map(|default| visit(&default, Sending::Nothing));
            let (.., level) = match (by_default, visit(earlier, Sending::Nothing)) {
                (Some(Ok(visited)), Err(_)) => visited,
                (by_default, visited) => by_default.transpose().and(visited)?,
            };
            report.withheld.extend(routes.doubt().filter(|_| !matches!(sending, Sending::Nothing)));
            Ok(level)
        } else {
            let address = chosen?;
            let (remote, last_seen, level) = visit(&address, sending)?;
            if !self.dry_run && self.settle_on(ledger, &routes, &address, &remote, &level)? {
                remote.tidy(last_seen.as_ref(), level.progress.tip.as_ref())?;
            }
            Ok(level)
        }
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
        match &routes.own {
            _ if self.set_remote => route::adopt(ledger, address, true).map(|()| true),
            Some(own) if own.url == address.url => route::refresh(ledger, &level.store, own).map(|()| true),
            None if remote.has_team(level.progress.tip.as_ref(), &level.store)? => {
                route::adopt(ledger, address, false).map(|()| true)
            }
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
    let remote = GitRef::as_last_seen(repository, own, chain.id())?;
    let tip = remote.last_seen()?;
    let shipment = Shipment::of_claims(&ledger.project, store, &chain, &remote, tip.as_ref(), Choice::Open)?;
    let has_unsent = !shipment.is_empty() || !shipment.withheld.is_empty();
    // A clone that only ever receives would otherwise look at every claim at every start.
    if store.is_migrated() && !ledger.is_untouched {
        shipment.note_if_empty(ledger, store, tip);
    }
    Ok(has_unsent)
}

/// How often a push may lose the race with another clone's.
const MAX_ROUNDS: u32 = 16;
/// How often it is tried although the ref has not moved. Another push may have held its lock.
const MAX_REFUSALS: u32 = 2;

/// What a sync sends.
#[derive(Clone, Copy)]
pub(super) enum Sending<'a> {
    Nothing,
    Claims(Choice),
    /// A change of the team, provided that the check still holds once all that is on the ref has been received.
    Change(&'a SignedStatement, &'a dyn Fn(&Store) -> Result<()>),
}

/// `tip` has just been fetched. Through a ledger that is to stay untouched, nothing is pushed either.
pub(super) fn exchange(
    ledger: &Ledger,
    remote: &mut dyn TeamRef,
    mut tip: Option<Tip>,
    sending: Sending<'_>,
    report: &mut SyncReport,
) -> Result<Level> {
    let (pins, mut refusals, mut round) = (ledger.all_pins()?, 0, 0);
    loop {
        let mut level = take(ledger, remote, tip.clone(), &pins, report)?;
        let Level { store, chain, .. } = &level;
        report.has_received = tip.is_some();
        remember_branch(ledger, store, chain);
        if !ledger.is_untouched {
            store.finish_erasing()?;
        }
        let mut shipment = match sending {
            Sending::Nothing => return Ok(level),
            Sending::Claims(choice) => {
                Shipment::of_claims(&ledger.project, store, chain, remote, tip.as_ref(), choice)?
            }
            Sending::Change(change, is_current) => {
                store.snapshot(is_current)?;
                Shipment::of_change(&ledger.project, &level, remote, change)?
            }
        };
        (report.sent, report.withheld) = (shipment.added.len() as u64, std::mem::take(&mut shipment.withheld));
        report.warnings = std::mem::take(&mut shipment.uncommitted);
        if ledger.is_untouched {
            return Ok(level);
        }
        // The last try does without force, so that a host which forbids that still gets the statements.
        let refusal = match shipment.deliver(ledger, remote, &mut level, refusals < MAX_REFUSALS) {
            Err(refusal) if refusal.code == Code::Git => refusal,
            outcome => return outcome.map(|()| level),
        };
        round += 1;
        // Clones that lost to the same push would otherwise meet again.
        thread::sleep(Duration::from_millis((rand_core::OsRng.next_u32() % (40 * round)).into()));
        let before = std::mem::replace(&mut tip, remote.fetch().map_err(|_| refusal.clone())?);
        refusals += u32::from(before == tip);
        if round == MAX_ROUNDS || refusals > MAX_REFUSALS {
            return Err(Problem::new(Code::Git, format!("{refusal}; nothing was sent, and nothing is lost")));
        }
    }
}
