//! A file of claims that an auditor can check with no ledger.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::item::{MAX_ITEM_BYTES, Offer, over_limits};
use super::parcel::{Contents, TeamPapers};
use super::receive::receive;
use crate::canonical::{ClaimId, Digest, respell};
use crate::claims::{Case, Citation, ClaimState, Judged, Rules, stored_chain};
use crate::file::{read_bytes, too_large};
use crate::ledger::{Access, Ledger, Store, Writer};
use crate::problem::{Code, Problem, Result};
use crate::record::{Claim, ClaimEntry, LedgerEntry, SshKey, Subject};
use crate::text::decode;
use crate::trace::wire::ObjectOnly;

const MAX_BUNDLE_BYTES: u64 = 256 << 20;
const MAX_ITEMS: usize = 1_000_000;
const VERSION: &str = "proofpress/claim-bundle/v1";

/// A team's chain and some of its claims, each with its statements and the evidence that bears on it.
#[derive(Clone, Debug)]
pub struct Bundle(Vec<u8>);

/// What a bundle shows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The team's id.
    pub team: Digest,
    /// The latest team statement in the bundle.
    pub head: Digest,
    /// Each claim, as it stood when the bundle was made.
    pub claims: Vec<AuditedClaim>,
    /// The items that do not verify.
    pub ignored: Vec<Problem>,
}

/// One claim of a bundle.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AuditedClaim {
    /// The claim.
    pub claim: Claim,
    /// Its state, by the bundle's statements and today's date.
    pub state: ClaimState,
    /// Why it is not admitted, if it is not.
    pub required_action: Option<String>,
    /// The members whose admissions hold.
    pub reviewers: Vec<String>,
    /// What it cites.
    pub evidence: Vec<Citation>,
    /// Every key that the team has given to those members.
    #[serde(skip)]
    pub keys: Vec<(String, SshKey)>,
    /// Its statements.
    #[serde(skip)]
    pub history: Vec<ClaimEntry>,
}

impl Audit {
    /// Whether every item verifies, there is a claim, and every claim is admitted.
    #[must_use]
    pub fn holds(&self) -> bool {
        self.ignored.is_empty()
            && !self.claims.is_empty()
            && self.claims.iter().all(|claim| claim.state == ClaimState::Admitted)
    }
}

impl Bundle {
    /// These claims as they would travel through Git.
    pub fn export(ledger: &Ledger, claims: &[ClaimId]) -> Result<Self> {
        let not_secrets = ledger.project.settings()?.not_secrets;
        let mut items = ledger.open(Access::Read)?.snapshot(|store| {
            let rules = Rules::of(ledger, store)?;
            claims.iter().try_for_each(|id| crate::claims::check_stands_alone(store, *id, &rules))?;
            let chain = rules.team.ok_or_else(|| {
                Problem::new(
                    Code::ClaimWithheld,
                    "a bundle holds signed reviews, and this ledger has no team; see `proofpress team create`",
                )
            })?;
            let (papers, mut erased) = (TeamPapers::of(store, &chain)?, HashSet::new());
            let mut items = papers.chain.clone();
            for &id in claims {
                let parcel = Contents::of(store, Case::load(store, id)?)?.pack();
                let dispatch = parcel.dispatch(|_| false, &papers, &chain, &not_secrets);
                if let Some(problem) = dispatch.kept_back {
                    return Err(Problem { code: Code::ClaimWithheld, ..problem });
                }
                items.extend(dispatch.items);
                erased.extend(erased_events(store, &parcel.case)?);
            }
            items.extend(
                papers.erasures.into_iter().filter(|(subject, _)| erased.contains(subject)).map(|(_, item)| item),
            );
            Ok(items)
        })?;
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(item.path.clone()));
        let lines = items.into_iter().map(|item| item.json).collect::<Vec<_>>().join(&b",\n"[..]);
        Self::from_bytes(
            [format!(r#"{{"schema_version": "{VERSION}", "items": ["#).as_bytes(), b"\n", &lines, b"\n]}\n"].concat(),
        )
    }

    /// Reads a file of at most 256 MiB. Nothing is checked until [`Self::verify`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read_bytes(path.as_ref(), MAX_BUNDLE_BYTES).map(Self)
    }

    /// Like [`Self::open`], for a bundle in memory.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() as u64 > MAX_BUNDLE_BYTES {
            Err(too_large(MAX_BUNDLE_BYTES).within("the bundle"))
        } else {
            Ok(Self(bytes))
        }
    }

    /// The bundle's JSON.
    #[must_use]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Takes the items into an empty ledger in memory, as a sync would, and judges the claims there. It fails unless the
    /// team's chain contains every pin, of which there must be one.
    pub fn verify(&self, pins: &[Digest]) -> Result<Audit> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct File<'a> {
            schema_version: String,
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
        }
        let malformed = || {
            Problem::new(
                Code::VerificationFailed,
                "not a bundle of at most 1,000,000 items, as `proofpress claims export` writes it",
            )
        };
        let text = decode(&self.0).map_err(|_| malformed())?;
        let mut json = serde_json::Deserializer::from_str(&text);
        let file = File::deserialize(ObjectOnly(&mut json))
            .ok()
            .filter(|file| file.schema_version == VERSION && file.items.len() <= MAX_ITEMS);
        let items = file.filter(|_| json.end().is_ok()).ok_or_else(malformed)?.items;
        // A bundle may have been through an editor, so its layout does not matter.
        let offer = |(index, item): (usize, &RawValue)| match Some(item)
            .filter(|item| item.get().len() <= 2 * MAX_ITEM_BYTES)
            .and_then(respell)
        {
            Some(json) => Offer::read(format!("item {index}"), json.as_bytes()),
            None => Offer { place: format!("item {index}"), subject: None, item: Err(over_limits()) },
        };
        let offers: Vec<_> = items.into_par_iter().enumerate().map(offer).collect();

        let mut writer = Writer::begin(Store::in_memory()?)?;
        let mut ignored = receive(&mut writer, &offers, pins)
            .map_err(|problem| match problem.code {
                Code::TeamMismatch => {
                    Problem::new(Code::TeamMismatch, "the bundle does not hold the chain of the team that --team names")
                }
                _ => problem,
            })?
            .ignored;
        let store = writer.store();
        let chain = stored_chain(store)?.ok_or_else(malformed)?;
        let rules = Rules::of_team(chain.clone(), store)?;
        let audited = |judged: Judged| {
            let (claim, state) = (judged.claim().clone(), judged.assessment.state);
            let holding = judged.assessment.holding.into_iter().filter(|_| state == ClaimState::Admitted);
            let mut reviewers: Vec<_> = holding.map(|admitted| admitted.reviewer).collect();
            reviewers.dedup();
            let mut keys: Vec<_> = reviewers
                .iter()
                .flat_map(|handle| chain.keys_ever_of(handle).map(|key| (handle.clone(), key.clone())))
                .collect();
            keys.sort_unstable();
            let (required_action, evidence, history) =
                (judged.required_action, judged.case.citations, judged.case.history);
            AuditedClaim { claim, state, required_action, reviewers, evidence, keys, history }
        };
        let claims = Judged::load_all(store, &rules)?.into_iter().map(audited).collect();
        let erased = store.erasures()?;
        let erased = erased.subjects.iter().filter(|subject| matches!(subject, Subject::Claim(_)));
        ignored.extend(erased.map(|claim| Problem::new(Code::Erased, format!("{claim} has been erased"))));
        Ok(Audit { team: chain.id(), head: chain.head(), claims, ignored })
    }
}

/// The erased events that a claim cites, or that overtook its evidence.
fn erased_events(store: &Store, case: &Case) -> Result<Vec<Subject>> {
    let overtaking = case.evidence().flat_map(|detail| &detail.erased_later).map(|later| later.evidence);
    let mut subjects = Vec::new();
    for id in case.citations.iter().map(|citation| citation.id).chain(overtaking) {
        subjects.extend(
            store.erasures_of_receipt(id)?.iter().filter_map(LedgerEntry::erasure).map(|erasure| erasure.subject_ref),
        );
    }
    Ok(subjects)
}
