//! Says whether all is well, and what to run where it is not.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::canonical::Digest;
use crate::claims::{ClaimState, Judged, Rules, is_erased_for_all};
use crate::import::{FileStatus, SessionStore};
use crate::ledger::{Access, Ledger, Store};
use crate::problem::{Code, MAX_PROBLEMS, Problem, Result};
use crate::record::Relation;
use crate::sync::{LastReceive, has_unsent};
use crate::team::Chain;

/// The state of a project. Finding it writes nothing and uses no network.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether nothing needs attention.
    pub ok: bool,
    /// The ledger's file, which need not exist yet.
    pub ledger: String,
    /// The project that the settings name.
    pub project: Option<String>,
    /// The id of the ledger's team.
    pub team: Option<Digest>,
    /// How many claims are in each state. It is empty if they could not be judged.
    pub claims: BTreeMap<ClaimState, usize>,
    /// What needs a person, each saying what to run.
    pub attention: Vec<Problem>,
}

impl Status {
    /// Whatever goes wrong on the way is one of the findings.
    #[must_use]
    pub fn of(ledger: &Ledger) -> Self {
        let (ledger, path) = (&ledger.quiet().untouched_if(true), ledger.path().display().to_string());
        let mut status =
            Self { ok: false, ledger: path, project: None, team: None, claims: BTreeMap::new(), attention: Vec::new() };
        for look in [Self::look_at_sessions, Self::look_at_claims] {
            let failure = look(&mut status, ledger).err();
            status.attention.extend(failure);
        }
        // A pin that the ledger lacks has been named already, and says to sync too.
        let is_new = |failure: &Problem| status.attention.iter().all(|known| known.code != failure.code);
        status.attention.extend(LastReceive::failure(ledger).filter(is_new));
        status.attention.extend(ledger.project.orphans().iter().map(|orphan| {
            let advice =
                "if the folder was renamed, rename the ledger's folder likewise, and otherwise move it elsewhere";
            let message = format!("the ledger {} is of a project whose folder is gone; {advice}", orphan.display());
            Problem::new(Code::OrphanedLedger, message)
        }));
        status.attention.dedup();
        Self { ok: status.attention.is_empty(), ..status }
    }

    fn look_at_sessions(&mut self, ledger: &Ledger) -> Result<()> {
        let Some(store) = SessionStore::of(ledger)? else { return Ok(()) };
        self.project = Some(store.project.clone());
        let refreshed = store.import().without_writing().refresh(ledger, &store.folder)?;
        let waiting = refreshed.report.files.iter().filter(|file| file.status == FileStatus::Imported).count();
        self.count(
            Code::NotImported,
            waiting,
            ["session has", "sessions have"],
            "events that are not imported; run `proofpress evidence import`",
        );
        self.attention.extend(store.emptiness(&refreshed));
        self.attention.extend(SessionStore::problems(&refreshed).into_iter().take(MAX_PROBLEMS));
        Ok(())
    }

    fn look_at_claims(&mut self, ledger: &Ledger) -> Result<()> {
        let store = ledger.open(Access::Optional)?;
        store.snapshot(|store| {
            let rules = Rules::of(ledger, store)?;
            let all = Judged::load_all(store, &rules)?;
            self.claims = ClaimState::ALL
                .iter()
                .map(|state| (*state, all.iter().filter(|judged| judged.assessment.state == *state).count()))
                .collect();
            self.claims.insert(ClaimState::Erased, store.claim_ids(None)?.len() - all.len());
            let [waiting, unresolved] =
                [ClaimState::NeedsReview, ClaimState::Unresolved].map(|state| self.claims[&state]);
            self.count(
                Code::NeedsReview,
                waiting,
                ["claim awaits", "claims await"],
                "review; run `proofpress claims list --state needs_review`",
            );
            self.count(
                Code::Unresolved,
                unresolved,
                ["admitted claim has", "admitted claims have"],
                "left context; run `proofpress claims list --state unresolved`",
            );
            all.iter().try_for_each(|judged| judged.case.check_evidence(store))?;
            let Some(chain) = &rules.team else { return Ok(()) };
            self.attention.extend(rules.policy_difference(ledger));
            self.look_at_team(chain, &all, store)
        })?;
        let message = "this ledger holds claims or reviews that the team's remote lacks; run `proofpress sync`";
        self.attention.extend(has_unsent(ledger, &store)?.then(|| Problem::new(Code::NotSent, message)));
        Ok(())
    }

    fn look_at_team(&mut self, chain: &Chain, all: &[Judged], store: &Store) -> Result<()> {
        self.team = Some(chain.id());
        self.attention.extend(chain.lost_change());
        let taken_back = all.iter().filter(|judged| judged.assessment.rulings.has_unsigned_take_back());
        let mut unsigned: Vec<_> = taken_back.map(|judged| judged.case.id().to_string()).collect();
        for subject in &store.erasures()?.subjects {
            unsigned.extend((!is_erased_for_all(store, chain, *subject)?).then(|| subject.to_string()));
        }
        if let Some(first) = unsigned.iter().min() {
            let advice = format!(
                "unsigned, and known to this ledger alone; a member signs it by repeating its `proofpress review`, `withdraw`, `supersede` or `erase`, as for {first}"
            );
            self.count(
                Code::UnsignedTakeBack,
                unsigned.len(),
                ["take-back or erasure is", "take-backs or erasures are"],
                &advice,
            );
        }
        let is_contradicted = |judged: &&Judged| {
            [ClaimState::Unresolved, ClaimState::Blocked].contains(&judged.assessment.state)
                && judged
                    .case
                    .evidence()
                    .flat_map(|cited| &cited.later)
                    .any(|later| later.relation == Relation::Contradicted)
        };
        if let Some(first) = all.iter().find(is_contradicted) {
            let advice = format!(
                "evidence that clones hold in differing forms; run `proofpress claims show {}`",
                first.case.id()
            );
            self.count(
                Code::DifferingForms,
                all.iter().filter(is_contradicted).count(),
                ["claim cites", "claims cite"],
                &advice,
            );
        }
        Ok(())
    }

    fn count(&mut self, code: Code, count: usize, [one, many]: [&str; 2], rest: &str) {
        let subject = if count == 1 { one } else { many };
        self.attention.extend((count > 0).then(|| Problem::new(code, format!("{count} {subject} {rest}"))));
    }
}
