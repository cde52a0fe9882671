//! Reads the entries about claims and about the ledger. What they mean is no concern of the ledger's.

use std::collections::HashSet;

use super::link::{Link, Topic};
use super::store::Store;
use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::Result;
use crate::record::{ClaimEntry, EntryKind, LedgerEntry, SignedStatement, Subject};

impl Store {
    /// One claim's entries, oldest first. An erased claim has none.
    pub(crate) fn claim_history(&self, claim: ClaimId) -> Result<Vec<ClaimEntry>> {
        self.claim_history_without(claim, &[])
    }

    /// Like [`Self::claim_history`], but entries of these kinds are not read.
    pub(crate) fn claim_history_without(&self, claim: ClaimId, kinds: &[EntryKind]) -> Result<Vec<ClaimEntry>> {
        let links = self.links_to(Topic::Claim(claim))?;
        let wanted =
            links.iter().filter(|link| !link.is(EntryKind::Erased) && !kinds.iter().any(|kind| link.is(*kind)));
        wanted.map(|link| self.linked_claim_entry(link)).collect()
    }

    /// Where the claim stands among the others: at its first proposal, or at its erasure. `None` if there is neither.
    pub(crate) fn place_of(&self, claim: ClaimId) -> Result<Option<u64>> {
        let links = self.links_to(Topic::Claim(claim))?;
        Ok(links
            .iter()
            .find(|link| link.is(EntryKind::Proposed) || link.is(EntryKind::Erased))
            .map(|link| link.position))
    }

    /// The statements about the team, in the order they were stored.
    pub(crate) fn team_statements(&self) -> Result<Vec<SignedStatement>> {
        Ok(self.ledger_entries(Topic::Team, EntryKind::Team)?.iter().filter_map(LedgerEntry::signed).cloned().collect())
    }

    /// The one at this place among them.
    pub(crate) fn team_statement(&self, place: usize) -> Result<Option<SignedStatement>> {
        let entry = self.links_to(Topic::Team)?.get(place).map(|link| self.linked_ledger_entry(link)).transpose()?;
        Ok(entry.as_ref().and_then(LedgerEntry::signed).cloned())
    }

    pub(crate) fn team_id(&self) -> Result<Option<Digest>> {
        Ok(self.team_statement(0)?.as_ref().map(SignedStatement::digest))
    }

    /// A short hash of each, which costs no reading.
    pub(crate) fn team_marks(&self) -> Result<Vec<i64>> {
        Ok(self.links_to(Topic::Team)?.iter().map(|link| link.mark).collect())
    }

    /// Every claim, in the order of their [places](Self::place_of).
    pub(crate) fn claim_ids(&self) -> Result<Vec<ClaimId>> {
        let (mut ids, mut seen) = (Vec::new(), HashSet::new());
        for link in self.links_to(Topic::Proposals)? {
            if !link.is(EntryKind::Erased) {
                ids.push(self.claim_at(link.position)?);
            } else if let Some(Subject::Claim(id)) =
                self.linked_ledger_entry(&link)?.erasure().map(|erasure| erasure.subject_ref)
            {
                ids.push(id);
            }
        }
        ids.retain(|id| seen.insert(*id));
        Ok(ids)
    }

    /// The claims that revise this one, or name it as their successor. It need not be held itself.
    pub(crate) fn claims_naming(&self, version: ClaimId) -> Result<Vec<ClaimId>> {
        self.links_to(Topic::Versions(version))?.iter().map(|link| self.claim_at(link.position)).collect()
    }

    /// The claims that have a take-back, or a statement that is not understood. The claim itself may be missing.
    pub(crate) fn claims_taken_back(&self) -> Result<Vec<ClaimId>> {
        use EntryKind::{NotUnderstood, Rejected, RevisionRequested, Superseded, Withdrawn};
        let kinds = [NotUnderstood, Rejected, RevisionRequested, Superseded, Withdrawn].map(|kind| kind as u8);
        let query = "SELECT DISTINCT topic FROM links WHERE kind IN (?1, ?2, ?3, ?4, ?5)";
        self.query(query, kinds, |row| row.get(0).map(ClaimId::from_key))
    }

    /// It reads one column and not the entry, which may be long. The claim's own links vouch for that column.
    fn claim_at(&self, position: u64) -> Result<ClaimId> {
        let key =
            self.query("SELECT claim FROM entries WHERE position = ?1", [position], |row| row.get(0))?.pop().flatten();
        match key.map(ClaimId::from_key) {
            Some(id) if self.links_to(Topic::Claim(id))?.iter().any(|link| link.position == position) => Ok(id),
            _ => Err(self.damaged_at(position, "is missing, or has been altered")),
        }
    }

    /// The position and bytes of a claim's latest admission.
    pub(super) fn last_admission(&self, claim: ClaimId) -> Result<Option<(u64, Vec<u8>)>> {
        let link = self.links_to(Topic::Claim(claim))?.into_iter().rfind(|link| link.is(EntryKind::Admitted));
        link.map(|link| Ok((link.position, self.linked_row(&link)?.body))).transpose()
    }

    pub(super) fn ledger_entries(&self, topic: Topic<'_>, kind: EntryKind) -> Result<Vec<LedgerEntry>> {
        self.links_to(topic)?.iter().filter(|link| link.is(kind)).map(|link| self.linked_ledger_entry(link)).collect()
    }

    fn linked_claim_entry(&self, link: &Link) -> Result<ClaimEntry> {
        let row = self.linked_row(link)?;
        row.claim_entry().ok_or_else(|| self.unreadable(&row))
    }

    pub(super) fn linked_ledger_entry(&self, link: &Link) -> Result<LedgerEntry> {
        let row = self.linked_row(link)?;
        row.ledger_entry().ok_or_else(|| self.unreadable(&row))
    }
}
