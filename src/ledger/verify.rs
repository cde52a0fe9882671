//! Recomputes every id, digest, leaf, node and index column, a page at a time, while SQLite checks the file.
//!
//! `PRAGMA integrity_check` is one statement, and would hold a read lock for as long as it runs. So it reads the file
//! with no lock at all, which is sound if nothing was committed meanwhile. If something was, it is run again on a copy.

use std::collections::{BTreeMap, HashMap};
use std::thread;

use rayon::prelude::*;
use serde::Serialize;

use super::copy::temporary_copy;
use super::link::{Link, Sums};
use super::row::Row;
use super::store::{Head, Store};
use super::tree::Frontier;
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::excerpt;
use crate::record::{EntryKind, LedgerEntry};

/// A ledger in which everything was found as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// How many entries it has.
    pub entries: u64,
    /// The root of their Merkle tree, in hex.
    pub root: String,
    /// How many of the entries have been erased.
    pub erased: u64,
}

/// What a reading of every row met.
pub(super) struct Census {
    nodes: u64,
    erased: u64,
}

/// An erasure changes rows under a scan, so a failure stands only if the ledger stood still, or it comes again.
pub(super) fn verify_steadily(store: &Store) -> Result<(Head, u64)> {
    let size = store.stored_head()?.size;
    verify_entries(store)
        .or_else(|problem| if store.stored_head()?.size == size { Err(problem) } else { verify_entries(store) })
}

/// The head that was verified, and how many entries are erased.
fn verify_entries(store: &Store) -> Result<(Head, u64)> {
    let (head, rows, nodes, links) = store.transaction(|| {
        let head = store.stored_head()?;
        // Nothing reads the links of an earlier format: the migration makes them anew.
        let links = if store.format > 1 { Some((store.count("links")?, store.stored_sums(head.size)?)) } else { None };
        Ok((head, store.count("entries")?, store.count("nodes")?, links))
    })?;
    let (mut link_count, mut sums) = (0, Sums::default());
    let found = audit(store, &head, rows, |expected| {
        for link in expected.iter().filter(|_| links.is_some()) {
            if !store.has_link(link)? {
                return Err(bad_entry(link.position, "is missing from the index of links"));
            }
            link_count += 1;
            sums.add(link);
        }
        Ok(())
    })?;
    if found.nodes != nodes || links.is_some_and(|stored| stored != (link_count, Some(sums))) {
        return Err(failed("it holds links, checksums or tree nodes that no entry accounts for"));
    }
    Ok((head, found.erased))
}

/// Checks that the rows, of which there should be `row_count`, are just those that lead to the head. It hands the
/// links that each row calls for to `visit`.
pub(super) fn audit(
    store: &Store,
    head: &Head,
    row_count: u64,
    mut visit: impl FnMut(&[Link]) -> Result<()>,
) -> Result<Census> {
    let (mut tree, mut nodes, mut rows_found, mut nodes_found) = (Frontier::default(), Vec::new(), 0, 0);
    let (mut unaccounted, mut erased) = (HashMap::new(), 0);
    let mut pages = Store::pages(store, 0..head.size, None);
    let mut next_page = pages.next();
    while let Some(rows) = next_page.take() {
        let rows = rows.map_err(|problem| problem.entry.map_or(problem, |gap| bad_entry(gap, "is missing")))?;
        let mut checked = Vec::new();
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| checked = rows.par_iter().map(Row::links).collect());
            next_page = pages.next();
        });
        store.transaction(|| {
            for (row, links) in rows.iter().zip(checked) {
                let links = links.ok_or_else(|| match store.unreadable(row) {
                    too_new if too_new.code == Code::LedgerTooNew => too_new,
                    _ => {
                        bad_entry(row.position, "does not hash to the ids, digests and leaves that are stored with it")
                    }
                });
                let links = links?;
                visit(&links)?;
                if row.is_erased() {
                    unaccounted.extend(row.leaves().map(|leaf| (leaf, row.position)));
                    erased += row.end() - row.position;
                } else if links.first().is_some_and(|link| link.is(EntryKind::Erased)) {
                    let entry = row.ledger_entry();
                    let mut leaves = entry.iter().filter_map(LedgerEntry::erasure).flat_map(|erasure| &erasure.leaves);
                    if !leaves.all(|leaf| unaccounted.remove(leaf).is_some()) {
                        return Err(bad_entry(row.position, "erases an entry that has not been blanked"));
                    }
                }
                row.leaves.as_chunks().0.iter().for_each(|leaf| tree.push(*leaf, &mut nodes));
                rows_found += 1;
            }
            for node in nodes.drain(..) {
                if store.node(node.level, node.number)? != Some(node.hash) {
                    let others = (1_u64 << node.level) - 1;
                    let fault = format!("or one of the {others} after it differs from the stored tree");
                    return Err(bad_entry(node.number << node.level, &fault));
                }
                nodes_found += 1;
            }
            Ok(())
        })?;
    }
    if tree.size() != head.size || rows_found != row_count {
        Err(bad_entry(head.size, "lies beyond the ledger's recorded size"))
    } else if tree.root() != head.root {
        Err(failed("its entries do not lead to its stored root"))
    } else if let Some(first) = unaccounted.into_values().min() {
        Err(bad_entry(first, "was blanked, and no erasure accounts for it"))
    } else {
        Ok(Census { nodes: nodes_found, erased })
    }
}

pub(super) fn failed(why: &str) -> Problem {
    Problem::new(Code::VerificationFailed, format!("the ledger does not verify: {why}; restore it from a backup"))
}

fn bad_entry(index: u64, fault: &str) -> Problem {
    Problem { entry: Some(index), ..failed(&format!("entry {index} {fault}")) }
}

/// Checks the file's structure on another thread while `work` runs. A failure of `work` comes first.
pub(super) fn verify_structure_beside<T>(store: &Store, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (version, unlocked) = (data_version(store)?, store.unlocked()?);
    let (done, glance) = thread::scope(|scope| {
        let glance = scope.spawn(move || verify_pages(&unlocked));
        (work(), glance.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let done = done?;
    // Another program may have given the file a write-ahead log, which a reading with no lock leaves out.
    let has_log = store.sql(|db| db.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0)))? == "wal";
    let passed = if data_version(store)? == version && !has_log {
        glance.is_ok()
    } else {
        temporary_copy(store).and_then(|copy| verify_pages(&copy)).is_ok()
    };
    // A write that was undone, or a lack of room for the copy, must not pass for damage.
    if !passed {
        verify_pages(store)?;
    }
    verify_schema(store).map(|()| done)
}

/// A number that changes whenever another connection commits.
fn data_version(store: &Store) -> Result<i64> {
    store.sql(|db| db.pragma_query_value(None, "data_version", |row| row.get(0)))
}

/// Sets each index against the rows, and accounts for every page.
fn verify_pages(store: &Store) -> Result<()> {
    store.widen_cache()?;
    let verdict: String = store.sql(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
    if verdict == "ok" { Ok(()) } else { Err(failed(&format!("SQLite reports: {verdict}"))) }
}

fn verify_schema(store: &Store) -> Result<()> {
    let (format, mut found) = store.transaction(|| Ok((store.stored_format()?, schema(store)?)))?;
    for (object, definition) in schema(&Store::in_memory_as(format)?)? {
        if found.remove(&object) != Some(definition) {
            return Err(failed(&format!("the {} `{}` has been dropped or altered", object.0, object.1)));
        }
    }
    // A further index changes no answer.
    match found.into_keys().find(|(kind, _)| kind != "index") {
        Some((kind, name)) => Err(failed(&format!("the {kind} `{}` is no part of its format", excerpt(&name)))),
        None => Ok(()),
    }
}

/// The definition of each object by its type and name, without the statistics that `ANALYZE` leaves.
fn schema(store: &Store) -> Result<BTreeMap<(String, String), Option<String>>> {
    let query = "SELECT type, name, sql FROM sqlite_schema WHERE NOT (type = 'table' AND name GLOB 'sqlite_stat?')";
    Ok(store.query(query, [], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tempfile::TempDir;

    use super::{verify_pages, verify_structure_beside};
    use crate::base::canonical::ClaimId;
    use crate::claims::Proposal;
    use crate::evidence::import::Import;
    use crate::ledger::{Access, Ledger};
    use crate::record::ReviewDecision;

    /// A ledger that waits for no lock, with a claim to review.
    fn impatient(folder: &TempDir) -> (Ledger, ClaimId) {
        let ledger = Ledger::at(folder.path().join("ledger.db")).with_wait(Duration::ZERO);
        let evidence = Import::new().run(&ledger, ["fixtures/kiln.trace.json"]).unwrap().evidence;
        let claim = ledger.propose(Proposal::new("Cool slowly", "It holds.", "kiln", [evidence[0]])).unwrap().claim.id;
        (ledger, claim)
    }

    fn review(ledger: &Ledger, claim: ClaimId) {
        ledger.review(claim, ReviewDecision::Reject, "human:lead", Some("Too early")).unwrap();
    }

    #[test]
    fn the_check_of_the_pages_needs_no_lock() {
        let folder = TempDir::new().unwrap();
        let (ledger, _) = impatient(&folder);
        let (store, writer) = (ledger.open(Access::Read).unwrap(), ledger.open(Access::Read).unwrap());
        writer.execute("BEGIN EXCLUSIVE").unwrap();
        assert!(verify_pages(&store).is_err());
        verify_pages(&store.unlocked().unwrap()).unwrap();
    }

    #[test]
    fn a_review_gets_through_during_the_check_and_hides_no_damage() {
        for is_damaged in [false, true] {
            let folder = TempDir::new().unwrap();
            let (ledger, claim) = impatient(&folder);
            let store = ledger.open(Access::Read).unwrap();
            let outcome = verify_structure_beside(&store, || {
                review(&ledger, claim);
                // The index loses its definition, and its page is left with no owner.
                let lose_a_page = "CREATE INDEX spare ON head (size); PRAGMA writable_schema = ON;
                                   DELETE FROM sqlite_schema WHERE name = 'spare'";
                if is_damaged { ledger.open(Access::Read)?.execute(lose_a_page) } else { Ok(()) }
            });
            assert_eq!(outcome.err().map(|problem| problem.message.contains("never used")), is_damaged.then_some(true));
        }
    }
}
