//! Has `ssh-keygen` sign, so that agents, passphrases, password managers and hardware keys work as they do for Git.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::Cancellation;
use super::keys::{NAMESPACE, signer_of, unusable};
use crate::base::canonical::compact;
use crate::base::file::{expand_home, resolved};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::WorkTree;
use crate::base::text::excerpt;
use crate::record::{SignedStatement, SshKey, Statement};

const SSH_KEYGEN: &str = "ssh-keygen";

/// A key that can be signed with. This process never reads its private half.
pub(crate) struct Signer {
    /// `None` for a key that is only in an agent.
    file: Option<PathBuf>,
    /// What Git runs in the place of `ssh-keygen`.
    program: Option<PathBuf>,
    pub(crate) public: SshKey,
}

impl Signer {
    /// The key that was named, else `PROOFPRESS_SSH_KEY`, else the one that Git signs with in `folder`.
    pub(crate) fn find(named: Option<&Path>, folder: &Path) -> Result<Self> {
        #[cfg(test)]
        if let Some(member) = named.and_then(super::testing::Member::with_key_file) {
            return Ok(Self { file: named.map(Into::into), program: None, public: member.key });
        }
        let git = GitConfig::in_folder(folder);
        if let Some(key) = named {
            let signer = Self::of(key, Path::new(""))?;
            // A password manager cannot sign with a file that it does not hold.
            let is_at_hand = signer.private_file().is_some_and(|file| file.exists());
            return Ok(Self { program: git.program().filter(|_| !is_at_hand), ..signer });
        }
        let key = git.key()?.ok_or_else(|| {
            let advice = "name yours with --ssh-key or PROOFPRESS_SSH_KEY, or set Git's gpg.format to ssh and its user.signingkey";
            Problem::new(Code::NotAMember, format!("this needs a member's signature, and there is no SSH key; {advice}"))
        })?;
        Ok(Self { program: git.program(), ..Self::of(Path::new(&key), &git.top)? })
    }

    /// `key` is a public key written out, or a file's path from `base`.
    fn of(key: &Path, base: &Path) -> Result<Self> {
        let file = base.join(expand_home(key)?);
        if let Some(literal) = key.to_str().and_then(literal_key).filter(|_| !file.exists()) {
            return Ok(Self { file: None, program: None, public: SshKey::parse(literal).ok_or_else(unusable)? });
        }
        let no_key = |why| Problem::new(Code::NotAMember, format!("{} is not an SSH key ({why})", file.display()));
        let exported = run(Command::new(SSH_KEYGEN).args(["-e", "-f"]).arg(&file), no_key)?;
        // RFC 4716: base64 between two fences, after headers, which are the lines with a colon.
        let base64: String = exported.lines().filter(|line| !line.contains([':', ' '])).collect();
        let key = BASE64_STANDARD.decode(base64).ok().and_then(|bytes| ssh_key::PublicKey::from_bytes(&bytes).ok());
        let public = key.and_then(|key| SshKey::of(key.key_data())).ok_or_else(|| unusable().within(file.display()))?;
        Ok(Self { file: Some(file), program: None, public })
    }

    fn private_file(&self) -> Option<PathBuf> {
        let file = self.file.as_ref()?;
        Some(if file.extension().is_some_and(|extension| extension == "pub") {
            file.with_extension("")
        } else {
            file.clone()
        })
    }

    /// Fails if anyone who can read the key's file can sign with it.
    pub(crate) fn check_protected(&self) -> Result<()> {
        let opens =
            |file: &PathBuf| run(Command::new(SSH_KEYGEN).args(["-y", "-P", "", "-f"]).arg(file), failed).is_ok();
        let Some(file) = self.private_file().filter(|_| !self.public.0.starts_with("sk-")).filter(opens) else {
            return Ok(());
        };
        let message = format!(
            "{} has no passphrase, so an agent that can read it can sign as you; add one with `ssh-keygen -p`, use a \
             security key, or say that this is meant with --unprotected-key",
            file.display()
        );
        Err(Problem::new(Code::KeyUnprotected, message))
    }

    /// It may wait long for a person.
    pub(crate) fn sign(
        &self,
        statements: &[Statement],
        cancellation: Option<&Cancellation>,
    ) -> Result<Vec<SignedStatement>> {
        #[cfg(test)]
        if let Some(member) = self.file.as_deref().and_then(super::testing::Member::with_key_file) {
            return Ok(statements.iter().map(|statement| member.sign_statement(statement)).collect());
        }
        let io_failed = |error: io::Error| failed(error.to_string());
        let folder = tempfile::tempdir().map_err(io_failed)?;
        let public_file = folder.path().join("key.pub");
        fs::write(&public_file, &self.public.0).map_err(io_failed)?;
        let files: Vec<_> = (0..statements.len()).map(|number| folder.path().join(number.to_string())).collect();
        for (file, statement) in files.iter().zip(statements) {
            fs::write(file, compact(statement)).map_err(io_failed)?;
        }
        // `ssh-keygen` asks for a passphrase once for all of them. Other programs know only Git's call, with one file.
        for batch in files.chunks(if self.program.is_some() { 1 } else { usize::MAX }) {
            let mut command = Command::new(self.program.as_deref().unwrap_or(Path::new(SSH_KEYGEN)));
            command.args(["-Y", "sign", "-n", NAMESPACE, "-f"]).arg(self.file.as_ref().unwrap_or(&public_file));
            run_unless(cancellation, command.args(self.file.is_none().then_some("-U")).args(batch), failed)?;
        }

        let read = |(file, statement): (&PathBuf, &Statement)| {
            let signature = fs::read_to_string(file.with_extension("sig")).map_err(io_failed)?.replace('\r', "");
            let signed = SignedStatement { statement: json!(statement), signature };
            let why =
                "the signature is another key's, is over something else, or is of a security key that was not touched";
            if signer_of(&signed).as_ref() == Some(&self.public) { Ok(signed) } else { Err(failed(why.into())) }
        };
        files.iter().zip(statements).map(read).collect()
    }
}

/// Git's settings for signing, as git-config(1) describes them.
struct GitConfig {
    /// Git starts relative paths at the top of the work tree.
    top: PathBuf,
}

impl GitConfig {
    fn in_folder(folder: &Path) -> Self {
        Self { top: WorkTree::holding(&resolved(folder)).map_or_else(|| folder.into(), |tree| tree.top) }
    }

    fn get(&self, arguments: &[&str]) -> Option<String> {
        let output =
            Command::new("git").arg("-C").arg(&self.top).args(["config", "--get"]).args(arguments).output().ok()?;
        Some(String::from_utf8(output.stdout).ok()?.trim_end().to_owned()).filter(|value| !value.is_empty())
    }

    fn program(&self) -> Option<PathBuf> {
        let program = self.get(&["--type=path", "gpg.ssh.program"]).filter(|program| program != SSH_KEYGEN)?;
        Some(if program.contains(std::path::is_separator) { self.top.join(program) } else { program.into() })
    }

    fn key(&self) -> Result<Option<String>> {
        if self.get(&["gpg.format"]).is_none_or(|format| format != "ssh") {
            return Ok(None);
        }
        if let Some(key) = self.get(&["user.signingkey"]) {
            return Ok(Some(key));
        }
        let Some(line) = self.get(&["gpg.ssh.defaultKeyCommand"]) else { return Ok(None) };
        let no_key =
            |why| Problem::new(Code::NotAMember, format!("Git's gpg.ssh.defaultKeyCommand gave no key ({why})"));
        let words = shlex::split(&line).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or_else(|| no_key("it is not a command line".into()))?;
        let listed = run(Command::new(program).args(arguments).current_dir(&self.top), no_key)?;
        let first = listed.lines().next().filter(|line| literal_key(line).is_some());
        Ok(Some(first.ok_or_else(|| no_key("its first line is not a public key".into()))?.into()))
    }
}

fn literal_key(text: &str) -> Option<&str> {
    text.strip_prefix("key::").or(["ssh-", "ecdsa-", "sk-"].iter().any(|kind| text.starts_with(kind)).then_some(text))
}

#[expect(clippy::needless_pass_by_value, reason = "it is a callback of `run`")]
fn failed(why: String) -> Problem {
    Problem::new(Code::SigningFailed, format!("signing failed, and nothing was written: {why}"))
}

/// What the program printed. If it fails, `explain` is given what it said of that.
fn run(command: &mut Command, explain: impl FnOnce(String) -> Problem) -> Result<String> {
    run_unless(None, command, explain)
}

fn run_unless(
    cancellation: Option<&Cancellation>,
    command: &mut Command,
    explain: impl FnOnce(String) -> Problem,
) -> Result<String> {
    // With a terminal it asks for a passphrase there. Any other input is not its to read.
    let input = if io::stdin().is_terminal() { Stdio::inherit() } else { Stdio::null() };
    let child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let program = command.get_program().display();
    let cannot_run = |error| failed(format!("cannot run {program}: {error}; install it"));
    let mut child = child.map_err(cannot_run)?;
    if let Some(cancellation) = cancellation {
        cancellation.watch(&mut child).map_err(cannot_run)?;
        cancellation.check()?;
    }
    let output = child.wait_with_output().map_err(cannot_run)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    // `ssh-keygen` puts the file's path first, and the reason after the last colon.
    let reason = said.trim().lines().last().and_then(|line| line.rsplit(": ").next()).map(excerpt);
    Err(explain(format!("{program}: {}", reason.unwrap_or_else(|| output.status.to_string()))))
}
