//! Any bytes, as a session.
#![no_main]

#[path = "../../tests/cli/leak.rs"]
mod leak;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| leak::assert_nothing_leaks(bytes));
