//! What differs between two texts, or between a claim and its revision.

use std::fmt::{self, Display};
use std::time::Duration;

use askama::filters::{Escaper, Html, HtmlSafe};
use similar::{DiffTag, TextDiff};

use crate::base::text::printable_lines;
use crate::claims::ChangedQuote;
use crate::front::html::{labelled_patterns, utc};
use crate::record::Claim;

/// After this long the rest is shown as replaced, which is true but coarse.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Stored text as HTML, with the words that went struck out and those that came marked.
pub(super) struct Changes([String; 2]);

pub(super) fn changes(old: &str, new: &str) -> Changes {
    Changes([old, new].map(|text| printable_lines(text).into()))
}

/// The quote of this number, if the code no longer has its lines.
pub(super) fn changed_quote(all: &[ChangedQuote], number: usize) -> Option<&ChangedQuote> {
    all.iter().find(|changed| changed.number == number)
}

/// Each field that a revision changes, with its label. Evidence is shown apart, as links.
pub(super) fn revised_fields(old: &Claim, new: &Claim) -> Vec<(&'static str, Changes)> {
    let differing = fields(old).into_iter().zip(fields(new)).filter(|(old, new)| old != new);
    differing.map(|((label, old), (_, new))| (label, changes(&old, &new))).collect()
}

fn fields(claim: &Claim) -> Vec<(&'static str, String)> {
    let quotes = claim.quotes.iter().map(|quote| format!("{}:\n{}", quote.path, quote.text));
    let others = [
        ("Title", claim.title.clone()),
        ("Statement", claim.statement.clone()),
        ("Scope", claim.scope.clone()),
        ("Always given", if claim.always { "yes" } else { "no" }.into()),
        ("Expires", claim.expires_at.as_ref().map_or_else(|| "never".into(), |expiry| utc(expiry.instant()))),
        ("Quotes", quotes.collect::<Vec<_>>().join("\n")),
    ];
    others.into_iter().chain(labelled_patterns(claim).map(|(label, list)| (label, list.join("\n")))).collect()
}

impl Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_words(&self.0[0], &self.0[1]);
        f.write_str("<bdi>")?;
        for (tag, old, new) in diff.ops().iter().map(similar::DiffOp::as_tag_tuple) {
            let (old, new) = (diff.old_slices()[old].concat(), diff.new_slices()[new].concat());
            if tag == DiffTag::Equal {
                Html.write_escaped_str(&mut *f, &old)?;
                continue;
            }
            for (element, text) in [("del", old), ("ins", new)].iter().filter(|(_, text)| !text.is_empty()) {
                write!(f, "<{element}>")?;
                Html.write_escaped_str(&mut *f, text)?;
                write!(f, "</{element}>")?;
            }
        }
        f.write_str("</bdi>")
    }
}

impl HtmlSafe for Changes {}

#[cfg(test)]
mod tests {
    #[test]
    fn changed_words_are_marked_and_stay_text() {
        assert_eq!(
            super::changes("<b> is 30 s", "<b> is <60\u{202e} s").to_string(),
            "<bdi>&#60;b&#62; is <del>30</del><ins>&#60;60\\u{202e}</ins> s</bdi>"
        );
    }
}
