//! What a reviewer is shown before they sign.

use super::read::Judged;
use crate::text::excerpt;

/// All that the claim says, under a heading that starts with `verb`.
pub(super) fn describe(verb: &str, judged: &Judged) -> Vec<String> {
    let claim = judged.claim();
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
    lines.extend(claim.evidence_refs.iter().map(|id| {
        let cited =
            judged.case.evidence().find(|cited| cited.evidence.id() == *id).map(|cited| cited.evidence.summary());
        format!(
            "  evidence: {id}{}",
            cited.map(|row| format!(" {}: {}", row.reference, excerpt(&row.summary))).unwrap_or_default()
        )
    }));
    lines
}
