//! Any bytes, as `settings.json`. What is accepted meets the published schema, and a refusal quotes no `not_secrets`.
#![no_main]

use std::sync::LazyLock;

use jsonschema::Validator;
use proofpress::Ledger;
use proofpress::internal::SessionStore;
use serde_json::Value;

/// The seeds have this word in `not_secrets`.
const PRIVATE: &str = "PRIVATE";

static SCHEMA: LazyLock<Validator> = LazyLock::new(|| {
    jsonschema::validator_for(&include_str!("../../docs/settings.schema.json").parse::<Value>().unwrap()).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("settings.json"), bytes).unwrap();
    let outcome = SessionStore::of(&Ledger::at(folder.path().join("ledger.db")));
    let Ok(mut settings) = serde_json::from_slice::<Value>(bytes) else { return };
    match outcome {
        Ok(store) => {
            assert!(SCHEMA.is_valid(&settings));
            assert_eq!(store.map(|store| store.project).as_deref(), settings["project"].as_str());
        }
        Err(problem) => {
            let listed = settings.as_object_mut().and_then(|settings| settings.remove("not_secrets"));
            let is_only_listed = listed.is_some() && !settings.to_string().contains(PRIVATE);
            assert!(!(is_only_listed && problem.message.contains(PRIVATE)), "{problem}");
        }
    }
});
