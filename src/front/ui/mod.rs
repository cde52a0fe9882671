//! The review page: a web server on the loopback address, for one person.

mod acts;
mod amend;
mod changes;
mod chores;
mod claim;
mod decision;
mod docket;
mod evidence;
mod guard;
mod messages;
mod outcome;
mod overview;
mod paging;
mod queue;
mod routes;

use std::fmt;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use acts::Acts;
use chores::Chore;
use guard::Guard;

use crate::base::problem::{Problem, Result};
use crate::claims::Reviewer;
use crate::ledger::Ledger;
use crate::share::membership::Team;

/// Serves the review page on 127.0.0.1. Whoever first opens its URL acts as the reviewer, and in a team with their key.
///
/// ```no_run
/// use proofpress::{Ledger, ReviewPage, Reviewer};
///
/// let page = ReviewPage::bind(&Ledger::discover(".")?, Reviewer::named("human:lead"), 0)?;
/// println!("{}", page.url());
/// page.serve()?;
/// # Ok::<(), proofpress::Problem>(())
/// ```
pub struct ReviewPage {
    listener: TcpListener,
    site: Arc<Site>,
}

/// What every request works with.
struct Site {
    ledger: Ledger,
    reviewer: Reviewer,
    /// The reviewer's handle, or why they can only look.
    handle: Result<String>,
    guard: Guard,
    acts: Acts,
    chore: Mutex<Option<Chore>>,
}

impl ReviewPage {
    /// Listens on this port, or on a free one for 0. It fails at once if the ledger cannot be read.
    pub fn bind(ledger: &Ledger, reviewer: Reviewer, port: u16) -> Result<Self> {
        Team::of(ledger)?;
        let failed = |error| Problem::io("listen on", Path::new(&format!("127.0.0.1:{port}")), &error);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(failed)?;
        let guard = Guard::new(listener.local_addr().map_err(failed)?);
        let site = Site {
            handle: reviewer.handle_in(ledger),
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
    pub fn why_read_only(&self) -> Option<&Problem> {
        self.site.handle.as_ref().err()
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

/// What is behind each of the page's locks stays whole if a thread panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for ReviewPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReviewPage").field("listener", &self.listener).finish_non_exhaustive()
    }
}
