//! When a clone last tried to receive from its team, and how that went.

use serde::{Deserialize, Serialize};

use crate::base::problem::{Code, Hint, Problem};
use crate::ledger::{Ledger, SideFile, Sidecar};
use crate::record::Instant;

const MINUTES_BETWEEN_RECEIVES: i64 = 5;

#[derive(Serialize, Deserialize)]
pub(crate) struct LastReceive {
    micros: i64,
    failure: Option<(Code, String, Option<Box<Hint>>)>,
}

impl LastReceive {
    pub(super) fn note(ledger: &Ledger, failure: Option<&Problem>) {
        let failure = failure.map(|problem| (problem.code, problem.message.clone(), problem.hint.clone()));
        Sidecar(SideFile::Receive).write(ledger, &Self { micros: Instant::now().micros(), failure });
    }

    /// A last try that lies in the future means that the clock has been set back.
    pub(crate) fn is_due(ledger: &Ledger) -> bool {
        let (now, tried) = (Instant::now(), Self::of(ledger).map(|last| Instant::from_micros(last.micros)));
        tried.is_none_or(|tried| tried > now || now.minutes_since(tried) >= MINUTES_BETWEEN_RECEIVES)
    }

    /// Why take-backs may be missing. It lasts until the next try.
    pub(crate) fn failure(ledger: &Ledger) -> Option<Problem> {
        let (code, message, hint) = Self::of(ledger)?.failure?;
        Some(
            Problem { hint, ..Problem::new(code, message) }
                .within("nothing was received from the team at the last try"),
        )
    }

    fn of(ledger: &Ledger) -> Option<Self> {
        Sidecar(SideFile::Receive).read(ledger)
    }
}
