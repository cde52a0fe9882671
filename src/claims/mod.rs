//! The admission boundary: a claim reaches governed context only through checks, policy and a human's review.
//!
//! The `judge` is pure, and alone says how a claim stands. It reads a ledger through a `docket`, and the `projection` keeps
//! what it has said. `propose`, `review`, `amend`, `retire` and `erase` write, and the rest read.

mod agent;
mod amend;
mod briefing;
mod broken;
mod budget;
mod closest;
mod context;
#[cfg(feature = "ui")]
mod contradictions;
mod docket;
mod erase;
mod judge;
mod lines;
mod list;
mod markdown;
mod named_files;
mod projection;
mod prompt;
mod propose;
mod quotes;
mod repeats;
mod retire;
mod review;
mod reviewer;
mod wording;

pub use agent::{Agent, ClaimForAgent, ClaimText, OwnClaim};
pub use amend::{Amended, Amendment};
pub use briefing::{Briefing, EarlierClaim, LaterText, Note, SimilarClaim, Version};
pub use broken::BrokenClaim;
pub use closest::{ChangedQuote, Passage};
pub use context::{AdmissionReceipt, BlockedClaim, Context, ContextQuery, GovernedClaim, Omitted, WithdrawnClaim};
#[cfg(feature = "ui")]
pub(crate) use contradictions::contradicted_by;
pub use docket::ClaimStatus;
pub(crate) use docket::Docket;
pub use erase::{Erase, EraseReport, ErasedClaim};
pub(crate) use erase::{is_erased_for_all, record_erasure};
pub(crate) use judge::{Case, Concern, Overtaking, Policy, Records, Rules, Verdict};
pub use judge::{Check, Checks, Citation, ClaimState, Failure, Reason, TakeBack};
pub use lines::Lines;
pub use list::{ClaimFilter, ClaimRow};
pub(crate) use named_files::NamedFiles;
pub(crate) use projection::{Key, Listed, Projection, files_first};
pub use propose::{Proposal, Proposed};
pub(crate) use quotes::QuotedFiles;
pub use repeats::Repeated;
pub use review::{Review, Reviewed};
pub(crate) use reviewer::objection_to_act;
pub use reviewer::{Reviewer, Seen};
pub(crate) use wording::could_be_proposed;
