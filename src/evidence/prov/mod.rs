//! W3C PROV as JSON-LD. Records far apart in the ledger can speak of one node, so what each says is sorted by node
//! and then merged.

mod mapping;
mod sort;

use std::collections::HashSet;
use std::rc::Rc;
use std::{env, fmt, io};

use serde_json::{Map, Value, json};

use crate::base::problem::{Problem, Result};
use crate::ledger::{Access, Filter, Ledger, list_evidence};
use mapping::GATHERED_TERMS;
use sort::{Sorted, Sorter};

const SORTED_IN_MEMORY_BYTES: usize = 16 << 20;

/// The nodes of a PROV graph, each once, in the order of their `@id`. It holds no lock on the ledger.
pub struct ProvGraph(Option<Sorted>);

impl ProvGraph {
    /// The evidence that meets a filter, node by node. A decision that was resolved is one node, as its newest record has it.
    pub(crate) fn of(ledger: &Ledger, filter: &Filter) -> Result<Self> {
        let store = Rc::new(ledger.open(Access::Read)?);
        let mut sorter = Sorter::new(SORTED_IN_MEMORY_BYTES);
        for evidence in
            list_evidence(Rc::clone(&store), store.head()?.size, filter, ledger.project.environment.registry())?
        {
            for (id, terms) in mapping::describe(&evidence?, &store)? {
                sorter.push(id, terms.to_string()).map_err(|error| cannot_sort(&error))?;
            }
        }
        sorter.finish().map(|sorted| ProvGraph(Some(sorted))).map_err(|error| cannot_sort(&error))
    }
}

impl ProvGraph {
    /// The `@context` that gives the nodes their meaning.
    #[must_use]
    pub fn context() -> Value {
        mapping::context()
    }
}

impl Iterator for ProvGraph {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        let sorted = self.0.as_mut()?;
        let id = sorted.next_key()?.to_owned();
        Some(merge(sorted, &id).map_err(|error| {
            self.0 = None;
            cannot_sort(&error)
        }))
    }
}

impl fmt::Debug for ProvGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProvGraph").finish_non_exhaustive()
    }
}

/// A later record's term replaces an earlier one's, even with nothing, unless the term gathers values.
fn merge(sorted: &mut Sorted, id: &str) -> io::Result<Value> {
    let mut node = Map::from_iter([("@id".into(), id.into())]);
    let mut gathered = HashSet::new();
    while let Some(terms) = sorted.next_of(id)? {
        for (term, value) in serde_json::from_str::<Map<_, _>>(&terms)? {
            match value {
                Value::Array(mut values) if GATHERED_TERMS.contains(&term.as_str()) => {
                    values.retain(|value| gathered.insert((term.clone(), value.to_string())));
                    if let Value::Array(all) = node.entry(term).or_insert(json!([])) {
                        all.append(&mut values);
                    }
                }
                value => drop(node.insert(term, value)),
            }
        }
    }
    node.retain(|_, value| !value.is_null() && *value != json!([]));
    Ok(node.into())
}

fn cannot_sort(error: &io::Error) -> Problem {
    Problem::io("use a temporary file in", &env::temp_dir(), error)
}
