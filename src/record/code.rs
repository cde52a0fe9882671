//! How a claim points at code: patterns for the files that it is about, and quotes of the lines that make it true.

use std::fmt;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text::visible;

const MAX_PATH_BYTES: usize = 1024;

/// Lines of a file, as they stood when the claim was proposed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct Quote {
    /// The file, from the project's folder, with `/` between its parts.
    pub path: String,
    /// The lines, joined by line feeds.
    pub text: String,
}

/// A pattern in the syntax of `.gitignore`, from the project's folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct PathPattern(pub(crate) String);

impl Quote {
    pub(crate) const MAX_BYTES: usize = 4000;

    /// Why no claim may have this quote, whatever its file holds.
    pub(crate) fn objection(&self) -> Option<&'static str> {
        Self::objection_to_path(&self.path).or(if visible(&self.text).is_empty() {
            Some("those lines are blank")
        } else {
            (self.text.len() > Self::MAX_BYTES).then_some("it is over the limit of 4,000 bytes; quote fewer lines")
        })
    }

    pub(crate) fn objection_to_path(path: &str) -> Option<&'static str> {
        let parts = || path.split('/');
        if path.len() > MAX_PATH_BYTES || path.contains(|character: char| character.is_control() || character == '\\') {
            Some("its path has a control character or a backslash, or is over 1,024 bytes")
        } else if parts().any(|part| ["", ".", ".."].contains(&part)) {
            Some("it is not a file below the project's folder")
        } else {
            parts().any(|part| part.eq_ignore_ascii_case(".git")).then_some("it is one of Git's own files")
        }
    }
}

impl PathPattern {
    /// Why no claim may have this pattern.
    pub(crate) fn objection(&self) -> Option<String> {
        let pattern = self.0.as_str();
        let objection = if visible(pattern).trim_matches('/').is_empty() {
            "it is blank"
        } else if pattern.len() > MAX_PATH_BYTES || pattern.contains(char::is_control) {
            "it has a control character, or is over 1,024 bytes"
        } else if pattern.starts_with('!') {
            "a pattern cannot leave files out; list only those that the claim is about"
        } else if pattern.starts_with('#') {
            "it would be read as a comment; put a backslash before the #"
        } else if pattern.split('/').any(|part| [".", ".."].contains(&part)) {
            "it has `.` or `..` as a part, and would match nothing; write it from the project's folder"
        } else {
            return Self::matcher([self]).err().map(|error| error.to_string());
        };
        Some(objection.into())
    }

    pub(super) fn matcher<'a>(patterns: impl IntoIterator<Item = &'a Self>) -> Result<Gitignore, ignore::Error> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);
        for pattern in patterns {
            builder.add_line(None, &pattern.0)?;
        }
        builder.build()
    }

    /// A test of whether it matches a path or a folder above that. The path is from the project's folder, and a folder's ends
    /// in `/`.
    pub(crate) fn compiled(&self) -> impl Fn(&str) -> bool + use<> {
        let matcher = Self::matcher([self]).unwrap_or_else(|_| Gitignore::empty());
        move |path| matcher.matched_path_or_any_parents(path.trim_matches('/'), path.ends_with('/')).is_ignore()
    }

    /// A step that every path which it covers has, or else nothing.
    pub(crate) fn plain_step(&self) -> &str {
        let steps = self.before_alternatives().map_or(&*self.0, |start| start.rsplit_once('/').unwrap_or_default().0);
        steps.trim_end().rsplit('/').find(|step| !step.is_empty() && !step.contains(['*', '?'])).unwrap_or_default()
    }

    /// The longest text that every path which it covers has.
    pub(crate) fn literal(&self) -> &str {
        let runs = self.before_alternatives().unwrap_or(self.0.trim_end()).split(['*', '?']);
        runs.map(|run| run.trim_matches('/')).max_by_key(|run| run.len()).unwrap_or_default()
    }

    /// From a bracket, a brace or an escape on, no character need stand for itself.
    fn before_alternatives(&self) -> Option<&str> {
        self.0.find(['[', '{', '\\']).map(|end| &self.0[..end])
    }

    /// The pattern as it was written.
    #[must_use]
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
