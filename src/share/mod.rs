//! Shares a team's claims through a Git remote, and with an auditor.
//!
//! `parcel` says what may leave a ledger, and `receive` checks what enters one. A bundle is one way between the two. The
//! other is the team's ref, which `take` reads and `give` adds to, on the remote that `route` chooses.

mod bundle;
mod give;
mod item;
mod last_receive;
pub(crate) mod membership;
mod parcel;
mod proposals;
mod receive;
mod remote;
mod result_files;
mod route;
#[cfg(test)]
mod simulation;
mod sync;
mod take;

pub use bundle::{Audit, AuditedClaim, Bundle};
pub(crate) use last_receive::LastReceive;
pub(crate) use proposals::{propose, sends_proposals};
pub use result_files::{ResultFile, find_result_files};
pub(crate) use sync::has_unsent;
pub use sync::{Delivery, TeamSync};
pub use take::SyncReport;
