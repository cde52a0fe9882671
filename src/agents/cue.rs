//! What an agent is doing, and which claims that calls for. It knows nothing of hosts or sessions.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;

use super::session::How;
use crate::base::canonical::ClaimId;
use crate::base::problem::Result;
use crate::base::shell::SimpleCommand;
use crate::claims::{NamedFiles, Projection, Refusal, files_first};
use crate::ledger::Ledger;

const CLAIMS_PER_PROMPT: usize = 5;
const CLAIMS_PER_ERROR: usize = 2;

#[derive(Default)]
pub(super) struct Cue {
    /// The words of a prompt, or of a tool's error.
    pub(super) words: String,
    /// The files that it names, and those of them that it may change.
    pub(super) files: Vec<String>,
    pub(super) changed: Vec<String>,
    pub(super) commands: Vec<SimpleCommand>,
}

/// Gathers the files and commands of a cue.
pub(super) struct CueReader {
    pub(super) read: NamedFiles,
    pub(super) changed: NamedFiles,
    commands: Vec<SimpleCommand>,
}

/// Something to try the hooks with.
pub(crate) enum Trial<'a> {
    Prompt(&'a str),
    /// An edit of this file.
    File(&'a str),
    Command(&'a str),
}

/// A claim that a trial would bring.
#[derive(Serialize)]
pub(crate) struct Brought {
    pub(crate) id: ClaimId,
    pub(crate) title: String,
    pub(crate) how: How,
}

impl CueReader {
    /// Relative names start from `folder`.
    pub(super) fn new(project: &Path, folder: &Path) -> Self {
        Self { read: NamedFiles::new(project, folder), changed: NamedFiles::new(project, folder), commands: Vec::new() }
    }

    pub(super) fn enter(&mut self, folder: &str) {
        self.read.base.push(folder);
        self.changed.base.push(folder);
    }

    pub(super) fn add_shell_line(&mut self, line: &str) {
        let start = self.read.base.clone();
        for command in SimpleCommand::all_in(line) {
            self.changed.base = start.join(&command.folder);
            command.outputs.iter().for_each(|file| self.changed.add(file));
            let named = if command.only_reads() { &mut self.read } else { &mut self.changed };
            named.base = start.join(command.folder_of_arguments());
            if command.words.first().is_some_and(|program| program != "cd") && command.script().is_none() {
                command.words.iter().chain(&command.inputs).for_each(|word| named.add_argument(word));
                if !command.only_reads() {
                    command.words.iter().for_each(|word| self.changed.add_expanded(word, false));
                    command.removed().iter().for_each(|word| self.changed.add_expanded(word, true));
                }
            }
            self.commands.push(command);
        }
        (self.read.base, self.changed.base) = (start.clone(), start);
    }

    pub(super) fn finish(self, words: String) -> Cue {
        let Self { read, changed, commands } = self;
        Cue { words, files: [changed.files.clone(), read.files].concat(), changed: changed.files, commands }
    }
}

impl Cue {
    /// The claims that it calls for as a prompt, before a call (as a hold) or after one. They are yet to be judged.
    pub(super) fn claims(&self, how: How, projection: &Projection<'_>) -> Result<Vec<(ClaimId, How)>> {
        let mut covering: Vec<_> = projection.about_commands(&self.commands)?.into_iter().map(|(id, _)| id).collect();
        covering.extend(projection.about(if how == How::Hold { &self.changed } else { &self.files })?);
        let matching = if self.words.is_empty() { Vec::new() } else { projection.matching_well(&self.words)? };
        // Those that the agent has count too, or asking twice would bring worse ones.
        let most = if how == How::Prompt { CLAIMS_PER_PROMPT } else { CLAIMS_PER_ERROR };
        let best =
            projection.admitted(matching).take(most).map(|claim| claim.map(|claim| claim.id)).collect::<Result<_>>()?;
        Ok(files_first(covering, best).into_iter().map(|id| (id, how)).collect())
    }

    pub(super) fn refusals(&self, ledger: &Ledger, projection: &Projection<'_>) -> Result<Vec<Refusal>> {
        let (mut named, mut seen) = (projection.about_commands(&self.commands)?, HashSet::new());
        named.retain(|(id, forbids)| *forbids && seen.insert(*id));
        named
            .iter()
            .filter_map(|(id, _)| Refusal::by(*id, &self.commands, projection.docket, &ledger.project).transpose())
            .collect()
    }
}

impl Trial<'_> {
    /// What it would bring an agent that works in `folder` and has no claim yet.
    pub(crate) fn run(&self, ledger: &Ledger, folder: &Path) -> Result<Vec<Brought>> {
        let (mut reader, mut words) = (CueReader::new(ledger.project.folder(), folder), String::new());
        match *self {
            Self::Prompt(text) => {
                reader.read.search(text);
                words = text.into();
            }
            Self::File(name) => reader.changed.add(name),
            Self::Command(line) => reader.add_shell_line(line),
        }
        let (cue, moments) = (
            reader.finish(words),
            if let Self::Prompt(_) = self { &[How::Prompt][..] } else { &[How::Hold, How::Call] },
        );
        Projection::open(ledger, |projection| {
            let refusals = cue.refusals(ledger, projection)?.into_iter();
            let mut brought: Vec<_> = refusals
                .map(|Refusal { claim, .. }| Brought { id: claim.id, title: claim.title, how: How::Refusal })
                .collect();
            let mut seen: HashSet<_> = brought.iter().map(|claim| claim.id).collect();
            for &how in moments {
                for claim in projection
                    .admitted(cue.claims(how, projection)?.into_iter().map(|(id, _)| id).filter(|id| seen.insert(*id)))
                {
                    brought.push(claim.map(|claim| Brought { id: claim.id, title: claim.title, how })?);
                }
            }
            Ok(brought)
        })
    }
}
