//! Where things are: a project's folder, its settings, and its ledger.
//!
//! The settings are in the work tree, to be committed. The ledger is in Git's own folder, where `git clean` cannot delete
//! it and all worktrees share it.

mod environment;
mod guard;
mod ignore;
mod keys;
mod settings;
mod work_tree;

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf, absolute};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{env, iter};

pub(crate) use environment::Environment;
pub(crate) use guard::Guard;
pub use guard::SecretsMode;
pub(crate) use ignore::{IGNORE_FILE, keep_out_of_git, prepare_folder_of};
pub(crate) use keys::{Keys, parse_object};
pub(crate) use settings::Settings;
use walkdir::WalkDir;
pub(crate) use work_tree::WorkTree;

use super::ahead::lock;
use super::file::{SMALL_FILE_BYTES, private, read_optional, replace, resolved};
use super::git::Repository;
use super::problem::{Code, Hint, Problem, Result};

pub(crate) const FOLDER: &str = ".proofpress";
const FOLDER_IN_GIT: &str = "proofpress";
pub(crate) const LEDGER_FILE: &str = "ledger.db";
pub(crate) const KEY_FILE: &str = "ledger.key";
pub(crate) const POLICY_FILE: &str = "policy.json";
pub(crate) const SETTINGS_FILE: &str = "settings.json";
/// It starts like the ledger's name, so that the same ignore rule covers it.
pub(crate) const CACHE_FILE: &str = "ledger.db.sessions";

#[derive(Clone, Debug)]
pub(crate) struct Project {
    /// Relative paths in the settings start here, and Git is run here.
    folder: PathBuf,
    settings_folder: PathBuf,
    ledger: Location,
    /// The folder of a link through which the ledger was reached. The ledger's files may be on either side of it.
    link_folder: Option<PathBuf>,
    pub(crate) environment: Arc<Environment>,
    /// They are read when first needed, as some commands work whatever is wrong with them.
    settings: Arc<Mutex<Option<Result<Settings>>>>,
}

#[derive(Clone, Debug)]
enum Location {
    /// Wherever the project in this folder keeps it. That is looked up each time, since `git init` changes it.
    OfProject(PathBuf),
    File(PathBuf),
}

impl Project {
    /// The nearest project at or above `start`, else a new one at the top of its work tree. `start` is a canonical path.
    pub(crate) fn around(start: &Path) -> Self {
        let nearest = start.ancestors().find(|folder| is_project(folder)).map(Path::to_owned);
        let top = || WorkTree::holding(start).map(|tree| tree.top).filter(|top| !is_users_home(top));
        Self::in_folder(&nearest.or_else(top).unwrap_or_else(|| start.into()))
    }

    /// The project that is to be set up from `start`. One above its repository is another project.
    pub(crate) fn to_set_up(start: &Path) -> Self {
        let Some(WorkTree { top, .. }) = WorkTree::holding(start) else { return Self::around(start) };
        let within = || start.ancestors().take_while(|folder| folder.starts_with(&top));
        let mut candidates = within().take_while(|folder| !is_users_home(folder));
        let new = || candidates.find(|folder| *folder == top || folder.join(".claude").is_dir());
        Self::in_folder(within().find(|folder| is_project(folder)).or_else(new).unwrap_or(start))
    }

    /// The project whose ledger has this path, in either of its places. Any other ledger has its settings beside it.
    pub(crate) fn of_ledger(path: &Path) -> Self {
        let full = absolute(path).unwrap_or_else(|_| path.into());
        if let Some(folder) = owner_of(&full) {
            return Self::in_folder(&folder);
        }
        let named = Self::named(path);
        if path.is_symlink() { named.through(&full) } else { named }
    }

    fn in_folder(folder: &Path) -> Self {
        let settings_folder = in_work_trees(folder).find(|own| own.is_dir()).unwrap_or_else(|| folder.join(FOLDER));
        Self::new(folder, settings_folder, Location::OfProject(folder.into()))
    }

    fn new(folder: &Path, settings_folder: PathBuf, ledger: Location) -> Self {
        let (environment, settings) = (Environment::of_process().into(), Arc::default());
        Self { folder: folder.into(), settings_folder, ledger, link_folder: None, environment, settings }
    }

    /// The same project, whose settings are yet to be read.
    pub(crate) fn afresh(&self) -> Self {
        Self { settings: Arc::default(), ..self.clone() }
    }

    fn named(path: &Path) -> Self {
        let full = absolute(path).unwrap_or_else(|_| path.into());
        let beside = full.parent().unwrap_or(&full);
        let folder = beside.parent().filter(|_| beside.ends_with(FOLDER)).unwrap_or(beside);
        Self::new(folder, path.parent().unwrap_or(path).into(), Location::File(path.into()))
    }

    /// The same project, with the ledger that a link leads to.
    fn through(self, link: &Path) -> Self {
        let target = link_target(link);
        let target = match owner_of(&target) {
            Some(folder) => Self::in_folder(&folder),
            // A link that leads nowhere must fail, and not be taken for a ledger that is yet to be made.
            None => Self::named(if target.exists() { &target } else { link }),
        };
        Self { folder: self.folder, link_folder: Some(self.settings_folder), ..target }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether it has settings or a ledger.
    pub(crate) fn exists(&self) -> bool {
        self.settings_folder.is_dir() || !self.ledgers().is_empty()
    }

    pub(crate) fn work_tree(&self) -> Option<WorkTree> {
        WorkTree::holding(&resolved(&self.folder))
    }

    /// The project's folder, or the nearest one above it that exists, for running a program in.
    pub(crate) fn working_folder(&self) -> &Path {
        self.folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."))
    }

    /// Where the ledger belongs, and then the places from which it may have yet to move.
    pub(crate) fn ledger_places(&self) -> Vec<PathBuf> {
        match &self.ledger {
            Location::File(path) => vec![path.clone()],
            Location::OfProject(folder) => ledger_places(folder).collect(),
        }
    }

    /// Those of the places that hold a file, in the same order.
    pub(crate) fn ledgers(&self) -> Vec<PathBuf> {
        // Looking in the direction in which a ledger moves cannot miss one that is on its way.
        let places = self.ledger_places().into_iter().rev();
        let mut found: Vec<_> = places.filter(|path| path.try_exists().unwrap_or(true) || path.is_symlink()).collect();
        found.reverse();
        found
    }

    /// Where the ledger is, or else where it will be made.
    pub(crate) fn ledger_file(&self) -> PathBuf {
        self.ledgers().into_iter().chain(self.ledger_places()).next().unwrap_or_default()
    }

    /// Fails if a checkout has put a ledger, its key or a link to one where the project's own might be.
    pub(crate) fn check_own(&self) -> Result<()> {
        let Location::OfProject(folder) = &self.ledger else { return Ok(()) };
        for place in in_work_trees(folder) {
            let files = [LEDGER_FILE, KEY_FILE].map(|name| place.join(name));
            let Some(file) = files.iter().find(|file| file.symlink_metadata().is_ok()) else { continue };
            let is_tracked = || {
                let listing = ["ls-files", "--", &format!(":(icase){LEDGER_FILE}*"), &format!(":(icase){KEY_FILE}")];
                let tracked = Repository::at(&place).run(&listing, "cannot tell whether it tracks the ledger");
                tracked.map(|tracked| !tracked.is_empty())
            };
            let is_in_git = || WorkTree::holding(folder).is_some();
            if files[0].is_symlink() || is_in_git() && (place.is_symlink() || is_tracked()?) {
                let message = format!(
                    "{} is a link or is tracked by Git, so it came with a checkout and was not read; remove it, or if it \
                     is yours, keep it elsewhere and name it with --ledger",
                    file.display()
                );
                return Err(Problem::new(Code::ForeignLedger, message));
            }
        }
        Ok(())
    }

    /// The ledgers in this repository's Git folder whose project's folder is gone, as after a rename.
    pub(crate) fn orphans(&self) -> Vec<PathBuf> {
        self.ledgers_in_git(|_, folder| folder.is_dir())
    }

    /// For a project with no ledger, the one that it may have had before it was moved or given a repository of its own.
    pub(crate) fn moved_ledger(&self) -> Option<Problem> {
        let Location::OfProject(folder) = &self.ledger else { return None };
        // Ignored files can keep a folder in place, so a project that was set up is also gone once its settings are.
        let is_there = |ledger: &Path, folder: &Path| {
            if ledger.with_file_name(CACHE_FILE).exists() { folder.join(FOLDER).is_dir() } else { folder.is_dir() }
        };
        let in_outer = places_in_git(folder).skip(1).map(|place| place.join(LEDGER_FILE)).filter(|file| file.exists());
        let commands: Vec<_> = (in_outer.chain(self.ledgers_in_git(is_there)))
            .filter_map(|ledger| {
                let quoted = |file: &Path| Some(shlex::try_quote(file.parent()?.to_str()?).ok()?.into_owned());
                let (old, new) = (quoted(&ledger)?, quoted(&self.ledger_file())?);
                Some(format!("`mkdir -p {new} && mv {old}/ledger.* {new}`"))
            })
            .collect();
        let message = format!(
            "this project has no ledger, but may have had one before it was moved; take that over with {}",
            commands.join(" or ")
        );
        (!commands.is_empty())
            .then(|| Problem::new(Code::LedgerMoved, message).hint(Hint::terminal("or start a new one with", "init")))
    }

    /// Those of whose project no work tree has a folder that `is_there`.
    fn ledgers_in_git(&self, is_there: impl Fn(&Path, &Path) -> bool) -> Vec<PathBuf> {
        let Some(tree) = WorkTree::holding(&self.folder) else { return Vec::new() };
        let kept = tree.common.join(FOLDER_IN_GIT);
        let is_gone = |ledger: &PathBuf| {
            let folder = ledger.parent().and_then(|folder| Some(tree.top.join(folder.strip_prefix(&kept).ok()?)));
            folder.is_some_and(|own| tree.in_main(&own).iter().chain([&own]).all(|folder| !is_there(ledger, folder)))
        };
        let files = WalkDir::new(&kept).sort_by_file_name().into_iter().flatten();
        files.filter(|file| file.file_name() == LEDGER_FILE).map(walkdir::DirEntry::into_path).filter(is_gone).collect()
    }

    /// The settings, the policy or the ignore rules.
    pub(crate) fn file(&self, name: &str) -> Result<PathBuf> {
        self.on_either_side(self.settings_folder.join(name), name)
    }

    /// Where the ledger's signing key is, or else where it will be made.
    pub(crate) fn key_file(&self) -> Result<PathBuf> {
        let beside_ledger = self.ledger_file().with_file_name(KEY_FILE);
        let mut places = [beside_ledger.clone()].into_iter().chain(self.key_places());
        self.on_either_side(places.find(|key| key.symlink_metadata().is_ok()).unwrap_or(beside_ledger), KEY_FILE)
    }

    pub(crate) fn key_places(&self) -> impl Iterator<Item = PathBuf> {
        self.ledger_places().into_iter().map(|ledger| ledger.with_file_name(KEY_FILE))
    }

    /// The text of a small file, if it is there.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<String>> {
        self.check_input(path).map_err(|problem| problem.within(path.display()))?;
        read_optional(path, SMALL_FILE_BYTES)
    }

    /// Fails if `path` is the database or its journal, under whatever name. It opens nothing: a process loses SQLite's locks on
    /// a file when it closes any descriptor of it, which would let another writer in halfway through a transaction.
    pub(crate) fn check_input(&self, path: &Path) -> Result<()> {
        if self.database_files().any(|own| is_same_file(&own, path)) {
            return Err(Problem::new(Code::LedgerAsInput, "it is the ledger itself, and was not opened; leave it out"));
        }
        Ok(())
    }

    /// A test of whether a file is a ledger, a ledger's key or something kept beside one. It opens nothing.
    pub(crate) fn ledger_files(&self) -> impl Fn(&Path) -> bool + Sync + use<> {
        let own: Vec<_> = self.database_files().chain(self.key_places()).filter_map(|own| identity(&own)).collect();
        move |path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name == KEY_FILE || name.starts_with(LEDGER_FILE) || identity(path).is_some_and(|file| own.contains(&file))
        }
    }

    pub(crate) fn write_output(&self, path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let refuse =
            |what: &str| Err(Problem::io("write", path, &io::Error::other(format!("it is {what}; name another file"))));
        let target = resolved(path);
        let companions = [POLICY_FILE, SETTINGS_FILE, IGNORE_FILE].map(|name| self.file(name));
        let mut own = self.database_files().chain(self.key_places()).chain(companions.into_iter().flatten());
        if own.any(|own| resolved(&own) == target || is_same_file(&own, path)) {
            return refuse("one of the ledger's own files");
        }
        match irreplaceable(path, &target).map_err(|error| Problem::io("write", path, &error))? {
            Some(what) => refuse(what),
            None => replace(path, fill),
        }
    }

    /// A link to the ledger must not lose a file that belongs to it, whichever side of the link that is on.
    fn on_either_side(&self, by_target: PathBuf, name: &str) -> Result<PathBuf> {
        let by_link = self.link_folder.as_ref().map(|folder| folder.join(name));
        match by_link.filter(|path| path.symlink_metadata().is_ok()) {
            Some(by_link) if by_target.symlink_metadata().is_err() => Ok(by_link),
            Some(by_link) if resolved(&by_link) != resolved(&by_target) => {
                let (one, other) = (by_link.display(), by_target.display());
                Err(Problem::new(Code::Io, format!("both {one} and {other} belong to this ledger; keep only one")))
            }
            _ => Ok(by_target),
        }
    }

    fn database_files(&self) -> impl Iterator<Item = PathBuf> {
        self.ledger_places().into_iter().flat_map(|database| {
            ["", "-journal", "-wal", "-shm"].map(|suffix| {
                let mut name = database.clone().into_os_string();
                name.push(suffix);
                name.into()
            })
        })
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
        let read = || {
            let path = self.file(SETTINGS_FILE)?;
            let Some(text) = self.read(&path)? else { return Ok(Settings::default()) };
            parse_object(&text, Settings::KEYS)
                .map_err(|reason| Problem::new(Code::InvalidSettings, reason).within(path.display()))
        };
        lock(&self.settings).get_or_insert_with(read).clone()
    }

    /// What is done about a secret. `mode` overrides the setting.
    pub(crate) fn guard(&self, mode: Option<SecretsMode>) -> Result<Guard> {
        let Settings { secrets, not_secrets, .. } = self.settings()?;
        Ok(Guard { mode: mode.or(secrets).unwrap_or_default(), not_secrets })
    }

    /// Writes the settings if they have changed, and lets them into Git. Returns a warning if Git ignores them even so.
    pub(crate) fn save(&self, settings: &Settings) -> Result<Option<Problem>> {
        let path = self.file(SETTINGS_FILE)?;
        let folder = private::make_folder_of(&path)?;
        if let Some(rules) = self.rules_that_hide_settings()? {
            ignore::add_rules(&rules, &format!("\n!{SETTINGS_FILE}\n"))?;
        }
        if *settings != self.settings()? {
            replace(&path, |file| {
                let written = serde_json::to_writer_pretty(&mut *file, settings).map_err(Into::into);
                written.and_then(|()| writeln!(file)).map_err(|error| Problem::io("write", &path, &error))
            })?;
        }
        lock(&self.settings).take();
        // A rule of the repository can hide the whole folder, and no rule within the folder can undo that.
        let asked = Command::new("git").arg("-C").arg(folder).args(["check-ignore", SETTINGS_FILE]).output();
        let message = format!(
            "Git ignores {}, which your colleagues need; remove the rule that `git check-ignore -v` shows for it",
            path.display()
        );
        Ok(asked.is_ok_and(|answer| answer.status.success()).then(|| Problem::new(Code::IgnoredByGit, message)))
    }

    /// The ignore file, if [`Self::save`] has to change it.
    pub(crate) fn rules_that_hide_settings(&self) -> Result<Option<PathBuf>> {
        let rules = self.file(IGNORE_FILE)?;
        Ok((self.settings_folder.ends_with(FOLDER) && ignore::hides_settings(&rules)?).then_some(rules))
    }
}

/// Some people keep their whole home folder in Git, and that is no project.
pub(crate) fn is_users_home(folder: &Path) -> bool {
    env::home_dir().and_then(|home| dunce::canonicalize(home).ok()).is_some_and(|home| home == folder)
}

fn is_project(folder: &Path) -> bool {
    in_work_trees(folder).any(|own| own.is_dir()) || ledger_places(folder).any(|ledger| ledger.exists())
}

/// The project's `.proofpress` in this work tree, and then in the main one.
fn in_work_trees(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let main = WorkTree::holding(folder).and_then(|tree| tree.in_main(folder));
    iter::once(folder.to_owned()).chain(main).map(|folder| folder.join(FOLDER))
}

fn ledger_places(folder: &Path) -> impl Iterator<Item = PathBuf> {
    places_in_git(folder).take(1).chain(in_work_trees(folder)).map(|place| place.join(LEDGER_FILE))
}

/// Where each repository that holds the folder would keep its ledger, the innermost first.
fn places_in_git(folder: &Path) -> impl Iterator<Item = PathBuf> {
    WorkTree::all_holding(folder)
        .filter_map(|tree| Some(tree.common.join(FOLDER_IN_GIT).join(folder.strip_prefix(&tree.top).ok()?)))
}

/// The folder of the project that would keep its ledger at this absolute path.
fn owner_of(ledger: &Path) -> Option<PathBuf> {
    let place = ledger.parent().filter(|_| ledger.ends_with(LEDGER_FILE))?;
    if place.ends_with(FOLDER) {
        return Some(resolved(place.parent()?));
    }
    let place = resolved(place);
    place.ancestors().filter(|kept| kept.ends_with(FOLDER_IN_GIT)).find_map(|kept| {
        let common = kept.parent()?;
        // Of the worktrees that share the ledger, the one that the command runs in gives the settings.
        let here = env::current_dir().ok().and_then(|here| WorkTree::holding(&here));
        let tree = here.into_iter().chain(WorkTree::at(common.parent()?)).find(|tree| tree.common == common)?;
        Some(resolved(&tree.top.join(place.strip_prefix(kept).ok()?)))
    })
}

/// Where a path leads. The file may have moved on from there.
fn link_target(path: &Path) -> PathBuf {
    resolved(&fs::read_link(path).map_or_else(|_| path.into(), |target| path.with_file_name(target)))
}

/// How much of a file is read to see whether it may be replaced.
const GLANCE_BYTES: u64 = 4096;

fn is_same_file(one: &Path, other: &Path) -> bool {
    identity(one).is_some_and(|one| identity(other) == Some(one))
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    dunce::canonicalize(path).ok()
}

/// What the file is, if losing it would hurt. Such files may have any name, so they are known by their content.
fn irreplaceable(path: &Path, target: &Path) -> io::Result<Option<&'static str>> {
    if !path.metadata().as_ref().is_ok_and(Metadata::is_file) {
        return Ok(None);
    }
    let mut start = Vec::new();
    File::open(path)?.take(GLANCE_BYTES).read_to_end(&mut start)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&start);
    Ok(if text.starts_with("SQLite format 3\0") {
        Some("a database")
    } else if text.starts_with("PRIVATE+KEY+")
        || text.lines().next().is_some_and(|line| line.ends_with("PRIVATE KEY-----"))
    {
        Some("a private key")
    } else if [path, target].iter().any(|name| name.ends_with(POLICY_FILE)) {
        Some("a policy")
    } else if text.starts_with(r#"{"schema_version": "proofpress/claim-bundle/"#) {
        None
    } else {
        // A session's version may stand last, where one that is cut off lacks it, so any object may be one.
        text.trim_start().starts_with('{').then_some("a session, or other JSON")
    })
}
