//! Prints the records of a dry run. They wait in a temporary file, so that memory does not follow their number.

use std::io::{self, BufWriter, Seek, Write};

use crate::base::problem::Problem;
use crate::record::Evidence;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use super::evidence::describe_record;
use super::layout::Page;
use super::output::{Console, Format, Outcome, SPOOLED_BYTES};

/// How a report ends as JSON when its last key, `records`, has none.
const END_OF_JSON: &[u8] = b"]\n}\n";

pub struct Preview {
    spool: BufWriter<SpooledTempFile>,
    is_empty: bool,
    is_dry_run: bool,
}

#[derive(Serialize)]
struct WithRecords<T> {
    #[serde(flatten)]
    report: T,
    records: [(); 0],
}

impl Preview {
    pub fn new(is_dry_run: bool) -> Self {
        Self {
            spool: BufWriter::with_capacity(1 << 16, tempfile::spooled_tempfile(SPOOLED_BYTES)),
            is_empty: true,
            is_dry_run,
        }
    }

    pub fn add(&mut self, evidence: &Evidence, console: &Console) -> crate::base::problem::Result<()> {
        let is_first = std::mem::take(&mut self.is_empty);
        if console.format == Format::Json {
            let separator = if is_first { "" } else { "," };
            source_of(evidence)
                .and_then(|source| write!(self.spool, "{separator}\n    {}", source.replace('\n', "\n  ")))
        } else {
            let text = console.render(&(), |page| describe_record(page, evidence));
            self.spool.write_all(&text).and_then(|()| writeln!(self.spool))
        }
        .map_err(|error| cannot_spool(&error))
    }

    /// Like [`Console::show`], with the records before the page, or in the JSON's `records`.
    pub fn show(self, console: &mut Console, report: &impl Serialize, describe: impl FnOnce(&mut Page)) -> Outcome {
        if !self.is_dry_run {
            return console.show(report, describe);
        }
        let report = &WithRecords { report, records: [] };
        if self.is_empty {
            return console.show(report, describe);
        }
        let mut spool = self.spool.into_inner().map_err(|error| cannot_spool(error.error()))?;
        spool.rewind().map_err(|error| cannot_spool(&error))?;
        let rest = console.render(report, describe);
        let (before, after): (&[u8], &[u8]) = match console.format {
            Format::Json => (rest.strip_suffix(END_OF_JSON).expect("`records` comes last"), b"\n  ]\n}\n"),
            _ => (b"", &rest),
        };
        console.write(|out| {
            out.write_all(before)?;
            io::copy(&mut spool, out)?;
            out.write_all(after)
        })
    }
}

/// The source record, laid out as the value of a key of the outermost object.
fn source_of(evidence: &Evidence) -> io::Result<String> {
    #[derive(Deserialize)]
    struct Shown<'a> {
        #[serde(borrow)]
        source: &'a RawValue,
    }
    Ok(serde_json::from_str::<Shown<'_>>(&serde_json::to_string_pretty(evidence)?)?.source.get().into())
}

fn cannot_spool(error: &io::Error) -> Problem {
    Problem::io("write to", &std::env::temp_dir(), error)
}
