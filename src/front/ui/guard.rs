//! Lets in only the browser that was given the URL.

use std::net::SocketAddr;
use std::sync::Mutex;

use axum::extract::Request;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use rand_core::{OsRng, RngCore};

use crate::base::ahead::lock;
use crate::base::canonical::Digest;

const COOKIE: &str = "proofpress";
const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    // With `no-referrer`, a browser would send `Origin: null` with the page's own forms.
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // The browser's cache must not keep what is later erased.
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) struct Guard {
    host: String,
    secrets: Mutex<Secrets>,
    /// The folder that holds every page. A browser sends a cookie to all ports of a host, so only an unguessable path keeps it
    /// from other local servers.
    pub(super) folder: String,
}

/// Other programs can read a browser's command line, so the token is spent when it is traded for the cookie.
struct Secrets {
    token: String,
    is_spent: bool,
    cookie: String,
}

impl Guard {
    pub(super) fn new(address: SocketAddr) -> Self {
        let host = address.to_string();
        Self {
            // A browser leaves out the default port.
            host: host.strip_suffix(":80").unwrap_or(&host).into(),
            secrets: Secrets { token: random::<32>(), is_spent: false, cookie: new_cookie() }.into(),
            folder: format!("/{}", random::<8>()),
        }
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}/?token={}", self.host, lock(&self.secrets).token)
    }

    pub(super) fn renew(&self) {
        let mut secrets = lock(&self.secrets);
        (secrets.token, secrets.is_spent) = (random::<32>(), false);
    }

    /// The answer to a request that gets no further: a refusal, or the trade of the token for the cookie.
    pub(super) fn intercept(&self, request: &Request) -> Option<Response> {
        let values = |name| request.headers().get_all(name).into_iter().map(|value| value.to_str().unwrap_or_default());
        let is_safe = [Method::GET, Method::HEAD].contains(request.method());
        let is_own = values(header::HOST).eq([&self.host])
            && (is_safe || values(header::ORIGIN).eq([format!("http://{}", self.host)]));
        let mut secrets = lock(&self.secrets);
        let has_cookie = values(header::COOKIE)
            .flat_map(|all| all.split(';'))
            .any(|cookie| is_secret(cookie.trim(), &secrets.cookie));
        let token = request.uri().query().and_then(|query| query.strip_prefix("token="));
        // A browser that loads an address ahead of time must not spend it.
        let is_entering = request.method() == Method::GET
            && request.uri().path() == "/"
            && !request.headers().contains_key("sec-purpose");

        if is_own && is_entering && !secrets.is_spent && token.is_some_and(|token| is_secret(token, &secrets.token)) {
            (secrets.is_spent, secrets.cookie) = (true, new_cookie());
        } else if !(is_own && has_cookie) {
            return Some((StatusCode::FORBIDDEN, Html(include_str!("assets/forbidden.html"))).into_response());
        }
        is_entering.then(|| {
            let cookie = format!("{}; Path={}; HttpOnly; SameSite=Strict", secrets.cookie, self.folder);
            let (cookie, queue) = ([(header::SET_COOKIE, cookie)], format!("{}/queue", self.folder));
            // After a link on another site, such as a terminal in the browser, a redirect would go without the strict cookie.
            if request.headers().get("sec-fetch-site").is_some_and(|site| site == "cross-site") {
                let page = format!(
                    r#"<!doctype html><link rel="icon" href="{}/icon.svg">Opening the review page…"#,
                    self.folder
                );
                (cookie, [(header::REFRESH, format!("0; url={queue}"))], Html(page)).into_response()
            } else {
                (cookie, Redirect::to(&queue)).into_response()
            }
        })
    }
}

pub(super) fn secured(mut response: Response) -> Response {
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// Digests are compared, so that the time it takes says nothing of the secret.
fn is_secret(given: &str, secret: &str) -> bool {
    Digest::of(&given) == Digest::of(&secret)
}

fn new_cookie() -> String {
    format!("{COOKIE}={}", random::<32>())
}

fn random<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    OsRng.fill_bytes(&mut bytes);
    hex::encode(bytes)
}
