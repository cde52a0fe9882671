//! Carries out what a posted form asks for.

use super::amend::amendment;
use super::routes::Fields;
use crate::base::canonical::ClaimId;
use crate::base::problem::{Code, Problem, Result};
use crate::claims::{Amendment, Review, Reviewer, Seen};
use crate::ledger::Ledger;
use crate::record::ReviewDecision;

/// What was recorded.
#[derive(Clone)]
pub(super) struct Done {
    pub(super) what: &'static str,
    pub(super) claim: ClaimId,
    pub(super) is_admission: bool,
    /// The claims whose place it has taken.
    pub(super) replaced: Vec<ClaimId>,
}

pub(super) fn carry_out(ledger: &Ledger, reviewer: Reviewer, claim: ClaimId, form: &Fields) -> Result<Done> {
    let consequences = form.get("consequences").map(str::parse).transpose()?;
    let reviewer = reviewer.having_seen(Seen {
        digest: form.text("digest").parse()?,
        state: form.text("state").parse()?,
        consequences,
    });
    let (note, despite) = (form.text("note"), form.all("despite").map(str::parse).collect::<Result<_>>()?);
    let done = |what| Done { what, claim, is_admission: false, replaced: Vec::new() };
    let review = |decision| Review { note: Some(note.into()), ..Review::new([claim], decision) };
    // A button has one name, so the one that admits and replaces names only what it replaces.
    match form.get("replaces").map_or(form.text("act"), |_| "admit") {
        "admit" => {
            let supersedes = form.all("replaces").map(str::parse).collect::<Result<_>>()?;
            let reviews = reviewer.review(ledger, &Review { despite, supersedes, ..review(ReviewDecision::Admit) })?;
            Ok(Done {
                replaced: reviews.into_iter().flat_map(|review| review.superseded).collect(),
                is_admission: true,
                ..done("Admitted")
            })
        }
        "amend" => {
            let amendment = Amendment { despite, note: Some(note.into()), ..amendment(ledger, claim, form)? };
            let amended = reviewer.amend(ledger, &amendment)?;
            Ok(Done {
                what: "Amended and admitted",
                claim: amended.claim.id,
                is_admission: true,
                replaced: amended.superseded,
            })
        }
        "reject" => reviewer.review(ledger, &review(ReviewDecision::Reject)).map(|_| done("Rejected")),
        "request_changes" => {
            reviewer.review(ledger, &review(ReviewDecision::RequestChanges)).map(|_| done("Sent back"))
        }
        "withdraw" => reviewer.withdraw(ledger, claim, note).map(|_| done("Withdrawn")),
        "supersede" => {
            let unchosen = || Problem::new(Code::MissingField, "choose the claim that takes this one's place");
            let by = form.get("by").ok_or_else(unchosen)?.parse()?;
            reviewer.supersede(ledger, claim, by, Some(note)).map(|_| done("Superseded"))
        }
        _ => Err(Problem::new(Code::InvalidValue, "there is no such act")),
    }
}
