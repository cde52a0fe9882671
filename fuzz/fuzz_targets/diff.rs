//! Two schemas, one to a line.
#![no_main]

use proofpress::schema::{Schema, diff};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let schemas: Vec<_> = bytes.split(|byte| *byte == b'\n').take(2).flat_map(Schema::from_bytes).collect();
    for schema in &schemas {
        assert!(diff(schema, schema).changes.is_empty());
        let _ = schema.shape_digest();
    }
    if let [old, new] = schemas.as_slice() {
        assert_eq!(diff(old, new).changes.is_empty(), diff(new, old).changes.is_empty());
        let _ = diff(old, new).to_markdown("old", "new");
    }
});
