//! Derives the JSON Schemas in `docs/` from the types, and fails if a published file has fallen behind.

use std::fs;
use std::path::Path;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RestrictFormats;

use crate::base::canonical::{EntryId, EvidenceId, SourceId};
use crate::base::project::Settings;
use crate::claims::Policy;
use crate::record::{Blank, ClaimEntry, ENTRY_VERSION, LedgerEntry, Receipt, SourceRecord};

/// One line of `proofpress ledger export`.
#[derive(JsonSchema)]
#[schemars(untagged, title = "Proofpress ledger entry")]
#[expect(dead_code, reason = "the ledger splices entries from stored bytes, so this is only ever described")]
enum Entry<'a> {
    Evidence(Box<EvidenceEntry<'a>>),
    Claim(Box<ClaimEntry>),
    Other(Box<LedgerEntry>),
    Erased(Blank),
}

/// One of the two entries that an imported event appends.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "as above")]
struct EvidenceEntry<'a> {
    #[schemars(extend("const" = ENTRY_VERSION))]
    schema_version: String,
    event_id: EntryId,
    created_at: String,
    #[schemars(flatten)]
    half: Half<'a>,
}

#[derive(JsonSchema)]
#[schemars(tag = "type", rename_all = "snake_case")]
#[expect(dead_code, reason = "as above")]
enum Half<'a> {
    SourceRecorded { subject_ref: SourceId, record: Box<SourceRecord> },
    EvidenceBound { subject_ref: EvidenceId, source_ref: SourceId, evidence: Box<Receipt<'a>> },
}

/// As with the snapshots, `INSTA_UPDATE=always` accepts a change.
fn assert_published<T: JsonSchema>(name: &str, settings: SchemaSettings) {
    let schema = settings.with_transform(RestrictFormats::default()).into_generator().into_root_schema_for::<T>();
    let derived = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name);
    if std::env::var_os("INSTA_UPDATE").is_some_and(|update| update == "always") {
        fs::write(&path, &derived).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == derived, "docs/{name} is stale; run with INSTA_UPDATE=always");
}

#[test]
fn the_entry_schema_is_current() {
    assert_published::<Entry<'_>>("entry.schema.json", SchemaSettings::draft2020_12().for_serialize());
}

#[test]
fn the_policy_schema_is_current() {
    assert_published::<Policy>("policy.schema.json", SchemaSettings::draft2020_12().for_deserialize());
}

#[test]
fn the_settings_schema_is_current() {
    assert_published::<Settings>("settings.schema.json", SchemaSettings::draft2020_12().for_deserialize());
}
