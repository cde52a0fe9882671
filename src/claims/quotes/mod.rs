//! Quotes of code: taking `lines` from a file, looking for them in the `files` of a work tree, and saying what has changed.

pub(super) mod broken;
pub(super) mod closest;
pub(super) mod files;
pub(super) mod lines;
