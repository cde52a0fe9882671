//! The flags that say who is acting, and what follows every act.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use proofpress::{Ledger, Problem, Reviewer, TeamSync, printable_lines};

use super::output::tell;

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

/// Does what a reviewer has decided, and sends it to the team.
pub fn act<T>(
    ledger: &Ledger,
    reviewer: impl Into<Reviewer>,
    work: impl FnOnce(&Reviewer) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let reviewer = reviewer.into();
    let done = work(&reviewer)?;
    if reviewer.sends_at_once() {
        let sync = if io::stdin().is_terminal() { TeamSync::new() } else { TeamSync::new().unattended(REMOTE_TIME) };
        sync.send_signed(ledger).iter().for_each(|warning| tell("warning", &warning.message));
    }
    Ok(done)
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
