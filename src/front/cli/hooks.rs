//! `hook` and `deliveries`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, io};

use serde_json::json;

use super::layout::count;
use super::output::{Console, Outcome, tell};
use crate::agents::{Brought, Deliveries, DeliveryFilter, Host, HostEvent, Trial, hook};
use crate::base::problem::Result;
use crate::ledger::{Ids, Ledger, TimeBound};

/// An agent should not be kept waiting for another process's lock as long as a person would be.
pub const HOOK_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Hook(Hook),
    /// Say which claims a prompt, an edit or a command would bring an agent, and record nothing
    #[command(after_help = "Example:\n  proofpress hook try --command 'git push --tags'")]
    Try(TryArgs),
}

#[derive(Clone, Copy, clap::Subcommand)]
pub enum Hook {
    /// Answer an event of Claude Code, Copilot CLI, Codex or Gemini CLI, given as JSON on stdin
    #[command(after_help = "Example:\n  proofpress hook event")]
    Event,
    /// Import, receive from the team, and print the briefing
    #[command(after_help = "Example:\n  proofpress hook session-start")]
    SessionStart,
    /// Import, and print nothing unless something went wrong
    #[command(after_help = "Example:\n  proofpress hook session-end")]
    SessionEnd,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct TryArgs {
    /// What a person might type
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// A file that an agent might change
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// A line of shell that it might run
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
}

#[derive(clap::Args)]
pub struct DeliveriesArgs {
    /// Only those of this claim
    #[arg(long, value_name = "ID")]
    claim: Option<String>,
    /// Only those to this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// From this instant or UTC day, inclusive
    #[arg(long, value_name = "TIME")]
    since: Option<TimeBound>,
}

impl Hook {
    /// Any other exit code can stop the agent. `ledger_of` finds the ledger of a folder.
    pub fn run(self, ledger_of: impl Fn(&Path) -> Result<Ledger>, console: &mut Console) -> ExitCode {
        let (host, project) =
            Host::running(|name| env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from)).unzip();
        let of_project = || ledger_of(project.as_deref().unwrap_or(Path::new(".")));
        let output = match self {
            Self::SessionStart => hook::session_start(of_project()),
            Self::SessionEnd => hook::session_end(of_project()),
            Self::Event => match HostEvent::read(io::stdin().lock(), host) {
                Ok(None) => return ExitCode::SUCCESS,
                Ok(Some(event)) => {
                    // The agent may have left the project, or removed the folder that it works in.
                    let here = event
                        .folder()
                        .and_then(|folder| folder.ancestors().find(|folder| folder.is_dir()))
                        .map(&ledger_of);
                    let is_in_none = |ledger: &Result<Ledger>| {
                        project.is_some() && ledger.as_ref().is_ok_and(|ledger| !ledger.project.exists())
                    };
                    hook::answer(&event, here.filter(|ledger| !is_in_none(ledger)).unwrap_or_else(of_project))
                }
                Err(problem) => hook::unread(problem),
            },
        };
        output.warnings.iter().for_each(|warning| tell("warning", warning));
        let _ = console.raw(output.text.as_bytes());
        ExitCode::SUCCESS
    }
}

impl TryArgs {
    pub fn run(&self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let trial = match (&self.prompt, &self.file) {
            (Some(text), _) => Trial::Prompt(text),
            (_, Some(name)) => Trial::File(name),
            _ => Trial::Command(self.command.as_deref().unwrap_or_default()),
        };
        let claims = trial.run(ledger, Path::new("."))?;
        console.show(&json!({"claims": claims}), |page| {
            page.clipped(
                claims.iter().map(|Brought { id, title, how }| [id.to_string(), how.to_string(), title.clone()]),
            );
            page.line(format_args!("That would bring {}, beside those of the briefing.", count(claims.len(), "claim")));
        })
    }
}

impl DeliveriesArgs {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let claim = self.claim.map(|id| Ids::of(ledger).claim(&id)).transpose()?;
        let all = Deliveries(ledger).list(&DeliveryFilter { claim, session: self.session, since: self.since })?;
        console.show(&json!({"deliveries": all}), |page| {
            page.clipped(all.iter().map(|one| {
                [format!("{:.19}Z", one.time), one.claim.to_string(), one.how.clone(), one.session.clone()]
            }));
            page.line(format_args!("{} in this clone's last 90 days.", count(all.len(), "delivery")));
        })
    }
}
