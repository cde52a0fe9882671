//! Git as it really runs: over a socket, refusing, dead, asking for a password, and in clones that lack objects.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::time::Duration;
use std::{fs, thread};

use proofpress::Ledger;
use proofpress::internal::TeamSync;

use super::Shared;
use crate::support::*;

/// Serves each connection to a new loopback port, for as long as the tests run.
fn listen(serve: impl Fn(std::net::TcpStream) + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(serve));
    port
}

#[test]
fn a_git_daemon_carries_claims_both_ways() {
    let shared = Shared::new();
    let base = format!("--base-path={}", shared.lead.path("").display());
    let port = listen(move |socket| {
        let mut daemon = std::process::Command::new("git");
        daemon.args(["daemon", "--inetd", "--export-all", "--enable=receive-pack", "--log-destination=none", &base]);
        daemon.stdin(OwnedFd::from(socket.try_clone().unwrap())).stdout(OwnedFd::from(socket)).status().unwrap();
    });
    let (sync, clone) = (format!("sync git://127.0.0.1:{port}/remote.git"), shared.fresh());
    assert_eq!(shared.lead.ask(&sync)["sent"], clone.ask(&sync)["received"]);
    assert_eq!(clone.governed(), [shared.claim]);
}

#[test]
fn a_remote_that_refuses_is_dead_or_wants_a_password_loses_nothing() {
    let shared = Shared::new();
    let asking = listen(|mut socket| {
        let _ = socket.read(&mut [0; 4096]);
        let _ = socket
            .write_all(b"HTTP/1.1 401 No\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    });
    shared.lead.run(&format!("sync http://127.0.0.1:{asking}/remote.git")).exits(1).says("could not read Username");
    shared
        .lead
        .run(&format!("sync http://me:{DROPPED}@127.0.0.1:{}/remote.git", listen(drop)))
        .exits(1)
        .says("cannot fetch");
    shared.lead.run("sync nowhere").exits(1).says("cannot fetch");
    shared.lead.script("remote.git/hooks/pre-receive", "echo Branches only >&2; exit 1");
    shared.lead.run("sync").exits(1).says("hook declined: Branches only");
    fs::remove_file(shared.remote().join("hooks/pre-receive")).unwrap();
    assert_eq!(shared.lead.ask("sync")["sent"], 5);
}

#[test]
fn an_unattended_sync_gives_up_on_a_remote_that_never_answers() {
    let shared = Shared::new();
    let silent = listen(|mut socket| drop(socket.read_to_end(&mut Vec::new())));
    let sync = TeamSync::new().repository(shared.lead.path("")).remote(format!("git://127.0.0.1:{silent}/remote.git"));
    let problem = sync.unattended(Duration::from_millis(200)).run(&Ledger::at(shared.lead.ledger())).unwrap_err();
    assert!(problem.message.contains("did not answer in time"), "{problem}");
}

#[test]
fn shallow_and_partial_clones_send_and_receive() {
    let shared = Shared::new();
    for arguments in [
        "add .proofpress",
        "commit -qm Pin",
        "commit -qm Later --allow-empty",
        "push -q origin HEAD",
        "-C remote.git config uploadpack.allowFilter true",
    ] {
        shared.lead.run_git(arguments);
    }
    shared.lead.run("sync").exits(0);
    for (number, option) in ["--depth=1", "--filter=blob:none", "--filter=tree:0"].into_iter().enumerate() {
        let clone = Scratch::new();
        clone.run_git(&format!("clone -q {option} file://{} .", shared.remote().display()));
        clone.run("sync").exits(0);
        clone.propose(&number.to_string(), &[3], "");
        assert_eq!((&clone.ask("sync")["sent"], clone.states().len()), (&1.into(), number + 2));
        assert_eq!(clone.run_git("status --porcelain"), "");
    }
}

#[test]
fn the_number_of_git_processes_does_not_follow_the_claims() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.joined();
    let processes = |claims: std::ops::Range<usize>| {
        for number in claims {
            shared.lead.propose(&format!("Here {number}"), &[3], "");
            clone.propose(&format!("There {number}"), &[3], "");
        }
        shared.lead.run("sync").exits(0);
        let log = Run::from(clone.command("sync").env("GIT_TRACE", clone.path("trace")).output().unwrap()).exits(0);
        let count = fs::read_to_string(clone.path("trace")).unwrap().matches("built-in: git").count();
        fs::remove_file(clone.path("trace")).unwrap();
        assert_eq!(log.json()["received"], log.json()["sent"]);
        count
    };
    assert_eq!(processes(0..1), processes(1..6));
}

#[test]
fn a_clone_that_only_receives_does_not_read_the_whole_ref_at_every_start() {
    let shared = Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.fresh();
    clone.write("start.json", r#"{"hook_event_name": "SessionStart"}"#);
    let start = |trace: &str| {
        let run = clone.in_shell(&format!("exec <start.json; export GIT_TRACE=$PWD/{trace}"), "hook event").exits(0);
        (fs::read_to_string(clone.path(trace)).unwrap().contains("cat-file"), run.stdout.contains("not sent"))
    };
    assert_eq!([start("first"), start("second")], [(true, false), (false, false)]);
    clone.propose("Load evenly", &[3], "");
    assert!(start("third").1 && start("fourth").1);
}
