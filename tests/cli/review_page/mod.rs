//! The review page, in a real browser and over plain HTTP.

mod aiming;
mod deciding;
mod failing;
mod finding;
mod http;
mod upkeep;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use crate::browser::Browser;
use crate::support::*;

struct Server {
    process: Child,
    url: String,
    host: String,
    cookie: String,
    folder: String,
}

impl Server {
    /// Its address is left for a browser to open.
    fn unopened(mut command: Command) -> Self {
        command.args(["--no-open", "--format", "json"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let process = command.stderr(Stdio::null()).spawn().unwrap();
        let (url, host, cookie, folder) = Default::default();
        let mut server = Self { process, url, host, cookie, folder };
        server.read_address();
        server
    }

    /// Its address is spent on this test's own requests.
    fn start(command: Command) -> Self {
        let mut server = Self::unopened(command);
        let entrance = server.url.split_once(&server.host).unwrap().1;
        let answer = server.send(&format!("GET {entrance}"), &format!("Host: {}", server.host), "");
        server.cookie = between(&answer, "set-cookie: ", ";").into();
        server.folder = between(&answer, "Path=", "; HttpOnly; SameSite=Strict").into();
        server
    }

    fn read_address(&mut self) {
        self.url = between(&self.read_until("\"}"), "{\"url\":\"", "\"}").into();
        self.host = between(&self.url, "http://", "/").into();
    }

    fn read_until(&mut self, end: &str) -> String {
        let (mut printed, mut byte) = (Vec::new(), [0]);
        while !printed.ends_with(end.as_bytes()) {
            self.process.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
            printed.extend(byte);
        }
        String::from_utf8(printed).unwrap()
    }

    fn type_line(&mut self, line: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn browse(&self) -> Browser {
        let mut browser = Browser::start("http://127.0.0.1:");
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

    /// Posts the form if there is one, follows redirects, and waits for an act to end.
    fn page(&self, page: &str, form: &str) -> String {
        let method = if form.is_empty() { "GET" } else { "POST" };
        let answer = self.send(&format!("{method} {}/{page}", self.folder), &self.own_headers(), form);
        if answer.starts_with("HTTP/1.1 303") {
            self.page(between(&answer, "location: ", "\r"), "")
        } else if answer.contains("data-waiting") {
            self.page(page, "")
        } else {
            answer
        }
    }

    /// The hidden fields of a claim's form, as it is shown now.
    fn form(&self, claim: &str) -> String {
        let page = self.page(&format!("claim?id={claim}"), "");
        ["claim", "digest", "state", "consequences"]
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

impl Scratch {
    /// Proposes a claim on some kiln events, and returns its id.
    fn claim_that(&self, title: &str, statement: &str, events: &[usize], flags: &str) -> String {
        let cited: Vec<_> = events.iter().map(|event| format!("--evidence {}", self.evidence(*event))).collect();
        let claim = format!("--title '{title}' --statement '{statement}' --scope kiln --proposer agent:claude");
        self.ask(&format!("propose {claim} {} {flags}", cited.join(" ")))["claim"]["id"].as_str().unwrap().into()
    }
}

impl Browser {
    fn open_claim(&mut self, id: &str) {
        self.open(&format!("claim?id={id}"));
    }

    /// Presses the button of an act, and waits for a page that says this.
    #[track_caller]
    fn decide(&mut self, act: &str, outcome: &str) {
        self.follow(&format!("button[value={act}]"));
        self.shows(outcome);
    }
}
