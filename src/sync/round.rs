//! One look at the ref: taking what is new on it, and working out what it lacks.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;

use super::SyncReport;
use super::holdings::{Holdings, bookmark};
use super::item::{Offer, Packed};
use super::lineage::follow;
use super::receive::{receive, statements_among};
use super::remote::{Listing, Remote};
use crate::canonical::Digest;
use crate::claims::check_pins;
use crate::git::TreeEdit;
use crate::ledger::{Access, Ledger, Memo, Store};
use crate::problem::{Code, Result};
use crate::project::Settings;
use crate::record::{SignedStatement, Subject};

pub(super) struct Round<'a> {
    ledger: &'a Ledger,
    remote: &'a Remote,
    listing: &'a Listing,
    settings: &'a Settings,
    dry_run: bool,
    report: &'a mut SyncReport,
    /// What each file on the ref is about, by its path.
    subjects: HashMap<String, Subject>,
}

impl<'a> Round<'a> {
    pub(super) fn new(
        ledger: &'a Ledger,
        remote: &'a Remote,
        listing: &'a Listing,
        settings: &'a Settings,
        dry_run: bool,
        report: &'a mut SyncReport,
    ) -> Self {
        Self { ledger, remote, listing, settings, dry_run, report, subjects: HashMap::new() }
    }

    /// Returns what the ledger holds afterwards. It takes the write lock only if the ref has something that is not held.
    /// `earlier` may save reading the holdings again.
    pub(super) fn receive(&mut self, pins: &[Digest], earlier: Option<Holdings>) -> Result<Holdings> {
        let store = Some(self.ledger.open(Access::Optional)?).filter(|store| store.file().is_some());
        let current = |store: &Store| Holdings::against(self.listing, store, earlier);
        let before = store.as_ref().map(|store| store.snapshot(current)).transpose()?.flatten();
        let offers = match &before {
            Some(holdings) if !holdings.is_whole() => Vec::new(),
            _ => self.read_unknown(before.as_ref())?,
        };

        let address = self.remote.storable_address();
        let store = match (store, before) {
            (Some(store), Some(holdings))
                if offers.is_empty() && store.recall(Memo::Remote)?.as_ref() == Some(&address) =>
            {
                check_pins(Some(&holdings.chain), pins)?;
                return if self.dry_run { Ok(holdings) } else { store.finish_erasing().map(|()| holdings) };
            }
            (Some(store), _) => store,
            (None, _) => {
                // A team that is not there is no reason to make a ledger.
                follow(None, &statements_among(&offers), pins)?;
                self.ledger.open(Access::Create)?
            }
        };
        let mut writer = self.ledger.lock(store)?;
        let intake = receive(&mut writer, &offers, pins)?;
        self.report.received += intake.received;
        self.report.conflicts.extend(intake.conflicts);
        self.report.ignored = intake.ignored;
        let holdings = Holdings::all(writer.store(), writer.milestone())?
            .ok_or_else(|| writer.store().damaged("its team is lost"))?;
        if !self.dry_run {
            if writer.store().recall(Memo::Remote)?.as_ref() != Some(&address) {
                writer.store().remember(Memo::Remote, &address)?;
            }
            writer.commit()?.finish_erasing()?;
        }
        Ok(holdings)
    }

    /// The files of the ref that are not among the holdings. It also notes what each file is about.
    fn read_unknown(&mut self, holdings: Option<&Holdings>) -> Result<Vec<Offer>> {
        let items: Vec<_> = holdings.into_iter().flat_map(Holdings::items).collect();
        let held: HashMap<_, _> = items
            .par_iter()
            .filter(|item| self.listing.holds(item))
            .map(|item| (item.path.clone(), item.subject))
            .collect();
        let mut unknown: Vec<_> = self.listing.files().filter(|file| !held.contains_key(&file.path)).collect();
        unknown.sort_unstable_by_key(|file| &file.path);
        let offers = self.remote.read(&unknown)?;
        let about = held.into_iter().chain(offers.iter().map(|offer| (offer.place.clone(), offer.subject)));
        self.subjects = about.filter_map(|(path, subject)| Some((path, subject?))).collect();
        Ok(offers)
    }

    pub(super) fn send_claims(&mut self, holdings: &Holdings) -> Result<()> {
        let Holdings { chain, papers, parcels, milestone, .. } = holdings;
        let is_there = |item: &Packed| self.listing.holds(item);
        let dispatches: Vec<_> = parcels
            .par_iter()
            .map(|parcel| parcel.dispatch(is_there, papers, chain, &self.settings.not_secrets))
            .collect();
        let kept_back = dispatches.iter().filter_map(|dispatch| dispatch.kept_back.clone());
        self.report.withheld = kept_back.filter(|problem| problem.code == Code::ClaimWithheld).collect();

        let erased: HashSet<_> = papers.erasures.iter().map(|(subject, _)| subject).collect();
        let removed: Vec<_> = self
            .subjects
            .iter()
            .filter(|(_, subject)| erased.contains(subject))
            .map(|(path, _)| path.as_str())
            .collect();
        // Erased text may be in the ref's history even when it is no longer in its tree.
        let keeps_history = removed.is_empty() && papers.erasures.iter().all(|(_, erasure)| is_there(erasure));
        let added =
            papers.items().filter(|item| !is_there(item)).chain(dispatches.iter().flat_map(|dispatch| &dispatch.items));
        let tip;
        (self.report.sent, tip) = self.push(added, removed, keeps_history)?;

        // A record that went masked is one that this ledger has yet to take.
        let is_level = self.report.withheld.is_empty()
            && self.report.ignored.is_empty()
            && dispatches.iter().all(|dispatch| !dispatch.has_masked);
        if let Some(tip) = tip.filter(|_| is_level && !self.dry_run)
            && let Ok(store) = self.ledger.open(Access::Read)
        {
            bookmark(self.settings).leave(self.ledger, &store, milestone, tip);
        }
        Ok(())
    }

    pub(super) fn send_change(&mut self, holdings: &Holdings, change: &SignedStatement) -> Result<()> {
        let change = Packed::statement(change);
        self.push(
            holdings.papers.chain.iter().chain([&change]).filter(|item| !self.listing.holds(item)),
            Vec::new(),
            true,
        )
        .map(drop)
    }

    /// Returns how many items were added, and the commit that the ref is then at.
    fn push<'i>(
        &self,
        added: impl Iterator<Item = &'i Packed>,
        removed: Vec<&'i str>,
        keeps_history: bool,
    ) -> Result<(u64, Option<String>)> {
        let added: BTreeMap<_, _> = added.map(|item| (item.path.clone(), item.json.as_slice())).collect();
        let count = added.len() as u64;
        let is_idle = added.is_empty() && removed.is_empty();
        if is_idle || self.dry_run {
            return Ok((count, self.listing.tip.as_ref().map(|tip| tip.object.clone())));
        }
        let message = if keeps_history { "Add items" } else { "Start afresh without what was erased" };
        let edit = TreeEdit { message, added: Vec::from_iter(added), removed, keeps_history };
        Ok((count, Some(self.remote.push(self.listing, &edit)?)))
    }
}
