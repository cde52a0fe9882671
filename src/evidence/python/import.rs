//! From the Git ref into the ledger.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bookmark::{Bookmarks, MAX_STRAYS};
use super::knowledge_ref::{ExchangeReport, KnowledgeRef, Stretch};
use super::remote::{Content, RefContents, SourceOnRef};
use crate::base::canonical::SourceId;
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Guard;
use crate::evidence::import::{Edits, Incoming, Plan};
use crate::ledger::{Access, Ledger, Memo, Store};
use crate::schema::pins;
use crate::trace::profile::rebuild;

/// What was left on the commits that have been imported.
#[derive(Default, Serialize, Deserialize)]
struct LeftBehind {
    skipped: u64,
    unsupported: BTreeMap<String, u64>,
    /// The sources that skipped receipts name. Should one arrive, its receipt no longer counts as skipped.
    strays: BTreeSet<SourceId>,
}

/// The records of a stretch of commits, each of which has passed the profile.
struct Arrivals {
    incoming: Incoming,
    /// The commit of each record.
    commits: Vec<String>,
    /// On the whole ref.
    left: LeftBehind,
    /// Whether a receipt and its record may lie on different sides of the stretch's start.
    may_straddle: bool,
}

pub(super) fn import(
    ledger: &Ledger,
    repository: Option<&Path>,
    guard: &Guard,
    skip_unsupported: bool,
) -> Result<ExchangeReport> {
    let existing = Some(ledger.open(Access::Optional)?).filter(|store| store.file().is_some());
    let knowledge = KnowledgeRef::open(repository)?;
    knowledge.require_present()?;
    let bookmarks = Bookmarks::new(Memo::GitImport, existing.as_ref(), guard, skip_unsupported)?;
    let read =
        |stretch: &Stretch, left| Arrivals::of(RefContents::read(&knowledge, stretch)?, left, guard, skip_unsupported);

    let mut recent = None;
    if let Some(store) = &existing
        && let Some((left, stretch)) = bookmarks.resume(store, &knowledge)?
    {
        recent = Some((read(&stretch, left)?, stretch)).filter(|(arrivals, _)| !arrivals.may_straddle);
    }
    let (arrivals, stretch) = if let Some(recent) = recent {
        recent
    } else {
        let whole = knowledge.whole()?;
        (read(&whole, LeftBehind::default())?, whole)
    };

    let LeftBehind { skipped, unsupported, strays } = &arrivals.left;
    let report = |events_added| ExchangeReport { events_added, skipped: *skipped, unsupported: unsupported.clone() };
    if existing.is_none() && !arrivals.plan(&[])?.writes() {
        return Ok(report(0));
    }
    let mut writer = ledger.lock(existing.map_or_else(|| ledger.open(Access::Create), Ok)?)?;
    let plan = arrivals.plan(&[writer.store()])?;
    plan.carry_out(&mut writer, None)?;
    let warnings = plan.warnings(&arrivals.incoming);
    // A warning is due again at the next run, so the bookmark does not move past its cause.
    let end = stretch.end().filter(|_| warnings.is_empty() && strays.len() <= MAX_STRAYS);
    ledger.warn(warnings);
    let events_added = writer.pending();
    let store = writer.commit()?;
    if let Some(end) = end {
        bookmarks.leave(ledger, &store, end, &arrivals.left);
    }
    Ok(report(events_added))
}

impl Arrivals {
    /// `left` is of the commits before those in `remote`.
    fn of(remote: RefContents, mut left: LeftBehind, guard: &Guard, skip_unsupported: bool) -> Result<Self> {
        for (version, count) in remote.unsupported() {
            *left.unsupported.entry(version).or_default() += count;
        }
        left.skipped += remote.other_entries;
        let (mut commits, mut texts) = (Vec::new(), Vec::new());
        for SourceOnRef { commit, content, .. } in remote.sources {
            match content {
                Content::Trace(json) => {
                    commits.push(commit);
                    texts.push(json);
                }
                Content::Unsupported(version) if !skip_unsupported => {
                    return Err(unsupported_version(&commit, &version));
                }
                Content::Unsupported(_) | Content::OtherProtocol => left.skipped += 1,
            }
        }
        let rebuilt: Vec<_> = texts.into_par_iter().map(|json| rebuild(json.get())).collect();
        let records = rebuilt.into_iter().zip(&commits).map(|(record, commit)| record.map_err(located(commit)));
        let records = records.collect::<Result<Vec<_>>>()?;

        let ids: HashSet<_> = records.iter().map(|record| record.id).collect();
        let mut may_straddle = ids.iter().any(|id| left.strays.contains(id));
        for receipt in remote.receipts.iter().filter(|receipt| receipt.source.is_none_or(|id| !ids.contains(&id))) {
            left.skipped += 1;
            left.strays.extend(receipt.source);
            may_straddle = true;
        }
        Ok(Self { incoming: Incoming::screen(records, guard), commits, left, may_straddle })
    }

    fn plan(&self, stores: &[&Store]) -> Result<Plan<'_>> {
        let plan = Plan::new(&self.incoming, stores, Edits::default())?;
        let conflict = plan.conflicts.first().cloned();
        conflict.map_or(Ok(plan), |(index, conflict)| Err(located(&self.commits[index])(conflict)))
    }
}

fn located(commit: &str) -> impl Fn(Problem) -> Problem {
    move |problem| Problem { pointer: None, ..problem.within(format_args!("commit {commit}")) }
}

fn unsupported_version(commit: &str, version: &str) -> Problem {
    let accepted = pins().iter().map(|pin| pin.version).collect::<Vec<_>>().join(", ");
    let message = format!(
        "commit {commit}: unsupported TRACE trace_version: {version}; accepted: {accepted}; \
         use --skip-unsupported to import the rest"
    );
    Problem::new(Code::UnsupportedVersion, message)
}
