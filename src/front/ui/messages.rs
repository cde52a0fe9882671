//! The library's messages, reworded for a person who has this page and no command line.

use std::fmt::{self, Display};

use askama::filters::HtmlSafe;

use crate::base::problem::Problem;
use crate::claims::ClaimState;
use crate::front::html::{Links, prose, words};

/// Each check, and what is said of it when it holds.
const CHECKS: [(&str, &str); 7] = [
    ("evidence_present", "enough evidence"),
    ("evidence_integrity", "evidence intact"),
    ("evidence_current", "evidence up to date"),
    ("sample_size", "samples large enough"),
    ("quotes_current", "quotes match the code"),
    ("not_expired", "not expired"),
    ("not_superseded", "not replaced"),
];

/// What a message says for the command line, and what the page says in its place.
const REWORDINGS: [(&str, &str); 7] = [
    ("with --note", "in the note"),
    (
        "propose a claim that cites the later evidence too, or admit this one with --despite",
        "to admit it all the same, tick each correction and say why in the note",
    ),
    ("with `proofpress amend`", "by amending it"),
    ("it is recorded here, but not all was sent: ", ""),
    ("(reject)", "(rejected)"),
    ("(request_changes)", "(sent back)"),
    (", or raise --wait", ""),
];

/// Advice to run these is left out, since the page has a link or a button for each.
const COMMANDS_ON_THE_PAGE: [&str; 6] =
    ["claims list", "claims show", "evidence list", "evidence import`", "status`", "sync`"];

/// A problem as a sentence in HTML, with its ids as links.
pub(super) struct Message(String);

pub(super) fn message(problem: &Problem) -> Message {
    let mut text = problem.message.replace(&format!(" ({})", problem.code), "");
    for (original, reworded) in REWORDINGS {
        text = text.replace(original, reworded);
    }
    for (check, _) in CHECKS {
        text = text.replace(&format!("{check} fails: "), "");
    }
    for state in ClaimState::ALL {
        text = text.replace(&format!("is now {state}"), &format!("is now marked “{}”", words(state)));
    }
    let is_on_the_page = |advice: &str| {
        let command = ["run", "see"].iter().find_map(|verb| advice.strip_prefix(verb)?.strip_prefix(" `proofpress "));
        command.is_some_and(|command| COMMANDS_ON_THE_PAGE.iter().any(|known| command.starts_with(known)))
    };
    Message(text.split("; ").filter(|clause| !is_on_the_page(clause)).collect::<Vec<_>>().join("; "))
}

pub(super) fn passed(check: crate::claims::Check) -> String {
    CHECKS.iter().find(|(name, _)| *name == check.to_string()).map_or_else(|| words(check), |(_, said)| (*said).into())
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, part) in self.0.trim_end_matches('.').split('`').enumerate() {
            match index {
                0 => Links::Pages.linked(part).capitalized().fmt(f)?,
                _ if index % 2 == 0 => Links::Pages.linked(part).fmt(f)?,
                _ => write!(f, "<code>{}</code>", prose(part))?,
            }
        }
        f.write_str(".")
    }
}

impl HtmlSafe for Message {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::problem::Code;

    #[test]
    fn a_message_loses_its_codes_and_keeps_the_advice_that_the_page_cannot_replace() {
        let said =
            |text| message(&Problem::new(Code::NotSent, text)).to_string().replace("<bdi>", "").replace("</bdi>", "");
        assert_eq!(
            said("not sent (not_sent): no `<b>`; run `proofpress sync`"),
            "Not sent: no <code>&#60;b&#62;</code>."
        );
        assert_eq!(said("sample_size fails: it is now needs_revision"), "It is now marked “needs revision”.");
        assert_eq!(said("bad; run `proofpress ledger verify`"), "Bad; run <code>proofpress ledger verify</code>.");
    }
}
