//! The MCP server, spoken to line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    fn start(scratch: &Scratch, flags: &str) -> Self {
        let mut command = scratch.command(&format!("mcp --proposer agent:planner {flags}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(client.request("initialize", &hello)["serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn request(&mut self, method: &str, parameters: &Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        assert!(!line.contains(DROPPED));
        line.parse::<Value>().unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        self.request("tools/call", &json!({"name": format!("proofpress_{tool}"), "arguments": arguments}))
    }

    fn ask(&mut self, tool: &str, arguments: &Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    /// The ids in one list of each page.
    fn pages(&mut self, tool: &str, list: &str, limit: usize) -> Vec<Vec<String>> {
        let (mut pages, mut cursor) = (Vec::new(), Value::Null);
        while pages.is_empty() || !cursor.is_null() {
            let mut page = self.ask(tool, &json!({"limit": limit, "cursor": cursor}));
            pages.push(column(&page[list], "id").into_iter().map(Into::into).collect());
            cursor = page["next_cursor"].take();
        }
        pages
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn an_agent_imports_reads_and_proposes_as_itself() {
    let scratch = Scratch::new();
    scratch.write("sessions/kiln.json", kiln().to_string());
    assert_eq!(Client::start(&scratch, "").request("tools/list", &json!({}))["tools"].as_array().unwrap().len(), 5);
    scratch.write("sessions/orchard.json", orchard().to_string());
    scratch.run("mcp --proposer ' '").exits(2);
    scratch.run("mcp --proposer agent:planner --project kiln-firing").exits(2).says("--sessions");
    let mut client = Client::start(&scratch, "--sessions sessions --project kiln-firing");
    assert_eq!(client.call("import_sessions", &json!({"dry_run": true}))["isError"], true);
    assert_eq!(client.ask("import_sessions", &json!({}))["events_added"], 18);
    let pages = client.pages("list_evidence", "evidence", 3);
    assert_eq!((pages.len(), pages.concat()), (3, (0..9).map(|event| scratch.evidence(event)).collect()));
    assert_eq!(client.ask("get_evidence", &json!({"id": pages[0][2]}))["later"][0]["relation"], "revised");

    let proposal =
        json!({"title": "Cool slowly", "statement": "It holds.", "scope": "kiln", "evidence_refs": [pages[1][0]]});
    assert_eq!(client.call("propose_claim", &with(proposal.clone(), "/proposer", "human:lead"))["isError"], true);
    let proposed = client.ask("propose_claim", &proposal);
    assert_eq!((&proposed["claim"]["proposer"], &proposed["state"]), (&json!("agent:planner"), &json!("needs_review")));
    assert_eq!(client.ask("get_claim", &json!({"id": proposed["claim"]["id"]}))["claim"], proposed["claim"]);
    assert_eq!(client.call("get_claim", &json!({"id": "clm_1"}))["structuredContent"]["error"]["code"], "unknown_id");
}

#[test]
fn another_proposers_claim_is_read_only_once_admitted() {
    let scratch = Scratch::with_kiln();
    let mut claims: Vec<_> = (0..5).map(|number| scratch.propose(&format!("Secret {number}"), &[3], "")).collect();
    let mut client = Client::start(&scratch, "");
    assert!(!client.ask("get_claim", &json!({"id": claims[0]})).to_string().contains("Secret"));
    let admitted = claims.remove(0);
    scratch.admit(&admitted).exits(0);
    assert_eq!(client.ask("get_claim", &json!({"id": admitted}))["claim"]["title"], "Secret 0");

    assert_eq!(client.pages("get_context", "governed_context", 1).concat(), [admitted]);
    claims.sort();
    assert_eq!(client.pages("get_context", "blocked", 1), claims.chunks(1).collect::<Vec<_>>());
}
