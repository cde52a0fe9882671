//! What the ledger holds: source records, receipts and entries, with their ids.

mod claim;
mod code;
mod entry;
mod evidence;
mod forms;
mod history;
pub(crate) mod link;
mod masking;
mod payload;
mod project;
mod sameness;
mod seal;
mod source;
mod splice;
mod statement;
mod term;
mod terms;
mod time;

pub use claim::Claim;
pub use code::{PathPattern, Quote};
pub(crate) use entry::{Blank, EntryBody, Erasure, LedgerEntry, Overtaken};
pub use entry::{Erased, ErasedRecord, Subject};
pub use evidence::{Evidence, EvidenceSummary};
pub(crate) use forms::{Comparison, MAX_COMPARED, differing_forms};
pub(crate) use history::EntryKind;
pub use history::{ClaimAction, ClaimEntry, IdentityBasis, ReviewDecision, ReviewOutcome};
pub use link::Relation;
pub(crate) use masking::{Finding, changed_fields_masked, findings_in, holds_marker, masked};
pub use payload::{
    Actor, Annotation, Confidence, Contribution, Decision, Interval, Method, Payload, StateChange, ToolCall,
};
pub(crate) use project::{ProjectFilter, ProjectKey};
pub(crate) use sameness::{changed_fields, is_adoption, is_resolution};
pub(crate) use seal::{Draft, Sealed, source_id};
#[cfg(test)]
pub(crate) use source::Receipt;
pub(crate) use source::{Attributes, SourceRecord};
pub(crate) use statement::{Act, Admission, Roster, Statement};
pub use statement::{SignedStatement, SshKey};
pub(crate) use terms::EventKind;
pub use terms::{Disposition, EventType, Term};
pub use time::Time;
pub(crate) use time::{Instant, Moment, now_text};

/// The `schema_version` of every entry.
pub(crate) const ENTRY_VERSION: &str = "proofpress/knowledge-event/v2";
/// Stored beside each record, outside every hash. It rises when a release keeps other fields.
pub(crate) const PROFILE_VERSION: i64 = 1;
