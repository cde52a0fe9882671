//! The rules for what a claim may say, whether it is proposed, amended or received.

use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Guard;
use crate::base::text::{excerpt, visible};
use crate::record::{Claim, Time};
use crate::trace::wire::MAX_TEXT_BYTES;

const MAX_TITLE_CHARS: usize = 120;
const MAX_TIME_BYTES: usize = 64;
const MAX_PATTERNS: usize = 20;
pub(crate) const MAX_QUOTES: usize = 10;

/// The claim trimmed, sorted and sealed, unless it breaks a rule.
pub(super) fn finished(mut claim: Claim) -> Result<Claim> {
    if let Some((name, _)) = texts(&claim).find(|(_, text)| text.len() > MAX_TEXT_BYTES || visible(text).is_empty()) {
        return Err(invalid(format!("the {name} must not be blank, nor over 1 MiB")));
    }
    for text in [&mut claim.title, &mut claim.scope, &mut claim.proposer] {
        *text = text.trim().into();
    }
    make_distinct(&mut claim.evidence_refs);
    make_distinct(&mut claim.paths);
    for pattern in claim.commands.iter_mut().chain(&mut claim.forbids) {
        pattern.0 = pattern.0.trim().into();
    }
    make_distinct(&mut claim.commands);
    make_distinct(&mut claim.forbids);
    make_distinct(&mut claim.quotes);

    if claim.title.chars().count() > MAX_TITLE_CHARS {
        return Err(invalid(format!(
            "the title must be at most {MAX_TITLE_CHARS} characters; put the rest in the statement"
        )));
    } else if claim.patterns().iter().any(|(_, list)| list.len() > MAX_PATTERNS) {
        return Err(invalid(format!(
            "a claim can have at most {MAX_PATTERNS} paths, and as many commands and forbids; use a wider pattern"
        )));
    } else if claim.quotes.len() > MAX_QUOTES {
        return Err(too_many_quotes());
    } else if claim.amended_by.is_some() && claim.revises.is_none() {
        return Err(invalid("an amended copy must name its original"));
    }
    if let Some((pattern, why)) = claim.paths.iter().find_map(|pattern| Some((pattern, pattern.objection()?))) {
        return Err(invalid(format!("cannot use the path `{}`: {why}", excerpt(pattern.as_str()))));
    }
    if let Some((pattern, why)) =
        claim.commands.iter().chain(&claim.forbids).find_map(|pattern| Some((pattern, pattern.objection()?)))
    {
        return Err(invalid(format!("cannot use the command `{}`: {why}", excerpt(pattern.as_str()))));
    }
    if let Some((quote, why)) = claim.quotes.iter().find_map(|quote| Some((quote, quote.objection()?))) {
        return Err(invalid(format!("cannot quote {}: {why}", excerpt(&quote.path))));
    }
    claim.expires_at.as_ref().map(|time| expiry(time.as_str())).transpose()?;
    Ok(Claim { kind: "claim".into(), ..claim }.sealed())
}

pub(super) fn expiry(text: &str) -> Result<Time> {
    Time::zoned(text)
        .ok_or_else(|| invalid("the expiry must be a date and time with a zone, like 2027-01-31T09:30:00Z"))
}

/// Whether proposing or amending could have given this very claim, with its id and digest, at the time that it states.
pub(crate) fn could_be_proposed(claim: &Claim) -> bool {
    claim.created_at.as_str().len() <= MAX_TIME_BYTES
        && claim.created_at.instant().is_some()
        && finished(claim.clone()).is_ok_and(|finished| finished == *claim)
}

/// Applies the project's rule for secrets to all that the claim says. `Ok` holds the warnings.
pub(super) fn screen(claim: &Claim, guard: &Guard) -> Result<Vec<Problem>> {
    let paths =
        claim.patterns().into_iter().flat_map(|(name, list)| list.into_iter().map(move |pattern| (name, pattern)));
    let quotes = claim.quotes.iter().flat_map(|quote| [&quote.path, &quote.text]).map(|text| ("quote", text.as_str()));
    let check = |(what, text)| guard.check_words(&format!("the claim's {what}"), text).transpose();
    texts(claim).chain(paths).chain(quotes).filter_map(check).collect()
}

fn texts(claim: &Claim) -> impl Iterator<Item = (&'static str, &str)> {
    let Claim { title, statement, scope, proposer, amended_by, .. } = claim;
    let texts = [("title", title), ("statement", statement), ("scope", scope), ("proposer", proposer)];
    let amender = amended_by.iter().map(|handle| ("reviewer", handle));
    texts.into_iter().chain(amender).map(|(name, text)| (name, text.as_str()))
}

fn make_distinct<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

pub(crate) fn too_many_quotes() -> Problem {
    invalid(format!("a claim can have at most {MAX_QUOTES} quotes; keep those that make it true"))
}

fn invalid(message: impl AsRef<str>) -> Problem {
    Problem::new(Code::InvalidProposal, message)
}
