//! The `schema` commands.

use std::path::{Path, PathBuf};

use crate::base::problem::Class;
use crate::schema::{self, Diff, Fate, Field, Pin, Schema};
use serde_json::json;

use super::layout::Page;
use super::output::{Console, Format, Outcome, Stop, tell};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the accepted TRACE versions, and what this binary was built from
    #[command(after_help = "Example:\n  proofpress schema list")]
    List,
    /// Show which fields an import keeps and drops, and why
    #[command(after_help = "Example:\n  proofpress schema fields")]
    Fields,
    /// Print a schema's normal form, and on stderr the digests that pin it
    #[command(after_help = "Example:\n  proofpress schema shape trace-v0.5.json > schemas/0.5.2/shape.json")]
    Shape {
        /// A schema file, or a pinned version
        file: PathBuf,
    },
    /// Review the changes between two schemas (also --format markdown)
    #[command(after_help = "Example:\n  proofpress schema diff 0.5.1 trace-v0.5.json --format markdown")]
    Diff {
        /// A pinned version, or a schema file
        old: PathBuf,
        /// A pinned version, or a schema file
        new: PathBuf,
    },
}

impl Command {
    pub fn run(self, console: &mut Console) -> Outcome {
        match self {
            Self::List => {
                console.show(&json!({"versions": schema::pins()}), |page| describe_pins(page, schema::pins()))
            }
            Self::Fields => {
                console.show(&json!({"fields": schema::fields()}), |page| describe_fields(page, schema::fields()))
            }
            Self::Shape { file } => {
                let schema = Schema::open(file)?;
                console.json(&schema.shape())?;
                let (file, shape) = (schema.digest(), schema.shape_digest());
                tell(
                    "note",
                    &format!("for schemas/pins.json:\n\"sha256\": \"{file}\",\n\"shape_sha256\": \"{shape}\""),
                );
                Ok(())
            }
            Self::Diff { old, new } => review(&old, &new, console),
        }
    }
}

fn review(old: &Path, new: &Path, console: &mut Console) -> Outcome {
    let diff = schema::diff(&Schema::open(old)?, &Schema::open(new)?);
    let (old, new) = (old.display().to_string(), new.display().to_string());
    if console.format == Format::Markdown {
        console.raw(diff.to_markdown(&old, &new).as_bytes())?;
    } else {
        console.show(&diff, |page| {
            page.heading(format_args!("{old} → {new}"));
            describe_diff(page, &diff);
        })?;
    }
    if diff.needs_review() {
        tell("note", &diff.verdict());
        return Err(Stop::Reported(Class::Denied));
    }
    Ok(())
}

fn describe_pins(page: &mut Page, pins: &[Pin]) {
    for pin in pins {
        page.heading(format_args!("TRACE {}, built from {}", pin.version, pin.built_from));
        page.line(format_args!("  {} at commit {}", pin.release, pin.commit));
        page.line(format_args!("  file  {}", pin.sha256));
        page.line(format_args!("  shape {}", pin.shape_sha256));
    }
}

fn describe_fields(page: &mut Page, fields: &[Field]) {
    let mut rows: Vec<_> = fields.iter().filter_map(|field| Some((field.path.rsplit_once('/')?, field))).collect();
    rows.sort_by_key(|((object, _), _)| *object);
    for object in rows.chunk_by(|a, b| a.0.0 == b.0.0) {
        page.heading(place(object[0].0.0));
        page.wrapped(
            object.iter().map(|((_, name), field)| {
                [if field.fate == Fate::Keep { "keep" } else { "drop" }, name, &field.reason]
            }),
        );
    }
    page.gap();
    page.line("Whatever a dropped field holds is dropped with it, and so is every unknown key.");
}

fn describe_diff(page: &mut Page, diff: &Diff) {
    page.line(diff.verdict());
    let at = |paths, more| ["at".into(), diff.places(paths, more, str::to_owned)];
    for change in &diff.changes {
        let standing = if change.needs_review() { "Needs review" } else { "No action" };
        let profile = if diff.is_of_trace { format!(", profile {}", change.profile) } else { String::new() };
        page.heading(format_args!("{standing}: {} (effect {}{profile})", change.rule, change.effect));
        let mut rows = vec![at(&change.paths, change.more_paths), ["change".into(), change.message.clone()]];
        rows.extend(diff.inside(change, str::to_owned));
        rows.extend(change.advice.clone().map(|advice| ["meaning".into(), advice]));
        page.wrapped(rows);
        for witness in &change.witnesses {
            page.line(format_args!("  {}:", diff.caption(witness)));
            page.line(format_args!("    {}", witness.document));
        }
    }
    for note in &diff.notes {
        page.heading(format_args!("{}: {}", if note.needs_review { "Needs review" } else { "Note" }, note.message));
        if !note.paths.is_empty() {
            let texts = note.texts().map(|(side, text)| [side.to_string(), text.into()]);
            page.labelled([at(&note.paths, note.more_paths)].into_iter().chain(texts));
        }
    }
}

fn place(path: &str) -> &str {
    if path.is_empty() { "the session" } else { path }
}
