//! When a claim stops a command that it forbids.

use super::docket::Docket;
use super::quotes::files::QuotedFiles;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::base::project::Project;
use crate::base::shell::SimpleCommand;
use crate::record::Claim;

pub(crate) struct Refusal {
    pub(crate) claim: Claim,
    /// If it is not, the agent gets only its id and title.
    pub(crate) is_in_context: bool,
}

impl Refusal {
    pub(crate) fn by(
        id: ClaimId,
        commands: &[SimpleCommand],
        docket: &Docket<'_>,
        project: &Project,
    ) -> Result<Option<Self>> {
        let verdict = docket.verdict(id)?;
        let forbids =
            |claim: &Claim| claim.forbids.iter().any(|pattern| commands.iter().any(|command| pattern.matches(command)));
        let Some(claim) = verdict.claim.clone().filter(|claim| verdict.can_refuse() && forbids(claim)) else {
            return Ok(None);
        };
        if verdict.admitted().is_some() {
            return Ok(Some(Self { claim, is_in_context: true }));
        } else if docket.version_in_context(id)?.is_some() {
            return Ok(None);
        }
        let (committed, gone): (_, Vec<_>) =
            (QuotedFiles::at(project, "HEAD"), claim.quotes.iter().filter(|quote| !docket.holds(quote)).collect());
        let is_gone_for_good =
            committed.load(gone.iter().copied()).is_ok() && gone.iter().any(|quote| !committed.hold(quote));
        Ok((!is_gone_for_good).then_some(Self { claim, is_in_context: false }))
    }
}
