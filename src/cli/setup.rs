//! `init`, `status` and the hooks.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use proofpress::{ClaimState, Code, Hook, Init, InitReport, Ledger, Problem, Status};

use super::layout::{Page, count};
use super::output::{Console, Outcome, Succeeded, tell};

/// An agent should not be kept waiting for another process's lock as long as a person would be.
pub const HOOK_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct InitArgs {
    /// The TRACE project [default: as TRACE finds it]
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    /// The agent to wire up [default: claude, where .claude/ exists]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::Subcommand)]
pub enum HookCommand {
    /// Import, receive from the team, and print the context
    #[command(after_help = "Example:\n  proofpress hook session-start")]
    SessionStart,
    /// Import, and print nothing unless something went wrong
    #[command(after_help = "Example:\n  proofpress hook session-end")]
    SessionEnd,
}

impl HookCommand {
    /// The project's folder, where the host says which that is.
    pub fn folder() -> PathBuf {
        std::env::var_os("CLAUDE_PROJECT_DIR")
            .filter(|folder| !folder.is_empty())
            .map_or_else(|| ".".into(), PathBuf::from)
    }

    /// Any other exit code can stop the agent.
    pub fn run(self, ledger: Result<Ledger, Problem>, console: &mut Console) -> ExitCode {
        let hook = match self {
            Self::SessionStart => Hook::SessionStart,
            Self::SessionEnd => Hook::SessionEnd,
        };
        let output = ledger.map_or_else(|problem| hook.report(&[problem]), |ledger| hook.run(&ledger));
        output.warnings.iter().for_each(|warning| tell("warning", warning));
        let _ = console.raw(output.text.as_bytes());
        ExitCode::SUCCESS
    }
}

impl InitArgs {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let init = Init::new(".").claude(self.agent.as_deref() == Some("claude")).dry_run(self.dry_run);
        let report = self.project.into_iter().fold(init, Init::project).run(ledger)?;
        console.show(&Succeeded::with(&report), |page| describe_init(page, &report, self.dry_run))
    }
}

fn describe_init(page: &mut Page, report: &InitReport, is_dry_run: bool) {
    page.line(format_args!("The project is {}.", report.project));
    page.line(match (report.changed.as_slice(), is_dry_run) {
        ([], _) => "It is set up already, and nothing changed.".into(),
        (changed, true) => format!("A real run would write {}.", changed.join(", ")),
        (changed, false) => format!("Wrote {}.", changed.join(", ")),
    });
    if !report.claude {
        page.heading("Give your agent these, or run `proofpress init --agent claude`");
        page.wrapped([
            ["an MCP server", r#"{"command": "proofpress", "args": ["mcp", "--proposer", "agent:NAME"]}"#],
            ["at each start", "proofpress hook session-start, whose output is the agent's context"],
            ["at each end", "proofpress hook session-end"],
        ]);
    }
    page.gap();
    page.line(format_args!("Found {} of it in {}.", count(report.sessions, "session"), report.store));
    page.line(match report.sessions {
        0 => "If TRACE knows the project by another name, run `proofpress init --project KEY`.",
        _ => "Next, run `proofpress evidence import`.",
    });
}

pub fn status(ledger: &Ledger, console: &mut Console) -> Outcome {
    let status = Status::of(ledger);
    console.show(&status, |page| {
        page.heading(if status.ok { "All is well" } else { "Something needs you" });
        let counts = ClaimState::ALL
            .iter()
            .filter_map(|state| Some(format!("{} {state}", status.claims.get(state).filter(|count| **count > 0)?)));
        let counts = Some(counts.collect::<Vec<_>>().join(", ")).filter(|counts| !counts.is_empty());
        let no_project = if status.attention.iter().any(|problem| problem.code == Code::InvalidSettings) {
            "unknown"
        } else {
            "none, so nothing is imported by itself; run `proofpress init`"
        };
        page.wrapped([
            ["ledger".into(), status.ledger.clone() + if ledger.path().exists() { "" } else { " (not made yet)" }],
            ["project".into(), status.project.clone().unwrap_or(no_project.into())],
            ["team".into(), status.team.map_or("none".into(), |team| format!("{team:.23}…"))],
            [
                "claims".into(),
                counts.unwrap_or(if status.claims.is_empty() { "could not be judged" } else { "none" }.into()),
            ],
        ]);
        if !status.ok {
            page.heading("To do");
            page.wrapped(status.attention.iter().map(|problem| ["-", &problem.message]));
        }
    })
}
