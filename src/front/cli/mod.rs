//! Arguments and presentation. Every rule is in the folders that this calls.

mod agent_shell;
mod arguments;
mod audit;
mod claim_views;
mod claims;
mod csv;
mod erase;
mod evidence;
mod hooks;
mod import;
mod layout;
mod ledger;
#[cfg(feature = "mcp")]
mod mcp;
mod output;
mod progress;
mod report;
mod reviewer;
mod schema;
mod setup;
mod sync;
mod team;
#[cfg(feature = "ui")]
mod ui;
mod upkeep;
mod validate;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use output::{Console, Format, Outcome, Stop};

use crate::base::canonical::Digest;
use crate::base::problem::Problem;
use crate::ledger::Ledger;

/// Cite what AI agents did as evidence, without their prompts, and admit claims only after a human's review.
#[derive(Parser)]
#[command(name = "proofpress", version, max_term_width = 100)]
#[command(after_help = "Examples:\n  proofpress init\n  proofpress evidence import session.trace.json")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The ledger file [default: that of the nearest project]
    #[arg(long, global = true, env = "PROOFPRESS_LEDGER", value_name = "FILE", help_heading = "Global options")]
    ledger: Option<PathBuf>,
    /// How to print the result [default: text at a terminal, else json]
    #[arg(long, global = true, help_heading = "Global options")]
    format: Option<Format>,
    /// How long to wait for another process's lock on the ledger [default: 30]
    #[arg(long, global = true, value_name = "SECONDS", help_heading = "Global options")]
    wait: Option<u64>,
    /// Judge claims only if the team has this statement, as PROOFPRESS_TEAM also demands
    #[arg(long, global = true, value_name = "DIGEST", help_heading = "Global options")]
    team: Option<Digest>,
}

#[derive(Subcommand)]
enum Command {
    /// Set this project up: its settings, and its agents' hooks and MCP server
    #[command(after_help = "Example:\n  proofpress init --agent claude")]
    Init(setup::InitArgs),
    /// Say whether all is well, and what to run if not
    #[command(after_help = "Example:\n  proofpress status")]
    Status,
    /// Import TRACE sessions, and find what was imported
    #[command(subcommand, after_help = "Example:\n  proofpress evidence import ~/.trace/sessions")]
    Evidence(evidence::Command),
    #[command(flatten)]
    Claims(claims::Command),
    /// Review claims in a browser
    #[cfg(feature = "ui")]
    #[command(after_help = "Example:\n  proofpress ui --reviewer human:lead")]
    Ui(ui::Args),
    /// Erase events or claims for good, such as one that holds a credential
    #[command(
        after_help = "Example:\n  proofpress erase 'trace:kiln-0412#evt_005' --reason 'Repeats a token' --reviewer human:lead"
    )]
    Erase(erase::Args),
    /// Create and change a team, whose reviews are signed
    #[command(subcommand, after_help = "Example:\n  proofpress team show")]
    Team(team::Command),
    /// Exchange claims and signed reviews with the team's Git remote
    #[command(after_help = "Example:\n  proofpress sync")]
    Sync(sync::Args),
    /// Write evidence and claims as one HTML page
    #[command(after_help = "Example:\n  proofpress report --project kiln-firing --output report.html")]
    Report(report::Args),
    /// Serve an agent over MCP on stdio: it can read and propose, and never admit
    #[cfg(feature = "mcp")]
    #[command(after_help = "Example:\n  proofpress mcp --proposer agent:planner --sessions ~/.trace/sessions")]
    Mcp(mcp::Args),
    /// What an agent's host runs during a session
    #[command(subcommand, after_help = "Example:\n  proofpress hook session-start")]
    Hook(hooks::Command),
    /// List what this clone's hooks and MCP server have given to agents
    #[command(after_help = "Example:\n  proofpress deliveries --since 2026-03-01")]
    Deliveries(hooks::DeliveriesArgs),
    /// Export, verify, sign and share the ledger
    #[command(subcommand, after_help = "Example:\n  proofpress ledger verify")]
    Ledger(ledger::Command),
    /// See the pinned TRACE schemas, and review a new one
    #[command(subcommand, after_help = "Example:\n  proofpress schema diff 0.5.0 0.5.1")]
    Schema(schema::Command),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  proofpress completions bash > ~/.local/share/bash-completion/completions/proofpress"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The commands as `--help` lists them.
const HEADINGS: [(&str, &str); 5] = [
    ("Every day", "init status ui evidence claims context deliveries"),
    ("Deciding on claims", "propose review amend withdraw supersede evaluate erase"),
    ("Sharing", "sync team report"),
    ("Run by an agent's host", "hook mcp"),
    ("Upkeep", "ledger schema completions"),
];
const WAIT: Duration = Duration::from_secs(30);
/// The commands whose answer, when there is no ledger, could pass for that of an empty one.
const READS_AS_EMPTY: &[&str] = &[
    "claims list",
    "claims show",
    "context",
    "evidence list",
    "evidence prov",
    "evidence show",
    "hook try",
    "ledger export",
    "ledger export-git",
    "ledger scan",
    "mcp",
    "report",
    "ui",
];

/// Runs the `proofpress` command with the arguments and the environment of this process.
#[must_use]
pub fn run() -> ExitCode {
    let (cli, name) = match parse() {
        Ok(parsed) => parsed,
        Err(error) if error.use_stderr() && is_hook() => {
            // A hook that a later release configured must not stop the agent either.
            let _ = Console::new(None)
                .raw(b"Proofpress does not know this hook or its arguments, and did nothing; upgrade it.\n");
            let _ = output::usage(&error);
            return ExitCode::SUCCESS;
        }
        Err(error) => return output::usage(&error),
    };
    let mut console = Console::new(cli.format);
    if let Command::Hook(hooks::Command::Hook(hook)) = cli.command {
        return hook.run(|folder| cli.ledger(folder, hooks::HOOK_WAIT).and_then(with_pin_of_environment), &mut console);
    }
    if !console.format.serves(&name) {
        let message = format!("`{name}` has no such --format; it has {}", Format::names_for(&name).join(", "));
        return output::usage(&grammar().error(clap::error::ErrorKind::InvalidValue, message));
    }
    let outcome = dispatch(cli, &name, &mut console);
    console.finish(outcome)
}

/// Whether the first word that names a command is `hook`, and a host sent it. It is for a command line that does not parse.
fn is_hook() -> bool {
    let grammar = grammar();
    let mut words = std::env::args_os().skip(1).skip_while(|word| grammar.find_subcommand(word).is_none());
    words.next().is_some_and(|word| word == "hook") && words.all(|word| word != "try")
}

impl Cli {
    fn ledger(&self, folder: &Path, wait: Duration) -> Result<Ledger, Problem> {
        let ledger = self.ledger.as_ref().map_or_else(|| Ledger::discover(folder), |path| Ok(Ledger::at(path)))?;
        Ok(self.team.into_iter().fold(ledger, Ledger::with_team).with_wait(self.wait.map_or(wait, Duration::from_secs)))
    }
}

/// Not left to clap, where the flag would lift the variable's pin. An empty one is a CI secret that failed to arrive.
fn with_pin_of_environment(ledger: Ledger) -> Result<Ledger, Problem> {
    let pin = ledger.project.environment.text("PROOFPRESS_TEAM").map(str::parse::<Digest>).transpose();
    let named = |problem: Problem| problem.within("PROOFPRESS_TEAM");
    Ok(pin.map_err(named)?.into_iter().fold(ledger, Ledger::with_team))
}

fn dispatch(cli: Cli, name: &str, console: &mut Console) -> Outcome {
    agent_shell::check(name)?;
    let ledger = with_pin_of_environment(cli.ledger(Path::new("."), WAIT)?)
        .map_err(|problem| Stop::Usage(problem.to_string()))?;
    let ledger = ledger.with_warnings(|warning| output::tell("warning", &warning.to_string()));
    if let Some(warning) = ledger.warning_if_missing().filter(|_| READS_AS_EMPTY.contains(&name)) {
        output::tell("warning", &warning.to_string());
    }
    match cli.command {
        Command::Evidence(command) => command.run(&ledger, console),
        Command::Claims(command) => command.run(&ledger, console),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => args.run(ledger, console),
        #[cfg(feature = "ui")]
        Command::Ui(args) => args.run(&ledger, console),
        Command::Erase(args) => args.run(&ledger, console),
        Command::Team(command) => command.run(&ledger, console),
        Command::Sync(args) => args.run(&ledger, console),
        Command::Init(args) => args.run(&ledger, console),
        Command::Status => setup::status(&ledger, console),
        Command::Deliveries(args) => args.run(&ledger, console),
        Command::Hook(hooks::Command::Try(args)) => args.run(&ledger, console),
        Command::Hook(_) => unreachable!("a hook is run before this"),
        Command::Report(args) => args.run(&ledger, console),
        Command::Ledger(command) => command.run(&ledger, console),
        Command::Schema(command) => command.run(console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar(), "proofpress", &mut script);
            console.raw(&script)
        }
    }
}

/// The arguments, and the command's full name, such as `evidence list`.
fn parse() -> Result<(Cli, String), clap::Error> {
    let matches = arguments::parse(grammar(), &std::env::args_os().collect::<Vec<_>>())?;
    let path = std::iter::successors(matches.subcommand(), |(_, inner): &(_, &ArgMatches)| inner.subcommand());
    Ok((Cli::from_arg_matches(&matches)?, path.map(|(name, _)| name).collect::<Vec<_>>().join(" ")))
}

fn grammar() -> clap::Command {
    let grammar = arguments::with_common_rules(Cli::command());
    let (bold, mut list) = (*grammar.get_styles().get_header(), String::new());
    for (heading, names) in HEADINGS {
        let _ = writeln!(list, "{bold}{heading}:{bold:#}");
        for command in names.split(' ').filter_map(|name| grammar.find_subcommand(name)) {
            let _ = writeln!(list, "  {:12} {}", command.get_name(), command.get_about().cloned().unwrap_or_default());
        }
        list.push('\n');
    }
    // Clap can put commands under only one heading.
    grammar.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{bold}Options:{bold:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_help_lists_every_command_once() {
        let listed: Vec<_> = super::HEADINGS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        for command in super::grammar().get_subcommands() {
            assert_eq!(listed.iter().filter(|name| **name == command.get_name()).count(), 1, "{command}");
        }
    }

    #[test]
    fn every_command_has_an_example_that_parses() {
        let mut commands = vec![super::grammar()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().unwrap_or_else(|| panic!("{command} has no example")).to_string();
            for example in help.lines().skip(1) {
                let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
                super::grammar().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
