//! A project's `settings.json`.

use std::path::PathBuf;
use std::process::Command;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FOLDER, IGNORE_FILE, Keys, Project, SETTINGS_FILE, ignore, parse_object};
use crate::base::canonical::Digest;
use crate::base::file::{private, replace};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::{Guard, SecretsMode};

/// How a project uses Proofpress. The file is meant to be committed. Any other key is refused.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Proofpress settings")]
pub(crate) struct Settings {
    /// For an editor. It is ignored.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    /// The TRACE project of this folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<String>,
    /// TRACE's store of sessions, relative to the project's folder or starting with `~/`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sessions: Option<PathBuf>,
    /// What an import does when a kept text holds a credential.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) secrets: Option<SecretsMode>,
    /// Texts that look like credentials and are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) not_secrets: Vec<String>,
    /// The team's id. The ledger's chain must contain this statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team: Option<Digest>,
    /// The latest team statement. The ledger's chain must contain it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team_head: Option<Digest>,
}

impl Project {
    /// They are read anew each time, so that a server sees a pin that has moved.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let path = self.file(SETTINGS_FILE)?;
        let Some(text) = self.read(&path)? else { return Ok(Settings::default()) };
        parse_object(&text, Settings::KEYS)
            .map_err(|reason| Problem::new(Code::InvalidSettings, reason).within(path.display()))
    }

    /// Writes the settings if they have changed, and lets them into Git. Returns a warning if Git ignores them even so.
    pub(crate) fn save(&self, settings: &Settings) -> Result<Option<Problem>> {
        let path = self.file(SETTINGS_FILE)?;
        let folder = private::make_folder_of(&path)?;
        if let Some(rules) = self.rules_that_hide_settings()? {
            ignore::add_rules(&rules, &format!("\n!{SETTINGS_FILE}\n"))?;
        }
        if *settings != self.settings()? {
            replace(&path, |file| {
                let written = serde_json::to_writer_pretty(&mut *file, settings).map_err(Into::into);
                written.and_then(|()| writeln!(file)).map_err(|error| Problem::io("write", &path, &error))
            })?;
        }
        // A rule of the repository can hide the whole folder, and no rule within the folder can undo that.
        let asked = Command::new("git").arg("-C").arg(folder).args(["check-ignore", SETTINGS_FILE]).output();
        let message = format!(
            "Git ignores {}, which your colleagues need; remove the rule that `git check-ignore -v` shows for it",
            path.display()
        );
        Ok(asked.is_ok_and(|answer| answer.status.success()).then(|| Problem::new(Code::IgnoredByGit, message)))
    }

    /// The ignore file, if [`Self::save`] has to change it.
    pub(crate) fn rules_that_hide_settings(&self) -> Result<Option<PathBuf>> {
        let rules = self.file(IGNORE_FILE)?;
        Ok((self.settings_folder.ends_with(FOLDER) && ignore::hides_settings(&rules)?).then_some(rules))
    }
}

impl Settings {
    pub(super) const KEYS: &Keys = &[
        ("$schema", "a string"),
        ("project", "a string"),
        ("sessions", "the path of a folder"),
        ("secrets", "warn, mask or refuse"),
        ("not_secrets", "a list of strings"),
        ("team", "sha256: and 64 lower-case hex digits"),
        ("team_head", "sha256: and 64 lower-case hex digits"),
    ];

    /// `mode` overrides the setting.
    pub(crate) fn guard(&self, mode: Option<SecretsMode>) -> Guard {
        Guard { mode: mode.or(self.secrets).unwrap_or_default(), not_secrets: self.not_secrets.clone() }
    }
}
