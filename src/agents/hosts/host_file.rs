//! One of a host's files, whatever its syntax.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstInputValue;

use crate::base::file::{SMALL_FILE_BYTES, read_optional};
use crate::base::problem::{Code, Problem, Result};
use crate::schema::Pin;

pub(super) const SERVER: &str = "proofpress";

/// An entry for an MCP server.
pub(crate) struct Server {
    pub(super) name: &'static str,
    pub(super) command: &'static str,
    pub(super) arguments: Vec<String>,
    pub(super) variables: Vec<(&'static str, String)>,
}

impl Server {
    pub(super) fn ours(proposer: &str) -> Self {
        Self {
            name: SERVER,
            command: SERVER,
            arguments: ["mcp", "--proposer", proposer].map(Into::into).into(),
            variables: Vec::new(),
        }
    }

    /// TRACE's, at the newest release that is accepted.
    pub(crate) fn of_trace(project: &str, sessions: Option<&Path>) -> Self {
        let store = sessions.map(|folder| ("TRACE_SESSIONS_DIR", folder.to_string_lossy().into_owned()));
        let variables = [("TRACE_PROJECT", project.into())].into_iter().chain(store).collect();
        Self {
            name: "trace",
            command: "uvx",
            arguments: vec!["--from".into(), Pin::newest().source(), "trace-mcp".into()],
            variables,
        }
    }

    pub(super) fn to_json(&self) -> CstInputValue {
        let variables = self.variables.iter().map(|(name, value)| ((*name).into(), value.as_str().into()));
        let mut keys = vec![("command".into(), self.command.into()), ("args".into(), self.arguments.clone().into())];
        keys.extend((!self.variables.is_empty()).then(|| ("env".into(), CstInputValue::Object(variables.collect()))));
        CstInputValue::Object(keys)
    }
}

/// A file, and the text that it is to have.
pub(crate) type Edit = (PathBuf, String);

/// A host's file as it is, which is empty if it is missing.
pub(super) struct Original {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

impl Original {
    pub(super) fn read(path: PathBuf) -> Result<Self> {
        Ok(Self { text: read_optional(&path, SMALL_FILE_BYTES)?.unwrap_or_default(), path })
    }

    /// `why` must quote nothing, since these files hold tokens.
    pub(super) fn refusal(&self, why: &str) -> Problem {
        Problem::new(Code::InvalidHostFile, format!("{why}; no file was changed, so repair it and run this again"))
            .within(self.path.display())
    }

    pub(super) fn replaced_by(self, text: String) -> Option<Edit> {
        let has_returns = self.text.contains("\r\n");
        (text != self.text)
            .then(|| (self.path, if has_returns { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }))
    }
}
