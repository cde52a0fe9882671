//! TRACE's real earlier versions, taken through the steps of an upgrade. They stay unaccepted.

use std::env;
use std::path::PathBuf;

use proofpress::schema::{Impact, Schema, diff, pins};

use crate::Schemas;

#[test]
#[ignore = "it needs upstream's earlier schemas, in the folder that TRACE_SCHEMA_DIR names"]
fn the_real_history_needs_no_code() {
    let folder = PathBuf::from(env::var_os("TRACE_SCHEMA_DIR").expect("TRACE_SCHEMA_DIR is not set")).join("earlier");
    let [first, second] =
        ["0.3", "0.4"].map(|series| Schema::open(folder.join(format!("trace-v{series}.json"))).unwrap());
    let kept_changes = |old, new| {
        let changes = diff(old, new).changes;
        assert!(changes.iter().all(|change| change.profile != Impact::Unclassified));
        let kept = changes.into_iter().filter(|change| change.profile == Impact::Kept);
        let mut paths: Vec<_> = kept.flat_map(|change| change.paths).collect();
        paths.sort();
        paths
    };
    assert_eq!(
        kept_changes(&first, &second),
        ["/events/*/annotation/category", "/events/*/tool_call/host", "/events/*/tool_call/parent_event_id"]
    );
    let third = Schema::open("0.5.0").unwrap();
    assert_eq!(kept_changes(&second, &third), ["/metadata/project_key"]);

    let generated = Schemas::copy().pin("0.3.0", &first.shape()).pin("0.4.0", &second.shape()).build();
    let kept = |name: &str| generated.types.split("\nconst ").find(|kept| kept.starts_with(name)).unwrap();
    let keeps = |object: &str, word: &str| kept(&format!("{object}:")).contains(word);
    assert!(!keeps("V0_3_0_EVENTS_TOOL_CALL", "host") && !keeps("V0_3_0_EVENTS_ANNOTATION", "discovery"));
    assert!(keeps("V0_4_0_EVENTS_TOOL_CALL", "host") && keeps("V0_4_0_EVENTS_ANNOTATION", "discovery"));
    assert!(!keeps("V0_4_0_METADATA", "project_key") && keeps("V0_5_0_METADATA", "project_key"));
    assert!(pins().iter().all(|pin| !["0.3.0", "0.4.0"].contains(&pin.version)));
}
