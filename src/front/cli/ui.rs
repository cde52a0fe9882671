//! `ui`.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::output::{Console, Format, Outcome, tell};
use super::reviewer::ReviewerArgs;
use crate::front::ui::ReviewPage;
use crate::ledger::Ledger;

const KEYBOARD_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    reviewer: ReviewerArgs,
}

impl Args {
    pub fn run(self, ledger: &Ledger, console: &mut Console) -> Outcome {
        let page = ReviewPage::bind(ledger, self.reviewer.into(), self.port.unwrap_or(0))?;
        if let Some(why) = page.why_read_only() {
            tell("warning", &format!("the page is read-only: {why}"));
        }
        let (url, has_keyboard) = (page.url(), cfg!(unix) && io::stdin().is_terminal());
        announce(&url, has_keyboard, console)?;
        if let Some(Err(error)) = (!self.no_open).then(|| open::that_detached(&url)) {
            tell("warning", &format!("cannot start a browser ({error}); open the address yourself"));
        }
        if !has_keyboard {
            return Ok(page.serve()?);
        }
        let (page, (stopped, stop)) = (Arc::new(page), mpsc::channel());
        let server = Arc::clone(&page);
        thread::spawn(move || stopped.send(server.serve()));
        // A read that waited for a line would take the passphrase that is meant for `ssh-keygen`.
        loop {
            match stop.recv_timeout(KEYBOARD_PAUSE) {
                Err(RecvTimeoutError::Timeout) if !page.is_signing() && take_typed_line() => {
                    announce(&page.new_url(), true, console)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                ended => return Ok(ended.unwrap_or(Ok(()))?),
            }
        }
    }
}

fn announce(url: &str, has_keyboard: bool, console: &mut Console) -> Outcome {
    let renewal = if has_keyboard { ", and Enter prints a new one" } else { "" };
    let line = match console.format {
        Format::Json => format!("{}\n", json!({"url": url})),
        _ => format!("The review page is at {url}\nThat address works once{renewal}. Ctrl-C stops the page.\n"),
    };
    console.raw(line.as_bytes())
}

/// Reads a line if one has been typed. A job in the background leaves it alone, since reading would stop the job.
#[cfg(unix)]
fn take_typed_line() -> bool {
    let input = io::stdin();
    rustix::termios::tcgetpgrp(&input) == Ok(rustix::process::getpgrp())
        && rustix::io::ioctl_fionread(&input).is_ok_and(|bytes| bytes > 0)
        && input.read_line(&mut String::new()).is_ok()
}

#[cfg(not(unix))]
fn take_typed_line() -> bool {
    false
}
