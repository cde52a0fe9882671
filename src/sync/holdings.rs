//! What a ledger could share, less the claims that the ref is known to have in full.

use std::panic::resume_unwind;
use std::sync::mpsc;
use std::thread;

use rayon::prelude::*;

use super::item::Packed;
use super::parcel::{Contents, Parcel, TeamPapers};
use super::remote::Listing;
use crate::canonical::ClaimId;
use crate::claims::{Case, stored_chain};
use crate::ledger::{Bookmark, Memo, Milestone, Store};
use crate::problem::{Code, Problem, Result};
use crate::project::Settings;
use crate::team::Chain;

pub(super) struct Holdings {
    pub(super) chain: Chain,
    pub(super) papers: TeamPapers,
    pub(super) parcels: Vec<Parcel>,
    /// The state of the ledger that was read.
    pub(super) milestone: Milestone,
    /// If claims were left out, the commit that has them, and that has nothing for this ledger to take.
    settled_at: Option<String>,
}

/// Notes a commit with which the ledger was level: nothing was left to take or to send, and nothing to report.
pub(super) fn bookmark(settings: &Settings) -> Bookmark {
    Bookmark::new(Memo::Sync, &settings.not_secrets)
}

impl Holdings {
    /// Everything that a ledger in this state has. It is `None` if that has no team.
    pub(super) fn all(store: &Store, milestone: Milestone) -> Result<Option<Self>> {
        let Some(chain) = stored_chain(store)? else { return Ok(None) };
        Self::of(store, chain, milestone, store.claim_ids(None)?).map(Some)
    }

    /// Only the claims that have changed since the bookmark, if it tells which those are.
    pub(super) fn recent(store: &Store, settings: &Settings) -> Result<Option<Self>> {
        if let Some((earlier, commit)) = bookmark(settings).recall(store)?
            && let Some(claims) = store.claims_touched_since(&earlier)?
            && let Some(chain) = stored_chain(store)?
        {
            return Ok(Some(Self { settled_at: Some(commit), ..Self::of(store, chain, store.milestone()?, claims)? }));
        }
        Self::all(store, store.milestone()?)
    }

    /// `earlier` if it serves for this ledger and this ref as they are now, or else everything.
    pub(super) fn against(listing: &Listing, store: &Store, earlier: Option<Self>) -> Result<Option<Self>> {
        let (milestone, tip) = (store.milestone()?, listing.tip.as_ref().map(|tip| &tip.object));
        let serves = |earlier: &Self| {
            earlier.milestone == milestone && (earlier.is_whole() || earlier.settled_at.as_ref() == tip)
        };
        earlier.filter(serves).map_or_else(|| Self::all(store, milestone), |earlier| Ok(Some(earlier)))
    }

    fn of(store: &Store, chain: Chain, milestone: Milestone, claims: Vec<ClaimId>) -> Result<Self> {
        let parcels = thread::scope(|scope| {
            let (sender, read) = mpsc::channel();
            let packer = scope.spawn(|| read.into_iter().map(Contents::pack).collect());
            for id in claims {
                // A take-back can be held without its claim.
                if let Some(case) = Case::find(store, id)? {
                    // The packer stops early only by panicking, which joining it passes on.
                    let _ = sender.send(Contents::of(store, case)?);
                }
            }
            drop(sender);
            Ok::<_, Problem>(packer.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })?;
        Ok(Self { papers: TeamPapers::of(store, &chain)?, parcels, chain, milestone, settled_at: None })
    }

    pub(super) fn is_whole(&self) -> bool {
        self.settled_at.is_none()
    }

    /// Whether a sync would send or withhold anything.
    pub(super) fn has_news_for(&self, listing: &Listing, not_secrets: &[String]) -> bool {
        let is_there = |item: &Packed| listing.holds(item);
        !self.papers.items().all(is_there)
            || self.parcels.par_iter().any(|parcel| {
                let dispatch = parcel.dispatch(is_there, &self.papers, &self.chain, not_secrets);
                !dispatch.items.is_empty()
                    || dispatch.kept_back.is_some_and(|problem| problem.code == Code::ClaimWithheld)
            })
    }

    pub(super) fn items(&self) -> impl Iterator<Item = &Packed> {
        self.papers.items().chain(self.parcels.iter().flat_map(Parcel::items))
    }
}
