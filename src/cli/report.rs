//! `report`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use proofpress::{Ledger, Problem};
use serde_json::json;

use super::evidence::Filters;
use super::output::{Console, Outcome};
use super::progress::with_progress;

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
        let failed = |error| Problem::io("write", &self.output, &error);
        if is_irreplaceable(&self.output).map_err(failed)? {
            return Err(
                failed(io::Error::other("it is a database, a signing key or a policy; name another file")).into()
            );
        }
        let page = with_progress("Reporting", |_| ledger.report(&self.filters.into()))?;
        if self.output.as_os_str() == "-" {
            return console.raw(page.as_bytes());
        }
        fs::write(&self.output, page).map_err(failed)?;
        let output = self.output.display().to_string();
        console.show(&json!({"ok": true, "output": output}), |page| page.line(format_args!("Wrote {output}.")))
    }
}

/// Ledgers and keys may have any name, so they are known by how they start.
fn is_irreplaceable(path: &Path) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut start = Vec::new();
    File::open(path)?.take(16).read_to_end(&mut start)?;
    let is_policy = path.ends_with("policy.json") || path.canonicalize()?.ends_with("policy.json");
    Ok(is_policy || start.starts_with(b"SQLite format 3\0") || start.starts_with(b"PRIVATE+KEY+"))
}
