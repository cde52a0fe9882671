//! Any bytes, as a proof. Only the one entry that the seed proves may ever verify.
#![no_main]

use std::sync::LazyLock;

use proofpress::internal::{Proof, PublicKey};

static KEY: LazyLock<PublicKey> =
    LazyLock::new(|| include_str!("../../tests/format-1/public-key.txt").parse().unwrap());
static ENTRY: LazyLock<String> =
    LazyLock::new(|| Proof::verify(include_bytes!("../../tests/format-1/proof.json"), &KEY).unwrap().get().into());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(entry) = Proof::verify(bytes, &KEY) {
        assert_eq!(entry.get(), *ENTRY);
    }
});
