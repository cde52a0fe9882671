//! What people have done with a claim.

use askama::Template;

use super::{Links, prose, utc};
use crate::base::canonical::EvidenceId;
use crate::record::{Act, ClaimAction, ClaimEntry, ReviewDecision};

/// One line for each act. A review is three entries, of which one says it all.
#[derive(Template)]
#[template(path = "history.html")]
pub(crate) struct History<'a> {
    deeds: Vec<Deed>,
    links: &'a Links,
}

struct Deed {
    time: String,
    what: String,
    who: String,
    is_signed: bool,
    despite: Vec<EvidenceId>,
    note: Option<String>,
}

impl<'a> History<'a> {
    pub(crate) fn of(entries: &[ClaimEntry], links: &'a Links) -> Self {
        Self { deeds: entries.iter().filter_map(Deed::of).collect(), links }
    }
}

impl Deed {
    fn of(entry: &ClaimEntry) -> Option<Self> {
        let replaced = |by| format!("Replaced with {by}");
        let (what, who, note, despite) = match entry.action().clone() {
            ClaimAction::Proposed { claim } => match claim.amended_by {
                Some(reviewer) => ("Amended".into(), reviewer, None, Vec::new()),
                None => ("Proposed".into(), claim.proposer, None, Vec::new()),
            },
            ClaimAction::Reviewed { decision, reviewer, note, despite, .. } => {
                (decided(decision), reviewer, note, despite)
            }
            ClaimAction::Withdrawn { reviewer, note, .. } => ("Withdrawn".into(), reviewer, Some(note), Vec::new()),
            ClaimAction::Superseded { superseded_by, reviewer, note, .. } => {
                (replaced(superseded_by), reviewer, note, Vec::new())
            }
            ClaimAction::Received { reviewer, signed, .. } => {
                let act = signed.understood().map(|statement| statement.act);
                let note = act.as_ref().and_then(Act::note).map(String::from);
                let (what, despite) = match act {
                    Some(Act::Admit(admission)) => (decided(ReviewDecision::Admit), admission.despite),
                    Some(Act::Reject { .. }) => (decided(ReviewDecision::Reject), Vec::new()),
                    Some(Act::RequestChanges { .. }) => (decided(ReviewDecision::RequestChanges), Vec::new()),
                    Some(Act::Withdraw { .. }) => ("Withdrawn".into(), Vec::new()),
                    Some(Act::Supersede { superseded_by, .. }) => (replaced(superseded_by), Vec::new()),
                    _ => ("An act that this release does not understand,".into(), Vec::new()),
                };
                (what, reviewer, note, despite)
            }
            _ => return None,
        };
        let (time, is_signed) = (utc(entry.acted_at().instant()), entry.action().signed().is_some());
        Some(Self { time, what, who, is_signed, despite, note })
    }
}

fn decided(decision: ReviewDecision) -> String {
    String::from(match decision {
        ReviewDecision::Admit => "Admitted",
        ReviewDecision::Reject => "Rejected",
        ReviewDecision::RequestChanges => "Sent back",
    })
}
