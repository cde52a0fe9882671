//! Seeded properties of the rule for a claim's state in a team.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

use super::policy::Rules;
use super::{Citation, ClaimState, Policy};
use crate::base::canonical::Digest;
use crate::claims::{Docket, Proposal, could_be_proposed};
use crate::evidence::import::Import;
use crate::ledger::{Ledger, Store, Writer};
use crate::record::{
    Act, Admission, Claim, ClaimAction, ClaimEntry, IdentityBasis, LedgerEntry, PathPattern, Quote, Roster,
    SignedStatement, Time,
};
use crate::team::Chain;
use crate::team::testing::Member;
use crate::testing::seeded;

/// Members 1 and 2 stay, 3 was removed, and 4 never belonged. Member 2 also proposed the claim's second form.
struct World {
    folder: tempfile::TempDir,
    founding: Vec<SignedStatement>,
    chain: Chain,
    forms: Vec<Claim>,
    citations: Vec<Citation>,
    by_members: Vec<SignedStatement>,
    take_backs: Vec<SignedStatement>,
    worthless: Vec<SignedStatement>,
    /// A copy of the claim, and a copy of that.
    copies: [Claim; 2],
    /// What can keep the second copy out of context: two take-backs of the claim, and one of the first copy.
    inherited: [SignedStatement; 3],
    /// Admissions of the copies, by which copy and which of `inherited` their signer had seen.
    overriding: Vec<(usize, Vec<usize>, SignedStatement)>,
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
        let first = Chain::found(&founding[0]).unwrap();
        let chain = first.clone().with(first.link_for(&founding[1]).unwrap());

        let admit = |form: usize, policy_digest| {
            let evidence_digests = [(cited.id(), cited.digest())].into();
            Act::Admit(Admission {
                claim,
                claim_digest: forms[form].digest,
                evidence_digests,
                policy_digest,
                note: None,
                despite: Vec::new(),
                overrides: None,
            })
        };
        let (today, note) = (Policy::default().digest(), || Some("Why.".to_owned()));
        let superseded_by = "clm_0000000000000001".parse().unwrap();
        let take_backs = vec![
            one.sign(team, Act::Reject { claim, note: note() }),
            two.sign(team, Act::RequestChanges { claim, note: note() }),
            removed.sign(team, Act::Withdraw { claim, note: note() }),
            one.sign(team, Act::Supersede { ends: None, claim, superseded_by, note: None }),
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
        let copy_of = |original: &Claim| {
            Claim { revises: Some(original.id), amended_by: Some(one.handle.clone()), ..original.clone() }.sealed()
        };
        let copies = [copy_of(&forms[0]), copy_of(&copy_of(&forms[0]))];
        let withdrawal = two.sign(team, Act::Withdraw { claim: copies[0].id, note: note() });
        let inherited = [take_backs[0].clone(), take_backs[2].clone(), withdrawal];
        let seen: [(usize, &[usize]); 8] =
            [(0, &[]), (0, &[0]), (0, &[0, 1]), (1, &[]), (1, &[0]), (1, &[1]), (1, &[2]), (1, &[0, 1, 2])];
        let overriding = seen.map(|(copy, seen)| {
            let Act::Admit(terms) = admit(0, today) else { unreachable!() };
            let overrides = Some(seen.iter().map(|index| inherited[*index].digest()).collect());
            let terms = Admission { claim: copies[copy].id, claim_digest: copies[copy].digest, overrides, ..terms };
            (copy, seen.to_vec(), one.sign(team, Act::Admit(terms)))
        });
        let overriding = overriding.into();
        let citations = ledger.claim(claim).unwrap().evidence;
        Self {
            folder,
            founding,
            chain,
            forms,
            citations,
            by_members,
            take_backs,
            worthless,
            copies,
            inherited,
            overriding,
        }
    }

    fn entry(signed: &SignedStatement) -> ClaimEntry {
        let action = ClaimAction::Received {
            reviewer: signed.reviewer().into(),
            identity_basis: IdentityBasis::SshSignature,
            signed: signed.clone(),
        };
        ClaimEntry::new(signed.claim().unwrap(), Time::now().unwrap(), action)
    }

    /// The verdict on the first of these forms, in a ledger that has received them and these statements in this order.
    fn verdict<'a>(
        &self,
        forms: &[Claim],
        statements: impl IntoIterator<Item = &'a SignedStatement>,
    ) -> super::Verdict {
        let mut writer = Writer::begin(Store::in_memory().unwrap()).unwrap();
        writer.append_evidence(&[&*self.citations[0].detail.as_ref().unwrap().evidence.sealed]).unwrap();
        let proposal = |claim: &Claim| {
            ClaimEntry::new(claim.id, claim.created_at.clone(), ClaimAction::Proposed { claim: claim.clone() })
        };
        for entry in forms.iter().map(proposal).chain(statements.into_iter().map(Self::entry)) {
            writer.append_claim_entry(&entry).unwrap();
        }
        Docket::under(writer.store(), Rules::new(Policy::default(), Some(self.chain.clone())))
            .verdict(forms[0].id)
            .unwrap()
    }

    /// The second copy's state, once the first has given way to it.
    fn judge_last_copy(&self, statements: &[&SignedStatement]) -> ClaimState {
        let [first, second] = self.copies.clone();
        let giving_way = Member::new(1).sign(
            Some(self.chain.id()),
            Act::Supersede { ends: None, claim: first.id, superseded_by: second.id, note: None },
        );
        self.verdict(&[second, first, self.forms[0].clone()], statements.iter().copied().chain([&giving_way])).state
    }

    /// The state, the form that is shown, and who is named as having admitted it.
    fn judge(&self, forms: &[Claim], statements: &[SignedStatement]) -> (ClaimState, Digest, Vec<String>) {
        let verdict = self.verdict(forms, statements);
        (verdict.state, verdict.claim.unwrap().digest, verdict.reviewers)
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
    fn in_any_order_a_copy_is_admitted_only_if_someone_saw_each_take_back_of_its_originals(
        taken_back in subsequence(vec![0, 1, 2], 0..=3),
        admissions in subsequence(WORLD.overriding.clone(), 1..=4),
        shuffle: u64,
    ) {
        let seen_in = |copy| admissions.iter().filter(move |admission| admission.0 == copy).map(|admission| &admission.1);
        let unseen: Vec<_> = taken_back.iter().filter(|act| seen_in(0).all(|seen| !seen.contains(act))).collect();
        let expected = match seen_in(1).next().map(|_| unseen.iter().all(|act| seen_in(1).any(|seen| seen.contains(act)))) {
            Some(true) => ClaimState::Admitted,
            Some(false) => ClaimState::Unresolved,
            None => ClaimState::NeedsReview,
        };
        let take_backs = taken_back.iter().map(|act| &WORLD.inherited[*act]);
        let mut statements: Vec<_> = take_backs.chain(admissions.iter().map(|admission| &admission.2)).collect();
        prop_assert_eq!(WORLD.judge_last_copy(&statements), expected);
        fastrand::Rng::with_seed(shuffle).shuffle(&mut statements);
        prop_assert_eq!(WORLD.judge_last_copy(&statements), expected);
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
            .write(|writer| statements.iter().try_for_each(|signed| writer.append_claim_entry(&World::entry(signed))))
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

#[test]
fn a_received_claim_meets_the_rules_for_quotes_paths_and_copies() {
    let claim = || WORLD.forms[0].clone();
    let quoting = |paths: &[&str]| {
        let quotes = paths.iter().map(|path| Quote { path: (*path).into(), text: "PEAK = 1220".into() }).collect();
        Claim { quotes, ..claim() }
    };
    assert!(could_be_proposed(&quoting(&["a/b", "c"]).sealed()) && could_be_proposed(&WORLD.copies[1]));
    let outside = ["../a", "/a", "a//b", "./a", "a/.GIT/config", "..\\a", "a\nb", ""].map(|path| quoting(&[path]));
    let others = [
        quoting(&["c", "a"]),
        quoting(&["a", "a"]),
        Claim { paths: vec![PathPattern("!a".into())], ..claim() },
        Claim { amended_by: Some("human:1".into()), ..claim() },
    ];
    for claim in outside.into_iter().chain(others) {
        assert!(!could_be_proposed(&claim.clone().sealed()), "{claim:?}");
    }
}
