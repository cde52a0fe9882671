//! The files beside the ledger. None holds anything that decides a claim's state.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::base::problem::{Problem, Result};
use crate::base::project::CACHE_FILE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SideFile {
    /// The projection of the claims.
    Index,
    /// The record of what agents have been given, which cannot be made again. It holds ids and times.
    Given,
    /// Which session files have been imported as they are.
    Sessions,
    /// The last try to receive from the team.
    Receive,
}

impl SideFile {
    pub(super) const ALL: [Self; 4] = [Self::Index, Self::Given, Self::Sessions, Self::Receive];

    /// The name starts like the ledger's, so that the same ignore rule covers it.
    pub(super) fn beside(self, ledger: &Path) -> PathBuf {
        ledger.with_added_extension(match self {
            Self::Index => "index",
            Self::Given => "given",
            Self::Receive => "receive",
            Self::Sessions => return ledger.with_file_name(CACHE_FILE),
        })
    }

    pub(super) fn remove_beside(self, ledger: &Path) -> Result<()> {
        let file = self.beside(ledger);
        let mut journal = file.clone().into_os_string();
        journal.push("-journal");
        [file, journal.into()].iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() != ErrorKind::NotFound && !path.is_dir() => {
                Err(Problem::io("remove", path, &error))
            }
            _ => Ok(()),
        })
    }
}
