//! The claims that a change to the code has made false, and those that it touches.

use std::collections::HashSet;

use serde::Serialize;

use super::closest::ChangedQuote;
use super::files::QuotedFiles;
use crate::base::canonical::ClaimId;
use crate::base::git::Repository;
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::excerpt;
use crate::claims::docket::Docket;
use crate::claims::judge::{ClaimState, Footing, Links};
use crate::claims::paths::without_files;
use crate::claims::projection::Projection;
use crate::ledger::Ledger;
use crate::record::{Claim, PathPattern};

#[derive(Default, Serialize)]
pub(crate) struct Impact {
    /// They would be admitted but for a quote, or are about files of which none is left.
    pub(crate) broken: Vec<Affected>,
    /// The other admitted claims that are about a file that has changed.
    pub(crate) touched: Vec<Affected>,
    #[serde(skip)]
    base: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Affected {
    pub(crate) id: ClaimId,
    pub(crate) title: String,
    /// The first such file.
    pub(crate) path: String,
    /// The version that the change took out of context, which is the one to amend. On an old branch it is an earlier one.
    #[serde(skip)]
    pub(crate) version: ClaimId,
}

impl Affected {
    fn by(path: &str, claim: &Claim) -> Self {
        Self { id: claim.id, title: claim.title.clone(), path: path.into(), version: claim.id }
    }
}

impl Impact {
    /// That of this work tree. With `base`, a Git revision, it is only that of the changes since then.
    pub(crate) fn of(ledger: &Ledger, base: Option<&str>) -> Result<Self> {
        // A job that forgot to fetch the claims must not pass for having found nothing wrong.
        if let Some(missing) = ledger.warning_if_missing() {
            return Err(
                Problem { code: Code::LedgerMissing, ..missing }.hint(Hint::terminal("fetch a team's with", "sync"))
            );
        }
        let compare = |revision| {
            let repository = Repository::open(Some(ledger.project.folder()))?;
            let message =
                format!("this repository has no commit `{}`; a shallow clone has to fetch it", excerpt(revision));
            let commit = repository.commit_named(revision).ok_or_else(|| Problem::new(Code::UnknownId, message))?;
            Repository::at(ledger.project.folder()).changed_since(&commit).map(|changed| (commit, changed))
        };
        let (base, changed) = base.map(compare).transpose()?.unzip();
        Projection::open(ledger, |projection| {
            let (docket, mut impact) = (projection.docket, Self { base: base.clone(), ..Self::default() });
            let at_base = base.as_deref().map(|commit| QuotedFiles::at(&ledger.project, commit));
            let lapsed = projection.waiting()?.into_iter().filter(|claim| claim.state == ClaimState::Unresolved);
            for verdict in docket.verdicts(&lapsed.map(|claim| claim.id).collect::<Vec<_>>())? {
                if let Some((claim, gone)) = verdict.claim.as_ref().zip(verdict.lacks_only_code())
                    && let Some(version) =
                        at_base.as_ref().map_or(Ok(Some(claim.id)), |files| version_in(claim.id, docket, files))?
                {
                    impact.broken.push(Affected { version, ..Affected::by(&claim.quotes[gone[0] - 1].path, claim) });
                }
            }
            impact.add_changes(changed.as_deref().unwrap_or_default(), ledger, projection).map(|()| impact)
        })
    }

    /// The version to amend, and its changed quotes, of which a claim whose files are gone has none.
    pub(crate) fn details(&self, ledger: &Ledger, broken: &Affected) -> Result<(Claim, Vec<ChangedQuote>)> {
        let status = Docket::open(&ledger.quiet(), |docket| docket.status(broken.version))?;
        let changed = ChangedQuote::list(ledger, &status, self.base.as_deref());
        Ok((status.claim, changed))
    }

    fn add_changes(&mut self, changed: &[String], ledger: &Ledger, projection: &Projection<'_>) -> Result<()> {
        let (mut seen, mut about) = (HashSet::new(), Vec::new());
        for file in changed {
            for claim in projection
                .admitted(projection.about(std::slice::from_ref(file))?.into_iter().filter(|id| seen.insert(*id)))
            {
                about.push((claim?, file));
            }
        }
        let patterns =
            about.iter().flat_map(|(claim, _)| claim.paths.iter().map(|pattern| (pattern.clone(), claim.id)));
        let dead = without_files(&ledger.project, &patterns.collect::<Vec<_>>())?;
        for (claim, _) in about.iter().filter(|(claim, _)| dead.contains(&claim.id)) {
            let matchers: Vec<_> = claim.paths.iter().map(PathPattern::compiled).collect();
            let gone = changed.iter().find(|file| matchers.iter().any(|covers| covers(file)));
            self.broken.extend(gone.map(|file| Affected::by(file, claim)));
        }
        about.retain(|(claim, _)| self.broken.iter().all(|broken| broken.id != claim.id));
        self.touched = about.iter().map(|(claim, file)| Affected::by(file, claim)).collect();
        Ok(())
    }
}

/// The version of a claim that is in context where the files are these.
fn version_in(id: ClaimId, docket: &Docket<'_>, files: &QuotedFiles) -> Result<Option<ClaimId>> {
    for version in docket.judge().line(id, Links::Counting)?.versions().filter(|version| version.has_admission()) {
        let verdict = docket.judge().verdict(version)?;
        files.load(verdict.footing().iter().flat_map(Footing::quotes))?;
        if verdict.in_tree(|quote| files.hold(quote)).admitted().is_some() {
            return Ok(Some(version.id));
        }
    }
    Ok(None)
}
