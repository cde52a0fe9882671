//! The text that one event brings an agent, within a number of bytes. It writes nothing but the session that it is given.

use std::collections::HashSet;
use std::mem;

use super::briefing::{ANSWER_BYTES, BRIEFING_BYTES, Briefing, by_title, deliverable};
use super::deliveries::Given;
use super::session::{How, Session};
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::base::text::{Room, count, fenced, fenced_within, listed, printable};
use crate::claims::{ClaimState, Due, Failure, Key, Projection, Refusal, Verdict};
use crate::record::Claim;

const HEADING: &str = "\n# Governed context\n\n";
const OPENING: &str = "Proofpress keeps this project's rules and what it has learned, as claims. ";
const DEPARTURES: &str = "# No longer in context\n\nYou were given these claims earlier. Stop relying on them.\n";
const TITLES: &str = "\n## More claims\n\nThere is room only for titles here. Read a claim before you rely on it.\n\n";
const HOLD: &str = "\n# Proofpress held this call\n\n\
    Nothing has run. A person has approved each claim below for this project, and it bears on this call. Read it and decide. \
    If the call agrees with it, repeat the call, which will then go through. If not, do it in the way that the claim asks, \
    and carry on with your task.\n";
const REFUSAL: &str = "\n# Proofpress refused this call\n\n\
    Nothing has run. A person has forbidden agents this command in this project, so only the user can run it. Do not repeat \
    it, or reach the same end in another way. Tell the user if it is needed, and carry on with the rest of your task.\n";
const IN_DOUBT: &str = "This claim is in doubt, and a person must decide whether it still holds.\n";
/// The most that one notice takes, so that it leaves room for others.
const NOTICE_BYTES: usize = 2000;
/// No claim takes less, so with less room than this none is judged.
const SMALLEST_CLAIM_BYTES: usize = 64;
/// How many claims are judged and found too long for the room that is left, before the rest wait for the next event.
const MAX_MISFITS: usize = 3;

pub(super) struct Answer<'a> {
    projection: &'a Projection<'a>,
    pub(super) session: Session,
    pub(super) text: String,
    pub(super) given: Vec<Given>,
    room: Room,
    /// It goes ahead of the next thing that is added.
    heading: String,
}

impl<'a> Answer<'a> {
    pub(super) fn new(projection: &'a Projection<'a>, session: Session, bytes: usize) -> Self {
        Self { projection, session, text: String::new(), given: Vec::new(), room: Room(bytes), heading: String::new() }
    }

    /// Gives the claims that are `called_for`, with all else that the agent is due. Unless it `has_next` answer, that is all.
    pub(super) fn tell(&mut self, called_for: Vec<(ClaimId, How)>, is_prompt: bool, has_next: bool) -> Result<()> {
        let departed = self.add_departures()?;
        let is_start = mem::take(&mut self.session.is_briefing_due);
        self.heading = [HEADING, if is_start { OPENING } else { "" }, Claim::PREFACE].concat();
        if is_start {
            let room = Room(if has_next { BRIEFING_BYTES } else { self.room.0.saturating_sub(self.heading.len()) });
            let Briefing { news, claims, titles, unnamed, .. } = Briefing::within(room, self.projection, &departed)?;
            if self.projection.admitted_count()? == 0 {
                self.heading = [HEADING, OPENING, "No claim is admitted.\n"].concat();
            }
            self.add(&news);
            self.session.owed.extend(claims.into_iter().map(|id| (id, How::Start)));
            (self.session.titles, self.session.unnamed) = (titles, unnamed);
        }
        self.session.owe(called_for);
        if self.session.has_started {
            let how = |id| self.session.given_at(id).map_or(Some(How::Start), |_| is_prompt.then_some(How::Prompt));
            let always = self.projection.newest(Key::Due(Due::Always))?;
            self.session.owe(always.into_iter().filter_map(|id| Some((id, how(id)?))).collect::<Vec<_>>());
        }
        // A hold that had no room for a claim has let the call go through since.
        let owed = mem::take(&mut self.session.owed)
            .into_iter()
            .map(|(id, how)| (id, if how == How::Hold { How::Call } else { how }));
        self.add_claims(owed)?;
        self.add_titles(!has_next || !is_start && self.session.owed.iter().all(|(_, how)| *how != How::Start))
    }

    /// Gives the reason to hold a call, if the agent lacks any of these claims. One for which an earlier hold had no room holds
    /// no call.
    pub(super) fn hold(&mut self, mut called_for: Vec<(ClaimId, How)>) -> Result<()> {
        let excused: HashSet<_> =
            self.session.owed.iter().filter(|(_, how)| *how == How::Hold).map(|(id, _)| *id).collect();
        called_for.retain(|(id, _)| self.session.lacks(*id) && !excused.contains(id));
        if self.projection.admitted(called_for.iter().map(|(id, _)| *id)).next().transpose()?.is_none() {
            return Ok(());
        }
        self.add_departures()?;
        self.heading = HOLD.into();
        self.add("");
        self.add_claims(called_for)
    }

    pub(super) fn refuse(&mut self, refusals: &[Refusal]) -> Result<()> {
        self.add_departures()?;
        self.heading = REFUSAL.into();
        for Refusal { claim, is_in_context } in refusals {
            if !(*is_in_context && self.give(claim, How::Refusal))
                && self.add(&(by_title(claim) + if *is_in_context { "" } else { IN_DOUBT }))
            {
                self.given.push(Given { claim: claim.id, how: How::Refusal, is_whole: false });
            }
        }
        Ok(())
    }

    /// Adds the text if all of it fits.
    fn add(&mut self, text: &str) -> bool {
        let fits = self.room.take(self.heading.len() + text.len());
        self.text.extend(fits.then(|| mem::take(&mut self.heading) + text));
        fits
    }

    fn give(&mut self, claim: &Claim, how: How) -> bool {
        let (text, is_whole) = deliverable(claim);
        let fits = self.add(&text);
        if fits {
            self.session.claims.insert(claim.id, Some(self.session.calls));
            self.given.push(Given { claim: claim.id, how, is_whole });
        }
        fits
    }

    /// Each is judged afresh. Those that do not fit are owed.
    fn add_claims(&mut self, claims: impl IntoIterator<Item = (ClaimId, How)>) -> Result<()> {
        let (mut misfits, mut left) = (0, Vec::new());
        for (id, how) in claims {
            if misfits == MAX_MISFITS || self.room.0 < SMALLEST_CLAIM_BYTES {
                left.push((id, how));
            } else if self.session.lacks(id) && self.admitted(id)?.is_some_and(|claim| !self.give(&claim, how)) {
                misfits += 1;
                left.push((id, how));
            }
        }
        self.session.owe(left);
        Ok(())
    }

    /// As many as fit. If this `is_last` of the briefing, it says how many did not.
    fn add_titles(&mut self, is_last: bool) -> Result<()> {
        let left_out = |claims| {
            format!("There was no room to name {}. `proofpress_get_context` finds them.\n", count(claims, "more claim"))
        };
        let reserved = self.heading.len() + TITLES.len() + fenced("").len() + left_out(usize::MAX).len();
        let (mut room, mut lines) = (Room(self.room.0.saturating_sub(reserved)), Vec::new());
        let mut waiting = mem::take(&mut self.session.titles).into_iter().peekable();
        while let Some(&id) = waiting.peek() {
            if let Some(claim) = self.admitted(id)?.filter(|_| self.session.given_at(id).is_none()) {
                let line = format!("{id} {}", printable(&claim.title));
                // A run of marks in a title lengthens both lines of the fence.
                if !room.take(line.len() + "\n".len() + 2 * line.matches(['`', '~']).count()) {
                    break;
                }
                lines.push(line);
            }
            waiting.next();
        }
        if !lines.is_empty() {
            self.add(&(TITLES.to_owned() + &fenced(&lines.join("\n"))));
        }
        self.session.titles = waiting.collect();
        let unnamed = self.session.titles.len() + self.session.unnamed;
        if is_last && unnamed > 0 && self.add(&left_out(unnamed)) {
            (self.session.titles, self.session.unnamed) = (Vec::new(), 0);
        }
        Ok(())
    }

    /// Says which of the agent's claims have left context, in up to half of the room. The rest wait for the next event.
    fn add_departures(&mut self) -> Result<Vec<ClaimId>> {
        let (docket, mut departed) = (self.projection.docket, Vec::new());
        self.heading = DEPARTURES.into();
        for id in self.session.claims.keys().copied().collect::<Vec<_>>() {
            if self.projection.state(id)? == Some(ClaimState::Admitted) {
                continue;
            }
            let (notice, successor) = match docket.find(id)? {
                Some(verdict) if verdict.admitted().is_some() => continue,
                Some(verdict) => {
                    let successor = docket.version_in_context(id)?;
                    (notice(&verdict, successor), successor)
                }
                None => (format!("\n{id} is not in the ledger any more.\n"), None),
            };
            if self.text.len() + notice.len() > ANSWER_BYTES / 2 || !self.add(&notice) {
                break;
            }
            departed.push(id);
            self.session.claims.remove(&id);
            self.given.push(Given { claim: id, how: How::Notice, is_whole: false });
            self.session.owe(successor.map(|successor| (successor, How::Call)));
        }
        Ok(departed)
    }

    /// The claim, if it is admitted. The id may be one that a restored ledger lacks.
    fn admitted(&self, id: ClaimId) -> Result<Option<Claim>> {
        Ok(self.projection.docket.find(id)?.and_then(|verdict| verdict.admitted().cloned()))
    }
}

/// The agent has had the claim, so a person has approved its title and the paths of its quotes.
fn notice(verdict: &Verdict, successor: Option<ClaimId>) -> String {
    let Verdict { id, state, claim, withdrawal, failures, .. } = verdict;
    let Some(claim) = claim else { return format!("\n{id} is now `{state}`.\n") };
    let why = match (withdrawal, successor, failures.as_slice()) {
        (Some(withdrawal), ..) => withdrawal.note.clone(),
        (_, Some(successor), _) => format!("{successor} has taken its place."),
        (.., [Failure::QuotesGone(numbers)]) => {
            format!(
                "The lines that it quotes have changed, in {}.",
                listed(numbers.iter().map(|number| &claim.quotes[number - 1].path))
            )
        }
        (.., [failure, ..]) => format!("{failure}."),
        _ => verdict.reason().map(|reason| reason.to_string()).unwrap_or_default(),
    };
    format!("\n{id} is now `{state}`:\n{}", fenced_within(&format!("Title: {}\nWhy: {why}", claim.title), NOTICE_BYTES))
}
