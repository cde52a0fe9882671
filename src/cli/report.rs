//! `report`.

use std::path::PathBuf;
use std::{fs, io};

use proofpress::{Ledger, Problem};
use serde_json::json;

use super::evidence::Filters;
use super::output::{Console, Outcome};
use super::progress::with_progress;

#[derive(clap::Args)]
pub struct Args {
    /// The HTML file to write
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let failed = |error| Problem::io("write", &self.output, &error);
        let precious = [
            ledger.path().into(),
            ledger.path().with_file_name("ledger.key"),
            ledger.path().with_file_name("policy.json"),
        ];
        if let Ok(output) = self.output.canonicalize()
            && precious.iter().any(|path| path.canonicalize().is_ok_and(|path| path == output))
        {
            return Err(failed(io::Error::other("it is part of the ledger; name another file")).into());
        }
        let page = with_progress("Reporting", |_| ledger.report(&self.filters.into()))?;
        fs::write(&self.output, page).map_err(failed)?;
        let output = self.output.display().to_string();
        console.show(&json!({"ok": true, "output": output}), |page| page.line(format_args!("Wrote {output}.")))
    }
}
