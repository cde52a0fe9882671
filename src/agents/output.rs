//! What a hook prints. A problem's message goes to the person, and the agent gets only its code.

use std::collections::BTreeMap;

use serde_json::json;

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

/// One key is for the person, and one for the agent.
pub(super) fn envelope(event: &str, for_agent: &str, news: &str, problems: &[Problem]) -> HookOutput {
    let trouble = (!problems.is_empty()).then(|| format!("{ATTENTION} {}", for_the_person(problems).join(" | ")));
    let lines: Vec<_> = [news].into_iter().filter(|news| !news.is_empty()).chain(trouble.as_deref()).collect();
    let mut answer = serde_json::Map::new();
    if !lines.is_empty() {
        answer.insert("systemMessage".into(), lines.join("\n").into());
    }
    if !for_agent.is_empty() {
        let output = json!({"hookEventName": event, "additionalContext": for_agent.trim_start()});
        answer.insert("hookSpecificOutput".into(), output);
    }
    let text = if answer.is_empty() { String::new() } else { format!("{}\n", json!(answer)) };
    HookOutput { text, warnings: Vec::new() }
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
    format!("\n## Problems\n\n{advice}\n\n{}", lines.concat())
}

pub(super) fn for_the_person(problems: &[Problem]) -> Vec<String> {
    let more = problems.len().saturating_sub(PROBLEMS_SHOWN);
    let shown = problems.iter().take(PROBLEMS_SHOWN).map(|problem| cut_short(&problem.to_string(), PROBLEM_BYTES));
    shown.chain((more > 0).then(|| format!("and {more} more; run `proofpress status`"))).collect()
}
