//! Records on their way into the ledger, searched for secrets, and what the mode says of each.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use crate::base::problem::{Code, Hint, Problem};
use crate::base::project::{Guard, SecretsMode};
use crate::base::text::{excerpt, pointer_excerpt};
use crate::record::{Evidence, Finding, Sealed, findings_in, masked};

/// Fewer records than this are not worth a second thread.
const RECORDS_PER_TASK: usize = 1024;

/// The records of one file, masked if the mode says so. Whether a secret refuses them depends on what is stored already,
/// so that is left to the plan.
#[derive(Default)]
pub(crate) struct Incoming {
    pub(crate) records: Vec<Sealed>,
    pub(super) guard: Guard,
    /// By the index of the record, as it was before masking.
    findings: BTreeMap<usize, Vec<Finding>>,
}

impl Incoming {
    pub(crate) fn screen(mut records: Vec<Sealed>, guard: &Guard) -> Self {
        let screen = |(index, record): (usize, &mut Sealed)| {
            let findings =
                Some(findings_in(&record.json, &guard.not_secrets)).filter(|findings| !findings.is_empty())?;
            if guard.mode == SecretsMode::Mask && !findings.iter().any(Finding::is_in_identity) {
                *record = masked(record, &guard.not_secrets);
            }
            Some((index, findings))
        };
        let findings = if records.len() > RECORDS_PER_TASK {
            records.par_iter_mut().enumerate().with_min_len(RECORDS_PER_TASK).filter_map(screen).collect()
        } else {
            records.iter_mut().enumerate().filter_map(screen).collect()
        };
        Self { records, guard: guard.clone(), findings }
    }

    pub(super) fn has_secret(&self, index: usize) -> bool {
        self.findings.contains_key(&index)
    }

    /// The warnings and refusals for a record. `stored` is what the ledger holds of its event.
    pub(super) fn secret_problems(&self, index: usize, is_new: bool, stored: &[Evidence]) -> Vec<Problem> {
        let record = self.records[index].record();
        let problem = |code, finding: &Finding, what: &str| {
            let (event, pointer) = (excerpt(&record.span_id), finding.pointer_in_session(index, &record));
            let message =
                format!("event {event}: {} holds a secret (rule {}){what}", pointer_excerpt(&pointer), finding.rule);
            Problem::new(code, message).at(pointer).about_event(&record.span_id)
        };
        let mut problems = Vec::new();
        let held: Vec<_> = stored
            .iter()
            .map(|stored| {
                (stored.id(), HashSet::<_>::from_iter(findings_in(&stored.sealed.json, &self.guard.not_secrets)))
            })
            .collect();
        for finding in &self.findings[&index] {
            if let Some((id, _)) = held.iter().find(|(_, findings)| findings.contains(finding)) {
                let hint = Hint::terminal("rotate it, then run", format!("erase {id}"));
                problems.push(problem(Code::SecretStored, finding, ", which is stored").hint(hint));
            } else if is_new {
                problems.push(match self.guard.mode {
                    SecretsMode::Warn => {
                        problem(Code::SecretFound, finding, ", and is kept as it is; rotate it, and see `--secrets`")
                    }
                    SecretsMode::Mask if !finding.is_in_identity() => {
                        problem(Code::SecretMasked, finding, ", which is masked; rotate it")
                    }
                    SecretsMode::Mask => problem(
                        Code::SecretRefused,
                        finding,
                        " in an id, which cannot be masked; remove it from the session",
                    ),
                    SecretsMode::Refuse => {
                        problem(Code::SecretRefused, finding, "; remove it from the session, or use `--secrets mask`")
                    }
                });
            }
        }
        problems
    }
}
