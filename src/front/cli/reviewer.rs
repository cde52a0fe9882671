//! The flags that say who is acting, and what follows every act.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::layout::Page;
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem};
use crate::base::text::printable_lines;
use crate::claims::{ClaimState, Reviewer};
use crate::ledger::Ledger;
use crate::share::TeamSync;

#[derive(Clone, clap::Args)]
pub struct ReviewerArgs {
    /// Your own handle, like human:lead. In a team your key names you
    #[arg(long, value_name = "HANDLE")]
    reviewer: Option<String>,
    /// In a team, the key to sign with [default: $PROOFPRESS_SSH_KEY, else Git's SSH signing key]
    #[arg(long, value_name = "FILE")]
    ssh_key: Option<PathBuf>,
    #[arg(long, help = "Sign although the key has no passphrase, as PROOFPRESS_UNPROTECTED_KEY=1 also allows")]
    unprotected_key: bool,
    #[arg(
        long,
        help = "Leave a signed act for the next sync, as PROOFPRESS_NO_SEND=1 does. A change of team never waits"
    )]
    no_send: bool,
}

/// How long the remote has to answer when nobody is there to watch.
const REMOTE_TIME: Duration = Duration::from_secs(30);

/// Receives from the team, does what a reviewer has decided, and sends that.
pub fn act<T>(
    ledger: &Ledger,
    reviewer: impl Into<Reviewer>,
    work: impl FnOnce(&Reviewer) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let reviewer = reviewer.into();
    let sync = if io::stdin().is_terminal() { TeamSync::new() } else { TeamSync::new().unattended(REMOTE_TIME) };
    Ok(sync.around(ledger, &reviewer, || work(&reviewer))?.0)
}

/// An act's answer, with the state that its claim has now. Sending the act may have fetched a colleague's.
#[derive(Serialize)]
pub struct WithState<T> {
    #[serde(flatten)]
    pub answer: T,
    pub state: Option<ClaimState>,
}

impl<T> WithState<T> {
    /// A failure to read on must not make the act look refused.
    pub fn of(ledger: &Ledger, claim: ClaimId, answer: T) -> Self {
        let state = ledger.clone().with_warnings(|_| {}).claim(claim).map(|now| now.state);
        Self {
            answer,
            state: state.map_or_else(|problem| (problem.code == Code::Erased).then_some(ClaimState::Erased), Some),
        }
    }

    /// Says so if an admission has not brought the claim into context.
    pub fn describe_admission(&self, page: &mut Page, claim: ClaimId) {
        if let Some(state) = self.state.filter(|state| *state != ClaimState::Admitted) {
            page.line(format_args!(
                "But it is now {state}, so agents do not get it. See `proofpress claims show {claim}`."
            ));
        }
    }
}

impl From<ReviewerArgs> for Reviewer {
    fn from(ReviewerArgs { reviewer, ssh_key, unprotected_key, no_send }: ReviewerArgs) -> Self {
        let reviewer =
            reviewer.as_deref().map_or_else(Self::new, Self::named).unprotected_key(unprotected_key).no_send(no_send);
        ssh_key.into_iter().fold(reviewer, Self::ssh_key).before_signing(|lines| {
            for line in lines {
                let _ = writeln!(io::stderr(), "{}", printable_lines(line));
            }
        })
    }
}
