//! Imports a folder again without rereading the files that have not changed.
//!
//! What it remembers is only a cache. It is thrown away when the ledger, the options or the release are not those that it
//! was made with, and it holds hashes of paths and nothing that a session says but its version.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::Import;
use super::input::Input;
use super::report::{FileReport, FileStatus, ImportReport};
use crate::base::canonical::Digest;
use crate::base::file::decode;
use crate::base::problem::Result;
use crate::ledger::{Access, Ledger, Milestone, Sidecar};
use crate::record::ProjectFilter;
use crate::schema::pins;
use crate::trace::profile::Session;

/// File times move in ticks, so a file that changed within the last one could change again and look the same.
const TICK: Duration = Duration::from_millis(20);
/// The tick of a file system whose times have no fraction.
const COARSE_TICK: Duration = Duration::from_secs(2);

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
    options: Digest,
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

impl Import {
    /// A dry run uses the cache, and leaves it as it is.
    pub(crate) fn refresh(&self, ledger: &Ledger, folder: &Path) -> Result<Refreshed> {
        let ledger = &ledger.untouched_if(self.dry_run);
        let project = self.project.as_deref().map(ProjectFilter::new).transpose()?.map(|project| project.digest());
        let (settings, versions) =
            (ledger.project.settings()?, pins().iter().map(|pin| pin.sha256).collect::<Vec<_>>());
        let options = Digest::of(&(
            env!("CARGO_PKG_VERSION"),
            crate::ledger::FORMAT,
            versions,
            project,
            settings.secrets,
            settings.not_secrets,
        ));
        let earlier = match Sidecar::Sessions.read::<Cache>(ledger) {
            Some(cache)
                if cache.options == options && cache.ledger.is_passed_by(&ledger.open(Access::Optional)?)? =>
            {
                cache.files
            }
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
        let report = self.run_on(ledger, &unread, |_, _| {}, None).map_err(|stopped| stopped.cause)?;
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
        if !self.dry_run && files != earlier {
            let cache = Cache { options, ledger: Milestone::of(&ledger.open(Access::Optional)?)?, files };
            Sidecar::Sessions.write(ledger, &cache);
        }
        Ok(refreshed)
    }

    /// How many sessions in a folder are the project's. It looks at nothing but their own fields.
    pub(crate) fn count_sessions(ledger: &Ledger, folder: &Path, project: &str) -> Result<usize> {
        let project = ProjectFilter::new(project)?;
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
