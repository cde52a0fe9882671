//! The `team` commands.

use std::path::PathBuf;

use super::layout::{Page, count};
use super::output::{Console, Outcome};
use super::reviewer::ReviewerArgs;
use crate::ledger::{Ledger, TimeBound};
use crate::record::SshKey;
use crate::share::membership::{Team, TeamChange};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a team, after which a review counts only with a member's SSH signature
    #[command(after_help = "Example:\n  proofpress team create --reviewer human:lead --ssh-key ~/.ssh/id_ed25519_sk")]
    Create(ReviewerArgs),
    /// Add a member, or another key of one
    #[command(after_help = "Example:\n  proofpress team add human:second --public-key second.pub")]
    Add {
        /// The member's handle
        handle: String,
        /// Their SSH public key
        #[arg(long, value_name = "FILE")]
        public_key: PathBuf,
        #[command(flatten)]
        by_whom: ReviewerArgs,
    },
    /// Remove a member, or one of their keys
    #[command(after_help = "Example:\n  proofpress team remove human:second --revoke --since 2026-03-01 --dry-run")]
    Remove {
        /// The member's handle
        handle: String,
        /// Only this key
        #[arg(long, value_name = "FILE")]
        public_key: Option<PathBuf>,
        /// The key was stolen: its admissions no longer count
        #[arg(long)]
        revoke: bool,
        /// Keep the admissions that this ledger had recorded before this day or time
        #[arg(long, value_name = "TIME", requires = "revoke")]
        since: Option<TimeBound>,
        /// Say which claims would leave context, and change nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        by_whom: ReviewerArgs,
    },
    /// Make today's policy.json the team's policy
    #[command(after_help = "Example:\n  proofpress team adopt-policy")]
    AdoptPolicy(ReviewerArgs),
    /// Show the team's id, members and policy
    #[command(after_help = "Example:\n  proofpress team show")]
    Show,
}

impl Command {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let is_new = matches!(self, Self::Create(_));
        let change = |by_whom: ReviewerArgs, change| Team::change(ledger, &by_whom.into(), &change);
        let team = match self {
            Self::Show => Team::required(ledger),
            Self::Create(founder) => Team::create(ledger, &founder.into()),
            Self::AdoptPolicy(by_whom) => change(by_whom, TeamChange::AdoptPolicy),
            Self::Add { handle, public_key, by_whom } => {
                change(by_whom, TeamChange::Add(handle, SshKey::from_file(public_key)?))
            }
            Self::Remove { handle, public_key, revoke, since, dry_run, by_whom } => {
                let key = public_key.map(SshKey::from_file).transpose()?;
                let removal =
                    if revoke { TeamChange::Revoke(handle, key, since) } else { TeamChange::Remove(handle, key) };
                if dry_run { Team::preview(ledger, &removal) } else { change(by_whom, removal) }
            }
        }?;
        console.show(&team, |page| {
            describe(page, &team);
            if is_new {
                page.gap();
                page.line("Proposals reach reviewers with `proofpress sync`, or at once if settings.json has \"send_proposals\": true.");
            }
        })
    }
}

fn describe(page: &mut Page, team: &Team) {
    page.heading("Team");
    page.line(format_args!("  id    {}", team.id));
    page.line(format_args!("  head  {}", team.head));
    page.heading("Members");
    page.wrapped(
        team.members.iter().flat_map(|(handle, keys)| keys.iter().map(move |key| [handle.clone(), key.fingerprint()])),
    );
    page.heading("Policy");
    page.wrapped(team.policy.as_object().into_iter().flatten().map(|(key, value)| [key.clone(), value.to_string()]));
    if let Some(claims) = &team.claims_affected {
        page.heading(format_args!("The removal takes {} out of context", count(claims.len(), "claim")));
        page.wrapped(claims.iter().map(|claim| [claim.to_string()]));
    }
}
