//! Recomputes every id, digest, leaf, node and index column, a page at a time.

use std::collections::BTreeSet;
use std::thread;

use rayon::prelude::*;
use serde::Serialize;

use super::rows::Row;
use super::store::Head;
use super::tree::Frontier;
use super::{Ledger, Store};
use crate::canonical::SourceId;
use crate::{Code, Problem, Result};

/// A ledger in which everything was found as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// How many entries it has.
    pub entries: u64,
    /// The root of their Merkle tree, in hex.
    pub root: String,
}

/// How many rows each table has.
#[derive(Default, PartialEq, Eq)]
struct Census {
    entries: u64,
    links: u64,
    nodes: u64,
}

impl Ledger {
    /// Checks the whole ledger against itself, and names the first bad entry. A consistent rewrite, or a return to an
    /// older copy, shows only to [`Self::verify_against`].
    pub fn verify(&self) -> Result<Verified> {
        Ok(self.verified()?.1.into())
    }

    pub(super) fn verified(&self) -> Result<(Store, Head)> {
        let (store, second) = (self.open_existing()?, self.open_existing()?);
        let (head, structure) = thread::scope(|scope| {
            let structure = scope.spawn(move || second.verify_structure());
            (store.verify_entries(), structure.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        let head = head?;
        structure.map(|()| (store, head))
    }
}

impl From<Head> for Verified {
    fn from(head: Head) -> Self {
        Self { entries: head.size, root: hex::encode(head.root) }
    }
}

impl Store {
    fn verify_entries(&self) -> Result<Head> {
        // A scan reads each page once, so a large cache would only cost memory.
        self.execute("PRAGMA cache_size = -8192")?;
        let (head, stored) = self.snapshot(|store| Ok((store.head()?, store.census()?)))?;
        let (mut tree, mut nodes, mut found) = (Frontier::default(), Vec::new(), Census::default());
        for rows in Self::pages(self, 0..head.size, None) {
            let rows = rows?;
            let checked: Vec<_> = rows.par_iter().map(check_row).collect();
            self.snapshot(|store| {
                for (row, links) in rows.iter().zip(checked) {
                    if row.position != tree.size() {
                        return Err(bad_entry(tree.size(), "is missing"));
                    }
                    for target in links.map_err(|fault| bad_entry(row.position, fault))? {
                        if !store.has_link(target, row.position)? {
                            return Err(bad_entry(row.position, "is missing from the index of links"));
                        }
                        found.links += 1;
                    }
                    row.leaves.as_chunks().0.iter().for_each(|leaf| tree.push(*leaf, &mut nodes));
                    found.entries += 1;
                }
                for node in nodes.drain(..) {
                    if store.node(node.level, node.number)? != Some(node.hash) {
                        let fault = format!(
                            "or one of the {} after it differs from the stored tree",
                            (1_u64 << node.level) - 1
                        );
                        return Err(bad_entry(node.number << node.level, &fault));
                    }
                    found.nodes += 1;
                }
                Ok(())
            })?;
        }
        if tree.size() < head.size {
            Err(bad_entry(tree.size(), "is missing"))
        } else if tree.size() > head.size || found.entries != stored.entries {
            Err(bad_entry(head.size, "lies beyond the ledger's recorded size"))
        } else if tree.root() != head.root {
            Err(failed("its entries do not lead to its stored root"))
        } else if found != stored {
            Err(failed("it holds links or tree nodes that no entry accounts for"))
        } else {
            Ok(head)
        }
    }

    /// SQLite's own check, which sets each index against the rows, and that no table, index or trigger is gone.
    fn verify_structure(&self) -> Result<()> {
        let verdict: String = self.sql(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict != "ok" {
            return Err(failed(&format!("SQLite reports: {verdict}")));
        }
        match Self::in_memory()?.object_names()?.difference(&self.object_names()?).next() {
            Some(name) => Err(failed(&format!("`{name}` has been dropped from its schema"))),
            None => Ok(()),
        }
    }

    fn object_names(&self) -> Result<BTreeSet<String>> {
        self.sql(|db| db.prepare("SELECT name FROM sqlite_schema")?.query_map([], |row| row.get(0))?.collect())
    }

    fn census(&self) -> Result<Census> {
        let count = |table| self.sql(|db| db.query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)));
        Ok(Census { entries: count("entries")?, links: count("links")?, nodes: count("nodes")? })
    }

    fn has_link(&self, target: SourceId, position: u64) -> Result<bool> {
        self.sql(|db| {
            db.prepare_cached("SELECT 1 FROM links WHERE target = ?1 AND position = ?2")?
                .exists((target.key(), position))
        })
    }
}

/// The links that a row must be indexed under, or what is wrong with it.
fn check_row(row: &Row) -> Result<Box<[SourceId]>, &'static str> {
    const ALTERED: &str = "does not hash to the ids and digests that are stored with it";
    if !row.is_evidence() {
        return row.claim_entry().map(|_| Box::default()).ok_or(ALTERED);
    }
    let record = row.evidence().ok_or(ALTERED)?.sealed;
    if row.has_leaves_of(&record.entries(&row.created_at)) {
        Ok(record.links)
    } else {
        Err("does not hash to its leaf")
    }
}

fn failed(why: &str) -> Problem {
    Problem::new(Code::VerificationFailed, format!("the ledger does not verify: {why}; restore it from a backup"))
}

fn bad_entry(index: u64, fault: &str) -> Problem {
    Problem { entry: Some(index), ..failed(&format!("entry {index} {fault}")) }
}
