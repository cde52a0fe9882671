//! A project's store of sessions, which is imported again and again without rereading the files that have not changed.
//!
//! What it remembers is only a cache. It is thrown away when the ledger, the options or the release are not those that it
//! was made with, and it holds hashes of paths and nothing that a session says but its version.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::Import;
use super::input::Input;
use super::report::{FileReport, FileStatus, ImportReport};
use crate::base::canonical::Digest;
use crate::base::file::{decode, expand_home};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{Guard, Project, Settings};
use crate::base::text::excerpt;
use crate::ledger::{Access, Bookmark, Ledger, Milestone, SideFile, Sidecar};
use crate::record::ProjectFilter;
use crate::schema::{Pin, pins};
use crate::trace::profile::Session;

/// File times move in ticks, so a file that changed within the last one could change again and look the same.
const TICK: Duration = Duration::from_millis(20);
/// The tick of a file system whose times have no fraction.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// TRACE's folder of sessions, and the project whose sessions are wanted from it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionStore {
    /// The folder.
    pub folder: PathBuf,
    /// The project.
    pub project: String,
}

/// The state of a folder of sessions after a refresh.
pub(crate) struct Refreshed {
    /// Of the files that were read.
    pub(crate) report: ImportReport,
    /// How many sessions are the project's, read now or not.
    pub(crate) matching: usize,
    /// How many sessions there are of each version that is not accepted.
    pub(crate) unsupported: BTreeMap<Box<str>, usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Cache {
    conditions: Digest,
    ledger: Milestone,
    /// By the digest of a file's path, size, times and inode.
    files: HashMap<Digest, Settled>,
}

/// What became of a file that needs no second look while it stays as it is.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Settled {
    Stored,
    Foreign,
    Unsupported(Box<str>),
}

impl SessionStore {
    /// What the ledger's settings say, or `None` if they name no project.
    pub fn of(ledger: &Ledger) -> Result<Option<Self>> {
        let settings = ledger.project.settings()?;
        let Some(project) = settings.project.clone() else { return Ok(None) };
        Ok(Some(Self { folder: Self::folder_in(&ledger.project, &settings)?, project }))
    }

    /// An import of the project that follows TRACE's edits and passes over other versions.
    pub fn import(&self) -> Import {
        Import::new().project(&self.project).record_resolutions(true).follow_adoptions(true).skip_unsupported(true)
    }

    /// What a refresh found wrong with the files. An old archive is nothing to act on, but a newer version means that imports have stopped.
    pub(crate) fn problems(refreshed: &Refreshed) -> Vec<Problem> {
        let numbers = |version: &str| {
            version.split(['.', '-', '+']).map_while(|part| part.parse::<u64>().ok()).collect::<Vec<_>>()
        };
        let newest = pins().iter().map(|pin| numbers(pin.version)).max().unwrap_or_default();
        let newer =
            refreshed.unsupported.iter().filter(|(version, _)| numbers(version) >= newest).map(|(version, count)| {
                let message = format!(
                    "sessions of TRACE {version} are not being imported ({count} so far); {}",
                    use_pinned_release()
                );
                Problem { version: Some(version.clone()), ..Problem::new(Code::UnsupportedVersion, message) }
            });
        newer.chain(refreshed.report.files.iter().filter_map(|file| file.problems.first().cloned())).collect()
    }

    /// Why a session that is in the store is not in the ledger. Agents read it, so it quotes nothing of a file.
    pub(crate) fn why_skipped(&self, ledger: &Ledger, session: &str) -> Option<Problem> {
        let id = serde_json::to_string(session).ok()?;
        let mut files = Input::find(self.folder.is_dir().then_some(&self.folder));
        files.retain(|file| {
            let may_read = file.path().is_some_and(|path| ledger.project.check_input(path).is_ok());
            may_read && file.read().is_ok_and(|bytes| decode(&bytes).is_ok_and(|text| text.contains(&id)))
        });
        let report = Import { dry_run: true, ..self.import() }.run_on(ledger, &files, |_, _| {}, None).ok()?;
        let file = report
            .files
            .iter()
            .filter(|file| file.session.as_ref().is_none_or(|own| own == session))
            .min_by_key(|file| file.session.is_none())?;
        Some(match (Settled::of(file), file.problems.first()) {
            (_, Some(problem)) => {
                Problem::new(problem.code, format!("its session was refused, with {}", problem.code)).hint(Hint::Status)
            }
            (Some(Settled::Unsupported(_)), _) => Problem::new(
                Code::Skipped,
                format!("its session was skipped, as its TRACE version is not accepted; {}", use_pinned_release()),
            ),
            (Some(Settled::Foreign), _) => {
                let message =
                    format!("its session was skipped, as it is of another project than `{}`", excerpt(&self.project));
                Problem::new(Code::Skipped, message)
                    .hint(Hint::terminal("if that is the wrong name, run", "init --project KEY"))
            }
            _ => return None,
        })
    }

    /// Whether it holds anything that might be a session, of any project.
    pub(crate) fn has_files(&self) -> bool {
        !Input::find(self.folder.is_dir().then_some(&self.folder)).is_empty()
    }

    pub(crate) fn emptiness(&self, refreshed: &Refreshed) -> Option<Problem> {
        let (project, folder) = (excerpt(&self.project), self.folder.display());
        let (message, hint) = if self.folder.is_dir() {
            let hint = Hint::terminal("if that is the wrong name, run", "init --project KEY");
            (format!("no session in {folder} is of the project `{project}`"), hint)
        } else {
            let advice = "if TRACE keeps its sessions elsewhere, set `sessions` in settings.json";
            (format!("there is no folder {folder}; {advice}"), Hint::Import)
        };
        (refreshed.matching == 0).then(|| Problem::new(Code::NoSessions, message).hint(hint))
    }

    /// Imports what is new in the project's store, if it has one, so that a live session is judged as it stands. Agents
    /// read the warnings that it returns, so they quote nothing of a file.
    pub(crate) fn catch_up(ledger: &Ledger) -> Result<Vec<Problem>> {
        let Some(store) = Self::of(ledger)? else { return Ok(Vec::new()) };
        let refreshed = store.refresh(ledger)?;
        let unread = Self::problems(&refreshed).first().map(|first| {
            Problem::new(first.code, "not all of the project's sessions could be imported").hint(Hint::Status)
        });
        let mut warnings = refreshed.report.files.iter().flat_map(|file| &file.warnings);
        let secret = warnings.find(|warning| matches!(warning.code, Code::SecretFound | Code::SecretMasked));
        let secret = secret
            .map(|first| Problem::new(first.code, "a session that was just imported holds a credential; rotate it"));
        Ok(unread.into_iter().chain(secret).collect())
    }

    pub(crate) fn folder_in(project: &Project, settings: &Settings) -> Result<PathBuf> {
        let given = settings.sessions.clone().unwrap_or_else(|| project.environment.sessions());
        Ok(project.folder().join(expand_home(&given)?))
    }

    /// Imports what is new. A dry run uses the cache, and leaves it as it is.
    pub(crate) fn refresh(&self, ledger: &Ledger) -> Result<Refreshed> {
        let (import, folder) = (Import { dry_run: ledger.is_untouched, ..self.import() }, &self.folder);
        let project = import.project_filter(ledger)?.map(|project| project.digest());
        let Guard { mode, not_secrets } = ledger.project.guard(None)?;
        let conditions = Bookmark::conditions(&(project, mode, not_secrets));
        let earlier =
            match Sidecar(SideFile::Sessions).read::<Cache>(ledger).filter(|cache| cache.conditions == conditions) {
                Some(cache) if cache.ledger.is_passed_by(&ledger.open(Access::Optional)?)? => cache.files,
                _ => HashMap::new(),
            };

        let (mut files, mut unread, mut stamps) = (HashMap::new(), Vec::new(), Vec::new());
        for input in Input::find(folder.is_dir().then_some(folder)) {
            let stamp = input.path().and_then(stamp);
            if let Some((stamp, settled)) = stamp.and_then(|stamp| earlier.get_key_value(&stamp)) {
                files.insert(*stamp, settled.clone());
            } else {
                unread.push(input);
                stamps.push(stamp);
            }
        }
        let report = import.run_on(ledger, &unread, |_, _| {}, None).map_err(|stopped| stopped.cause)?;
        let mut uncached = Vec::new();
        for (file, stamp) in report.files.iter().zip(stamps) {
            match (Settled::of(file), stamp) {
                (Some(settled), Some(stamp)) => drop(files.insert(stamp, settled)),
                (settled, _) => uncached.extend(settled.or(file.session.as_ref().map(|_| Settled::Stored))),
            }
        }
        let mut refreshed = Refreshed { report, matching: 0, unsupported: BTreeMap::new() };
        for settled in files.values().chain(&uncached) {
            match settled {
                Settled::Stored => refreshed.matching += 1,
                Settled::Foreign => {}
                Settled::Unsupported(version) => *refreshed.unsupported.entry(version.clone()).or_default() += 1,
            }
        }
        if files != earlier {
            let cache = Cache { conditions, ledger: Milestone::of(&ledger.open(Access::Optional)?)?, files };
            Sidecar(SideFile::Sessions).write(ledger, &cache);
        }
        Ok(refreshed)
    }

    /// How many sessions in a folder are the project's. It looks at nothing but their own fields.
    pub(crate) fn count_sessions(ledger: &Ledger, folder: &Path, project: &str) -> Result<usize> {
        let project = ProjectFilter::new(project, ledger.project.environment.registry())?;
        let belongs = |input: &Input| {
            ledger.project.check_input(input.path()?).ok()?;
            Some(Session::open(&decode(&input.read().ok()?).ok()?).ok()?.belongs_to(&project))
        };
        Ok(Input::find(folder.is_dir().then_some(folder)).iter().filter(|input| belongs(input) == Some(true)).count())
    }
}

impl Settled {
    fn of(file: &FileReport) -> Option<Self> {
        match file.status {
            FileStatus::Imported | FileStatus::Unchanged => Some(Self::Stored),
            FileStatus::Skipped => Some(
                file.warnings
                    .iter()
                    .find_map(|warning| warning.version.clone())
                    .map_or(Self::Foreign, Self::Unsupported),
            ),
            _ => None,
        }
    }
}

/// TRACE's main branch runs ahead of its releases, so a newer Proofpress may not accept that either.
fn use_pinned_release() -> String {
    format!("run TRACE's server from {}, or upgrade proofpress if a newer one accepts it", Pin::newest().source())
}

/// A digest that any later change of the file will alter, or `None` if that cannot be promised.
fn stamp(path: &Path) -> Option<Digest> {
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok();
    // Unlike the time of modification, the time of the last change cannot be set back.
    #[cfg(unix)]
    let (changed, inode) = {
        use std::os::unix::fs::MetadataExt;
        (Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?), metadata.ino())
    };
    #[cfg(not(unix))]
    let (changed, inode) = (modified?, 0);
    let age = SystemTime::now().duration_since(UNIX_EPOCH + changed).ok()?;
    if changed.subsec_nanos() == 0 && age < COARSE_TICK {
        return None;
    }
    std::thread::sleep(TICK.saturating_sub(age));
    Some(Digest::of_bytes(format!("{:?}", (path, metadata.len(), modified, changed, inode)).as_bytes()))
}
