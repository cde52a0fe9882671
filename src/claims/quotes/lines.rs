//! Turns the lines that someone names into a quote.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use super::files::{SourceFile, reader_below};
use crate::base::file::{decode, resolved};
use crate::base::git::{Repository, Tracking};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Project;
use crate::base::text::excerpt;
use crate::claims::acts::wording::{MAX_QUOTES, too_many_quotes};
use crate::record::Quote;

/// Lines of a file to quote. It is read from `FILE:LINE` or `FILE:FROM-TO`, and the first line is 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lines {
    file: PathBuf,
    first: usize,
    last: usize,
}

impl FromStr for Lines {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (file, range) = text.rsplit_once(':')?;
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last) = (first.parse().ok()?, last.parse().ok()?);
            (!file.is_empty() && (1..=last).contains(&first)).then(|| Self { file: file.into(), first, last })
        };
        let refusal = || format!("cannot quote `{}`: write FILE:LINE or FILE:FROM-TO, counting from 1", excerpt(text));
        parse().ok_or_else(|| Problem::new(Code::InvalidProposal, refusal()))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.first)?;
        if self.last == self.first { Ok(()) } else { write!(f, "-{}", self.last) }
    }
}

impl Lines {
    /// Takes a relative file to be in this folder, and not in the project's.
    #[must_use]
    pub fn relative_to(self, folder: &Path) -> Self {
        Self { file: folder.join(self.file), ..self }
    }

    pub(crate) fn quote_all(all: &[Self], project: &Project) -> Result<Vec<Quote>> {
        let distinct: BTreeSet<_> = all.iter().collect();
        if distinct.len() > MAX_QUOTES {
            return Err(too_many_quotes());
        }
        distinct.into_iter().map(|lines| lines.quote(project)).collect()
    }

    fn quote(&self, project: &Project) -> Result<Quote> {
        let refuse = |file: &str, why: &str| {
            let lines = Self { file: excerpt(file).into(), ..*self };
            Problem::new(Code::InvalidProposal, format!("cannot quote {lines}: {why}"))
        };
        let outside = || refuse(&self.file.to_string_lossy(), "it is not a file below the project's folder");
        let path = self.path_in(project.folder()).ok_or_else(outside)?;
        let bytes = reader_below(project)(&path).map_err(|error| refuse(&path, &error.to_string()))?;
        match tracking(project, &path)? {
            Some(Tracking::Untracked) => {
                return Err(refuse(&path, "Git does not track it, so no colleague has it; `git add` it first"));
            }
            Some(Tracking::KeptBack) => {
                let why = "Git keeps its text from the repository, by a filter, skip-worktree or assume-unchanged";
                return Err(refuse(&path, &format!("{why}, and a quote would publish it")));
            }
            Some(Tracking::Shared) | None => {}
        }
        let text = self.text_in(&bytes).map_err(|why| refuse(&path, &why))?;
        let quote = Quote { path, text };
        quote.objection().map_or(Ok(()), |why| Err(refuse(&quote.path, why)))?;
        let own = self.first + quote.text.lines().take_while(|line| line.trim().is_empty()).count();
        let Some(other) = SourceFile::new(&bytes).lines_with(&quote.text).find(|line| *line != own) else {
            return Ok(quote);
        };
        let why = format!("the same lines stand at line {other} too, so a change would go unseen; quote more lines");
        Err(refuse(&quote.path, &why))
    }

    /// Links that lead to the project's folder itself are followed, as a shell's `$PWD` may have them.
    fn path_in(&self, folder: &Path) -> Option<String> {
        let (folder, mut file) = (resolved(folder), PathBuf::new());
        for part in folder.join(&self.file).components() {
            if part == Component::ParentDir {
                file.pop();
            } else {
                file.push(part);
            }
        }
        let top =
            file.ancestors().filter(|above| dunce::canonicalize(above).is_ok_and(|above| above == folder)).last()?;
        let parts = file.strip_prefix(top).ok()?.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>()?;
        Some(parts.join("/"))
    }

    fn text_in(&self, file: &[u8]) -> Result<String, String> {
        let text = decode(file).ok().filter(|text| !text.contains('\0')).ok_or("it is not a text file")?;
        // No rule for secrets would know a few lines from the middle of a key.
        if text
            .lines()
            .next()
            .is_some_and(|line| line.ends_with("PRIVATE KEY-----") || line.starts_with("PRIVATE+KEY+"))
        {
            return Err("it is a private key".into());
        }
        match text.lines().count() {
            count if count < self.last => Err(format!("the file ends at line {count}")),
            _ => Ok(text.lines().take(self.last).skip(self.first - 1).collect::<Vec<_>>().join("\n")),
        }
    }
}

/// `None` outside a Git work tree.
pub(super) fn tracking(project: &Project, path: &str) -> Result<Option<Tracking>> {
    project.work_tree().map(|_| Repository::at(project.folder()).tracking(path)).transpose()
}
