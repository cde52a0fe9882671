//! `init`, `status` and the hooks.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use super::layout::{Page, count};
use super::output::{Console, Outcome, Succeeded, tell};
use crate::agents::{Hook, Host, HostEvent, Init, InitReport, Status};
use crate::base::problem::{Code, Problem};
use crate::claims::ClaimState;
use crate::ledger::Ledger;

/// An agent should not be kept waiting for another process's lock as long as a person would be.
pub const HOOK_WAIT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct InitArgs {
    /// The TRACE project [default: as TRACE finds it]
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    /// Wire up claude, codex or gemini, or print the entries for another host; repeats [default: each that has a file here]
    #[arg(long, value_name = "HOST")]
    agent: Vec<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Clone, Copy, clap::Subcommand)]
pub enum HookCommand {
    /// Answer an event of Claude Code, Codex or Gemini CLI, given as JSON on stdin
    #[command(after_help = "Example:\n  proofpress hook event")]
    Event,
    /// Import, receive from the team, and print the briefing
    #[command(after_help = "Example:\n  proofpress hook session-start")]
    SessionStart,
    /// Import, and print nothing unless something went wrong
    #[command(after_help = "Example:\n  proofpress hook session-end")]
    SessionEnd,
}

impl HookCommand {
    /// Any other exit code can stop the agent. `ledger_of` finds the ledger of a folder.
    pub fn run(self, ledger_of: impl Fn(&Path) -> Result<Ledger, Problem>, console: &mut Console) -> ExitCode {
        let project = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| !folder.is_empty());
        let project = project.map_or_else(|| ".".into(), PathBuf::from);
        let run =
            |hook: Hook| ledger_of(&project).map_or_else(|problem| hook.report(&[problem]), |ledger| hook.run(&ledger));
        let output = match self {
            Self::SessionStart => run(Hook::SessionStart),
            Self::SessionEnd => run(Hook::SessionEnd),
            Self::Event => match HostEvent::read(std::io::stdin().lock()) {
                Ok(None) => return ExitCode::SUCCESS,
                Ok(Some(event)) => match ledger_of_event(&event, &project, ledger_of) {
                    Ok(ledger) => event.answer(&ledger),
                    Err(problem) => event.report(&problem),
                },
                Err(problem) => HostEvent::report_unread(&problem),
            },
        };
        output.warnings.iter().for_each(|warning| tell("warning", warning));
        let _ = console.raw(output.text.as_bytes());
        ExitCode::SUCCESS
    }
}

/// The agent may have just removed the folder that it works in.
fn ledger_of_event(
    event: &HostEvent,
    project: &Path,
    ledger_of: impl Fn(&Path) -> Result<Ledger, Problem>,
) -> Result<Ledger, Problem> {
    ledger_of(event.folder().and_then(|folder| folder.ancestors().find(|folder| folder.is_dir())).unwrap_or(project))
}

impl InitArgs {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let hosts: Vec<_> = self.agent.iter().filter_map(|name| Host::named(name)).collect();
        let has_another = hosts.len() < self.agent.len();
        let init = if self.agent.is_empty() { Init::new(".") } else { Init::new(".").hosts(hosts) };
        let report = self.project.into_iter().fold(init.dry_run(self.dry_run), Init::project).run(ledger)?;
        let entries = (has_another || report.hosts.is_empty()).then_some(ENTRIES);
        let answer = InitAnswer { report: &report, entries };
        console.show(&Succeeded::with(&answer), |page| describe_init(page, &answer, self.dry_run))
    }
}

#[derive(serde::Serialize)]
struct InitAnswer<'a> {
    #[serde(flatten)]
    report: &'a InitReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<Entries>,
}

/// What a host that `init` cannot wire up has to be given.
#[derive(serde::Serialize)]
struct Entries {
    mcp_server: &'static str,
    session_start: &'static str,
    session_end: &'static str,
}

const ENTRIES: Entries = Entries {
    mcp_server: r#"{"command": "proofpress", "args": ["mcp", "--proposer", "agent:NAME"]}"#,
    session_start: "proofpress hook session-start",
    session_end: "proofpress hook session-end",
};

fn describe_init(page: &mut Page, InitAnswer { report, entries }: &InitAnswer<'_>, is_dry_run: bool) {
    page.line(format_args!("The project is {}.", report.project));
    page.line(match (report.changed.as_slice(), is_dry_run) {
        ([], _) => "It is set up already, and nothing changed.".into(),
        (changed, true) => format!("A real run would write {}.", changed.join(", ")),
        (changed, false) => format!("Wrote {}.", changed.join(", ")),
    });
    if report.hosts.contains(&Host::Codex) {
        page.line("Codex runs the hooks only after a person has trusted them, once.");
    }
    if let Some(Entries { mcp_server, session_start, session_end }) = entries {
        page.heading("Give your agent these, or run `proofpress init --agent claude`, `codex` or `gemini`");
        page.wrapped([
            ["an MCP server", mcp_server],
            ["at each start", &format!("{session_start}, whose output is the agent's context")],
            ["at each end", session_end],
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
            page.wrapped(status.attention.iter().map(|problem| ["-".into(), problem.to_string()]));
        }
    })
}
