//! Any bytes, as a host's event. The answer is nothing or one JSON object, and repeats neither the event nor a claim that
//! awaits review.
#![no_main]

use std::sync::LazyLock;

use proofpress::internal::{HostEvent, answer};
use proofpress::{Import, Ledger, Proposal, ReviewDecision};
use serde_json::{Map, Value};
use tempfile::TempDir;

/// The seeds have this word in each of their texts, and so does the claim that awaits review.
const PRIVATE: &str = "PRIVATE";

static PROJECT: LazyLock<(TempDir, Ledger)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::at(folder.path().join(".proofpress/ledger.db"));
    Import::new().run(&ledger, [concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/kiln.trace.json")]).unwrap();
    let evidence = ledger.evidence("trace:kiln-0412#evt_004").unwrap().evidence.id();
    let propose = |statement| {
        let mut proposal = Proposal::new("Cool the kiln slowly", statement, "kiln", [evidence]);
        proposal.paths.push("src/**".into());
        proposal.commands.push("git push *".into());
        proposal.forbids.push("rm -rf".into());
        ledger.propose(proposal).unwrap().claim.id
    };
    ledger.review(propose("Cool at 60 °C an hour."), ReviewDecision::Admit, "human:lead", None).unwrap();
    propose(PRIVATE);
    (folder, ledger)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some(event)) = HostEvent::read(bytes, None) else { return };
    let output = answer(&event, Ok(PROJECT.1.clone()));
    if !output.text.is_empty() {
        serde_json::from_str::<Map<String, Value>>(&output.text).unwrap();
    }
    assert!(!output.text.contains(PRIVATE) && !output.text.contains("unavailable"), "{}", output.text);
});
