//! A file of claims that an auditor can check with no ledger.

use std::collections::HashSet;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::item::{MAX_ITEM_BYTES, Offer, over_limits};
use super::parcel::{Choice, Packer, erased_events};
use super::receive::{Intake, receive};
use crate::base::canonical::{ClaimId, Digest, ObjectOnly, respell};
use crate::base::file::{decode, read_bytes, too_large};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::claims::{Citation, ClaimState, ClaimStatus, Docket, Reason};
use crate::ledger::{Access, Ledger, Pins, Store, Writer};
use crate::record::{Claim, ClaimEntry, EntryKind, SshKey, Subject};
use crate::team::stored_chain;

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
    pub required_action: Option<Reason>,
    /// The members whose admissions hold.
    pub reviewers: Vec<String>,
    /// What it cites.
    pub evidence: Vec<Citation>,
    /// What members have signed about it.
    #[serde(skip)]
    pub statements: Vec<AuditedStatement>,
}

/// A statement whose signature verifies.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditedStatement {
    /// What was done, and by whom.
    pub entry: ClaimEntry,
    /// When, by the signer's clock.
    pub signed_at: String,
    /// The key that signed.
    pub key: SshKey,
    /// False of an admission by a key that was revoked, or had been removed.
    pub counts: bool,
}

impl Audit {
    /// Whether every item verifies, there is a claim, and every claim is admitted.
    #[must_use]
    pub fn holds(&self) -> bool {
        self.is_genuine() && self.claims.iter().all(|claim| claim.state == ClaimState::Admitted)
    }

    /// Whether every item verifies, there is a claim, and none lacks its evidence. Its claims may have been taken back.
    #[must_use]
    pub fn is_genuine(&self) -> bool {
        let mut cited = self.claims.iter().flat_map(|claim| &claim.evidence);
        self.ignored.is_empty() && !self.claims.is_empty() && cited.all(|citation| !citation.is_missing())
    }
}

impl Bundle {
    /// These claims as they would travel through Git.
    pub fn export(ledger: &Ledger, claims: &[ClaimId]) -> Result<Self> {
        let mut items = ledger.open(Access::Read)?.snapshot(|store| {
            let docket = Docket::of(ledger, store)?;
            let chain = docket.rules.team.clone().ok_or_else(|| {
                Problem::new(Code::ClaimWithheld, "a bundle holds signed reviews, and this ledger has no team")
                    .hint(Hint::terminal("see", "team create"))
            })?;
            let packer = Packer::new(&ledger.project, store, &chain, &|_| false, Choice::Named)?;
            let (mut items, mut erased) = (packer.team_statements()?, HashSet::new());
            for &id in claims {
                let status = docket.status(id)?;
                // Without the other version it would pass for admitted.
                if let Some(why @ (Reason::OriginalTakenBack(_) | Reason::Rivals(_))) = &status.required_action {
                    return Err(Problem::new(Code::ClaimWithheld, format!("{id} cannot be exported. {why}")));
                }
                let parcel = packer.parcel(id)?;
                if let Some(problem) = parcel.kept_back {
                    return Err(Problem { code: Code::ClaimWithheld, ..problem });
                }
                items.extend(parcel.items);
                erased.extend(erased_events(store, &status.evidence)?);
            }
            let erasures = packer.erasures()?.into_iter().filter(|erasure| erased.contains(&erasure.subject));
            items.extend(erasures.map(|erasure| erasure.item));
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
            Problem::new(Code::VerificationFailed, "not a bundle of at most 1,000,000 items")
                .hint(Hint::terminal("expected the output of", "claims export"))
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
            None => Offer::refused(format!("item {index}"), over_limits()),
        };
        let offers: Vec<_> = items.into_par_iter().enumerate().map(offer).collect();

        let mut writer = Writer::begin(Store::in_memory()?)?;
        let Intake { chain, mut ignored, .. } =
            receive(&mut writer, &offers, &Pins::given(pins)).map_err(|problem| match problem.code {
                Code::TeamMismatch => {
                    Problem::new(Code::TeamMismatch, "the bundle does not hold the chain of the team that --team names")
                }
                _ => problem,
            })?;
        chain.open_fork().map_or(Ok(()), Err)?;
        let store = writer.store();
        // It is read again, as a statement that is not understood may have come with the claims.
        let chain = stored_chain(store, &Pins::given(pins))?.unwrap_or(chain);
        let audited = |ClaimStatus { claim, state, required_action, reviewers, evidence, history, .. }| {
            let audited = |entry: ClaimEntry| {
                let signed = entry.action.signed()?;
                let statement = chain.authenticate(signed).ok()?;
                let counts = chain.counts(&statement) || entry.action.kind() != EntryKind::Admitted;
                Some(AuditedStatement { signed_at: signed.created_at().into(), key: statement.key, counts, entry })
            };
            let statements = history.into_iter().filter_map(audited).collect();
            AuditedClaim { claim, state, required_action, reviewers, evidence, statements }
        };
        let claims = Docket::of_team(store, chain.clone())?.statuses()?.into_iter().map(audited).collect();
        let erased = store.erasures()?;
        let erased = erased.subjects.iter().filter(|subject| matches!(subject, Subject::Claim(_)));
        ignored.extend(erased.map(|claim| Problem::new(Code::Erased, format!("{claim} has been erased"))));
        Ok(Audit { team: chain.id(), head: chain.head(), claims, ignored })
    }
}
