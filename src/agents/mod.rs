//! Gets each approved claim in front of the agent whose task it bears on, and says what needs a person.
//!
//! `init` wires up the `hosts`. They send an `event` to a `hook`, which does its `chores` and answers with the `briefing` or a
//! `follow_up`. `session` remembers what each agent has been given.

mod briefing;
mod chores;
mod event;
mod follow_up;
mod hook;
mod hosts;
mod init;
mod output;
mod page;
mod session;
mod status;
mod trace_setup;

pub use chores::Chores;
pub use event::HostEvent;
pub use hook::Hook;
pub use hosts::Host;
pub use init::{Init, InitReport};
pub use status::Status;
