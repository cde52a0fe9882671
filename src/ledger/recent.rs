//! Which claims the latest entries can bear on.

use std::collections::HashSet;

use super::checkpoint::Milestone;
use super::store::Store;
use crate::canonical::ClaimId;
use crate::problem::Result;

/// Checking more entries than this would cost more than reading a team's claims.
const MAX_ENTRIES: u64 = 20_000;

impl Store {
    /// The claims that have gained an entry since a state that the ledger has passed. It is `None` if other claims may have
    /// been affected too: by an erasure, a change of team, another form of an event, or a record about an earlier event.
    pub(crate) fn claims_touched_since(&self, earlier: &Milestone) -> Result<Option<Vec<ClaimId>>> {
        let size = self.head()?.size;
        if size - earlier.size > MAX_ENTRIES {
            return Ok(None);
        }
        let (mut claims, mut new_events, mut linked_events) = (Vec::new(), HashSet::new(), HashSet::new());
        for rows in Self::pages(self, earlier.size..size, None) {
            for row in rows? {
                match (row.links(), row.columns.claim) {
                    _ if row.is_erased() => return Ok(None),
                    (Some(_), Some(claim)) => claims.push(ClaimId::from_key(claim)),
                    (Some(links), None) if row.is_evidence() => {
                        new_events.extend(row.columns.source);
                        linked_events.extend(links.iter().map(|link| link.topic));
                    }
                    _ => return Ok(None),
                }
            }
        }
        let mut seen = HashSet::new();
        claims.retain(|claim| seen.insert(*claim));
        Ok(linked_events.is_subset(&new_events).then_some(claims))
    }
}
