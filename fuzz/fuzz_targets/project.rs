//! The project in which the targets `event` and `command` answer.

use std::sync::LazyLock;

use proofpress::{Import, Ledger, Proposal, ReviewDecision};
use tempfile::TempDir;

/// The seeds have this word in each of their texts, and so does the claim that awaits review.
pub const PRIVATE: &str = "PRIVATE";

static PROJECT: LazyLock<(TempDir, Ledger)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger::at(folder.path().join(".proofpress/ledger.db"));
    let _ = Import::new().run(&ledger, [concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/kiln.trace.json")]).unwrap();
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

pub fn ledger() -> Ledger {
    PROJECT.1.clone()
}
