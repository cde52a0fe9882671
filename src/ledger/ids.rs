//! Ids as people type them.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::Access;
use super::handle::Ledger;
use crate::base::canonical::{ClaimId, EvidenceId, SourceId};
use crate::base::problem::{Code, Problem, Result};
use crate::record::EntryKind;

const MIN_DIGITS: usize = 4;
const DIGITS: usize = 16;
/// How many of the ids that a prefix could mean are named.
const CANDIDATES_SHOWN: usize = 5;

/// Completes an id from a unique prefix of at least four hex digits, such as `clm_4c8e`.
#[derive(Clone, Copy, Debug)]
pub struct Ids<'a>(&'a Ledger);

impl<'a> Ids<'a> {
    /// The ids of this ledger.
    #[must_use]
    pub fn of(ledger: &'a Ledger) -> Self {
        Self(ledger)
    }

    /// A claim's id, whole or shortened.
    pub fn claim(self, text: &str) -> Result<ClaimId> {
        let Some(keys) = keys_starting(text, "clm_") else { return text.parse() };
        // A claim's links are under its id. So are those of an event or a scope under theirs, but not with its own row.
        let query = format!(
            "SELECT DISTINCT topic FROM links JOIN entries USING (position) WHERE topic BETWEEN ?1 AND ?2 \
             AND (kind = {} AND claim = topic OR kind = {} AND instr(body, printf('\"subject_ref\":\"clm_%016x\"', topic))) LIMIT {CANDIDATES_SHOWN}",
            EntryKind::Proposed as u8,
            EntryKind::Erased as u8
        );
        only(
            text,
            self.0.open(Access::Read)?.query(&query, keys.into_inner(), |row| row.get(0).map(ClaimId::from_key))?,
        )
    }

    /// A shortened `evd_…`, `src_…` or `clm_…` id made whole. Any other text is returned as it is.
    pub fn complete(self, text: &str) -> Result<String> {
        let matching = |column: &str, keys: RangeInclusive<i64>| {
            let query = format!(
                "SELECT DISTINCT {column} FROM entries WHERE {column} BETWEEN ?1 AND ?2 LIMIT {CANDIDATES_SHOWN}"
            );
            self.0.open(Access::Read)?.query(&query, keys.into_inner(), |row| row.get(0))
        };
        if let Some(keys) = keys_starting(text, "evd_") {
            only(
                text,
                matching("evidence", keys)?.into_iter().map(|key| EvidenceId::from_key(key).to_string()).collect(),
            )
        } else if let Some(keys) = keys_starting(text, "src_") {
            only(text, matching("source", keys)?.into_iter().map(|key| SourceId::from_key(key).to_string()).collect())
        } else if text.starts_with("clm_") {
            self.claim(text).map(|id| id.to_string())
        } else {
            Ok(text.into())
        }
    }

    /// The receipt's id for anything that [`Ledger::evidence`] takes, whole or shortened.
    pub fn evidence(self, text: &str) -> Result<EvidenceId> {
        let whole = self.complete(text)?;
        whole
            .parse()
            .or_else(|_| self.0.open(Access::Read)?.snapshot(|store| store.find(&whole)).map(|found| found.id()))
    }
}

/// The index keys of the ids that start so, if the text is a shortened id. Its prefix may be left out.
fn keys_starting(text: &str, prefix: &str) -> Option<RangeInclusive<i64>> {
    let digits = text.strip_prefix(prefix).unwrap_or(text);
    let is_shortened = (MIN_DIGITS..=DIGITS).contains(&digits.len()) && text.len() < prefix.len() + DIGITS;
    let bound = |padded: String| u64::from_str_radix(&padded, 16).ok().map(u64::cast_signed);
    (is_shortened && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')))
        .then(|| Some(bound(format!("{digits:0<DIGITS$}"))?..=bound(format!("{digits:f<DIGITS$}"))?))?
}

fn only<T: Display>(text: &str, mut found: Vec<T>) -> Result<T> {
    if found.len() > 1 {
        let ids: Vec<_> = found.iter().take(CANDIDATES_SHOWN).map(T::to_string).collect();
        return Err(Problem::new(
            Code::AmbiguousId,
            format!("`{text}` starts several ids, such as {}; give more digits", ids.join(", ")),
        ));
    }
    found.pop().ok_or_else(|| Problem::new(Code::UnknownId, format!("no id in the ledger starts with `{text}`")))
}
