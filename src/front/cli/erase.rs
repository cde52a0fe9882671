//! `erase`.

use std::io::{self, IsTerminal, Write};

use super::layout::{Page, count};
use super::output::{Console, Outcome, Stop, Succeeded, fail};
use super::reviewer::{ReviewerArgs, act};
use crate::base::problem::Class;
use crate::claims::{Erase, EraseReport};
use crate::ledger::{Found, Ledger};
use crate::record::Subject;

#[derive(clap::Args)]
pub struct Args {
    /// Whole evd_…, src_… or clm_… ids, or trace:SESSION#EVENT
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Why. It stays in the ledger, so do not repeat the secret
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    by_whom: ReviewerArgs,
    /// Go ahead although an earlier version of a claim keeps the same title or statement
    #[arg(long)]
    only: bool,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    /// Show what would go, and erase nothing
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let (erase, reviewer) = (Erase::new(self.ids, self.reason).only(self.only), self.by_whom.into());
        let preview = |report: &EraseReport| {
            let mut page = Page::default();
            describe_plan(&mut page, report, ledger);
            page
        };
        if self.dry_run {
            let report = erase.dry_run(true).run(ledger, &reviewer)?;
            return console.show(&Succeeded::with(&report), |page| {
                *page = preview(&report);
                page.line("Nothing was erased.");
            });
        }
        if !self.yes {
            if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
                return Err(Stop::Usage(
                    "erasing cannot be undone, and there is no terminal to ask at; add --yes".into(),
                ));
            }
            if !is_confirmed(&preview(&erase.clone().dry_run(true).run(ledger, &reviewer)?)) {
                return fail(Class::Unavailable, "nothing was erased");
            }
        }
        let report = act(ledger, reviewer, |reviewer| erase.run(ledger, reviewer))?;
        console.show(&Succeeded::with(&report), |page| {
            report.erased.iter().for_each(|subject| page.line(format_args!("{subject} is erased.")));
            describe_affected(page, &report);
            page.line("The session file, backups and reports keep their copies. If it was a credential, rotate it.");
        })
    }
}

fn is_confirmed(preview: &Page) -> bool {
    let mut answer = String::new();
    let asked = write!(anstream::stderr(), "{}\nErase for good? [y/N] ", preview.text());
    asked.and_then(|()| io::stdin().read_line(&mut answer)).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// It shows none of the text, which is what should not be seen.
fn describe_plan(page: &mut Page, report: &EraseReport, ledger: &Ledger) {
    page.heading("To be erased");
    page.wrapped(report.erased.iter().map(|subject| {
        let what = match (subject, Found::in_ledger(ledger, &subject.to_string())) {
            (Subject::Claim(_), _) => "the claim, with every review of it".into(),
            (_, Ok(Found::Held(detail))) => {
                let summary = detail.evidence.summary();
                format!(
                    "every record of the {} {}",
                    summary.event_type,
                    crate::base::secrets::mask_secrets(&summary.reference)
                )
            }
            _ => "an event that is erased already".into(),
        };
        [subject.to_string(), what]
    }));
    describe_affected(page, report);
}

fn describe_affected(page: &mut Page, report: &EraseReport) {
    if !report.claims_affected.is_empty() {
        page.heading(format_args!(
            "{} citing it or being a version of it, which may leave context",
            count(report.claims_affected.len(), "claim")
        ));
        page.wrapped(report.claims_affected.iter().map(|id| [id]));
        page.gap();
    }
}
