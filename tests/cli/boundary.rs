//! A seeded property: whatever happens, governed context is what a simple model of the rules allows.

use std::collections::BTreeSet;

use proofpress::data::{ClaimId, Source};
use proofpress::{Import, Ledger, Proposal, ReviewDecision};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::support::*;

/// Kiln events, with 9 for the resolution of event 8. Each of these is overtaken by the other.
const OVERTAKEN: [(usize, usize); 3] = [(2, 3), (4, 7), (8, 9)];
const SAMPLE_SIZES: [(usize, u64); 2] = [(2, 12), (3, 48)];
const REVIEWERS: [&str; 6] = ["human:a", "human:a", "human:a", "human:b", "human:proposer", "agent:x"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Policy {
    needs_two: bool,
    min_sample_size: Option<u64>,
    only_a: bool,
}

#[derive(Clone, Debug)]
enum Action {
    Import(usize),
    Propose(Vec<Index>),
    Review(Index, ReviewDecision, &'static str),
    Supersede(Index, Index, &'static str),
    SetPolicy(Policy),
}

struct Claim {
    id: ClaimId,
    cites: BTreeSet<usize>,
    admitted_under: Option<Policy>,
    is_refused: bool,
    is_superseded: bool,
}

#[derive(Default)]
struct Model {
    imported: usize,
    policy: Policy,
    claims: Vec<Claim>,
}

impl Model {
    fn checks_hold(&self, claim: &Claim) -> bool {
        let cites = |event: &usize| claim.cites.contains(event);
        let sizes: Vec<_> = SAMPLE_SIZES.iter().filter(|(event, _)| cites(event)).map(|(_, size)| *size).collect();
        !claim.is_superseded
            && claim.cites.len() - usize::from(cites(&8) && cites(&9)) > usize::from(self.policy.needs_two)
            && OVERTAKEN.iter().all(|(old, new)| !cites(old) || *new >= self.imported || cites(new))
            && self.policy.min_sample_size.is_none_or(|needed| sizes.iter().min().is_some_and(|size| *size >= needed))
    }

    fn is_governed(&self, claim: &Claim) -> bool {
        claim.admitted_under == Some(self.policy) && !claim.is_refused && self.checks_hold(claim)
    }

    fn may_review(&self, reviewer: &str) -> bool {
        reviewer == "human:a" || reviewer == "human:b" && !self.policy.only_a
    }

    /// Does the action to both the ledger and the model. The model never looks at the ledger's answer.
    fn apply(&mut self, action: Action, ledger: &Ledger, scratch: &Scratch) {
        match action {
            Action::Import(count) => {
                for mut session in [kiln()].into_iter().chain((count > 9).then(kiln_resolved)) {
                    session["events"].as_array_mut().unwrap().truncate(count);
                    let source = Source::Bytes { name: "kiln".into(), bytes: session.to_string().into() };
                    assert_eq!(Import::new().record_resolutions(true).run(ledger, [source]).unwrap().failure(), None);
                }
                self.imported = self.imported.max(count);
            }
            Action::Propose(picks) => {
                let all: Vec<_> = ledger
                    .list_evidence(&proofpress::data::Filter::default())
                    .unwrap()
                    .map(|found| found.unwrap().evidence.id())
                    .collect();
                let cites: BTreeSet<_> = picks.iter().map(|pick| pick.index(self.imported)).collect();
                let mut proposal = Proposal::new(
                    self.claims.len().to_string(),
                    "It holds.",
                    "kiln",
                    cites.iter().map(|event| all[*event]),
                );
                proposal.proposer = "human:proposer".into();
                let id = ledger.propose(proposal).unwrap().claim.id;
                self.claims.push(Claim { id, cites, admitted_under: None, is_refused: false, is_superseded: false });
            }
            Action::Review(pick, decision, reviewer) => {
                let index = pick.index(self.claims.len());
                let _ = ledger.review(self.claims[index].id, decision, reviewer, Some("Why."));
                if self.may_review(reviewer) && decision != ReviewDecision::Admit {
                    self.claims[index].is_refused = true;
                } else if self.may_review(reviewer) && self.checks_hold(&self.claims[index]) {
                    self.claims[index].admitted_under = Some(self.policy);
                }
            }
            Action::Supersede(old, new, reviewer) => {
                let [old, new] = [old, new].map(|pick| pick.index(self.claims.len()));
                let _ = proofpress::internal::supersede(
                    ledger,
                    &proofpress::internal::Reviewer::named(reviewer),
                    self.claims[old].id,
                    self.claims[new].id,
                    None,
                );
                self.claims[old].is_superseded |=
                    old != new && self.may_review(reviewer) && self.is_governed(&self.claims[new]);
            }
            Action::SetPolicy(policy) => {
                let keys = json!({
                    "min_evidence": 1 + u8::from(policy.needs_two),
                    "min_sample_size": policy.min_sample_size,
                    "reviewers": policy.only_a.then_some(["human:a", "agent:x"]),
                });
                scratch.write("policy.json", keys.to_string());
                self.policy = policy;
            }
        }
    }
}

fn action() -> impl Strategy<Value = Action> {
    let decision = prop_oneof![8 => Just(ReviewDecision::Admit), 1 => select(vec![ReviewDecision::Reject, ReviewDecision::RequestChanges])];
    let policy = (prop::bool::weighted(0.3), select(vec![None, None, Some(12), Some(20)]), any::<bool>());
    prop_oneof![
        2 => (3..=10_usize).prop_map(Action::Import),
        3 => prop::collection::vec(any::<Index>(), 1..4).prop_map(Action::Propose),
        8 => (any::<Index>(), decision, select(&REVIEWERS[..])).prop_map(|(claim, decision, who)| Action::Review(claim, decision, who)),
        1 => (any::<Index>(), any::<Index>(), select(&REVIEWERS[..])).prop_map(|(old, new, who)| Action::Supersede(old, new, who)),
        1 => policy.prop_map(|(needs_two, min_sample_size, only_a)| Action::SetPolicy(Policy { needs_two, min_sample_size, only_a })),
    ]
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn context_holds_exactly_the_claims_with_a_standing_admission(first: Index, actions in prop::collection::vec(action(), 30)) {
        let (scratch, mut model) = (Scratch::new(), Model::default());
        let ledger = Ledger::at(scratch.path("ledger.db"));
        for action in [Action::Import(3), Action::Propose(vec![first])].into_iter().chain(actions) {
            model.apply(action, &ledger, &scratch);
            let governed: Vec<_> = ledger.context(None).unwrap().governed_context.iter().map(|governed| governed.claim.id).collect();
            let allowed: Vec<_> = model.claims.iter().filter(|claim| model.is_governed(claim)).map(|claim| claim.id).collect();
            prop_assert_eq!(governed, allowed);
        }
    }
}
