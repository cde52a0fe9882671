//! The team's ref on a Git remote.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;

use super::item::{MAX_ITEM_BYTES, Offer, Packed, ignored, over_limits, path_of};
use crate::canonical::Digest;
use crate::git::{Repository, Tip, TreeEdit, TreeFile};
use crate::problem::Result;

const MAX_FILES: usize = 1_000_000;
/// How much one sync takes in. What is left over waits for the next.
const MAX_NEW_BYTES: usize = 256 << 20;
/// Files are checked on all cores, about this many bytes at a time.
const BATCH_BYTES: usize = 4 << 20;

pub(super) struct Remote {
    repository: Repository,
    /// A remote's name, a URL or an absolute path.
    pub(super) address: String,
    name: String,
    /// The local ref that holds what was last seen there.
    copy: String,
}

/// The ref at one moment.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) tip: Option<Tip>,
    files: HashMap<String, TreeFile>,
}

impl Remote {
    pub(super) fn open(folder: Option<&Path>, address: &str, team: Digest, deadline: Option<Instant>) -> Result<Self> {
        let is_name = !address.contains(['/', ':', '.']);
        let mut repository =
            Repository::open(folder).or_else(|problem| if is_name { Err(problem) } else { Repository::scratch() })?;
        repository.deadline = deadline;
        let path = Path::new(address).canonicalize().ok().filter(|_| !is_name);
        let address = path.and_then(|path| path.to_str().map(Into::into)).unwrap_or_else(|| address.to_owned());
        let digits = hex::encode(&team.0[..8]);
        Ok(Self {
            repository,
            address,
            name: format!("refs/proofpress/teams/{digits}"),
            copy: format!("refs/proofpress/fetched/{digits}"),
        })
    }

    pub(super) fn fetch(&self) -> Result<Listing> {
        self.list(self.repository.fetch_ref(&self.address, &self.name, &self.copy)?)
    }

    /// The ref as it was at the last sync, without asking the remote.
    pub(super) fn last_seen(&self) -> Result<Listing> {
        self.list(self.repository.tip_of(&self.copy)?)
    }

    fn list(&self, tip: Option<Tip>) -> Result<Listing> {
        let tree = tip.as_ref().and_then(|tip| tip.tree.as_ref());
        let files = tree.map(|tree| self.repository.list_tree(tree, MAX_FILES)).transpose()?.unwrap_or_default();
        Ok(Listing { tip, files: files.into_iter().map(|file| (file.path.clone(), file)).collect() })
    }

    /// Reads these files, each as an offer whose place is its path.
    pub(super) fn read(&self, files: &[&TreeFile]) -> Result<Vec<Offer>> {
        let (mut offers, mut batch, mut batch_bytes, mut room) = (Vec::new(), Vec::new(), 0, MAX_NEW_BYTES);
        let mut check = |batch: Vec<(String, Option<Vec<u8>>)>| {
            let checked: Vec<_> = batch.into_par_iter().map(|(path, json)| offer(path, json)).collect();
            for (mut offer, bytes) in checked {
                // What does not verify takes no room, so junk cannot crowd out the rest.
                match room.checked_sub(bytes) {
                    _ if offer.item.is_err() => {}
                    Some(left) => room = left,
                    None => offer.item = Err(ignored("it is beyond the limit of 256 MiB for one sync; sync again")),
                }
                offers.push(offer);
            }
        };
        if !files.is_empty() {
            let mut paths = files.iter().map(|file| file.path.clone());
            self.repository.read_blobs(
                files.iter().map(|file| file.object.clone()),
                MAX_ITEM_BYTES as u64,
                |_, json| {
                    batch_bytes += json.map_or(0, <[u8]>::len);
                    batch.push((paths.next().unwrap_or_default(), json.map(Vec::from)));
                    if batch_bytes > BATCH_BYTES {
                        batch_bytes = 0;
                        check(std::mem::take(&mut batch));
                    }
                    Ok(())
                },
            )?;
            check(batch);
        }
        Ok(offers)
    }

    /// Pushes one commit, provided that the ref is still as it was listed, and returns its id.
    pub(super) fn push(&self, listing: &Listing, edit: &TreeEdit<'_>) -> Result<String> {
        let commit = self.repository.commit_edit(listing.tip.as_ref(), edit)?;
        self.repository.push_ref(&self.address, &self.name, &self.copy, &commit, listing.tip.as_ref())?;
        Ok(commit)
    }

    /// The address without the password that a URL may hold, which must not be stored.
    pub(super) fn storable_address(&self) -> String {
        let parts = self.address.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?)));
        match parts {
            Some((scheme, (_, host))) if scheme.starts_with("http") => format!("{scheme}://{host}"),
            Some((scheme, (user, host))) => format!("{scheme}://{}@{host}", user.split(':').next().unwrap_or(user)),
            None => self.address.clone(),
        }
    }
}

fn offer(path: String, json: Option<Vec<u8>>) -> (Offer, usize) {
    match json {
        Some(json) if path_of(&json) == path => (Offer::read(path, &json), json.len()),
        Some(_) => (Offer { place: path, subject: None, item: Err(ignored("it is not named after its digest")) }, 0),
        None => (Offer { place: path, subject: None, item: Err(over_limits()) }, 0),
    }
}

impl Listing {
    /// The name alone would not do: anyone who can push could put something else under the name of a rejection.
    pub(super) fn holds(&self, item: &Packed) -> bool {
        self.files.get(&item.path).is_some_and(|file| file.holds(&item.json))
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &TreeFile> {
        self.files.values()
    }
}
