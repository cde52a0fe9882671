//! What a reviewer is shown before they sign.

use super::docket::Docket;
use super::judge::{Citation, Records};
use crate::base::problem::Result;
use crate::base::text::excerpt;
use crate::record::Claim;

/// All that the claim says, under a heading that starts with `verb`.
pub(super) fn describe(verb: &str, claim: &Claim, docket: &Docket<'_>) -> Result<Vec<String>> {
    let mut lines = vec![format!("{verb} {}: {}", claim.id, claim.title)];
    lines.extend(
        [("statement", &claim.statement), ("scope", &claim.scope), ("proposer", &claim.proposer)]
            .map(|(label, text)| format!("  {label}: {text}")),
    );
    lines.extend(claim.expires_at.iter().map(|time| format!("  expires: {time}")));
    lines.extend(claim.revises.iter().map(|earlier| format!("  revises: {earlier}")));
    lines.extend(claim.amended_by.iter().map(|reviewer| format!("  amended by: {reviewer}")));
    lines.extend(claim.always.then(|| "  always: every agent gets it whole at its start".into()));
    lines.extend(claim.paths.iter().map(|pattern| format!("  path: {pattern}")));
    lines.extend(claim.quotes.iter().map(|quote| format!("  quote of {}:\n{}", quote.path, quote.text)));
    for Citation { id, detail, .. } in docket.citations(claim)? {
        let cited = detail
            .map(|cited| cited.evidence.summary())
            .map(|row| format!(" {}: {}", row.reference, excerpt(&row.summary)));
        lines.push(format!("  evidence: {id}{}", cited.unwrap_or_default()));
    }
    Ok(lines)
}
