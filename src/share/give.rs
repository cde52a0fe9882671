//! Works out what the ref lacks, and what must leave it, and pushes that as one commit.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::item::{Packed, path_of, subject_of};
use super::parcel::{Choice, Packer};
use super::remote::TeamRef;
use super::take::{Level, Progress};
use crate::base::canonical::{ClaimId, compact};
use crate::base::git::{Files, ROOT, Tip, TreeEdit, blob_id};
use crate::base::problem::{Code, Problem, Result};
use crate::base::project::Project;
use crate::ledger::{Bookmark, Changes, Ledger, Memo, Milestone, Origin, Store};
use crate::record::{ClaimEntry, SignedStatement, Subject};
use crate::team::Chain;

/// A commit had all that the ledger could share, except of the claims that are `waiting`.
#[derive(Serialize, Deserialize)]
struct Sent {
    tip: Option<Tip>,
    waiting: Vec<ClaimId>,
}

/// One commit's worth of changes to the ref.
#[derive(Default)]
pub(super) struct Shipment {
    pub(super) added: BTreeMap<String, Packed>,
    pub(super) withheld: Vec<Problem>,
    /// The claims that wait for their quotes to be committed.
    pub(super) uncommitted: Vec<Problem>,
    removed: Vec<String>,
    /// Whether erased text is in the ref's history, as it may be even when it is no longer in its tree.
    needs_scrub: bool,
    /// The state of the ledger that was read, and the claims that the next sync must look at again.
    mark: Option<(Bookmark, Milestone, Vec<ClaimId>)>,
}

fn holds(files: &Files, item: &Packed) -> bool {
    // The name alone would not do: anyone who can push could put something else under the name of a rejection.
    files.get(&item.path).is_some_and(|object| *object == blob_id(&item.json, object))
}

impl Shipment {
    /// All that the ledger has for the ref at `tip`.
    pub(super) fn of_claims(
        project: &Project,
        store: &Store,
        chain: &Chain,
        remote: &dyn TeamRef,
        tip: Option<&Tip>,
        choice: Choice,
    ) -> Result<Self> {
        let bookmark =
            Bookmark::new(Memo::Sent, &(project.settings()?.not_secrets, chain.head(), chain.is_undecided()));
        store.snapshot(|store| {
            let recent = since(&bookmark, store, remote, tip)?;
            // Listing the ref takes time in proportion to its size, and there is often nothing to look for.
            let is_idle = recent.as_ref().is_some_and(|(claims, unseen)| claims.is_empty() && unseen.is_empty());
            let files = if is_idle { Files::new() } else { remote.changes(None, tip)?.added };
            let is_there = |item: &Packed| holds(&files, item);
            let (mut shipment, mut waiting) = (Self::default(), Vec::new());
            let packer = Packer::new(project, store, chain, &is_there, choice)?;
            let (mut claims, unseen) = if let Some(recent) = recent {
                recent
            } else {
                let mut erasures = packer.erasures()?;
                let unseen = if erasures.is_empty() { Files::new() } else { files.clone() };
                erasures.retain(|erasure| !is_there(&erasure.item));
                shipment.needs_scrub = erasures.iter().any(|erasure| erasure.counts);
                shipment.add(erasures.into_iter().map(|erasure| erasure.item).chain(packer.team_statements()?));
                (store.claim_ids()?.into_iter().chain(store.claims_taken_back()?).collect(), unseen)
            };
            for (path, subject) in subjects(remote, &unseen)? {
                match subject {
                    _ if packer.is_erased(subject)? => shipment.removed.push(path.clone()),
                    // A claim that stayed at home may have turned up there.
                    Subject::Claim(claim) => claims.extend([claim]),
                    Subject::Event(_) => {}
                }
            }
            let unscrubbed = store.recall(Memo::Unscrubbed)?.and_then(|json| serde_json::from_str(&json).ok());
            shipment.needs_scrub |= !shipment.removed.is_empty()
                || tip.zip(unscrubbed).is_some_and(|(tip, commit)| remote.has_in_history(tip, &commit));
            let claims = Vec::from_iter(claims);
            for (parcel, claim) in packer.parcels(&claims)?.into_iter().zip(claims) {
                waiting.extend((!parcel.is_settled).then_some(claim));
                match parcel.kept_back {
                    Some(why) if why.code == Code::ClaimWithheld => shipment.withheld.push(why),
                    Some(why) if why.code == Code::QuoteNotCommitted => shipment.uncommitted.push(why),
                    _ => {}
                }
                shipment.add(parcel.items);
            }
            shipment.make_way(&files);
            Ok(Self { mark: Some((bookmark, Milestone::of(store)?, waiting)), ..shipment })
        })
    }

    /// A change of the team, with any statement before it that the ref has lost.
    pub(super) fn of_change(
        project: &Project,
        level: &Level,
        remote: &dyn TeamRef,
        change: &SignedStatement,
    ) -> Result<Self> {
        let files = remote.changes(None, level.progress.tip.as_ref())?.added;
        let (is_there, mut shipment) = (|item: &Packed| holds(&files, item), Self::default());
        let packer = Packer::new(project, &level.store, &level.chain, &is_there, Choice::Admitted)?;
        shipment.add(level.store.snapshot(|_| packer.team_statements())?);
        shipment.add([Packed { is_held: false, ..Packed::statement(change) }]);
        shipment.make_way(&files);
        Ok(shipment)
    }

    fn add(&mut self, items: impl IntoIterator<Item = Packed>) {
        self.added.extend(items.into_iter().map(|item| (item.path.clone(), item)));
    }

    /// Removes whatever lies where an added item needs a folder.
    fn make_way(&mut self, files: &Files) {
        let folders: BTreeSet<_> = self.added.keys().flat_map(|path| [ROOT, &path[..2]]).collect();
        self.removed.extend(folders.into_iter().filter(|folder| files.contains_key(*folder)).map(String::from));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && !self.needs_scrub
    }

    /// Pushes it, and notes how far the ledger and the ref have then got.
    pub(super) fn deliver(
        mut self,
        ledger: &Ledger,
        remote: &mut dyn TeamRef,
        level: &mut Level,
        may_force: bool,
    ) -> Result<()> {
        let Some(unscrubbed) = level.progress.tip.clone().filter(|_| self.needs_scrub && !may_force) else {
            return self.push(ledger, remote, level);
        };
        ledger.write(|writer| writer.store().remember(Memo::Unscrubbed, &compact(&unscrubbed)))?;
        self.needs_scrub = false;
        self.push(ledger, remote, level)?;
        let message = "all else was sent, but the remote refuses a forced push, so erased text stays in \
            the history of the team's ref; allow forced pushes to refs/proofpress/*, or delete that ref, and sync again";
        Err(Problem::new(Code::ScrubRefused, message))
    }

    fn push(self, ledger: &Ledger, remote: &mut dyn TeamRef, level: &mut Level) -> Result<()> {
        let (progress, is_empty) = (&mut level.progress, self.is_empty());
        if !is_empty {
            let keeps_history = !self.needs_scrub && progress.tip.as_ref().is_none_or(|tip| tip.tree.is_some());
            let edit = TreeEdit {
                message: if keeps_history { "Add items" } else { "Start afresh without what had to go" },
                added: self.added.values().map(|item| (item.path.as_str(), item.json.as_slice())).collect(),
                removed: self.removed.iter().map(String::as_str).collect(),
                keeps_history,
            };
            let tip = remote.push(progress.tip.as_ref(), &edit)?;
            let removed: HashSet<_> = self.removed.iter().collect();
            progress.again.retain(|path, _| !removed.contains(path) && !self.added.contains_key(path));
            let untaken = self.added.values().filter(|item| !item.is_held);
            progress.again.extend(untaken.map(|item| (item.path.clone(), blob_id(&item.json, &tip.object))));
            progress.tip = Some(tip);
        }
        if is_empty {
            self.note_if_empty(ledger, &level.store, progress.tip.clone());
        } else if let Some((bookmark, milestone, waiting)) = self.mark {
            ledger.jot(|store| {
                let mut shared = self.added.values().filter(|item| item.is_held).filter_map(|item| item.id);
                shared.try_for_each(|id| store.mark_shared(id, true))?;
                Progress::bookmark().place(store, &milestone, &progress)?;
                bookmark.place(store, &milestone, Sent { tip: progress.tip.clone(), waiting })
            });
        }
        Ok(())
    }

    /// Notes that `tip` lacks nothing, so that the next look can skip all that has been looked at.
    pub(super) fn note_if_empty(self, ledger: &Ledger, store: &Store, tip: Option<Tip>) {
        if let (true, Some((bookmark, milestone, waiting))) = (self.is_empty(), self.mark) {
            bookmark.leave(ledger, store, &milestone, Sent { tip, waiting });
        }
    }
}

/// The claims that may have something to send since the bookmark, and the files that the ref has gained. It is `None`
/// if everything has to be looked at.
fn since(
    bookmark: &Bookmark,
    store: &Store,
    remote: &dyn TeamRef,
    tip: Option<&Tip>,
) -> Result<Option<(BTreeSet<ClaimId>, Files)>> {
    let Some((earlier, sent)) = bookmark.recall::<Sent>(store)? else { return Ok(None) };
    let Some(Changes { claims: touched, overtaken, .. }) = Changes::since(store, &earlier)? else { return Ok(None) };
    // A record that has never left is cited by no claim that has been sent in full.
    for event in overtaken {
        for record in store.records_of_event(event)? {
            if store.origin(record.id())? != Origin::Home {
                return Ok(None);
            }
        }
    }
    let mut claims: BTreeSet<_> = sent.waiting.into_iter().collect();
    for claim in touched {
        // An admitted copy can make the take-backs of its original travel.
        claims.extend(store.claim_history(claim)?.iter().filter_map(ClaimEntry::other_version).chain([claim]));
    }
    let changes = remote.changes(sent.tip.as_ref(), tip).ok().filter(|changes| changes.removed.is_empty());
    Ok(changes.map(|changes| (claims, changes.added)))
}

/// What each of these files is about, if it is named as an item is.
fn subjects<'f>(remote: &dyn TeamRef, files: &'f Files) -> Result<Vec<(&'f String, Subject)>> {
    let (objects, mut found) = (files.values().map(String::as_str).collect::<BTreeSet<_>>(), Vec::new());
    remote.read(&Vec::from_iter(objects), &mut |_, json| {
        let about = |json| Some((files.get_key_value(&path_of(json))?.0, subject_of(json)?));
        found.extend(json.and_then(about));
    })?;
    Ok(found)
}
