//! One event in several forms: respelled, masked, adopted, first seen after it was resolved, or really different.

use super::masking::{changed_fields_masked, holds_marker};
use super::{Evidence, Relation, changed_fields, is_adoption, is_resolution};
use crate::base::problem::{Code, Problem};

/// How many forms of one event are compared with each other. Any more are taken to differ, since anyone who can push
/// can plant thousands.
pub(crate) const MAX_COMPARED: usize = 16;

/// How one record of an event compares with another. It depends on the two alone, so that all clones agree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Same,
    Resolves,
    IsResolvedBy,
    Differs,
}

impl Evidence {
    pub(crate) fn compare(&self, other: &Self) -> Comparison {
        if self.sealed.json == other.sealed.json {
            return Comparison::Same;
        }
        let (ours, theirs) = (&*self.record, &*other.record);
        let is_masked = holds_marker(&self.sealed) || holds_marker(&other.sealed);
        let mut changed = if is_masked { changed_fields_masked } else { changed_fields }(ours, theirs);
        changed.retain(|field| field != "project_key" || !(is_adoption(ours, theirs) || is_adoption(theirs, ours)));
        match () {
            () if changed.is_empty() => Comparison::Same,
            () if is_resolution(theirs, ours, &changed) => Comparison::Resolves,
            () if is_resolution(ours, theirs, &changed) => Comparison::IsResolvedBy,
            () => Comparison::Differs,
        }
    }

    /// One of these forms of the same event that says something else.
    pub(crate) fn differing<'a>(&self, forms: &'a [Self]) -> Option<&'a Self> {
        forms.iter().find(|form| self.compare(form) == Comparison::Differs)
    }

    /// What this record did to `earlier`, if anything. If both are of one event, `compare` says how they compare.
    pub(crate) fn relation_to(&self, earlier: &Self, compare: impl FnOnce() -> Comparison) -> Option<Relation> {
        if self.identity() != earlier.identity() {
            return self.relation_to_event(earlier.event_id());
        }
        match compare() {
            Comparison::Resolves => Some(Relation::Resolved),
            Comparison::Differs => Some(Relation::Contradicted),
            Comparison::Same | Comparison::IsResolvedBy => None,
        }
    }
}

pub(crate) fn differing_forms(new: &Evidence, held: &Evidence) -> Problem {
    let (new, held) = (new.id(), held.id());
    let message = format!(
        "{new} and {held} are one event, and really differ; both are kept, and a claim that cites one is withheld until \
         it is admitted with --despite the other"
    );
    Problem::new(Code::DifferingForms, message)
}
