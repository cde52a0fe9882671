//! Calling off an act that waits for a key or for the ledger.

use std::io;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::base::problem::{Code, Problem, Result};

const PAUSE: Duration = Duration::from_millis(20);

/// Its clones share one flag, so that one thread can stop what another has begun.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub(crate) fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        let cancelled = || Problem::new(Code::SigningFailed, "you cancelled it");
        if self.0.load(Ordering::Relaxed) { Err(cancelled()) } else { Ok(()) }
    }

    /// Waits for a program to end, and ends it if the act is cancelled first.
    pub(super) fn watch(&self, child: &mut Child) -> io::Result<()> {
        while child.try_wait()?.is_none() {
            if self.check().is_err() {
                terminate(child)?;
            }
            thread::sleep(PAUSE);
        }
        Ok(())
    }
}

/// If it were killed at its prompt, `ssh-keygen` would leave the terminal without echo.
#[cfg(unix)]
fn terminate(child: &mut Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    Ok(kill_process(Pid::from_child(child), Signal::TERM)?)
}

#[cfg(not(unix))]
fn terminate(child: &mut Child) -> io::Result<()> {
    child.kill()
}
