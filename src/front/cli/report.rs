//! `report`.

use std::path::PathBuf;

use serde_json::json;

use super::evidence::Filters;
use super::output::{Console, Outcome};
use super::progress::with_progress;
use crate::front::report::Report;
use crate::ledger::Ledger;

#[derive(clap::Args)]
pub struct Args {
    /// The HTML file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    filters: Filters,
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let report = with_progress("Reading", |_| Report::of(ledger, &self.filters.into()))?;
        if self.output.as_os_str() == "-" {
            return console.spooled(|out| report.write_to(out));
        }
        with_progress("Writing", |_| ledger.write_file(&self.output, |file| report.write_to(file)))?;
        let output = self.output.display().to_string();
        console.show(&json!({"ok": true, "output": output}), |page| page.line(format_args!("Wrote {output}.")))
    }
}
