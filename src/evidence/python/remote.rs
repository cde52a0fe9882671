//! What the Git ref holds. None of it is trusted.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::knowledge_ref::{KnowledgeRef, Stretch};
use crate::base::canonical::{Digest, EvidenceId, ObjectOnly, SourceId};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::excerpt;
use crate::schema::pins;
use crate::trace::profile::parse_within_limits;

const MAX_HELD_BYTES: u64 = 4 << 30;

#[derive(Default)]
pub(super) struct RefContents {
    pub(super) sources: Vec<SourceOnRef>,
    pub(super) receipts: Vec<RemoteReceipt>,
    pub(super) other_entries: u64,
    /// The digests of the records in `sources`. Git stores a repeated record once, and so does this.
    held: HashSet<Digest>,
    held_bytes: u64,
}

pub(super) struct SourceOnRef {
    pub(super) commit: String,
    pub(super) id: Option<SourceId>,
    pub(super) content: Content,
}

pub(super) enum Content {
    /// A TRACE record that has yet to be checked.
    Trace(Box<RawValue>),
    /// A TRACE record of a version that is not pinned, with that version as a message may quote it.
    Unsupported(String),
    OtherProtocol,
}

pub(super) struct RemoteReceipt {
    pub(super) id: Option<EvidenceId>,
    pub(super) source: Option<SourceId>,
    /// `None` if it is too large to be a receipt.
    pub(super) digest: Option<Digest>,
}

/// The keys that tell what a record or receipt is. Another version may give them other types.
#[derive(Default, Deserialize)]
#[serde(bound = "'de: 'a")]
struct Heading<'a> {
    id: Option<&'a RawValue>,
    source_protocol: Option<&'a RawValue>,
    source_schema: Option<&'a RawValue>,
    source_ref: Option<&'a RawValue>,
}

impl RefContents {
    pub(super) fn read(knowledge: &KnowledgeRef, stretch: &Stretch) -> Result<Self> {
        let mut remote = Self::default();
        knowledge.read(stretch, |commit, json| {
            remote.add(commit, json).ok_or_else(|| {
                Problem::new(Code::MalformedJson, format!("commit {commit}: event.json is not a ledger entry"))
            })?;
            if remote.held_bytes > MAX_HELD_BYTES {
                return Err(Problem::new(Code::InvalidValue, "the ref holds more than 4 GiB of TRACE records"));
            }
            Ok(())
        })?;
        Ok(remote)
    }

    /// How many records there are of each version that is not pinned.
    pub(super) fn unsupported(&self) -> BTreeMap<String, u64> {
        let mut counts = BTreeMap::new();
        for source in &self.sources {
            if let Content::Unsupported(version) = &source.content {
                *counts.entry(version.clone()).or_default() += 1;
            }
        }
        counts
    }

    fn add(&mut self, commit: &str, json: &[u8]) -> Option<()> {
        /// Whatever else an entry holds is skipped unread.
        #[derive(Deserialize)]
        #[serde(bound = "'de: 'a")]
        struct Entry<'a> {
            #[serde(rename = "type")]
            kind: String,
            record: Option<&'a RawValue>,
            evidence: Option<&'a RawValue>,
        }
        let entry: Entry<'_> = serde_json::from_slice(json).ok()?;
        match entry.kind.as_str() {
            "source_recorded" => self.add_source(commit, entry.record?)?,
            "evidence_bound" => {
                let heading = entry.evidence.and_then(|json| Heading::deserialize(ObjectOnly(json)).ok());
                let Heading { id, source_ref, .. } = heading.unwrap_or_default();
                let receipt = entry.evidence.and_then(|json| parse_within_limits(json.get()).ok());
                let digest = receipt.map(|receipt| Digest::of(&receipt));
                self.receipts.push(RemoteReceipt { id: read(id), source: read(source_ref), digest });
            }
            _ => self.other_entries += 1,
        }
        Some(())
    }

    fn add_source(&mut self, commit: &str, json: &RawValue) -> Option<()> {
        let heading = Heading::deserialize(ObjectOnly(json)).ok()?;
        let unpinned = |version: &String| pins().iter().all(|pin| pin.version != version);
        let content = if read::<String>(heading.source_protocol).as_deref() != Some("TRACE") {
            Content::OtherProtocol
        } else if let Some(version) = read(heading.source_schema).filter(unpinned) {
            Content::Unsupported(excerpt(&version))
        } else if self.held.insert(Digest::of_bytes(json.get().as_bytes())) {
            self.held_bytes += json.get().len() as u64;
            Content::Trace(json.to_owned())
        } else {
            return Some(());
        };
        self.sources.push(SourceOnRef { commit: commit.into(), id: read(heading.id), content });
        Some(())
    }
}

fn read<T: DeserializeOwned>(json: Option<&RawValue>) -> Option<T> {
    serde_json::from_str(json?.get()).ok()
}
