//! What an agent's host runs when a session starts and ends.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use crate::claims::stored_chain;
use crate::import::SessionStore;
use crate::ledger::{Access, Ledger};
use crate::problem::{Code, Problem, Result};
use crate::sync::TeamSync;
use crate::text::cut_short;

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

/// What a hook has to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookOutput {
    /// For standard output. It tells the agent of problems only by code and count, as a message can quote any file.
    pub text: String,
    /// For standard error: the messages of the problems, where `text` has no place that only the person reads.
    pub warnings: Vec<String>,
}

impl Hook {
    /// Does the hook's work.
    #[must_use]
    pub fn run(self, ledger: &Ledger) -> HookOutput {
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
                    format!("\n## Problems\n\n{STALE} {}", for_the_agent(&problems))
                };
                let context = context.within(START_BYTES - notes.len(), |context| context.to_markdown().len());
                HookOutput { text: context.to_markdown() + &notes, warnings: for_the_person(&problems) }
            }
            Err(problem) => {
                // The import and the receive may each have stopped for this same reason.
                problems.retain(|other| !other.message.ends_with(&problem.message));
                self.report(&[vec![problem], problems].concat())
            }
        }
    }

    /// What to print when there are problems and no context to go with them.
    #[must_use]
    pub fn report(self, problems: &[Problem]) -> HookOutput {
        let (codes, messages) = (for_the_agent(problems), for_the_person(problems));
        match self {
            _ if problems.is_empty() => HookOutput::default(),
            Self::SessionStart => HookOutput {
                text: format!("# Governed context is unavailable\n\n{UNAVAILABLE}\n\n## Problems\n\n{codes}"),
                warnings: messages,
            },
            // After a tool call the host shows plain output to nobody. One key is for the person, and one for the agent.
            Self::SessionEnd => {
                let answer = json!({
                    "systemMessage": format!("{ATTENTION}\n- {}", messages.join("\n- ")),
                    "hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": format!("{ATTENTION} {codes}")},
                });
                HookOutput { text: format!("{answer}\n"), warnings: Vec::new() }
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

const ATTENTION: &str = "Proofpress needs attention.";
const STALE: &str = "The claims above may be out of date.";
const UNAVAILABLE: &str =
    "Proofpress could not tell which claims are approved. This does not mean that there are none.";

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

fn for_the_agent(problems: &[Problem]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for problem in problems {
        *counts.entry(problem.code.to_string()).or_default() += 1;
    }
    let lines: Vec<_> = counts.iter().map(|(code, count)| format!("- `{code}`: {count}\n")).collect();
    format!("Tell the user to run `proofpress status`.\n\n{}", lines.concat())
}

fn for_the_person(problems: &[Problem]) -> Vec<String> {
    let more = problems.len().saturating_sub(PROBLEMS_SHOWN);
    let shown = problems.iter().take(PROBLEMS_SHOWN).map(|problem| cut_short(&problem.message, PROBLEM_BYTES));
    shown.chain((more > 0).then(|| format!("and {more} more; run `proofpress status`"))).collect()
}
