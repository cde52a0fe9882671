//! The later records that a claim has yet to answer.

use std::collections::HashSet;

use super::checks::Citation;
use crate::base::canonical::EvidenceId;
use crate::ledger::LaterRecord;
use crate::record::{Evidence, Relation};

/// A record that resolves, revises, corrects or contradicts what a claim cites, and that the claim does not cite too.
pub(crate) struct Overtaking<'a> {
    pub(crate) cited: EvidenceId,
    pub(crate) relation: Relation,
    pub(crate) by: EvidenceId,
    /// That record, unless it has been erased.
    pub(crate) evidence: Option<&'a Evidence>,
}

impl<'a> Overtaking<'a> {
    /// All but those that `despite` names.
    pub(crate) fn of(citations: &'a [Citation], despite: &[EvidenceId]) -> Vec<Self> {
        let intact = || Citation::intact(citations);
        let events: HashSet<_> = intact().map(|cited| cited.evidence.identity()).collect();
        let is_cited = |form: &Evidence| citations.binary_search_by_key(&form.id(), |citation| citation.id).is_ok();
        let is_answered = |later: &LaterRecord| {
            later.forms().any(|form| despite.contains(&form.id()))
                || match later.relation {
                    Relation::Retried => true,
                    Relation::Resolved => later.forms().any(is_cited),
                    Relation::Revised | Relation::Corrected => events.contains(&later.evidence.identity()),
                    Relation::Contradicted => false,
                }
        };
        let unanswered = intact().flat_map(|cited| {
            let held = cited.later.iter().filter(|later| !is_answered(later));
            let held = held.map(|later| (later.relation, later.evidence.id(), Some(&later.evidence)));
            let erased = cited.erased_later.iter().map(|later| (later.relation, later.evidence, None));
            held.chain(erased).map(|(relation, by, evidence)| Self {
                cited: cited.evidence.id(),
                relation,
                by,
                evidence,
            })
        });
        unanswered.filter(|later| !despite.contains(&later.by)).collect()
    }
}
