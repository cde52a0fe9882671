//! The ledger's Git ref, read and extended with a fixed number of `git` processes.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use crate::text::excerpt;
use crate::{Code, Problem, Result};

const REF: &str = "refs/proofpress/knowledge";
/// `fast-import` needs a branch to build on. This one is reset before it would be written.
const DRAFT_REF: &str = "refs/proofpress/draft";
const MAX_ENTRY_BYTES: u64 = 512 << 20;

pub(super) struct Repository<'a> {
    folder: &'a Path,
    /// The ref's commit when the repository was opened.
    tip: Option<String>,
}

/// One commit to make.
pub(super) struct Commit {
    pub(super) message: String,
    pub(super) event_json: String,
}

impl<'a> Repository<'a> {
    pub(super) fn open(folder: &'a Path) -> Result<Self> {
        let mut repository = Self { folder, tip: None };
        repository
            .ask(&["rev-parse", "--git-dir"], "no Git repository here; run this inside one, or name one with --repo")?;
        let tip =
            repository.ask(&["for-each-ref", "--format=%(refname) %(objectname)", REF], "cannot read its refs")?;
        repository.tip = tip.strip_prefix(REF).and_then(|rest| rest.strip_prefix(' ')).map(Into::into);
        Ok(repository)
    }

    pub(super) fn require_ref(&self) -> Result<()> {
        let advice = format!("it has no {REF}, which a clone leaves out; get it with `git fetch origin {REF}:{REF}`");
        self.tip.as_ref().map(drop).ok_or_else(|| self.problem(&advice))
    }

    /// Calls `visit` with each commit's id and `event.json`, oldest first.
    pub(super) fn read(&self, mut visit: impl FnMut(&str, &[u8]) -> Result<()>) -> Result<()> {
        let Some(tip) = &self.tip else { return Ok(()) };
        let history = self.ask(&["rev-list", "--reverse", "--parents", tip, "--"], "cannot read the ref")?;
        if history.lines().any(|commit| commit.split(' ').count() > 2) {
            return Err(Problem::new(
                Code::InvalidValue,
                format!("{REF} holds a merge, and must be one line of commits"),
            ));
        }
        let commits = || history.lines().filter_map(|line| line.split(' ').next());
        self.require_root(commits().next().unwrap_or(tip))?;
        let mut git = self.spawn(&["cat-file", "--batch", "--buffer"])?;
        let (mut requests, mut replies) =
            (BufWriter::new(git.stdin.take().expect("piped")), BufReader::new(git.stdout.take().expect("piped")));
        let outcome = thread::scope(|scope| {
            // If this fails, git has gone, which the reader finds out.
            scope.spawn(move || commits().try_for_each(|commit| writeln!(requests, "{commit}:event.json")).is_ok());
            commits().try_for_each(move |commit| match read_blob(&mut replies) {
                Ok(Some(json)) => visit(commit, &json),
                Ok(None) => Err(Problem::new(
                    Code::InvalidValue,
                    format!("commit {commit} on {REF} has no event.json of at most 512 MiB"),
                )),
                Err(error) => Err(self.problem(&format!("cannot read commit {commit}: {error}"))),
            })
        });
        let finished = self.finish(git, "cannot read the ref");
        outcome.and(finished.map(drop))
    }

    /// A shallow fetch makes a commit pass for the first, and only its raw header still names a parent.
    fn require_root(&self, commit: &str) -> Result<()> {
        let raw = self.ask(&["cat-file", "commit", commit], "cannot read the ref")?;
        if raw.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with("parent ")) {
            let advice = format!("it has only part of {REF}; get the rest with `git fetch --unshallow origin {REF}`");
            return Err(self.problem(&advice));
        }
        Ok(())
    }

    /// Adds the commits, then moves the ref if it is still where it was.
    pub(super) fn append(&self, commits: impl Iterator<Item = Result<Commit>>) -> Result<()> {
        let identity =
            |role| self.ask(&["var", role], "no Git identity; set user.name and user.email with `git config`");
        let (author, committer) = (identity("GIT_AUTHOR_IDENT")?, identity("GIT_COMMITTER_IDENT")?);
        let mut git = self.spawn(&["fast-import", "--quiet", "--done"])?;
        let mut stream = BufWriter::new(git.stdin.take().expect("piped"));
        let mut from = self.tip.as_ref().map(|tip| format!("from {tip}\n"));
        let mut written = Ok(());
        for commit in commits {
            let Ok(Commit { message, event_json }) = commit.map_err(|problem| written = Err(problem)) else { break };
            let text = format!(
                "commit {DRAFT_REF}\nmark :1\nauthor {author}\ncommitter {committer}\ndata {}\n{message}\n{}\
                 deleteall\nM 100644 inline event.json\ndata {}\n{event_json}\n",
                message.len() + 1,
                from.take().unwrap_or_default(),
                event_json.len() + 1,
            );
            // If git has gone, its own message is the one to give.
            if stream.write_all(text.as_bytes()).is_err() {
                break;
            }
        }
        let _ = write!(stream, "get-mark :1\nreset {DRAFT_REF}\n\ndone\n");
        drop(stream);
        let new_tip = written.and(self.finish(git, "cannot write the commits"))?;
        let swap = ["update-ref", "--no-deref", REF, &new_tip, self.tip.as_deref().unwrap_or_default()];
        self.ask(&swap, "the ref moved meanwhile, or is locked, so nothing was exported; run the export again")
            .map(drop)
    }

    fn ask(&self, arguments: &[&str], on_failure: &str) -> Result<String> {
        self.finish(self.spawn(arguments)?, on_failure)
    }

    fn spawn(&self, arguments: &[&str]) -> Result<Child> {
        let mut git = Command::new("git");
        git.arg("--no-replace-objects").arg("-C").arg(self.folder).args(arguments);
        // Inside a Git hook these are set, and would override the folder.
        git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        let spawned = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        spawned.map_err(|error| Problem::new(Code::Git, format!("cannot run git: {error}")))
    }

    fn finish(&self, git: Child, on_failure: &str) -> Result<String> {
        let output = git.wait_with_output().map_err(|error| self.problem(&format!("{on_failure} ({error})")))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim_end().into());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let reason = said.lines().find(|line| line.starts_with("fatal: ")).unwrap_or(said.trim());
        Err(self.problem(&format!("{on_failure} (git: {})", excerpt(reason.trim_start_matches("fatal: ")))))
    }

    fn problem(&self, message: &str) -> Problem {
        Problem::new(Code::Git, message).within(format_args!("repository {}", self.folder.display()))
    }
}

/// One reply of `cat-file --batch`, or `None` if it is not a blob within the limit.
fn read_blob(replies: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut header = String::new();
    if replies.read_line(&mut header)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let size = header.split_once(" blob ").and_then(|(_, size)| size.trim().parse::<u64>().ok());
    let Some(size) = size.filter(|size| *size <= MAX_ENTRY_BYTES) else { return Ok(None) };
    // The line break that ends the reply is white space to JSON.
    let mut blob = Vec::new();
    replies.take(size + 1).read_to_end(&mut blob)?;
    Ok(Some(blob))
}
