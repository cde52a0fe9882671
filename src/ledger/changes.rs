//! What the entries since some state of the ledger bear on, for whatever is derived from them.

use std::collections::BTreeSet;

use super::link::Link;
use super::milestone::Milestone;
use super::store::Store;
use crate::canonical::{ClaimId, EvidenceId, SourceId};
use crate::problem::Result;
use crate::record::{EntryKind, Evidence};

/// Reading more entries than this would cost more than reading a team's claims.
const MAX_ENTRIES: u64 = 20_000;

pub(crate) struct Changes {
    /// The claims that have gained an entry.
    pub(crate) claims: Vec<ClaimId>,
    /// The receipts of each event that a new record resolves, revises, corrects or gives another form of.
    pub(crate) overtaken: Vec<EvidenceId>,
}

impl Changes {
    /// `None` if anything may have changed: after an erasure or a change of the team, or in another ledger.
    pub(crate) fn since(store: &Store, earlier: &Milestone) -> Result<Option<Self>> {
        let size = store.head()?.size;
        if !earlier.is_passed_by(store)? || size - earlier.size > MAX_ENTRIES {
            return Ok(None);
        }
        let (mut claims, mut events) = (BTreeSet::new(), BTreeSet::new());
        for rows in Store::pages(store, earlier.size..size, None) {
            for row in rows? {
                let is_general = |link: &Link| link.is(EntryKind::Erased) || link.is(EntryKind::Team);
                match (row.links().filter(|links| !row.is_erased() && !links.iter().any(is_general)), row.columns.claim)
                {
                    (None, _) => return Ok(None),
                    (Some(_), Some(claim)) => drop(claims.insert(ClaimId::from_key(claim))),
                    (Some(links), None) => events.extend(links.iter().map(|link| SourceId::from_key(link.topic))),
                }
            }
        }
        let mut overtaken = Vec::new();
        for event in events {
            overtaken.extend(store.records_of_event(event)?.iter().map(Evidence::id));
        }
        Ok(Some(Self { claims: claims.into_iter().collect(), overtaken }))
    }
}
