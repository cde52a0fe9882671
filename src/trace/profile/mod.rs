//! The hand-written profile: the rules that span fields, and the projection of an event to a record. No I/O.

mod rebuild;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
pub(crate) use rebuild::{parse_within_limits, rebuild};

use super::envelope::{Envelope, RawEvent};
use super::generated::types::{self, TraceEvent, TraceEventType};
use super::kept::invalid;
use crate::base::canonical::Digest;
use crate::base::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::base::text::{excerpt, pointer_step};
use crate::record::link::link;
use crate::record::{
    Actor, Annotation, Attributes, Confidence, Contribution, Decision, Disposition, Draft, EventKind, Interval, Method,
    Moment, Payload, ProjectFilter, Sealed, StateChange, ToolCall,
};

/// Every record repeats the project and the session's id, so a small file could otherwise fill the memory.
const BASE_RECORD_BYTES: u64 = 64 << 20;
const RECORD_BYTES_PER_BYTE: u64 = 32;
const MAX_PROJECTED_BYTES: u64 = 4 << 30;
/// Well under what SQLite holds in one value.
const MAX_RECORD_BYTES: usize = 256 << 20;
/// A session of fewer events is not worth a second thread.
const EVENTS_PER_TASK: usize = 1024;
/// `serde_json` gives such keys a meaning of its own, so a record that held one could never be read back.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// A session whose own fields are in order.
pub(crate) struct Session<'a> {
    envelope: Envelope<'a>,
    pub(crate) id: String,
    project: String,
    project_key: Option<String>,
    /// How many bytes its records may come to.
    budget: u64,
}

/// The records of a session that the profile accepts, in the order of its events.
pub(crate) struct SessionRecords {
    pub(crate) records: Vec<Sealed>,
    pub(crate) warnings: Vec<Problem>,
}

/// What one run of events came to.
#[derive(Default)]
struct Part {
    records: Vec<Sealed>,
    doubts: Doubts,
    problems: Vec<Problem>,
}

impl<'a> Session<'a> {
    pub(crate) fn open(text: &'a str) -> Result<Self> {
        let envelope = Envelope::open(text)?;
        let types::Session { id, metadata: types::SessionMetadata { project, project_key }, trace_version } =
            envelope.session()?;
        debug_assert_eq!(trace_version, envelope.pin.version);
        if id.is_empty() {
            return Err(invalid(Code::InvalidValue, "/id", "not be empty"));
        }
        let budget = (BASE_RECORD_BYTES + RECORD_BYTES_PER_BYTE * text.len() as u64).min(MAX_PROJECTED_BYTES);
        Ok(Self { envelope, id, project, project_key, budget })
    }

    pub(crate) fn belongs_to(&self, project: &ProjectFilter) -> bool {
        project.matches(&self.project, self.project_key.as_deref())
    }

    /// Every event's record, or the first problem of each bad event.
    pub(crate) fn project(&self) -> Result<SessionRecords, Vec<Problem>> {
        let events = self.envelope.events().map_err(|problem| vec![problem])?;
        let repeated = 2 * self.id.len() + self.project.len() + self.project_key.as_ref().map_or(0, String::len);
        if (events.len() as u64).saturating_mul(repeated as u64) > self.budget {
            return Err(vec![over_budget()]);
        }
        let bytes = AtomicU64::new(0);
        // No run after the first that fills the list of problems needs to be read.
        let first_full = AtomicUsize::new(usize::MAX);
        let run = |(number, chunk): (usize, &'_ [_])| {
            if number > first_full.load(Relaxed) {
                return Part::default();
            }
            let part = self.project_part(self.envelope.numbered(number * EVENTS_PER_TASK, chunk), &bytes);
            if part.problems.len() == MAX_PROBLEMS {
                first_full.fetch_min(number, Relaxed);
            }
            part
        };
        let parts: Vec<_> = if events.len() > EVENTS_PER_TASK {
            events.par_chunks(EVENTS_PER_TASK).enumerate().map(run).collect()
        } else {
            vec![run((0, events))]
        };

        if bytes.into_inner() > self.budget {
            return Err(vec![over_budget()]);
        }
        let problems: Vec<_> = parts.iter().flat_map(|part| &part.problems).take(MAX_PROBLEMS).cloned().collect();
        if !problems.is_empty() {
            return Err(problems);
        }
        let (mut records, mut doubts) = (Vec::with_capacity(events.len()), Doubts::default());
        for part in parts {
            records.extend(part.records);
            doubts.append(part.doubts);
        }
        Ok(SessionRecords { records, warnings: doubts.warnings() })
    }

    fn project_part(&self, events: impl Iterator<Item = RawEvent<'a>>, bytes: &AtomicU64) -> Part {
        let mut part = Part::default();
        for raw in events {
            match self.project_event(raw) {
                Ok((record, doubt)) => {
                    if bytes.fetch_add(record.json.len() as u64, Relaxed) > self.budget {
                        break;
                    }
                    if let Some(code) = doubt {
                        part.doubts.note(code, raw);
                    }
                    part.records.push(record);
                }
                Err(problem) => part.problems.push(about(raw.id().as_deref(), problem)),
            }
            if part.problems.len() == MAX_PROBLEMS {
                break;
            }
        }
        part
    }

    /// The event's record, and the code of a warning if its time is in doubt.
    fn project_event(&self, raw: RawEvent<'_>) -> Result<(Sealed, Option<Code>)> {
        let place = Place { session: &self.id, index: raw.index, budget: self.budget };
        let TraceEvent {
            actor,
            annotation,
            contribution,
            decision,
            id,
            session_id,
            state_change,
            timestamp,
            tool_call,
            type_,
        } = raw.parse().map_err(|problem| place.in_second_payload(&problem, raw).unwrap_or(problem))?;
        if id.is_empty() {
            return Err(place.invalid("/id", "not be empty"));
        }
        if session_id != self.id {
            return Err(place.invalid("/session_id", "be the `id` of the session"));
        }
        let doubt = match timestamp.as_deref().map(Moment::parse) {
            None => Some(Code::TimestampMissing),
            Some(Some(moment)) => (!moment.has_zone).then_some(Code::TimestampWithoutZone),
            Some(None) => {
                return Err(place.invalid("/timestamp", "be an ISO 8601 date and time, like 2026-01-31T09:30:00Z"));
            }
        };

        let given = [
            (EventKind::ToolCall, tool_call.is_some()),
            (EventKind::Decision, decision.is_some()),
            (EventKind::Annotation, annotation.is_some()),
            (EventKind::Contribution, contribution.is_some()),
            (EventKind::StateChange, state_change.is_some()),
        ];
        let (type_, payload) = match type_ {
            TraceEventType::ToolCall => (EventKind::ToolCall, tool_call.map(|data| Ok(place.tool_call(data)))),
            TraceEventType::Decision => (EventKind::Decision, decision.map(|data| place.decision(data))),
            TraceEventType::Annotation => (EventKind::Annotation, annotation.map(|data| place.annotation(data))),
            TraceEventType::Contribution => {
                (EventKind::Contribution, contribution.map(|data| place.contribution(data)))
            }
            TraceEventType::StateChange => (EventKind::StateChange, state_change.map(|data| Ok(project_change(data)))),
        };
        let Some(payload) = payload else {
            return Err(place.problem(
                Code::MissingField,
                "",
                &format!("have the `{type_}` object that its `type` names"),
            ));
        };
        if let Some((other, _)) = given.iter().find(|(kind, is_given)| *is_given && *kind != type_) {
            return Err(place.second_payload(*other, type_));
        }

        let attributes = Attributes {
            actor: project_actor(actor),
            event: payload?,
            event_type: type_,
            project: self.project.clone(),
            project_key: self.project_key.clone(),
        };
        let record = Draft {
            session: &self.id,
            event: &id,
            version: self.envelope.pin.version,
            timestamp: timestamp.as_deref(),
            attributes: &attributes,
            is_resolution: false,
        }
        .seal();
        place.within_record_limit(record.json.len())?;
        Ok((record, doubt))
    }
}

/// Where an event stands. Each payload is taken apart in full, so a newly kept field must be dealt with to compile.
struct Place<'a> {
    session: &'a str,
    index: usize,
    budget: u64,
}

impl Place<'_> {
    fn problem(&self, code: Code, field: &str, rule: &str) -> Problem {
        invalid(code, &format!("/events/{}{field}", self.index), rule)
    }

    fn invalid(&self, field: &str, rule: &str) -> Problem {
        self.problem(Code::InvalidValue, field, rule)
    }

    fn second_payload(&self, other: EventKind, kind: EventKind) -> Problem {
        self.invalid(&format!("/{other}"), &format!("be absent or null, as the event's `type` is {kind}"))
    }

    /// What to say instead, if the fault is inside a payload that should not be there at all.
    fn in_second_payload(&self, fault: &Problem, event: RawEvent<'_>) -> Option<Problem> {
        let (payload, kind) = (fault.pointer.as_ref()?.split('/').nth(3)?.parse().ok()?, event.kind()?);
        (payload != kind).then(|| self.second_payload(payload, kind))
    }

    fn within_record_limit(&self, bytes: usize) -> Result<()> {
        if bytes > MAX_RECORD_BYTES {
            return Err(self.problem(Code::TextTooLong, "", "come to a record of at most 256 MiB"));
        }
        if bytes as u64 > self.budget {
            return Err(over_budget());
        }
        Ok(())
    }

    fn link(&self, event: Option<String>) -> Option<String> {
        event.filter(|event| !event.is_empty()).map(|event| link(self.session, &event))
    }

    fn links(&self, events: Option<Vec<String>>, stays_as_is: fn(&str) -> bool) -> Result<Vec<String>> {
        let events = events.unwrap_or_default();
        // Each link repeats the session's id, so the size is checked before they are made.
        self.within_record_limit(events.len().saturating_mul(self.session.len()))?;
        Ok(events
            .into_iter()
            .map(|event| if stays_as_is(&event) { event } else { link(self.session, &event) })
            .collect())
    }

    fn tool_call(&self, data: types::ToolCallData) -> Payload {
        let types::ToolCallData {
            duration_ms,
            host,
            name,
            output_hash,
            output_truncated,
            parent_event_id,
            retries_event_id,
            server,
            status,
        } = data;
        Payload::ToolCall(ToolCall {
            duration_ms,
            host: host.map(Into::into),
            name,
            output_hash,
            output_truncated,
            parent_event_id: self.link(parent_event_id),
            retries_event_id: self.link(retries_event_id),
            server,
            status: status.map(Into::into),
        })
    }

    fn decision(&self, data: types::DecisionData) -> Result<Payload> {
        let types::DecisionData {
            confidence,
            description,
            disposition,
            proposed_by,
            rationale,
            resolved_by,
            revises_event_id,
            revision_note,
            suggestion_type,
            tags,
            warnings,
        } = data;
        Ok(Payload::Decision(Box::new(Decision {
            confidence: confidence.map(|measured| self.confidence(measured)).transpose()?,
            description,
            disposition: disposition.map(|name| Disposition(name.into())),
            proposed_by: project_actor(proposed_by),
            rationale,
            resolved_by: resolved_by.map(project_actor),
            revises: self.link(revises_event_id),
            revision_note,
            suggestion_type: suggestion_type.map(Into::into),
            tags: tags.unwrap_or_default(),
            warnings: warnings.unwrap_or_default(),
        })))
    }

    /// These rules hold under every version, beside those of the version's own schema.
    fn confidence(&self, measured: types::DecisionConfidence) -> Result<Confidence> {
        let types::DecisionConfidence {
            evidence_digests,
            interval: types::MeasurementInterval { level, lower, upper },
            method: types::MeasurementMethod { name, resamples },
            sample_size,
        } = measured;
        let invalid = |field: &str, rule: &str| self.invalid(&format!("/decision/confidence/{field}"), rule);

        let interval = Interval { level: level.map(|level| level.0), lower: lower.0, upper: upper.0 };
        if interval.lower > interval.upper {
            return Err(invalid("interval/lower", "be at most `upper`"));
        }
        if interval.level.as_ref().is_some_and(|level| level.to_f64() <= 0.0 || level.to_f64() >= 1.0) {
            return Err(invalid("interval/level", "be strictly between 0 and 1, like 0.95"));
        }
        if name.trim().is_empty() {
            return Err(invalid("method/name", "not be blank"));
        }
        if evidence_digests.is_empty() || evidence_digests.contains_key("") {
            return Err(invalid("evidence_digests", "hold at least one digest, each under a name that is not empty"));
        }
        if evidence_digests.keys().any(|name| name.starts_with(RESERVED_KEYS)) {
            return Err(invalid("evidence_digests", &format!("have no name that starts with `{RESERVED_KEYS}`")));
        }
        let evidence_digests = evidence_digests
            .into_iter()
            .map(|(name, digest)| match digest.sha256() {
                Some(digest) => Ok((name, digest)),
                None => Err(invalid(&format!("evidence_digests/{}", pointer_step(&name)), "be a `sha256:` digest")),
            })
            .collect::<Result<_>>()?;
        #[allow(clippy::useless_conversion, reason = "the name is plain text once two versions differ on its pattern")]
        let method = Method { name: name.into(), resamples };
        Ok(Confidence { evidence_digests, interval, method, sample_size })
    }

    fn annotation(&self, data: types::AnnotationData) -> Result<Payload> {
        let types::AnnotationData { category, content, corrects_event_ids, related_event_ids, tags } = data;
        Ok(Payload::Annotation(Annotation {
            category: category.into(),
            content,
            corrects: self.links(corrects_event_ids, |entry| entry.contains(':'))?,
            related: self.links(related_event_ids, |_| false)?,
            tags: tags.unwrap_or_default(),
        }))
    }

    fn contribution(&self, data: types::ContributionData) -> Result<Payload> {
        let types::ContributionData { artifact, description, direction, execution, related_decision_ids, tags } = data;
        Ok(Payload::Contribution(Contribution {
            artifact,
            description,
            direction: direction.into(),
            execution: execution.into(),
            related_decisions: self.links(related_decision_ids, |_| false)?,
            tags: tags.unwrap_or_default(),
        }))
    }
}

fn project_actor(types::Actor { id, role, type_ }: types::Actor) -> Actor {
    Actor { id, role, kind: type_.into() }
}

fn project_change(types::StateChangeData { description, field }: types::StateChangeData) -> Payload {
    Payload::StateChange(StateChange { description, field })
}

/// A result file's digest is read as a [`Digest`] while all versions spell it so, and as text once one does not.
trait Sha256 {
    fn sha256(self) -> Option<Digest>;
}

impl Sha256 for Digest {
    fn sha256(self) -> Option<Digest> {
        Some(self)
    }
}

impl Sha256 for String {
    fn sha256(self) -> Option<Digest> {
        self.parse().ok()
    }
}

/// Each kind of doubt, with the field that its warning points to, and its words.
const DOUBTS: [(Code, &str, &str); 2] = [
    (Code::TimestampMissing, "", "has no timestamp, so no time filter will find it"),
    (Code::TimestampWithoutZone, "/timestamp", "has no zone, and is taken as UTC"),
];

/// Events whose time is in doubt. A session gets one warning of each kind, on the first event that earns it.
#[derive(Default)]
struct Doubts(Vec<Doubt>);

struct Doubt {
    code: Code,
    /// Of the first such event.
    index: usize,
    id: Option<String>,
    count: usize,
}

impl Doubts {
    fn note(&mut self, code: Code, event: RawEvent<'_>) {
        match self.0.iter_mut().find(|doubt| doubt.code == code) {
            Some(doubt) => doubt.count += 1,
            None => self.0.push(Doubt { code, index: event.index, id: event.id(), count: 1 }),
        }
    }

    /// Adds those of a later run.
    fn append(&mut self, later: Self) {
        for later in later.0 {
            match self.0.iter_mut().find(|doubt| doubt.code == later.code) {
                Some(doubt) => doubt.count += later.count,
                None => self.0.push(later),
            }
        }
    }

    fn warnings(&self) -> Vec<Problem> {
        let warning = |(code, field, what)| {
            let Doubt { index, id, count, .. } = self.0.iter().find(|doubt| doubt.code == code)?;
            let others = if *count == 1 { String::new() } else { format!(" (likewise {} more)", count - 1) };
            let pointer = format!("/events/{index}{field}");
            Some(about(id.as_deref(), Problem::new(code, format!("{pointer} {what}{others}")).at(pointer)))
        };
        DOUBTS.into_iter().filter_map(warning).collect()
    }
}

fn over_budget() -> Problem {
    let rule = "come to records within the limit of 64 MiB plus 32 times the file's size, and of 4 GiB \
                (each record repeats the project, and each link the session's id)";
    invalid(Code::FileTooLarge, "/events", rule)
}

fn about(event: Option<&str>, problem: Problem) -> Problem {
    match event {
        Some(id) => problem.within(format_args!("event {}", excerpt(id))).about_event(id),
        None => problem,
    }
}
