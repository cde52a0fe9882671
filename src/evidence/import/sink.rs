//! Where prepared files go: into the ledger, or in a dry run into a copy that is thrown away.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use super::reader::Prepared;
use super::report::{FileStatus, ImportReport};
use super::{Edits, Incoming, Plan};
use crate::base::ahead::ahead_by;
use crate::base::problem::Result;
use crate::ledger::{Access, Hashed, Ledger, Store, Writer};
use crate::record::Evidence;

/// A commit rewrites most index pages, so the larger the ledger, the more entries have to share one. But other writers
/// wait for it, and only the last keeps the reading thread idle.
const ENTRIES_PER_COMMIT: RangeInclusive<u64> = 40_000..=400_000;
/// Freeing more records than this is left to another thread, so that the commit need not wait for it.
const MANY_RECORDS: usize = 10_000;
/// How long the write lock is kept, while there is nothing to write, in the hope of sharing a commit.
pub(super) const PATIENCE: Duration = Duration::from_millis(250);

/// Is given each record that a dry run would append.
pub(super) type Viewer<'a> = &'a mut dyn FnMut(Evidence) -> Result<()>;

/// Takes each file's records, and reports a file only once what it added is durable.
pub(super) struct Sink<'a> {
    destination: Destination<'a>,
    edits: Edits,
    uncommitted: ImportReport,
    report: &'a mut ImportReport,
    pub(super) viewer: Option<Viewer<'a>>,
}

enum Destination<'a> {
    Ledger(Appender<'a>),
    /// What a real run would append goes to `scratch`, so that later files are compared with it too.
    DryRun {
        real: Store,
        scratch: Writer,
    },
}

impl<'a> Sink<'a> {
    pub(super) fn open(ledger: &'a Ledger, edits: Edits, dry_run: bool, report: &'a mut ImportReport) -> Result<Self> {
        let destination = if dry_run {
            Destination::DryRun {
                real: ledger.untouched_if(true).open(Access::Optional)?,
                scratch: Writer::begin(Store::temporary()?)?,
            }
        } else {
            let unlocked = Some(ledger.open(Access::Optional)?).filter(|store| store.file().is_some());
            Destination::Ledger(Appender {
                ledger,
                unlocked,
                writer: None,
                last_append: Instant::now(),
                has_just_appended: false,
            })
        };
        Ok(Self { destination, edits, uncommitted: ImportReport::default(), report, viewer: None })
    }

    /// While files keep turning out new, the next ones are hashed on another thread as this one inserts.
    pub(super) fn take_batch(&mut self, files: Vec<Prepared>) -> Result<()> {
        let stamp = match &self.destination {
            Destination::Ledger(Appender { writer: Some(writer), has_just_appended: true, .. }) if files.len() > 1 => {
                writer.stamp()?
            }
            _ => return files.into_iter().try_for_each(|file| self.take(file, None)),
        };
        let hashed = files.into_iter().map(|file| (stamp.hash(&file.incoming.records), file));
        ahead_by(hashed.len(), hashed, |files| {
            files.into_iter().try_for_each(|(hashed, file)| self.take(file, Some(&hashed)))
        })
    }

    fn take(&mut self, Prepared { mut report, incoming }: Prepared, hashed: Option<&Hashed<'_>>) -> Result<()> {
        let plan = match &mut self.destination {
            _ if incoming.records.is_empty() => Plan::default(),
            Destination::Ledger(appender) => appender.append(&incoming, hashed, self.edits)?,
            Destination::DryRun { real, scratch } => rehearse(&incoming, real, scratch, self.edits)?,
        };
        if plan.conflicts.is_empty() {
            report.warnings.extend(plan.warnings(&incoming).into_iter().map(|warning| warning.within(&report.path)));
            if !plan.new.is_empty() {
                report.status = FileStatus::Imported;
                report.events_added = 2 * plan.new.len() as u64;
            }
            let mut new = plan.new.into_iter().map(|record| record.into_owned().into());
            if let Some(viewer) = &mut self.viewer {
                new.try_for_each(viewer)?;
            }
            self.uncommitted.events_added += report.events_added;
            self.uncommitted.evidence.extend(plan.evidence);
        } else {
            report.fail(plan.located_conflicts());
        }
        self.uncommitted.files.push(report);
        if incoming.records.len() > MANY_RECORDS {
            rayon::spawn(|| drop(incoming));
        }
        match &self.destination {
            Destination::Ledger(appender) if !appender.is_due() => Ok(()),
            _ => self.commit(),
        }
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        if let Destination::Ledger(appender) = &mut self.destination {
            appender.commit()?;
        }
        let durable = std::mem::take(&mut self.uncommitted);
        self.report.events_added += durable.events_added;
        self.report.evidence.extend(durable.evidence);
        self.report.files.extend(durable.files);
        Ok(())
    }
}

fn rehearse<'r>(incoming: &'r Incoming, real: &Store, scratch: &mut Writer, edits: Edits) -> Result<Plan<'r>> {
    let plan = real.snapshot(|real| Plan::new(incoming, &[real, scratch.store()], edits))?;
    if plan.writes() {
        scratch.append_evidence(&plan.new)?;
    }
    Ok(plan)
}

/// Appends to the ledger, which it creates and locks only once a file has something new.
struct Appender<'a> {
    ledger: &'a Ledger,
    /// The ledger between transactions, if it exists.
    unlocked: Option<Store>,
    writer: Option<Writer>,
    last_append: Instant,
    has_just_appended: bool,
}

impl Appender<'_> {
    fn append<'r>(&mut self, incoming: &'r Incoming, hashed: Option<&Hashed<'_>>, edits: Edits) -> Result<Plan<'r>> {
        let plan = match &self.writer {
            Some(writer) => Plan::new(incoming, &[writer.store()], edits)?,
            None => self.plan_then_lock(incoming, edits)?,
        };
        self.has_just_appended = plan.writes();
        if let Some(writer) = self.writer.as_mut().filter(|_| plan.writes()) {
            plan.carry_out(writer, hashed)?;
            self.last_append = Instant::now();
        }
        Ok(plan)
    }

    fn plan_then_lock<'r>(&mut self, incoming: &'r Incoming, edits: Edits) -> Result<Plan<'r>> {
        let (size, plan) = match &self.unlocked {
            Some(store) => store.snapshot(|store| Ok((store.head()?.size, Plan::new(incoming, &[store], edits)?)))?,
            None => (0, Plan::new(incoming, &[], edits)?),
        };
        if !plan.writes() {
            return Ok(plan);
        }
        let store = self.unlocked.take().map_or_else(|| self.ledger.open(Access::Create), Ok)?;
        let writer = self.writer.insert(self.ledger.lock(store)?);
        // The plan still holds unless another writer has appended since it was made.
        if writer.size_at_start() == size { Ok(plan) } else { Plan::new(incoming, &[writer.store()], edits) }
    }

    fn is_due(&self) -> bool {
        let is_due = |writer: &Writer| {
            let enough = (writer.size_at_start() / 3).clamp(*ENTRIES_PER_COMMIT.start(), *ENTRIES_PER_COMMIT.end());
            writer.pending() >= enough || self.last_append.elapsed() > PATIENCE
        };
        self.writer.as_ref().is_none_or(is_due)
    }

    fn commit(&mut self) -> Result<()> {
        if let Some(writer) = self.writer.take() {
            self.unlocked = Some(writer.commit()?);
        }
        Ok(())
    }
}
