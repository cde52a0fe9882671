//! What an import will do after a change, and what its maintainer must.

use super::{Change, Effect, Rule};
use crate::schema::{Fate, Field, Impact};

const HOW_TO_CLASSIFY: &str = "Drop it unless it is needed as evidence and cannot quote a prompt or a tool's output.";

/// `field` is the row of the changed property, which for the new name in a rename is that of the old name.
pub(super) fn advice(change: &Change, field: Option<&Field>, is_of_trace: bool) -> Option<String> {
    let is_kept = field.is_some_and(|field| field.fate == Fate::Keep);
    let text = match (change.profile, change.rule) {
        _ if !is_of_trace && change.effect != Effect::Unknown => return None,
        _ if change.renamed.is_some() && is_kept => {
            "Records of the new version will lack this value until its new name is kept. Give the new name a row with \
             the fate `keep`, leave the old row for earlier versions, and store both under the old name."
        }
        (Impact::Unclassified, Rule::PropertyAdded) if is_of_trace && !change.is_in_definition() => {
            let how = match change.renamed {
                Some(_) if field.is_some() => "If it is that field, drop it like its old name.",
                _ => HOW_TO_CLASSIFY,
            };
            return Some(format!("The field table has no fate for this, and the build fails until it does. {how}"));
        }
        _ if change.effect == Effect::Unknown => {
            "Its effect is not proved: compare this part of the two schemas by eye."
        }
        _ if change.is_in_definition() => "No session uses this definition, so there is nothing to do.",
        (Impact::Dropped, _) => "An import drops this unread, so there is nothing to do.",
        (Impact::Unclassified, Rule::PropertyRemoved) => "An import never read this, so there is nothing to do.",
        (Impact::Unclassified, _) => {
            return Some(format!("The field table has no fate for this, or for what holds it. {HOW_TO_CLASSIFY}"));
        }
        (Impact::Kept, _) => of_kept(change, field),
    };
    Some(text.into())
}

/// `schemas/README.md` states the rules that these follow from.
fn of_kept(change: &Change, field: Option<&Field>) -> &'static str {
    let (has_presence, only_widens) =
        (field.is_some_and(|field| field.presence.is_some()), change.effect == Effect::Widens);
    match change.rule {
        Rule::PropertyAdded if change.inside.iter().any(|inner| inner.profile == Impact::Unclassified) => {
            "An import will store this, but the build fails until the field table has a row for each property inside it."
        }
        Rule::PropertyAdded => {
            "The field table already has its fate, so an import will check and store what is kept of it. Make sure that \
             none of that can quote a prompt or a tool's output."
        }
        Rule::PropertyRemoved if field.is_some_and(|field| field.lent_by.is_some()) => {
            "An import will go on reading it by the definition that its row borrows, but producers may stop writing it. \
             Find out what replaces it, and keep that too."
        }
        Rule::PropertyRemoved => {
            "Records of the new version will lack it, and so will whatever depends on it. Find out what replaces it, \
             keep that too, and leave this row for earlier versions."
        }
        Rule::RequiredAdded | Rule::RequiredRemoved if has_presence => {
            "Its row's `presence` overrides the schema, so an import will do as before. Check that the row is still right."
        }
        Rule::RequiredAdded => {
            "An import will refuse a session of the new version that lacks it. That needs no code, but if it may also be \
             null, the build fails until its row has a `presence`."
        }
        Rule::RequiredRemoved => {
            "An import will accept its absence, and the build points at any code that needs it. Handle its absence \
             there, or give its row the `presence` `required`."
        }
        Rule::NullabilityChanged => {
            "An import takes null for absent, so an optional field is read as before. If it is required and may be null, \
             the build fails until its row has a `presence`."
        }
        Rule::TypeChanged | Rule::ItemsChanged => {
            "This breaks the build, as a kept field has one JSON type in all versions. Teach the import both types \
             before you pin the new version."
        }
        Rule::EnumChanged
            if change.effect != Effect::Narrows && field.is_some_and(|field| field.path == "/events/*/type") =>
        {
            "An import has no record for a new type of event, and the build fails until you write one."
        }
        Rule::EnumChanged if change.effect != Effect::Narrows => {
            "An import will store a new value as it is, and allow only the listed ones. That needs no code, unless a \
             filter or a check should treat the new value specially."
        }
        Rule::EnumChanged
        | Rule::RangeChanged
        | Rule::LengthChanged
        | Rule::PatternChanged
        | Rule::MultipleChanged
        | Rule::UniquenessChanged => {
            if only_widens {
                "An import will accept more in sessions of the new version, as far as the profile's own rules allow. \
                 That needs no code."
            } else {
                "An import will refuse a session of the new version that breaks the new rule, and leave earlier versions \
                 alone. That needs no code, unless the build says that it cannot enforce the rule."
            }
        }
        Rule::DefaultChanged => {
            "An import stores no default, but takes an absent value to equal the default of the session's version. That \
             needs no code: check that producers who leave it out mean the new one."
        }
        Rule::FormatChanged => {
            "An import does not enforce `format`, so it will do as before. Check that the new values still meet the \
             profile's own rules."
        }
        Rule::ObjectOpened => "An import never looks at undeclared keys, so there is nothing to do.",
        _ => {
            "An import cannot enforce such a rule on a kept field, so the build fails if the new schema has one there. \
             Teach the build the keyword before you pin the new version."
        }
    }
}
