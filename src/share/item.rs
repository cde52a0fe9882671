//! What travels between ledgers: a record, a claim or a signed statement, each as one JSON object.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::base::canonical::{ClaimId, Digest, SourceId, compact};
use crate::base::problem::{Code, Problem, Result};
use crate::base::text::count_values;
use crate::claims::could_be_proposed;
use crate::ledger::ItemId;
pub(super) use crate::ledger::MAX_ITEM_BYTES;
use crate::record::{Claim, Evidence, SignedStatement, Subject};
use crate::trace::profile::rebuild;

const MAX_ITEM_VALUES: usize = 200_000;

#[derive(Clone)]
pub(super) enum Item {
    Record(Evidence),
    Claim(Box<Claim>),
    Statement(SignedStatement),
}

/// An item as it lies on the ref.
#[derive(Clone)]
pub(super) struct Packed {
    pub(super) json: Vec<u8>,
    pub(super) path: String,
    /// What an erasure would have to name to take it off the ref.
    pub(super) subject: Option<Subject>,
    /// `None` for a statement.
    pub(super) id: Option<ItemId>,
    /// Whether the sender holds it just so. If not, the sender has yet to take it from the ref.
    pub(super) is_held: bool,
}

/// Something that claims to be an item.
pub(super) struct Offer {
    /// Where it was found, for messages.
    pub(super) place: String,
    /// What it says that it is about, which is known even of a record of a later TRACE version.
    pub(super) subject: Option<Subject>,
    pub(super) item: Result<Item>,
}

impl Packed {
    fn new(json: Vec<u8>, subject: Option<Subject>, id: Option<ItemId>) -> Self {
        Self { path: path_of(&json), json, subject, id, is_held: true }
    }

    pub(super) fn record(evidence: &Evidence) -> Self {
        let json = [br#"{"record":"#, &*evidence.sealed.json, b"}"].concat();
        Self::new(json, Some(Subject::Event(evidence.event_id())), Some(evidence.id().into()))
    }

    pub(super) fn claim(claim: &Claim) -> Self {
        Self::new(compact(&json!({"claim": claim})).into(), Some(Subject::Claim(claim.id)), Some(claim.id.into()))
    }

    pub(super) fn statement(signed: &SignedStatement) -> Self {
        Self::new(compact(signed).into(), signed.claim().map(Subject::Claim), None)
    }

    /// Whether another ledger would read it.
    pub(super) fn is_within_limits(&self) -> bool {
        is_within_limits(&self.json)
    }
}

/// `<2>/<62>.json`, from the hex digits of the item's digest.
pub(super) fn path_of(json: &[u8]) -> String {
    let digits = hex::encode(Digest::of_bytes(json).0);
    format!("{}/{}.json", &digits[..2], &digits[2..])
}

fn is_within_limits(json: &[u8]) -> bool {
    json.len() <= MAX_ITEM_BYTES
        && (json.len() <= MAX_ITEM_VALUES || count_values(&String::from_utf8_lossy(json)) <= MAX_ITEM_VALUES)
}

pub(super) fn over_limits() -> Problem {
    ignored("it is not a file within the limit of 16 MiB and 200,000 JSON values")
}

pub(super) fn ignored(why: impl AsRef<str>) -> Problem {
    Problem::new(Code::ItemIgnored, why)
}

impl Offer {
    /// Makes every check that needs no ledger and no team.
    pub(super) fn read(place: String, json: &[u8]) -> Self {
        if !is_within_limits(json) {
            return Self::refused(place, over_limits());
        }
        Self { place, subject: subject_of(json), item: parse(json) }
    }

    pub(super) fn refused(place: String, why: Problem) -> Self {
        Self { place, subject: None, item: Err(why) }
    }

    pub(super) fn statement(&self) -> Option<&SignedStatement> {
        if let Ok(Item::Statement(signed)) = &self.item { Some(signed) } else { None }
    }
}

pub(super) fn subject_of(json: &[u8]) -> Option<Subject> {
    #[derive(Deserialize)]
    struct About {
        record: Option<Record>,
        claim: Option<Claim>,
        statement: Option<Statement>,
    }
    #[derive(Deserialize)]
    struct Record {
        id: SourceId,
        resolves: Option<SourceId>,
    }
    #[derive(Deserialize)]
    struct Claim {
        id: ClaimId,
    }
    #[derive(Deserialize)]
    struct Statement {
        claim: ClaimId,
    }
    let About { record, claim, statement } = serde_json::from_slice(json).ok()?;
    let claim = claim.map(|claim| claim.id).or(statement.map(|statement| statement.claim));
    record.map(|record| Subject::Event(record.resolves.unwrap_or(record.id))).or(claim.map(Subject::Claim))
}

fn parse(json: &[u8]) -> Result<Item> {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Wrapped<'a> {
        Record(#[serde(borrow)] &'a RawValue),
        Claim(Box<Claim>),
    }
    let (item, packed) = match serde_json::from_slice(json) {
        Ok(Wrapped::Record(record)) => {
            let evidence = rebuild(record.get()).map_err(|problem| match problem.version {
                Some(version) => {
                    let why = format!("it is a record of TRACE version {version}, which this release does not accept; upgrade proofpress");
                    Problem { version: Some(version), ..ignored(why) }
                }
                None => ignored("it is not a record that an import would write"),
            })?;
            let evidence = Evidence::from(evidence);
            (Item::Record(evidence.clone()), Packed::record(&evidence))
        }
        Ok(Wrapped::Claim(claim)) if could_be_proposed(&claim) => (Item::Claim(claim.clone()), Packed::claim(&claim)),
        Ok(Wrapped::Claim(_)) => {
            return Err(ignored("it breaks a rule for claims, or does not hash to its own id and digest"));
        }
        Err(_) => {
            let signed = serde_json::from_slice(json)
                .map_err(|_| ignored("it is not a record, a claim or a signed statement"))?;
            let packed = Packed::statement(&signed);
            (Item::Statement(signed), packed)
        }
    };
    if packed.json == json {
        Ok(item)
    } else {
        Err(ignored("it has a key that does not belong, or is not canonical JSON"))
    }
}
