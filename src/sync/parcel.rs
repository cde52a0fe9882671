//! What a ledger has to share: the team's own statements, and each claim with only the evidence that bears on it.

use std::collections::HashSet;

use super::item::Packed;
use crate::canonical::EvidenceId;
use crate::claims::{Case, Rulings};
use crate::ledger::{Kinship, Store};
use crate::problem::{Code, Problem, Result};
use crate::record::{Act, EntryKind, Evidence, LedgerEntry, Relation, SignedStatement, Subject};
use crate::secrets::{findings_in, masked};
use crate::team::Chain;

/// The statements that are about no claim, and what the erasures among them cover.
pub(super) struct TeamPapers {
    pub(super) chain: Vec<Packed>,
    /// The erasures that count.
    pub(super) erasures: Vec<(Subject, Packed)>,
    erased_receipts: HashSet<EvidenceId>,
}

/// One claim as it travels.
pub(super) struct Parcel {
    pub(super) case: Case,
    forms: Vec<Packed>,
    /// The records that it cites, and the open form of a cited resolution.
    cited: Vec<Packed>,
    /// The records that could take it out of context.
    bearing: Vec<(Evidence, Packed)>,
    statements: Vec<(SignedStatement, Packed)>,
}

/// What the ledger holds for a parcel. Packing it needs no ledger, so another thread can do that.
pub(super) struct Contents {
    case: Case,
    cited: Vec<Evidence>,
    bearing: Vec<Evidence>,
}

/// What may be sent of a parcel.
#[derive(Default)]
pub(super) struct Dispatch {
    pub(super) items: Vec<Packed>,
    /// Why the claim itself stays here, if it does.
    pub(super) kept_back: Option<Problem>,
    /// Whether one of the items is the masked form of a record.
    pub(super) has_masked: bool,
}

impl TeamPapers {
    pub(super) fn of(store: &Store, chain: &Chain) -> Result<Self> {
        let statements = store.team_statements()?;
        let is_the_teams =
            |signed: &&SignedStatement| chain.contains(signed.digest()) || chain.authenticate(signed).is_ok();
        let chain_items = statements.iter().filter(is_the_teams).map(Packed::statement).collect();
        let mut papers = Self { chain: chain_items, erasures: Vec::new(), erased_receipts: HashSet::new() };
        for signed in store.erasure_entries()?.iter().filter_map(LedgerEntry::signed) {
            if let Some(Act::Erase { subject, evidence, .. }) =
                chain.counting(signed).and_then(|statement| statement.act)
            {
                papers.erasures.push((subject, Packed::statement(signed)));
                papers.erased_receipts.extend(evidence);
            }
        }
        Ok(papers)
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &Packed> {
        self.chain.iter().chain(self.erasures.iter().map(|(_, packed)| packed))
    }
}

impl Contents {
    pub(super) fn of(store: &Store, case: Case) -> Result<Self> {
        case.check_evidence(store)?;
        let (mut cited, mut bearing) = (Vec::new(), Vec::new());
        for detail in case.evidence() {
            cited.extend(with_open_form(store, &detail.evidence)?);
            for later in detail.later.iter().filter(|later| later.relation != Relation::Retried) {
                let rivals = store.detail(later.evidence.clone())?.later;
                let rivals =
                    rivals.iter().filter(|rival| rival.relation == Relation::Contradicted).map(|rival| &rival.evidence);
                for record in later.forms().chain(rivals) {
                    bearing.extend(with_open_form(store, record)?);
                }
            }
        }
        Ok(Self { case, cited, bearing })
    }

    pub(super) fn pack(self) -> Parcel {
        let Self { case, cited, bearing } = self;
        let cited = cited.iter().map(Packed::record).collect();
        let bearing = bearing.iter().map(|record| (record.clone(), Packed::record(record))).collect();
        let statements = case.history.iter().filter_map(|entry| entry.action.signed());
        let statements = statements.map(|signed| (signed.clone(), Packed::statement(signed))).collect();
        let forms = case.forms.iter().map(Packed::claim).collect();
        Parcel { case, forms, cited, bearing, statements }
    }
}

impl Parcel {
    pub(super) fn items(&self) -> impl Iterator<Item = &Packed> {
        let others =
            self.bearing.iter().map(|(_, packed)| packed).chain(self.statements.iter().map(|(_, packed)| packed));
        self.forms.iter().chain(&self.cited).chain(others)
    }

    /// The items that the other side lacks, and may have.
    pub(super) fn dispatch(
        &self,
        is_there: impl Fn(&Packed) -> bool,
        papers: &TeamPapers,
        chain: &Chain,
        not_secrets: &[String],
    ) -> Dispatch {
        if self.items().all(&is_there) {
            return Dispatch::default();
        }
        let (id, is_out) = (self.case.id(), self.forms.iter().any(&is_there));
        let objection = |packed: &Packed| match findings_in(&packed.json, not_secrets).first() {
            Some(finding) => {
                let (holder, rule) = (packed.subject.unwrap_or(Subject::Claim(id)), finding.rule);
                Some(format!("{holder} holds a secret (rule {rule}); rotate it, then run `proofpress erase {holder}`"))
            }
            None => (!packed.is_within_limits())
                .then(|| "it or its evidence is over the limit of 16 MiB for one item".into()),
        };
        let (mut items, mut kept_back, mut has_masked) = (Vec::new(), None, false);
        for packed in self.forms.iter().chain(&self.cited).filter(|packed| !is_there(packed)) {
            match objection(packed) {
                Some(why) => kept_back = Some(Problem::new(Code::ClaimWithheld, format!("{id} was not sent: {why}"))),
                None => items.push(packed.clone()),
            }
        }
        if !is_out {
            kept_back = self.private_ending(papers, chain).or(kept_back);
        }
        let stays = !is_out && kept_back.is_some();
        if stays {
            items.clear();
        } else {
            for (record, packed) in self.bearing.iter().filter(|(_, packed)| !is_there(packed)) {
                let has_secret = !findings_in(&packed.json, not_secrets).is_empty();
                let packed =
                    if has_secret { Packed::record(&masked(&record.sealed, &[]).into()) } else { packed.clone() };
                // A claim must not go without something that takes it out of context.
                if !packed.is_within_limits() {
                    let why = format!(
                        "{id} was not sent in full: {} is over the limit of 16 MiB; withdraw the claim",
                        record.id()
                    );
                    (items, kept_back) = (Vec::new(), Some(Problem::new(Code::ClaimWithheld, why)));
                    break;
                }
                has_masked |= has_secret && !is_there(&packed);
                items.push(packed);
            }
        }
        // A take-back always goes, as another clone may hold the claim even though the ref does not.
        let may_go = |signed: &SignedStatement| {
            chain.authenticate(signed).is_ok()
                && (kept_back.is_none() || is_out || signed.kind() != EntryKind::Admitted)
        };
        items.extend(
            self.statements
                .iter()
                .filter(|(signed, packed)| !is_there(packed) && may_go(signed))
                .map(|(_, packed)| packed.clone()),
        );
        items.retain(|packed| !is_there(packed));
        Dispatch { items, kept_back, has_masked }
    }

    /// Something that keeps the claim out of context here, and that no other ledger would believe.
    fn private_ending(&self, papers: &TeamPapers, chain: &Chain) -> Option<Problem> {
        let mut erased = self.case.citations.iter().filter(|citation| citation.erased.is_some());
        let why = if Rulings::of(&self.case, Some(chain)).has_unsigned_take_back() {
            "it ended before the team began; repeat that review to sign it"
        } else if erased.any(|citation| !papers.erased_receipts.contains(&citation.id)) {
            "it cites evidence whose erasure no member has signed; repeat that erasure to sign it"
        } else {
            return None;
        };
        Some(Problem::new(Code::Skipped, format!("{} stays in this ledger: {why}", self.case.id())))
    }
}

/// A resolution is taken only beside the open decision that it resolves.
fn with_open_form(store: &Store, record: &Evidence) -> Result<Vec<Evidence>> {
    let firsts = record.resolves().map(|first| store.records_of(first)).transpose()?.unwrap_or_default();
    let open = firsts.into_iter().min_by_key(|first| record.kinship(first) != Kinship::Resolves);
    Ok(open.into_iter().chain([record.clone()]).collect())
}
