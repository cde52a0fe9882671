//! A tool's result. A failure is a result too, not a protocol error, so that the agent sees it and can act on it.

use std::collections::BTreeMap;

use rmcp::model::CallToolResult;
use serde_json::{Value, json};

use super::pages::{cost, for_agent, room_beside, shorten};
use crate::base::problem::{Code, Problem};
use crate::evidence::import::ImportReport;

/// How many files with problems an import reports to the agent.
const FILES_REPORTED: usize = 20;
/// How many warnings of one code it quotes.
const WARNINGS_QUOTED: usize = 3;
/// Room for a whole message, but not for a session id of a megabyte.
const REPORTED_CHARS: usize = 1000;

/// The body of a result with `isError`.
pub struct Failure(Value);

impl Failure {
    pub fn new(code: Code, message: &str) -> Self {
        Self(json!({"ok": false, "error": {"code": code, "message": message}}))
    }

    pub fn bad_argument(message: &str) -> Self {
        Self::new(Code::InvalidValue, message)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(json!({"ok": false, "error": for_agent(problem)}))
    }
}

impl From<Failure> for CallToolResult {
    fn from(Failure(body): Failure) -> Self {
        Self::structured_error(body)
    }
}

pub fn answer(work: impl FnOnce() -> Result<Value, Failure>) -> CallToolResult {
    work().map_or_else(Into::into, CallToolResult::structured)
}

/// An import in brief. It is a failure if any file failed, or if `cause` stopped it, and still says what was added.
pub fn describe_import(report: &ImportReport, cause: Option<&Problem>) -> Result<Value, Failure> {
    let mut counts = BTreeMap::<_, usize>::new();
    report.files.iter().for_each(|file| *counts.entry(file.status).or_default() += 1);
    let ok = cause.is_none() && report.failure().is_none();
    let mut body = json!({
        "ok": ok, "events_added": report.events_added, "file_counts": counts, "warnings": group_warnings(report),
    });
    body["skipped"] = report.warnings.iter().take(WARNINGS_QUOTED).map(|warning| json!(warning)).collect();
    if let Some(cause) = cause {
        body["error"] = json!(cause);
    }
    let mut room = room_beside(&body);
    let failed = report.files.iter().filter(|file| !file.problems.is_empty()).take(FILES_REPORTED);
    let failed = failed.map(|file| shorten(json!(file), REPORTED_CHARS));
    body["failed_files"] = failed.take_while(|file| room.take(cost(file))).collect();
    if ok { Ok(body) } else { Err(Failure(body)) }
}

/// For each code, how many warnings have it, and the first few with their files.
fn group_warnings(report: &ImportReport) -> Vec<Value> {
    let mut groups = Vec::<(Code, usize, Vec<Value>)>::new();
    for file in &report.files {
        for warning in &file.warnings {
            let index = groups.iter().position(|(code, ..)| *code == warning.code).unwrap_or_else(|| {
                groups.push((warning.code, 0, Vec::new()));
                groups.len() - 1
            });
            let (_, count, examples) = &mut groups[index];
            *count += 1;
            if examples.len() < WARNINGS_QUOTED {
                examples.push(shorten(
                    json!({"path": file.path, "message": for_agent(warning.clone()).to_string()}),
                    REPORTED_CHARS,
                ));
            }
        }
    }
    groups.iter().map(|(code, count, examples)| json!({"code": code, "count": count, "examples": examples})).collect()
}
