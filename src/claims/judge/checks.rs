//! The deterministic checks. None reads a TRACE disposition or the bounds of an interval.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::policy::Policy;
use crate::base::canonical::{ClaimId, EvidenceId};
use crate::base::problem::Hint;
use crate::base::text::{display_as_serialized, listed};
use crate::ledger::{EvidenceDetail, LaterRecord};
use crate::record::{Erased, Evidence, Quote, Relation};

/// How many later records a failure names. A stranger can plant thousands, and as many claims.
const MAX_NAMED: usize = 16;

/// One receipt that a claim cites.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// The receipt's id.
    pub id: EvidenceId,
    /// The evidence, or `None` if it or a record that bears on it is missing or does not hash to what it states.
    #[serde(flatten)]
    pub detail: Option<EvidenceDetail>,
    /// Who erased the evidence and why, if that is why it is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub erased: Option<Erased>,
    #[serde(skip)]
    pub(crate) is_altered: bool,
}

impl Citation {
    /// Whether the evidence is not at hand, although it was not erased.
    #[must_use]
    pub fn is_missing(&self) -> bool {
        self.detail.is_none() && self.erased.is_none()
    }

    /// The cited evidence that is intact.
    pub(crate) fn intact(all: &[Self]) -> impl Iterator<Item = &EvidenceDetail> {
        all.iter().filter_map(|citation| citation.detail.as_ref())
    }
}

/// What must hold for a claim to be in context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// It cites as many events as the policy asks for.
    EvidencePresent,
    /// What it cites is here, and hashes to what it states.
    EvidenceIntegrity,
    /// It answers whatever later resolved, revised or corrected its evidence.
    EvidenceCurrent,
    /// Its measurements have the samples that the policy asks for.
    SampleSize,
    /// The lines that it quotes are in this work tree.
    QuotesCurrent,
    /// Its expiry has not passed.
    NotExpired,
    /// No other claim has taken its place.
    NotSuperseded,
}

display_as_serialized!(Check);

/// Why a check fails. It displays as that finding, and never quotes the claim.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is worded once, where it is displayed")]
pub enum Failure {
    TooLittleEvidence { cited: u64, needed: u64 },
    EvidenceAltered(Vec<EvidenceId>),
    EvidenceMissing(Vec<EvidenceId>),
    EvidenceErased(Vec<EvidenceId>),
    Overtaken { first: Vec<(EvidenceId, Relation, EvidenceId)>, more: usize },
    SmallSamples { found: Vec<(EvidenceId, i64)>, needed: u64 },
    QuotesGone(Vec<usize>),
    Expired,
    Superseded(ClaimId),
}

impl Failure {
    /// The check that it fails.
    #[must_use]
    pub fn check(&self) -> Check {
        match self {
            Self::TooLittleEvidence { .. } => Check::EvidencePresent,
            Self::EvidenceAltered(_) | Self::EvidenceMissing(_) | Self::EvidenceErased(_) => Check::EvidenceIntegrity,
            Self::Overtaken { .. } => Check::EvidenceCurrent,
            Self::SmallSamples { .. } => Check::SampleSize,
            Self::QuotesGone(_) => Check::QuotesCurrent,
            Self::Expired => Check::NotExpired,
            Self::Superseded(_) => Check::NotSuperseded,
        }
    }

    /// What would make the check pass.
    fn hint(&self) -> Hint {
        Hint::Do(String::from(match self {
            Self::TooLittleEvidence { .. } => "propose it again with more evidence",
            Self::EvidenceAltered(_) => return Hint::terminal("restore the ledger, and run", "ledger verify"),
            Self::EvidenceMissing(_) => return Hint::terminal("have its proposer sync, or else run", "ledger verify"),
            Self::EvidenceErased(_) => "propose a claim on other evidence",
            Self::Overtaken { .. } => return Hint::Despite,
            Self::SmallSamples { .. } => "propose a claim on measurements that reach it",
            Self::QuotesGone(_) => return Hint::Requote,
            Self::Expired => "propose a reworded claim with a later one",
            Self::Superseded(_) => "use that claim if it is admitted",
        }))
    }

    pub(crate) fn with_advice(&self) -> String {
        format!("{self}; {}", self.hint())
    }

    pub(crate) fn mend_all(failures: &[Self]) -> Hint {
        Hint::Checks(
            failures.iter().map(|failure| (failure.check().to_string(), failure.to_string(), failure.hint())).collect(),
        )
    }

    pub(crate) fn of_quotes(quotes: &[Quote], holds: impl Fn(&Quote) -> bool) -> Option<Self> {
        let gone: Vec<_> = (1..).zip(quotes).filter(|(_, quote)| !holds(quote)).map(|(number, _)| number).collect();
        (!gone.is_empty()).then_some(Self::QuotesGone(gone))
    }

    /// What is wrong with the evidence. `despite` lists the later records that `evidence_current` passes over.
    pub(super) fn of_evidence(citations: &[Citation], despite: &[EvidenceId], policy: &Policy) -> Vec<Self> {
        let all = [
            too_little(citations, policy),
            not_intact(citations),
            overtaken(citations, despite),
            small_samples(citations, policy),
        ];
        all.into_iter().flatten().collect()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooLittleEvidence { cited, needed } => {
                write!(f, "the policy needs {needed} distinct events and it cites {cited}")
            }
            Self::EvidenceAltered(ids) => write!(f, "the stored records of {} have been altered", listed(ids)),
            Self::EvidenceMissing(ids) => write!(f, "its evidence {} is missing from this ledger", listed(ids)),
            Self::EvidenceErased(ids) => write!(f, "its evidence {} has been erased", listed(ids)),
            Self::Overtaken { first, more } => {
                let named = first.iter().map(|(cited, relation, by)| format!("{cited} was later {relation} by {by}"));
                f.write_str(&listed(named.chain((*more > 0).then(|| format!("and {more} more")))))
            }
            Self::SmallSamples { found, needed } if found.is_empty() => {
                write!(f, "the policy needs samples of {needed}, and it cites no confidence")
            }
            Self::SmallSamples { found, needed } => {
                let found = listed(found.iter().map(|(id, size)| format!("{id} has {size}")));
                write!(f, "the policy needs samples of {needed}, and {found}")
            }
            // It gives numbers, since a path is part of a claim that may not have been reviewed.
            Self::QuotesGone(numbers) => {
                write!(
                    f,
                    "this work tree lacks the lines of {}",
                    listed(numbers.iter().map(|number| format!("quote {number}")))
                )
            }
            Self::Expired => f.write_str("its expiry has passed"),
            Self::Superseded(by) => write!(f, "{by} supersedes it"),
        }
    }
}

/// The checks of one claim, as of now. They serialize as the keys `checks` and `failures`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checks {
    /// Those that were run.
    pub run: Vec<Check>,
    /// Why some of them fail.
    pub failures: Vec<Failure>,
    /// Those that the policy gives nothing to look for.
    idle: Vec<Check>,
}

impl Checks {
    pub(crate) fn new(mut failures: Vec<Failure>, has_quotes: bool, policy: &Policy) -> Self {
        use Check::{
            EvidenceCurrent, EvidenceIntegrity, EvidencePresent, NotExpired, NotSuperseded, QuotesCurrent, SampleSize,
        };
        let mut run = vec![
            EvidencePresent,
            EvidenceIntegrity,
            EvidenceCurrent,
            SampleSize,
            QuotesCurrent,
            NotExpired,
            NotSuperseded,
        ];
        run.retain(|check| has_quotes || *check != QuotesCurrent);
        failures.sort_by_key(Failure::check);
        let idle = [(SampleSize, policy.min_sample_size.is_none()), (EvidencePresent, policy.min_evidence == 0)];
        Self { run, failures, idle: idle.into_iter().filter_map(|(check, is_idle)| is_idle.then_some(check)).collect() }
    }

    /// Those that a person is shown, each with why it fails.
    pub(crate) fn in_use(&self) -> impl Iterator<Item = (Check, Option<&Failure>)> {
        self.run.iter().filter(|check| !self.idle.contains(check)).map(|check| (*check, self.failure(*check)))
    }

    /// Why this check fails, if it does.
    #[must_use]
    pub fn failure(&self, check: Check) -> Option<&Failure> {
        self.failures.iter().find(|failure| failure.check() == check)
    }

    /// Whether each holds, by its name.
    pub(crate) fn by_name(&self) -> BTreeMap<String, bool> {
        self.run.iter().map(|check| (check.to_string(), self.failure(*check).is_none())).collect()
    }
}

impl Serialize for Checks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let failures: BTreeMap<_, _> =
            self.failures.iter().map(|failure| (failure.check(), failure.with_advice())).collect();
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("checks", &self.by_name())?;
        object.serialize_entry("failures", &failures)?;
        object.end()
    }
}

fn too_little(citations: &[Citation], policy: &Policy) -> Option<Failure> {
    // A decision and its resolution are two records of one event.
    let events: HashSet<_> = Citation::intact(citations).map(|cited| cited.evidence.identity()).collect();
    let unreadable = citations.iter().filter(|citation| citation.detail.is_none()).count();
    let (cited, needed) = ((events.len() + unreadable) as u64, policy.min_evidence);
    (cited < needed).then_some(Failure::TooLittleEvidence { cited, needed })
}

fn not_intact(citations: &[Citation]) -> Option<Failure> {
    let ids = |is_so: fn(&Citation) -> bool| {
        let ids: Vec<_> = citations.iter().filter(|citation| is_so(citation)).map(|citation| citation.id).collect();
        (!ids.is_empty()).then_some(ids)
    };
    (ids(|citation| citation.is_altered).map(Failure::EvidenceAltered))
        .or_else(|| ids(Citation::is_missing).map(Failure::EvidenceMissing))
        .or_else(|| ids(|citation| citation.erased.is_some()).map(Failure::EvidenceErased))
}

fn overtaken(citations: &[Citation], despite: &[EvidenceId]) -> Option<Failure> {
    let unanswered = Overtaking::of(citations, despite);
    let first = unanswered.iter().take(MAX_NAMED).map(|later| (later.cited, later.relation, later.by)).collect();
    (!unanswered.is_empty()).then(|| Failure::Overtaken { first, more: unanswered.len().saturating_sub(MAX_NAMED) })
}

fn small_samples(citations: &[Citation], policy: &Policy) -> Option<Failure> {
    let needed = policy.min_sample_size?.get();
    let sizes = Citation::intact(citations)
        .filter_map(|cited| Some((cited.evidence.id(), cited.evidence.confidence()?.sample_size)));
    let (found, enough): (Vec<_>, Vec<_>) = sizes.partition(|(_, size)| i128::from(*size) < needed.into());
    (!found.is_empty() || enough.is_empty()).then_some(Failure::SmallSamples { found, needed })
}

/// A record that resolves, revises, corrects or contradicts what a claim cites, and that the claim does not cite too.
pub(crate) struct Overtaking<'a> {
    pub(crate) cited: EvidenceId,
    pub(crate) relation: Relation,
    pub(crate) by: EvidenceId,
    /// That record, unless it has been erased.
    pub(crate) evidence: Option<&'a Evidence>,
}

impl<'a> Overtaking<'a> {
    /// All but those that `despite` names.
    pub(crate) fn of(citations: &'a [Citation], despite: &[EvidenceId]) -> Vec<Self> {
        let intact = || Citation::intact(citations);
        let events: HashSet<_> = intact().map(|cited| cited.evidence.identity()).collect();
        let is_cited = |form: &Evidence| citations.binary_search_by_key(&form.id(), |citation| citation.id).is_ok();
        let is_answered = |later: &LaterRecord| {
            later.forms().any(|form| despite.contains(&form.id()))
                || match later.relation {
                    Relation::Retried => true,
                    Relation::Resolved => later.forms().any(is_cited),
                    Relation::Revised | Relation::Corrected => events.contains(&later.evidence.identity()),
                    Relation::Contradicted => false,
                }
        };
        let unanswered = intact().flat_map(|cited| {
            let held = cited.later.iter().filter(|later| !is_answered(later));
            let held = held.map(|later| (later.relation, later.evidence.id(), Some(&later.evidence)));
            let erased = cited.erased_later.iter().map(|later| (later.relation, later.evidence, None));
            held.chain(erased).map(|(relation, by, evidence)| Self {
                cited: cited.evidence.id(),
                relation,
                by,
                evidence,
            })
        });
        unanswered.filter(|later| !despite.contains(&later.by)).collect()
    }
}
