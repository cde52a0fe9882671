//! `init` and `status`.

use super::layout::{Page, count};
use super::output::{Console, Outcome, Succeeded};
use crate::agents::{Host, Init, InitReport, Status};
use crate::base::problem::Code;
use crate::claims::ClaimState;
use crate::ledger::Ledger;

#[derive(clap::Args)]
pub struct InitArgs {
    /// The TRACE project [default: as TRACE finds it]
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    /// Wire up claude, copilot, codex or gemini, or print the entries for another host; repeats [default: each that has a file here]
    #[arg(long, value_name = "HOST")]
    agent: Vec<String>,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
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
    report.hosts.iter().filter_map(|host| host.ways().trust).for_each(|step| page.line(step));
    if let Some(Entries { mcp_server, session_start, session_end }) = entries {
        page.heading("Give your agent these, or run `proofpress init --agent claude`, `copilot`, `codex` or `gemini`");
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
