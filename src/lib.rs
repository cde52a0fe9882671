//! Proofpress.

mod ahead;
mod canonical;
mod claims;
mod exchange;
mod import;
mod ledger;
mod problem;
mod profile;
mod record;
mod report;
pub mod schema;
#[cfg(test)]
mod testing;
mod text;
mod trace;

pub use canonical::{ClaimId, Digest, EntryId, EvidenceId, Number, SourceId};
pub use claims::{
    AdmissionReceipt, BlockedClaim, Check, Citation, ClaimState, ClaimStatus, Context, GovernedClaim, Proposal,
    Proposed, Reviewed,
};
pub use exchange::Crossed;
pub use import::{FileReport, FileStatus, Import, ImportReport, Interrupted, Source, Validation, Verdict, validate};
pub use ledger::{
    Disposition, EventType, EvidenceDetail, Filter, Later, Ledger, Proof, PublicKey, TimeBound, Verified,
};
pub use problem::{Class, Code, Problem, Result};
pub use record::{
    Claim, ClaimEntry, Confidence, Evidence, EvidenceSummary, Interval, Method, Relation, ReviewDecision,
};
pub use text::printable;
