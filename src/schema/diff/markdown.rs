//! A diff as a comment on a pull request.

use std::fmt::{self, Write};

use super::{Change, Diff};
use crate::base::canonical::indented;
use crate::base::text::{markdown, printable};

impl Diff {
    /// The diff as Markdown, under a title that names the two schemas.
    #[must_use]
    pub fn to_markdown(&self, old_name: &str, new_name: &str) -> String {
        let mut page =
            format!("## Schema review: {} → {}\n\n**{}**\n", markdown(old_name), markdown(new_name), self.verdict());
        for change in &self.changes {
            let _ = self.write_change(&mut page, change);
        }
        if !self.notes.is_empty() {
            page.push_str("\n### Notes\n\n");
        }
        for note in &self.notes {
            let standing = if note.needs_review { "**Needs review:** " } else { "" };
            let places =
                self.places(&note.paths, note.more_paths, span) + if note.paths.is_empty() { "" } else { ": " };
            let _ = writeln!(page, "- {standing}{places}{}", markdown(&note.message));
            for (side, text) in note.texts() {
                let _ =
                    writeln!(page, "  - {side}: {}", markdown(&text.split_whitespace().collect::<Vec<_>>().join(" ")));
            }
        }
        page
    }

    fn write_change(&self, page: &mut String, change: &Change) -> fmt::Result {
        let Change { rule, paths, more_paths, effect, profile, message, advice, witnesses, .. } = change;
        let standing = if change.needs_review() { "Needs review" } else { "No action" };
        let (first, others) = paths.split_at(paths.len().min(1));
        let advice = advice.iter().fold(String::new(), |_, advice| format!(" {advice}"));
        writeln!(page, "\n### {standing}: {}\n\n{}{advice}\n", self.places(first, Some(0), span), markdown(message))?;
        let profile = if self.is_of_trace { format!(" · profile **{profile}**") } else { String::new() };
        writeln!(page, "Rule `{rule}` · effect **{effect}**{profile}")?;
        if !others.is_empty() || *more_paths != Some(0) {
            writeln!(page, "\nAt {}.", self.places(paths, *more_paths, span))?;
        }
        for [label, names] in self.inside(change, span) {
            writeln!(page, "\n- {label}: {names}")?;
        }
        for witness in witnesses {
            // No line of indented JSON starts with a backtick, so none can close the fence.
            let json = indented(&witness.document).lines().map(printable).collect::<Vec<_>>().join("\n");
            // Markdown is not read within this tag, but HTML is.
            let caption = printable(&self.caption(witness)).replace('&', "&amp;").replace('<', "&lt;");
            writeln!(page, "\n<details><summary>{caption}</summary>\n\n```json\n{json}\n```\n\n</details>")?;
        }
        Ok(())
    }
}

fn span(path: &str) -> String {
    if path.contains('`') || path.is_empty() { markdown(path) } else { format!("`{}`", printable(path)) }
}
