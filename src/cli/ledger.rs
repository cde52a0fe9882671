//! The `ledger` commands.

use proofpress::{Ledger, printable};

use super::output::{Console, Format, Outcome};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print every entry as canonical JSON, one to a line
    #[command(after_help = "Example:\n  proofpress ledger export > entries.jsonl")]
    Export,
}

impl Command {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        match self {
            Self::Export => export(ledger, console),
        }
    }
}

fn export(ledger: &Ledger, console: &mut Console) -> Outcome {
    let is_text = console.format == Format::Text;
    // Canonical JSON leaves some controls raw. A terminal gets them escaped; a file gets the exact bytes.
    console
        .lines(ledger.export()?.map(|entry| entry.map(|entry| if is_text { printable(&entry).into() } else { entry })))
}
