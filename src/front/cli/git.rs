//! `ledger import-git` and `ledger export-git`.

use std::path::PathBuf;

use crate::base::project::SecretsMode;
use crate::evidence::python::{ExchangeReport, GitExchange};
use crate::ledger::Ledger;

use super::layout::count;
use super::output::{Console, Outcome, Succeeded, tell};
use super::progress::with_progress;

#[derive(clap::Args)]
pub struct ImportGit {
    #[command(flatten)]
    repository: Repository,
    /// Leave records of TRACE versions that are not pinned on the ref, and import the rest
    #[arg(long)]
    skip_unsupported: bool,
}

#[derive(clap::Args)]
pub struct ExportGit {
    #[command(flatten)]
    repository: Repository,
}

#[derive(clap::Args)]
struct Repository {
    /// A folder in the Git repository, or a bare repository [default: the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// What to do about a credential in a record: warn, mask or refuse [default: the setting, else mask]
    #[arg(long, value_name = "MODE")]
    secrets: Option<SecretsMode>,
}

impl Repository {
    fn exchange(self) -> GitExchange {
        let exchange = self.repo.into_iter().fold(GitExchange::new(), GitExchange::repository);
        self.secrets.into_iter().fold(exchange, GitExchange::secrets)
    }
}

impl ImportGit {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let exchange = self.repository.exchange().skip_unsupported(self.skip_unsupported);
        show(console, &with_progress("Importing", |_| exchange.import(ledger))?, "the ledger")
    }
}

impl ExportGit {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let exchange = self.repository.exchange();
        show(console, &with_progress("Exporting", |_| exchange.export(ledger))?, "refs/proofpress/knowledge")
    }
}

fn show(console: &mut Console, report: &ExchangeReport, destination: &str) -> Outcome {
    for (version, records) in &report.unsupported {
        tell("warning", &format!("skipped {} of unsupported TRACE version {version}", count(*records, "record")));
    }
    if report.skipped > 0 {
        let rule = "only TRACE evidence of a supported version crosses, never claims or reviews";
        tell("warning", &format!("{} left behind: {rule}", count(report.skipped, "entry")));
    }
    console.show(&Succeeded::with(report), |page| {
        page.line(format_args!("Added {} to {destination}.", count(report.events_added, "entry")));
    })
}
