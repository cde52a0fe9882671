//! What an agent gets after its start: the claims that its prompt or its files call for, and those that it is still due.

use super::page::{FOLLOW_UP_HEADING, Page, deliverable};
use super::session::Session;
use crate::base::problem::Result;
use crate::claims::{Key, Projection, files_first};
use crate::record::Claim;

const CLAIMS_PER_PROMPT: usize = 5;
/// No claim takes less, so with less room than this none is judged.
const SMALLEST_CLAIM_BYTES: usize = 64;
/// How many claims are judged and found too long for the room that is left, before the rest wait for the next event.
const MAX_MISFITS: usize = 3;

/// The claims that bear most on a prompt. Those that the session has count too, or asking twice would bring worse ones.
pub(super) fn for_prompt(index: &Projection<'_>, prompt: &str, files: &[String]) -> Result<Vec<Claim>> {
    index.admitted(files_first(index.about(files)?, index.matching_well(prompt)?)).take(CLAIMS_PER_PROMPT).collect()
}

/// Adds the matching claims that are new to the session, and then those that it is due, as far as they fit.
pub(super) fn write(page: &mut Page, index: &Projection<'_>, session: &mut Session, matching: &[Claim]) -> Result<()> {
    let mut heading = FOLLOW_UP_HEADING;
    let mut give = |page: &mut Page, session: &mut Session, claim: &Claim| {
        let fits = page.add(&format!("{heading}{}", deliverable(claim)));
        if fits {
            heading = "";
            session.given.push(claim.id);
        }
        fits
    };
    for claim in matching {
        if !session.given.contains(&claim.id) {
            give(page, session, claim);
        }
    }
    let always = if session.has_started { index.newest(Key::Always(true))? } else { Vec::new() };
    let mut misfits = 0;
    for id in always.into_iter().chain(std::mem::take(&mut session.owed)) {
        if misfits == MAX_MISFITS || page.room() < SMALLEST_CLAIM_BYTES {
            session.owe([id]);
        } else if !session.given.contains(&id)
            && let Some(claim) = index.docket.find(id)?.as_ref().and_then(|standing| standing.admitted())
            && !give(page, session, claim)
        {
            misfits += 1;
            session.owe([id]);
        }
    }
    Ok(())
}
