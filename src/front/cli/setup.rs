//! `init` and `status`.

use super::layout::{Page, count};
use super::output::{Console, Outcome, Succeeded};
use crate::agents::{Host, Init, InitReport, Status};
use crate::base::problem::Code;
use crate::claims::ClaimState;
use crate::ledger::Ledger;
use crate::schema::Pin;

#[derive(clap::Args)]
pub struct InitArgs {
    /// The TRACE project [default: as TRACE finds it]
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    /// Wire up claude, copilot, codex or gemini, or print the entries for another host; repeats [default: each that has a file here]
    #[arg(long, value_name = "HOST")]
    agent: Vec<String>,
    /// Add TRACE's server to each host, at the newest release that Proofpress accepts; it runs with uvx
    #[arg(long)]
    add_trace: bool,
    /// Write a policy under which a claim needs no evidence, and rests on its quotes or its reviewer's word
    #[arg(long, conflicts_with = "add_trace")]
    without_trace: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl InitArgs {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let hosts: Vec<_> = self.agent.iter().filter_map(|name| Host::named(name)).collect();
        let has_another = hosts.len() < self.agent.len();
        let init = Init {
            project: self.project,
            hosts: (!self.agent.is_empty()).then(|| hosts.into_iter().collect()),
            adds_trace: self.add_trace,
            does_without_trace: self.without_trace,
            is_dry_run: self.dry_run,
        };
        let report = init.run(ledger)?;
        let trace_server = self
            .add_trace
            .then(|| format!("TRACE_PROJECT={} uvx --from {} trace-mcp", report.project, Pin::newest().source()));
        let entries = (has_another || report.hosts.is_empty()).then_some(Entries { trace_server, ..ENTRIES });
        let answer = InitAnswer { report: &report, entries, next: next_step(&report), prompt: prompt(&report) };
        console.show(&Succeeded::with(&answer), |page| describe_init(page, &answer, self.dry_run))
    }
}

#[derive(serde::Serialize)]
struct InitAnswer<'a> {
    #[serde(flatten)]
    report: &'a InitReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<Entries>,
    next: &'static str,
    /// What to tell an agent, once it can propose.
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
}

fn next_step(report: &InitReport) -> &'static str {
    match report {
        InitReport { needs_evidence: true, trace_found: false, .. } => {
            "TRACE is not set up, and a claim has to cite one of its sessions. Add it with `proofpress init --add-trace`, or \
             let claims do without evidence with `proofpress init --without-trace`."
        }
        InitReport { sessions: 1.., .. } => "Next, run `proofpress evidence import`, and start your agent.",
        InitReport { needs_evidence: true, .. } => {
            "Next, start your agent. If TRACE knows the project by another name, first run `proofpress init --project KEY`."
        }
        InitReport { .. } => "Next, start your agent.",
    }
}

fn prompt(report: &InitReport) -> Option<String> {
    let citing =
        if report.needs_evidence { "record it as a TRACE note, and propose it citing that note" } else { "propose it" };
    (report.trace_found || !report.needs_evidence).then(|| {
        format!(
            "For each rule in this project's AGENTS.md, CLAUDE.md and contributing guide, {citing} with proofpress_propose_claim, \
             naming the files and commands that it is about or forbids."
        )
    })
}

/// What a host that `init` cannot wire up has to be given.
#[derive(serde::Serialize)]
struct Entries {
    mcp_server: &'static str,
    session_start: &'static str,
    session_end: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_server: Option<String>,
}

const ENTRIES: Entries = Entries {
    mcp_server: r#"{"command": "proofpress", "args": ["mcp", "--proposer", "agent:NAME"]}"#,
    session_start: "proofpress hook session-start",
    session_end: "proofpress hook session-end",
    trace_server: None,
};

fn describe_init(page: &mut Page, InitAnswer { report, entries, next, prompt }: &InitAnswer<'_>, is_dry_run: bool) {
    page.line(format_args!("The project is {}.", report.project));
    page.line(match (report.changed.as_slice(), is_dry_run) {
        ([], _) => "It is set up already, and nothing changed.".into(),
        (changed, true) => format!("A real run would write {}.", changed.join(", ")),
        (changed, false) => format!("Wrote {}.", changed.join(", ")),
    });
    report.hosts.iter().filter_map(|host| host.ways().trust).for_each(|step| page.line(step));
    if let Some(Entries { mcp_server, session_start, session_end, trace_server }) = entries {
        page.heading("Give your agent these, or run `proofpress init --agent claude`, `copilot`, `codex` or `gemini`");
        page.wrapped(
            [
                ["an MCP server", mcp_server],
                ["at each start", &format!("{session_start}, whose output is the agent's context")],
                ["at each end", session_end],
            ]
            .into_iter()
            .chain(trace_server.as_deref().map(|server| ["TRACE's server", server])),
        );
    }
    page.gap();
    if report.trace_found {
        page.line(format_args!("Found {} of it in {}.", count(report.sessions, "session"), report.store));
    }
    page.line(next);
    if let Some(prompt) = prompt {
        page.heading("To turn your written rules into claims, tell it this, and then review them with `proofpress ui`");
        page.wrapped([[prompt]]);
    }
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
