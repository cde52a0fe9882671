//! The flags that say who is acting.

use std::io::{self, Write};
use std::path::PathBuf;

use proofpress::{Reviewer, printable_lines};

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
}

impl From<ReviewerArgs> for Reviewer {
    fn from(ReviewerArgs { reviewer, ssh_key, unprotected_key }: ReviewerArgs) -> Self {
        let reviewer = reviewer.as_deref().map_or_else(Self::new, Self::named).unprotected_key(unprotected_key);
        ssh_key.into_iter().fold(reviewer, Self::ssh_key).before_signing(|lines| {
            for line in lines {
                let _ = writeln!(io::stderr(), "{}", printable_lines(line));
            }
        })
    }
}
