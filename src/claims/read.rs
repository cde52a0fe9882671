//! Claims as they stand now.

use rayon::prelude::*;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::case::{Case, Citation, Depth};
use super::checks::{Check, CheckResults};
use super::rules::Rules;
use super::state::{Assessment, ClaimState, assess};
use crate::canonical::ClaimId;
use crate::ledger::{Access, Ledger, Store};
use crate::problem::Result;
use crate::record::{Claim, ClaimEntry, Erased};

/// Checking signatures is most of the work in a team. For fewer claims than this it is not worth starting threads.
const CLAIMS_WORTH_THREADS: usize = 64;

/// A claim with all that a reviewer needs. It serializes as `claims show` prints it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClaimStatus {
    /// The claim. Of an erased one only the id is left, and its texts are empty.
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
    /// Who erased it and why, if its state is [`ClaimState::Erased`].
    pub erased: Option<Erased>,
}

/// A case with its assessment.
pub(crate) struct Judged {
    pub(crate) case: Case,
    pub(crate) assessment: Assessment,
    pub(crate) required_action: Option<String>,
}

impl Judged {
    pub(crate) fn load(store: &Store, id: ClaimId, depth: Depth, rules: &Rules) -> Result<Self> {
        let case = Case::load(store, id, depth)?;
        let assessment = assess(&case, rules);
        Self::new(store, case, assessment, rules)
    }

    /// Every claim of a scope, or of all, in the order they were proposed. Call it within a snapshot.
    pub(crate) fn load_all(store: &Store, scope: Option<&str>, depth: Depth, rules: &Rules) -> Result<Vec<Self>> {
        Self::load_each(store, &store.claim_ids(scope.map(str::trim))?, depth, rules)
    }

    pub(crate) fn load_each(store: &Store, ids: &[ClaimId], depth: Depth, rules: &Rules) -> Result<Vec<Self>> {
        let cases = ids.iter().map(|id| Case::load(store, *id, depth)).collect::<Result<Vec<_>>>()?;
        let assessments: Vec<_> = if cases.len() < CLAIMS_WORTH_THREADS {
            cases.iter().map(|case| assess(case, rules)).collect()
        } else {
            cases.par_iter().map(|case| assess(case, rules)).collect()
        };
        cases.into_iter().zip(assessments).map(|(case, assessment)| Self::new(store, case, assessment, rules)).collect()
    }

    fn new(store: &Store, case: Case, assessment: Assessment, rules: &Rules) -> Result<Self> {
        let successor =
            assessment.verdicts.superseded_by.map(|by| Case::find(store, by, Depth::State)).transpose()?.flatten();
        let required_action = assessment.required_action(successor.map(|successor| assess(&successor, rules).state));
        Ok(Self { case, assessment, required_action })
    }

    pub(crate) fn is_admitted(&self) -> bool {
        self.assessment.state == ClaimState::Admitted
    }

    /// The form of the claim that its state is about.
    pub(crate) fn claim(&self) -> &Claim {
        &self.case.forms[self.assessment.form]
    }
}

impl From<Judged> for ClaimStatus {
    fn from(Judged { case, assessment, required_action }: Judged) -> Self {
        let (Case { mut forms, history, citations, erased, .. }, Assessment { state, form, checks, .. }) =
            (case, assessment);
        Self { claim: forms.swap_remove(form), state, required_action, checks, evidence: citations, history, erased }
    }
}

impl Ledger {
    /// One claim, judged now.
    pub fn claim(&self, id: ClaimId) -> Result<ClaimStatus> {
        self.open(Access::Read)?
            .snapshot(|store| Judged::load(store, id, Depth::Whole, &Rules::of(self, store)?))
            .map(Into::into)
    }

    /// Every claim of a scope, or of all scopes, in the order they were proposed.
    pub fn claims(&self, scope: Option<&str>) -> Result<Vec<ClaimStatus>> {
        let judged = self
            .open(Access::Read)?
            .snapshot(|store| Judged::load_all(store, scope, Depth::Whole, &Rules::of(self, store)?))?;
        Ok(judged.into_iter().map(Into::into).collect())
    }
}

impl Serialize for ClaimStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let CheckResults { checks, failures } = CheckResults::of(&self.checks);
        let mut object = serializer.serialize_map(None)?;
        if let Some(erased) = &self.erased {
            object.serialize_entry("erased", erased)?;
            object.serialize_entry("state", &self.state)?;
            return object.end();
        }
        object.serialize_entry("claim", &self.claim)?;
        object.serialize_entry("state", &self.state)?;
        object.serialize_entry("required_action", &self.required_action)?;
        object.serialize_entry("checks", &checks)?;
        object.serialize_entry("failures", &failures)?;
        object.serialize_entry("evidence", &self.evidence)?;
        object.serialize_entry("history", &self.history)?;
        object.end()
    }
}
