//! `evidence validate`.

use std::path::PathBuf;

use crate::base::problem::Class;
use crate::evidence::import::{Validation, Validity};
use serde_json::json;

use super::import::sources;
use super::layout::{Page, count};
use super::output::{Console, Outcome, fail};
use super::progress::with_progress;

pub fn run(paths: Vec<PathBuf>, console: &mut Console) -> Outcome {
    let files = with_progress("Validating", |_| crate::evidence::import::validate(sources(paths)));
    let failed: Vec<_> = files.iter().filter(|file| !(file.schema.valid && file.profile.valid)).collect();
    console.show(&json!({"ok": failed.is_empty(), "files": files}), |page| describe(page, &files))?;

    let problems = failed.iter().flat_map(|file| file.schema.problems.iter().chain(&file.profile.problems));
    match problems
        .map(|problem| (problem.code.class().min(Class::Refused), problem))
        .rev()
        .max_by_key(|(class, _)| *class)
    {
        Some((class, first)) => {
            fail(class, &format!("{} of {} did not pass: {first}", failed.len(), count(files.len(), "file")))
        }
        None => Ok(()),
    }
}

fn describe(page: &mut Page, files: &[Validation]) {
    if files.is_empty() {
        page.line("No sessions were found.");
    }
    for file in files {
        page.heading(&file.path);
        let rows = |label: &str, validity: &Validity, [passes, fails]: [&str; 2]| {
            let mut rows = vec![[label.to_owned(), if validity.valid { passes } else { fails }.into()]];
            rows.extend(validity.reasons.iter().map(|reason| [String::new(), format!("- {reason}")]));
            rows
        };
        let schema = rows("schema", &file.schema, ["valid", "not shown to be valid"]);
        page.wrapped([schema, rows("profile", &file.profile, ["would be imported", "would be refused"])].concat());
    }
}
