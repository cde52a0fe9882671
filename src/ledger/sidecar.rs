//! Small JSON files beside the ledger, for notes that must be kept even before there is one. Losing one only costs time.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Ledger;
use crate::base::file::{read_optional, replace};
use crate::base::problem::Problem;
use crate::base::project::{CACHE_FILE, Settings, prepare_folder_of};

const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Sidecar {
    /// Which session files have been imported as they are.
    Sessions,
    /// The last try to receive from the team.
    Receive,
}

impl Sidecar {
    /// The name starts like the ledger's, so that the same ignore rule covers it.
    pub(super) fn beside(self, ledger: &Path) -> PathBuf {
        match self {
            Self::Sessions => ledger.with_file_name(CACHE_FILE),
            Self::Receive => ledger.with_added_extension("receive"),
        }
    }

    pub(crate) fn read<T: DeserializeOwned>(self, ledger: &Ledger) -> Option<T> {
        let path = self.beside(&ledger.project.ledger_places()[0]);
        ledger.project.check_input(&path).ok()?;
        serde_json::from_str(&read_optional(&path, MAX_BYTES).ok()??).ok()
    }

    pub(crate) fn write(self, ledger: &Ledger, note: &impl Serialize) {
        let path = self.beside(&ledger.project.ledger_places()[0]);
        // A link in its place could lead to any file.
        if ledger.keeps_notes() && !path.is_symlink() && prepare_folder_of(&path).is_ok() {
            let failed = |error: serde_json::Error| Problem::io("write", &path, &error.into());
            let _ = replace(&path, |file| serde_json::to_writer(file, note).map_err(failed));
        }
    }
}

impl Ledger {
    /// Nothing is left behind by a dry run, or in a folder that is no project.
    pub(super) fn keeps_notes(&self) -> bool {
        let is_set_up = || self.project.settings().is_ok_and(|settings| settings != Settings::default());
        !self.is_untouched && (self.path().is_file() || is_set_up())
    }
}
