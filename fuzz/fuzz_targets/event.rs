//! Any bytes, as a host's event. The answer is nothing or one JSON object, and repeats neither the event nor a claim that
//! awaits review.
#![no_main]

mod project;

use project::PRIVATE;
use proofpress::internal::{HostEvent, answer};
use serde_json::{Map, Value};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some(event)) = HostEvent::read(bytes, None) else { return };
    let output = answer(&event, Ok(project::ledger()));
    if !output.text.is_empty() {
        serde_json::from_str::<Map<String, Value>>(&output.text).unwrap();
    }
    assert!(!output.text.contains(PRIVATE) && !output.text.contains("unavailable"), "{}", output.text);
});
