//! The claims that a change to the code has made false.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::quotes::{MAX_FILE_BYTES, QuotedFiles, SourceFile};
use super::rules::Rules;
use super::standing::Standing;
use crate::canonical::ClaimId;
use crate::git::Repository;
use crate::ledger::{Access, Ledger};
use crate::problem::{Code, Problem, Result};
use crate::record::Claim;
use crate::text::excerpt;

/// A claim that would be admitted but for a quote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BrokenClaim {
    /// Its id.
    pub id: ClaimId,
    /// Its title.
    pub title: String,
    /// The first file that lacks the lines that it quotes.
    pub path: String,
}

impl BrokenClaim {
    /// Those that this work tree breaks. With `base`, a Git revision, it leaves out those that are broken there too.
    pub fn list(ledger: &Ledger, base: Option<&str>) -> Result<Vec<Self>> {
        // A job that forgot to fetch the claims must not pass for having found nothing wrong.
        if let Some(missing) = ledger.warning_if_missing() {
            let message = format!("{}, and `proofpress sync` fetches a team's", missing.message);
            return Err(Problem::new(Code::LedgerMissing, message));
        }
        let all = (ledger.open(Access::Read)?)
            .snapshot(|store| Standing::load_all(store, None, &Rules::without_files(ledger, store)?))?;
        let files = QuotedFiles::of(&ledger.project);
        let mut broken: Vec<_> = (all.iter().filter_map(Standing::admitted))
            .filter_map(|claim| Some((claim, claim.quotes.iter().find(|quote| !files.hold(quote))?)))
            .collect();
        if let Some(revision) = base {
            let repository = Repository::open(Some(ledger.project.folder()))?;
            let files = files_at(&repository, revision, broken.iter().map(|(claim, _)| *claim))?;
            broken.retain(|(claim, _)| {
                claim.quotes.iter().all(|quote| files.get(&*quote.path).is_some_and(|file| file.holds(&quote.text)))
            });
        }
        let rows = broken.into_iter();
        Ok(rows
            .map(|(claim, quote)| Self { id: claim.id, title: claim.title.clone(), path: quote.path.clone() })
            .collect())
    }
}

/// The files that these claims quote, as far as the revision has them.
fn files_at<'a>(
    repository: &Repository,
    revision: &str,
    claims: impl Iterator<Item = &'a Claim>,
) -> Result<HashMap<String, SourceFile>> {
    let resolve = |name: &str| repository.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", name], "").ok();
    // Git reads `^main` as a revision to leave out, and answers with the caret.
    let commit = resolve(&format!("{revision}^{{commit}}")).filter(|id| !id.starts_with('^')).ok_or_else(|| {
        let message = format!("this repository has no commit `{}`; a shallow clone has to fetch it", excerpt(revision));
        Problem::new(Code::UnknownId, message)
    })?;
    let paths: BTreeSet<_> = claims.flat_map(|claim| &claim.quotes).map(|quote| &quote.path).collect();
    let (prefix, mut files) = (format!("{commit}:./"), HashMap::new());
    repository.read_objects(
        "blob",
        paths.iter().map(|path| format!("{prefix}{path}")),
        MAX_FILE_BYTES,
        |name, blob| {
            let path = &name[prefix.len()..];
            match blob {
                Some(bytes) => drop(files.insert(path.into(), SourceFile::new(bytes))),
                // To take a file that a partial clone lacks for one that was not there would excuse the claim.
                None if resolve(name).is_some_and(|id| repository.run(&["cat-file", "-e", &id], "").is_err()) => {
                    return Err(repository.problem(&format!("cannot read {} at that revision", excerpt(path))));
                }
                None => {}
            }
            Ok(())
        },
    )?;
    Ok(files)
}
