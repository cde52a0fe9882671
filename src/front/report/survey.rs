//! A first pass over the evidence, which keeps only ids: what is on the page, and in which order.

use std::collections::{HashMap, HashSet};

use crate::base::canonical::{EvidenceId, SourceId};
use crate::base::problem::Result;
use crate::front::html::{Chains, day_and_time, instant};
use crate::ledger::EvidenceDetail;
use crate::record::{Instant, Relation};

#[derive(Default)]
pub(super) struct Survey {
    /// In the order of their first events.
    pub(super) sessions: Vec<Session>,
    /// The newest record of each event.
    pub(super) newest: HashMap<SourceId, EvidenceId>,
    pub(super) open_decisions: Vec<EvidenceId>,
    /// One record of each event that has been corrected.
    pub(super) corrected: Vec<EvidenceId>,
}

#[derive(Default)]
pub(super) struct Session {
    pub(super) id: String,
    pub(super) project: String,
    pub(super) first_day: String,
    /// In time order. An event with no time has that of the one it was imported after.
    pub(super) records: Vec<(Option<Instant>, EvidenceId)>,
    pub(super) chains: Vec<Vec<EvidenceId>>,
    pub(super) open_decisions: usize,
    /// Whether a link leads here from another session.
    pub(super) is_linked: bool,
}

impl Survey {
    pub(super) fn of(details: impl Iterator<Item = Result<EvidenceDetail>>) -> Result<Self> {
        let (mut survey, mut chains, mut numbers) = (Self::default(), Vec::<Chains>::new(), HashMap::new());
        let (mut corrected, mut linked) = (HashSet::new(), HashSet::new());
        for detail in details {
            let detail = detail?;
            let (evidence, record) = (&detail.evidence, &detail.evidence.record);
            let number = *numbers.entry(record.trace_id.clone()).or_insert_with_key(|id| {
                let project = record.attributes.project.clone();
                survey.sessions.push(Session { id: id.clone(), project, ..Session::default() });
                chains.push(Chains::default());
                chains.len() - 1
            });
            let session = &mut survey.sessions[number];
            session.records.push((instant(evidence).or_else(|| session.records.last()?.0), evidence.id()));
            chains[number].add(evidence);

            if evidence.resolves().is_some() || !survey.newest.contains_key(&evidence.event_id()) {
                survey.newest.insert(evidence.event_id(), evidence.id());
            }
            if record.is_open_decision() && !detail.has_later(Relation::Resolved) {
                survey.open_decisions.push(evidence.id());
                session.open_decisions += 1;
            }
            if detail.has_later(Relation::Corrected) && corrected.insert(evidence.event_id()) {
                survey.corrected.push(evidence.id());
            }
            for other in detail.later.iter().map(|later| later.evidence.identity().0).filter(|id| *id != session.id) {
                linked.extend([other.to_owned(), session.id.clone()]);
            }
        }
        for (session, chains) in survey.sessions.iter_mut().zip(chains) {
            session.records.sort_by_key(|(time, _)| *time);
            session.first_day = session.start().and_then(day_and_time).unwrap_or_default().0;
            (session.chains, session.is_linked) = (chains.finish(), linked.contains(&session.id));
        }
        survey.sessions.sort_by_cached_key(|session| (session.start().is_none(), session.start()));
        Ok(survey)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = EvidenceId> {
        self.sessions.iter().flat_map(|session| &session.records).map(|(_, id)| *id)
    }
}

impl Session {
    fn start(&self) -> Option<Instant> {
        self.records.iter().find_map(|(time, _)| *time)
    }
}
