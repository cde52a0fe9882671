//! The review page, in a real browser and over plain HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::browser::{Browser, MARKUP};
use crate::support::*;

struct Server {
    process: Child,
    url: String,
    host: String,
    cookie: String,
    folder: String,
}

impl Server {
    fn start(mut command: Command) -> Self {
        let mut process = command.arg("--no-open").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        let (host, entrance) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        let mut server =
            Self { process, url: url.clone(), host: host.into(), cookie: String::new(), folder: String::new() };
        let answer = server.send(&format!("GET /{entrance}"), &format!("Host: {host}"), "");
        server.cookie = between(&answer, "set-cookie: ", ";").into();
        server.folder = between(&answer, "Path=", "; HttpOnly; SameSite=Strict").into();
        server
    }

    fn browse(&self) -> Browser {
        let mut browser = Browser::start(&format!("http://{}/", self.host));
        browser.open(&self.url);
        browser
    }

    fn send(&self, request: &str, headers: &str, body: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let form = format!("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}", body.len());
        stream
            .write_all(
                format!("{request} HTTP/1.1\r\n{headers}\r\n{form}\r\nConnection: close\r\n\r\n{body}").as_bytes(),
            )
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    fn own_headers(&self) -> String {
        format!("Host: {0}\r\nCookie: other=1; {1}\r\nOrigin: http://{0}", self.host, self.cookie)
    }

    /// Posts the form if there is one, and follows redirects.
    fn page(&self, page: &str, form: &str) -> String {
        let method = if form.is_empty() { "GET" } else { "POST" };
        let answer = self.send(&format!("{method} {}/{page}", self.folder), &self.own_headers(), form);
        if answer.starts_with("HTTP/1.1 303") { self.page(between(&answer, "location: ", "\r"), "") } else { answer }
    }

    /// The hidden fields of a claim's form, as it is shown now.
    fn form(&self, claim: &str) -> String {
        let page = self.page(&format!("claim?id={claim}"), "");
        ["claim", "digest", "state"]
            .map(|name| format!("{name}={}", between(&page, &format!("name=\"{name}\" value=\""), "\"")))
            .join("&")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start)
        .and_then(|(_, rest)| rest.split_once(end))
        .unwrap_or_else(|| panic!("no {start} in {text}"))
        .0
}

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
        (&format!("GET {folder}/style.css"), stranger.clone()),
        (&"GET /nowhere".into(), stranger),
        (&format!("GET /?{token}"), own.replace("Host: 127.0.0.1", "Host: localhost")),
        (&act, own.replace("http://127.0.0.1", "http://localhost")),
        (&act, own.split_once("\r\nOrigin").unwrap().0.into()),
    ] {
        let answer = server.send(request, &headers, &form);
        assert!(answer.starts_with("HTTP/1.1 403") && answer.ends_with("\r\n\r\n"), "{request}: {answer}");
    }
    for (page, status) in
        [(&*format!("act?{form}"), 404), ("claim?id=clm_ffff", 404), ("queue?state=x", 400), ("queue?start=99", 200)]
    {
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
    assert!(refused.contains("is now admitted") && refused.contains("Too fast</textarea>"));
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
    assert!(server.page("evidence?text=trace:long%23evt_004", "").contains("quartz inversion"));
}

#[test]
#[ignore = "needs chromium"]
fn a_reviewer_works_through_the_queue_in_a_browser() {
    let scratch = Scratch::with_team();
    let propose = |title: &str, statement: &str, events: &[usize]| {
        let cited =
            events.iter().map(|event| format!("--evidence {}", scratch.evidence(*event))).collect::<Vec<_>>().join(" ");
        let command =
            format!("propose --title '{title}' --statement '{statement}' --scope kiln --proposer agent:claude {cited}");
        scratch.ask(&command)["claim"]["id"].as_str().unwrap().to_owned()
    };
    let old =
        propose("Cool glaze firings with the damper shut", "A shut damper slows cooling enough for most glazes.", &[1]);
    scratch.sign("second", &format!("review {old} --admit")).exits(0);
    let statement =
        "Cool every glaze firing at 60 °C an hour until it is below 500 °C. Faster rates cracked more pieces.";
    let new = propose("Cool glaze firings at 60 °C an hour", statement, &[2, 3]);
    let hostile = propose(MARKUP, &(MARKUP.to_owned() + &"x".repeat(300)), &[6]);
    propose("The controller has a slow-cooling programme", "It is loaded.", &[5]);
    let blocked = propose("The top shelf runs hot", "Load thin ware lower down.", &[4]);
    let server = Server::start(scratch.command("ui --ssh-key lead"));
    let mut browser = server.browse();
    browser.shows(MARKUP);
    browser.inspect("queue");

    browser.press("j\r");
    browser.shows("quartz inversion");
    browser.inspect("claim");
    browser.press("a\r");
    browser.until(&format!("location.search.includes('{hostile}')"));
    browser.shows("Admitted: Cool glaze firings at 60");
    browser.press("r\r");
    browser.shows("say why in the note");
    let note = format!("\n{MARKUP}\nSecond line");
    browser.value(&format!("$('#note').value = {}, $('[name=state]').value = 'blocked'", json!(note)));
    browser.click("[value=reject]");
    browser.shows("has changed since it was shown");
    assert_eq!(browser.value("$('#note').value"), note);
    browser.inspect("refused");
    browser.click("[value=reject]");
    browser.shows("Rejected:");
    browser.press("nWhich programme?");
    browser.click("[value=request_changes]");
    browser.shows("Nothing is waiting");
    assert_eq!(scratch.ask(&format!("claims show {hostile}"))["history"][2]["note"], note);

    browser.open(&format!("claim?id={blocked}"));
    browser.shows("out of calibration");
    browser.inspect("blocked");
    browser.press("nThe lower shelves are still better.");
    browser.value("$('[name=despite]').click(), $('[name=despite]').focus()");
    browser.press("\r");
    assert_eq!(browser.value("$('[data-busy]').hidden"), true, "Enter in a field must not send the form");
    browser.click("[value=admit]");
    browser.shows("Admitted: The top shelf");
    browser.open(&format!("claim?id={blocked}"));
    browser.press("nMeasured again.");
    browser.click("[value=withdraw]");
    browser.shows("Withdrawn:");
    browser.open(&format!("claim?id={old}"));
    browser.value(&format!("$('[name=by]').value = '{new}'"));
    browser.inspect("admitted");
    browser.click("[value=supersede]");
    browser.shows("Superseded:");
    assert_eq!(scratch.states(), ["superseded", "admitted", "rejected", "needs_revision", "withdrawn"]);

    for (page, text) in [("context", "Measured again."), ("status", "human:second"), ("evidence", "later corrected")] {
        browser.click(&format!(".bar [href={page}]"));
        browser.shows(text);
        browser.inspect(page);
    }
    browser.press("/CALIBRATION\r");
    browser.until("$$('[data-item]').length == 1");
    browser.press("j\r");
    browser.shows("corrects");
    browser.inspect("event");
}

#[test]
#[ignore = "needs chromium"]
fn waiting_for_a_passphrase_is_shown_and_blocks_nothing_else() {
    let scratch = Scratch::with_team();
    scratch.make_key("locked", "-t ed25519 -a 1 -N glaze");
    scratch.sign("lead", "team add human:third --public-key locked.pub").exits(0);
    let [claim, other] = ["Cool slowly", "Other"].map(|title| scratch.propose(title, &[3], ""));
    scratch.script("askpass", "while [ -e askpass ] && [ ! -e answer ]; do sleep 0.1; done; cat answer");
    let mut command = scratch.command("ui --ssh-key locked");
    command.env("SSH_ASKPASS", scratch.path("askpass")).env("SSH_ASKPASS_REQUIRE", "force").stdin(Stdio::null());
    let server = Server::start(command);
    let mut browser = server.browse();
    browser.open(&format!("claim?id={claim}"));
    browser.press("nLooks right");
    browser.click("[value=admit]");
    browser.shows("Signing as human:third");
    browser.inspect("waiting");
    assert!(server.page("queue", "").contains("not recorded yet"));
    scratch.sign("lead", &format!("review {other} --admit --wait 0")).exits(0);

    scratch.write("answer", "clay");
    browser.shows("incorrect passphrase");
    assert_eq!(browser.value("$('#note').value"), "Looks right");
    scratch.write("answer", "glaze");
    browser.click("[value=admit]");
    browser.shows("Admitted: Cool slowly");
    assert_eq!(scratch.states(), ["admitted"; 2]);
}
