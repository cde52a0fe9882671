//! One claim as it stands now, with the reasons.

use rayon::prelude::*;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::case::{Case, Citation};
use super::checks::{Check, CheckResults};
use super::copies::{TakeBack, bearing_on};
use super::rules::Rules;
use super::standing::successor;
use super::state::{Assessment, ClaimState, assess};
use crate::canonical::ClaimId;
use crate::ledger::{Access, Ledger, Store};
use crate::problem::Result;
use crate::record::{Claim, ClaimEntry};

/// Checking signatures is most of the work in a team. For fewer claims than this it is not worth starting threads.
const CLAIMS_WORTH_THREADS: usize = 64;

/// A claim with all that a reviewer needs. It serializes as `claims show` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClaimStatus {
    /// The claim.
    pub claim: Claim,
    /// Its state under today's policy.
    pub state: ClaimState,
    /// What has to happen next, or `None` if it is admitted.
    pub required_action: Option<String>,
    /// Each check, run now.
    pub checks: Vec<Check>,
    /// What it cites.
    pub evidence: Vec<Citation>,
    /// Its entries, oldest first.
    pub history: Vec<ClaimEntry>,
    /// The take-backs of its originals that keep an amended copy out of context. Admitting it again overrides them.
    pub to_override: Vec<TakeBack>,
}

/// A case with its assessment.
pub(crate) struct Judged {
    pub(crate) case: Case,
    pub(crate) assessment: Assessment,
    pub(crate) required_action: Option<String>,
}

impl Judged {
    pub(crate) fn load(store: &Store, id: ClaimId, rules: &Rules) -> Result<Self> {
        Self::of(store, Case::load(store, id)?, rules)
    }

    pub(super) fn of(store: &Store, case: Case, rules: &Rules) -> Result<Self> {
        Ok(Self::each(store, vec![case], rules)?.remove(0))
    }

    /// Every claim that has not been erased, in the order they were proposed. Call it within a snapshot.
    pub(crate) fn load_all(store: &Store, rules: &Rules) -> Result<Vec<Self>> {
        let cases = store.claim_ids(None)?.into_iter().filter_map(|id| Case::find(store, id).transpose());
        Self::each(store, cases.collect::<Result<_>>()?, rules)
    }

    pub(super) fn each(store: &Store, cases: Vec<Case>, rules: &Rules) -> Result<Vec<Self>> {
        let inherited = cases.iter().map(|case| bearing_on(store, case, rules)).collect::<Result<Vec<_>>>()?;
        let assessments: Vec<_> = if cases.len() < CLAIMS_WORTH_THREADS {
            cases.iter().zip(&inherited).map(|(case, inherited)| assess(case, inherited, rules)).collect()
        } else {
            cases.par_iter().zip(&inherited).map(|(case, inherited)| assess(case, inherited, rules)).collect()
        };
        let judge = |(case, assessment): (Case, Assessment)| {
            let successor = assessment.rulings.superseded_by.map(|by| successor(store, by, rules)).transpose()?;
            Ok(Self { case, required_action: assessment.required_action(successor), assessment })
        };
        cases.into_iter().zip(assessments).map(judge).collect()
    }

    /// The form of the claim that its state is about.
    pub(crate) fn claim(&self) -> &Claim {
        &self.case.forms[self.assessment.form]
    }
}

impl ClaimStatus {
    pub(crate) fn of(store: &Store, Judged { mut case, assessment, required_action }: Judged) -> Result<Self> {
        let (history, Assessment { state, form, checks, to_override, .. }) =
            (store.claim_history(case.id())?, assessment);
        let claim = case.forms.swap_remove(form);
        Ok(Self { claim, state, required_action, checks, evidence: case.citations, history, to_override })
    }
}

impl Ledger {
    /// One claim, judged now. An erased one fails with [`Code::Erased`](crate::Code::Erased).
    pub fn claim(&self, id: ClaimId) -> Result<ClaimStatus> {
        self.open(Access::Read)?
            .snapshot(|store| ClaimStatus::of(store, Judged::load(store, id, &Rules::of(self, store)?)?))
    }
}

impl Serialize for ClaimStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let CheckResults { checks, failures } = CheckResults::of(&self.checks);
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("claim", &self.claim)?;
        object.serialize_entry("state", &self.state)?;
        object.serialize_entry("required_action", &self.required_action)?;
        object.serialize_entry("checks", &checks)?;
        object.serialize_entry("failures", &failures)?;
        object.serialize_entry("evidence", &self.evidence)?;
        object.serialize_entry("history", &self.history)?;
        if !self.to_override.is_empty() {
            object.serialize_entry("to_override", &self.to_override)?;
        }
        object.end()
    }
}
