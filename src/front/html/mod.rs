//! What the report and the review page share: how stored text, an event and a plot are shown.

mod event;
mod history;
mod plot;
mod reasons;

use std::collections::HashSet;
use std::fmt::{self, Display};

use askama::filters::{Escaper, Html, HtmlSafe};
pub(crate) use event::EventView;
pub(crate) use history::History;
pub(crate) use plot::{Chains, Plot};
pub(crate) use reasons::Reasons;

use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::text::printable_lines;
use crate::record::{Claim, Evidence, Instant, Moment};

/// The length of `evd_…` and `clm_…`.
const ID_BYTES: usize = 20;
/// How much of a text stands for it in a link.
const BRIEF_CHARS: usize = 200;

/// Where the ids on a page lead.
pub(crate) enum Links {
    /// To places on the same page, which has only these.
    Within(HashSet<EvidenceId>, HashSet<ClaimId>),
    /// To a page for each.
    Pages,
}

impl Links {
    pub(crate) fn evidence(&self, id: EvidenceId) -> Option<String> {
        match self {
            Self::Within(evidence, _) => evidence.contains(&id).then(|| format!("#{id}")),
            Self::Pages => Some(format!("event?id={id}")),
        }
    }

    fn claim(&self, id: ClaimId) -> Option<String> {
        match self {
            Self::Within(_, claims) => claims.contains(&id).then(|| format!("#{id}")),
            Self::Pages => Some(format!("claim?id={id}")),
        }
    }

    /// Like [`prose`], with each id in the text as a link.
    pub(crate) fn linked(&self, text: impl Display) -> Prose<'_> {
        Prose { text: text.to_string(), links: Some(self) }
    }

    fn target(&self, id: &str) -> Option<String> {
        id.parse().ok().and_then(|id| self.evidence(id)).or_else(|| self.claim(id.parse().ok()?))
    }
}

/// Stored text as HTML. It keeps its lines and tabs, shows hidden characters as escapes, and cannot reorder its neighbours.
pub(crate) struct Prose<'a> {
    text: String,
    links: Option<&'a Links>,
}

impl Prose<'_> {
    /// For our own words. An id, a handle or a file's name keeps its case.
    pub(crate) fn capitalized(mut self) -> Self {
        let first_word = self.text.split(' ').next().unwrap_or_default().trim_end_matches([',', ':', ';']);
        if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            self.text[..1].make_ascii_uppercase();
        }
        self
    }
}

impl Display for Prose<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = printable_lines(&self.text);
        f.write_str("<bdi>")?;
        let mut written = 0;
        for (underscore, _) in text.match_indices('_') {
            let Some(start) = underscore.checked_sub("evd".len()).filter(|start| *start >= written) else { continue };
            if let Some(id) = text.get(start..start + ID_BYTES)
                && let Some(target) = self.links.and_then(|links| links.target(id))
            {
                Html.write_escaped_str(&mut *f, &text[written..start])?;
                write!(f, r#"<a href="{target}"><code>{id}</code></a>"#)?;
                written = start + ID_BYTES;
            }
        }
        Html.write_escaped_str(&mut *f, &text[written..])?;
        f.write_str("</bdi>")
    }
}

impl HtmlSafe for Prose<'_> {}

pub(crate) fn prose(text: impl Display) -> Prose<'static> {
    Prose { text: text.to_string(), links: None }
}

/// The start of an event's main text. It is never blank, so that it can be clicked.
pub(crate) fn brief(evidence: &Evidence) -> Prose<'static> {
    let summary = evidence.summary().summary;
    let mut chars = summary.trim().chars();
    let start: String = chars.by_ref().take(BRIEF_CHARS).collect();
    prose(match chars.next() {
        Some(_) => start + "…",
        None if start.is_empty() => "(no description)".into(),
        None => start,
    })
}

pub(crate) fn labelled_patterns(claim: &Claim) -> [(&'static str, Vec<&str>); 3] {
    let [paths, commands, forbids] = claim.patterns().map(|(_, list)| list);
    [("Files", paths), ("Commands", commands), ("Forbids", forbids)]
}

/// `needs_review` as "needs review".
pub(crate) fn words(name: impl Display) -> String {
    name.to_string().replace('_', " ")
}

pub(crate) fn instant(evidence: &Evidence) -> Option<Instant> {
    Some(Moment::parse(evidence.record.timestamp.as_deref()?)?.instant)
}

/// The UTC date, and the time of day to the second.
pub(crate) fn day_and_time(instant: Instant) -> Option<(String, String)> {
    instant.to_utc()?.split_once('T').map(|(day, time)| (day.into(), time[..8].into()))
}

/// To the minute. Every time on a page is in this one zone.
pub(crate) fn utc(instant: Option<Instant>) -> String {
    instant.and_then(day_and_time).map_or_else(|| "no time".into(), |(day, time)| format!("{day} {time:.5} UTC"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ids_that_lead_somewhere_are_links_and_the_rest_is_escaped() {
        let (here, away) = ("evd_0123456789abcdef", "clm_0123456789abcdef");
        let links = Links::Within([here.parse().unwrap()].into(), HashSet::new());
        assert_eq!(
            links.linked(format!("_é_<{here}_{away}\n\t\u{202e}evd_é")).to_string(),
            format!("<bdi>_é_&#60;<a href=\"#{here}\"><code>{here}</code></a>_{away}\n\t\\u{{202e}}evd_é</bdi>")
        );
    }
}
