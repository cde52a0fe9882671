//! `sync`.

use std::path::PathBuf;

use serde::Serialize;

use super::layout::count;
use super::output::{Console, Outcome, Stop, tell};
use crate::ledger::Ledger;
use crate::share::{SyncReport, TeamSync};

/// How many problems of each list go to stderr.
const PROBLEMS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A Git remote's name, URL or path [default: the ledger's own, else the repository's]
    remote: Option<PathBuf>,
    /// Make REMOTE the ledger's own remote, which hooks and signed acts use
    #[arg(long, requires = "remote")]
    set_remote: bool,
    /// Take what is new, and send nothing
    #[arg(long)]
    receive_only: bool,
    /// Say what would be received and sent, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// A folder in the Git repository [default: the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
}

#[derive(Serialize)]
struct Answer<'a> {
    ok: bool,
    #[serde(flatten)]
    report: &'a SyncReport,
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let sync = TeamSync::new().receive_only(self.receive_only).dry_run(self.dry_run).set_remote(self.set_remote);
        let sync = self.repo.into_iter().fold(sync, TeamSync::repository);
        let remote = self.remote.map(|remote| remote.to_string_lossy().into_owned());
        let report = remote.into_iter().fold(sync, TeamSync::remote).run(ledger)?;
        for (level, problems) in [
            ("warning", &report.ignored),
            ("warning", &report.warnings),
            ("error", &report.conflicts),
            ("error", &report.withheld),
        ] {
            problems.iter().take(PROBLEMS_SHOWN).for_each(|problem| tell(level, &problem.to_string()));
            if problems.len() > PROBLEMS_SHOWN {
                tell(
                    level,
                    &format!("and likewise {} more; `--format json` lists them", problems.len() - PROBLEMS_SHOWN),
                );
            }
        }
        console.show(&Answer { ok: report.failure().is_none(), report: &report }, |page| {
            let (received, sent) = (count(report.received, "item"), report.sent);
            page.line(if self.dry_run {
                format!("A real run would receive {received} and send {sent}.")
            } else {
                format!("Received {received} and sent {sent}.")
            });
        })?;
        report.failure().map_or(Ok(()), |class| Err(Stop::Reported(class)))
    }
}
