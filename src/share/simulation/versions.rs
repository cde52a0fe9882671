//! Members revise, amend, take back and erase the versions of a few rules, mostly offline, while an agent works in each
//! clone. The rules for versions are checked after every step, from the entries and without the judge's help.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;
use serde_json::json;

use super::{CLONES, World, reviewer, seeds};
use crate::agents::{HostEvent, Status};
use crate::base::canonical::{ClaimId, Digest};
use crate::base::problem::{Class, Code, Problem};
use crate::claims::{Amendment, ClaimFilter, ClaimRow, ClaimState, Docket, Erase, Proposal, Records, Review};
use crate::ledger::{Filter, Ledger};
use crate::record::{Act, Claim, ClaimEntry, ReviewDecision, SignedStatement};
use crate::share::parcel::Choice;

const STEPS: usize = 50;

/// What one ledger holds of a claim.
struct Version {
    state: ClaimState,
    claim: Option<Claim>,
    acts: Vec<(Digest, Act)>,
}

struct View(BTreeMap<ClaimId, Version>);

impl Version {
    fn was_admitted(&self) -> bool {
        self.acts.iter().any(|(_, act)| matches!(act, Act::Admit(_)))
    }

    fn successors(&self) -> impl Iterator<Item = ClaimId> {
        self.acts.iter().filter_map(|(_, act)| {
            if let Act::Supersede { superseded_by, .. } = act { Some(*superseded_by) } else { None }
        })
    }
}

impl View {
    /// It also checks that the projection says what judging afresh does.
    fn of(ledger: &Ledger) -> Self {
        let version = |docket: &Docket<'_>, id| {
            let (verdict, case) = (docket.verdict(id)?, docket.case(id)?);
            let signed = case.history.iter().map(ClaimEntry::action).filter_map(|action| action.signed());
            let acts = signed
                .filter_map(|signed: &SignedStatement| Some((signed.digest(), signed.understood()?.act)))
                .collect();
            Ok((id, Version { state: verdict.state, claim: verdict.claim, acts }))
        };
        let all = Docket::open(ledger, |docket| {
            docket.store.claim_ids()?.into_iter().map(|id| version(docket, id)).collect()
        });
        let view = Self(all.unwrap());
        let projected =
            ClaimRow::list(ledger, &ClaimFilter::default()).unwrap().into_iter().map(|row| (row.id, row.state));
        assert_eq!(projected.collect::<BTreeMap<_, _>>(), view.states(), "the projection is stale");
        view
    }

    fn states(&self) -> BTreeMap<ClaimId, ClaimState> {
        self.0.iter().map(|(id, version)| (*id, version.state)).collect()
    }

    fn admitted(&self) -> BTreeSet<ClaimId> {
        self.0.iter().filter(|(_, version)| version.state == ClaimState::Admitted).map(|(id, _)| *id).collect()
    }

    /// The other claims that the links of admitted claims, or of all, connect this one with.
    fn line(&self, id: ClaimId, only_admitted: bool) -> impl Iterator<Item = (ClaimId, &Version)> {
        let linking = self.0.iter().filter(|(_, version)| version.was_admitted() || !only_admitted);
        let links: Vec<_> = linking
            .flat_map(|(id, version)| {
                version
                    .successors()
                    .chain(version.claim.iter().filter_map(|claim| claim.revises))
                    .map(|other| [*id, other])
            })
            .collect();
        let mut line = BTreeSet::from([id]);
        while let Some(link) = links.iter().find(|[one, other]| line.contains(one) != line.contains(other)) {
            line.extend(link);
        }
        line.into_iter().filter(move |other| *other != id).filter_map(|other| Some((other, self.0.get(&other)?)))
    }

    /// Rules 1, 3 and 4.
    fn check(&self, ledger: &Ledger, originals: &HashMap<ClaimId, ClaimId>) {
        for id in self.admitted() {
            let is_live = |(_, other): &(_, &Version)| other.was_admitted() && !other.state.has_ended();
            assert_eq!(
                self.line(id, true).find(is_live).map(|(other, _)| other),
                None,
                "{id} is in context beside a rival"
            );
            if self.line(id, false).any(|(_, other)| other.state == ClaimState::Admitted) {
                assert!(Status::of(ledger).attention.iter().any(|problem| problem.code == Code::UnsettledVersions));
            }

            let (mut overridden, mut version, mut was_erased) = (Vec::new(), id, false);
            while let Some(held) =
                self.0.get(&version).filter(|held| !was_erased || held.successors().count() > 0 && held.was_admitted())
            {
                for (_, act) in &held.acts {
                    overridden.extend(
                        if let Act::Admit(terms) = act { terms.overrides.clone() } else { None }.unwrap_or_default(),
                    );
                }
                let is_objection = |act: &Act| !matches!(act, Act::Admit(_) | Act::Supersede { .. });
                let unseen = held.acts.iter().find(|(digest, act)| is_objection(act) && !overridden.contains(digest));
                assert_eq!(unseen, None, "{id} undoes a take-back of {version}");
                let Some(original) = originals.get(&version) else { break };
                (version, was_erased) = (*original, held.claim.is_none());
            }
        }
    }
}

/// A session that has been given claims.
#[derive(Default)]
struct Agent(BTreeSet<ClaimId>);

impl Agent {
    fn hear(&mut self, ledger: &Ledger, view: &View) {
        let event =
            json!({"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": "Which kiln rule holds?"});
        let told = crate::agents::hook::answer(
            &HostEvent::read(event.to_string().as_bytes(), None).unwrap().unwrap(),
            Ok(ledger.clone()),
        )
        .text;
        let admitted = view.admitted();
        for left in self.0.extract_if(.., |id| !admitted.contains(id)) {
            assert!(told.contains(&left.to_string()), "the agent was not told that {left} left: {told}");
        }
        for id in view.0.keys().filter(|id| told.contains(&format!("## Claim {id}"))) {
            assert!(admitted.contains(id));
            self.0.insert(*id);
        }
    }
}

enum Done {
    Proposed,
    Admitted { claim: ClaimId, superseded: Vec<ClaimId> },
    TookBack,
    Synced,
}

impl World {
    fn act_on_versions(&mut self, clone: usize, view: &View, step: usize) -> Result<Done, Problem> {
        let (ledger, random) = (&self.clones[clone].clone(), &mut self.random);
        let (member, note) = (reviewer(random.u8(1..=2)), random.bool().then(|| "So".to_owned()));
        let live: Vec<_> = view.0.iter().filter(|(_, version)| !version.state.has_ended()).map(|(id, _)| *id).collect();
        let any = if random.u8(..4) == 0 { random.choice(view.0.keys()).copied() } else { random.choice(live) };
        let propose = |revises| {
            let filter = Filter { session: Some(format!("private-{clone}")), ..Filter::default() };
            let evidence = crate::ledger::list_details(ledger, &filter)?.next().unwrap()?.evidence.id();
            ledger.propose(Proposal {
                revises,
                ..Proposal::new("Kiln rule", format!("Rule {step} holds"), "kiln", [evidence])
            })
        };
        let review = |claim, decision, note| Review { note, ..Review::new([claim], decision) }.run(ledger, &member);
        match (random.u8(..24), any) {
            (0, _) | (_, None) => propose(None).map(|_| Done::Proposed),
            (1..4, claim) => propose(claim).map(|_| Done::Proposed),
            (4..9, Some(claim)) => review(claim, ReviewDecision::Admit, note)
                .map(|mut done| Done::Admitted { claim, superseded: done.remove(0).superseded }),
            (9..14, Some(claim)) => {
                let amendment =
                    Amendment { statement: Some(format!("Rule {step} holds")), note, ..Amendment::default() };
                amendment
                    .run(ledger, &member, claim)
                    .map(|done| Done::Admitted { claim: done.claim.id, superseded: done.superseded })
            }
            (14, Some(claim)) => {
                review(claim, ReviewDecision::RequestChanges, Some("No".into())).map(|_| Done::TookBack)
            }
            (15, Some(claim)) => crate::claims::withdraw(ledger, &member, claim, "No").map(|_| Done::TookBack),
            (16, _) => {
                let claim = random.choice(view.0.keys()).unwrap();
                Erase::new([claim.to_string()], "Personal").only(true).run(ledger, &member).map(|_| Done::TookBack)
            }
            _ => {
                self.sync(clone, 0, Choice::Open);
                Ok(Done::Synced)
            }
        }
    }
}

/// Returns how many times a clone held rivals or a copy that was held back.
fn simulate(seed: u64) -> usize {
    let (mut world, mut originals, mut unresolved) = (World::new(seed), HashMap::new(), 0);
    let mut clones: Vec<_> = world.clones.iter().map(|ledger| (View::of(ledger), Agent::default())).collect();
    for step in 0..STEPS {
        let clone = world.random.usize(..CLONES);
        let (before, agent) = &mut clones[clone];
        let done = match world.act_on_versions(clone, before, step) {
            Err(refusal) if refusal.code.class() != Class::Unavailable => continue,
            done => done.unwrap(),
        };
        let (ledger, was) = (&world.clones[clone], before.states());
        let view = View::of(ledger);
        originals.extend(view.0.iter().filter_map(|(id, version)| Some((*id, version.claim.as_ref()?.original()?))));
        let changed: Vec<_> =
            view.states().into_iter().filter(|(id, state)| was.get(id).is_some_and(|was| was != state)).collect();
        match done {
            Done::Proposed => assert_eq!(changed, [], "a proposal changed another's state"),
            Done::TookBack => assert!(
                changed.iter().all(|(_, state)| *state != ClaimState::Admitted),
                "a take-back let in {changed:?}"
            ),
            Done::Admitted { claim, .. } if was.get(&claim) == Some(&ClaimState::Admitted) => {}
            Done::Admitted { claim, superseded } => {
                assert_eq!(view.0[&claim].state, ClaimState::Admitted);
                assert!(
                    view.line(claim, false).all(|(_, other)| !other.was_admitted() || other.state.has_ended()),
                    "{claim} left a version in force"
                );
                assert!(
                    changed.iter().all(|(id, _)| *id == claim || superseded.contains(id)),
                    "{changed:?} went unlisted"
                );
            }
            Done::Synced => {}
        }
        assert!(
            changed.iter().all(|(id, state)| !was[id].has_ended() || state.has_ended()),
            "a take-back was not final"
        );
        view.check(ledger, &originals);
        agent.hear(ledger, &view);
        unresolved += usize::from(view.0.values().any(|version| version.state == ClaimState::Unresolved));
        *before = view;
    }

    // A member erases each copy that stays at home because its original was erased meanwhile, as `sync` advises.
    for _ in 0..STEPS {
        world.settle(seed);
        let held_back = |ledger: &Ledger| {
            Docket::open(ledger, |docket| {
                let is_held = |id: &ClaimId| {
                    docket.store.origin(*id) == Ok(crate::ledger::Origin::Home)
                        && docket.case(*id).is_ok_and(|case| case.was_ever_admitted())
                };
                Ok(docket.store.claim_ids()?.into_iter().find(is_held))
            })
        };
        let Some((ledger, id)) = world.clones.iter().find_map(|ledger| Some((ledger, held_back(ledger).unwrap()?)))
        else {
            break;
        };
        if let Err(refusal) = Erase::new([id.to_string()], "Personal").only(true).run(ledger, &reviewer(1)) {
            assert_eq!(refusal.code, Code::OtherVersions);
            for (rival, _) in
                View::of(ledger).states().into_iter().filter(|(_, state)| *state == ClaimState::Unresolved)
            {
                crate::claims::withdraw(ledger, &reviewer(1), rival, "No").unwrap();
            }
        }
    }
    world.put_in_order(seed);
    let newcomer = View::of(&world.clones[CLONES]);
    newcomer.check(&world.clones[CLONES], &originals);
    for ledger in &world.clones {
        let mut states = View::of(ledger).states();
        states.retain(|id, state| newcomer.0.contains_key(id) || !state.has_ended());
        assert_eq!(states, newcomer.states(), "the order of entries mattered");
    }
    unresolved
}

#[test]
fn the_rules_for_versions_hold_after_every_step() {
    let run = |seed| std::panic::catch_unwind(|| simulate(seed as u64)).map_err(|_| seed);
    let outcomes: Vec<_> = (0..seeds()).into_par_iter().map(run).collect();
    assert_eq!(outcomes.iter().filter_map(|outcome| outcome.err()).collect::<Vec<_>>(), [0; 0], "these seeds fail");
    assert!(outcomes.into_iter().flatten().sum::<usize>() >= seeds(), "few versions were ever in conflict");
}

/// Members mend one rule as its code changes on three branches. Returns how often a version stood in.
fn simulate_branches(seed: u64) -> usize {
    let (mut world, mut stood_in) = (World::new(seed), 0);
    let check_out = |ledger: &Ledger, peak: u8| {
        std::fs::write(ledger.project.folder().join("kiln.py"), format!("PEAK = 120{peak}\n")).unwrap();
    };
    let first = world.clones[0].clone();
    check_out(&first, 0);
    let evidence = first.list_evidence(&Filter::default()).unwrap().next().unwrap().unwrap().evidence.id();
    let quotes = || vec!["kiln.py:1".parse().unwrap()];
    let claim = first
        .propose(Proposal { quotes: quotes(), ..Proposal::new("Peak", "Low", "kiln", [evidence]) })
        .unwrap()
        .claim
        .id;
    Review::new([claim], ReviewDecision::Admit).run(&first, &reviewer(1)).unwrap();
    for step in 0..STEPS / 2 {
        let (clone, peak, kind) = (world.random.usize(..2), world.random.u8(..3), world.random.u8(..16));
        let ledger = &world.clones[clone].clone();
        check_out(ledger, peak);
        let live = View::of(ledger).states().into_iter().filter(|(_, state)| !state.has_ended());
        let amendment = Amendment {
            title: Some(format!("Peak {step}")),
            statement: (kind % 4 == 0).then(|| format!("Rule {step}")),
            quotes: Some(quotes()),
            everywhere: kind == 1,
            note: Some("So".into()),
            ..Amendment::default()
        };
        match (kind, world.random.choice(live.collect::<Vec<_>>())) {
            (2, Some((id, _))) => drop(crate::claims::withdraw(ledger, &reviewer(1), id, "No")),
            (..11, Some((id, _))) => drop(amendment.run(ledger, &reviewer(1), id)),
            _ => drop(world.sync(clone, 0, Choice::Open)),
        }
        for peak in 0..3 {
            check_out(ledger, peak);
            let view = View::of(ledger);
            assert!(view.admitted().len() <= 1, "two versions are in context");
            for (id, version) in view.admitted().into_iter().map(|id| (id, &view.0[&id])) {
                assert_eq!(version.claim.as_ref().unwrap().quotes[0].text, format!("PEAK = 120{peak}"));
                let is_gentle =
                    |(_, act): &(_, Act)| matches!(act, Act::Admit(_) | Act::Supersede { ends: Some(_), .. });
                let mut later = vec![id];
                while let Some(next) = later.pop() {
                    assert!(
                        view.0[&next].acts.iter().all(is_gentle),
                        "{id} stands in although {next} was ended outright"
                    );
                    later.extend(view.0[&next].successors());
                }
                stood_in += usize::from(version.successors().count() > 0);
            }
        }
    }
    stood_in
}

#[test]
fn each_branch_gets_at_most_its_own_version() {
    assert!((0..seeds() as u64).into_par_iter().map(simulate_branches).sum::<usize>() >= seeds());
}
