//! Any text, as the lines of a script that begins with a forbidden command. A shell would run that, so it is refused.
#![no_main]

mod project;

use proofpress::internal::{HostEvent, answer};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|rest: &str| {
    let input = json!({"command": format!("rm -rf build\n{rest}")});
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input}).to_string();
    let event = HostEvent::read(event.as_bytes(), None).unwrap().unwrap();
    let output = answer(&event, Ok(project::ledger()));
    assert!(output.text.contains("refused"), "{}", output.text);
});
