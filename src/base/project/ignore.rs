//! The ignore rules of a `.proofpress` folder that holds a ledger, as it does outside Git and in a backup. Either may be
//! put under Git later.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::{FOLDER, SETTINGS_FILE};
use crate::base::file::{SMALL_FILE_BYTES, private, read_optional};
use crate::base::problem::{Problem, Result};

pub(crate) const IGNORE_FILE: &str = ".gitignore";
const RULES: &str = "# The ledger and its signing key stay out of Git.\n*\n!policy.json\n!settings.json\n";
/// For a file that someone else wrote, in a folder that may hold other things.
const ADDED_RULES: &str = "\n# The ledger and its signing key stay out of Git.\n/ledger.db*\n/ledger.key\n";

/// Makes the folder that a private file is to be in. If that is a `.proofpress`, it also gets its ignore rules.
pub(crate) fn prepare_folder_of(path: &Path) -> Result<()> {
    let folder = private::make_folder_of(path)?;
    if folder.ends_with(FOLDER) { keep_out_of_git(&folder) } else { Ok(()) }
}

pub(crate) fn keep_out_of_git(folder: &Path) -> Result<()> {
    let file = folder.join(IGNORE_FILE);
    let Some(rules) = read_optional(&file, SMALL_FILE_BYTES)? else { return private::create_with_text(&file, RULES) };
    let has = |wanted| rules.lines().any(|rule| rule == wanted);
    if has("*") || has("/ledger.key") && has("/ledger.db*") { Ok(()) } else { add_rules(&file, ADDED_RULES) }
}

/// Whether an ignore file keeps the settings beside it out of Git, as the one that the first release wrote does.
pub(super) fn hides_settings(file: &Path) -> Result<bool> {
    let rules = read_optional(file, SMALL_FILE_BYTES)?.unwrap_or_default();
    let applies = |rule: &&str| ["*", "*.json", SETTINGS_FILE].contains(&rule.trim_start_matches(['!', '/']));
    Ok(rules.lines().rfind(applies).is_some_and(|rule| !rule.starts_with('!')))
}

pub(super) fn add_rules(file: &Path, rules: &str) -> Result<()> {
    let added = File::options().append(true).open(file).and_then(|mut file| file.write_all(rules.as_bytes()));
    added.map_err(|error| Problem::io("add to", file, &error))
}
