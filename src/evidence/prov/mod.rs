//! W3C PROV as JSON-LD. Records far apart in the ledger can speak of one node, so what each says is sorted by node
//! and then merged.

mod mapping;

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::rc::Rc;
use std::{env, fmt, io};

use rusqlite::Connection;
use serde_json::{Map, Value, json};

use crate::base::problem::{Problem, Result};
use crate::ledger::{Access, Filter, Ledger, list_evidence};
use mapping::GATHERED_TERMS;

/// SQLite writes no file until the table outgrows its cache, and the file then has no name.
const TABLE: &str =
    "PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192; BEGIN; CREATE TABLE said (id TEXT, terms TEXT)";

/// The nodes of a PROV graph, each once, in the order of their `@id`. It holds no lock on the ledger.
pub struct ProvGraph {
    said: Connection,
    /// The id of the node that was given last, until the graph ends or fails.
    last: Option<String>,
}

impl ProvGraph {
    /// The evidence that meets a filter, node by node. A decision that was resolved is one node, as its newest record has it.
    pub(crate) fn of(ledger: &Ledger, filter: &Filter) -> Result<Self> {
        let store = Rc::new(ledger.open(Access::Read)?);
        let said = Connection::open("").map_err(cannot_sort)?;
        said.execute_batch(TABLE).map_err(cannot_sort)?;
        let mut insert = said.prepare("INSERT INTO said VALUES (?, ?)").map_err(cannot_sort)?;
        let mut before = BTreeMap::new();
        for evidence in
            list_evidence(Rc::clone(&store), store.head()?.size, filter, ledger.project.environment.registry())?
        {
            let nodes = mapping::describe(&evidence?, &store)?;
            // Most records say of their session and actor just what the one before did.
            for (id, terms) in nodes.iter().filter(|(id, terms)| before.get(*id) != Some(*terms)) {
                insert.execute((id, terms.to_string())).map_err(cannot_sort)?;
            }
            before = nodes;
        }
        drop(insert);
        said.execute_batch("CREATE INDEX by_id ON said (id)").map_err(cannot_sort)?;
        Ok(ProvGraph { said, last: Some(String::new()) })
    }
}

impl ProvGraph {
    /// The `@context` that gives the nodes their meaning.
    #[must_use]
    pub fn context() -> Value {
        mapping::context()
    }

    /// The next node, in which a later record's term replaces an earlier one's, even with nothing, unless the term
    /// gathers values.
    fn merge_after(&mut self, last: &str) -> Result<Option<Value>, Box<dyn Error>> {
        let mut select = (self.said).prepare_cached(
            "SELECT id, terms FROM said WHERE id = (SELECT min(id) FROM said WHERE id > ?) ORDER BY rowid",
        )?;
        let mut rows = select.query([last])?;
        let (mut id, mut node, mut gathered) = (None::<String>, Map::new(), HashSet::new());
        while let Some(row) = rows.next()? {
            id = row.get(0)?;
            for (term, value) in serde_json::from_str::<Map<_, _>>(row.get_ref(1)?.as_str()?)? {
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
        node.insert("@id".into(), id.clone().into());
        self.last = id;
        Ok(self.last.is_some().then_some(node.into()))
    }
}

impl Iterator for ProvGraph {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        let last = self.last.take()?;
        self.merge_after(&last).map_err(cannot_sort).transpose()
    }
}

impl fmt::Debug for ProvGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProvGraph").finish_non_exhaustive()
    }
}

fn cannot_sort(error: impl fmt::Display) -> Problem {
    Problem::io("use a temporary file in", &env::temp_dir(), &io::Error::other(error.to_string()))
}
