//! Looks for the result files that cited decisions name by their digests. Nothing else ever reads one.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Serialize;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

use crate::base::canonical::{Digest, EvidenceId};
use crate::base::problem::{Problem, Result};
use crate::base::project::FOLDER;
use crate::claims::Citation;

/// One digest of a cited decision's `confidence.evidence_digests`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ResultFile {
    /// The decision's receipt.
    pub evidence: EvidenceId,
    /// What the decision calls the file.
    pub name: String,
    /// The file's digest.
    pub digest: Digest,
    /// A file that has it, or `None` if there is none.
    pub path: Option<String>,
}

/// Searches the regular files below `folder`, whatever their names, and stops once it has found all. Links are not followed.
pub fn find_result_files<'a>(
    folder: impl AsRef<Path>,
    citations: impl IntoIterator<Item = &'a Citation>,
) -> Result<Vec<ResultFile>> {
    let (folder, mut wanted) = (folder.as_ref(), Vec::new());
    fs::read_dir(folder).map_err(|error| Problem::io("read", folder, &error))?;
    for evidence in citations.into_iter().filter_map(|citation| Some(&citation.detail.as_ref()?.evidence)) {
        let digests = evidence.confidence().into_iter().flat_map(|confidence| &confidence.evidence_digests);
        wanted.extend(digests.map(|(name, &digest)| ResultFile {
            evidence: evidence.id(),
            name: name.clone(),
            digest,
            path: None,
        }));
    }
    let mut paths: HashMap<_, Option<String>> = wanted.iter().map(|file| (file.digest, None)).collect();
    // Closing a ledger's file would drop the locks that this process has on it.
    let walk = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != FOLDER && entry.file_name() != ".git");
    let mut files = walk.flatten().filter(|entry| entry.file_type().is_file());
    while paths.values().any(Option::is_none)
        && let Some(file) = files.next()
    {
        // A file that cannot be read matches nothing, which is what the answer then says.
        if let Some(path) = digest_of(file.path()).ok().and_then(|digest| paths.get_mut(&digest)) {
            path.get_or_insert_with(|| file.path().display().to_string());
        }
    }
    Ok(wanted.into_iter().map(|file| ResultFile { path: paths[&file.digest].clone(), ..file }).collect())
}

fn digest_of(path: &Path) -> io::Result<Digest> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let read = chunk.len();
        file.consume(read);
    }
    Ok(Digest(hash.finalize().into()))
}
