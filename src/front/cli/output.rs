//! Where results and errors go, and the exit code.

use std::io::{self, BufWriter, IsTerminal, Seek, Stdout, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;
use clap::error::ErrorKind;
use serde::Serialize;
use serde_json::json;

use super::layout::Page;
use crate::base::problem::{Class, Code, Problem};
use crate::base::secrets::mask_secrets;
use crate::base::text::{printable, printable_json};

/// How much of a list is kept in memory before it goes to a temporary file.
pub const SPOOLED_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Excel,
    Markdown,
}

impl Format {
    pub fn serves(self, command: &str) -> bool {
        match self {
            Self::Text | Self::Json => true,
            Self::Csv | Self::Excel => command == "evidence list",
            Self::Markdown => ["claims check", "context", "schema diff"].contains(&command),
        }
    }

    pub fn names_for(command: &str) -> Vec<String> {
        let served = Self::value_variants().iter().filter(|format| format.serves(command));
        served.filter_map(Self::to_possible_value).map(|value| value.get_name().into()).collect()
    }
}

/// Why a command did not succeed.
pub enum Stop {
    /// Nothing has been printed about it yet.
    Problem(Problem),
    /// The command's own output says it all.
    Reported(Class),
    /// The arguments do not fit the situation, in a way that the grammar cannot know.
    Usage(String),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        if problem.code == Code::ReviewerMissing { Self::Usage(problem.to_string()) } else { Self::Problem(problem) }
    }
}

pub type Outcome = Result<(), Stop>;

/// A result with `"ok": true` before its own keys.
#[derive(Serialize)]
pub struct Succeeded<T> {
    ok: bool,
    #[serde(flatten)]
    result: T,
}

impl<T> Succeeded<T> {
    pub fn with(result: T) -> Self {
        Self { ok: true, result }
    }
}

pub struct Console {
    pub format: Format,
    stdout: BufWriter<Stdout>,
}

impl Console {
    pub fn new(format: Option<Format>) -> Self {
        let default = if io::stdout().is_terminal() { Format::Text } else { Format::Json };
        Self { format: format.unwrap_or(default), stdout: BufWriter::with_capacity(1 << 16, io::stdout()) }
    }

    /// Prints `value` as JSON, or as the page that `describe` writes.
    pub fn show(&mut self, value: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Outcome {
        if self.format == Format::Json {
            return self.json(value);
        }
        self.raw(&self.render(value, describe))
    }

    /// The bytes that [`Self::show`] prints.
    pub fn render(&self, value: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Vec<u8> {
        if self.format == Format::Json {
            return (serde_json::to_string_pretty(value).expect("every map here has text keys") + "\n").into();
        }
        let mut page = Page::default();
        describe(&mut page);
        page.take()
    }

    /// Prints what `fill` writes. That waits in a temporary file, so that memory does not follow its size and a failure
    /// leaves no half of it.
    pub fn spooled(&mut self, fill: impl FnOnce(&mut dyn Write) -> crate::base::problem::Result<()>) -> Outcome {
        let mut spool = BufWriter::new(tempfile::spooled_tempfile(SPOOLED_BYTES));
        fill(&mut spool)?;
        let mut spool = spool.into_inner().map_err(|error| spool_failure(error.into_error()))?;
        spool.rewind().map_err(spool_failure)?;
        self.write(|out| io::copy(&mut spool, out).map(drop))
    }

    /// Prints `{key: [rows]}`, whole or not at all.
    pub fn json_list(
        &mut self,
        key: &str,
        rows: impl Iterator<Item = crate::base::problem::Result<impl Serialize>>,
    ) -> Outcome {
        self.spooled(|out| {
            write!(out, "{{\n  \"{key}\": [").map_err(spool_failure)?;
            let (mut separator, mut end) = ("", "]");
            for row in rows {
                let row = serde_json::to_string_pretty(&row?).map_err(spool_failure)?;
                write!(out, "{separator}\n    {}", row.replace('\n', "\n    ")).map_err(spool_failure)?;
                (separator, end) = (",", "\n  ]");
            }
            writeln!(out, "{end}\n}}").map_err(spool_failure)
        })
    }

    /// Prints JSON whatever the format.
    pub fn json(&mut self, value: &impl Serialize) -> Outcome {
        let is_text = self.format == Format::Text;
        self.write(|out| {
            if is_text {
                return writeln!(out, "{}", printable_json(&serde_json::to_string_pretty(value)?));
            }
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }

    pub fn raw(&mut self, bytes: &[u8]) -> Outcome {
        self.write(|out| out.write_all(bytes))
    }

    /// Prints lines until they end, one of them fails, or the reader goes.
    pub fn lines(&mut self, lines: impl Iterator<Item = crate::base::problem::Result<String>>) -> Outcome {
        self.stream(lines, |out, lines| {
            for line in lines {
                writeln!(out, "{line}")?;
            }
            Ok(())
        })
    }

    /// Lets `write` print items as they come, up to the first that fails.
    pub fn stream<T>(
        &mut self,
        items: impl Iterator<Item = crate::base::problem::Result<T>>,
        write: impl FnOnce(&mut dyn Write, &mut dyn Iterator<Item = T>) -> io::Result<()>,
    ) -> Outcome {
        let mut failure = Ok(());
        let mut items = items.map_while(|item| item.map_err(|problem| failure = Err(problem.into())).ok());
        self.write(|out| write(out, &mut items))?;
        drop(items);
        failure
    }

    /// A closed pipe is no error, and leaves the exit code as it would have been.
    pub fn write(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) -> Outcome {
        match write(&mut self.stdout).and_then(|()| self.stdout.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Problem::io("write to", Path::new("standard output"), &error).into())
            }
            _ => Ok(()),
        }
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let class = match outcome {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Reported(class)) => class,
            Err(Stop::Usage(message)) => {
                tell("error", &message);
                return ExitCode::from(2);
            }
            Err(Stop::Problem(problem)) => {
                tell("error", &problem.to_string());
                if self.format == Format::Json {
                    // The failure is on stderr and in the exit code, should this fail too.
                    let _ = self.json(&json!({"ok": false, "error": problem}));
                }
                problem.code.class()
            }
        };
        ExitCode::from(class.exit_code())
    }
}

pub fn spool_failure(error: impl Into<io::Error>) -> Problem {
    Problem::io("write to", &std::env::temp_dir(), &error.into())
}

/// Ends a command that has printed its result, and whose result is a no.
pub fn fail(class: Class, message: &str) -> Outcome {
    tell("error", message);
    Err(Stop::Reported(class))
}

/// One line on stderr. If that is closed there is nowhere left to say so.
pub fn tell(level: &str, message: &str) {
    let _ = io::stderr().write_all(format!("proofpress: {level}: {}\n", mask_secrets(message)).as_bytes());
}

pub fn usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    let text = error.to_string().lines().map(printable).collect::<Vec<_>>().join("\n");
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        tell("error", &format!("a command is required\n\n{text}"));
    } else {
        tell("error", text.trim_start_matches("error: "));
    }
    ExitCode::from(2)
}
