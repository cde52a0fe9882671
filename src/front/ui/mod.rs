//! The review page: a web server on the loopback address, for one person.

mod acts;
mod amend;
mod changes;
mod chores;
mod claim;
mod decision;
mod docket;
mod evidence;
mod fields;
mod guard;
mod messages;
mod overview;
mod paging;
mod queue;
mod routes;
mod site;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex};

use acts::Acts;
use guard::Guard;
use site::Site;

use crate::base::problem::{Code, Problem, Result};
use crate::claims::Reviewer;
use crate::ledger::Ledger;
use crate::share::membership::Team;

/// Serves the review page on 127.0.0.1. Whoever first opens its URL acts as the reviewer, and in a team with their key.
pub struct ReviewPage {
    listener: TcpListener,
    site: Arc<Site>,
}

impl ReviewPage {
    /// Listens on this port, or on a free one for 0. It fails at once if the ledger cannot be read.
    pub fn bind(ledger: &Ledger, reviewer: Reviewer, port: u16) -> Result<Self> {
        // The page can fetch a team that has changed.
        Team::of(ledger).err().filter(|problem| problem.code != Code::TeamMismatch).map_or(Ok(()), Err)?;
        let failed = |error| Problem::io("listen on", Path::new(&format!("127.0.0.1:{port}")), &error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failed)?;
        let guard = Guard::new(listener.local_addr().map_err(failed)?);
        let site = Site {
            handle: reviewer.handle_in(ledger).into(),
            ledger: ledger.quiet(),
            reviewer,
            guard,
            acts: Acts::default(),
            chore: Mutex::default(),
        };
        Ok(Self { listener, site: site.into() })
    }

    /// The address to open. It holds a secret token, and works once.
    #[must_use]
    pub fn url(&self) -> String {
        self.site.guard.url()
    }

    /// An address in place of the last one. Opening it shuts out whoever came in before.
    #[must_use]
    pub fn new_url(&self) -> String {
        self.site.guard.renew();
        self.url()
    }

    /// Whether an act has yet to be recorded, and so may be asking for a passphrase at the terminal.
    #[must_use]
    pub fn is_signing(&self) -> bool {
        self.site.acts.is_any_waiting()
    }

    /// Why the page can only be looked at, such as that the reviewer has no name or no member's key.
    #[must_use]
    pub fn why_read_only(&self) -> Option<Problem> {
        self.site.handle().err()
    }

    /// Serves until the process ends.
    pub fn serve(&self) -> Result<()> {
        let serve = || -> io::Result<()> {
            self.listener.set_nonblocking(true)?;
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
                axum::serve(
                    tokio::net::TcpListener::from_std(self.listener.try_clone()?)?,
                    routes::router(Arc::clone(&self.site)),
                )
                .await
            })
        };
        serve().map_err(|error| Problem::io("serve", Path::new("the review page"), &error))
    }
}
