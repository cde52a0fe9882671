//! A row of `entries`, and what it holds once it has been checked against its leaves and columns.

use serde_json::Value;

use super::link::Link;
use super::tree::{Hash, leaf_hash};
use crate::base::canonical::{ClaimId, Digest, EntryId, EvidenceId, Leaf, SourceId, compact};
use crate::record::{Blank, ClaimEntry, Evidence, LedgerEntry, PROFILE_VERSION, Sealed, SourceRecord};

/// A row of `entries`, as stored and not yet trusted.
pub(super) struct Row {
    pub(super) position: u64,
    pub(super) leaves: Vec<u8>,
    pub(super) created_at: String,
    pub(super) columns: Columns,
    pub(super) body: Vec<u8>,
}

/// The columns that follow from a row's body.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Columns {
    pub(super) profile: Option<i64>,
    pub(super) source: Option<i64>,
    pub(super) evidence: Option<i64>,
    pub(super) session: Option<i64>,
    pub(super) claim: Option<i64>,
}

impl Columns {
    pub(super) fn of(record: &Sealed) -> Self {
        Self {
            profile: Some(PROFILE_VERSION),
            source: Some(record.id.key()),
            evidence: Some(record.evidence_id.key()),
            session: Some(record.session.key()),
            claim: None,
        }
    }

    pub(super) fn of_claim(claim: ClaimId) -> Self {
        Self { claim: Some(claim.key()), ..Self::default() }
    }
}

impl Row {
    pub(super) fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let bytes = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_bytes()?);
        Ok(Self {
            position: row.get(0)?,
            leaves: bytes(1)?.into(),
            created_at: String::from_utf8_lossy(bytes(2)?).into(),
            columns: Columns {
                profile: row.get(3)?,
                source: row.get(4)?,
                evidence: row.get(5)?,
                session: row.get(6)?,
                claim: row.get(7)?,
            },
            body: bytes(8)?.into(),
        })
    }

    /// Where the next row starts.
    pub(super) fn end(&self) -> u64 {
        self.position + (self.leaves.len() / size_of::<Hash>()) as u64
    }

    /// Told by its two leaves, since a row that lost one would leave a gap.
    pub(super) fn is_evidence(&self) -> bool {
        self.end() == self.position + 2
    }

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
    pub(super) fn is_too_new(&self) -> bool {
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

    pub(super) fn is_erased(&self) -> bool {
        self.body.starts_with(br#"{"erased":"#)
    }

    pub(super) fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.leaves.as_chunks().0.iter().copied().map(Leaf)
    }

    /// The lines of an erased row, or `None` unless they are just what erasing writes.
    pub(super) fn blanks(&self) -> Option<Vec<Blank>> {
        let lines = self.body.split(|byte| *byte == b'\n');
        let blanks: Vec<Blank> = lines.map(|line| serde_json::from_slice(line).ok()).collect::<Option<_>>()?;
        let is_in_order = blanks.iter().all(|blank| blank.erased)
            && blanks.iter().map(|blank| blank.leaf).eq(self.leaves())
            && Some(&self.columns) == columns_of(&blanks).as_ref()
            && self.created_at.is_empty()
            && body_of(&blanks).as_bytes() == self.body;
        is_in_order.then_some(blanks)
    }
}

/// An erased record can still be found by its ids, to say that it was erased.
fn columns_of(blanks: &[Blank]) -> Option<Columns> {
    let [source, receipt] = blanks else { return Some(Columns::default()) };
    Some(Columns {
        source: Some(source.subject_ref.parse::<SourceId>().ok()?.key()),
        evidence: Some(receipt.subject_ref.parse::<EvidenceId>().ok()?.key()),
        ..Columns::default()
    })
}

pub(super) fn body_of(blanks: &[Blank]) -> String {
    blanks.iter().map(compact).collect::<Vec<_>>().join("\n")
}
