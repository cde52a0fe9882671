//! Clones act in a seeded random order while their ref is rewound, deleted and tampered with. Then all must agree, and
//! nothing private may have left. `SIMULATIONS=N` sets the number of seeds.

mod memory;
mod sessions;
mod versions;

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use memory::MemoryRef;
use rayon::prelude::*;
use serde_json::{Value, json};
use sessions::PRIVATE;
use tempfile::TempDir;

use super::SyncReport;
use super::item::Packed;
use super::membership::{Team, TeamChange};
use super::parcel::Choice;
use super::sync::{Sending, exchange};
use crate::base::canonical::ClaimId;
use crate::base::problem::{Class, Problem};
use crate::claims::{Amendment, ClaimRow, ClaimState, Erase, Proposal, Review, Reviewer, is_erased_for_all};
use crate::evidence::import::Import;
use crate::ledger::{Access, Filter, Ledger};
use crate::record::{Draft, Evidence, ReviewDecision};
use crate::team::testing::Member;
use crate::team::{Chain, stored_chain};

const CLONES: usize = 3;
const STEPS: usize = 70;

struct World {
    folder: TempDir,
    clones: Vec<Ledger>,
    /// The team's own remote, and a mirror.
    remotes: [MemoryRef; 2],
    random: Rng,
}

fn reviewer(number: u8) -> Reviewer {
    Reviewer::named(&Member::new(number).handle).ssh_key(Member::key_file(number)).unprotected_key(true)
}

fn chain(ledger: &Ledger) -> Chain {
    let pins = ledger.all_pins().unwrap();
    ledger.open(Access::Read).unwrap().snapshot(|store| stored_chain(store, &pins)).unwrap().unwrap()
}

fn admitted(ledger: &Ledger) -> BTreeSet<ClaimId> {
    let rows = ClaimRow::list(ledger, &crate::claims::ClaimFilter::default()).unwrap().into_iter();
    rows.filter(|row| row.state == ClaimState::Admitted).map(|row| row.id).collect()
}

impl World {
    fn new(seed: u64) -> Self {
        let (folder, random) = (TempDir::new().unwrap(), Rng::with_seed(seed));
        let mut world = Self { folder, clones: Vec::new(), remotes: Default::default(), random };
        let lead = world.ledger("0");
        let team = Team::create(&lead, &reviewer(1)).unwrap().id;
        Team::change(&lead, &reviewer(1), &TeamChange::Add(Member::new(2).handle, Member::new(2).key)).unwrap();
        for number in 0..CLONES {
            world.clones.push(world.ledger(&number.to_string()).with_team(team));
            world.sync(number, 0, Choice::Open);
            let public = sessions::public(&mut world.random);
            for session in [sessions::private(number), public] {
                world.import(number, &session);
            }
        }
        world
    }

    fn ledger(&self, name: &str) -> Ledger {
        Ledger::at(self.folder.path().join(name).join("ledger.db"))
    }

    fn import(&self, clone: usize, session: &Value) {
        let file = self.folder.path().join("session.json");
        fs::write(&file, session.to_string()).unwrap();
        let report = Import::new().record_resolutions(true).run(&self.clones[clone], [file]).unwrap();
        assert!(matches!(report.failure(), None | Some(Class::Conflict)), "{report:?}");
    }

    /// Whether anything moved.
    fn sync(&mut self, clone: usize, remote: usize, choice: Choice) -> bool {
        let (mut report, before) = (SyncReport::default(), self.remotes[remote].tip.clone());
        exchange(&self.clones[clone], &mut self.remotes[remote], before.clone(), Sending::Claims(choice), &mut report)
            .unwrap();
        report.received > 0 || self.remotes[remote].tip != before
    }

    fn settle(&mut self, seed: u64) {
        let mut is_quiet = |_| (0..self.clones.len()).filter(|clone| self.sync(*clone, 0, Choice::Open)).count() == 0;
        assert!((0..8).any(&mut is_quiet), "seed {seed} never settles");
    }

    /// Many acts are refused by the rules, which is part of the simulation. None may fail in any other way.
    fn step(&mut self) {
        let clone = self.random.usize(..CLONES);
        match self.random.u8(..20) {
            0..2 => self.tamper(clone),
            2 => drop(self.sync(clone, 1, Choice::Open)),
            3..7 => drop(self.sync(clone, 0, if self.random.clone().bool() { Choice::Open } else { Choice::Admitted })),
            _ => {
                let refusal = self.act(clone).err().filter(|refusal| refusal.code.class() == Class::Unavailable);
                assert!(refusal.is_none(), "{refusal:?}");
            }
        }
    }

    fn act(&mut self, clone: usize) -> Result<(), Problem> {
        let (ledger, random) = (&self.clones[clone].clone(), &mut self.random);
        let member = reviewer(random.choice([1, 1, 2]).unwrap());
        let records = crate::ledger::list_details(ledger, &Filter::default())?.map(|detail| detail.unwrap().evidence);
        let (private, public): (Vec<_>, Vec<_>) =
            records.partition(|record| record.identity().0.starts_with("private"));
        let rows = ClaimRow::list(ledger, &crate::claims::ClaimFilter::default())?;
        let [claim, other] = [(); 2].map(|()| random.choice(&rows));
        let (Some(evidence), kind) = (random.choice(&public).map(Evidence::id), random.u8(..40)) else { return Ok(()) };
        let review = |claim, decision| {
            let later = ledger
                .claim(claim)?
                .evidence
                .into_iter()
                .filter_map(|cited| cited.detail)
                .flat_map(|cited| cited.later);
            let despite =
                later.map(|later| later.evidence.id()).filter(|_| decision == ReviewDecision::Admit && kind % 2 == 0);
            let review =
                Review { note: Some("So".into()), despite: despite.collect(), ..Review::new([claim], decision) };
            review.run(ledger, &member).map(drop)
        };
        match (kind, claim.zip(other)) {
            (0..4, _) => {
                let session = sessions::public(random);
                self.import(clone, &session);
                Ok(())
            }
            (4, _) => {
                // The first member is never refused, so it is rejected before it could be sent.
                let careless = ledger.propose(Proposal::new(PRIVATE, "Holds", "kiln", [private[0].id()]))?.claim.id;
                let review = Review { note: Some(PRIVATE.into()), ..Review::new([careless], ReviewDecision::Reject) };
                review.run(ledger, &reviewer(1)).map(drop)
            }
            (5..15, _) | (_, None) => {
                let proposal = Proposal::new(random.u8(..3).to_string(), "Holds", "kiln", [evidence]);
                ledger.propose(Proposal { proposer: format!("agent:{}", random.u8(..2)), ..proposal }).map(drop)
            }
            (15..18, Some((claim, _))) if claim.scope != "bait" && claim.title != PRIVATE => {
                let amendment =
                    Amendment { title: Some("Mended".into()), note: Some("So".into()), ..Amendment::default() };
                amendment.run(ledger, &member, claim.id).map(drop)
            }
            // A member who admitted a stranger's bait would be asking for its evidence to be sent.
            (15..31, Some((claim, _))) if claim.scope != "bait" => review(claim.id, ReviewDecision::Admit),
            (15..33, Some((claim, _))) => review(claim.id, ReviewDecision::Reject),
            (33, Some((claim, _))) => crate::claims::withdraw(ledger, &member, claim.id, "No").map(drop),
            (34, Some((claim, other))) => crate::claims::supersede(ledger, &member, claim.id, other.id, None).map(drop),
            (35, Some((claim, _))) => {
                Erase::new([claim.id.to_string()], "Personal").only(true).run(ledger, &member).map(drop)
            }
            (36, _) => Erase::new([evidence.to_string()], "Personal").run(ledger, &member).map(drop),
            _ => {
                let (second, third) = (Member::new(2).handle, Member::new(3));
                let changes = [
                    TeamChange::Remove(second.clone(), None),
                    TeamChange::Revoke(second, None, None),
                    TeamChange::Add(third.handle, third.key),
                ];
                Team::change(ledger, &member, &random.choice(changes).unwrap()).map(drop)
            }
        }
    }

    /// What someone can do who can push, and has no key.
    fn tamper(&mut self, clone: usize) {
        let (remote, random) = (&mut self.remotes[0], &mut self.random);
        match random.u8(..8) {
            0 => remote.tip = None,
            1 | 2 => remote.tip = random.choice(&remote.commits).map(|(tip, _)| tip.clone()),
            3 | 4 => remote.tamper(
                &[b"junk".into()],
                random.choice(remote.files(remote.tip.as_ref()).unwrap().into_keys()).as_deref(),
            ),
            _ => {
                let mut records = sessions::records(&sessions::guess(clone, random));
                if random.bool() {
                    records[0] = Draft { is_resolution: true, ..records[0].record().draft() }.seal();
                }
                let records: Vec<_> = records.into_iter().map(Evidence::from).collect();
                // The stranger may even have learnt the id of a private record.
                let real = sessions::records(&sessions::private(clone))[1].evidence_id;
                let bait = sessions::bait(random.choice([records[0].id(), records[1].id(), real]).unwrap());
                let items = records.iter().map(Packed::record).chain([Packed::claim(&bait)]);
                remote.tamper(&items.map(|item| item.json).collect::<Vec<_>>(), None);
            }
        }
    }

    /// What the members do when `status` asks: all pin one branch, and a member repeats each erasure that stands alone.
    fn put_in_order(&mut self, seed: u64) {
        // Clones on different branches can undo each other's work for ever, so two rounds must do.
        for clone in (0..CLONES).chain(0..CLONES) {
            self.sync(clone, 0, Choice::Open);
        }
        let head = chain(&self.clones[0]).head();
        for ledger in &self.clones {
            let mut settings = ledger.project.settings().unwrap();
            settings.team_head = Some(head);
            ledger.project.save(&settings).unwrap();
        }
        self.settle(seed);
        for ledger in &self.clones {
            let (store, chain) = (ledger.open(Access::Read).unwrap(), chain(ledger));
            let events = store
                .erasures()
                .unwrap()
                .subjects
                .clone()
                .into_iter()
                .filter(|subject| matches!(subject, crate::record::Subject::Event(_)));
            for event in
                events.filter(|event| !store.snapshot(|store| is_erased_for_all(store, &chain, *event)).unwrap())
            {
                Erase::new([event.to_string()], "Personal").run(ledger, &reviewer(1)).unwrap();
            }
        }
        self.clones.push(self.ledger("newcomer").with_team(chain(&self.clones[0]).id()).with_team(head));
        self.settle(seed);
    }
}

fn seeds() -> usize {
    std::env::var("SIMULATIONS").map_or(6, |count| count.parse().unwrap())
}

/// Returns how many claims end up admitted.
fn simulate(seed: u64) -> usize {
    let mut world = World::new(seed);
    (0..STEPS).for_each(|_| world.step());
    world.put_in_order(seed);
    let expected = admitted(&world.clones[CLONES]);
    for (number, ledger) in world.clones.iter().enumerate() {
        if let Some(&claim) = admitted(ledger).symmetric_difference(&expected).next() {
            let views = [ledger, &world.clones[CLONES]].map(|ledger| json!(ledger.claim(claim)));
            panic!("seed {seed}: clone {number} and a newcomer disagree: {}", json!(views));
        }
        ledger.verify().unwrap();
    }
    for item in world.remotes.iter().flat_map(|remote| remote.blobs.values()).map(|item| String::from_utf8_lossy(item))
    {
        assert!(!item.contains(PRIVATE), "seed {seed}: {item}");
    }
    expected.len()
}

#[test]
fn clones_agree_and_nothing_private_leaves() {
    let seeds = seeds();
    let admitted: usize = (0..seeds).into_par_iter().map(|seed| simulate(seed as u64)).sum();
    assert!(admitted >= seeds, "only {admitted} claims were admitted, so little was compared");
}
