//! The import pipeline: one thread reads and projects files while another writes them.

mod input;
mod report;
mod sink;
mod validate;

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use input::Input;
pub use input::Source;
pub use report::{FileReport, FileStatus, ImportReport, Interrupted};
use sink::Sink;
pub use validate::{Validation, Verdict, validate};

use crate::ahead::ahead;
use crate::ledger::{Ledger, Resolutions};
use crate::profile::Session;
use crate::record::{ProjectKey, Sealed};
use crate::text::decode;
use crate::{Code, Problem, Result};

/// Small files cross between the threads together, up to this many files and events.
const BATCH_WEIGHT: usize = 1024;
/// A slow source, such as a pipe, does not keep other writers out for longer than this.
const PATIENCE: Duration = Duration::from_millis(500);

/// Imports TRACE sessions as evidence. Each file is all or nothing, and a bad one does not stop the rest.
///
/// ```
/// use proofpress::{Import, Ledger};
///
/// let folder = tempfile::tempdir()?;
/// let ledger = Ledger::at(folder.path().join("ledger.db"));
///
/// let report = Import::new().run(&ledger, ["fixtures/kiln.trace.json"])?;
/// assert_eq!(report.failure(), None);
/// assert_eq!(report.events_added, 2 * report.evidence.len() as u64);
///
/// let again = Import::new().run(&ledger, ["fixtures/kiln.trace.json"])?;
/// assert_eq!((again.events_added, again.evidence), (0, report.evidence));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Import {
    dry_run: bool,
    project: Option<ProjectKey>,
    resolutions: Resolutions,
    skip_unsupported: bool,
}

/// A file that has been read and checked, but not compared with the ledger.
struct Prepared {
    report: FileReport,
    records: Vec<Sealed>,
}

impl Import {
    /// An import with every option off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes nothing, and lists in the report the records that a real run would append.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// Skips the sessions of other projects, compared by TRACE's canonical key.
    pub fn project(self, name: &str) -> Self {
        Self { project: Some(ProjectKey::of(name)), ..self }
    }

    /// Appends a second record when a stored open decision arrives resolved, which is otherwise a conflict.
    pub fn record_resolutions(self, record: bool) -> Self {
        Self { resolutions: if record { Resolutions::Record } else { Resolutions::Conflict }, ..self }
    }

    /// Skips sessions of versions that are not pinned, which are otherwise refused.
    pub fn skip_unsupported(self, skip_unsupported: bool) -> Self {
        Self { skip_unsupported, ..self }
    }

    /// Runs the import. Problems with files are in the report; only a failure of the ledger is an `Err`.
    pub fn run(
        &self,
        ledger: &Ledger,
        sources: impl IntoIterator<Item = impl Into<Source>>,
    ) -> Result<ImportReport, Interrupted> {
        self.run_with_progress(ledger, sources, |_, _| {})
    }

    /// Like [`Self::run`], calling `progress` with the number of files done and the number in all.
    pub fn run_with_progress(
        &self,
        ledger: &Ledger,
        sources: impl IntoIterator<Item = impl Into<Source>>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<ImportReport, Interrupted> {
        let mut report = ImportReport { records: self.dry_run.then(Vec::new), ..ImportReport::default() };
        let outcome = Sink::open(ledger, self.resolutions, &mut report).and_then(|sink| {
            let inputs = Input::find(sources);
            progress(0, inputs.len());
            ahead(self.batches(&inputs), |batches| drain(&batches, sink, |done| progress(done, inputs.len())))
        });
        report.evidence.sort_unstable();
        report.evidence.dedup();
        match outcome {
            Ok(()) => Ok(report),
            Err(cause) => Err(Interrupted { cause, report: report.into() }),
        }
    }

    fn batches(&self, inputs: &[Input]) -> impl Iterator<Item = Vec<Prepared>> + Send {
        let mut files = inputs.iter().map(|input| self.prepare(input));
        std::iter::from_fn(move || {
            let (mut batch, mut weight) = (Vec::new(), 0);
            while weight < BATCH_WEIGHT
                && let Some(file) = files.next()
            {
                weight += 1 + file.records.len();
                batch.push(file);
            }
            Some(batch).filter(|batch| !batch.is_empty())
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
        Prepared { report, records }
    }

    fn project_file(&self, input: &Input, report: &mut FileReport) -> Result<Vec<Sealed>, Vec<Problem>> {
        let only = |problem| vec![problem];
        let bytes = input.read().map_err(only)?;
        let text = decode(&bytes).map_err(only)?;
        let session = Session::open(&text).map_err(only)?;
        report.session = Some(session.id.clone());
        if self.project.as_ref().is_some_and(|project| !session.belongs_to(project)) {
            return Err(only(Problem::new(Code::Skipped, "a session of another project")));
        }
        let projection = session.project()?;
        report.warnings = projection.warnings.into_iter().map(|warning| warning.within(&input.name)).collect();
        Ok(projection.records)
    }

    fn skips(&self, input: &Input, reason: &Problem) -> bool {
        match reason.code {
            Code::NotASession => input.found_in_folder,
            Code::UnsupportedVersion => self.skip_unsupported,
            code => code == Code::Skipped,
        }
    }
}

fn drain(batches: &Receiver<Vec<Prepared>>, mut sink: Sink<'_>, mut progress: impl FnMut(usize)) -> Result<()> {
    let mut done = 0;
    loop {
        match batches.recv_timeout(PATIENCE) {
            Ok(batch) => {
                done += batch.len();
                batch.into_iter().try_for_each(|file| sink.take(file))?;
                progress(done);
            }
            Err(RecvTimeoutError::Timeout) => sink.commit()?,
            Err(RecvTimeoutError::Disconnected) => return sink.commit(),
        }
    }
}
