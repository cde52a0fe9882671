//! Runs one stage of a pipeline on a second thread.

use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// Draws `items` on another thread, a little ahead of `consume`, and stops drawing once that returns.
pub(crate) fn ahead<T: Send, R>(items: impl Iterator<Item = T> + Send, consume: impl FnOnce(Receiver<T>) -> R) -> R {
    ahead_by(1, items, consume)
}

/// Like [`ahead`], with up to `lead` items waiting.
pub(crate) fn ahead_by<T: Send, R>(
    lead: usize,
    mut items: impl Iterator<Item = T> + Send,
    consume: impl FnOnce(Receiver<T>) -> R,
) -> R {
    let (sender, receiver) = sync_channel(lead);
    thread::scope(|scope| {
        scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
        consume(receiver)
    })
}

/// What is behind each lock in this crate stays whole if a thread panics.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
