//! The names that reviewers go by.

use caseless::default_case_fold_str as fold_case;

use crate::base::text::{excerpt, visible};

const MACHINE_PREFIXES: [&str; 3] = ["agent:", "ai:", "system:"];

/// Why nobody may review under this handle, if that is so.
pub(crate) fn objection_to_handle(handle: &str) -> Option<String> {
    let folded = fold_case(&visible(handle));
    if folded.is_empty() {
        Some("the reviewer is blank; give your own handle, like human:lead".into())
    } else if MACHINE_PREFIXES.iter().any(|prefix| folded.starts_with(prefix)) {
        Some(format!(
            "`{}` is a machine's handle; a human must review, under a handle like human:lead",
            excerpt(handle)
        ))
    } else {
        None
    }
}

/// Ignoring case, surrounding space and invisible characters.
pub(crate) fn is_same_person(one: &str, other: &str) -> bool {
    fold_case(&visible(one)) == fold_case(&visible(other))
}
