//! `evidence import`.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Seek, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use super::evidence::describe_record;
use super::layout::{Page, count};
use super::output::{Console, Format, Outcome, SPOOLED_BYTES, Stop, tell};
use super::progress::with_progress;
use crate::base::problem::{Code, Problem};
use crate::base::project::SecretsMode;
use crate::evidence::import::{FileReport, FileStatus, Import, ImportReport, SessionStore, Source};
use crate::ledger::Ledger;
use crate::record::Evidence;

/// How many files are named in each list, so that a run over thousands stays readable.
const FILES_SHOWN: usize = 10;
/// How many of a file's problems are told when other files have some too.
const PROBLEMS_SHOWN: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Session files, folders of them, or - for standard input [default: the store and project of the settings]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show what would be kept, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[group(id = "import_options")]
pub struct Options {
    /// Skip the sessions of other projects
    #[arg(long, value_name = "KEY")]
    project: Option<String>,
    /// When a stored open decision has been resolved, append the resolution as a second record
    #[arg(long)]
    record_resolutions: bool,
    /// Accept a stored session that `trace-mcp identity adopt` has since given a project key
    #[arg(long)]
    follow_adoptions: bool,
    /// Skip sessions of other TRACE versions instead of refusing them
    #[arg(long)]
    skip_unsupported: bool,
    /// What to do about a credential in a kept text: warn, mask or refuse [default: the setting, else mask]
    #[arg(long, value_name = "MODE")]
    secrets: Option<SecretsMode>,
}

impl Options {
    /// The import that these options ask for, and what it reads: the given paths, or without any the settings' store.
    pub fn resolve(self, paths: Vec<PathBuf>, ledger: &Ledger) -> Result<Option<(Import, Vec<PathBuf>)>, Problem> {
        let Self { project, record_resolutions, follow_adoptions, skip_unsupported, secrets } = self;
        let (import, paths) = if paths.is_empty() {
            let Some(store) = SessionStore::of(ledger)? else { return Ok(None) };
            (store.import(), vec![store.folder])
        } else {
            (
                Import::new()
                    .record_resolutions(record_resolutions)
                    .follow_adoptions(follow_adoptions)
                    .skip_unsupported(skip_unsupported),
                paths,
            )
        };
        let import = secrets.into_iter().fold(import, Import::secrets);
        Ok(Some((project.as_deref().into_iter().fold(import, Import::project), paths)))
    }
}

pub fn sources(paths: Vec<PathBuf>) -> impl Iterator<Item = Source> {
    paths.into_iter().map(|path| if path.as_os_str() == "-" { Source::Stdin } else { Source::Path(path) })
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let unset = || Stop::Usage("name a PATH to import, or set the project up with `proofpress init`".into());
        let (import, paths) = self.options.resolve(self.paths, ledger)?.ok_or_else(unset)?;
        let mut preview = Preview::new(self.dry_run);
        let outcome = with_progress("Importing", |bar| {
            let progress = |done, total| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            };
            if self.dry_run {
                import.preview(ledger, sources(paths), progress, |evidence| preview.add(&evidence, console))
            } else {
                import.run_with_progress(ledger, sources(paths), progress)
            }
        });
        let failure = match outcome {
            Ok(report) => {
                tell_problems(&report);
                preview.show(console, &report, |page| describe(page, &report, ledger, self.dry_run))?;
                report.failure()
            }
            Err(stopped) => {
                tell_problems(&stopped.report);
                tell("error", &stopped.cause.to_string());
                preview.show(console, &stopped, |page| {
                    if !stopped.report.files.is_empty() {
                        describe(page, &stopped.report, ledger, self.dry_run);
                    }
                })?;
                Some(stopped.cause.code.class())
            }
        };
        failure.map_or(Ok(()), |class| Err(Stop::Reported(class)))
    }
}

fn tell_problems(report: &ImportReport) {
    let problems = report.files.iter().filter(|file| !file.problems.is_empty());
    tell_some("error", &problems.map(|file| file.problems.as_slice()).collect::<Vec<_>>());
    let warnings = report.files.iter().filter(|file| !file.warnings.is_empty() && file.status != FileStatus::Skipped);
    tell_some("warning", &warnings.map(|file| file.warnings.as_slice()).collect::<Vec<_>>());
    for warning in &report.warnings {
        tell("warning", &warning.to_string());
    }
}

/// The first few files with each kind of problem, so that a common kind cannot bury a rare one.
fn tell_some(level: &str, files: &[&[Problem]]) {
    let most = if files.len() == 1 { usize::MAX } else { PROBLEMS_SHOWN };
    let (mut seen, mut untold) = (HashMap::new(), 0);
    for problems in files {
        let earlier = seen.entry(problems[0].code).or_insert(0);
        let told = if *earlier < FILES_SHOWN { most.min(problems.len()) } else { 0 };
        *earlier += 1;
        untold += problems.len() - told;
        for problem in &problems[..told] {
            tell(level, &problem.to_string());
        }
    }
    if untold > 0 {
        tell(level, &format!("and likewise {untold} more; `--format json` lists them all"));
    }
}

fn describe(page: &mut Page, report: &ImportReport, ledger: &Ledger, is_dry_run: bool) {
    let mut by_status = BTreeMap::<_, Vec<&FileReport>>::new();
    for file in &report.files {
        by_status.entry(file.status).or_default().push(file);
    }
    let counts: Vec<_> = by_status.iter().map(|(status, files)| format!("{} {status}", files.len())).collect();
    let (files, prefix) = (count(report.files.len(), "file"), if is_dry_run { "Dry run of " } else { "" });
    if counts.is_empty() {
        return page.line("No *.json files were found.");
    }
    page.heading(format_args!("{prefix}{files}: {}", counts.join(", ")));

    let mut rows = Vec::new();
    for (status, files) in by_status.iter().filter(|(status, _)| **status != FileStatus::Unchanged) {
        rows.extend(files.iter().take(FILES_SHOWN).map(|file| match (status, file.warnings.first()) {
            (FileStatus::Imported, _) => {
                [status.to_string(), format!("{} ({})", file.path, count(file.events_added / 2, "new event"))]
            }
            (FileStatus::Skipped, Some(reason)) => [status.to_string(), reason.to_string()],
            _ => [status.to_string(), file.path.clone()],
        }));
        if files.len() > FILES_SHOWN {
            rows.push([String::new(), format!("and {} more", files.len() - FILES_SHOWN)]);
        }
    }
    page.wrapped(rows);

    let (events, path) = (count(report.events_added / 2, "event"), ledger.path().display().to_string());
    page.gap();
    let mut problems = report.files.iter().flat_map(|file| &file.problems);
    if report.files.len() > 1 && problems.any(|problem| problem.code == Code::UnsupportedVersion) {
        page.line("`--skip-unsupported` passes over sessions of other TRACE versions.");
    }
    match (is_dry_run, report.events_added) {
        (true, 0) => page.line("A real run would add nothing."),
        (true, _) => {
            page.line(format_args!("A real run would add {events}, as shown above. Nothing was written."));
            page.line("Kept text is stored word for word: check that it repeats nothing confidential.");
        }
        (false, 0) => page.line("Nothing was added."),
        (false, _) => {
            page.line(format_args!("Added {events} to {path}."));
            page.line("See them with `proofpress evidence list`.");
        }
    }
}

/// How a report ends as JSON when its last key, `records`, has none.
const END_OF_JSON: &[u8] = b"]\n}\n";

pub struct Preview {
    spool: BufWriter<SpooledTempFile>,
    is_empty: bool,
    is_dry_run: bool,
}

#[derive(Serialize)]
struct WithRecords<T> {
    #[serde(flatten)]
    report: T,
    records: [(); 0],
}

impl Preview {
    pub fn new(is_dry_run: bool) -> Self {
        Self {
            spool: BufWriter::with_capacity(1 << 16, tempfile::spooled_tempfile(SPOOLED_BYTES)),
            is_empty: true,
            is_dry_run,
        }
    }

    pub fn add(&mut self, evidence: &Evidence, console: &Console) -> crate::base::problem::Result<()> {
        let is_first = std::mem::take(&mut self.is_empty);
        if console.format == Format::Json {
            let separator = if is_first { "" } else { "," };
            source_of(evidence)
                .and_then(|source| write!(self.spool, "{separator}\n    {}", source.replace('\n', "\n  ")))
        } else {
            let text = console.render(&(), |page| describe_record(page, evidence));
            self.spool.write_all(&text).and_then(|()| writeln!(self.spool))
        }
        .map_err(|error| cannot_spool(&error))
    }

    /// Like [`Console::show`], with the records before the page, or in the JSON's `records`.
    pub fn show(self, console: &mut Console, report: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Outcome {
        if !self.is_dry_run {
            return console.show(report, describe);
        }
        let report = &WithRecords { report, records: [] };
        if self.is_empty {
            return console.show(report, describe);
        }
        let mut spool = self.spool.into_inner().map_err(|error| cannot_spool(error.error()))?;
        spool.rewind().map_err(|error| cannot_spool(&error))?;
        let rest = console.render(report, describe);
        let (before, after): (&[u8], &[u8]) = match console.format {
            Format::Json => (rest.strip_suffix(END_OF_JSON).expect("`records` comes last"), b"\n  ]\n}\n"),
            _ => (b"", &rest),
        };
        console.write(|out| {
            out.write_all(before)?;
            io::copy(&mut spool, out)?;
            out.write_all(after)
        })
    }
}

/// The source record, laid out as the value of a key of the outermost object.
fn source_of(evidence: &Evidence) -> io::Result<String> {
    #[derive(Deserialize)]
    struct Shown<'a> {
        #[serde(borrow)]
        source: &'a RawValue,
    }
    Ok(serde_json::from_str::<Shown<'_>>(&serde_json::to_string_pretty(evidence)?)?.source.get().into())
}

fn cannot_spool(error: &io::Error) -> Problem {
    Problem::io("write to", &std::env::temp_dir(), error)
}
