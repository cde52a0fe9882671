//! What every other folder needs, and none of the rules about evidence or claims.

pub(crate) mod ahead;
pub(crate) mod canonical;
pub(crate) mod file;
pub(crate) mod git;
pub(crate) mod hint;
pub(crate) mod problem;
pub(crate) mod project;
pub(crate) mod secrets;
pub(crate) mod shell;
pub(crate) mod text;
