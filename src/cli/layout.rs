//! Sets text for a terminal. Everything that passes through here is made printable.

use std::fmt::{Display, Write};

use clap::builder::styling::Style;
use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};
use proofpress::printable;

const BOLD: Style = Style::new().bold();
const INDENT: u16 = 2;
/// The width assumed when there is no terminal to ask.
const DEFAULT_WIDTH: u16 = 120;

pub struct Page {
    text: String,
    /// Whether some of it has been taken out already.
    is_continued: bool,
    pub width: u16,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            text: String::new(),
            is_continued: false,
            width: Table::new().width().filter(|width| *width > 0).unwrap_or(DEFAULT_WIDTH),
        }
    }
}

impl Page {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Takes out what has been set so far, as it is to go to standard output.
    pub fn take(&mut self) -> Vec<u8> {
        let text = std::mem::take(&mut self.text);
        self.is_continued |= !text.is_empty();
        match anstream::AutoStream::choice(&std::io::stdout()) {
            anstream::ColorChoice::Never => anstream::adapter::strip_str(&text).to_string().into(),
            _ => text.into(),
        }
    }

    /// A bold line, set off from what came before.
    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        let _ = writeln!(self.text, "{BOLD}{}{BOLD:#}", printable(&text.to_string()));
    }

    pub fn line(&mut self, text: impl Display) {
        let _ = writeln!(self.text, "{}", printable(&text.to_string()));
    }

    pub fn gap(&mut self) {
        if self.is_continued || !self.text.is_empty() {
            self.text.push('\n');
        }
    }

    /// Indented columns, of which the last wraps.
    pub fn wrapped<C: Display>(&mut self, rows: impl IntoIterator<Item = impl IntoIterator<Item = C>>) {
        self.table(rows, false);
    }

    /// Indented columns, of which the last is cut short so that each row is one line.
    pub fn clipped<C: Display>(&mut self, rows: impl IntoIterator<Item = impl IntoIterator<Item = C>>) {
        self.table(rows, true);
    }

    fn table<C: Display>(&mut self, rows: impl IntoIterator<Item = impl IntoIterator<Item = C>>, is_clipped: bool) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(self.width).set_truncation_indicator("…");
        let most = if is_clipped { usize::from(self.width) } else { usize::MAX };
        for cells in rows {
            let mut row = Row::from(cells.into_iter().map(|cell| clip(&printable(&cell.to_string()), most)));
            if is_clipped {
                row.max_height(1);
            }
            table.add_row(row);
        }
        let widths = table.column_max_content_widths();
        // The leading columns, which hold ids, stay whole where that leaves the last some room.
        let leading: usize = widths.iter().rev().skip(1).map(|width| usize::from(*width) + usize::from(INDENT)).sum();
        let last = widths.len().saturating_sub(1);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((INDENT, 0));
            if index < last && leading + 16 <= self.width.into() {
                column.set_constraint(ColumnConstraint::ContentWidth);
            } else if is_clipped {
                // No text holds this delimiter, so a cell is filled to its edge and not to its last whole word.
                column.set_delimiter('\n');
            }
        }
        for line in table.lines() {
            let _ = writeln!(self.text, "{}", line.trim_end());
        }
    }
}

/// At most `most` characters of a text.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}

/// "1 file", "2 files".
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    let noun = match noun.strip_suffix('y') {
        _ if number == "1" => noun.into(),
        Some(stem) => format!("{stem}ies"),
        None => format!("{noun}s"),
    };
    format!("{number} {noun}")
}
