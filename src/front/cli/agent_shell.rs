//! Keeps a person's commands out of an agent's shell. It stops an agent that means well, and no other.

use std::env;
use std::io::{self, IsTerminal};

use crate::base::problem::{Code, Problem};

const FOR_PEOPLE: &[&str] = &[
    "amend",
    "erase",
    "review",
    "supersede",
    "team add",
    "team adopt-policy",
    "team create",
    "team remove",
    "ui",
    "withdraw",
];
/// What hosts set for the commands that their agents run.
const MARKS: &[&str] = &[
    "AI_AGENT",
    "CLAUDE_CODE_CHILD_SESSION",
    "CODEX_SANDBOX",
    "CODEX_THREAD_ID",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
];
/// Claude Code's editor extensions set this in a person's own terminal too.
const SHARED_MARK: &str = "CLAUDECODE";

pub fn check(command: &str) -> Result<(), Problem> {
    let mut marks = MARKS.iter().copied().chain((!io::stdin().is_terminal()).then_some(SHARED_MARK));
    let is_set = |mark: &&str| env::var_os(mark).is_some_and(|value| !value.is_empty());
    if !FOR_PEOPLE.contains(&command) || !marks.any(|mark| is_set(&mark)) {
        return Ok(());
    }
    // It does not name the variable, which would tell the agent how to get round it.
    let message = format!(
        "`proofpress {command}` is a person's decision, and this is an agent's shell; do not work round \
         this, but ask your user to run it in their own terminal"
    );
    Err(Problem::new(Code::AgentShell, message))
}
