//! Takes into the ledger what is new on the ref.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::item::{Offer, ignored, over_limits, path_of};
use super::receive::{founder, receive};
use super::remote::TeamRef;
use crate::base::git::{Files, Tip};
use crate::base::problem::{Class, Problem, Result};
use crate::ledger::{Access, Bookmark, Ledger, Memo, Pins, Store};
use crate::team::{Chain, check_pins, stored_chain};

/// How much one sync takes in. What is left over waits for the next.
const MAX_NEW_BYTES: usize = 256 << 20;
/// Files are checked on all cores, about this many bytes at a time.
const BATCH_BYTES: usize = 4 << 20;

/// The ledger has taken every file of a commit, except those to look at `again`. That is true of any remote.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub(super) tip: Option<Tip>,
    pub(super) again: Files,
}

/// The ledger once it has taken what the ref holds. In a dry run it is a copy.
pub(super) struct Level {
    pub(super) store: Store,
    pub(super) chain: Chain,
    pub(super) progress: Progress,
}

impl Progress {
    pub(super) fn bookmark() -> Bookmark {
        Bookmark::new(Memo::Received, &())
    }

    /// The files at `tip` that have not been taken.
    fn files_left(mut self, remote: &dyn TeamRef, tip: Option<&Tip>) -> Result<Files> {
        let Ok(mut changes) = remote.changes(self.tip.as_ref(), tip) else {
            return Ok(remote.changes(None, tip)?.added);
        };
        self.again.retain(|path, _| !changes.removed.contains_key(path));
        changes.added.extend(self.again);
        Ok(changes.added)
    }
}

/// It takes the write lock only if there is something to look at.
pub(super) fn take(
    ledger: &Ledger,
    remote: &dyn TeamRef,
    tip: Option<Tip>,
    pins: &Pins,
    report: &mut SyncReport,
) -> Result<Level> {
    let store = ledger.open(Access::Optional)?;
    let (held, earlier) =
        store.snapshot(|store| Ok((stored_chain(store, pins)?, Progress::bookmark().recall::<Progress>(store)?)))?;
    let mut files = earlier.map(|(_, progress)| progress).unwrap_or_default().files_left(remote, tip.as_ref())?;
    let offers = read(remote, &files)?;
    let store = match held {
        Some(chain) if offers.is_empty() => {
            check_pins(Some(&chain), pins)?;
            report.ignored.clear();
            return Ok(Level { store, chain, progress: Progress { tip, again: files } });
        }
        Some(_) => store,
        // A team that is not there is no reason to make a ledger.
        None => founder(&offers, pins).and_then(|_| ledger.open(Access::Create))?,
    };
    let mut writer = ledger.lock(store)?;
    let intake = receive(&mut writer, &offers, pins)?;
    files.retain(|path, _| intake.unsettled.contains(path.as_str()));
    let progress = Progress { tip, again: files };
    Progress::bookmark().place(writer.store(), &writer.milestone(), &progress)?;
    report.received += intake.received;
    report.conflicts.extend(intake.conflicts);
    report.ignored = intake.ignored;
    Ok(Level { store: writer.commit()?, chain: intake.chain, progress })
}

/// Reads each file as an offer whose place is its path. Content that lies at many paths is read once.
fn read(remote: &dyn TeamRef, files: &Files) -> Result<Vec<Offer>> {
    let mut paths = HashMap::<&str, Vec<&String>>::new();
    for (path, object) in files {
        paths.entry(object).or_default().push(path);
    }
    let (mut offers, mut batch, mut batch_bytes, mut room) = (Vec::new(), Vec::new(), 0, MAX_NEW_BYTES);
    let mut check = |batch: Vec<(String, Option<Vec<u8>>)>| {
        let offers_of = |(object, json): (String, Option<Vec<u8>>)| {
            let named = json.map(|json| (path_of(&json), json));
            let offer = move |path: &&String| match &named {
                Some((name, json)) if name == *path => (Offer::read(name.clone(), json), json.len()),
                Some(_) => (Offer::refused((*path).clone(), ignored("it is not named after its digest")), 0),
                None => (Offer::refused((*path).clone(), over_limits()), 0),
            };
            paths[object.as_str()].iter().map(offer)
        };
        for (mut offer, bytes) in batch.into_par_iter().flat_map_iter(offers_of).collect::<Vec<_>>() {
            // What does not verify takes no room, so junk cannot crowd out the rest.
            match room.checked_sub(bytes) {
                _ if offer.item.is_err() => {}
                Some(left) => room = left,
                None => offer.item = Err(ignored("it is beyond the limit of 256 MiB for one sync; sync again")),
            }
            offers.push(offer);
        }
    };
    let mut objects: Vec<_> = paths.keys().copied().collect();
    objects.sort_unstable();
    remote.read(&objects, &mut |object, json| {
        batch_bytes += json.map_or(0, <[u8]>::len);
        batch.push((object.to_owned(), json.map(Vec::from)));
        if batch_bytes > BATCH_BYTES {
            batch_bytes = 0;
            check(std::mem::take(&mut batch));
        }
    })?;
    check(batch);
    offers.sort_unstable_by(|one, other| one.place.cmp(&other.place));
    Ok(offers)
}

/// What a sync did, or would do.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use = "a claim that was withheld is not an `Err`: it is in the report"]
#[non_exhaustive]
pub struct SyncReport {
    /// How many items were new here.
    pub received: u64,
    /// How many items were new on the remote.
    pub sent: u64,
    /// The claims that could not be sent.
    pub withheld: Vec<Problem>,
    /// What is on the remote and does not verify, up to 1,000.
    pub ignored: Vec<Problem>,
    /// The events that were found to be held in forms that really differ.
    pub conflicts: Vec<Problem>,
    /// What is worth knowing besides, such as that a claim waits for its quote to be committed.
    pub warnings: Vec<Problem>,
    /// Whether all that the ref held has been taken.
    #[serde(skip)]
    pub(super) has_received: bool,
}

impl SyncReport {
    /// The gravest class among its problems. What was ignored is only a warning.
    #[must_use]
    pub fn failure(&self) -> Option<Class> {
        self.withheld.iter().chain(&self.conflicts).map(|problem| problem.code.class()).max()
    }
}
