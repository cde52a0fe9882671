//! Reads the entries about claims. What they mean is no concern of the ledger's.

use super::Store;
use super::rows::{Index, Row};
use crate::Result;
use crate::canonical::ClaimId;
use crate::record::ClaimEntry;

impl Row {
    /// `None` unless the entry hashes to what it states, to its leaf and to the columns that it is indexed by.
    pub(super) fn claim_entry(&self) -> Option<ClaimEntry> {
        ClaimEntry::check(&self.body).filter(|entry| {
            self.index == Index::of_claim(entry.subject_ref)
                && self.created_at == entry.created_at()
                && self.has_leaves_of(std::slice::from_ref(&self.body))
        })
    }
}

impl Store {
    /// One claim's entries with their positions, oldest first.
    pub(crate) fn claim_history(&self, claim: ClaimId) -> Result<Vec<(u64, ClaimEntry)>> {
        self.checked(&self.rows_of_claims(claim.key()..=claim.key())?)
    }

    /// Every claim's entries, the claims in the order they were proposed.
    pub(crate) fn claim_histories(&self) -> Result<Vec<Vec<ClaimEntry>>> {
        let rows = self.rows_of_claims(i64::MIN..=i64::MAX)?;
        let mut claims: Vec<_> = rows.chunk_by(|a, b| a.index.claim == b.index.claim).collect();
        claims.sort_by_key(|rows| rows[0].position);
        claims.into_iter().map(|rows| Ok(self.checked(rows)?.into_iter().map(|(_, entry)| entry).collect())).collect()
    }

    fn checked(&self, rows: &[Row]) -> Result<Vec<(u64, ClaimEntry)>> {
        rows.iter().map(|row| Ok((row.position, row.claim_entry().ok_or_else(|| self.altered(row))?))).collect()
    }
}
