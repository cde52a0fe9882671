//! The admission boundary: a claim reaches governed context only through checks, policy and a human's review.
//!
//! The `judge` is pure, and alone says how a claim stands. It reads a ledger through a `docket`, and the `projection` keeps
//! what it has said. The `acts` write, and the rest read.

mod acts;
mod agent;
mod briefing;
mod context;
mod docket;
mod judge;
mod list;
mod named_files;
mod paths;
mod projection;
mod quotes;
mod refusal;
mod repeats;

pub use acts::amend::Amendment;
pub(crate) use acts::erase::is_erased_for_all;
pub use acts::erase::{Erase, EraseReport, ErasedClaim};
pub(crate) use acts::propose::propose;
pub use acts::propose::{Proposal, Proposed};
pub use acts::retire::{supersede, withdraw};
pub(crate) use acts::review::evaluate;
pub use acts::review::{Review, Reviewed};
pub use acts::reviewer::{Reviewer, Seen};
pub(crate) use acts::reviewer::{objection_to_act, record_erasure};
pub(crate) use acts::wording::could_be_proposed;
pub use agent::Agent;
pub use briefing::{Briefing, EarlierClaim, SimilarClaim};
pub(crate) use context::newest_withdrawals;
pub use context::{AdmissionReceipt, BlockedClaim, Context, ContextQuery, GovernedClaim, Omitted, WithdrawnClaim};
pub use docket::ClaimStatus;
pub(crate) use docket::Docket;
pub(crate) use judge::{Case, Concern, Overtaking, Policy, Records, Rules, Verdict};
pub use judge::{Check, Checks, Citation, ClaimState, Failure, Reason, TakeBack};
pub(crate) use list::found_by;
pub use list::{ClaimFilter, ClaimRow};
pub(crate) use named_files::NamedFiles;
pub(crate) use paths::without_files;
pub(crate) use projection::{Due, Key, Listed, Projection, files_first};
pub(crate) use quotes::broken::{Affected, Impact};
pub use quotes::closest::alignments;
pub(crate) use quotes::closest::{ChangedQuote, Passage};
pub(crate) use quotes::files::QuotedFiles;
pub use quotes::files::SourceFile;
pub use quotes::lines::Lines;
pub(crate) use refusal::Refusal;
pub use repeats::Repeated;
pub(crate) use repeats::contradicted_by;
