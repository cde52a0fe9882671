//! Tables as CSV that is safe to open in a spreadsheet, or to print at a terminal.

use std::io;

use super::output::{Console, Format, Outcome};
use crate::base::text::printable;

/// Without it, Excel reads the file in the system's legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const LAYOUT: [char; 3] = ['\t', '\r', '\n'];

/// Prints the header, then each row as it comes.
pub fn print<const COLUMNS: usize>(
    console: &mut Console,
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = crate::base::problem::Result<[String; COLUMNS]>>,
) -> Outcome {
    let mark = if console.format == Format::Excel { BYTE_ORDER_MARK } else { "" };
    console.stream(rows, |out, rows| {
        out.write_all(mark.as_bytes())?;
        // Many locales split cells at `;`, which would expose a formula after it. The writer quotes any cell that
        // holds its comment character.
        let mut writer = csv::WriterBuilder::new().comment(Some(b';')).from_writer(out);
        for row in std::iter::once(header.map(String::from)).chain(rows) {
            writer.write_record(row.map(|text| cell(&text))).map_err(io_error)?;
        }
        writer.flush()
    })
}

/// A spreadsheet would run a cell that starts like a formula, and a terminal a control sequence.
fn cell(text: &str) -> String {
    let mut cell = String::from(if text.starts_with(FORMULA_SIGNS) || text.starts_with(LAYOUT) { "'" } else { "" });
    for piece in text.split_inclusive(LAYOUT) {
        let body = piece.trim_end_matches(LAYOUT);
        cell.extend([&*printable(body), &piece[body.len()..]]);
    }
    cell
}

/// The crate's own conversion loses the error's kind, by which a closed pipe is known.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
