//! The index that answers "what bears on this?", and can tell when its answer is incomplete.
//!
//! A claim stays out of context because some entry exists, so a lost link must not pass for "there is none". Links are
//! therefore spread over buckets, each with a checksum of all that it should hold. A look-up reads one bucket and checks
//! it, which costs about a thousandth of reading the index.

use std::sync::Arc;

use super::checked::{Checked, Lookup};
use super::link::{BUCKET_BITS, Link, Sums, Topic, bucket_of, mark};
use super::rows::Row;
use super::store::Store;
use crate::base::problem::Result;
use crate::record::Evidence;

/// A record with more links than this is kept once read, or a note that corrects N events would be parsed N times.
const WIDE: usize = 8;

impl Store {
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
}
