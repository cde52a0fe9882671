//! Receives and then sends, and starts again whenever the ref has moved in between.

use std::thread;
use std::time::Duration;

use rand_core::RngCore;

use super::SyncReport;
use super::give::Shipment;
use super::parcel::Choice;
use super::remote::TeamRef;
use super::take::{Level, take};
use crate::base::git::Tip;
use crate::base::problem::{Code, Problem, Result};
use crate::ledger::{Ledger, Store};
use crate::record::SignedStatement;
use crate::team::remember_branch;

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
