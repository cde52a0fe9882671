//! Any text, as a quote and a file with `@@` between them. A file's own lines hold in it, however it is indented or ends its
//! lines, and the closest passage lies within it.
#![no_main]

use proofpress::internal::{SourceFile, alignments};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (quote, file) = text.split_once("@@").unwrap_or((text, ""));
    let lines: Vec<_> = file.lines().collect();
    assert!(alignments(&lines, quote).all(|found| found.start < found.end && found.end <= lines.len()));

    let moved: String = quote.lines().map(|line| format!("\t{line}\r\n")).collect();
    let whole = SourceFile::new(format!("x\n{moved}{file}").as_bytes());
    assert_eq!(whole.holds(quote), !quote.trim().is_empty());
});
