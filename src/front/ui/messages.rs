//! Problems and checks, worded for a person who has this page and no command line.

use std::fmt::{self, Display};

use askama::filters::HtmlSafe;

use crate::base::problem::{Hint, Problem};
use crate::claims::Check;
use crate::front::html::{Links, prose};

/// A problem as a sentence in HTML, with its ids as links.
pub(super) struct Message(String);

pub(super) fn message(problem: &Problem) -> Message {
    Message(with_advice(&problem.message, problem.hint.as_deref()))
}

fn with_advice(finding: &str, hint: Option<&Hint>) -> String {
    let advice = match hint {
        // The page has a link or a button for each of these.
        None
        | Some(
            Hint::Status | Hint::Sync | Hint::Import | Hint::ListEvidence | Hint::ListClaims(_) | Hint::ShowClaim(_),
        ) => {
            return finding.into();
        }
        Some(Hint::Note) => "say why in the note".into(),
        Some(Hint::Amend) => "propose a new claim, or bring it back by amending it".into(),
        Some(Hint::Despite) => "to admit it all the same, tick each correction and say why in the note".into(),
        Some(Hint::Requote) => "amend it to quote the lines as they are now, or withdraw it".into(),
        Some(Hint::Reject(_)) => "reject it instead".into(),
        Some(Hint::Settle) => "open the right one, and admit it again with a note".into(),
        Some(Hint::Wait) => "try again".into(),
        Some(Hint::Checks(all)) => {
            all.iter().map(|(_, found, hint)| with_advice(found, Some(hint))).collect::<Vec<_>>().join("; and ")
        }
        Some(other @ (Hint::Do(_) | Hint::Terminal { .. })) => other.to_string(),
    };
    format!("{finding}; {advice}")
}

/// What is said of a check that holds.
pub(super) fn passed(check: Check) -> &'static str {
    match check {
        Check::EvidencePresent => "enough evidence",
        Check::EvidenceIntegrity => "evidence intact",
        Check::EvidenceCurrent => "evidence up to date",
        Check::SampleSize => "samples large enough",
        Check::QuotesCurrent => "quotes match the code",
        Check::NotExpired => "not expired",
        Check::NotSuperseded => "not replaced",
    }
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
    fn a_message_keeps_only_the_commands_that_the_page_cannot_replace() {
        let said = |text, hint| {
            message(&Problem::new(Code::NotSent, text).hint(hint))
                .to_string()
                .replace("<bdi>", "")
                .replace("</bdi>", "")
        };
        assert_eq!(said("no `<b>`", Hint::Sync), "No <code>&#60;b&#62;</code>.");
        assert_eq!(
            said("bad", Hint::terminal("run", "ledger verify")),
            "Bad; run <code>proofpress ledger verify</code>."
        );
    }
}
