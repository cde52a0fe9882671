//! What the entries since some state of the ledger bear on, for whatever is derived from them.

use std::collections::BTreeSet;

use super::link::{Link, Lookup};
use super::records::Milestone;
use super::store::Store;
use crate::base::canonical::{ClaimId, SourceId};
use crate::base::problem::Result;
use crate::record::EntryKind;

/// Reading more entries than this would cost more than reading a team's claims.
const MAX_ENTRIES: u64 = 20_000;

pub(crate) struct Changes {
    /// The claims that have gained an entry.
    pub(crate) claims: Vec<ClaimId>,
    /// Every look-up that would now find more.
    pub(crate) lookups: Vec<Lookup>,
    /// The events that a new record resolves, revises, corrects or gives another form of.
    pub(crate) overtaken: Vec<SourceId>,
}

impl Changes {
    /// `None` if anything may have changed: after an erasure or a change of the team, or in another ledger.
    pub(crate) fn since(store: &Store, earlier: &Milestone) -> Result<Option<Self>> {
        let size = store.head()?.size;
        if !earlier.is_passed_by(store)? || size - earlier.size > MAX_ENTRIES {
            return Ok(None);
        }
        let (mut claims, mut lookups, mut overtaken) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for rows in Store::pages(store, earlier.size..size, None) {
            for row in rows? {
                let is_general = |link: &Link| link.is(EntryKind::Erased) || link.is(EntryKind::Team);
                let Some(links) = row.links().filter(|links| !row.is_erased() && !links.iter().any(is_general)) else {
                    return Ok(None);
                };
                lookups.extend(links.iter().map(|link| link.topic).chain(row.columns.evidence).map(Lookup));
                match row.columns.claim {
                    Some(claim) => claims.extend([ClaimId::from_key(claim)]),
                    None => overtaken.extend(links.iter().map(|link| SourceId::from_key(link.topic))),
                }
            }
        }
        Ok(Some(Self {
            claims: Vec::from_iter(claims),
            lookups: Vec::from_iter(lookups),
            overtaken: Vec::from_iter(overtaken),
        }))
    }
}
