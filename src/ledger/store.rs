//! One connection to the database, and its tables. `records` reads evidence and claims through it.
//!
//! A claim stays out of context because some entry exists, so a lost link must not pass for "there is none". Links are
//! therefore spread over buckets, each with a checksum of all that it should hold. A look-up reads one bucket and checks
//! it, which costs about a thousandth of reading the index.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf, absolute};
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, TransactionState};

use super::link::{BUCKET_BITS, Checked, Link, Lookup, Sums, Topic, bucket_of, mark};
use super::row::Row;
use super::tree::{Frontier, Hash, STORED_LEVEL};
use crate::base::canonical::{EvidenceId, SourceId, TextKey};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::record::{Evidence, Sealed};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"PRFP");
pub(crate) const FORMAT: u8 = 4;
/// What makes each format from the one before. A new ledger runs them all, so it equals a migrated one.
pub(super) const STEPS: [&str; FORMAT as usize] = [
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
    include_str!("format-4.sql"),
];
const PAGE_BYTES: u32 = 8 << 10;
/// `EXTRA` is `FULL` and a sync of the folder, without which a power cut can bring back the journal and undo a commit.
const SETTINGS: &str = "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON";
/// Most reading meets each page once, so a large cache would only cost the time to get its memory.
const SMALL_CACHE: &str = "PRAGMA cache_size = -8192";
/// A record with more links than this is kept once read, or a note that corrects N events would be parsed N times.
const WIDE: usize = 8;
/// How much a scan reads between releases of its lock.
const SCAN_BYTES: usize = 1 << 20;

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT position, leaves, created_at, profile, source, evidence, session, claim, body FROM entries ",
            $rest
        )
    };
}

/// One connection to the ledger's database. All SQL goes through it.
pub(crate) struct Store {
    connection: Connection,
    /// The file, or what messages call a database that has none.
    path: PathBuf,
    is_saved: bool,
    wait: Duration,
    /// The format of the file.
    pub(super) format: u8,
    /// Why a file of an earlier format could not be migrated.
    pub(super) unwritable: Option<Problem>,
    pub(super) checked: RefCell<Checked>,
    /// What has been looked up, while someone is [observing](Self::observing).
    pub(super) reads: RefCell<Option<Vec<Lookup>>>,
}

/// The ledger as of its last commit.
#[derive(PartialEq)]
pub(crate) struct Head {
    pub(super) ledger_id: [u8; 16],
    pub(crate) size: u64,
    pub(super) root: Hash,
}

impl Store {
    /// Opens a ledger of any released format, and changes nothing.
    pub(super) fn open(path: &Path, wait: Duration) -> Result<Self> {
        // Merely opening a database can roll back or checkpoint it, so another program's is told apart first by a
        // look that cannot. That look takes no lock and may fail mid-commit, which the real one then settles.
        let glance = Self::connect(path, "?immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        if let Err(problem) = glance.check_owner()
            && problem.code == Code::NotALedger
        {
            return Err(problem);
        }
        let store = Self::connect(path, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // rusqlite panics on a wait of more than `i32::MAX` milliseconds.
        store.sql(|db| db.busy_timeout(wait.min(Duration::from_hours(24))))?;
        store.check_owner()?;
        let format = store.stored_format()?;
        store.execute(SETTINGS)?;
        store.execute(SMALL_CACHE)?;
        // Our triggers are there to stop other programs. One that somebody added could swallow a write in silence.
        store.sql(|db| db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false))?;
        Ok(Self { is_saved: true, wait, format, ..store })
    }

    /// `None` for a database that is never saved.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.is_saved.then_some(&self.path)
    }

    pub(crate) fn is_migrated(&self) -> bool {
        self.format == FORMAT
    }

    pub(crate) fn is_writing(&self) -> bool {
        self.connection.transaction_state(None::<&str>) == Ok(TransactionState::Write)
    }

    /// A new connection to the same file. Closing the old one undoes whatever it had not committed.
    pub(super) fn reopened(self) -> Result<Self> {
        drop(self.connection);
        Self::open(&self.path, self.wait)
    }

    pub(super) fn stored_format(&self) -> Result<u8> {
        match self.pragma("user_version")? {
            ..=0 => Err(self.damaged("its format number is missing")),
            number => u8::try_from(number).ok().filter(|format| *format <= FORMAT).ok_or_else(|| {
                self.too_new(format_args!("has ledger format {number}, newer than this release's {FORMAT}"))
            }),
        }
    }

    /// An empty ledger that is never saved.
    pub(crate) fn in_memory() -> Result<Self> {
        Self::in_memory_as(FORMAT)
    }

    pub(super) fn in_memory_as(format: u8) -> Result<Self> {
        let store = Self::over(Connection::open_in_memory(), Path::new("(memory)"))?;
        store.create_tables(format).map(|()| store)
    }

    /// An empty ledger that is never saved, and moves to a temporary file when it outgrows a small cache.
    pub(crate) fn temporary() -> Result<Self> {
        let store = Self::temporary_database()?;
        store.create_tables(FORMAT).map(|()| store)
    }

    pub(super) fn temporary_database() -> Result<Self> {
        let store = Self::over(Connection::open(""), Path::new("(a temporary file)"))?;
        store.execute("PRAGMA journal_mode = OFF")?;
        store.execute(SMALL_CACHE).map(|()| store)
    }

    /// A connection to the same file that takes no lock. What it reads during a write may be torn.
    pub(super) fn unlocked(&self) -> Result<Self> {
        Self::connect(&self.path, "?immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    /// For work that comes back to the indexes in no order.
    pub(super) fn widen_cache(&self) -> Result<()> {
        self.execute("PRAGMA cache_size = -65536")
    }

    pub(super) fn connection_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }

    /// Makes an empty file into an empty ledger. The caller syncs it.
    pub(super) fn initialize(draft: &Path) -> Result<()> {
        let store = Self::connect(draft, "", OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        store.execute(&format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = {PAGE_BYTES};
             BEGIN; PRAGMA application_id = {APPLICATION_ID}"
        ))?;
        store.create_tables(FORMAT)?;
        store.execute("COMMIT")
    }

    /// Gives an empty database the tables of a format, with no entries.
    fn create_tables(&self, format: u8) -> Result<()> {
        STEPS[..format.into()].iter().try_for_each(|step| self.execute(step))?;
        self.change("INSERT INTO head VALUES (randomblob(16), 0, ?1)", [Frontier::default().root()])?;
        self.execute(&format!("PRAGMA user_version = {format}"))?;
        if format > 1 { self.save_sums(0) } else { Ok(()) }
    }

    /// Writes the content to an empty file, without the free pages and whatever text they hold. The caller syncs it.
    pub(super) fn rewrite_to(&self, draft: &Path) -> Result<()> {
        let target = uri(draft)?;
        self.connection.execute("VACUUM INTO ?1", [target]).map(drop).map_err(|error| match explain(draft, &error) {
            problem if problem.code == Code::Io => problem,
            _ => explain(&self.path, &error),
        })
    }

    /// Like [`Self::rewrite_to`], for a store that is in a transaction and has written nothing in it.
    pub(super) fn copy_to(&self, draft: &Path) -> Result<()> {
        Self::open(&self.path, self.wait)?.rewrite_to(draft)
    }

    /// For a copy, so that damage which it has inherited is told of the original.
    pub(super) fn copied_from(self, original: &Self) -> Self {
        Self { path: original.path.clone(), format: original.format, ..self }
    }

    fn connect(path: &Path, query: &str, access: OpenFlags) -> Result<Self> {
        let flags = access | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Self::over(Connection::open_with_flags(uri(path)? + query, flags), path)
    }

    fn over(connection: rusqlite::Result<Connection>, path: &Path) -> Result<Self> {
        let connection = connection.map_err(|error| explain(path, &error))?;
        connection.set_prepared_statement_cache_capacity(32);
        let (path, checked) = (path.into(), RefCell::default());
        Ok(Self {
            connection,
            path,
            is_saved: false,
            wait: Duration::ZERO,
            format: FORMAT,
            unwritable: None,
            checked,
            reads: RefCell::default(),
        })
    }

    fn check_owner(&self) -> Result<()> {
        if self.pragma("application_id")? == APPLICATION_ID { Ok(()) } else { Err(not_a_ledger(&self.path)) }
    }

    fn pragma(&self, name: &str) -> Result<i32> {
        self.sql(|db| db.pragma_query_value(None, name, |row| row.get(0)))
    }

    /// The head, once it is seen to end where the rows do.
    pub(crate) fn head(&self) -> Result<Head> {
        self.transaction(|| {
            let head = self.stored_head()?;
            let last = "SELECT position + length(leaves) / 32 FROM entries ORDER BY position DESC LIMIT 1";
            let end: u64 = self.query(last, [], |row| row.get(0))?.pop().unwrap_or(0);
            // An overlaid file keeps the head that it had when it was opened, and may have grown since.
            if end == head.size || end > head.size && self.format != FORMAT {
                Ok(head)
            } else {
                Err(self.damaged(format_args!("it should have {} entries, and they end at {end}", head.size)))
            }
        })
    }

    pub(super) fn stored_head(&self) -> Result<Head> {
        self.sql(|db| {
            db.prepare_cached("SELECT ledger_id, size, root FROM head")?
                .query_one([], |row| Ok(Head { ledger_id: row.get(0)?, size: row.get(1)?, root: row.get(2)? }))
        })
    }

    /// Runs `read` against one state of the ledger. Writers wait meanwhile, so it is for short work.
    pub(crate) fn snapshot<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return read(self);
        }
        self.transaction(|| self.load_sums().and_then(|()| read(self)))
    }

    /// Like [`Self::snapshot`], for work that follows no link and must run on a damaged ledger too.
    pub(super) fn transaction<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            self.connection.is_autocommit().then(|| self.sql(Connection::unchecked_transaction)).transpose()?;
        let found = read();
        // All that reading may write is a memo, which is not worth failing for.
        let _ = transaction.map(rusqlite::Transaction::commit);
        found
    }

    /// Runs `read`, and also returns all that it looked up, found or not. Only a new entry on one of those can change its answer.
    pub(crate) fn observing<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<(T, Vec<Lookup>)> {
        let outer = self.reads.replace(Some(Vec::new()));
        let (found, mut reads) = (read(), self.reads.replace(outer).unwrap_or_default());
        reads.sort_unstable();
        reads.dedup();
        self.note_reads(&reads);
        Ok((found?, reads))
    }

    /// Also for a cache that answers in the place of a look-up.
    pub(crate) fn note_reads(&self, subjects: &[Lookup]) {
        if let Some(reads) = &mut *self.reads.borrow_mut() {
            reads.extend(subjects);
        }
    }

    pub(super) fn query<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|db| db.prepare_cached(query)?.query_map(parameters, read)?.collect())
    }

    pub(super) fn count(&self, table: &str) -> Result<u64> {
        self.sql(|db| db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)))
    }

    /// Runs a statement that must change exactly one row.
    pub(super) fn change(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.change_by(|db| db.prepare_cached(statement)?.execute(parameters))
    }

    pub(super) fn change_by(&self, run: impl FnOnce(&Connection) -> rusqlite::Result<usize>) -> Result<()> {
        match self.sql(run)? {
            1 => Ok(()),
            _ => Err(self.damaged("a write to it had no effect")),
        }
    }

    pub(super) fn execute(&self, statements: &str) -> Result<()> {
        self.sql(|db| db.execute_batch(statements))
    }

    pub(super) fn sql<'a, T>(&'a self, run: impl FnOnce(&'a Connection) -> rusqlite::Result<T>) -> Result<T> {
        run(&self.connection).map_err(|error| explain(&self.path, &error))
    }

    pub(crate) fn damaged(&self, how: impl Display) -> Problem {
        damaged(&self.path, how)
    }

    pub(super) fn damaged_at(&self, position: u64, fault: &str) -> Problem {
        Problem { entry: Some(position), ..self.damaged(format_args!("entry {position} {fault}")) }
    }

    pub(crate) fn too_new(&self, how: impl Display) -> Problem {
        Problem::new(Code::LedgerTooNew, format!("the ledger {} {how}; upgrade proofpress", self.path.display()))
    }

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
                    SCAN_BYTES,
                ),
                Some(session) => store.rows(
                    select!("WHERE position >= ?1 AND position < ?2 AND session = ?3 ORDER BY position"),
                    (start, end, session.key()),
                    SCAN_BYTES,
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

    /// Makes ready for look-ups in the transaction that has just begun.
    pub(super) fn load_sums(&self) -> Result<()> {
        let size = self.head()?.size;
        if self.checked.borrow().size != size {
            let sums = self.stored_sums(size)?.ok_or_else(|| self.damaged("the checksums of its links are lost"))?;
            self.checked.replace(Checked { size, sums, ..Checked::default() });
        }
        Ok(())
    }

    /// `None` unless the sums are whole, and those of a ledger of this size.
    pub(super) fn stored_sums(&self, size: u64) -> Result<Option<Sums>> {
        let rows: Vec<(u64, Vec<u8>)> = self.query("SELECT size, sums FROM link_sums", [], |row| row.try_into())?;
        Ok(match rows.as_slice() {
            [(stored_size, sums)] if *stored_size == size => Sums::from_bytes(sums),
            _ => None,
        })
    }

    pub(super) fn save_sums(&self, size: u64) -> Result<()> {
        let mut checked = self.checked.borrow_mut();
        checked.size = size;
        let sums = checked.sums.0.map(u64::to_be_bytes);
        self.change("REPLACE INTO link_sums (rowid, size, sums) VALUES (1, ?1, ?2)", (size, sums.as_flattened()))
    }

    pub(super) fn insert_links(&self, links: &[Link]) -> Result<()> {
        let mut checked = self.checked.borrow_mut();
        checked.long_sequels.clear();
        for link @ Link { topic, position, kind, mark } in links {
            self.change("INSERT INTO links VALUES (?1, ?2, ?3, ?4)", (topic, position, kind, mark))?;
            checked.sums.add(link);
            checked.buckets.remove(&bucket_of(*topic));
        }
        Ok(())
    }

    pub(super) fn delete_links(&self, links: &[Link]) -> Result<()> {
        let mut checked = self.checked.borrow_mut();
        checked.long_sequels.clear();
        for link @ Link { topic, position, .. } in links {
            self.change("DELETE FROM links WHERE topic = ?1 AND position = ?2", (topic, position))?;
            checked.sums.subtract(link);
            checked.buckets.remove(&bucket_of(*topic));
            checked.wide_records.remove(position);
        }
        Ok(())
    }

    pub(super) fn has_link(&self, Link { topic, position, kind, mark }: &Link) -> Result<bool> {
        let query = "SELECT 1 FROM links WHERE topic = ?1 AND position = ?2 AND kind = ?3 AND mark = ?4";
        self.sql(|db| db.prepare_cached(query)?.exists((topic, position, kind, mark)))
    }

    /// Every link to a topic, oldest first.
    pub(super) fn links_to(&self, topic: Topic<'_>) -> Result<Vec<Link>> {
        let key = topic.key();
        self.note_reads(&[Lookup(key)]);
        // Outside a snapshot, a bucket that was checked is still true of the state that the last one saw.
        let checked = self.checked.borrow().buckets.get(&bucket_of(key)).cloned();
        let bucket = checked.map_or_else(|| self.snapshot(|store| store.bucket_around(key)), Ok)?;
        let from = bucket.partition_point(|link| link.topic < key);
        Ok(bucket[from..].iter().take_while(|link| link.topic == key).copied().collect())
    }

    fn bucket_around(&self, key: i64) -> Result<Arc<[Link]>> {
        let (number, mut checked) = (bucket_of(key), self.checked.borrow_mut());
        let within = (u64::MAX >> BUCKET_BITS).cast_signed();
        let mut links = self.query(
            "SELECT topic, position, kind, mark FROM links WHERE topic BETWEEN ?1 AND ?2",
            (key & !within, key | within),
            Link::read,
        )?;
        if links.iter().map(Link::checksum).fold(0, u64::wrapping_add) != checked.sums.0[number] {
            return Err(self.damaged("its index of links has lost an entry, or holds one that was never written"));
        }
        links.sort_unstable_by_key(|link| (link.topic, link.position));
        Ok(Arc::clone(checked.buckets.entry(number).or_insert(links.into())))
    }

    /// The row that a link was made for. The caller checks that the row hashes to its leaves.
    pub(super) fn linked_row(&self, link: &Link) -> Result<Row> {
        let row = self.row_at(link.position)?.filter(|row| mark(&row.leaves) == link.mark);
        row.ok_or_else(|| self.damaged_at(link.position, "is missing, or has been moved"))
    }

    pub(super) fn linked_evidence(&self, link: &Link) -> Result<Evidence> {
        if let Some(evidence) = self.checked.borrow().wide_records.get(&link.position) {
            return Ok(evidence.clone());
        }
        let evidence = self.evidence_in(&self.linked_row(link)?)?;
        if evidence.sealed.links.len() > WIDE {
            self.checked.borrow_mut().wide_records.insert(link.position, evidence.clone());
        }
        Ok(evidence)
    }

    pub(crate) fn recall(&self, memo: Memo) -> Result<Option<String>> {
        Ok(self.query("SELECT value FROM memos WHERE name = ?1", [memo.name()], |row| row.get(0))?.pop())
    }

    /// Forgets a memo, unless it has been given another value since.
    pub(crate) fn forget(&self, memo: Memo, value: &str) -> Result<()> {
        self.sql(|db| db.execute("DELETE FROM memos WHERE name = ?1 AND value = ?2", (memo.name(), value))).map(drop)
    }

    pub(crate) fn remember(&self, memo: Memo, value: &str) -> Result<()> {
        self.change("REPLACE INTO memos VALUES (?1, ?2)", (memo.name(), value))
    }
}

/// A URI of our own making, so that a file named `:memory:` or `file:x` is just a file.
fn uri(path: &Path) -> Result<String> {
    let full = absolute(path).map_err(|error| Problem::io("open", path, &error))?;
    Ok(format!("file:{}", percent_encode(full.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)))
}

fn damaged(path: &Path, how: impl Display) -> Problem {
    let message = format!("the ledger {} is damaged: {how}; restore it from a backup", path.display());
    Problem::new(Code::LedgerDamaged, message)
}

fn not_a_ledger(path: &Path) -> Problem {
    let message =
        "is not a Proofpress ledger, and was left as it is; name another file, or restore this one from a backup";
    Problem::new(Code::NotALedger, format!("{} {message}", path.display()))
}

fn explain(path: &Path, error: &rusqlite::Error) -> Problem {
    let unusable = |why: &str| Problem::new(Code::Io, format!("cannot use the ledger {}: {why}", path.display()));
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Problem::new(
            Code::LedgerLocked,
            format!("the ledger {} is still locked by another process", path.display()),
        )
        .hint(Hint::Wait),
        Some(ErrorCode::NotADatabase) => not_a_ledger(path),
        Some(ErrorCode::DiskFull) => unusable("the disk is full; free some space and try again"),
        Some(ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => unusable("it or its folder is read-only"),
        Some(ErrorCode::CannotOpen) => {
            unusable("it or its journal cannot be opened; check that it is a file, and its permissions")
        }
        Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => unusable(&error.to_string()),
        _ => damaged(path, error),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Memo {
    /// There has been a `ledger.key` beside the ledger.
    SigningKey,
    /// Erased text may still lie in unused parts of the file.
    UnfinishedErasure,
    /// The Git remote that is this ledger's own.
    Remote,
    /// The remote that a ledger of format 2 last synced with, which may have been a mirror.
    EarlierRemote,
    /// The last pin that chose between branches of the team's chain.
    Branch,
    /// An outline of the team's chain.
    Chain,
    /// How far it has imported the Git ref of evidence.
    GitImport,
    /// How far it has been exported to that ref.
    GitExport,
    /// How far it has taken what is on the team's ref.
    Received,
    /// How far that ref has been given what this ledger could share.
    Sent,
    /// A commit with erased text, which the remote would not let a forced push remove.
    Unscrubbed,
}

impl Memo {
    fn name(self) -> &'static str {
        match self {
            Self::SigningKey => "signing_key",
            Self::UnfinishedErasure => "unfinished_erasure",
            Self::Remote => "own_remote",
            Self::EarlierRemote => "remote",
            Self::Chain => "chain",
            Self::Branch => "branch",
            Self::GitImport => "git_import",
            Self::GitExport => "git_export",
            Self::Received => "received",
            Self::Sent => "sync",
            Self::Unscrubbed => "unscrubbed",
        }
    }
}
