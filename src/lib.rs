//! Imports [TRACE](https://github.com/Thru-Echoes/TRACE) sessions as minimised evidence into a verifiable ledger, and
//! lets a claim on that evidence into an agent's context only after checks, policy and a human's review.
//!
//! ```
//! use proofpress::{ClaimAction, Import, Ledger, Proposal, ReviewDecision};
//!
//! let folder = tempfile::tempdir()?;
//! let ledger = Ledger::at(folder.path().join("ledger.db"));
//! let report = Import::new().run(&ledger, ["fixtures/kiln.trace.json"])?;
//! assert_eq!(report.failure(), None);
//!
//! let decision = ledger.evidence("trace:kiln-0412#evt_004")?.evidence;
//! let proposal = Proposal::new("Cool slowly", "Cool at 60 °C an hour.", "kiln", [decision.id()]);
//! let claim = ledger.propose(proposal)?.claim;
//! assert!(ledger.context(None)?.governed_context.is_empty());
//!
//! ledger.review(claim.id, ReviewDecision::Admit, "human:lead", None)?;
//! assert_eq!(ledger.context(None)?.governed_context[0].claim, claim);
//!
//! let history = ledger.claim(claim.id)?.history;
//! assert!(matches!(history[3].action(), ClaimAction::Admitted(outcome) if outcome.reviewer == "human:lead"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Import`] writes evidence, [`schema`] reviews TRACE versions, and nearly all else is a method of [`Ledger`]. A
//! failure is a [`Problem`] with a stable [`Code`]. The library never prints.
//!
//! The default features are `mcp`, which serves the binary alone, and `ui`, for the review page. Turn them off to leave out
//! the async runtime.

mod agents;
mod base;
mod claims;
mod evidence;
mod front;
mod ledger;
mod record;
pub mod schema;
mod share;
mod team;
#[cfg(test)]
mod testing;
mod trace;

/// The pages of the manual that have Rust examples, which run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/importing.md")]
mod manual {}

pub use agents::{Chores, Hook, HookOutput, Host, HostEvent, Init, InitReport, Status};
pub use base::canonical::{ClaimId, Digest, EntryId, EvidenceId, Number, SourceId};
pub use base::file::expand_home;
pub use base::problem::{Class, Code, Problem, Result};
pub use base::project::SecretsMode;
pub use base::secrets::mask_secrets;
pub use base::text::{printable, printable_json, printable_lines};
pub use claims::{
    AdmissionReceipt, Agent, Amended, Amendment, BlockedClaim, Briefing, BrokenClaim, ChangedQuote, Check, Checks,
    Citation, ClaimFilter, ClaimForAgent, ClaimRow, ClaimState, ClaimStatus, ClaimText, Context, ContextQuery,
    EarlierClaim, Erase, EraseReport, ErasedClaim, Failure, GovernedClaim, LaterText, Lines, Note, Omitted, OwnClaim,
    Passage, Proposal, Proposed, Reason, Repeated, Review, Reviewed, Reviewer, Seen, SimilarClaim, TakeBack, Version,
    WithdrawnClaim,
};
pub use evidence::import::{
    FileReport, FileStatus, Import, ImportReport, Interrupted, SessionStore, Source, Validation, Validity, validate,
};
pub use evidence::prov::ProvGraph;
pub use evidence::python::{ExchangeReport, GitExchange};
pub use evidence::scan::{StoredSecret, scan};
#[doc(hidden)]
pub use front::cli::run as run_command;
pub use front::report::Report;
#[cfg(feature = "ui")]
pub use front::ui::ReviewPage;
pub use ledger::{
    EvidenceDetail, EvidenceRow, Filter, Found, Ids, LaterRecord, Ledger, Proof, PublicKey, TimeBound, Verified,
};
pub use record::{
    Actor, Annotation, Claim, ClaimAction, ClaimEntry, Confidence, Contribution, Decision, Disposition, Erased,
    ErasedRecord, EventType, Evidence, EvidenceSummary, IdentityBasis, Interval, Method, PathPattern, Payload, Quote,
    Relation, ReviewDecision, ReviewOutcome, SignedStatement, SshKey, StateChange, Subject, Term, Time, ToolCall,
};
pub use share::membership::{Team, TeamChange};
pub use share::{
    Audit, AuditedClaim, AuditedStatement, Bundle, Delivery, ResultFile, SyncReport, TeamSync, find_result_files,
};
