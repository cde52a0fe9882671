//! Reads the ledger through, a page at a time: the evidence that meets a filter, or every entry.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::rc::Rc;

use rayon::prelude::*;

use super::Access;
use super::detail::EvidenceDetail;
use super::filter::Filter;
use super::handle::Ledger;
use super::records::unknown;
use super::row::Row;
use super::store::Store;
use super::tree::Frontier;
use crate::base::canonical::TextKey;
use crate::base::problem::Result;
use crate::record::{Evidence, ProjectFilter};

/// Every entry as canonical JSON, in order, as the ledger stood at this call. An erased one gives its leaf hash.
pub fn export(ledger: &Ledger) -> Result<impl Iterator<Item = Result<String>> + use<>> {
    let store = Rc::new(ledger.open(Access::Read)?);
    let head = store.head()?;
    let pages = Store::pages(Rc::clone(&store), 0..head.size, None);
    let lines = each_row(Rc::clone(&store), pages, |row| {
        row.entries()?
            .into_iter()
            .zip(row.leaves())
            .map(|(entry, leaf)| Some((leaf.0, String::from_utf8(entry).ok()?)))
            .collect()
    });
    // Rows that have changed places are each in order, so only the root shows it.
    let mut tree = Frontier::default();
    Ok(lines.map(move |line| {
        let (leaf, line) = line?;
        tree.push(leaf, &mut Vec::new());
        if tree.size() == head.size && tree.root() != head.root {
            return Err(store.damaged("its entries do not lead to its stored root"));
        }
        Ok(line)
    }))
}

/// The evidence that meets a filter, in ledger order, as the ledger stood at this call.
pub(crate) fn list_details(
    ledger: &Ledger,
    filter: &Filter,
) -> Result<impl Iterator<Item = Result<EvidenceDetail>> + use<>> {
    let store = Rc::new(ledger.open(Access::Read)?);
    let listed = list_evidence(Rc::clone(&store), store.head()?.size, filter, ledger.project.environment.registry())?;
    Ok(listed.map(move |evidence| EvidenceDetail::of(&store, evidence?)))
}

/// The evidence among the first `size` entries that meets a filter.
pub(crate) fn list_evidence(
    store: Rc<Store>,
    size: u64,
    filter: &Filter,
    registry: Option<PathBuf>,
) -> Result<impl Iterator<Item = Result<Evidence>> + use<>> {
    let start = match filter.after {
        Some(id) => store.row_of_evidence(id)?.ok_or_else(|| unknown(&id.to_string()))?.end(),
        None => 0,
    };
    let pages = Store::pages(Rc::clone(&store), start..size, filter.session.as_deref().map(TextKey::of));
    let (may_match, matches) = (filter.sieve(), filter.predicate());
    let listed = each_row(Rc::clone(&store), pages, move |row| {
        if !row.is_evidence() || row.is_erased() || !may_match(&row.body) {
            return Some(Vec::new());
        }
        let record = row.record()?;
        Some(if matches(&record) { vec![row.check(record)?] } else { Vec::new() })
    });
    let project = filter.project.as_deref().map(|name| ProjectFilter::new(name, registry)).transpose()?;
    let mut adopted = HashMap::new();
    let of_project = listed.filter_map(move |listed| {
        let keep = |evidence| match &project {
            Some(project) => Ok(belongs_to(&store, &evidence, project, &mut adopted)?.then_some(evidence)),
            None => Ok(Some(evidence)),
        };
        listed.and_then(keep).transpose()
    });
    Ok(of_project.take(filter.limit.unwrap_or(usize::MAX)))
}

/// A record from before its session was adopted has no key, and belongs where the session's later records do.
fn belongs_to(
    store: &Store,
    evidence: &Evidence,
    project: &ProjectFilter,
    adopted: &mut HashMap<String, bool>,
) -> Result<bool> {
    let (kept, session) = (&evidence.record.attributes, &evidence.record.trace_id);
    let matches = project.matches(&kept.project, kept.project_key.as_deref());
    if matches || kept.has_project_key() {
        return Ok(matches);
    }
    if !adopted.contains_key(session) {
        let key = store.project_key_of(session)?;
        adopted.insert(session.clone(), key.is_some_and(|key| project.matches("", Some(&key))));
    }
    Ok(adopted[session])
}

/// Turns each row into any number of items, on all cores. `None` means that the row has been altered.
pub(super) fn each_row<T: Send>(
    store: impl Deref<Target = Store>,
    pages: impl Iterator<Item = Result<Vec<Row>>>,
    read: impl Fn(&Row) -> Option<Vec<T>> + Sync,
) -> impl Iterator<Item = Result<T>> {
    pages.flat_map(move |page| {
        let rows = match page {
            Ok(rows) => rows,
            Err(problem) => return vec![Err(problem)],
        };
        let mut items = Vec::new();
        for (row, read) in rows.iter().zip(rows.par_iter().map(&read).collect::<Vec<_>>()) {
            match read {
                Some(_)
                    if row.is_erased()
                        && let Err(problem) = store.check_erased(row) =>
                {
                    items.push(Err(problem));
                }
                Some(read) => items.extend(read.into_iter().map(Ok)),
                None => items.push(Err(store.unreadable(row))),
            }
        }
        items
    })
}
