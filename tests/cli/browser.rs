//! Drives Chromium through its `DevTools` protocol.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tungstenite::WebSocket;
use tungstenite::stream::MaybeTlsStream;

use crate::support::*;

/// It would run if it were ever taken for markup.
pub const MARKUP: &str = "</textarea></bdi><img src=x onerror=console.error(1)>";

pub struct Browser {
    process: Child,
    socket: WebSocket<MaybeTlsStream<TcpStream>>,
    tab: Value,
    /// Every request must start so.
    origin: String,
    faults: Vec<Value>,
    _profile: Scratch,
}

impl Browser {
    pub fn start(origin: &str) -> Self {
        let profile = Scratch::new();
        let mut command = profile.program("chromium");
        // Its sandbox needs privileges that containers lack. No name resolves, so it can reach nothing but the test's server.
        command.args([
            "--headless",
            "--no-sandbox",
            "--no-zygote",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
        ]);
        command.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        command.args(["--disable-quic", "--no-first-run", "--disable-component-update", "--disable-sync"]);
        command.args(["--remote-debugging-port=0", "--user-data-dir=profile", "--hide-scrollbars"]);
        let mut process = command.stderr(Stdio::piped()).spawn().expect("this test needs `chromium`");
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address = log.find_map(|line| Some(line.strip_prefix("DevTools listening on ")?.to_owned())).unwrap();
        thread::spawn(|| log.count());
        let socket = tungstenite::connect(address).unwrap().0;
        let mut browser =
            Self { process, socket, tab: Value::Null, origin: origin.into(), faults: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", &json!({"url": "about:blank"}))["targetId"].take();
        browser.tab =
            browser.call("Target.attachToTarget", &json!({"targetId": target, "flatten": true}))["sessionId"].take();
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), &json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", &json!({"enabled": true}));
        browser.screen(1280, "light");
        browser
    }

    fn call(&mut self, method: &str, parameters: &Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": parameters});
        if !self.tab.is_null() {
            request["sessionId"] = self.tab.clone();
        }
        self.socket.send(request.to_string().into()).unwrap();
        loop {
            let mut message: Value = serde_json::from_slice(&self.socket.read().unwrap().into_data()).unwrap();
            let is_foreign = |url: &str| !url.starts_with(&self.origin) && !url.starts_with("data:");
            match message["method"].as_str() {
                None => return message["result"].take(),
                Some("Log.entryAdded") if message["params"]["entry"]["level"] == "error" => self.faults.push(message),
                Some("Runtime.exceptionThrown" | "Runtime.consoleAPICalled") => self.faults.push(message),
                Some(_) if message["params"]["request"]["url"].as_str().is_some_and(is_foreign) => {
                    self.faults.push(message);
                }
                Some(_) => {}
            }
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", &metrics);
    }

    pub fn screen(&mut self, width: u32, scheme: &str) {
        self.resize(width, 800);
        self.call(
            "Emulation.setEmulatedMedia",
            &json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// The value of an expression, in which `$` and `$$` find elements. It is null while a page is being replaced.
    pub fn value(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true, "includeCommandLineAPI": true});
        self.call("Runtime.evaluate", &parameters)["result"]["value"].take()
    }

    #[track_caller]
    pub fn until(&mut self, condition: &str) {
        for _ in 0..600 {
            if self.value(&format!("document.readyState == 'complete' && !!({condition})")) == true {
                return;
            }
            thread::sleep(Duration::from_millis(50));
        }
        panic!("never true: {condition}\n{}", self.value("document.body.innerText"));
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Follows a link from the present page. No page may link to a file, so that is opened as from the address bar.
    pub fn open(&mut self, url: &str) {
        self.value("window.left = true");
        if url.starts_with("file:") {
            self.call("Page.navigate", &json!({"url": url}));
        } else {
            self.value(&format!("location.assign({})", json!(url)));
        }
        self.until("!window.left && $('main')");
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        assert_eq!(self.value(&format!("$({}).click(), true", json!(selector))), true, "no {selector}");
    }

    /// Clicks what leads to another page, and waits for that.
    #[track_caller]
    pub fn follow(&mut self, selector: &str) {
        self.value("window.left = true");
        self.click(selector);
        self.until("!window.left && $('main')");
    }

    /// Where an element's middle is on the screen, once it has been scrolled into view.
    #[track_caller]
    pub fn spot(&mut self, selector: &str) -> [f64; 2] {
        let element = format!("$({})", json!(selector));
        let area = self
            .value(&format!("{element}.scrollIntoView({{block: 'nearest'}}), {element}.getClientRects()[0].toJSON()"));
        [("x", "width"), ("y", "height")]
            .map(|(start, size)| area[start].as_f64().unwrap() + area[size].as_f64().unwrap() / 2.0)
    }

    pub fn click_at(&mut self, [x, y]: [f64; 2]) {
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                &json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            );
        }
    }

    /// Waits until the buttons that decide take the mouse's clicks.
    pub fn until_armed(&mut self) {
        self.until("$('main') && !document.getAnimations().length");
    }

    /// Clicks with the mouse, and then again on the same spot of the page that this leads to.
    pub fn click_twice(&mut self, selector: &str) {
        self.until_armed();
        let spot = self.spot(selector);
        self.value("window.left = true");
        for _ in 0..2 {
            self.click_at(spot);
            self.until("!window.left && $('main')");
        }
    }

    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        assert_eq!(self.value(&format!("$('[name={name}]').value = {}", json!(text))), text, "no {name}");
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.value(&format!("$({}).innerText", json!(selector))).as_str().unwrap_or_default().into()
    }

    /// What a click on a button has put on the clipboard.
    pub fn clipboard(&mut self) -> Value {
        self.call("Browser.grantPermissions", &json!({"permissions": ["clipboardReadWrite"]}));
        self.value("navigator.clipboard.readText()")
    }

    /// For after a request that was meant to fail.
    pub fn forget_faults(&mut self) {
        self.value("0");
        self.faults.clear();
    }

    /// Presses a key for each character. `\r` is Enter.
    pub fn press(&mut self, keys: &str) {
        for text in keys.chars().map(String::from) {
            let (key, code) = if text == "\r" { ("Enter", 13) } else { (text.as_str(), 0) };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    &json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code}),
                );
            }
        }
    }

    /// Checks what must hold of every page, wide and at a phone's width. `SCREENSHOTS` names a folder for pictures of it.
    #[track_caller]
    pub fn inspect(&mut self, name: &str) {
        for (width, scheme) in [(360, "dark"), (1280, "light")] {
            self.screen(width, scheme);
            assert_eq!(self.value("document.documentElement.scrollWidth"), width, "{name} scrolls sideways");
            assert_eq!(self.value(include_str!("legibility.js")), json!([]), "{name} at {width}");
            let spilling =
                "$$('button, .button').filter(one => one.scrollWidth > one.clientWidth).map(one => one.innerText)";
            assert_eq!(self.value(spilling), json!([]), "{name} at {width}");
            if let Some(folder) = env::var_os("SCREENSHOTS") {
                let height = self.value("Math.min(document.documentElement.scrollHeight, 2400)");
                let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
                let picture =
                    self.call("Page.captureScreenshot", &json!({"clip": clip, "captureBeyondViewport": true}));
                let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                fs::write(std::path::Path::new(&folder).join(format!("{name}-{width}.png")), picture).unwrap();
            }
        }
        assert_eq!(self.value("$$('main img').length"), 0, "{name} has stored markup");
        assert_eq!(self.faults, [Value::Null; 0], "{name}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Killing it would leave its helper processes behind.
        if self.socket.send(json!({"id": 2, "method": "Browser.close"}).to_string().into()).is_err() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
