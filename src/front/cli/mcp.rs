//! `mcp`.

use std::path::PathBuf;

use super::import::Options;
use super::output::{Console, Format, Outcome, tell};
use crate::agents::{Chores, SessionId};
use crate::base::text::printable;
use crate::front::mcp::{Tools, serve};
use crate::ledger::Ledger;

#[derive(clap::Args)]
#[command(mut_group("import_options", |group| group.requires("sessions")))]
pub struct Args {
    /// The handle under which every claim is proposed
    #[arg(long, value_name = "HANDLE", value_parser = handle)]
    proposer: String,
    /// Let the agent import the sessions in this folder [default: the store and project of the settings]
    #[arg(long, value_name = "DIR", help_heading = "Importing")]
    sessions: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Importing")]
    options: Options,
}

fn handle(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|handle| !handle.is_empty()).ok_or("expected a handle, like agent:planner")
}

impl Args {
    pub fn run(self, ledger: Ledger, console: &mut Console) -> Outcome {
        // Stdout is the protocol's alone, even when the server fails.
        console.format = Format::Text;
        let import = self.options.resolve(Vec::from_iter(self.sessions), &ledger).unwrap_or_else(|problem| {
            // The tools that read say the same, which is more use to an agent than a server that does not start.
            tell("warning", &problem.to_string());
            None
        });
        // TRACE may yet make the folder, so this does not stop the server.
        for folder in import.iter().flat_map(|(_, folders)| folders).filter(|folder| !folder.exists()) {
            tell("warning", &printable(&format!("there is no {} yet to import from", folder.display())));
        }
        Ok(serve(Tools {
            chores: Chores::new(&ledger),
            session: SessionId::made_up("mcp"),
            ledger,
            proposer: self.proposer,
            import,
        })?)
    }
}
