//! Gets a proposal to its reviewers, where the project allows that.

use std::time::Duration;

use super::TeamSync;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::{self, Proposal, Proposed};
use crate::ledger::{Access, Ledger, Origin, Store};

const REMOTE_TIME: Duration = Duration::from_secs(30);

/// Records a claim. In a team with the setting `send_proposals`, it then syncs.
pub(crate) fn propose(ledger: &Ledger, proposal: Proposal) -> Result<Proposed> {
    let mut proposed = claims::propose(ledger, proposal)?;
    // The claim stands, so nothing that follows may fail.
    if !ledger.open(Access::Read).and_then(|store| store.snapshot(Store::team_id)).is_ok_and(|team| team.is_some()) {
        return Ok(proposed);
    }
    let sync = TeamSync::new().repository(ledger.project.working_folder()).unattended(REMOTE_TIME);
    let outcome = sends_proposals(ledger).then(|| sync.run(&ledger.quiet()));
    let is_sent = ledger
        .open(Access::Read)
        .and_then(|store| store.origin(proposed.claim.id))
        .is_ok_and(|origin| origin != Origin::Home);
    // An agent reads this, so it has no words from the remote.
    let why = match outcome {
        None => "proposals wait for a sync".into(),
        Some(Err(failure)) => format!("the sync failed with {}", failure.code),
        Some(Ok(report)) => report
            .withheld
            .iter()
            .chain(&report.warnings)
            .next()
            .map_or("it was held back".into(), |first| format!("of {}", first.code)),
    };
    let warning =
        Problem::new(Code::NotSent, format!("the team's reviewers do not have it yet, because {why}")).hint(Hint::Sync);
    proposed.warnings.extend((!is_sent).then_some(warning));
    Ok(Proposed { sent: Some(is_sent), ..proposed })
}

pub(crate) fn sends_proposals(ledger: &Ledger) -> bool {
    ledger.project.settings().is_ok_and(|settings| settings.send_proposals)
}
