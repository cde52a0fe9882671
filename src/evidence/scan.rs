//! Searches all that a ledger stores for credentials.

use std::rc::Rc;

use serde::Serialize;

use crate::base::canonical::compact;
use crate::base::problem::Result;
use crate::ledger::{Access, Filter, Ledger, list_evidence};
use crate::record::{Finding, findings_in};

/// A credential in the ledger. It holds nothing of the credential itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StoredSecret {
    /// The evidence id or claim id to erase.
    pub id: String,
    /// The rule that matched.
    pub rule: &'static str,
    /// A JSON Pointer into the source record, or into the claim's entry.
    pub pointer: String,
}

/// Every credential that a rule knows in the ledger's evidence, claims and reviews, but for the settings' `not_secrets`.
pub fn scan(ledger: &Ledger) -> Result<Vec<StoredSecret>> {
    let (not_secrets, mut found) = (ledger.project.settings()?.not_secrets, Vec::new());
    let mut search = |id: &dyn ToString, json: &[u8]| {
        let stored = |Finding { rule, pointer }| StoredSecret { id: id.to_string(), rule, pointer };
        found.extend(findings_in(json, &not_secrets).into_iter().map(stored));
    };
    let store = Rc::new(ledger.open(Access::Read)?);
    for evidence in list_evidence(Rc::clone(&store), store.head()?.size, &Filter::default(), None)? {
        let evidence = evidence?;
        search(&evidence.id(), &evidence.sealed.json);
    }
    for claim in store.claim_ids()? {
        for entry in store.snapshot(|store| store.claim_history(claim))? {
            search(&claim, compact(&entry).as_bytes());
        }
    }
    found.dedup();
    Ok(found)
}
