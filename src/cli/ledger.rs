//! The `ledger` commands.

use proofpress::Ledger;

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
    for entry in ledger.export()? {
        let entry = entry?;
        // Canonical JSON leaves some controls raw. A terminal gets them escaped; a file gets the exact bytes.
        let line = if console.format == Format::Text { proofpress::printable(&entry) } else { entry.as_str().into() };
        console.raw(line.as_bytes())?;
        console.raw(b"\n")?;
        if console.is_closed() {
            break;
        }
    }
    Ok(())
}
