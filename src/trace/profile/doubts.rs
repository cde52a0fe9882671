//! Events whose time is in doubt. A session gets one warning of each kind, on the first event that earns it.

use super::about;
use crate::base::problem::{Code, Problem};
use crate::trace::RawEvent;

/// Each kind, with the field that its warning points to, and its words.
const KINDS: [(Code, &str, &str); 2] = [
    (Code::TimestampMissing, "", "has no timestamp, so no time filter will find it"),
    (Code::TimestampWithoutZone, "/timestamp", "has no zone, and is taken as UTC"),
];

/// What was met in a run of events.
#[derive(Default)]
pub(super) struct Doubts(Vec<Doubt>);

struct Doubt {
    code: Code,
    /// Of the first such event.
    index: usize,
    id: Option<String>,
    count: usize,
}

impl Doubts {
    pub(super) fn note(&mut self, code: Code, event: RawEvent<'_>) {
        match self.0.iter_mut().find(|doubt| doubt.code == code) {
            Some(doubt) => doubt.count += 1,
            None => self.0.push(Doubt { code, index: event.index, id: event.id(), count: 1 }),
        }
    }

    /// Adds those of a later run.
    pub(super) fn append(&mut self, later: Self) {
        for later in later.0 {
            match self.0.iter_mut().find(|doubt| doubt.code == later.code) {
                Some(doubt) => doubt.count += later.count,
                None => self.0.push(later),
            }
        }
    }

    pub(super) fn warnings(&self) -> Vec<Problem> {
        let warning = |(code, field, what)| {
            let Doubt { index, id, count, .. } = self.0.iter().find(|doubt| doubt.code == code)?;
            let others = if *count == 1 { String::new() } else { format!(" (likewise {} more)", count - 1) };
            let pointer = format!("/events/{index}{field}");
            Some(about(id.as_deref(), Problem::new(code, format!("{pointer} {what}{others}")).at(pointer)))
        };
        KINDS.into_iter().filter_map(warning).collect()
    }
}
