//! Which evidence a listing includes.

use std::str::FromStr;

use serde_json::Value;

use crate::base::problem::{Code, Problem, Result};
use crate::base::secrets::mask_secrets;
use crate::base::text::Query;
use crate::record::{Disposition, EventType, Instant, Moment, Payload, SourceRecord};

/// Evidence must meet every condition that is set. Start from [`Filter::default`], which lets all through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// The session's id.
    pub session: Option<String>,
    /// The project, compared by TRACE's canonical key.
    pub project: Option<String>,
    /// The event's type.
    pub event_type: Option<EventType>,
    /// The id of the event's actor.
    pub actor: Option<String>,
    /// A decision's TRACE disposition. An absent one counts as `proposed`.
    pub disposition: Option<Disposition>,
    /// One of the event's tags.
    pub tag: Option<String>,
    /// The earliest time, inclusive.
    pub since: Option<TimeBound>,
    /// The latest time, inclusive.
    pub until: Option<TimeBound>,
    /// A substring of any text in the payload, ignoring case and accents.
    pub text: Option<String>,
    /// Whether `text` is read as a search, whose words may stand anywhere in the payload.
    pub(crate) is_search: bool,
    /// One of a confidence's evidence digests, or a tool call's output hash.
    pub digest: Option<String>,
    /// Only evidence appended after this.
    pub after: Option<crate::base::canonical::EvidenceId>,
    /// At most this many, counted from the oldest.
    pub limit: Option<usize>,
}

/// An instant or a whole UTC day, parsed from ISO 8601.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeBound {
    pub(crate) first: Instant,
    last: Instant,
}

impl FromStr for TimeBound {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        let (first, last) = Instant::day(text)
            .or_else(|| Moment::parse(text).map(|moment| (moment.instant, moment.instant)))
            .ok_or_else(|| {
                Problem::new(Code::InvalidValue, "expected a day like 2026-01-31, or a time like 2026-01-31T09:30:00Z")
            })?;
        Ok(Self { first, last })
    }
}

impl TimeBound {
    pub(crate) fn describe(self) -> String {
        let time = self.first.to_utc().unwrap_or_default();
        if self.first == self.last { time } else { time.chars().take_while(|character| *character != 'T').collect() }
    }
}

impl Filter {
    /// Each condition that is set, with its value as text.
    pub(crate) fn conditions(&self) -> Vec<(&'static str, String)> {
        let Self {
            session,
            project,
            event_type,
            actor,
            disposition,
            tag,
            since,
            until,
            text,
            digest,
            after,
            limit,
            ..
        } = self.clone();
        let conditions = [
            ("session", session),
            ("project", project),
            ("type", event_type.map(|kind| kind.to_string())),
            ("actor", actor),
            ("disposition", disposition.map(|disposition| disposition.to_string())),
            ("tag", tag),
            ("since", since.map(TimeBound::describe)),
            ("until", until.map(TimeBound::describe)),
            ("text", text),
            ("digest", digest),
            ("after", after.map(|id| id.to_string())),
            ("limit", limit.map(|limit| limit.to_string())),
        ];
        conditions.into_iter().filter_map(|(name, value)| Some((name, mask_secrets(&value?).into()))).collect()
    }

    fn query(&self) -> Option<Query> {
        self.text.as_deref().map(if self.is_search { Query::parse } else { Query::phrase })
    }

    /// Rules out most stored records by their bytes, which is far cheaper than parsing them.
    pub(super) fn sieve(&self) -> impl Fn(&[u8]) -> bool + Sync + use<> {
        let sieve = self.query().unwrap_or_default().sieve();
        move |json| sieve.is_empty() || str::from_utf8(json).ok().is_none_or(|json| sieve.is_in(json))
    }

    /// Every condition but the project, which may depend on other records of the session.
    pub(super) fn predicate(&self) -> impl Fn(&SourceRecord) -> bool + Sync + use<> {
        let filter = self.clone();
        let text = self.query();
        move |record| {
            let (kept, payload) = (&record.attributes, &record.attributes.event);
            let time = || Some(Moment::parse(record.timestamp.as_deref()?)?.instant);
            filter.session.as_ref().is_none_or(|session| *session == record.trace_id)
                && filter.event_type.is_none_or(|wanted| wanted.0 == kept.event_type)
                && filter.actor.as_ref().is_none_or(|actor| *actor == kept.actor.id)
                && filter.disposition.is_none_or(|wanted| record.disposition() == Some(wanted))
                && filter.tag.as_ref().is_none_or(|tag| payload.tags().contains(tag))
                && filter.digest.as_ref().is_none_or(|digest| has_digest(payload, digest))
                && filter.since.is_none_or(|since| time().is_some_and(|time| time >= since.first))
                && filter.until.is_none_or(|until| time().is_some_and(|time| time <= until.last))
                && text.as_ref().is_none_or(|text| text.is_in(&texts_of(payload).join("\0")))
        }
    }
}

fn has_digest(payload: &Payload, wanted: &str) -> bool {
    let confidence = payload.decision().and_then(|decision| decision.confidence.as_ref());
    payload.tool_call().is_some_and(|call| call.output_hash.as_deref() == Some(wanted))
        || confidence
            .is_some_and(|measured| measured.evidence_digests.values().any(|digest| digest.to_string() == wanted))
}

/// Every text in a payload.
pub(super) fn texts_of(payload: &Payload) -> Vec<String> {
    let (mut waiting, mut texts) = (vec![Value::from(payload.fields())], Vec::new());
    while let Some(value) = waiting.pop() {
        match value {
            Value::String(text) => texts.push(text),
            Value::Array(items) => waiting.extend(items),
            Value::Object(members) => waiting.extend(members.into_values()),
            _ => {}
        }
    }
    texts
}
