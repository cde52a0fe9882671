//! The import pipeline: files are read and projected while earlier ones are written.

mod incoming;
mod input;
mod plan;
mod reader;
mod report;
mod session_store;
mod sink;
mod snapshot;
mod validate;

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError};

pub(crate) use incoming::Incoming;
use input::Input;
pub use input::Source;
pub(crate) use plan::{Edits, Plan};
use reader::{BATCHES_AHEAD, Prepared, Reader};
pub use report::{FileReport, FileStatus, ImportReport, Interrupted};
pub(crate) use session_store::Refreshed;
pub use session_store::SessionStore;
use sink::{PATIENCE, Sink, Viewer};
pub use validate::{Validation, Validity, validate};

use crate::base::ahead::ahead_by;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::SecretsMode;
use crate::base::text::excerpt;
use crate::ledger::Ledger;
use crate::record::{Evidence, ProjectFilter};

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
    project: Option<String>,
    edits: Edits,
    skip_unsupported: bool,
    secrets: Option<SecretsMode>,
}

impl Import {
    /// An import with every option off.
    pub fn new() -> Self {
        Self::default()
    }

    /// Skips the sessions of other projects, compared by TRACE's canonical key and its registry of aliases.
    pub fn project(self, name: &str) -> Self {
        Self { project: Some(name.into()), ..self }
    }

    /// Appends a second record when a stored open decision arrives resolved, which is otherwise a conflict.
    pub fn record_resolutions(self, record: bool) -> Self {
        Self { edits: Edits { resolutions: record, ..self.edits }, ..self }
    }

    /// Accepts a stored session that has since been given a project key, which is otherwise a conflict.
    pub fn follow_adoptions(self, follow: bool) -> Self {
        Self { edits: Edits { adoptions: follow, ..self.edits }, ..self }
    }

    /// Skips sessions of versions that are not pinned, which are otherwise refused.
    pub fn skip_unsupported(self, skip_unsupported: bool) -> Self {
        Self { skip_unsupported, ..self }
    }

    /// Says what to do when a kept text holds a credential. Without this it is the ledger's setting `secrets`, or else to mask it.
    pub fn secrets(self, mode: SecretsMode) -> Self {
        Self { secrets: Some(mode), ..self }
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
        progress: impl FnMut(usize, usize),
    ) -> Result<ImportReport, Interrupted> {
        self.run_on(&ledger.afresh(), &Input::find(sources), progress, None)
    }

    /// Writes nothing, and hands each record that a real run would append to `view`. An `Err` from `view` interrupts it.
    pub fn preview(
        &self,
        ledger: &Ledger,
        sources: impl IntoIterator<Item = impl Into<Source>>,
        progress: impl FnMut(usize, usize),
        mut view: impl FnMut(Evidence) -> Result<()>,
    ) -> Result<ImportReport, Interrupted> {
        Self { dry_run: true, ..self.clone() }.run_on(ledger, &Input::find(sources), progress, Some(&mut view))
    }

    fn project_filter(&self, ledger: &Ledger) -> Result<Option<ProjectFilter>> {
        self.project.as_deref().map(|name| ProjectFilter::new(name, ledger.project.environment.registry())).transpose()
    }

    fn run_on(
        &self,
        ledger: &Ledger,
        inputs: &[Input],
        mut progress: impl FnMut(usize, usize),
        viewer: Option<Viewer<'_>>,
    ) -> Result<ImportReport, Interrupted> {
        let mut report = ImportReport::default();
        let outcome = Sink::open(ledger, self.edits, self.dry_run, &mut report).and_then(|mut sink| {
            sink.viewer = viewer.map(|viewer| viewer as Viewer<'_>);
            let project = self.project_filter(ledger)?;
            let guard = ledger.project.guard(self.secrets)?;
            let reader = Reader { skips_unsupported: self.skip_unsupported, ledger, project, guard };
            progress(0, inputs.len());
            ahead_by(BATCHES_AHEAD, reader.batches(inputs), |batches| {
                drain(&batches, sink, |done| progress(done, inputs.len()))
            })
        });
        report.warnings = self.skipping_warnings(&report.files);
        report.evidence.sort_unstable();
        report.evidence.dedup();
        match outcome {
            Ok(()) => Ok(report),
            Err(cause) => Err(Interrupted { cause, report: report.into() }),
        }
    }

    /// Whatever was skipped could otherwise pass for a store with nothing in it.
    fn skipping_warnings(&self, files: &[FileReport]) -> Vec<Problem> {
        let mut versions = BTreeMap::<_, usize>::new();
        for version in files.iter().flat_map(|file| &file.warnings).filter_map(|warning| warning.version.as_ref()) {
            *versions.entry(version).or_default() += 1;
        }
        let accepted = crate::schema::pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ");
        let skipped = versions.into_iter().map(|(version, count)| {
            let sessions = if count == 1 { "session" } else { "sessions" };
            let message =
                format!("skipped {count} {sessions} of TRACE version {version}; this release accepts {accepted}");
            Problem { version: Some(version.clone()), ..Problem::new(Code::Skipped, message) }
        });
        let has_match = files.iter().any(|file| file.session.is_some() && file.status != FileStatus::Skipped);
        let unmatched = self.project.iter().filter(|_| !has_match).map(|project| {
            let others = files.iter().filter(|file| file.session.is_some()).count();
            let message =
                format!("the project `{}` matched no session, of {others} read; check its spelling", excerpt(project));
            Problem::new(Code::NoSessions, message)
        });
        skipped.chain(unmatched).collect()
    }
}

fn drain(batches: &Receiver<Vec<Prepared>>, mut sink: Sink<'_>, mut progress: impl FnMut(usize)) -> Result<()> {
    let mut done = 0;
    loop {
        match batches.recv_timeout(PATIENCE) {
            Ok(batch) if batch.is_empty() => {}
            Ok(batch) => {
                done += batch.len();
                sink.take_batch(batch)?;
                progress(done);
            }
            Err(RecvTimeoutError::Timeout) => sink.commit()?,
            Err(RecvTimeoutError::Disconnected) => return sink.commit(),
        }
    }
}
