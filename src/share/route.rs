//! Which remote a sync goes to. A ledger has one of its own, and nothing changes that by accident.

use std::path::Path;

use crate::base::canonical::compact;
use crate::base::git::{Address, Remotes, Repository};
use crate::base::problem::{Code, Hint, Problem, Result};
use crate::base::text::excerpt;
use crate::ledger::{Ledger, Memo, Store};

/// What the ledger and the repository know of remotes.
pub(super) struct Routes {
    pub(super) repository: Result<Repository>,
    remotes: Remotes,
    /// The ledger's own remote as it is called now.
    pub(super) own: Option<Address>,
    /// Whether its name now stands for another URL than the one that it was last synced at.
    pub(super) has_new_url: bool,
    /// Where a ledger of format 2 last synced, if that is not the default. It may be the team's remote, or a mirror.
    pub(super) earlier: Option<Address>,
}

impl Routes {
    /// `folder` names another repository than the project's.
    pub(super) fn of(ledger: &Ledger, store: &Store, folder: Option<&Path>) -> Result<Self> {
        let home = ledger.is_default.then(|| ledger.project.working_folder());
        let repository = Repository::open(folder.or(home)).or_else(|problem| match folder {
            None => Repository::open(None),
            Some(_) => Err(problem),
        });
        let remotes = repository.as_ref().map(Remotes::of).unwrap_or_default();
        let mut routes = Self { repository, remotes, own: None, has_new_url: false, earlier: None };
        if let Some(memo) = store.recall(Memo::Remote)? {
            let was: Address =
                serde_json::from_str(&memo).map_err(|_| store.damaged("the note of its remote is unreadable"))?;
            let own =
                routes.as_called_now(was.clone(), home.is_some() && folder.is_none_or(|folder| Some(folder) == home));
            (routes.has_new_url, routes.own) = (own.url != was.url, Some(own));
        } else if let Some(earlier) = store.recall(Memo::EarlierRemote)? {
            let earlier = routes.remotes.resolve(&earlier);
            routes.own = routes.default().ok().filter(|default| default.url == earlier.url);
            routes.earlier = routes.own.is_none().then_some(earlier);
        }
        Ok(routes)
    }

    /// A remote may have been renamed, or given a new URL. In another repository its name may mean anything.
    fn as_called_now(&self, own: Address, is_home: bool) -> Address {
        let named = own.name.as_deref().and_then(|name| self.remotes.named(name));
        let unchanged = named.clone().filter(|named| named.url == own.url);
        let renamed = || self.remotes.with_url(&own.url);
        unchanged.or_else(renamed).or(named.filter(|_| is_home)).unwrap_or_else(|| own.by_url())
    }

    /// The remote that was given, else the ledger's own, else the default.
    pub(super) fn choose(&self, given: Option<&str>) -> Result<Address> {
        match (given, &self.own) {
            (Some(given), _) => Ok(self.remotes.resolve(given)),
            (None, Some(own)) => Ok(own.clone()),
            (None, None) => self.default(),
        }
    }

    fn default(&self) -> Result<Address> {
        let repository = self.repository.as_ref().map_err(Clone::clone)?;
        self.remotes.default_in(repository).ok_or_else(|| {
            repository
                .problem("it has no remote to sync with by default")
                .hint(Hint::terminal("name one with", "sync REMOTE"))
        })
    }

    /// Why nothing is sent until a remote has been named, if that is so.
    pub(super) fn doubt(&self) -> Option<Problem> {
        let earlier = excerpt(self.earlier.as_ref()?.label());
        let message = format!(
            "nothing was sent, since this ledger last synced with `{earlier}`, which is not the default remote and may \
             be a mirror"
        );
        Some(
            Problem::new(Code::ClaimWithheld, message)
                .hint(Hint::terminal("name the team's remote once, with", "sync REMOTE")),
        )
    }
}

pub(super) fn changed(address: &Address) -> Problem {
    let name = excerpt(address.label());
    Problem::new(
        Code::RemoteChanged,
        format!("`{name}` has a new URL, where the team's ref is not, so nothing was sent"),
    )
    .hint(Hint::terminal("if the team's claims may be read there, run", format!("sync {name} --set-remote")))
}

pub(super) fn ref_missing(address: &Address) -> Problem {
    let message =
        format!("the team's ref has gone from `{}`, and take-backs may have gone with it", excerpt(address.label()));
    Problem::new(Code::TeamRefMissing, message).hint(Hint::terminal("to put it back, have each member run", "sync"))
}

/// Makes a remote the ledger's own. Unless `is_forced`, one that another command has adopted meanwhile stays.
pub(super) fn adopt(ledger: &Ledger, address: &Address, is_forced: bool) -> Result<()> {
    ledger.write(|writer| match writer.store().recall(Memo::Remote)? {
        Some(_) if !is_forced => Ok(()),
        _ => writer.store().remember(Memo::Remote, &compact(address)),
    })
}

/// Follows the ledger's own remote to its present name and URL.
pub(super) fn refresh(ledger: &Ledger, store: &Store, own: &Address) -> Result<()> {
    let (was, is) = (store.recall(Memo::Remote)?, compact(own));
    if was.as_ref() != Some(&is) {
        ledger.jot(|store| if store.recall(Memo::Remote)? == was { store.remember(Memo::Remote, &is) } else { Ok(()) });
    }
    Ok(())
}
