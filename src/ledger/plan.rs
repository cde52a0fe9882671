//! Decides, before anything is written, whether each record is new, already there, or a conflict.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::Store;
use crate::canonical::{EvidenceId, SourceId};
use crate::problem::MAX_PROBLEMS;
use crate::record::{Draft, Sealed, SourceRecord, changed_fields, is_resolution, source_id};
use crate::text::excerpt;
use crate::{Code, Problem, Result};

/// What becomes of a stored open decision that arrives again, resolved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Resolutions {
    #[default]
    Conflict,
    Record,
}

/// What appending a run of records would come to. It may be carried out only if there are no conflicts.
#[derive(Default)]
pub(crate) struct Plan<'a> {
    /// The evidence that each record is, whether new or already there.
    pub(crate) evidence: Vec<EvidenceId>,
    pub(crate) new: Vec<Cow<'a, Sealed>>,
    /// Each with the index of its record.
    pub(crate) conflicts: Vec<(usize, Problem)>,
    new_sources: HashMap<SourceId, usize>,
    new_evidence: HashSet<EvidenceId>,
}

enum Verdict<'a> {
    Known(EvidenceId),
    New(Cow<'a, Sealed>),
    Conflict(Problem),
}

/// What is held under a source id, set against an incoming record.
enum Held {
    Nothing,
    Identical,
    Other(Box<SourceRecord>, EvidenceId),
}

impl<'a> Plan<'a> {
    /// Compares each record with what `stores` hold between them, and with the records before it.
    pub(crate) fn new(records: &'a [Sealed], stores: &[&Store], resolutions: Resolutions) -> Result<Self> {
        let in_step = stores.first().map_or(Ok(Vec::new()), |store| store.stored_in_step(records))?;
        let mut plan = Self::with_room_for(records.len() - in_step.len());
        for (index, record) in records.iter().enumerate() {
            if in_step.get(index) == Some(&true) {
                plan.evidence.push(record.evidence_id);
                continue;
            }
            match plan.judge(record, stores, resolutions)? {
                Verdict::Known(id) => plan.evidence.push(id),
                Verdict::New(new) if plan.holds_evidence(new.evidence_id, stores)? => {
                    plan.conflicts.push((index, clash(&new.record())));
                }
                Verdict::New(new) => {
                    plan.evidence.push(new.evidence_id);
                    plan.new_evidence.insert(new.evidence_id);
                    plan.new_sources.insert(new.id, plan.new.len());
                    plan.new.push(new);
                }
                Verdict::Conflict(problem) => plan.conflicts.push((index, problem)),
            }
            if plan.conflicts.len() == MAX_PROBLEMS {
                break;
            }
        }
        Ok(plan)
    }

    fn with_room_for(new: usize) -> Self {
        Self {
            new: Vec::with_capacity(new),
            new_sources: HashMap::with_capacity(new),
            new_evidence: HashSet::with_capacity(new),
            ..Self::default()
        }
    }

    /// The conflicts of a plan whose records are a session's events.
    pub(crate) fn located_conflicts(self) -> impl Iterator<Item = Problem> + use<> {
        self.conflicts.into_iter().map(|(index, problem)| problem.at(format!("/events/{index}")))
    }

    fn judge(&self, sealed: &'a Sealed, stores: &[&Store], resolutions: Resolutions) -> Result<Verdict<'a>> {
        let (first, first_evidence) = match self.held(sealed.resolves.unwrap_or(sealed.id), sealed, stores)? {
            Held::Identical => return Ok(Verdict::Known(sealed.evidence_id)),
            Held::Nothing if sealed.resolves.is_none() => return Ok(Verdict::New(Cow::Borrowed(sealed))),
            Held::Nothing => {
                let what = "resolves a decision that was never recorded as open";
                return Ok(Verdict::Conflict(conflict(Code::ImmutableConflict, &sealed.record(), what)));
            }
            Held::Other(first, evidence) => (first, evidence),
        };
        let record = sealed.record();
        let same_event =
            |other: &SourceRecord| (&other.trace_id, &other.span_id) == (&record.trace_id, &record.span_id);
        if !same_event(&first) || first.resolves.is_some() {
            return Ok(Verdict::Conflict(clash(&record)));
        }
        let changed = changed_fields(&first, &record);
        if changed.is_empty() {
            return Ok(Verdict::Known(first_evidence));
        }
        Ok(match self.held(source_id(&record.trace_id, &record.span_id, true), sealed, stores)? {
            Held::Identical => Verdict::Known(sealed.evidence_id),
            Held::Other(second, _) if !same_event(&second) => Verdict::Conflict(clash(&record)),
            Held::Other(second, evidence) => match changed_fields(&second, &record) {
                changed if changed.is_empty() => Verdict::Known(evidence),
                changed => Verdict::Conflict(edited(&record, &changed)),
            },
            Held::Nothing if is_resolution(&record, &first) => Verdict::Conflict(reopened(&record, &changed)),
            Held::Nothing if !is_resolution(&first, &record) => Verdict::Conflict(edited(&record, &changed)),
            Held::Nothing if resolutions == Resolutions::Record || sealed.resolves.is_some() => {
                Verdict::New(Cow::Owned(Draft { is_resolution: true, ..record.draft() }.seal()))
            }
            Held::Nothing => Verdict::Conflict(resolved(&record, &changed)),
        })
    }

    fn held(&self, id: SourceId, incoming: &Sealed, stores: &[&Store]) -> Result<Held> {
        if let Some(&index) = self.new_sources.get(&id) {
            let earlier = &self.new[index];
            let identical = earlier.json == incoming.json;
            return Ok(if identical {
                Held::Identical
            } else {
                Held::Other(earlier.record().into(), earlier.evidence_id)
            });
        }
        for store in stores {
            match store.row_of_source(id)? {
                Some(row) if *row.body == *incoming.json => return Ok(Held::Identical),
                Some(row) => {
                    let evidence = store.evidence_in(&row)?;
                    return Ok(Held::Other(evidence.record.into(), evidence.sealed.evidence_id));
                }
                None => {}
            }
        }
        Ok(Held::Nothing)
    }

    fn holds_evidence(&self, id: EvidenceId, stores: &[&Store]) -> Result<bool> {
        for store in stores {
            if store.row_of_evidence(id)?.is_some() {
                return Ok(true);
            }
        }
        Ok(self.new_evidence.contains(&id))
    }
}

fn conflict(code: Code, record: &SourceRecord, what: &str) -> Problem {
    let (id, session, event) =
        (record.resolves.unwrap_or(record.id), excerpt(&record.trace_id), excerpt(&record.span_id));
    let message = format!("immutable source_recorded conflict for {id}: event {event} of session {session} {what}");
    Problem { event: Some(record.span_id.clone()), ..Problem::new(code, message) }
}

fn edited(record: &SourceRecord, changed: &[String]) -> Problem {
    let what = format!(
        "differs from what was recorded in: {}; a record never changes, so undo the edit or give the event a new id",
        changed.join(", ")
    );
    conflict(Code::ImmutableConflict, record, &what)
}

fn resolved(record: &SourceRecord, changed: &[String]) -> Problem {
    let what = format!(
        "was recorded as an open decision and has since been resolved (changed: {}); \
         run `evidence import` on the session with --record-resolutions to append the resolution as a second record",
        changed.join(", ")
    );
    conflict(Code::DecisionResolved, record, &what)
}

fn reopened(record: &SourceRecord, changed: &[String]) -> Problem {
    let what = format!(
        "is an open decision, but was first recorded as resolved (changed: {}); \
         this ledger cannot take the older form, so leave it out or import it first into a new ledger",
        changed.join(", ")
    );
    conflict(Code::ImmutableConflict, record, &what)
}

fn clash(record: &SourceRecord) -> Problem {
    conflict(Code::ImmutableConflict, record, "gets the same 64-bit id as a different record; give the event a new id")
}
