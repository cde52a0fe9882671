//! The claims that a change to the code has made false.

use serde::Serialize;

use super::files::QuotedFiles;
use crate::base::canonical::ClaimId;
use crate::base::git::Repository;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::excerpt;
use crate::claims::judge::{ClaimState, Failure};
use crate::claims::projection::Projection;
use crate::ledger::Ledger;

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
            return Err(
                Problem { code: Code::LedgerMissing, ..missing }.hint(Hint::terminal("fetch a team's with", "sync"))
            );
        }
        let verdicts = Projection::open(ledger, |projection| {
            let lapsed: Vec<_> =
                projection.in_states(&[ClaimState::Unresolved])?.iter().map(|claim| claim.id).collect();
            projection.docket.verdicts(&lapsed)
        })?;
        let first_gone = |verdict: &crate::claims::Verdict| match verdict.failures.as_slice() {
            [Failure::QuotesGone(numbers)] if verdict.admission.is_some() => Some(numbers[0] - 1),
            _ => None,
        };
        let mut broken: Vec<_> =
            (verdicts.iter().filter_map(|verdict| verdict.claim.as_ref().zip(first_gone(verdict))))
                .map(|(claim, place)| (claim, &claim.quotes[place]))
                .collect();
        if let Some(revision) = base {
            let repository = Repository::open(Some(ledger.project.folder()))?;
            let commit = repository.commit_named(revision).ok_or_else(|| {
                let message =
                    format!("this repository has no commit `{}`; a shallow clone has to fetch it", excerpt(revision));
                Problem::new(Code::UnknownId, message)
            })?;
            let files = QuotedFiles::at(&ledger.project, &commit);
            files.load(broken.iter().flat_map(|(claim, _)| &claim.quotes))?;
            broken.retain(|(claim, _)| claim.quotes.iter().all(|quote| files.hold(quote)));
        }
        let rows = broken.into_iter();
        Ok(rows
            .map(|(claim, quote)| Self { id: claim.id, title: claim.title.clone(), path: quote.path.clone() })
            .collect())
    }
}
