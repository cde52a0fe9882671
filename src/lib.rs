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
//! [`Import`] writes evidence, [`schema`] reviews TRACE versions, and every other operation is a method of [`Ledger`]. The
//! types in their answers are in [`data`]. A failure is a [`Problem`] with a stable [`Code`]. The library never prints.
//!
//! The default features are `mcp` and `ui`, which serve the binary alone. Turn them off to leave out the async runtime.
#![cfg_attr(
    not(all(feature = "mcp", feature = "ui")),
    allow(dead_code, unused_imports, reason = "some is only for them")
)]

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

pub use base::problem::{Class, Code, Hint, Problem, Result};
pub use claims::Proposal;
use data::{
    ClaimEntry, ClaimId, ClaimStatus, Context, EvidenceDetail, Filter, Proposed, Reviewed, SyncReport, Verified,
};
pub use evidence::import::Import;
pub use ledger::Ledger;
pub use record::{ClaimAction, ReviewDecision};

/// The types that operations take and give.
pub mod data {
    pub use crate::base::canonical::{ClaimId, Digest, EntryId, EvidenceId, Number, SourceId};
    pub use crate::base::project::SecretsMode;
    pub use crate::claims::{
        AdmissionReceipt, BlockedClaim, Check, Checks, Citation, ClaimState, ClaimStatus, Context, Failure,
        GovernedClaim, Lines, Omitted, Proposed, Reason, Reviewed, SimilarClaim, TakeBack, WithdrawnClaim,
    };
    pub use crate::evidence::import::{FileReport, FileStatus, ImportReport, Interrupted, Source};
    pub use crate::ledger::{EvidenceDetail, Filter, LaterRecord, TimeBound, Verified};
    pub use crate::record::{
        Actor, Annotation, Claim, ClaimEntry, CommandPattern, Confidence, Contribution, Decision, Disposition, Ends,
        Erased, ErasedRecord, EventType, Evidence, EvidenceSummary, IdentityBasis, Interval, Method, PathPattern,
        Payload, Quote, Relation, ReviewOutcome, SignedStatement, StateChange, Term, Time, ToolCall,
    };
    pub use crate::share::SyncReport;
}

/// For this package's own binary, tests and fuzz targets. It is no part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::agents::HostEvent;
    pub use crate::agents::hook::answer;
    pub use crate::claims::{Agent, ContextQuery, Review, Reviewer, SourceFile, alignments, supersede};
    pub use crate::evidence::import::SessionStore;
    pub use crate::evidence::python::GitExchange;
    pub use crate::front::cli::run;
    pub use crate::ledger::{Proof, PublicKey};
    pub use crate::share::{Audit, Bundle, TeamSync};
}

/// Each operation reads the project's settings anew, so a program that runs for long sees them change.
impl Ledger {
    /// Finds evidence by `evd_…`, by `src_…`, or by `trace:session#event`, which gives the event's newest record.
    pub fn evidence(&self, id: &str) -> Result<EvidenceDetail> {
        EvidenceDetail::find(&self.afresh(), id)
    }

    /// The evidence that meets a filter, in ledger order, as the ledger stood at this call.
    pub fn list_evidence(&self, filter: &Filter) -> Result<impl Iterator<Item = Result<EvidenceDetail>> + use<>> {
        ledger::list_details(&self.afresh(), filter)
    }

    /// Records a claim, which admits nothing. The same proposal again writes nothing.
    pub fn propose(&self, proposal: Proposal) -> Result<Proposed> {
        share::propose(&self.afresh(), proposal)
    }

    /// Records a human's decision on a claim. In a team it is signed with the key that the command line would use.
    pub fn review(
        &self,
        claim: ClaimId,
        decision: ReviewDecision,
        reviewer: &str,
        note: Option<&str>,
    ) -> Result<Reviewed> {
        let review = claims::Review { note: note.map(Into::into), ..claims::Review::new([claim], decision) };
        Ok(review.run(&self.afresh(), &claims::Reviewer::named(reviewer))?.remove(0))
    }

    /// Takes back a claim that has been admitted. Agents are told the note.
    pub fn withdraw(&self, claim: ClaimId, reviewer: &str, note: &str) -> Result<ClaimEntry> {
        claims::withdraw(&self.afresh(), &claims::Reviewer::named(reviewer), claim, note)
    }

    /// One claim, judged now. An erased one fails with [`Code::Erased`].
    pub fn claim(&self, id: ClaimId) -> Result<ClaimStatus> {
        ClaimStatus::of(&self.afresh(), id)
    }

    /// What an agent may rely on, in one scope or in all.
    pub fn context(&self, scope: Option<&str>) -> Result<Context> {
        claims::ContextQuery::new().scope(scope).run(&self.afresh())
    }

    /// Exchanges claims and signed reviews with the team's Git remote.
    pub fn sync(&self) -> Result<SyncReport> {
        share::TeamSync::new().run(&self.afresh())
    }

    /// Checks the whole ledger against itself, and names the first bad entry.
    pub fn verify(&self) -> Result<Verified> {
        ledger::attest::verify(&self.afresh())
    }

    /// Every entry as canonical JSON, in order, as the ledger stood at this call. An erased one gives its leaf hash.
    pub fn export(&self) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        ledger::export(&self.afresh())
    }
}

/// The pages of the manual that have Rust examples, which run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../docs/importing.md")]
mod manual {}
