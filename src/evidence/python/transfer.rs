//! Carries TRACE evidence between the ledger and the Git ref, all or nothing. Claims and reviews never cross.

use std::path::PathBuf;

use super::export::export;
use super::import::import;
use super::knowledge_ref::ExchangeReport;
use crate::base::problem::Result;
use crate::base::project::SecretsMode;
use crate::ledger::Ledger;

/// Imports evidence from a repository's `refs/proofpress/knowledge`, or exports it there.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct GitExchange {
    repository: Option<PathBuf>,
    skip_unsupported: bool,
    secrets: Option<SecretsMode>,
}

impl GitExchange {
    /// An exchange with the repository that holds the current folder, with every option off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses the repository that holds this folder, or the bare repository that it is.
    pub fn repository(self, folder: impl Into<PathBuf>) -> Self {
        Self { repository: Some(folder.into()), ..self }
    }

    /// Makes an import skip records of versions that are not pinned, which otherwise refuse it.
    pub fn skip_unsupported(self, skip_unsupported: bool) -> Self {
        Self { skip_unsupported, ..self }
    }

    /// Says what to do about a credential in a record. An export never masks: it warns or refuses.
    pub fn secrets(self, mode: SecretsMode) -> Self {
        Self { secrets: Some(mode), ..self }
    }

    /// Imports the TRACE evidence on the ref. Each record must pass the profile.
    pub fn import(&self, ledger: &Ledger) -> Result<ExchangeReport> {
        let guard = ledger.project.guard(self.secrets)?;
        import(ledger, self.repository.as_deref(), &guard, self.skip_unsupported)
    }

    /// Appends to the ref the evidence that it lacks, as the Python Proofpress would have written it. The work tree and
    /// the index are not touched.
    pub fn export(&self, ledger: &Ledger) -> Result<ExchangeReport> {
        let guard = ledger.project.guard(self.secrets)?;
        export(ledger, self.repository.as_deref(), &guard)
    }
}
