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
            let _ = write_change(&mut page, change);
        }
        if !self.notes.is_empty() {
            page.push_str("\n### Notes\n\n");
        }
        for note in &self.notes {
            let _ = writeln!(page, "- {}: {}", places(&note.paths), markdown(&note.message));
        }
        page
    }
}

fn write_change(page: &mut String, change: &Change) -> fmt::Result {
    let Change { rule, paths, effect, profile, message, witnesses } = change;
    let standing = if change.needs_review() { "Needs review" } else { "No action" };
    let (first, others) = paths.split_at(paths.len().min(1));
    writeln!(page, "\n### {standing}: {}\n\n{} {}\n", places(first), markdown(message), markdown(change.advice()))?;
    writeln!(page, "Rule `{rule}` · effect **{effect}** · profile **{profile}**")?;
    if !others.is_empty() {
        writeln!(page, "\nAlso at {}.", places(others))?;
    }
    for witness in witnesses {
        // No line of indented JSON starts with a backtick, so none can close the fence.
        let json = indented(&witness.document).lines().map(printable).collect::<Vec<_>>().join("\n");
        let side = witness.valid_under;
        writeln!(
            page,
            "\n<details><summary>A session that only the {side} schema accepts</summary>\n\n```json\n{json}\n```\n\n</details>"
        )?;
    }
    Ok(())
}

fn places(paths: &[String]) -> String {
    let span = |path: &String| match path.as_str() {
        "" => "the session".into(),
        _ if path.contains('`') => markdown(path),
        _ => format!("`{}`", printable(path)),
    };
    paths.iter().map(span).collect::<Vec<_>>().join(", ")
}
