//! One event: its rules, and its projection.

use super::{Session, confidence};
use crate::base::problem::{Code, Problem, Result};
use crate::record::link::link;
use crate::record::{
    Actor, Annotation, Attributes, Contribution, Decision, Disposition, Draft, EventKind, Moment, Payload, Sealed,
    StateChange, ToolCall,
};
use crate::trace::generated::types::{self, TraceEvent, TraceEventType};
use crate::trace::{RawEvent, invalid};

/// Well under what SQLite holds in one value.
const MAX_RECORD_BYTES: usize = 256 << 20;

/// The event's record, and the code of a warning if its time is in doubt.
pub(super) fn project(session: &Session<'_>, raw: RawEvent<'_>) -> Result<(Sealed, Option<Code>)> {
    let place = Place { session: &session.id, index: raw.index, budget: session.budget };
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
    if session_id != session.id {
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
        TraceEventType::Contribution => (EventKind::Contribution, contribution.map(|data| place.contribution(data))),
        TraceEventType::StateChange => (EventKind::StateChange, state_change.map(|data| Ok(project_change(data)))),
    };
    let Some(payload) = payload else {
        return Err(place.problem(Code::MissingField, "", &format!("have the `{type_}` object that its `type` names")));
    };
    if let Some((other, _)) = given.iter().find(|(kind, is_given)| *is_given && *kind != type_) {
        return Err(place.second_payload(*other, type_));
    }

    let attributes = Attributes {
        actor: project_actor(actor),
        event: payload?,
        event_type: type_,
        project: session.project.clone(),
        project_key: session.project_key.clone(),
    };
    let record = Draft {
        session: &session.id,
        event: &id,
        version: session.envelope.pin.version,
        timestamp: timestamp.as_deref(),
        attributes: &attributes,
        is_resolution: false,
    }
    .seal();
    place.within_record_limit(record.json.len())?;
    Ok((record, doubt))
}

/// Where an event stands. Each payload is taken apart in full, so a newly kept field must be dealt with to compile.
pub(super) struct Place<'a> {
    session: &'a str,
    index: usize,
    budget: u64,
}

impl Place<'_> {
    pub(super) fn problem(&self, code: Code, field: &str, rule: &str) -> Problem {
        invalid(code, &format!("/events/{}{field}", self.index), rule)
    }

    pub(super) fn invalid(&self, field: &str, rule: &str) -> Problem {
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
            return Err(super::over_budget());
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
            confidence: confidence.map(|measured| confidence::project(self, measured)).transpose()?,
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
