//! Patterns of paths that match no file. They withhold nothing, as they may be about files to come.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::base::canonical::ClaimId;
use crate::base::git::Repository;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Project;
use crate::base::text::excerpt;
use crate::record::{Claim, PathPattern};

/// Outside Git, a pattern is taken to match if the project has more files than this.
const MAX_WALKED: usize = 100_000;

/// The files that Git tracks or would offer to add, or outside Git those below the project's folder.
struct Files {
    /// Each under every step of its path, and under nothing.
    by_step: HashMap<String, Vec<usize>>,
    all: Vec<String>,
    is_partial: bool,
}

impl Files {
    fn of(project: &Project) -> Result<Self> {
        let (folder, mut by_step) = (project.folder(), HashMap::<_, Vec<_>>::new());
        let walked = || {
            let files =
                WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()).take(MAX_WALKED);
            let steps = |path: &Path| path.iter().map(|step| step.to_string_lossy()).collect::<Vec<_>>().join("/");
            files.filter_map(|file| file.path().strip_prefix(folder).ok().map(steps)).collect()
        };
        let in_git = project.work_tree().map(|_| Repository::at(folder).files()).transpose()?;
        let (is_walked, all): (_, Vec<String>) = (in_git.is_none(), in_git.unwrap_or_else(walked));
        for (place, file) in all.iter().enumerate() {
            file.split('/').chain([""]).for_each(|step| by_step.entry(step.to_owned()).or_default().push(place));
        }
        Ok(Self { by_step, is_partial: is_walked && all.len() == MAX_WALKED, all })
    }

    fn has(&self, pattern: &PathPattern) -> bool {
        let (places, literal) = (self.by_step.get(pattern.plain_step()).into_iter().flatten(), pattern.literal());
        let mut likely = places.map(|place| self.all[*place].as_str()).filter(|file| file.contains(literal)).peekable();
        self.is_partial || likely.peek().is_some() && likely.any(pattern.compiled())
    }
}

/// Those of these claims of which no pattern matches a file.
pub(crate) fn without_files(project: &Project, patterns: &[(PathPattern, ClaimId)]) -> Result<BTreeSet<ClaimId>> {
    if patterns.is_empty() {
        return Ok(BTreeSet::new());
    }
    let (files, distinct): (_, BTreeSet<_>) =
        (Files::of(project)?, patterns.iter().map(|(pattern, _)| pattern).collect());
    let live: BTreeSet<_> = distinct.into_par_iter().filter(|pattern| files.has(pattern)).collect();
    let with_files: HashSet<_> =
        patterns.iter().filter(|(pattern, _)| live.contains(pattern)).map(|(_, id)| id).collect();
    Ok(patterns.iter().map(|(_, id)| *id).filter(|id| !with_files.contains(id)).collect())
}

/// A warning for each of a claim's patterns that matches no file.
pub(crate) fn dead_paths(project: &Project, claim: &Claim) -> Vec<Problem> {
    let Some(Ok(files)) = (!claim.paths.is_empty()).then(|| Files::of(project)) else { return Vec::new() };
    let warn = |pattern: &PathPattern| {
        let meant = respelled(pattern.as_str(), project.folder());
        let spellings: Vec<_> = meant.iter().map(|pattern| format!("`{}`", excerpt(pattern.as_str()))).collect();
        let advice =
            meant.iter().any(|pattern| files.has(pattern)).then(|| format!("; write {}", spellings.join(" and ")));
        Problem::new(
            Code::DeadPath,
            format!("the path `{}` matches no file{}", excerpt(pattern.as_str()), advice.unwrap_or_default()),
        )
    };
    claim.paths.iter().filter(|pattern| !files.has(pattern)).map(warn).collect()
}

/// What may have been meant by a list, an absolute path, backslashes, or brackets in a folder's name.
fn respelled(pattern: &str, folder: &Path) -> Vec<PathPattern> {
    let parts = pattern.split(|sign| sign == ',' && !pattern.contains('{')).map(|part| part.trim().replace('\\', "/"));
    let folder = folder.to_string_lossy().replace('\\', "/") + "/";
    parts
        .map(|part| PathPattern(part.strip_prefix(&folder).unwrap_or(&part).replace('[', "\\[").replace(']', "\\]")))
        .collect()
}
