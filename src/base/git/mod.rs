//! Runs the user's `git`. It knows nothing of what Proofpress keeps in a repository.

mod address;
mod annex;
mod objects;
mod refs;
mod stderr;
mod tracked;
mod trees;

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use std::{env, thread};

pub(crate) use address::{Address, Remotes};
pub(crate) use objects::{Commit, Identity};
pub(crate) use refs::{Tip, TreeEdit};
pub(crate) use tracked::Tracking;
pub(crate) use trees::{Files, ROOT, TreeDiff, blob_id};

use tempfile::TempDir;

use crate::base::problem::{Code, Problem, Result};

const MAX_OUTPUT_BYTES: u64 = 1 << 30;

/// Git sets these for a hook. They would override the repository that was asked for, or put new objects into a push's
/// quarantine, which is deleted if the push fails.
const HOOK_VARIABLES: [&str; 11] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Keeps Git, its credential manager and `ssh` from opening a dialog.
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GCM_INTERACTIVE", "never"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];

/// A repository that `git` has agreed to work in.
#[derive(Clone)]
pub(crate) struct Repository {
    folder: PathBuf,
    /// What goes before each command, for `git` to find the repository.
    options: Vec<OsString>,
    /// Configuration that is given through the environment, where other users cannot read it.
    settings: Vec<(String, String)>,
    /// With a deadline nobody is there to answer a prompt, and whatever still runs then is killed.
    pub(crate) deadline: Option<Instant>,
    /// Keeps a temporary repository for as long as it is used.
    scratch: Option<Arc<TempDir>>,
}

impl Repository {
    /// The repository that holds a folder. Only a command shows whether there is one.
    pub(crate) fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), options: Vec::new(), settings: Vec::new(), deadline: None, scratch: None }
    }

    /// Gives Git this long from now, if there is a limit.
    pub(crate) fn within(self, limit: Option<Duration>) -> Self {
        Self { deadline: limit.and_then(|limit| Instant::now().checked_add(limit)), ..self }
    }

    /// Opens the repository that holds `named`. Without a name it is the one that holds the current folder, or else
    /// the one in `GIT_DIR`.
    pub(crate) fn open(named: Option<&Path>) -> Result<Self> {
        let folder = named.unwrap_or(Path::new("."));
        let open_with = |options: Vec<OsString>| {
            let repository = Self { options, ..Self::at(folder) };
            let advice = "no Git repository here that git will use; run this inside one, or name one with --repo";
            repository.run(&["rev-parse", "--git-dir"], advice).map(|_| repository)
        };
        // `safe.bareRepository=explicit` asks that a bare repository be named, and this one is. `--git-dir` would say
        // so too, but would also turn off the check of the repository's owner.
        if named.is_some() && folder.join("HEAD").is_file() && folder.join("objects").is_dir() {
            return open_with(vec!["-c".into(), "safe.bareRepository=all".into()]);
        }
        open_with(Vec::new()).or_else(|problem| match env::var_os("GIT_DIR") {
            Some(git_dir) if named.is_none() => open_with(vec!["--git-dir".into(), git_dir]),
            _ => Err(problem),
        })
    }

    /// An empty repository that is deleted afterwards, for fetching and pushing where the user has none.
    pub(crate) fn scratch(object_format: &str) -> Result<Self> {
        let scratch = TempDir::new().map_err(|error| Problem::io("create a folder in", &env::temp_dir(), &error))?;
        let options = vec!["--git-dir".into(), ".".into()];
        let empty = Self::at(scratch.path());
        let repository = Self { options, scratch: Some(scratch.into()), ..empty };
        let init = ["init", "--quiet", "--bare", "--object-format", object_format];
        repository.run(&init, "cannot make a temporary repository").map(|_| repository)
    }

    pub(crate) fn is_scratch(&self) -> bool {
        self.scratch.is_some()
    }

    /// What a command prints, without the line break at its end. `on_failure` opens the message if it fails.
    pub(crate) fn run(&self, arguments: &[&str], on_failure: &str) -> Result<String> {
        self.run_with_input(arguments, on_failure, |_| Ok(()))
    }

    /// Like [`Self::run`], with `write` giving the command's standard input.
    pub(crate) fn run_with_input(
        &self,
        arguments: &[&str],
        on_failure: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<String> {
        let output = self.converse(arguments, on_failure, |mut input, output| {
            thread::scope(|scope| {
                let reader = scope.spawn(move || {
                    let mut bytes = Vec::new();
                    output.take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
                });
                let written = write(&mut input).and_then(|()| input.flush());
                drop(input);
                let bytes = reader.join().expect("reading does not panic")?;
                if bytes.len() as u64 > MAX_OUTPUT_BYTES {
                    return Ok(Err(self.problem(&format!("{on_failure} (git printed more than 1 GiB)"))));
                }
                written.map(|()| Ok(bytes))
            })
        })?;
        Ok(String::from_utf8_lossy(&output).trim_end().into())
    }

    /// Gives `talk` a command's input and output, while its stderr is drained. A problem that `talk` finds comes first,
    /// as hanging up makes git fail. An I/O error comes last, as it mostly means that git has failed, and said why.
    fn converse<T>(
        &self,
        arguments: &[&str],
        on_failure: &str,
        talk: impl FnOnce(BufWriter<ChildStdin>, BufReader<ChildStdout>) -> io::Result<Result<T>>,
    ) -> Result<T> {
        let mut command = Command::new("git");
        command.arg("--no-replace-objects").arg("-C").arg(&self.folder).args(&self.options).args(arguments);
        for variable in HOOK_VARIABLES {
            command.env_remove(variable);
        }
        command.envs((!self.settings.is_empty()).then(|| ("GIT_CONFIG_COUNT", self.settings.len().to_string())));
        for (number, (key, value)) in self.settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{number}"), key).env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        if self.deadline.is_some() || !io::stdin().is_terminal() {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        if self.deadline.is_some() {
            command.envs(NO_PROMPTS);
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut git = spawned.map_err(|error| Problem::new(Code::Git, format!("cannot run git: {error}")))?;
        let (input, output) = (git.stdin.take().expect("piped"), git.stdout.take().expect("piped"));
        let errors = BufReader::new(git.stderr.take().expect("piped"));
        let (outcome, reason, is_late) = thread::scope(|scope| {
            let (working, finished) = channel::<()>();
            let (reason, git) = (scope.spawn(|| stderr::reason(errors)), &mut git);
            let watch = self.deadline.map(|deadline| {
                scope.spawn(move || {
                    let is_late = finished.recv_timeout(deadline.saturating_duration_since(Instant::now()))
                        == Err(RecvTimeoutError::Timeout);
                    is_late.then(|| kill_with_children(git)).is_some()
                })
            });
            let (outcome, reason) =
                (talk(BufWriter::new(input), BufReader::new(output)), reason.join().expect("reading does not panic"));
            drop(working);
            (outcome, reason, watch.is_some_and(|watch| watch.join().expect("waiting does not panic")))
        });
        match (outcome, git.wait()) {
            _ if is_late => Err(self.problem(&format!("{on_failure} (it did not answer in time)"))),
            (Ok(Err(problem)), _) => Err(problem),
            (_, Ok(status)) if !status.success() => {
                Err(self.problem(&format!("{on_failure} (git: {})", reason.unwrap_or_else(|| status.to_string()))))
            }
            (Err(error), _) | (_, Err(error)) => Err(self.problem(&format!("{on_failure} ({error})"))),
            (Ok(Ok(value)), Ok(_)) => Ok(value),
        }
    }

    /// Every key and value in force, in the order that Git reads them.
    fn configuration(&self) -> Result<Vec<(String, String)>> {
        let listed = self.run(&["config", "--list", "--null"], "cannot read its configuration")?;
        let pairs = listed.split_terminator('\0').map(|setting| setting.split_once('\n').unwrap_or((setting, "true")));
        Ok(pairs.map(|(key, value)| (key.into(), value.into())).collect())
    }

    pub(crate) fn problem(&self, message: &str) -> Problem {
        Problem::new(Code::Git, message).within(format_args!("repository {}", self.folder.display()))
    }
}

/// Git's `ssh` or HTTP helper would otherwise live on, and hold its pipes open. `SIGTERM` lets Git remove its lock files.
fn kill_with_children(git: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(git), Signal::TERM);
        thread::sleep(std::time::Duration::from_millis(50));
        let _ = kill_process_group(Pid::from_child(git), Signal::KILL);
    }
    let _ = git.kill();
}
