//! Carries TRACE evidence between the ledger and the Git ref, all or nothing. Claims and reviews never cross.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::git::{Commit, Repository};
use super::rebuild::rebuild;
use crate::canonical::{Digest, EvidenceId, SourceId, indented};
use crate::ledger::{Filter, Ledger, Plan, Resolutions, Store, Writer};
use crate::record::{Evidence, changed_fields};
use crate::trace::wire::ObjectOnly;
use crate::{Code, Problem, Result};

/// What an exchange with a Git ref did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Crossed {
    /// How many entries were appended on the receiving side.
    pub events_added: u64,
    /// How many entries on the sending side are not TRACE evidence, and were left there.
    pub skipped: u64,
}

/// What the ref holds. None of it is trusted.
#[derive(Default)]
struct Remote {
    sources: Vec<RemoteSource>,
    receipts: Vec<RemoteReceipt>,
    other_entries: u64,
}

struct RemoteSource {
    commit: String,
    id: Option<SourceId>,
    is_trace: bool,
    json: Box<RawValue>,
}

struct RemoteReceipt {
    id: Option<EvidenceId>,
    source: Option<SourceId>,
    digest: Digest,
}

impl Remote {
    fn read(repository: &Repository<'_>) -> Result<Self> {
        let mut remote = Self::default();
        repository.read(|commit, json| {
            remote.add(commit, json).ok_or_else(|| {
                Problem::new(Code::MalformedJson, format!("commit {commit}: event.json is not a ledger entry"))
            })
        })?;
        Ok(remote)
    }

    fn add(&mut self, commit: &str, json: &[u8]) -> Option<()> {
        /// Whatever else an entry holds is skipped unread.
        #[derive(Deserialize)]
        struct Entry<'a> {
            #[serde(rename = "type")]
            kind: String,
            record: Option<Box<RawValue>>,
            #[serde(borrow)]
            evidence: Option<&'a RawValue>,
        }
        #[derive(Deserialize)]
        struct Record {
            id: Option<String>,
            source_protocol: Option<String>,
        }
        let entry: Entry<'_> = serde_json::from_slice(json).ok()?;
        match entry.kind.as_str() {
            "source_recorded" => {
                let json = entry.record?;
                let Record { id, source_protocol } = Record::deserialize(ObjectOnly(&*json)).ok()?;
                let (id, is_trace) = (id.and_then(|id| id.parse().ok()), source_protocol.as_deref() == Some("TRACE"));
                self.sources.push(RemoteSource { commit: commit.into(), id, is_trace, json });
            }
            "evidence_bound" => {
                let receipt: Value =
                    entry.evidence.and_then(|json| serde_json::from_str(json.get()).ok()).unwrap_or_default();
                self.receipts.push(RemoteReceipt {
                    id: EvidenceId::deserialize(&receipt["id"]).ok(),
                    source: SourceId::deserialize(&receipt["source_ref"]).ok(),
                    digest: Digest::of(&receipt),
                });
            }
            _ => self.other_entries += 1,
        }
        Some(())
    }
}

impl Ledger {
    /// Imports the TRACE evidence on a repository's `refs/proofpress/knowledge`. Each record must pass the profile.
    pub fn import_git(&self, repository: impl AsRef<Path>) -> Result<Crossed> {
        let existing = self.open_if_present()?;
        let repository = Repository::open(repository.as_ref())?;
        repository.require_ref()?;
        let remote = Remote::read(&repository)?;
        let (sources, others): (Vec<_>, Vec<_>) = remote.sources.iter().partition(|source| source.is_trace);
        let located = |index: usize, problem: Problem| Problem {
            pointer: None,
            ..problem.within(format_args!("commit {}", sources[index].commit))
        };
        let rebuilt: Vec<_> = sources.par_iter().map(|source| rebuild(source.json.get())).collect();
        let records =
            rebuilt.into_iter().enumerate().map(|(index, record)| record.map_err(|problem| located(index, problem)));
        let records = records.collect::<Result<Vec<_>>>()?;

        let ids: HashSet<_> = records.iter().map(|record| Some(record.id)).collect();
        let other_receipts = remote.receipts.iter().filter(|receipt| !ids.contains(&receipt.source)).count();
        let skipped = remote.other_entries + (others.len() + other_receipts) as u64;

        let plan = |stores: &[&Store]| {
            let Plan { conflicts, new, .. } = Plan::new(&records, stores, Resolutions::Conflict)?;
            conflicts.into_iter().next().map_or(Ok(new), |(index, conflict)| Err(located(index, conflict)))
        };
        if existing.is_none() && plan(&[])?.is_empty() {
            return Ok(Crossed { events_added: 0, skipped });
        }
        let mut writer = Writer::begin(existing.map_or_else(|| self.open_or_create(), Ok)?)?;
        let new = plan(&[writer.store()])?;
        writer.append_evidence(&new)?;
        let events_added = writer.pending();
        writer.commit().map(|_| Crossed { events_added, skipped })
    }

    /// Appends to a repository's `refs/proofpress/knowledge` the evidence that it lacks, as the Python Proofpress
    /// would have written it. The work tree and the index are not touched.
    pub fn export_git(&self, repository: impl AsRef<Path>) -> Result<Crossed> {
        let store = Rc::new(self.open()?);
        let repository = Repository::open(repository.as_ref())?;
        let remote = Remote::read(&repository)?;
        let (mut sources, mut receipts) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for source in &remote.sources {
            sources.entry(source.id).or_default().push(source);
        }
        for receipt in &remote.receipts {
            receipts.entry(receipt.id).or_default().push(receipt.digest);
        }

        let mut skipped = store.head()?.size;
        let mut lacking = Vec::new();
        for evidence in Store::list(Rc::clone(&store), skipped, &Filter::default())? {
            let evidence = evidence?;
            let theirs = sources.get(&Some(evidence.source_id())).map_or(&[][..], Vec::as_slice);
            let wanted = lacks(&evidence, theirs, receipts.get(&Some(evidence.id())).map_or(&[], Vec::as_slice))?;
            lacking.extend([0, 1].into_iter().filter(|entry| wanted[*entry]).map(|entry| (evidence.id(), entry)));
            skipped = skipped.saturating_sub(2);
        }
        if !lacking.is_empty() {
            repository.append(lacking.iter().map(|(id, entry)| {
                let entry: Value =
                    serde_json::from_slice(&store.entries_of(*id)?.1[*entry]).map_err(|error| store.damaged(error))?;
                let [kind, subject] = ["type", "subject_ref"].map(|key| entry[key].as_str().unwrap_or_default());
                Ok(Commit { message: format!("{kind}: {subject}"), event_json: indented(&entry) })
            }))?;
        }
        Ok(Crossed { events_added: lacking.len() as u64, skipped })
    }
}

/// Whether the ref lacks the source entry, and the receipt entry, given what it holds under their ids.
fn lacks(ours: &Evidence, sources: &[&RemoteSource], receipts: &[Digest]) -> Result<[bool; 2]> {
    let conflict = |kind: &str, id: String, detail: String| {
        let message = format!(
            "immutable {kind} conflict for {id}: the ref holds other content under this id{detail}; nothing was exported"
        );
        Problem { event: Some(ours.identity().1.into()), ..Problem::new(Code::ImmutableConflict, message) }
    };
    let mut has_identical = false;
    for source in sources {
        let differs = |detail| {
            conflict("source_recorded", ours.source_id().to_string(), format!(" in commit {}{detail}", source.commit))
        };
        let theirs = rebuild(source.json.get()).map_err(|_| differs(String::new()))?;
        if theirs.json == ours.sealed.json {
            has_identical = true;
            continue;
        }
        let theirs = Evidence::from(theirs);
        let changed = changed_fields(&theirs.record, &ours.record);
        if !changed.is_empty() || theirs.identity() != ours.identity() {
            return Err(differs(format!(" (changed: {})", changed.join(", "))));
        }
    }
    if receipts.iter().any(|digest| *digest != Digest::of_bytes(&ours.sealed.receipt().0)) {
        return Err(conflict("evidence_bound", ours.id().to_string(), String::new()));
    }
    Ok([sources.is_empty(), receipts.is_empty() && (sources.is_empty() || has_identical)])
}
