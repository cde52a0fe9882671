//! The half of an import that reads files, and projects and screens their events.

use std::iter;

use super::Incoming;
use super::input::Input;
use super::report::{FileReport, FileStatus};
use crate::base::file::decode;
use crate::base::problem::{Code, Problem};
use crate::base::project::Guard;
use crate::base::secrets::mask_secrets;
use crate::ledger::Ledger;
use crate::record::{ProjectFilter, Sealed};
use crate::trace::profile::Session;

/// Small files cross between the threads together, up to about this many bytes of records.
const BATCH_BYTES: usize = 1 << 20;
/// How many batches may wait, so that reading goes on during a commit.
pub(super) const BATCHES_AHEAD: usize = 8;
/// What a file weighs in a batch besides its records.
const FILE_WEIGHT: usize = 1 << 10;

/// A file that has been read and checked, but not compared with the ledger.
pub(super) struct Prepared {
    pub(super) report: FileReport,
    pub(super) incoming: Incoming,
}

pub(super) struct Reader<'a> {
    pub(super) skips_unsupported: bool,
    pub(super) ledger: &'a Ledger,
    pub(super) project: Option<ProjectFilter>,
    pub(super) guard: Guard,
}

impl Reader<'_> {
    /// The files in their order. Some batches are empty.
    pub(super) fn batches(&self, inputs: &[Input]) -> impl Iterator<Item = Vec<Prepared>> + Send {
        let mut files = inputs.iter().map(|input| self.prepare(input));
        let batches = iter::from_fn(move || {
            let (mut batch, mut weight) = (Vec::new(), 0);
            while weight < BATCH_BYTES
                && let Some(file) = files.next()
            {
                weight += FILE_WEIGHT + file.incoming.records.iter().map(|record| record.json.len()).sum::<usize>();
                batch.push(file);
            }
            (!batch.is_empty()).then_some((batch, weight))
        });
        // A heavy batch takes up more places in the queue, so that several large files never wait in it together.
        batches.flat_map(|(batch, weight)| {
            let places = (weight / BATCH_BYTES).clamp(1, BATCHES_AHEAD + 1);
            iter::once(batch).chain(iter::repeat_with(Vec::new)).take(places)
        })
    }

    fn prepare(&self, input: &Input) -> Prepared {
        let mut report = FileReport {
            path: input.name.clone(),
            session: None,
            status: FileStatus::Unchanged,
            events_added: 0,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        let records = self.project_file(input, &mut report).unwrap_or_else(|problems| {
            match problems.as_slice() {
                [reason] if self.skips(input, reason) => {
                    report.status = FileStatus::Skipped;
                    report.warnings.push(Problem { code: Code::Skipped, ..reason.clone().within(&input.name) });
                }
                _ => report.fail(problems),
            }
            Vec::new()
        });
        Prepared { report, incoming: Incoming::screen(records, &self.guard) }
    }

    fn project_file(&self, input: &Input, report: &mut FileReport) -> Result<Vec<Sealed>, Vec<Problem>> {
        let only = |problem| vec![problem];
        input.path().map_or(Ok(()), |path| self.ledger.project.check_input(path)).map_err(only)?;
        let bytes = input.read().map_err(only)?;
        let text = decode(&bytes).map_err(only)?;
        let session = Session::open(&text).map_err(only)?;
        report.session = Some(mask_secrets(&session.id).into());
        if self.project.as_ref().is_some_and(|project| !session.belongs_to(project)) {
            return Err(vec![Problem::new(Code::Skipped, "a session of another project")]);
        }
        let projection = session.project()?;
        report.warnings = projection.warnings.into_iter().map(|warning| warning.within(&input.name)).collect();
        Ok(projection.records)
    }

    fn skips(&self, input: &Input, reason: &Problem) -> bool {
        match reason.code {
            Code::NotASession => input.found_in_folder,
            Code::UnsupportedVersion => self.skips_unsupported,
            code => code == Code::Skipped,
        }
    }
}
