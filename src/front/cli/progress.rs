//! A progress bar that appears only at a terminal, and only once the work has proved long.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const DELAY: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_millis(100);

/// Runs `work`, which may give the bar a length and a position. Without them it is a spinner.
pub fn with_progress<T>(activity: &'static str, work: impl FnOnce(&ProgressBar) -> T) -> T {
    let bar = &ProgressBar::hidden().with_message(activity);
    let (working, finished) = channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            if finished.recv_timeout(DELAY) != Err(RecvTimeoutError::Timeout) {
                return;
            }
            let template = match bar.length() {
                Some(2..) => "{spinner} {msg} {wide_bar} {pos}/{len} files, {elapsed}",
                _ => "{spinner} {msg} {elapsed}",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the templates are well formed"));
            // This target draws nothing unless stderr is a terminal.
            bar.set_draw_target(ProgressDrawTarget::stderr());
            while finished.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                bar.tick();
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work(bar)
    })
}
