//! Gets each approved claim to an agent before it acts, and says what needs a person.
//!
//! `init` wires up the `hosts`. They send an `event` to a `hook`, which does its `chores` and reads the event as a `cue`. The
//! cue says which claims it calls for, and `answer` words those, with the `briefing` at a start. `deliveries` records what was
//! given, and keeps each agent's `session`.

mod answer;
mod briefing;
mod chores;
mod cue;
mod deliveries;
mod event;
pub(crate) mod hook;
mod hosts;
mod init;
mod output;
mod session;
mod status;
mod trace_setup;

pub(crate) use chores::{Chores, sending_disputes};
pub(crate) use cue::{Brought, Trial};
pub(crate) use deliveries::{Deliveries, DeliveryFilter};
pub use event::HostEvent;
pub(crate) use hosts::Host;
pub(crate) use init::{Init, InitReport};
pub(crate) use session::How;
pub(crate) use session::SessionId;
pub(crate) use status::Status;
