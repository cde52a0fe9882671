//! The admission boundary: a claim reaches governed context only through checks, policy and a human's review.
//!
//! A `Case` is all that the ledger holds about one claim, and `Rules` are what it is judged under. `rulings`, `checks` and
//! `state` are pure functions of those two. `propose`, `review`, `amend`, `retire` and `erase` write, and the rest read.

mod agent;
mod amend;
mod briefing;
mod broken;
mod budget;
mod case;
mod checks;
mod closest;
mod context;
#[cfg(feature = "ui")]
mod contradictions;
mod copies;
mod erase;
mod index;
mod lines;
mod list;
mod markdown;
mod named_files;
mod overtaking;
mod policy;
mod prompt;
mod propose;
mod quotes;
mod read;
mod repeats;
mod retire;
mod review;
mod reviewer;
mod rules;
mod rulings;
mod standing;
mod state;
#[cfg(test)]
mod tests;
mod wording;

pub use agent::{Agent, ClaimForAgent, ClaimText, OwnClaim};
pub use amend::{Amended, Amendment};
pub use briefing::{Briefing, EarlierClaim, LaterText, Note, SimilarClaim};
pub use broken::BrokenClaim;
pub use case::Citation;
pub(crate) use case::{Case, proposed};
pub use checks::Check;
pub use closest::{ChangedQuote, Passage};
pub use context::{AdmissionReceipt, BlockedClaim, Context, ContextQuery, GovernedClaim, Omitted, WithdrawnClaim};
#[cfg(feature = "ui")]
pub(crate) use contradictions::contradicted_by;
pub use copies::TakeBack;
pub(crate) use copies::{check_stands_alone, holding_back_copies, unseen_erasure};
pub use erase::{Erase, EraseReport, ErasedClaim};
pub(crate) use erase::{is_erased_for_all, record_erasure};
pub(crate) use index::{Index, files_first};
pub use lines::Lines;
pub use list::ClaimRow;
pub(crate) use named_files::NamedFiles;
pub(crate) use overtaking::Overtaking;
pub(crate) use policy::Policy;
pub use propose::{Proposal, Proposed};
pub(crate) use quotes::QuotedFiles;
pub use read::ClaimStatus;
pub(crate) use read::Judged;
pub use repeats::Repeated;
#[cfg(feature = "ui")]
pub(crate) use repeats::repeats_among;
pub use review::{Review, Reviewed};
pub use reviewer::Reviewer;
pub(crate) use reviewer::objection_to_act;
pub(crate) use rules::Rules;
pub(crate) use rulings::Rulings;
pub(crate) use standing::Standing;
pub use state::ClaimState;
pub(crate) use wording::could_be_proposed;
