//! What a row holds, once it has been checked against its leaves and columns.

use serde_json::Value;

use super::link::Link;
use super::rows::{Columns, Row};
use super::store::Store;
use super::tree::leaf_hash;
use crate::base::canonical::{Digest, EntryId, compact};
use crate::base::problem::{Problem, Result};
use crate::record::{ClaimEntry, Evidence, LedgerEntry, PROFILE_VERSION, Sealed, SourceRecord};

impl Row {
    pub(super) fn record(&self) -> Option<SourceRecord> {
        // As text it is checked once, and not string by string.
        serde_json::from_str(str::from_utf8(&self.body).ok()?).ok()
    }

    /// `None` unless the record hashes to what it states, and to the ids that it is indexed by.
    pub(super) fn check(&self, record: SourceRecord) -> Option<Evidence> {
        let sealed =
            Some(record.draft().seal()).filter(|sealed| *sealed.json == *self.body && self.is_indexed_as(sealed))?;
        Some(Evidence { record: record.into(), sealed: sealed.into() })
    }

    /// Like [`Self::check`], for a caller that needs only the record's bytes and ids.
    fn sealed(&self) -> Option<Sealed> {
        Sealed::check(str::from_utf8(&self.body).ok()?).filter(|sealed| self.is_indexed_as(sealed))
    }

    fn is_indexed_as(&self, record: &Sealed) -> bool {
        // A record keeps the profile that it was written under.
        let profile = self.columns.profile.filter(|profile| (1..=PROFILE_VERSION).contains(profile));
        profile.is_some() && Columns { profile, ..Columns::of(record) } == self.columns
    }

    /// The evidence with its two entries, or `None` unless those hash to the row's leaves.
    pub(super) fn evidence(&self) -> Option<(Evidence, [Vec<u8>; 2])> {
        let evidence = self.check(self.record()?)?;
        self.entries_of(&evidence.sealed).map(|entries| (evidence, entries))
    }

    fn entries_of(&self, record: &Sealed) -> Option<[Vec<u8>; 2]> {
        let entries = record.entries(&self.created_at);
        (entries.each_ref().map(|entry| leaf_hash(entry)).as_flattened() == self.leaves).then_some(entries)
    }

    pub(super) fn claim_entry(&self) -> Option<ClaimEntry> {
        serde_json::from_slice(&self.body).ok().filter(|entry: &ClaimEntry| {
            self.columns == Columns::of_claim(entry.subject_ref)
                && self.created_at == entry.created_at().as_str()
                && self.is_its_own_leaf()
        })
    }

    pub(super) fn ledger_entry(&self) -> Option<LedgerEntry> {
        serde_json::from_slice(&self.body).ok().filter(|entry: &LedgerEntry| {
            self.columns == Columns::default() && self.created_at == entry.created_at && self.is_its_own_leaf()
        })
    }

    fn is_its_own_leaf(&self) -> bool {
        self.leaves == leaf_hash(&self.body)
    }

    /// The row's lines in an export.
    pub(super) fn entries(&self) -> Option<Vec<Vec<u8>>> {
        if self.is_erased() {
            Some(self.blanks()?.iter().map(|blank| compact(blank).into()).collect())
        } else if self.is_evidence() {
            Some(self.evidence()?.1.into())
        } else {
            self.is_its_own_leaf().then(|| vec![self.body.clone()])
        }
    }

    /// The links that the row must be indexed under, or `None` if any id, digest or column is not what its content gives.
    pub(super) fn links(&self) -> Option<Vec<Link>> {
        let Self { position, leaves, body, .. } = self;
        if self.is_erased() {
            self.blanks().map(|_| Vec::new())
        } else if self.is_evidence() {
            let record = self.sealed()?;
            self.entries_of(&record).map(|_| Link::of_record(&record, *position, leaves))
        } else if self.columns.claim.is_some() {
            Some(Link::of_claim_entry(&self.claim_entry().filter(|entry| entry.is_sealed_as(body))?, *position, leaves))
        } else {
            Some(Link::of_ledger_entry(
                &self.ledger_entry().filter(|entry| entry.is_sealed_as(body))?,
                *position,
                leaves,
            ))
        }
    }

    /// Whether a row that this release cannot read is intact, and holds what only a later release writes.
    fn is_too_new(&self) -> bool {
        let Ok(body) = serde_json::from_slice::<Value>(&self.body) else { return false };
        if self.is_evidence() {
            return (self.columns.profile > Some(PROFILE_VERSION) || self.record().is_none())
                && body["record_hash"] == Digest::without(&body, "record_hash").to_string();
        }
        let understood = (serde_json::from_slice(&self.body).map(|entry: ClaimEntry| compact(&entry)))
            .or_else(|_| serde_json::from_slice(&self.body).map(|entry: LedgerEntry| compact(&entry)));
        !understood.is_ok_and(|understood| understood.as_bytes() == self.body)
            && self.is_its_own_leaf()
            && body["event_id"] == EntryId::from_digest(Digest::without(&body, "event_id")).to_string()
    }
}

impl Store {
    pub(super) fn evidence_in(&self, row: &Row) -> Result<Evidence> {
        row.evidence().map(|(evidence, _)| evidence).ok_or_else(|| self.unreadable(row))
    }

    /// Why a row could not be read.
    pub(super) fn unreadable(&self, row: &Row) -> Problem {
        if row.is_too_new() {
            let problem =
                self.too_new(format_args!("holds in entry {} what only a later release can read", row.position));
            return Problem { entry: Some(row.position), ..problem };
        }
        self.damaged_at(row.position, "does not hash to what it states")
    }
}
