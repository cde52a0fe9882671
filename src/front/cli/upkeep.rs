//! `amend` and `claims check`.

use std::env;
use std::path::Path;

use serde_json::json;

use super::claim_views::listed;
use super::layout::count;
use super::output::{Console, Format, Outcome, Succeeded, fail};
use super::reviewer::{ReviewerArgs, WithState, act};
use crate::base::problem::{Class, Problem};
use crate::base::text::{fenced, markdown};
use crate::claims::{Affected, Amendment, Impact, Lines};
use crate::ledger::{Ids, Ledger};

const TOUCHED: &str = "Claims about files that have changed";

#[derive(clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Amend {
    /// The claim's id
    claim: String,
    /// Another title
    #[arg(long)]
    title: Option<String>,
    /// Another statement
    #[arg(long)]
    statement: Option<String>,
    /// Another scope
    #[arg(long)]
    scope: Option<String>,
    /// Evidence in place of all that it cites; repeat the flag for more
    #[arg(long, value_name = "ID")]
    evidence: Vec<String>,
    /// Patterns in place of all its paths; repeat the flag for more
    #[arg(long = "path", value_name = "GLOB")]
    paths: Vec<String>,
    /// Drop its paths
    #[arg(long, conflicts_with = "paths")]
    no_paths: bool,
    /// Commands in place of all that it is about; repeat the flag for more
    #[arg(long = "command", value_name = "WORDS")]
    commands: Vec<String>,
    /// Drop its commands
    #[arg(long, conflicts_with = "commands")]
    no_commands: bool,
    /// Commands in place of all that it forbids; repeat the flag for more
    #[arg(long = "forbid", value_name = "WORDS")]
    forbids: Vec<String>,
    /// Forbid nothing
    #[arg(long, conflicts_with = "forbids")]
    no_forbids: bool,
    /// Lines in place of all that it quotes; repeat the flag for more
    #[arg(long = "quote", value_name = "FILE:FROM-TO")]
    quotes: Vec<String>,
    /// Drop its quotes
    #[arg(long, conflicts_with = "quotes")]
    no_quotes: bool,
    /// Take the closest passage for each quote that has changed
    #[arg(long, conflicts_with_all = ["quotes", "no_quotes"])]
    requote: bool,
    /// End the earlier versions also on branches that still have their code, as their words were wrong
    #[arg(long)]
    everywhere: bool,
    /// Give it whole to every agent at its start
    #[arg(long)]
    always: bool,
    /// Stop doing that
    #[arg(long, conflicts_with = "always")]
    no_always: bool,
    /// Another expiry, like 2027-01-31T09:30:00Z
    #[arg(long, value_name = "TIME")]
    expires_at: Option<String>,
    /// Drop its expiry
    #[arg(long, conflicts_with = "expires_at")]
    no_expiry: bool,
    /// Admit although this record revises or corrects the evidence; repeat the flag for more; needs --note
    #[arg(long, value_name = "ID")]
    despite: Vec<String>,
    /// Your reasons; needed if the claim was rejected, sent back or withdrawn
    #[arg(long)]
    note: Option<String>,
    #[command(flatten)]
    by_whom: ReviewerArgs,
}

impl Amend {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let ids = Ids::of(ledger);
        let original = ids.claim(&self.claim)?;
        let amendment = Amendment {
            title: self.title,
            statement: self.statement,
            scope: self.scope,
            evidence: replacing(self.evidence, false),
            paths: replacing(self.paths, self.no_paths),
            commands: replacing(self.commands, self.no_commands),
            forbids: replacing(self.forbids, self.no_forbids),
            quotes: replacing(lines(&self.quotes)?, self.no_quotes),
            kept_quotes: Vec::new(),
            requote: self.requote,
            everywhere: self.everywhere,
            always: (self.always || self.no_always).then_some(self.always),
            expires_at: (self.expires_at.is_some() || self.no_expiry).then_some(self.expires_at),
            despite: self.despite.iter().map(|id| ids.evidence(id)).collect::<Result<_, _>>()?,
            note: self.note,
        };
        let amended = act(ledger, self.by_whom, |reviewer| amendment.run(ledger, reviewer, original))?;
        let (id, amended) = (amended.claim.id, WithState::of(ledger, amended.claim.id, amended));
        console.show(&Succeeded::with(&amended), |page| {
            page.line(format_args!("{id} is admitted, and supersedes {}.", listed(&amended.answer.superseded)));
            amended.describe_admission(page, id);
        })
    }
}

fn replacing<T>(list: Vec<T>, is_dropped: bool) -> Option<Vec<T>> {
    (is_dropped || !list.is_empty()).then_some(list)
}

pub fn check(ledger: &Ledger, base: Option<&str>, console: &mut Console) -> Outcome {
    let impact = Impact::of(ledger, base)?;
    let Impact { broken, touched, .. } = &impact;
    let verdict = match (broken.len(), base) {
        (0, Some(_)) => "This change breaks no claim.".into(),
        (0, None) => "No claim is broken.".into(),
        (claims, _) => format!("The code no longer bears out {}.", count(claims, "claim")),
    };
    if console.format == Format::Markdown {
        console.raw(in_markdown(&verdict, &impact, ledger)?.as_bytes())?;
    } else {
        console.show(&json!({"ok": broken.is_empty(), "broken": broken, "touched": touched}), |page| {
            let row = |claim: &Affected| [claim.id.to_string(), claim.path.clone(), claim.title.clone()];
            page.line(&verdict);
            page.wrapped(broken.iter().map(row));
            if !touched.is_empty() {
                page.heading(TOUCHED);
                page.wrapped(touched.iter().map(row));
            }
        })?;
    }
    let Some(Affected { version: id, .. }) = broken.first() else { return Ok(()) };
    let claims = count(broken.len(), "claim");
    fail(
        Class::Denied,
        &format!(
            "the code of {claims} has changed; see `proofpress claims show {id}`, and have a reviewer amend or withdraw it"
        ),
    )
}

fn in_markdown(verdict: &str, impact: &Impact, ledger: &Ledger) -> Result<String, Problem> {
    let mut parts = vec![format!("## Proofpress\n\n{verdict}\n")];
    for broken @ Affected { id, version, path, .. } in &impact.broken {
        let (claim, changed) = impact.details(ledger, broken)?;
        parts.push(format!("### {}\n\n{}", markdown(&claim.title), fenced(&claim.statement)));
        for one in &changed {
            let (was, diff) = (markdown(&one.quote.path), fenced(&one.difference()).replacen('\n', "diff\n", 1));
            parts.push(match &one.closest {
                Some(now) => format!(
                    "What it quotes from {was} is now at line {} of {}:\n\n{diff}",
                    now.first,
                    markdown(&now.path)
                ),
                None => format!("What it quotes from {was} is gone:\n\n{diff}"),
            });
        }
        let (finding, flags) = match changed.as_slice() {
            [] => (format!("Its paths matched {}, and now match no file. ", markdown(path)), "--path GLOB"),
            _ if changed.iter().all(|one| one.closest.is_some()) => (String::new(), "--requote"),
            _ => (String::new(), "--quote FILE:FROM-TO"),
        };
        let note = if version == id { "" } else { " --note 'The code has changed on this branch.'" };
        parts.push(format!(
            "{finding}A reviewer mends it on this branch with the command below, adding `--statement` if its words have to \
             change, or else withdraws it.\n\n```sh\nproofpress amend {version} {flags}{note}\n```\n"
        ));
    }
    let touched: Vec<_> = impact
        .touched
        .iter()
        .map(|claim| format!("- `{}` {} ({})\n", claim.id, markdown(&claim.title), markdown(&claim.path)))
        .collect();
    parts.extend((!touched.is_empty()).then(|| format!("### {TOUCHED}\n\n{}", touched.concat())));
    Ok(parts.join("\n"))
}

/// At the command line a file is named from the current folder.
pub fn lines(quotes: &[String]) -> crate::base::problem::Result<Vec<Lines>> {
    let here = || env::current_dir().map_err(|error| Problem::io("find", Path::new("."), &error));
    quotes.iter().map(|quote| Ok(quote.parse::<Lines>()?.relative_to(&here()?))).collect()
}
