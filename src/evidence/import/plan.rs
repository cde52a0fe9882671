//! Decides, before anything is written, whether each record is new, already there, or a conflict.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::incoming::Incoming;
use crate::base::canonical::{EvidenceId, SourceId};
use crate::base::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::base::project::SecretsMode;
use crate::base::text::excerpt;
use crate::ledger::{Hashed, Store, Writer};
use crate::record::{
    Comparison, Draft, Evidence, Sealed, SourceRecord, Subject, changed_fields, changed_fields_masked, differing_forms,
    holds_marker, is_adoption, is_resolution, source_id,
};

/// Which of the edits that TRACE makes to a stored session are followed. Each is otherwise a conflict.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Edits {
    /// An open decision has been resolved.
    pub(crate) resolutions: bool,
    /// A session without a project key has been given one.
    pub(crate) adoptions: bool,
}

/// What appending a run of records would come to. It may be carried out only if there are no conflicts.
#[derive(Default)]
pub(crate) struct Plan<'a> {
    /// The evidence that each record is, whether new or already there.
    pub(crate) evidence: Vec<EvidenceId>,
    pub(crate) new: Vec<Cow<'a, Sealed>>,
    /// Records that had only been received, and are now the ledger's own too.
    adopted: Vec<EvidenceId>,
    /// Each new record of an event that was received in another form, with the event's first record and whether they differ.
    forms: Vec<(Evidence, Evidence, bool)>,
    /// The conflicts and refusals, each with the index of its record.
    pub(crate) conflicts: Vec<(usize, Problem)>,
    /// The indexes of the records that were passed over, because their events have been erased.
    erased: Vec<usize>,
    /// What was found of secrets and of differing forms.
    warnings: Vec<Problem>,
    new_sources: HashMap<SourceId, usize>,
    new_evidence: HashSet<EvidenceId>,
}

/// How one record fits with what is held.
enum Fit<'a> {
    Known(EvidenceId),
    New(Cow<'a, Sealed>),
    Conflict(Problem),
}

impl<'a> Plan<'a> {
    /// Compares each record with what `stores` hold between them, and with the records before it.
    pub(crate) fn new(incoming: &'a Incoming, stores: &[&Store], edits: Edits) -> Result<Self> {
        let (records, is_masking) = (&incoming.records, incoming.guard.mode == SecretsMode::Mask);
        let in_step = stores.first().map_or(Ok(Vec::new()), |store| store.stored_in_step(records))?;
        let mut plan = Self::with_room_for(records.len() - in_step.len());
        let erasures = stores.first().map(|store| store.erasures()).transpose()?.unwrap_or_default();
        let are_unknown =
            stores.iter().try_fold(true, |so_far, store| Ok::<_, Problem>(so_far && !store.knows_any(records)?))?;
        for (index, record) in records.iter().enumerate() {
            if erasures.subjects.contains(&Subject::Event(record.resolves.unwrap_or(record.id))) {
                plan.erased.push(index);
                continue;
            }
            if in_step.get(index) == Some(&true) && !incoming.has_secret(index) {
                plan.evidence.push(record.evidence_id);
                continue;
            }
            // The stores have nothing to add about the first record of an event that none of them knows.
            let is_first = || record.resolves.is_none() && !plan.new_sources.contains_key(&record.id);
            let stores = if are_unknown && is_first() { &[] } else { stores };
            let (fit, held) = plan.compare(record, stores, edits, is_masking)?;
            if incoming.has_secret(index) && !matches!(fit, Fit::Conflict(_)) {
                let forms = stores.first().map(|store| store.records_of_event(record.resolves.unwrap_or(record.id)));
                let problems = incoming.secret_problems(
                    index,
                    matches!(fit, Fit::New(_)),
                    &forms.transpose()?.unwrap_or_default(),
                );
                let (refusals, warnings): (Vec<_>, _) =
                    problems.into_iter().partition(|problem| problem.code == Code::SecretRefused);
                plan.conflicts.extend(refusals.into_iter().take(1).map(|refusal| (index, refusal)));
                plan.warnings.extend(warnings.into_iter().take(MAX_PROBLEMS - plan.warnings.len()));
            }
            match fit {
                Fit::Known(id) => plan.evidence.push(id),
                Fit::New(new) if plan.holds_evidence(new.evidence_id, stores)? => {
                    plan.conflicts.push((index, clash(&new.record())));
                }
                Fit::New(new) => {
                    plan.set_beside(&new, &held, index);
                    plan.evidence.push(new.evidence_id);
                    plan.new_evidence.insert(new.evidence_id);
                    plan.new_sources.insert(new.id, plan.new.len());
                    plan.new.push(new);
                }
                Fit::Conflict(problem) => plan.conflicts.push((index, problem)),
            }
            if plan.conflicts.len() >= MAX_PROBLEMS {
                break;
            }
        }
        if let Some(store) = stores.first().filter(|_| !are_unknown) {
            plan.adopted = store.received_among(&plan.evidence)?;
        }
        Ok(plan)
    }

    /// Notes how a new record stands to the forms of its event that were received.
    fn set_beside(&mut self, new: &Sealed, received: &[Evidence], index: usize) {
        let Some(first) = received.first() else { return };
        let new = Evidence::from(new.clone());
        let differing = new.differing(received);
        if let Some(other) = differing.filter(|_| self.warnings.len() < MAX_PROBLEMS) {
            self.warnings.push(differing_forms(&new, other).at(format!("/events/{index}")));
        }
        self.forms.push((new, first.clone(), differing.is_some()));
    }

    /// `hashed` may save hashing the new records again.
    pub(crate) fn carry_out(&self, writer: &mut Writer, hashed: Option<&Hashed<'_>>) -> Result<()> {
        match hashed {
            Some(hashed) => writer.append_hashed(&self.new, hashed)?,
            None => writer.append_evidence(&self.new)?,
        }
        self.forms.iter().try_for_each(|(record, first, differ)| writer.note_form(record, first, *differ))?;
        self.adopted.iter().try_for_each(|id| writer.store().mark_own(*id))
    }

    fn with_room_for(new: usize) -> Self {
        Self {
            new: Vec::with_capacity(new),
            new_sources: HashMap::with_capacity(new),
            new_evidence: HashSet::with_capacity(new),
            ..Self::default()
        }
    }

    /// What is worth knowing, if the plan is carried out. `incoming` is what it was made from.
    pub(crate) fn warnings(&self, incoming: &Incoming) -> Vec<Problem> {
        self.warnings.iter().cloned().chain(self.erasure_warning(&incoming.records)).collect()
    }

    fn erasure_warning(&self, records: &[Sealed]) -> Option<Problem> {
        let (first, others) = self.erased.split_first()?;
        let others = if others.is_empty() { String::new() } else { format!(" (likewise {} more)", others.len()) };
        let id = records[*first].resolves.unwrap_or(records[*first].id);
        let message = format!("the event {id} has been erased from this ledger, and was passed over{others}");
        Some(Problem::new(Code::EventErased, message).at(format!("/events/{first}")))
    }

    /// Whether it can be carried out, and would change the ledger.
    pub(crate) fn writes(&self) -> bool {
        self.conflicts.is_empty() && !(self.new.is_empty() && self.adopted.is_empty())
    }

    /// The conflicts of a plan whose records are a session's events.
    pub(crate) fn located_conflicts(self) -> impl Iterator<Item = Problem> + use<> {
        self.conflicts.into_iter().map(|(index, problem)| {
            if problem.pointer.is_some() { problem } else { problem.at(format!("/events/{index}")) }
        })
    }

    /// Also returns the forms of the event that the ledger has only received.
    fn compare(
        &self,
        sealed: &'a Sealed,
        stores: &[&Store],
        edits: Edits,
        is_masking: bool,
    ) -> Result<(Fit<'a>, Vec<Evidence>)> {
        let mut held = self.held(sealed.resolves.unwrap_or(sealed.id), stores)?;
        let Some((session, event)) = held.first().map(Evidence::identity) else {
            let what = "resolves a decision that was never recorded as open";
            let orphan = |_| Fit::Conflict(conflict(Code::ImmutableConflict, &sealed.record(), what));
            return Ok((sealed.resolves.map_or(Fit::New(Cow::Borrowed(sealed)), orphan), held));
        };
        held.extend(self.held(source_id(session, event, true), stores)?);
        if held.iter().any(|stored| stored.sealed.json == sealed.json) {
            return Ok((Fit::Known(sealed.evidence_id), Vec::new()));
        }
        let record = Evidence::from(sealed.clone());
        if held.iter().any(|stored| stored.identity() != record.identity()) {
            return Ok((Fit::Conflict(clash(&record.record)), Vec::new()));
        }
        // A resolution that was recorded elsewhere has been through both edits there.
        let edits = if sealed.resolves.is_some() { Edits { resolutions: true, adoptions: true } } else { edits };
        let (own, received) = match stores.first() {
            Some(store) => store.by_origin(held)?,
            None => (held, Vec::new()),
        };
        // Only what was imported here can stand in the way, or whoever can push could block a session's next event.
        let by_own = against_own(&record.record, &own, edits, is_masking || holds_marker(sealed));
        let is_so = |wanted| received.iter().find(|form| record.compare(form) == wanted);
        let fit = match (by_own, is_so(Comparison::Same)) {
            (Some(known @ Fit::Known(_)), _) => known,
            (_, Some(same)) => Fit::Known(same.id()),
            (Some(fit), None) => fit,
            (None, None) if edits.resolutions && is_so(Comparison::Resolves).is_some() => resolution(&record.record),
            (None, None) => Fit::New(Cow::Borrowed(sealed)),
        };
        Ok((fit, received))
    }

    fn held(&self, id: SourceId, stores: &[&Store]) -> Result<Vec<Evidence>> {
        let mut held = Vec::new();
        for store in stores {
            held.extend(store.records_of(id)?);
        }
        held.extend(self.new_sources.get(&id).map(|index| self.new[*index].clone().into_owned().into()));
        Ok(held)
    }

    fn holds_evidence(&self, id: EvidenceId, stores: &[&Store]) -> Result<bool> {
        for store in stores {
            if store.holds_receipt(id)? {
                return Ok(true);
            }
        }
        Ok(self.new_evidence.contains(&id))
    }
}

/// Sets a record against those of its event that were imported here, if there are any.
fn against_own(record: &SourceRecord, held: &[Evidence], edits: Edits, is_masking: bool) -> Option<Fit<'static>> {
    let compare = |stored: &Evidence| match changed_fields(&stored.record, record) {
        changed if !changed.is_empty() && (is_masking || holds_marker(&stored.sealed)) => {
            changed_fields_masked(&stored.record, record)
        }
        changed => changed,
    };
    let differences = |stored: &Evidence| {
        let mut changed = compare(stored);
        let is_adopted = is_adoption(&stored.record, record);
        changed.retain(|field| !(is_adopted && field == "project_key"));
        (changed, is_adopted && !edits.adoptions)
    };
    let outcomes: Vec<_> = held.iter().map(|stored| (stored, differences(stored))).collect();
    let same =
        outcomes.iter().filter(|(_, (changed, _))| changed.is_empty()).min_by_key(|(_, (_, needs_flag))| *needs_flag);
    if let Some((stored, (_, needs_adoption))) = same {
        return Some(if *needs_adoption { Fit::Conflict(adopted(record, "")) } else { Fit::Known(stored.id()) });
    }
    let (stored, (changed, needs_adoption)) = (outcomes.iter()).max_by_key(|(stored, (changed, _))| {
        (!stored.record.is_open_decision(), is_resolution(&stored.record, record, changed))
    })?;
    Some(Fit::Conflict(if is_resolution(record, &stored.record, changed) && stored.resolves().is_none() {
        reopened(record, changed)
    } else if !is_resolution(&stored.record, record, changed) {
        edited(record, &compare(stored))
    } else if *needs_adoption {
        adopted(record, if edits.resolutions { "" } else { ", and with --record-resolutions as it was resolved too" })
    } else if edits.resolutions {
        return Some(resolution(record));
    } else {
        resolved(record, changed)
    }))
}

fn resolution(record: &SourceRecord) -> Fit<'static> {
    Fit::New(Cow::Owned(Draft { is_resolution: true, ..record.draft() }.seal()))
}

fn conflict(code: Code, record: &SourceRecord, what: &str) -> Problem {
    let (id, session, event) =
        (record.resolves.unwrap_or(record.id), excerpt(&record.trace_id), excerpt(&record.span_id));
    let message = format!("immutable source_recorded conflict for {id}: event {event} of session {session} {what}");
    Problem::new(code, message).about_event(&record.span_id)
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

fn adopted(record: &SourceRecord, besides: &str) -> Problem {
    let what = format!(
        "was recorded before the session was given a project (changed: project_key); \
         run `evidence import` on the session with --follow-adoptions{besides}"
    );
    conflict(Code::SessionAdopted, record, &what)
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
