//! What the process's variables say. They are read once, when a project is found.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fmt};

pub(crate) struct Environment(HashMap<OsString, OsString>);

impl Environment {
    pub(super) fn of_process() -> Self {
        Self(env::vars_os().collect())
    }

    pub(crate) fn ssh_key(&self) -> Option<PathBuf> {
        self.path("PROOFPRESS_SSH_KEY")
    }

    pub(crate) fn allows_unprotected_key(&self) -> bool {
        self.text("PROOFPRESS_UNPROTECTED_KEY") == Some("1")
    }

    pub(crate) fn holds_back_acts(&self) -> bool {
        self.text("PROOFPRESS_NO_SEND") == Some("1")
    }

    /// TRACE's store of sessions.
    pub(crate) fn sessions(&self) -> PathBuf {
        self.path("TRACE_SESSIONS_DIR").unwrap_or_else(|| "~/.trace/sessions".into())
    }

    /// TRACE's registry of projects.
    pub(crate) fn registry(&self) -> Option<PathBuf> {
        self.path("TRACE_REGISTRY_PATH").or_else(|| Some(env::home_dir()?.join(".trace/projects.json")))
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(&OsString::from(name))?.to_str()
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(&OsString::from(name)).filter(|value| !value.is_empty()).map(Into::into)
    }
}

/// The variables may hold credentials.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}
