//! Writes prepared files. Small ones share a commit, and each is reported only once that is durable.

use super::{FileStatus, ImportReport, Prepared};
use crate::Result;
use crate::ledger::{Ledger, Plan, Resolutions, Store, Writer};
use crate::record::Sealed;

/// A commit rewrites most index pages, so it has to be shared widely; but other writers wait for it.
const EVENTS_PER_COMMIT: usize = 200_000;

pub(super) struct Sink<'a> {
    ledger: &'a Ledger,
    resolutions: Resolutions,
    /// The ledger between transactions, if it exists.
    idle: Option<Store>,
    /// The open transaction. In a dry run it is on a ledger in memory, and is never committed.
    writer: Option<Writer>,
    uncommitted: ImportReport,
    report: &'a mut ImportReport,
}

impl<'a> Sink<'a> {
    /// A report with a list of `records` asks for a dry run.
    pub(super) fn open(ledger: &'a Ledger, resolutions: Resolutions, report: &'a mut ImportReport) -> Result<Self> {
        let writer = report.records.as_ref().map(|_| Writer::begin(Store::in_memory()?)).transpose()?;
        Ok(Self {
            ledger,
            resolutions,
            idle: ledger.open_if_present()?,
            writer,
            uncommitted: ImportReport::default(),
            report,
        })
    }

    pub(super) fn take(&mut self, Prepared { mut report, records }: Prepared) -> Result<()> {
        let plan = self.plan(&records)?;
        if plan.conflicts.is_empty() {
            if let Some(writer) = self.writer.as_mut().filter(|_| !plan.new.is_empty()) {
                writer.append_evidence(&plan.new)?;
                report.status = FileStatus::Imported;
                report.events_added = 2 * plan.new.len() as u64;
            }
            if let Some(listed) = &mut self.report.records {
                listed.extend(plan.new.into_iter().map(|record| record.into_owned().into()));
            }
            self.uncommitted.events_added += report.events_added;
            self.uncommitted.evidence.extend(plan.evidence);
        } else {
            report.fail(plan.located_conflicts());
        }
        self.uncommitted.files.push(report);
        if self.uncommitted.evidence.len() >= EVENTS_PER_COMMIT { self.commit() } else { Ok(()) }
    }

    /// A plan with something to write is always made under the lock that it is then written under.
    fn plan<'r>(&mut self, records: &'r [Sealed]) -> Result<Plan<'r>> {
        if records.is_empty() {
            return Ok(Plan::default());
        }
        if self.writer.is_none() {
            self.writer = self.idle.take().map(Writer::begin).transpose()?;
        }
        match (&self.writer, &self.idle) {
            (Some(scratch), Some(real)) => {
                real.snapshot(|real| Plan::new(records, &[real, scratch.store()], self.resolutions))
            }
            (Some(writer), None) => Plan::new(records, &[writer.store()], self.resolutions),
            (None, _) => {
                // A file that contradicts itself is no reason to create a ledger.
                let alone = Plan::new(records, &[], self.resolutions)?;
                if !alone.conflicts.is_empty() {
                    return Ok(alone);
                }
                // Another writer may have created it, and appended, meanwhile.
                let writer = self.writer.insert(Writer::begin(self.ledger.open_or_create()?)?);
                if writer.is_empty() { Ok(alone) } else { Plan::new(records, &[writer.store()], self.resolutions) }
            }
        }
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        if let Some(writer) = self.writer.take_if(|_| self.report.records.is_none()) {
            self.idle = Some(writer.commit()?);
        }
        let durable = std::mem::take(&mut self.uncommitted);
        self.report.events_added += durable.events_added;
        self.report.evidence.extend(durable.evidence);
        self.report.files.extend(durable.files);
        Ok(())
    }
}
