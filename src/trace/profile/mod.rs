//! The hand-written profile: the rules that span fields, and the projection of an event to a record. No I/O.

mod confidence;
mod doubts;
mod event;
mod rebuild;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use doubts::Doubts;
use rayon::prelude::*;
pub(crate) use rebuild::{parse_within_limits, rebuild};

use crate::base::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::base::text::excerpt;
use crate::record::{ProjectFilter, Sealed};
use crate::trace::generated::types;
use crate::trace::{Envelope, RawEvent, invalid};

/// Every record repeats the project and the session's id, so a small file could otherwise fill the memory.
const BASE_RECORD_BYTES: u64 = 64 << 20;
const RECORD_BYTES_PER_BYTE: u64 = 32;
const MAX_PROJECTED_BYTES: u64 = 4 << 30;
/// A session of fewer events is not worth a second thread.
const EVENTS_PER_TASK: usize = 1024;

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
pub(crate) struct Projection {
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
    pub(crate) fn project(&self) -> Result<Projection, Vec<Problem>> {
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
        Ok(Projection { records, warnings: doubts.warnings() })
    }

    fn project_part(&self, events: impl Iterator<Item = RawEvent<'a>>, bytes: &AtomicU64) -> Part {
        let mut part = Part::default();
        for raw in events {
            match event::project(self, raw) {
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
