//! Everyday use: setting a project up, the hooks that keep it current, and saying what needs a person.

mod hook;
mod host;
mod init;
mod ordered;
mod status;

pub use hook::{Hook, HookOutput};
pub use init::{Init, InitReport};
pub use status::Status;
