//! Runs one stage of a pipeline on a second thread.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

/// Draws `items` on another thread, a little ahead of `consume`, and stops drawing once that returns.
pub(crate) fn ahead<T: Send, R>(
    mut items: impl Iterator<Item = T> + Send,
    consume: impl FnOnce(Receiver<T>) -> R,
) -> R {
    let (sender, receiver) = sync_channel(1);
    thread::scope(|scope| {
        scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
        consume(receiver)
    })
}
