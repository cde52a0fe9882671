//! Runs the user's `git`. It knows nothing of what Proofpress keeps in a repository.

mod address;
mod objects;
mod stderr;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

pub(crate) use address::{Address, Remotes};
pub(crate) use objects::{Commit, Files, Identity, ROOT, TreeDiff, blob_id};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::problem::{Code, Problem, Result};
use super::text::excerpt;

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

    /// Makes the ref `copy` what the remote's ref `name` is now, or deletes it if the remote has none.
    pub(crate) fn fetch_ref(&self, remote: &str, name: &str, copy: &str) -> Result<Option<Tip>> {
        let settings = ["fetch.pruneTags=false", "fetch.writeCommitGraph=false", "core.filesRefLockTimeout=1000"];
        let only_this = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        // As a pattern it may match nothing.
        let refspec = format!("+{name}*:{copy}*");
        let fetch = settings.into_iter().flat_map(|setting| ["-c", setting]);
        let fetch = fetch.chain(["fetch", "--quiet", "--prune"]).chain(only_this);
        let fetch: Vec<_> = fetch.chain(["--", remote, &refspec]).collect();
        let (mut before, mut tries) = (self.tip_of(copy)?, 1);
        loop {
            let fetched = self.run(&fetch, "cannot fetch from the remote");
            match (fetched, self.tip_of(copy)) {
                // Git refuses to move a ref that another fetch has moved meanwhile.
                (Err(_), Ok(now)) if now != before && tries < MAX_FETCHES => (before, tries) = (now, tries + 1),
                (fetched, tip) => return fetched.and(tip),
            }
        }
    }

    pub(crate) fn tip_of(&self, name: &str) -> Result<Option<Tip>> {
        Ok(self.tips_below(name)?.into_iter().find(|(found, _)| found == name).map(|(_, tip)| tip))
    }

    /// The ref of this name, or those in the folder of this name.
    pub(crate) fn tips_below(&self, name: &str) -> Result<Vec<(String, Tip)>> {
        let listed =
            self.run(&["for-each-ref", "--format=%(refname) %(objectname) %(tree)", name], "cannot read its refs")?;
        let tip = |line: &str| {
            let mut words = line.split_whitespace().map(String::from);
            Some((words.next()?, Tip { object: words.next()?, tree: words.next() }))
        };
        Ok(listed.lines().filter_map(tip).collect())
    }

    /// Whether a commit is another, or lies in its history.
    pub(crate) fn leads_to(&self, earlier: &Tip, later: &Tip) -> bool {
        self.run(&["merge-base", "--is-ancestor", &earlier.object, &later.object], "").is_ok()
    }

    /// Deletes the objects that no ref leads to, unless another process is in the way.
    pub(crate) fn try_prune(&self) {
        let _ = self.run(&["-c", "gc.reflogExpireUnreachable=now", "gc", "--quiet", "--prune=now"], "");
    }

    /// Moves a local ref, or deletes it, unless another process is in the way.
    pub(crate) fn try_set_ref(&self, name: &str, tip: Option<&Tip>) {
        let change = tip.map_or(["-d", name], |tip| [name, &tip.object]);
        let _ = self.run(&[&["update-ref", "--no-deref"][..], &change].concat(), "");
    }

    /// Writes a commit, under a fixed name so that no Git identity is needed, and returns it. No ref changes.
    pub(crate) fn commit_edit(&self, tip: Option<&Tip>, edit: &TreeEdit<'_>) -> Result<Tip> {
        // Otherwise `ab/` could go into a folder `AB/`, where nobody looks for it.
        let arguments = ["-c", "core.ignoreCase=false", "fast-import", "--quiet", "--done", "--date-format=now"];
        let printed = self.run_with_input(&arguments, "cannot write the commit", |stream| {
            writeln!(stream, "commit {DRAFT_REF}\nmark :1\ncommitter Proofpress <proofpress@invalid> now")?;
            writeln!(stream, "data {}\n{}", edit.message.len() + 1, edit.message)?;
            match tip.filter(|_| !edit.removed.contains(&ROOT)) {
                Some(Tip { object, tree: Some(_) }) if edit.keeps_history => writeln!(stream, "from {object}")?,
                Some(Tip { tree: Some(tree), .. }) => writeln!(stream, "M 040000 {tree} \"\"")?,
                _ => {}
            }
            edit.removed.iter().filter(|path| **path != ROOT).try_for_each(|path| writeln!(stream, "D {path}"))?;
            for (path, content) in &edit.added {
                writeln!(stream, "M 100644 inline {path}\ndata {}", content.len())?;
                stream.write_all(content)?;
                writeln!(stream)?;
            }
            write!(stream, "\nget-mark :1\nls :1 \"\"\nreset {DRAFT_REF}\n\ndone\n")
        })?;
        // The commit's id, and then `040000 tree ID`.
        let mut words = printed.split_whitespace().map(String::from);
        Ok(Tip { object: words.next().unwrap_or_default(), tree: words.nth(2) })
    }

    /// Moves the remote's ref `name` to a commit if it is still at `expected`.
    pub(crate) fn push_ref(&self, remote: &str, name: &str, commit: &Tip, expected: Option<&Tip>) -> Result<()> {
        let lease = format!("--force-with-lease={name}:{}", expected.map_or("", |tip| &tip.object));
        // A pre-push hook is written for branches. It may run a whole test suite, or this very command.
        let only_this =
            ["push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        self.run(
            &[&only_this[..], &[&lease, "--", remote, &format!("{}:{name}", commit.object)]].concat(),
            "cannot push to the remote",
        )
        .map(drop)
    }

    /// A bare repository inside this one, for refs that `git push --mirror` must not find. It is `None` until there is one.
    /// It can be read, and is not set up for remotes.
    pub(crate) fn annex(&self) -> Result<Option<Self>> {
        let (top, folder, _) = self.layout()?;
        Ok(folder.is_dir().then(|| self.annex_at(top, folder)))
    }

    /// It reaches remotes just as this repository does: it is given the same configuration, with its credentials and
    /// conditional includes, and runs in the same folder.
    pub(crate) fn annex_for_remotes(&self) -> Result<Self> {
        let (top, folder, object_format) = self.layout()?;
        if !folder.is_dir() {
            let failed = |error| Problem::io("create", &folder, &error);
            let draft = tempfile::TempDir::with_prefix_in(".draft-", folder.with_file_name("")).map_err(failed)?;
            let init = ["init", "--quiet", "--bare", "--template=", "--object-format", &object_format];
            self.annex_at(top.clone(), draft.path().into())
                .run(&init, "cannot make a repository for the team's ref")?;
            crate::base::file::private::set_mode(draft.path(), 0o700).map_err(failed)?;
            // Another process may have been first.
            fs::rename(draft.path(), &folder)
                .or_else(|error| if folder.is_dir() { Ok(()) } else { Err(failed(error)) })?;
        }
        // One setting hides any that the caller's environment gives, so that those are passed on with the rest.
        let annex = Self { settings: vec![("gc.autodetach".into(), "true".into())], ..self.annex_at(top, folder) };
        let mut settings = self.configuration()?;
        // A header that Git read twice would be sent twice.
        for known in annex.configuration()? {
            settings.iter().position(|setting| *setting == known).map(|place| settings.remove(place));
        }
        settings.retain(|(key, _)| {
            !OWN_KEYS.iter().any(|own| key.starts_with(own)) && !OWN_KEYS_OF_REMOTE.iter().any(|own| key.ends_with(own))
        });
        Ok(Self { settings: with_one_destination(&settings), ..annex })
    }

    fn annex_at(&self, top: PathBuf, folder: PathBuf) -> Self {
        Self { folder: top, options: vec!["--git-dir".into(), folder.into()], ..self.clone() }
    }

    /// The folder that relative URLs start from, the annex's, and the kind of object ids.
    fn layout(&self) -> Result<(PathBuf, PathBuf, String)> {
        let question =
            ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir", "--show-cdup"];
        let answer = self.run(&question, "cannot find its folder")?;
        let mut lines = answer.lines();
        let [object_format, common, up] = std::array::from_fn(|_| lines.next().unwrap_or_default());
        Ok((self.folder.join(up), PathBuf::from(common).join(FOLDER), object_format.into()))
    }

    pub(crate) fn tracking(&self, path: &str) -> Result<Tracking> {
        Ok(match self.index_entries("-v", &[path])?.iter().find(|entry| entry.path == path) {
            None => Tracking::Untracked,
            Some(entry) if entry.tag == "S" || entry.tag.starts_with(char::is_lowercase) => Tracking::KeptBack,
            Some(_) => {
                let answer = self.run(&["check-attr", "-z", "filter", "--", path], "cannot read its attributes")?;
                let is_filtered = !matches!(answer.split('\0').nth(2), Some("unspecified" | "unset"));
                if is_filtered { Tracking::KeptBack } else { Tracking::Shared }
            }
        })
    }

    /// Those of these regular files that a sparse checkout leaves out of the work tree.
    pub(crate) fn left_out<'a>(&self, paths: &[&'a str]) -> Result<Vec<&'a str>> {
        let entries = self.index_entries("-t", if paths.len() > PATHS_PER_CALL { &[] } else { paths })?.into_iter();
        let skipped: HashSet<_> =
            entries.filter(|entry| entry.tag == "S" && entry.is_regular).map(|entry| entry.path).collect();
        Ok(paths.iter().copied().filter(|path| skipped.contains(*path)).collect())
    }

    /// Calls `visit` with each of these files that a commit has. The commit `""` is the index.
    pub(crate) fn read_files(
        &self,
        commit: &str,
        paths: &[&str],
        max_bytes: u64,
        mut visit: impl FnMut(&str, &[u8]),
    ) -> Result<()> {
        let prefix = format!("{commit}:./");
        self.read_objects("blob", paths.iter().map(|path| format!("{prefix}{path}")), max_bytes, |name, blob| {
            let path = &name[prefix.len()..];
            match blob {
                Some(bytes) => visit(path, bytes),
                // A file that a partial clone lacks must not pass for one that was not there.
                None if self.resolve(name).is_some_and(|id| self.run(&["cat-file", "-e", &id], "").is_err()) => {
                    return Err(self.problem(&format!("cannot read {} at that revision", excerpt(path))));
                }
                None => {}
            }
            Ok(())
        })
    }

    /// The files below this folder that Git tracks or would offer to add.
    pub(crate) fn files(&self) -> Result<Vec<String>> {
        let listing =
            self.run(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], "cannot list its files")?;
        Ok(listing.split_terminator('\0').map(Into::into).collect())
    }

    /// The files below this folder in which the work tree differs from a commit.
    pub(crate) fn changed_since(&self, commit: &str) -> Result<Vec<String>> {
        let listing = self.run(
            &["diff", "-z", "--name-only", "--no-renames", "--relative", commit, "--"],
            "cannot compare its files",
        )?;
        Ok(listing.split_terminator('\0').map(Into::into).collect())
    }

    /// The latest commits that changed a file, the newest first.
    pub(crate) fn commits_to(&self, path: &str, most: usize) -> Vec<String> {
        let log =
            self.run(&["rev-list", &format!("--max-count={most}"), "HEAD", "--", &format!(":(literal){path}")], "");
        log.unwrap_or_default().lines().map(Into::into).collect()
    }

    /// What a file of the first revision is called in the second, or in the work tree, if it has been renamed.
    pub(crate) fn renamed(&self, path: &str, revisions: &[&str]) -> Option<String> {
        let options = ["diff", "-z", "--name-status", "--find-renames=40%", "--diff-filter=R", "--relative"];
        let listing = self.run(&[&options, revisions, &["--"]].concat(), "").ok()?;
        let fields: Vec<_> = listing.split('\0').collect();
        fields.as_chunks().0.iter().find(|[_, old, _]| *old == path).map(|[.., new]| (*new).into())
    }

    /// The tracked text files that have this text within a line.
    pub(crate) fn files_with(&self, text: &str) -> Vec<String> {
        let options =
            ["grep", "-z", "-I", "--no-color", "--no-full-name", "--files-with-matches", "--fixed-strings", "-e", text];
        self.run(&options, "").unwrap_or_default().split_terminator('\0').map(Into::into).collect()
    }

    pub(crate) fn commit_named(&self, revision: &str) -> Option<String> {
        // Git reads `^main` as a revision to leave out, and answers with the caret.
        self.resolve(&format!("{revision}^{{commit}}")).filter(|id| !id.starts_with('^'))
    }

    fn resolve(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", name], "").ok()
    }

    /// With no paths it lists them all.
    fn index_entries(&self, tags: &str, paths: &[&str]) -> Result<Vec<IndexEntry>> {
        let arguments = [&["--literal-pathspecs", "ls-files", "--stage", "-z", tags, "--"], paths].concat();
        let entry = |line: &str| {
            let (about, path) = line.split_once('\t')?;
            let (tag, mode) = about.split_once(' ')?;
            Some(IndexEntry { tag: tag.into(), is_regular: mode.starts_with("100"), path: path.into() })
        };
        Ok(self.run(&arguments, "cannot list the files that it tracks")?.split('\0').filter_map(entry).collect())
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
    #[cfg(windows)]
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &git.id().to_string()]).output();
    let _ = git.kill();
}

/// How often a fetch may lose the race with another of the same clone.
const MAX_FETCHES: usize = 8;

/// Where a ref points.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub(crate) object: String,
    /// `None` unless the object is a commit.
    pub(crate) tree: Option<String>,
}

/// A commit to make from a tip. Its paths need no quoting.
pub(crate) struct TreeEdit<'a> {
    pub(crate) message: &'a str,
    pub(crate) added: Vec<(&'a str, &'a [u8])>,
    pub(crate) removed: Vec<&'a str>,
    pub(crate) keeps_history: bool,
}

const FOLDER: &str = "proofpress-sync.git";
/// The keys that describe the user's repository, and not how to reach a remote.
const OWN_KEYS: [&str; 8] = [
    "core.bare",
    "core.repositoryformatversion",
    "core.worktree",
    "extensions.",
    "fetch.bundle",
    "gc.",
    "include",
    "maintenance.",
];
const OWN_KEYS_OF_REMOTE: [&str; 3] = [".mirror", ".partialclonefilter", ".promisor"];

/// Git pushes to each URL that a remote has, and the others may be public mirrors. So it keeps the one that it fetches
/// from, or else the first to push to.
fn with_one_destination(settings: &[(String, String)]) -> Vec<(String, String)> {
    let values = |wanted: String| settings.iter().filter(move |(key, _)| *key == wanted).map(|(_, value)| value);
    let is_kept = |(key, value): &&(String, String)| {
        let Some((remote, "url" | "pushurl")) = key.rsplit_once('.').filter(|_| key.starts_with("remote.")) else {
            return true;
        };
        let fetched = values(format!("{remote}.url")).next();
        values(key.clone()).min_by_key(|url| Some(*url) != fetched) == Some(value)
    };
    settings.iter().filter(is_kept).cloned().collect()
}

/// How many paths go on one command line.
const PATHS_PER_CALL: usize = 24;

/// Whether colleagues get the text that a file has here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tracking {
    Untracked,
    /// A filter changes it on its way in, or Git has been told not to look at it.
    KeptBack,
    Shared,
}

struct IndexEntry {
    /// As in git-ls-files(1).
    tag: String,
    is_regular: bool,
    path: String,
}

/// `fast-import` needs a branch to build on. This one is reset before it would be written.
pub(super) const DRAFT_REF: &str = "refs/proofpress/draft";
