//! Where results and errors go, and the exit code.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::ValueEnum;
use clap::error::ErrorKind;
use proofpress::{Class, Problem, printable};
use serde::Serialize;
use serde_json::json;

use super::layout::Page;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Markdown,
}

impl Format {
    pub fn serves(self, command: &str) -> bool {
        match self {
            Self::Text | Self::Json => true,
            Self::Csv => command == "evidence list",
            Self::Markdown => command == "context" || command == "schema diff",
        }
    }
}

/// Why a command did not succeed.
pub enum Stop {
    /// Nothing has been printed about it yet.
    Problem(Problem),
    /// The command's own output says it all.
    Reported(Class),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

pub type Outcome = Result<(), Stop>;

pub struct Console {
    pub format: Format,
    stdout: BufWriter<Stdout>,
    is_closed: bool,
}

impl Console {
    pub fn new(format: Option<Format>) -> Self {
        let default = if io::stdout().is_terminal() { Format::Text } else { Format::Json };
        Self {
            format: format.unwrap_or(default),
            stdout: BufWriter::with_capacity(1 << 16, io::stdout()),
            is_closed: false,
        }
    }

    /// Prints `value` as JSON, or as the page that `describe` writes.
    pub fn show(&mut self, value: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Outcome {
        if self.format == Format::Json {
            return self.json(value);
        }
        let mut page = Page::default();
        describe(&mut page);
        let colors = anstream::AutoStream::choice(&io::stdout());
        self.write(|out| {
            anstream::AutoStream::new(out as &mut (dyn Write + 'static), colors).write_all(page.text().as_bytes())
        })
    }

    pub fn json(&mut self, value: &impl Serialize) -> Outcome {
        self.write(|out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }

    pub fn raw(&mut self, bytes: &[u8]) -> Outcome {
        self.write(|out| out.write_all(bytes))
    }

    /// Whether the reader has gone, so that there is no point in going on.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// A closed pipe is no error, and leaves the exit code as it would have been.
    fn write(&mut self, write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>) -> Outcome {
        match write(&mut self.stdout) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
            Err(error) => return Err(Problem::io("write to", Path::new("standard output"), &error).into()),
            Ok(()) => {}
        }
        Ok(())
    }

    pub fn finish(mut self, outcome: Outcome) -> ExitCode {
        let class = match self.write(Write::flush).and(outcome) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Reported(class)) => class,
            Err(Stop::Problem(problem)) => {
                tell("error", &problem.message);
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

/// One line on stderr. If that is closed there is nowhere left to say so.
pub fn tell(level: &str, message: &str) {
    let _ = io::stderr().write_all(format!("proofpress: {level}: {message}\n").as_bytes());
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
