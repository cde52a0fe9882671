//! Recomputes every id, digest, leaf, node and index column, a page at a time.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::Serialize;

use super::link::{Link, Sums};
use super::rows::Row;
use super::store::{Head, Store};
use super::tree::Frontier;
use crate::base::problem::{Code, Problem, Result};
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
