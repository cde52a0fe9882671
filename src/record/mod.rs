//! What the ledger holds: source records, receipts and entries, with their ids.

mod claim;
mod code;
mod command;
mod entry;
mod evidence;
mod history;
pub(crate) mod link;
mod masking;
mod payload;
mod project;
mod sameness;
mod source;
mod statement;
mod term;
mod time;

pub use claim::Claim;
pub use code::{PathPattern, Quote};
pub use command::CommandPattern;
pub(crate) use entry::{Blank, EntryBody, Erasure, LedgerEntry};
pub use entry::{Erased, ErasedRecord};
pub(crate) use evidence::{Comparison, MAX_COMPARED, differing_forms};
pub use evidence::{Evidence, EvidenceSummary};
pub use history::{ClaimAction, ClaimEntry, IdentityBasis, ReviewDecision, ReviewOutcome};
pub use link::Relation;
pub(crate) use masking::{Finding, changed_fields_masked, findings_in, holds_marker, masked};
pub use payload::{
    Actor, Annotation, Confidence, Contribution, Decision, Interval, Method, Payload, StateChange, ToolCall,
};
pub(crate) use project::{ProjectFilter, ProjectKey};
pub(crate) use sameness::{changed_fields, is_adoption, is_resolution};
#[cfg(test)]
pub(crate) use source::Receipt;
pub(crate) use source::{Attributes, Draft, Sealed, SourceRecord, source_id};
pub(crate) use statement::{Act, Admission, EntryKind, Overtaken, Roster, Statement};
pub use statement::{Ends, SignedStatement, SshKey, Subject};
pub(crate) use term::EventKind;
pub use term::{Disposition, EventType, Term};
pub use time::Time;
pub(crate) use time::{Instant, Moment, now_text};

/// The `schema_version` of every entry.
pub(crate) const ENTRY_VERSION: &str = "proofpress/knowledge-event/v2";
/// Stored beside each record, outside every hash. It rises when a release keeps other fields.
pub(crate) const PROFILE_VERSION: i64 = 1;
