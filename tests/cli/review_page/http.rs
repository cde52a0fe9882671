//! What the server answers, with no browser.

use super::{Server, between};
use crate::support::*;

#[test]
fn only_the_pages_own_browser_gets_an_answer() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let (server, before) = (Server::start(scratch.command("ui --reviewer human:lead")), scratch.export());
    let (own, form, folder) = (server.own_headers(), server.form(&claim) + "&act=admit", &server.folder);
    let (act, token) = (format!("POST {folder}/act"), server.url.split_once('?').unwrap().1);
    let stranger = own.replace(&server.cookie, "proofpress=0");
    for (request, headers) in [
        (&act, stranger.clone()),
        (&format!("{act}?{token}"), stranger.clone()),
        (&format!("GET /?{token}0"), stranger.clone()),
        (&format!("GET /?{token}"), stranger.clone()),
        (&format!("GET {folder}/style.css"), stranger.clone()),
        (&"GET /nowhere".into(), stranger),
        (&format!("GET /?{token}"), own.replace("Host: 127.0.0.1", "Host: localhost")),
        (&act, own.replace("http://127.0.0.1", "http://localhost")),
        (&act, own.split_once("\r\nOrigin").unwrap().0.into()),
    ] {
        let answer = server.send(request, &headers, &form);
        assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("Open the address"), "{request}: {answer}");
        assert!(!answer.contains("Cool slowly") && !answer.contains(folder));
    }
    for (page, status) in [
        (&*format!("act?{form}"), 404),
        ("claim?id=clm_ffff", 404),
        ("queue?state=x", 400),
        ("queue?start=99", 200),
        (&format!("evidence?text={}", "x".repeat(1001)), 400),
    ] {
        assert!(server.page(page, "").starts_with(&format!("HTTP/1.1 {status}")), "{page}");
    }
    assert_eq!(scratch.export(), before);
}

#[test]
fn a_form_counts_only_for_the_claim_and_state_that_it_showed() {
    let scratch = Scratch::with_kiln();
    let [claim, other] = ["Cool slowly", "Other"].map(|title| scratch.propose(title, &[3], ""));
    let server = Server::start(scratch.command("ui --reviewer human:lead"));
    let (form, mixed) = (server.form(&claim), server.form(&other).replace(&other, &claim));
    assert!(server.page("act", &format!("{mixed}&act=admit")).contains("has changed since it was shown"));
    scratch.admit(&claim).exits(0);
    let refused = server.page("act", &format!("{form}&act=reject&note=Too+fast"));
    assert!(refused.contains("is now marked “admitted”") && refused.contains("Too fast</textarea>"));
    assert_eq!(scratch.states(), ["admitted", "needs_review"]);

    let form = server.form(&other);
    scratch.ask(&format!("erase {other} --reason Private --reviewer human:lead --yes"));
    assert!(server.page("act", &format!("{form}&act=reject&note=Too+fast")).contains("Too fast</textarea>"));
}

#[test]
fn without_a_reviewer_the_page_is_read_only() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let form = Server::start(scratch.command("ui --reviewer human:lead")).form(&claim);
    let server = Server::start(scratch.command("ui"));
    let page = server.page("act", &format!("{form}&act=admit"));
    assert!(page.contains("read-only") && !page.contains("Admit</button>"));
    assert_eq!(scratch.states(), ["needs_review"]);
    assert!(server.page("import", "now=1").starts_with("HTTP/1.1 400"));
    scratch
        .run(&format!("ui --no-open --port {}", server.host.split_once(':').unwrap().1))
        .exits(1)
        .says("cannot listen on");
}

#[test]
fn a_search_is_paged_and_finds_text_however_json_spells_it() {
    let scratch = Scratch::new();
    let session = with(long_session("long", 60), "/events/4/annotation/content", "A \"quoted\" Straße");
    scratch.import(&with(session, "/events/13/annotation/content", "\u{212a}ELVIN"), "").exits(0);
    let server = Server::start(scratch.command("ui"));
    let found = |page: &str| page.matches("data-item").count();
    let first = server.page("evidence?session=long", "");
    let second =
        server.page(&format!("evidence{}", between(&first, "rel=\"next\" href=\"", "\"").replace("&#38;", "&")), "");
    assert_eq!((found(&first), found(&second)), (50, 10));
    for text in ["%22quoted%22", "STRASSE", "kelvin"] {
        assert_eq!(found(&server.page(&format!("evidence?text={text}"), "")), 1, "{text}");
    }
    for (query, count) in [("type=state_change", 7), ("type=decision&text=season+quartz", 7), ("text=description", 0)] {
        assert_eq!(found(&server.page(&format!("evidence?{query}"), "")), count, "{query}");
    }
    assert!(server.page("evidence?text=trace:long%23evt_004", "").contains("quartz inversion"));
}

#[test]
fn an_untouched_field_of_an_amendment_stays_as_it_was() {
    let scratch = Scratch::with_kiln();
    let (evidence, expiry) = (scratch.evidence(3), "2999-01-01T01:00:00+02:00");
    let flags = format!("--evidence {evidence} --expires-at {expiry} --scope kiln --always --path 'src/**'");
    let proposed = scratch.ask(&format!("propose --title Typo --statement 'One\r\nTwo' {flags}"))["claim"].take();
    let server = Server::start(scratch.command("ui --reviewer human:lead"));
    let seen = server.form(proposed["id"].as_str().unwrap());
    let fields =
        format!("statement=One%0D%0ATwo&scope=kiln&expires=2998-12-31&always=on&paths=src/**&evidence={evidence}");
    assert!(server.page("act", &format!("{seen}&act=amend&title=Mended&{fields}")).contains("Amended and admitted"));
    let copy = scratch.ask("context")["governed_context"][0].take();
    assert_eq!(copy["title"], "Mended");
    for key in ["statement", "expires_at", "always", "paths", "evidence_refs"] {
        assert!(copy[key] == proposed[key] && !copy[key].is_null(), "{key}");
    }
}

#[test]
fn an_unseen_failure_is_on_every_page_until_the_claim_is_decided() {
    let scratch = Scratch::with_kiln();
    let claim = scratch.propose("Cool slowly", &[3], "");
    let server = Server::start(scratch.command("ui --reviewer human:lead"));
    let form = server.form(&claim);
    let has_notice = || server.page("context", "").contains("was not recorded");
    server.send(&format!("POST {}/act", server.folder), &server.own_headers(), &format!("{form}&act=reject"));
    while server.page("notices", "").contains("data-pending") {}
    assert!(has_notice() && has_notice());
    assert!(server.page("act", &format!("{form}&act=admit")).contains("Admitted"));
    assert!(!has_notice());
}

#[test]
fn a_form_is_refused_if_what_it_would_replace_has_changed() {
    let scratch = Scratch::with_kiln();
    let old = scratch.propose("Old", &[3], "");
    scratch.admit(&old).exits(0);
    let revision = scratch.propose("Revision", &[3], &format!("--revises {old}"));
    let server = Server::start(scratch.command("ui --reviewer human:lead"));
    let form = server.form(&revision);
    scratch.ask(&format!("amend {old} --title Mended --reviewer human:lead"));
    assert!(server.page("act", &format!("{form}&act=admit")).contains("has changed since it was shown"));
    assert!(server.page("act", &format!("{}&act=admit", server.form(&revision))).contains("Mended"));
}
