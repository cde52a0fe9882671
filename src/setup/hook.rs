//! What an agent's host runs when a session starts and ends.

use std::time::Duration;

use serde_json::json;

use crate::claims::stored_chain;
use crate::import::SessionStore;
use crate::ledger::{Access, Ledger};
use crate::problem::{Code, Problem, Result};
use crate::sync::TeamSync;
use crate::text::markdown;

/// Claude Code puts longer output in a file, and shows the agent only its start.
const START_BYTES: usize = 8000;
const REMOTE_TIME: Duration = Duration::from_secs(5);
const PROBLEMS_SHOWN: usize = 5;
const PROBLEM_BYTES: usize = 400;

/// A hook never prompts, never sends and never fails: what went wrong is in its output, in the form that the host shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hook {
    /// Imports, receives from the team, and gives the context as Markdown.
    SessionStart,
    /// Imports, and says nothing unless something went wrong.
    SessionEnd,
}

impl Hook {
    /// What to print on standard output.
    #[must_use]
    pub fn run(self, ledger: &Ledger) -> String {
        let ledger = &ledger.quiet();
        let mut problems = self.import(ledger).unwrap_or_else(|problem| vec![problem]);
        if self == Self::SessionEnd {
            return self.report(&problems);
        }
        problems.extend(
            receive(ledger).unwrap_or_else(|problem| Some(problem.within("nothing was received from the team"))),
        );
        match ledger.context(None) {
            Ok(context) => {
                let notes = if problems.is_empty() {
                    String::new()
                } else {
                    format!("\n## Problems\n\n{STALE}\n\n{}", list(&problems))
                };
                context.within(START_BYTES - notes.len(), |context| context.to_markdown().len()).to_markdown() + &notes
            }
            Err(problem) => {
                problems.retain(|other| *other != problem);
                self.report(&[vec![problem], problems].concat())
            }
        }
    }

    /// What to print when there are problems and no context to go with them.
    #[must_use]
    pub fn report(self, problems: &[Problem]) -> String {
        match self {
            _ if problems.is_empty() => String::new(),
            Self::SessionStart => format!("# Governed context is unavailable\n\n{UNAVAILABLE}\n\n{}", list(problems)),
            // After a tool call the host shows plain output to nobody. One key is for the person, and one for the agent.
            Self::SessionEnd => {
                let text = format!("Proofpress needs attention.\n{}", list(problems));
                format!(
                    "{}\n",
                    json!({"systemMessage": text, "hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": text}})
                )
            }
        }
    }

    fn import(self, ledger: &Ledger) -> Result<Vec<Problem>> {
        let unset = || {
            Problem::new(
                Code::NoSessions,
                "the settings name no project, so nothing was imported; run `proofpress init`",
            )
        };
        let store = SessionStore::of(ledger)?.ok_or_else(unset)?;
        let refreshed = store.import().refresh(ledger, &store.folder)?;
        let warnings = refreshed.report.files.iter().flat_map(|file| &file.warnings);
        let secrets =
            warnings.filter(|warning| matches!(warning.code, Code::SecretFound | Code::SecretMasked)).cloned();
        // At a start the project may have no session yet, but a folder that the settings name should be there.
        let is_mistyped = ledger.project.settings()?.sessions.is_some() && !store.folder.is_dir();
        let emptiness = store.emptiness(&refreshed).filter(|_| self == Self::SessionEnd || is_mistyped);
        Ok(SessionStore::problems(&refreshed).into_iter().chain(secrets).chain(emptiness).collect())
    }
}

const STALE: &str = "The claims above may be out of date. Tell the user about these problems.";
const UNAVAILABLE: &str =
    "Proofpress could not tell which claims are approved. This does not mean that there are none. Tell the user.";

fn receive(ledger: &Ledger) -> Result<Option<Problem>> {
    if ledger.all_pins()?.is_empty() && ledger.open(Access::Read)?.snapshot(stored_chain)?.is_none() {
        return Ok(None);
    }
    let sync = TeamSync::as_before(ledger)?.unwrap_or_default().repository(ledger.project.working_folder());
    let report = sync.receive_only(true).unattended(REMOTE_TIME).run(ledger)?;
    // Only counted: anyone who can push could choose the words of a message about an item.
    let (ignored, conflicts) = (report.ignored.len(), report.conflicts.len());
    let message = format!(
        "the team's remote has {ignored} items that were ignored, and {conflicts} new conflicts; run `proofpress sync`"
    );
    Ok((ignored + conflicts > 0).then(|| Problem::new(Code::ItemIgnored, message)))
}

fn list(problems: &[Problem]) -> String {
    let line = |problem: &Problem| {
        let text = markdown(&problem.message);
        format!("- {}\n", &text[..text.floor_char_boundary(PROBLEM_BYTES)])
    };
    let more =
        problems.len().checked_sub(PROBLEMS_SHOWN).filter(|more| *more > 0).map(|more| format!("- and {more} more\n"));
    problems.iter().take(PROBLEMS_SHOWN).map(line).chain(more).collect()
}
