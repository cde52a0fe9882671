//! Whatever goes wrong, the reviewer hears of it and keeps their note.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::Server;
use crate::secrets::token;
use crate::support::*;
use crate::sync::Shared;

/// Runs its arguments at a terminal, whose keyboard and screen are this program's own input and output.
const AT_A_TERMINAL: &str = "import pty, sys; pty.spawn(sys.argv[1:])";

#[test]
#[ignore = "needs chromium"]
fn a_passphrase_can_be_awaited_cancelled_and_mistyped_and_an_address_works_once() {
    let scratch = Scratch::with_team();
    scratch.make_key("locked", "-t ed25519 -a 1 -N glaze");
    scratch.sign("lead", "team add human:third --public-key locked.pub").exits(0);
    let [claim, other] = ["Cool slowly", "Other"].map(|title| scratch.propose(title, &[3], ""));
    let mut command = scratch.program("python3");
    command.args(["-c", AT_A_TERMINAL, env!("CARGO_BIN_EXE_proofpress"), "ui", "--ssh-key", "locked"]);
    let mut server = Server::unopened(command);
    let mut browser = server.browse();
    browser.open(&server.url);
    browser.shows("Each works once");
    browser.forget_faults();
    server.type_line("");
    server.read_address();
    browser.open(&server.url);

    browser.open_claim(&claim);
    browser.press("nLooks right");
    browser.decide("admit", "Signing as human:third");
    browser.inspect("waiting");
    server.read_until("Enter passphrase");
    scratch.sign("lead", &format!("review {other} --admit --wait 0")).exits(0);
    browser.follow("[action=cancel] button");
    browser.shows("Nothing was recorded. You cancelled it.");

    browser.decide("admit", "Signing as human:third");
    browser.open("evidence");
    browser.shows("“Cool slowly” is not recorded yet");
    server.read_until("Enter passphrase");
    server.type_line("clay");
    browser.shows("“Cool slowly” was not recorded");
    browser.open("queue");
    browser.shows("incorrect passphrase");
    browser.inspect("failed-unseen");
    browser.follow("#notices a");
    assert_eq!(browser.value("[$('#note').value, $('#notices').innerText].join()"), "Looks right,");

    browser.decide("admit", "Signing as human:third");
    server.read_until("Enter passphrase");
    server.type_line("glaze");
    browser.shows("Admitted: Cool slowly");
    assert_eq!(scratch.states(), ["admitted"; 2]);
}

#[test]
#[ignore = "needs chromium"]
fn warnings_and_unsent_acts_are_shown_and_a_restart_loses_no_note() {
    let scratch = Scratch::with_kiln();
    scratch.write(".proofpress/settings.json", r#"{"secrets": "warn"}"#);
    let [first, second, third] = ["First", "Second", "Third"].map(|title| scratch.propose(title, &[3], ""));
    let server = Server::unopened(scratch.command("ui --reviewer human:lead"));
    let mut browser = server.browse();
    browser.open_claim(&first);
    browser.fill("note", &token());
    browser.decide("admit", "Admitted: First");
    assert!(browser.text(".notice.warn").contains("The note"), "{}", browser.text("main"));

    browser.open_claim(&second);
    browser.fill("note", "A long thought");
    let port = server.host.split_once(':').unwrap().1.to_owned();
    drop(server);
    scratch.run_git("init --quiet");
    scratch.run_git("init --quiet --bare remote.git");
    scratch.run_git("remote add origin remote.git");
    scratch.make_key("lead", "-t ed25519");
    scratch.sign("lead", "team create --reviewer human:lead").exits(0);
    let mut command = scratch.command(&format!("ui --ssh-key lead --port {port}"));
    command.env_remove("PROOFPRESS_NO_SEND");
    let server = Server::unopened(command);
    browser.click("[value=admit]");
    browser.shows("has been stopped or restarted");
    assert_eq!(browser.value("$('#note').value"), "A long thought");
    browser.follow(".bar a");
    browser.shows("Open the address that proofpress ui printed last");
    browser.forget_faults();

    browser.open(&server.url);
    browser.open_claim(&first);
    browser.decide("admit", "it was not sent to the team");
    browser.follow("[action=sync] button");
    browser.shows("Synced with the team");
    browser.open("act?number=1");
    browser.shows("the team has been sent");
    browser.open("status");
    browser.shows("Nothing is waiting to be sent");
    let tip = || scratch.run_git("-C remote.git for-each-ref");
    let before = tip();
    browser.open_claim(&second);
    browser.decide("admit", "the team has been sent");
    assert_ne!(tip(), before);

    std::fs::rename(scratch.path("remote.git"), scratch.path("away.git")).unwrap();
    browser.open_claim(&third);
    browser.decide("admit", "it was not sent to the team");
    browser.inspect("not-sent");
    browser.follow("[action=sync] button");
    browser.shows("The sync failed.");
    browser.inspect("sync-failed");
    assert_eq!(scratch.states(), ["admitted"; 3]);
}

#[test]
#[ignore = "needs chromium"]
fn a_remote_that_wants_a_password_fails_at_once_and_asks_nothing_at_the_terminal() {
    let remote = TcpListener::bind("127.0.0.1:0").unwrap();
    let Shared { lead, .. } = Shared::new();
    lead.run_git(&format!("remote set-url origin http://{}/team.git", remote.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in remote.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let refusal = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"a\"\r\nContent-Length: 0\r\n\r\n";
            stream.write_all(refusal.as_bytes()).unwrap();
        }
    });
    let mut command = lead.program("python3");
    command.args(["-c", AT_A_TERMINAL, env!("CARGO_BIN_EXE_proofpress"), "ui", "--ssh-key", "lead"]);
    command.env("no_proxy", "127.0.0.1");
    let mut server = Server::unopened(command);
    let mut browser = server.browse();
    browser.follow("[action=sync] button");
    browser.shows("Git cannot ask for a password here");
    server.type_line("");
    assert!(!server.read_until("\"}").contains("Username"));
}

#[test]
#[ignore = "needs chromium"]
fn a_team_that_has_changed_is_fetched_from_the_page() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let colleague = shared.joined();
    shared.lead.make_key("third", "-t ed25519");
    shared.lead.sign_online("lead", "team add human:third --public-key third.pub").exits(0);
    let settings = ".proofpress/settings.json";
    std::fs::copy(shared.lead.path(settings), colleague.path(settings)).unwrap();
    let server = Server::unopened(colleague.command("ui --ssh-key second"));
    let mut browser = server.browse();
    for page in ["status", "queue"] {
        browser.open(page);
        assert_eq!(browser.text("h1"), "The team has changed");
        assert!(!browser.text("main").contains("team create"));
    }
    browser.forget_faults();
    browser.inspect("team-changed");
    browser.follow("[action=sync] button");
    browser.shows("Reviewing as human:second");

    let empty = Scratch::new();
    let server = Server::start(empty.command("ui"));
    assert!(server.page("status", "").contains("There is no ledger yet"));
}
