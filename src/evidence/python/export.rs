//! From the ledger to the Git ref.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::bookmark::{Bookmarks, MAX_STRAYS};
use super::knowledge_ref::{ExchangeReport, KnowledgeRef, Stretch};
use super::remote::{Content, RefContents, SourceOnRef};
use crate::base::canonical::{Digest, EvidenceId, SourceId};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::project::{Guard, SecretsMode};
use crate::ledger::{Access, Filter, Ledger, Memo, Store, list_evidence};
use crate::record::{Evidence, changed_fields, changed_fields_masked, findings_in, holds_marker};
use crate::trace::profile::rebuild;

/// How much of the ledger is known to be on the ref, and what else is there.
#[derive(Default, Serialize, Deserialize)]
struct Exported {
    last: Option<EvidenceId>,
    records: u64,
    /// The ids on the ref that none of those records has.
    stray_sources: BTreeSet<SourceId>,
    stray_receipts: BTreeSet<EvidenceId>,
}

/// What a stretch of the ref lacks of the evidence that came after some export.
struct Shortfall {
    stretch: Stretch,
    /// Each an id, with 0 for its source entry or 1 for its receipt entry.
    lacking: Vec<(EvidenceId, usize)>,
    warnings: Vec<Problem>,
    /// As it will be once the lacking entries are on the ref.
    exported: Exported,
    /// Whether two forms of one record are among them, which only the next export sets against each other.
    has_twins: bool,
}

/// The ledger as it stood when it had `size` entries, and the ref.
struct Sides<'a> {
    store: &'a Rc<Store>,
    size: u64,
    knowledge: &'a KnowledgeRef,
    guard: &'a Guard,
}

pub(super) fn export(ledger: &Ledger, repository: Option<&Path>, guard: &Guard) -> Result<ExchangeReport> {
    let store = Rc::new(ledger.open(Access::Read)?);
    let knowledge = KnowledgeRef::open(repository)?;
    let bookmarks = Bookmarks::new(Memo::GitExport, Some(&store), guard, false)?;
    let resumed = bookmarks.resume(&store, &knowledge)?;
    let sides = Sides { store: &store, size: store.head()?.size, knowledge: &knowledge, guard };

    let recent = resumed.map(|(exported, stretch)| sides.compare_recent(exported, stretch)).transpose()?.flatten();
    let whole = || knowledge.whole().and_then(|whole| sides.compare_whole(whole));
    let Shortfall { stretch, lacking, warnings, exported, has_twins } = recent.map_or_else(whole, Ok)?;
    ledger.warn(warnings);
    let entries = lacking.iter().map(|(id, entry)| {
        serde_json::from_slice(&store.entries_of(*id)?.1[*entry]).map_err(|error| store.damaged(error))
    });
    let end = if lacking.is_empty() { stretch.end() } else { Some(knowledge.append(&stretch, entries)?) };
    let strays = exported.stray_sources.len() + exported.stray_receipts.len();
    if let Some(end) = end.filter(|_| !has_twins && strays <= MAX_STRAYS) {
        bookmarks.leave(ledger, &store, end, &exported);
    }
    let skipped = sides.size.saturating_sub(2 * exported.records);
    Ok(ExchangeReport { events_added: lacking.len() as u64, skipped, unsupported: BTreeMap::new() })
}

impl Sides<'_> {
    fn compare_whole(&self, whole: Stretch) -> Result<Shortfall> {
        let remote = RefContents::read(self.knowledge, &whole)?;
        self.compare(Exported::default(), whole, &remote)
    }

    /// `None` if an id turns up both before the bookmark and after it, since only a whole reading sets those side by side.
    fn compare_recent(&self, exported: Exported, stretch: Stretch) -> Result<Option<Shortfall>> {
        let remote = RefContents::read(self.knowledge, &stretch)?;
        let (mut sources, mut receipts) = (HashSet::new(), HashSet::new());
        for evidence in self.evidence_after(&exported)? {
            let evidence = evidence?;
            if exported.stray_sources.contains(&evidence.source_id())
                || exported.stray_receipts.contains(&evidence.id())
                || self.store.records_of(evidence.source_id())?.len() > 1
            {
                return Ok(None);
            }
            sources.insert(evidence.source_id());
            receipts.insert(evidence.id());
        }
        for id in remote.sources.iter().filter_map(|source| source.id).filter(|id| !sources.contains(id)) {
            if !self.store.records_of(id)?.is_empty() {
                return Ok(None);
            }
        }
        for id in remote.receipts.iter().filter_map(|receipt| receipt.id).filter(|id| !receipts.contains(id)) {
            if self.store.holds_receipt(id)? {
                return Ok(None);
            }
        }
        self.compare(exported, stretch, &remote).map(Some)
    }

    fn evidence_after(&self, exported: &Exported) -> Result<impl Iterator<Item = Result<Evidence>> + use<>> {
        list_evidence(Rc::clone(self.store), self.size, &Filter { after: exported.last, ..Filter::default() }, None)
    }

    /// `remote` is what `stretch` holds.
    fn compare(&self, mut exported: Exported, stretch: Stretch, remote: &RefContents) -> Result<Shortfall> {
        let (mut sources, mut receipts) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for source in &remote.sources {
            sources.entry(source.id).or_default().push(source);
        }
        for receipt in &remote.receipts {
            receipts.entry(receipt.id).or_default().push(receipt.digest);
        }
        exported.stray_sources.extend(sources.keys().flatten());
        exported.stray_receipts.extend(receipts.keys().flatten());

        let (mut lacking, mut warnings, mut sent, mut has_twins) = (Vec::new(), Vec::new(), HashSet::new(), false);
        for evidence in self.evidence_after(&exported)? {
            let evidence = evidence?;
            let (source, id) = (evidence.source_id(), evidence.id());
            let theirs = sources.get(&Some(source)).map_or(&[][..], Vec::as_slice);
            let wanted = lacks(&evidence, self.guard.mode, theirs, receipts.get(&Some(id)).map_or(&[], Vec::as_slice))?;
            if wanted.contains(&true) {
                warnings.extend(check_secrets(&evidence, self.guard)?);
                has_twins |= !sent.insert(source);
            }
            lacking.extend([0, 1].into_iter().filter(|entry| wanted[*entry]).map(|entry| (id, entry)));
            exported.stray_sources.remove(&source);
            exported.stray_receipts.remove(&id);
            (exported.last, exported.records) = (Some(id), exported.records + 1);
        }
        Ok(Shortfall { stretch, lacking, warnings, exported, has_twins })
    }
}

/// A warning for a record that is about to be published with a credential in it, or in any other mode its refusal.
fn check_secrets(evidence: &Evidence, guard: &Guard) -> Result<Option<Problem>> {
    let Some(finding) = findings_in(&evidence.sealed.json, &guard.not_secrets).into_iter().next() else {
        return Ok(None);
    };
    let (id, rule, pointer) = (evidence.id(), finding.rule, finding.pointer);
    let found = format!("{id} holds a secret (rule {rule}) at {pointer}");
    if guard.mode == SecretsMode::Warn {
        return Ok(Some(
            Problem::new(Code::SecretFound, format!("{found}, and goes to the ref as it is; rotate it")).at(pointer),
        ));
    }
    Err(Problem::new(Code::SecretRefused, format!("{found}, so nothing was exported"))
        .hint(Hint::terminal("run", format!("erase {id}")))
        .at(pointer))
}

/// Whether the ref lacks the source entry, and the receipt entry, given what it holds under their ids.
fn lacks(
    ours: &Evidence,
    mode: SecretsMode,
    sources: &[&SourceOnRef],
    receipts: &[Option<Digest>],
) -> Result<[bool; 2]> {
    let conflict = |kind: &str, id: String, detail: String| {
        let message = format!(
            "immutable {kind} conflict for {id}: the ref holds other content under this id{detail}; nothing was exported"
        );
        Problem::new(Code::ImmutableConflict, message).about_event(ours.identity().1)
    };
    let mut has_identical = false;
    for source in sources {
        let differs = |detail| {
            conflict("source_recorded", ours.source_id().to_string(), format!(" in commit {}{detail}", source.commit))
        };
        let theirs = match &source.content {
            Content::Trace(json) => rebuild(json.get()).map_err(|_| differs(String::new()))?,
            Content::Unsupported(version) => return Err(differs(format!(" (of TRACE version {version})"))),
            Content::OtherProtocol => return Err(differs(String::new())),
        };
        if theirs.json == ours.sealed.json {
            has_identical = true;
            continue;
        }
        let theirs = Evidence::from(theirs);
        let is_masked = mode == SecretsMode::Mask || holds_marker(&ours.sealed) || holds_marker(&theirs.sealed);
        let changed = if is_masked { changed_fields_masked } else { changed_fields }(&theirs.record, &ours.record);
        if !changed.is_empty() || theirs.identity() != ours.identity() {
            return Err(differs(format!(" (changed: {})", changed.join(", "))));
        }
    }
    if receipts.iter().any(|digest| *digest != Some(Digest::of_bytes(&ours.sealed.receipt().0))) {
        return Err(conflict("evidence_bound", ours.id().to_string(), String::new()));
    }
    Ok([sources.is_empty(), receipts.is_empty() && (sources.is_empty() || has_identical)])
}
