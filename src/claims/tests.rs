//! Seeded properties of the rule for a claim's state in a team.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

use super::case::{Case, Citation};
use super::state::assess;
use super::{ClaimState, Policy, Proposal, Rules};
use crate::canonical::Digest;
use crate::import::Import;
use crate::ledger::Ledger;
use crate::record::{
    Act, Admission, Claim, ClaimAction, ClaimEntry, IdentityBasis, LedgerEntry, Roster, SignedStatement, Time,
};
use crate::team::Chain;
use crate::team::testing::Member;
use crate::testing::seeded;

/// Members 1 and 2 stay, 3 was removed, and 4 never belonged. Member 2 also proposed the claim's second form.
struct World {
    folder: tempfile::TempDir,
    founding: Vec<SignedStatement>,
    rules: Rules,
    forms: Vec<Claim>,
    citations: Vec<Citation>,
    by_members: Vec<SignedStatement>,
    take_backs: Vec<SignedStatement>,
    worthless: Vec<SignedStatement>,
}

static WORLD: LazyLock<World> = LazyLock::new(World::new);

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let ledger = Ledger::at(folder.path().join("ledger.db"));
        assert_eq!(Import::new().run(&ledger, ["fixtures/kiln.trace.json"]).unwrap().failure(), None);
        let cited = ledger.evidence("trace:kiln-0412#evt_004").unwrap().evidence;
        let first = ledger.propose(Proposal::new("Cool slowly", "It holds.", "kiln", [cited.id()])).unwrap().claim;
        let (claim, forms) = (first.id, vec![first.clone(), Claim { proposer: "human:2".into(), ..first }.sealed()]);

        let [one, two, removed, stranger] = [1, 2, 3, 4].map(Member::new);
        let roster = |previous, members: &[&Member]| {
            let members = members.iter().map(|member| (member.handle.clone(), vec![member.key.clone()])).collect();
            Act::Team(Roster { previous, members, policy: json!(Policy::default()), standing: Vec::new() })
        };
        let mut founding = vec![one.sign(None, roster(None, &[&one, &two, &removed]))];
        let team = Some(founding[0].digest());
        founding.push(two.sign(team, roster(team, &[&one, &two])));
        let mut chain = Chain::found(&founding[0]).unwrap();
        chain.extend(&founding[1]).unwrap();

        let admit = |form: usize, policy_digest| {
            let evidence_digests = [(cited.id(), cited.digest())].into();
            Act::Admit(Admission {
                claim,
                claim_digest: forms[form].digest,
                evidence_digests,
                policy_digest,
                note: None,
                despite: Vec::new(),
            })
        };
        let (today, note) = (Policy::default().digest(), || Some("Why.".to_owned()));
        let superseded_by = "clm_0000000000000001".parse().unwrap();
        let take_backs = vec![
            one.sign(team, Act::Reject { claim, note: note() }),
            two.sign(team, Act::RequestChanges { claim, note: note() }),
            removed.sign(team, Act::Withdraw { claim, note: note() }),
            one.sign(team, Act::Supersede { claim, superseded_by, note: None }),
        ];
        let by_members = vec![
            one.sign(team, admit(0, today)),
            two.sign(team, admit(0, today)),
            one.sign(team, admit(1, today)),
            one.sign(team, admit(0, Digest::PENDING)),
        ];
        let worthless = vec![
            stranger.sign(team, admit(0, today)),
            Member { handle: one.handle.clone(), ..Member::new(4) }.sign(team, admit(0, today)),
            Member { handle: one.handle.clone(), ..Member::new(2) }.sign(team, admit(1, today)),
            removed.sign(team, admit(0, today)),
            two.sign(team, admit(1, today)),
            one.sign(Some(Digest::PENDING), admit(0, today)),
            SignedStatement { signature: take_backs[0].signature.clone(), ..by_members[0].clone() },
        ];
        let (citations, rules) = (ledger.claim(claim).unwrap().evidence, Rules::new(Policy::default(), Some(chain)));
        Self { folder, founding, rules, forms, citations, by_members, take_backs, worthless }
    }

    fn entry(&self, signed: &SignedStatement) -> ClaimEntry {
        let action = ClaimAction::Received {
            reviewer: signed.reviewer().into(),
            identity_basis: IdentityBasis::SshSignature,
            signed: signed.clone(),
        };
        ClaimEntry::new(self.forms[0].id, Time::now().unwrap(), action)
    }

    /// The state, the form that is shown, and who is named as having admitted it.
    fn judge(&self, forms: &[Claim], statements: &[SignedStatement]) -> (ClaimState, Digest, Vec<String>) {
        let history = statements.iter().map(|signed| self.entry(signed)).collect();
        let case = Case { forms: forms.into(), history, citations: self.citations.clone() };
        let assessment = assess(&case, &self.rules);
        (
            assessment.state,
            forms[assessment.form].digest,
            assessment.holding.into_iter().map(|admitted| admitted.reviewer).collect(),
        )
    }
}

fn some_of(lists: &[&Vec<SignedStatement>]) -> impl Strategy<Value = Vec<SignedStatement>> + use<> {
    let all: Vec<_> = lists.iter().copied().flatten().cloned().collect();
    subsequence(all, 0..5).prop_shuffle()
}

fn any_statements() -> impl Strategy<Value = Vec<SignedStatement>> {
    some_of(&[&WORLD.by_members, &WORLD.by_members, &WORLD.take_backs, &WORLD.worthless])
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_order_gives_the_same_state((one, other) in any_statements().prop_flat_map(|set| (Just(set.clone()), Just(set).prop_shuffle()))) {
        let reversed: Vec<_> = WORLD.forms.iter().rev().cloned().collect();
        prop_assert_eq!(WORLD.judge(&WORLD.forms, &one), WORLD.judge(&reversed, &other));
    }

    #[test]
    fn nothing_but_a_members_review_admits(statements in some_of(&[&WORLD.worthless]), real in select(&WORLD.by_members[..3])) {
        prop_assert_eq!(WORLD.judge(&WORLD.forms, &statements).0, ClaimState::NeedsReview);
        prop_assert_eq!(WORLD.judge(&WORLD.forms, &[statements, vec![real]].concat()).0, ClaimState::Admitted);
    }

    #[test]
    fn a_take_back_always_wins(statements in any_statements(), take_back in select(&WORLD.take_backs[..]), place: prop::sample::Index) {
        let mut statements = statements;
        statements.insert(place.index(statements.len() + 1), take_back);
        prop_assert_ne!(WORLD.judge(&WORLD.forms, &statements).0, ClaimState::Admitted);
    }
}

#[test]
fn a_stored_statement_with_a_wrong_signature_counts_for_nothing_though_every_hash_fits() {
    let world = World::new();
    let ledger = Ledger::at(world.folder.path().join("ledger.db"));
    let store = |statements: &[SignedStatement]| {
        ledger
            .write(|writer| statements.iter().try_for_each(|signed| writer.append_claim_entry(&world.entry(signed))))
            .unwrap();
        ledger.verify().unwrap();
        ledger.context(None).unwrap().governed_context.len()
    };
    let found = |signed: &SignedStatement| LedgerEntry::of_team("2026-01-31T09:30:00Z", signed.clone());
    ledger
        .write(|writer| world.founding.iter().try_for_each(|signed| writer.append_ledger_entry(&found(signed))))
        .unwrap();
    assert_eq!(store(&world.worthless), 0);
    assert_eq!(store(&world.by_members[..1]), 1);
}
