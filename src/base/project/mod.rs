//! Where things are: a project's folder, its settings, and its ledger.
//!
//! The settings are in the work tree, to be committed. The ledger is in Git's own folder, where `git clean` cannot delete
//! it and all worktrees share it.

mod files;
mod guard;
mod ignore;
mod keys;
mod settings;
mod work_tree;

use std::path::{Path, PathBuf, absolute};
use std::{env, fs, iter};

pub(crate) use guard::Guard;
pub use guard::SecretsMode;
pub(crate) use ignore::{IGNORE_FILE, keep_out_of_git, prepare_folder_of};
pub(crate) use keys::{Keys, parse_object};
pub(crate) use settings::Settings;
use walkdir::WalkDir;
pub(crate) use work_tree::WorkTree;

use crate::base::file::resolved;
use crate::base::git::Repository;
use crate::base::problem::{Code, Problem, Result};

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
        Self { folder: folder.into(), settings_folder, ledger: Location::OfProject(folder.into()), link_folder: None }
    }

    fn named(path: &Path) -> Self {
        let full = absolute(path).unwrap_or_else(|_| path.into());
        let beside = full.parent().unwrap_or(&full);
        Self {
            folder: beside.parent().filter(|_| beside.ends_with(FOLDER)).unwrap_or(beside).into(),
            settings_folder: path.parent().unwrap_or(path).into(),
            ledger: Location::File(path.into()),
            link_folder: None,
        }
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
            "this project has no ledger, but may have had one before it was moved; take that over with {}, or start a \
             new one with `proofpress init`",
            commands.join(" or ")
        );
        (!commands.is_empty()).then(|| Problem::new(Code::LedgerMoved, message))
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
}

/// Some people keep their whole home folder in Git, and that is no project.
pub(crate) fn is_users_home(folder: &Path) -> bool {
    env::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| home == folder)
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
