//! Reads rows and tree nodes.

use std::borrow::Borrow;
use std::ops::Range;

use rusqlite::{OptionalExtension, Params};

use super::checked::Lookup;
use super::store::Store;
use super::tree::{Frontier, Hash, STORED_LEVEL};
use crate::base::canonical::{ClaimId, EvidenceId, SourceId, TextKey};
use crate::base::problem::Result;
use crate::record::{PROFILE_VERSION, Sealed};

/// How much a scan reads between releases of its lock.
const PAGE_BYTES: usize = 1 << 20;

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT position, leaves, created_at, profile, source, evidence, session, claim, body FROM entries ",
            $rest
        )
    };
}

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
    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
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
}

impl Store {
    pub(super) fn row_at(&self, position: u64) -> Result<Option<Row>> {
        Ok(self.query(select!("WHERE position = ?1"), [position], Row::read)?.pop())
    }

    pub(super) fn rows_of_source(&self, id: SourceId, most: usize) -> Result<Vec<Row>> {
        let limit = i64::try_from(most).unwrap_or(i64::MAX);
        self.query(select!("WHERE source = ?1 ORDER BY position LIMIT ?2"), [id.key(), limit], Row::read)
    }

    pub(super) fn row_of_evidence(&self, id: EvidenceId) -> Result<Option<Row>> {
        self.note_reads(&[Lookup(id.key())]);
        self.sql(|db| db.prepare_cached(select!("WHERE evidence = ?1"))?.query_row([id.key()], Row::read).optional())
    }

    /// Which of a session's records are stored, byte for byte, at the same place in that session's order. When a
    /// session comes again that is nearly all of them, and one scan is far cheaper than a look-up for each.
    pub(crate) fn stored_in_step(&self, records: &[Sealed]) -> Result<Vec<bool>> {
        let Some(first) = records.first() else { return Ok(Vec::new()) };
        self.sql(|db| {
            let mut query = db.prepare_cached("SELECT body FROM entries WHERE session = ?1 ORDER BY position")?;
            let (mut rows, mut same) = (query.query([first.session.key()])?, Vec::new());
            for record in records {
                let Some(row) = rows.next()? else { break };
                same.push(*row.get_ref(0)?.as_bytes()? == *record.json);
            }
            Ok(same)
        })
    }

    /// Whether any row has the source id or the evidence id of one of these records. It reads only the indexes.
    pub(crate) fn knows_any(&self, records: &[Sealed]) -> Result<bool> {
        self.sql(|db| {
            let mut query = db.prepare_cached(
                "SELECT 1 FROM entries WHERE source = ?1 UNION ALL SELECT 1 FROM entries WHERE evidence = ?2",
            )?;
            for record in records {
                if query.exists((record.id.key(), record.evidence_id.key()))? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// The `project_key` that a session was given, if any of its records has one.
    pub(super) fn project_key_of(&self, session: &str) -> Result<Option<String>> {
        self.sql(|db| {
            let mut query = db.prepare_cached(select!(r#"WHERE session = ?1 AND instr(body, '"project_key":"')"#))?;
            let records = query.query_map([TextKey::of(session).key()], Row::read)?;
            let key_in = |row: Row| {
                let record = row.record().filter(|record| record.trace_id == session)?;
                record.attributes.project_key.filter(|key| !key.is_empty())
            };
            records.map(|row| row.map(key_in)).find_map(Result::transpose).transpose()
        })
    }

    /// The rows in a range of positions, a page at a time. The ledger only grows, so a range that ends at a size it
    /// once had is a snapshot, and no lock is held while the caller works.
    pub(super) fn pages(
        store: impl Borrow<Self>,
        mut range: Range<u64>,
        session: Option<TextKey>,
    ) -> impl Iterator<Item = Result<Vec<Row>>> {
        std::iter::from_fn(move || {
            let store = store.borrow();
            let Range { start, end } = std::mem::take(&mut range);
            if start >= end {
                return None;
            }
            let page = match session {
                None => store.rows(
                    select!("WHERE position >= ?1 AND position < ?2 ORDER BY position"),
                    (start, end),
                    PAGE_BYTES,
                ),
                Some(session) => store.rows(
                    select!("WHERE position >= ?1 AND position < ?2 AND session = ?3 ORDER BY position"),
                    (start, end, session.key()),
                    PAGE_BYTES,
                ),
            };
            let mut rows = match page {
                Ok(rows) => rows,
                Err(problem) => return Some(Err(problem)),
            };
            if session.is_none() {
                // The page ends before a gap, so that all the rows up to it are still delivered.
                let mut next = start;
                let unbroken =
                    rows.iter().take_while(|row| std::mem::replace(&mut next, row.end()) == row.position).count();
                rows.truncate(unbroken);
                if rows.is_empty() {
                    return Some(Err(store.damaged_at(start, "is missing")));
                }
            }
            range = rows.last()?.end().max(start + 1)..end;
            Some(Ok(rows))
        })
    }

    fn rows(&self, query: &str, parameters: impl Params, mut budget: usize) -> Result<Vec<Row>> {
        self.sql(|db| {
            let mut rows = Vec::new();
            for row in db.prepare_cached(query)?.query_map(parameters, Row::read)? {
                let row = row?;
                budget = budget.saturating_sub(row.body.len());
                rows.push(row);
                if budget == 0 {
                    break;
                }
            }
            Ok(rows)
        })
    }

    pub(super) fn node(&self, level: u32, number: u64) -> Result<Option<Hash>> {
        self.sql(|db| {
            let mut query = db.prepare_cached("SELECT hash FROM nodes WHERE level = ?1 AND number = ?2")?;
            query.query_row((level, number), |row| row.get(0)).optional()
        })
    }

    /// The tree over a range of leaves that RFC 6962 would split off, from its stored nodes and at most 255 leaves.
    pub(super) fn subtree(&self, leaves: Range<u64>) -> Result<Frontier> {
        let incomplete = || self.damaged("part of its Merkle tree is missing");
        let count = leaves.end - leaves.start;
        let mut tree = Frontier::default();
        for level in (STORED_LEVEL..u64::BITS).rev().filter(|level| count >> level & 1 == 1) {
            tree.push_peak(level, self.node(level, (leaves.start + tree.size()) >> level)?.ok_or_else(incomplete)?);
        }
        let rest = leaves.start + tree.size()..leaves.end;
        // A row that starts one before the range may hold the range's first leaf.
        let rows: Vec<(u64, Vec<u8>)> = self.sql(|db| {
            db.prepare_cached(
                "SELECT position, leaves FROM entries WHERE position >= ?1 - 1 AND position < ?2 ORDER BY position",
            )?
            .query_map((rest.start, rest.end), |row| row.try_into())?
            .collect()
        })?;
        for (position, hashes) in rows {
            for (leaf, _) in hashes.as_chunks().0.iter().zip(position..).filter(|(_, index)| rest.contains(index)) {
                tree.push(*leaf, &mut Vec::new());
            }
        }
        if tree.size() == count { Ok(tree) } else { Err(incomplete()) }
    }
}
