//! Tells a producer whether a session meets its whole schema, and whether it would be imported.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use serde::Serialize;

use super::{Edits, Incoming, Plan};
use super::{Input, Source};
use crate::base::file::decode;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Guard;
use crate::schema::Judge;
use crate::trace::Envelope;
use crate::trace::profile::Session;

/// A smaller file is scanned sooner than another thread wakes.
const BYTES_FOR_TWO_THREADS: usize = 1 << 20;

/// The two verdicts on one file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The file's path, or `-` for standard input.
    pub path: String,
    /// The verdict of the whole pinned schema, dropped fields included. `format` is not asserted.
    pub schema: Validity,
    /// The verdict of an import into an empty ledger.
    pub profile: Validity,
}

/// Whether a file passes, and if not, why.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validity {
    /// True when there are no problems.
    pub valid: bool,
    /// The first 20 problems.
    pub problems: Vec<Problem>,
    /// What each problem says after the file's name.
    #[serde(skip)]
    pub(crate) reasons: Vec<String>,
}

/// Judges each session by its pinned schema and by the profile. Other JSON in a folder is passed over.
pub fn validate(sources: impl IntoIterator<Item = impl Into<Source>>) -> Vec<Validation> {
    let mut judges = HashMap::new();
    let validations = Input::find(sources).into_iter().filter_map(|input| {
        let [schema, profile] = match both_verdicts(&input, &mut judges) {
            Ok(problems) => problems,
            Err(problem) if problem.code == Code::NotASession && input.found_in_folder => return None,
            Err(problem) => [vec![problem.clone()], vec![problem]],
        }
        .map(|problems| Validity {
            valid: problems.is_empty(),
            reasons: problems.iter().map(Problem::to_string).collect(),
            problems: problems.into_iter().map(|problem| problem.within(&input.name)).collect(),
        });
        Some(Validation { path: input.name, schema, profile })
    });
    validations.collect()
}

/// The schema's problems and the profile's, or the one problem that stops both.
fn both_verdicts(input: &Input, judges: &mut HashMap<&str, Judge>) -> Result<[Vec<Problem>; 2]> {
    let bytes = input.read()?;
    let text = decode(&bytes)?;
    let (envelope, session) = (|| Envelope::open(&text), || Session::open(&text));
    let (envelope, session) =
        if text.len() < BYTES_FOR_TWO_THREADS { (envelope(), session()) } else { rayon::join(envelope, session) };
    let envelope = envelope?;
    let projection = session.map_err(|problem| vec![problem]).and_then(|session| session.project());
    let judge = match judges.entry(envelope.pin.version) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(unknown) => unknown.insert(Judge::new(envelope.pin)?),
    };
    let violations = judge.violations(&text, envelope.events().unwrap_or_default());
    // As in an import, the file and the plan are never in memory together.
    drop(text);
    drop(bytes);
    let refusals = match projection {
        Ok(projection) => Plan::new(&Incoming::screen(projection.records, &Guard::default()), &[], Edits::default())?
            .located_conflicts()
            .collect(),
        Err(problems) => problems,
    };
    Ok([violations, refusals])
}
