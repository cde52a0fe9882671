//! Sets text for a terminal. Everything that passes through here is made printable.

use std::fmt::{Display, Write};

use clap::builder::styling::Style;
use comfy_table::{ColumnConstraint, ContentArrangement, Row, Table, presets};

pub(super) use crate::base::text::count;
use crate::base::text::{printable, printable_lines};

const BOLD: Style = Style::new().bold();
const INDENT: u16 = 2;
/// The width assumed when there is no terminal to ask.
const DEFAULT_WIDTH: u16 = 120;
const TAB: &str = "    ";
/// Stands in for a space of indentation, which a table drops from a line that it wraps. No printable text holds it.
const KEPT_SPACE: &str = "\u{1f}";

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
        self.table(rows.into_iter().map(|cells| one_line_each(cells, usize::MAX)), false);
    }

    /// Indented columns, of which the last is cut short so that each row is one line.
    pub fn clipped<C: Display>(&mut self, rows: impl IntoIterator<Item = impl IntoIterator<Item = C>>) {
        let most = self.width.into();
        self.table(rows.into_iter().map(|cells| one_line_each(cells, most)), true);
    }

    /// Labels, each beside a text that keeps its lines and indentation.
    ///
    /// No label may be blank. A text never reaches their column, so none of its lines can pass for a row.
    pub fn labelled(&mut self, rows: impl IntoIterator<Item = [String; 2]>) {
        let row = |[label, text]: [String; 2]| Row::from([printable(&label).into_owned(), indented_lines(&text)]);
        self.table(rows.into_iter().map(row), false);
    }

    fn table(&mut self, rows: impl Iterator<Item = Row>, is_clipped: bool) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(self.width).set_truncation_indicator("…");
        for mut row in rows {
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
            let _ = writeln!(self.text, "{}", line.replace(KEPT_SPACE, " ").trim_end());
        }
    }
}

fn one_line_each(cells: impl IntoIterator<Item = impl Display>, most: usize) -> Row {
    Row::from(cells.into_iter().map(|cell| clip(&printable(&cell.to_string()), most)))
}

fn indented_lines(text: &str) -> String {
    let keep_indentation = |line: &str| {
        let words = line.trim_start_matches(' ');
        KEPT_SPACE.repeat(line.len() - words.len()) + words
    };
    printable_lines(text).replace('\t', TAB).lines().map(keep_indentation).collect::<Vec<_>>().join("\n")
}

/// At most `most` characters of a text.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_keeps_its_lines_and_indentation_even_where_it_wraps() {
        let mut page = Page { width: 30, ..Page::default() };
        page.labelled([["code".into(), "if a:\r\n\n\tone two three four five\nChecks\u{1f}".into()]]);
        let lines = ["  code  if a:", "", "            one two three four", "        five", r"        Checks\u{1f}"];
        assert_eq!(page.text().lines().collect::<Vec<_>>(), lines);
    }
}
