//! What a hook prints. A problem's message goes to the person, and the agent gets only its code.

use std::collections::BTreeMap;

use serde_json::json;

use super::hosts::Host;
use crate::base::problem::Problem;
use crate::base::text::cut_short;

const PROBLEMS_SHOWN: usize = 5;
const PROBLEM_BYTES: usize = 400;
const ATTENTION: &str = "Proofpress needs attention.";
const UNAVAILABLE: &str = "# Governed context is unavailable\n\n\
    Proofpress could not tell which claims are approved. This does not mean that there are none.\n";

/// What a hook has to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookOutput {
    /// For standard output. It tells the agent of problems only by code and count, as a message can quote any file.
    pub text: String,
    /// For standard error: the messages of the problems, where `text` has no place that only the person reads.
    pub warnings: Vec<String>,
}

/// What a hook has to say, in no host's shape.
#[derive(Default)]
pub(super) struct Reply {
    pub(super) for_agent: String,
    /// Whether that text is the reason why a call may not run.
    pub(super) is_denial: bool,
    pub(super) for_person: String,
    pub(super) problems: Vec<Problem>,
}

impl Reply {
    /// When there is no ledger to ask.
    pub(super) fn failure(problem: Problem) -> Self {
        let problems = vec![problem];
        Self { for_agent: unavailable(&problems), problems, ..Self::default() }
    }

    /// It never answers `allow`, which skips the user's own permission, or `ask`, which Codex takes for yes.
    pub(super) fn in_json(self, event: &str, host: Option<Host>) -> HookOutput {
        let Self { for_agent, is_denial, for_person, problems } = self;
        let text = for_agent.trim_start();
        let mut answer = match event {
            _ if text.is_empty() => json!({}),
            "BeforeTool" => json!({"decision": "deny", "reason": text}),
            _ if is_denial => {
                json!({"hookSpecificOutput": {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": text}})
            }
            _ if host.is_some_and(|host| host.ways().reads_only_top_level) => json!({"additionalContext": text}),
            _ => json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}),
        };
        let trouble = (!problems.is_empty()).then(|| format!("{ATTENTION} {}", for_the_person(&problems).join(" | ")));
        let lines: Vec<_> = [for_person].into_iter().filter(|line| !line.is_empty()).chain(trouble).collect();
        if !lines.is_empty() {
            answer["systemMessage"] = lines.join("\n").into();
        }
        HookOutput {
            text: if answer == json!({}) { String::new() } else { format!("{answer}\n") },
            warnings: Vec::new(),
        }
    }
}

pub(super) fn unavailable(problems: &[Problem]) -> String {
    UNAVAILABLE.to_owned() + &for_the_agent(problems)
}

pub(super) fn for_the_agent(problems: &[Problem]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for problem in problems {
        *counts.entry(problem.code.to_string()).or_default() += 1;
    }
    let lines: Vec<_> = counts.iter().map(|(code, count)| format!("- `{code}`: {count}\n")).collect();
    let advice = "Your claims from Proofpress may be out of date. Tell the user to run `proofpress status`.";
    if lines.is_empty() { String::new() } else { format!("\n## Problems\n\n{advice}\n\n{}", lines.concat()) }
}

pub(super) fn for_the_person(problems: &[Problem]) -> Vec<String> {
    let more = problems.len().saturating_sub(PROBLEMS_SHOWN);
    let shown = problems.iter().take(PROBLEMS_SHOWN).map(|problem| cut_short(&problem.to_string(), PROBLEM_BYTES));
    shown.chain((more > 0).then(|| format!("and {more} more; run `proofpress status`"))).collect()
}
