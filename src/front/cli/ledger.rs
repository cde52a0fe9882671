//! The `ledger` commands.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;

use super::layout::count;
use super::output::{Console, Format, Outcome, Succeeded, fail, tell};
use super::progress::with_progress;
use crate::base::problem::{Class, Problem};
use crate::base::project::SecretsMode;
use crate::base::text::{printable, printable_json};
use crate::evidence::python::{ExchangeReport, GitExchange};
use crate::ledger::{Ledger, Proof, attest};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print every entry as canonical JSON, one to a line
    #[command(after_help = "Example:\n  proofpress ledger export > entries.jsonl")]
    Export,
    /// Recompute every id, digest, leaf and index, and name the first bad entry
    #[command(after_help = "Examples:
  proofpress ledger verify
  proofpress ledger verify --checkpoint checkpoint.txt --public-key \"$(cat public-key.txt)\"")]
    Verify {
        /// Also check that the ledger has only grown since this checkpoint
        #[arg(long, value_name = "FILE", requires = "public_key")]
        checkpoint: Option<PathBuf>,
        /// The public key that the checkpoint must be signed by
        #[arg(long, value_name = "KEY", requires = "checkpoint")]
        public_key: Option<String>,
    },
    /// Verify the ledger, and print its signed size and root
    #[command(after_help = "Example:\n  proofpress ledger checkpoint > checkpoint.txt")]
    Checkpoint(KeyFile),
    /// Print the key that checks this ledger's signatures
    #[command(after_help = "Example:\n  proofpress ledger public-key > public-key.txt")]
    PublicKey(KeyFile),
    /// Print a proof that one receipt or admission is in the ledger
    #[command(after_help = "Example:\n  proofpress ledger prove evd_55d6ee13184efb64 > proof.json")]
    Prove {
        /// An evidence id, or the id of a claim that was admitted
        id: String,
        #[command(flatten)]
        key: KeyFile,
    },
    /// Check a proof, with no ledger
    #[command(
        after_help = "Example:\n  proofpress ledger verify-proof proof.json --public-key \"$(cat public-key.txt)\""
    )]
    VerifyProof {
        /// What `ledger prove` printed, or - for standard input
        file: PathBuf,
        /// The ledger's public key
        #[arg(long, value_name = "KEY")]
        public_key: String,
    },
    /// Search all that is stored for credentials
    #[command(after_help = "Example:\n  proofpress ledger scan")]
    Scan,
    /// Copy the ledger, verified, with its key, policy and settings, to a new folder
    #[command(after_help = "Example:\n  proofpress ledger backup ~/backups/proofpress-2026-12")]
    Backup {
        /// The folder to make. To restore, name it .proofpress
        folder: PathBuf,
    },
    /// Import the TRACE evidence on a repository's refs/proofpress/knowledge
    #[command(after_help = "Example:\n  proofpress ledger import-git")]
    ImportGit(ImportGit),
    /// Append to refs/proofpress/knowledge the evidence that it lacks
    #[command(after_help = "Example:\n  proofpress ledger export-git --repo ../shared-evidence")]
    ExportGit(ExportGit),
}

#[derive(clap::Args)]
pub struct KeyFile {
    /// The signing key, made on first use [default: ledger.key beside the ledger]
    #[arg(long = "key", value_name = "FILE")]
    path: Option<PathBuf>,
}

impl KeyFile {
    /// Runs `sign` with the key. A mistyped name makes a new key, whose signatures nobody can check, so that is told.
    fn with<T>(&self, sign: impl FnOnce(Option<&Path>) -> Result<T, Problem>) -> Result<T, Problem> {
        let absent = self.path.as_ref().filter(|path| !path.exists());
        let signed = sign(self.path.as_deref())?;
        if let Some(path) = absent {
            tell("warning", &printable(&format!("there was no {}, so this made a new signing key", path.display())));
        }
        Ok(signed)
    }
}

#[derive(serde::Serialize)]
struct Proved<'a> {
    entry: &'a RawValue,
}

impl Command {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        match self {
            Self::Export => {
                // A file or a pipe gets the exact bytes that were hashed.
                let is_text = console.format == Format::Text;
                console.lines(
                    ledger
                        .export()?
                        .map(|entry| entry.map(|entry| if is_text { printable_json(&entry).into() } else { entry })),
                )
            }
            Self::Verify { checkpoint, public_key } => {
                let verified = with_progress("Verifying", |_| match checkpoint.as_ref().zip(public_key) {
                    Some((checkpoint, key)) => {
                        attest::verify_against(ledger, &read(checkpoint, attest::MAX_CHECKPOINT_BYTES)?, &key.parse()?)
                    }
                    None => ledger.verify(),
                })?;
                console.show(&Succeeded::with(&verified), |page| {
                    let since = if checkpoint.is_some() { ", and has only grown since the checkpoint" } else { "" };
                    page.line(format_args!("The ledger verifies{since}: {}.", count(verified.entries, "entry")));
                    if verified.erased > 0 {
                        page.line(format_args!("Of those, {} erased.", verified.erased));
                    }
                    page.line(format_args!("Root {}", verified.root));
                })
            }
            Self::Scan => scan(ledger, console),
            Self::Backup { folder } => {
                let verified = with_progress("Copying", |_| attest::backup(ledger, &folder))?;
                console.show(&Succeeded::with(&verified), |page| {
                    let entries = count(verified.entries, "entry");
                    page.line(format_args!("Copied {entries} to {}, and the copy verifies.", folder.display()));
                    page.line("To restore it, name that folder .proofpress.");
                })
            }
            Self::Checkpoint(key) => {
                console.raw(key.with(|key| with_progress("Verifying", |_| attest::checkpoint(ledger, key)))?.as_bytes())
            }
            Self::PublicKey(key) => {
                console.raw(format!("{}\n", key.with(|key| attest::public_key(ledger, key))?).as_bytes())
            }
            Self::Prove { id, key } => {
                let id = crate::ledger::Ids::of(ledger).complete(&id)?;
                console.json(&key.with(|key| with_progress("Verifying", |_| attest::prove(ledger, &id, key)))?)
            }
            Self::ImportGit(command) => command.run(ledger, console),
            Self::ExportGit(command) => command.run(ledger, console),
            Self::VerifyProof { file, public_key } => {
                let entry = Proof::verify(&read(&file, Proof::MAX_BYTES)?, &public_key.parse()?)?;
                console.show(&Succeeded::with(Proved { entry: &entry }), |page| {
                    page.line("The proof holds. The signed ledger recorded this entry, whatever has happened since:");
                    page.line(entry.get());
                })
            }
        }
    }
}

fn scan(ledger: &Ledger, console: &mut Console) -> Outcome {
    let findings = with_progress("Scanning", |_| crate::evidence::scan::scan(ledger))?;
    console.show(&serde_json::json!({"ok": findings.is_empty(), "findings": findings}), |page| {
        if findings.is_empty() {
            page.line("No rule finds a credential in the ledger.");
        }
        page.wrapped(findings.iter().map(|found| [&found.id, found.rule, &found.pointer]));
    })?;
    if findings.is_empty() {
        return Ok(());
    }
    fail(
        Class::Denied,
        &format!("the ledger holds {}; rotate each, then run `proofpress erase ID`", count(findings.len(), "secret")),
    )
}

/// One byte more than the limit at most, which is enough for the library to refuse it.
fn read(path: &Path, limit: usize) -> Result<Vec<u8>, Problem> {
    let (mut bytes, most) = (Vec::new(), limit as u64 + 1);
    let read = if path.as_os_str() == "-" {
        io::stdin().take(most).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes))
    };
    read.map(|_| bytes).map_err(|error| Problem::io("read", path, &error))
}

#[derive(clap::Args)]
pub struct ImportGit {
    #[command(flatten)]
    repository: Repository,
    /// Leave records of TRACE versions that are not pinned on the ref, and import the rest
    #[arg(long)]
    skip_unsupported: bool,
}

#[derive(clap::Args)]
pub struct ExportGit {
    #[command(flatten)]
    repository: Repository,
}

#[derive(clap::Args)]
struct Repository {
    /// A folder in the Git repository, or a bare repository [default: the current folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// What to do about a credential in a record: warn, mask or refuse [default: the setting, else mask]
    #[arg(long, value_name = "MODE")]
    secrets: Option<SecretsMode>,
}

impl Repository {
    fn exchange(self) -> GitExchange {
        let exchange = self.repo.into_iter().fold(GitExchange::new(), GitExchange::repository);
        self.secrets.into_iter().fold(exchange, GitExchange::secrets)
    }
}

impl ImportGit {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let exchange = self.repository.exchange().skip_unsupported(self.skip_unsupported);
        show(console, &with_progress("Importing", |_| exchange.import(ledger))?, "the ledger")
    }
}

impl ExportGit {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let exchange = self.repository.exchange();
        show(console, &with_progress("Exporting", |_| exchange.export(ledger))?, "refs/proofpress/knowledge")
    }
}

fn show(console: &mut Console, report: &ExchangeReport, destination: &str) -> Outcome {
    for (version, records) in &report.unsupported {
        tell("warning", &format!("skipped {} of unsupported TRACE version {version}", count(*records, "record")));
    }
    if report.skipped > 0 {
        let rule = "only TRACE evidence of a supported version crosses, never claims or reviews";
        tell("warning", &format!("{} left behind: {rule}", count(report.skipped, "entry")));
    }
    console.show(&Succeeded::with(report), |page| {
        page.line(format_args!("Added {} to {destination}.", count(report.events_added, "entry")));
    })
}
