//! The MCP server, spoken to line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(scratch: &Scratch, flags: &str) -> Self {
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
        self.receive()["result"].take()
    }

    fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        assert!(!line.contains(DROPPED));
        line.parse().unwrap()
    }

    /// Sends a proposal, and does not wait for the answer.
    fn start_proposal(&mut self, id: u32, evidence: &str) {
        let call = json!({"name": "proofpress_propose_claim", "arguments": proposal(&format!("Claim {id}"), evidence)});
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}));
    }

    fn cancel(&mut self, id: u32) {
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        self.request("tools/call", &json!({"name": format!("proofpress_{tool}"), "arguments": arguments}))
    }

    pub fn ask(&mut self, tool: &str, arguments: &Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    /// The ids in one list of each page.
    fn pages(&mut self, tool: &str, list: &str, limit: usize) -> Vec<Vec<String>> {
        let (mut pages, mut cursor) = (Vec::new(), Value::Null);
        while pages.is_empty() || !cursor.is_null() {
            let mut page = self.ask(tool, &json!({"limit": limit, "cursor": cursor}));
            assert!(page.to_string().len() <= 10_000);
            pages.push(column(&page[list], "id").into_iter().map(Into::into).collect());
            cursor = page["next_cursor"].take();
        }
        pages
    }
}

fn proposal(statement: &str, evidence: &str) -> Value {
    json!({"title": "Cool slowly", "statement": statement, "scope": "kiln", "evidence_refs": [evidence]})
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
    assert_eq!(Client::start(&scratch, "").request("tools/list", &json!({}))["tools"].as_array().unwrap().len(), 6);
    scratch.write("sessions/orchard.json", orchard().to_string());
    scratch.run("mcp --proposer ' '").exits(2);
    scratch.run("mcp --proposer agent:planner --project kiln-firing").exits(2).says("--sessions");
    let mut client = Client::start(&scratch, "--sessions sessions --project kiln-firing");
    assert_eq!(client.call("import_sessions", &json!({"dry_run": true}))["isError"], true);
    assert_eq!(client.ask("import_sessions", &json!({}))["events_added"], 18);
    let pages = client.pages("list_evidence", "evidence", 3);
    assert_eq!((pages.len(), pages.concat()), (3, (0..9).map(|event| scratch.evidence(event)).collect()));
    assert_eq!(client.ask("get_evidence", &json!({"id": pages[0][2]}))["later"][0]["relation"], "revised");

    let proposal = proposal("It holds.", &pages[1][0]);
    assert_eq!(client.call("propose_claim", &with(proposal.clone(), "/proposer", "human:lead"))["isError"], true);
    let proposed = client.ask("propose_claim", &proposal);
    assert_eq!((&proposed["claim"]["proposer"], &proposed["state"]), (&json!("agent:planner"), &json!("needs_review")));
    assert_eq!(client.ask("get_claim", &json!({"id": proposed["claim"]["id"]}))["claim"], proposed["claim"]);
    assert_eq!(client.call("get_claim", &json!({"id": "clm_1"}))["structuredContent"]["error"]["code"], "unknown_id");
}

#[test]
fn an_agent_quotes_code_hears_of_a_repeat_and_disputes_a_claim() {
    let scratch = Scratch::with_kiln();
    scratch.write("src/kiln.py", "PEAK = 1220\n");
    let (first, evidence) = (scratch.propose("Cool slowly", &[3], ""), scratch.evidence(3));
    scratch.admit(&first).exits(0);
    let mut client = Client::start(&scratch, "");
    let quoting = with(with(proposal("it  holds", &evidence), "/quotes", ["src/kiln.py:1"]), "/always", "true");
    let answer = client.ask("propose_claim", &with(quoting.clone(), "/paths", ["src/"]));
    let keys = ["quotes", "paths", "always"].map(|key| &answer["claim"][key]);
    assert_eq!(json!(keys), json!([[{"path": "src/kiln.py", "text": "PEAK = 1220"}], ["src/"], true]));
    assert_eq!(
        (column(&answer["warnings"], "code"), column(&answer["similar"], "id")),
        (vec!["duplicate_claim"], vec![&*first])
    );
    assert_eq!(client.call("propose_claim", &with(quoting, "/quotes", ["src/kiln.py"]))["isError"], true);

    let event = client.ask("get_claim", &json!({"id": first}))["dispute_with"].take();
    scratch.import(&correcting("later", event.as_str().unwrap()), "").exits(0);
    assert_eq!(scratch.state(&first), "unresolved");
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
    assert_eq!(client.pages("get_context", "blocked", 1), claims.chunks(1).collect::<Vec<_>>());
}

#[test]
fn untidy_arguments_are_read_and_wrong_ones_are_named() {
    let scratch = Scratch::with_kiln();
    let mut client = Client::start(&scratch, "");
    for (limit, rows) in [(json!("2"), 2), (json!(3.0), 3), (json!("4.0"), 4), (json!(""), 9), (Value::Null, 9)] {
        let arguments = json!({"limit": limit, "type": "", "since": "", "session": "", "tag": null, "cursor": ""});
        assert_eq!(column(&client.ask("list_evidence", &arguments)["evidence"], "id").len(), rows);
    }
    client.ask("propose_claim", &with(proposal("It holds.", &scratch.evidence(3)), "/expires_at", ""));
    assert_eq!(column(&client.ask("get_context", &json!({"scope": ""}))["blocked"], "id").len(), 1);

    let wrong =
        [("limit", json!(2.5)), ("limit", json!(-1)), ("limit", json!("NaN")), ("tag", json!(5)), ("tags", json!(""))];
    for (name, value) in wrong {
        let result = client.call("list_evidence", &json!({name: value}));
        assert!(result["isError"] == true && result["content"].to_string().contains(&format!("`{name}`")), "{result}");
    }
    for arguments in [json!({}), json!({"id": ""}), json!({"id": null})] {
        assert_eq!(client.call("get_claim", &arguments)["isError"], true);
    }
}

#[test]
fn tool_schemas_are_plain() {
    let scratch = Scratch::new();
    let listing = Client::start(&scratch, "--sessions .").request("tools/list", &json!({}));
    for schema in listing["tools"].as_array().unwrap().iter().map(|tool| &tool["inputSchema"]) {
        for keyword in ["$schema", "$ref", "$defs", "format", "anyOf", "oneOf"] {
            assert!(!schema.to_string().contains(&format!("\"{keyword}\":")), "{schema}");
        }
        assert!(schema["properties"].as_object().unwrap().values().all(|property| property["type"].is_string()));
    }
}

#[test]
fn long_summaries_are_cut_and_pages_end_early() {
    let (scratch, long) = (Scratch::new(), "河\"".repeat(12_000));
    let session = with(long_session("wordy", 60), "/events/4/annotation/content", &*long);
    scratch.import(&with(session, "/metadata/project", &*long), "").exits(0);
    let mut client = Client::start(&scratch, "");
    let pages = client.pages("list_evidence", "evidence", 500);
    assert!(pages.len() > 1);
    assert_eq!(pages.concat(), column(&scratch.ask("evidence list")["evidence"], "id"));
    assert!(client.ask("list_evidence", &json!({}))["evidence"][4]["summary"].as_str().unwrap().ends_with('…'));
    assert_eq!(
        client.ask("get_evidence", &json!({"id": pages[0][4]})),
        scratch.ask(&format!("evidence show {}", pages[0][4]))
    );
}

#[test]
fn a_claim_is_never_cut() {
    let scratch = Scratch::with_kiln();
    let mut client = Client::start(&scratch, "");
    let statements = [3000, 3001, 3002, 50_000, 10].map(|length| "a".repeat(length));
    for statement in &statements {
        let proposed = client.ask("propose_claim", &proposal(statement, &scratch.evidence(3)));
        scratch.admit(proposed["claim"]["id"].as_str().unwrap()).exits(0);
    }
    let mut cursor = Value::Null;
    for expected in [&statements[..2], &statements[2..3], &statements[3..4], &statements[4..]] {
        let mut page = client.ask("get_context", &json!({"cursor": cursor}));
        assert_eq!(column(&page["governed_context"], "statement"), expected);
        cursor = page["next_cursor"].take();
    }
    assert!(cursor.is_null());
}

#[test]
fn a_review_between_pages_neither_repeats_nor_skips_a_claim() {
    let scratch = Scratch::with_kiln();
    let claims: Vec<_> = (0..5).map(|number| scratch.propose(&format!("Claim {number}"), &[3], "")).collect();
    let mut client = Client::start(&scratch, "");
    let first = client.ask("get_context", &json!({"limit": 2}));
    assert_eq!(column(&first["blocked"], "id"), claims[..2]);
    scratch.admit(&claims[1]).exits(0);
    scratch.admit(&claims[2]).exits(0);
    let second = client.ask("get_context", &json!({"limit": 2, "cursor": first["next_cursor"]}));
    assert_eq!(column(&second["governed_context"], "id"), claims[2..3]);
    assert_eq!(column(&second["blocked"], "id"), claims[3..]);
    assert!(second["next_cursor"].is_null());
    assert_eq!(client.call("get_context", &json!({"scope": "other", "cursor": claims[1]}))["isError"], true);
}

#[test]
fn the_newest_withdrawals_are_on_the_first_page_and_each_comes_once() {
    let scratch = Scratch::with_kiln();
    let claims: Vec<_> = (0..8).map(|number| scratch.propose(&format!("Claim {number}"), &[3], "")).collect();
    scratch.admit(&claims.join(" ")).exits(0);
    for (number, note) in [(3, "Wrong".into()), (7, "Wrong".into()), (6, "Long. ".repeat(9000))] {
        scratch.run(&format!("withdraw {} --reviewer human:lead --note '{note}'", claims[number])).exits(0);
    }
    let pages = Client::start(&scratch, "").pages("get_context", "withdrawn", 2);
    assert_eq!(pages[0], [&*claims[6], &claims[7]]);
    assert_eq!(pages[1..].concat(), [&*claims[3]]);
}

#[test]
fn an_import_reports_its_failures_and_warnings() {
    let scratch = Scratch::new();
    scratch.write("sessions/kiln.json", kiln().to_string());
    scratch.write("sessions/broken.json", "{");
    (0..5).for_each(|number| scratch.write(&format!("sessions/other{number}.json"), "[]"));
    let result = Client::start(&scratch, "--sessions sessions").call("import_sessions", &json!({}));
    let body = &result["structuredContent"];
    assert_eq!((&result["isError"], &body["events_added"]), (&json!(true), &json!(18)));
    assert_eq!(column(&body["failed_files"], "status"), ["refused"]);
    let skipped = body["warnings"].as_array().unwrap().iter().find(|group| group["code"] == "skipped").unwrap();
    assert_eq!((&skipped["count"], column(&skipped["examples"], "path").len()), (&json!(5), 3));
}

#[test]
fn a_waiting_call_holds_up_neither_ping_nor_cancellation_nor_exit() {
    let scratch = Scratch::with_kiln();
    let (evidence, writer) = (scratch.evidence(3), scratch.database());
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut client = Client::start(&scratch, "--wait 3600");
    client.start_proposal(7, &evidence);
    assert_eq!(client.request("ping", &json!({})), json!({}));
    client.cancel(7);
    assert_eq!(column(&client.ask("list_evidence", &json!({}))["evidence"], "id").len(), 9);
    drop(client);
    drop(writer);
    assert_eq!(scratch.ask("claims list")["claims"], json!([]));
}

#[test]
fn a_call_cancelled_before_its_turn_never_runs() {
    let scratch = Scratch::with_kiln();
    let (evidence, writer) = (scratch.evidence(3), scratch.database());
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut client = Client::start(&scratch, "");
    client.start_proposal(7, &evidence);
    client.start_proposal(8, &evidence);
    client.cancel(8);
    assert_eq!(client.request("ping", &json!({})), json!({}));
    drop(writer);
    assert_eq!(client.receive()["id"], 7);
    assert_eq!(column(&client.ask("get_context", &json!({}))["blocked"], "id").len(), 1);
}

#[test]
fn an_oversized_message_is_refused_and_the_next_is_served() {
    let scratch = Scratch::new();
    let mut client = Client::start(&scratch, "");
    client.start_proposal(7, &"a".repeat(4 << 20));
    let refusal = client.receive();
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!(7), &json!(-32600)));
    assert_eq!(client.request("ping", &json!({})), json!({}));
}

#[test]
fn a_running_server_keeps_no_erased_text() {
    let scratch = Scratch::with_kiln();
    let (mut client, id) = (Client::start(&scratch, ""), json!({"id": scratch.evidence(3)}));
    assert!(client.ask("get_evidence", &id).to_string().contains("quartz"));
    scratch.erase(&scratch.evidence(3)).exits(0);
    assert!(!scratch.stores("quartz"));
    assert_eq!(client.ask("get_evidence", &id)["erased"]["reviewer"], "human:lead");
}

#[test]
fn an_agent_learns_why_its_claim_was_sent_back_and_answers() {
    let scratch = Scratch::new();
    scratch.write(".trace/sessions/kiln.json", kiln().to_string());
    scratch.run("init --project kiln-firing").exits(0);
    let mut client = Client::start(&scratch, "");
    client.ask("import_sessions", &json!({}));
    let proposal =
        json!({"title": "Cool", "statement": "Slowly.", "scope": "kiln", "evidence_refs": ["trace:kiln-0412#evt_004"]});
    let first = client.ask("propose_claim", &proposal)["claim"]["id"].take();
    scratch.admit(&scratch.propose("Of another agent", &[3], "")).exits(0);
    scratch.run(&format!("review {first} --request-changes --reviewer human:lead --note 'How slowly?'")).exits(0);
    let listed = client.ask("list_claims", &json!({}))["claims"].take();
    assert_eq!(
        (column(&listed, "state"), column(&listed[0]["notes"], "note")),
        (vec!["needs_revision"], vec!["How slowly?"])
    );

    let second = client.ask("propose_claim", &with(with(proposal, "/statement", "At 60 degrees."), "/revises", first))
        ["claim"]["id"]
        .take();
    scratch.admit(second.as_str().unwrap()).exits(0);
    assert_eq!(
        client.ask("get_context", &json!({"task": "how many degrees", "limit": 1}))["governed_context"][0]["id"],
        second
    );
}

#[test]
fn a_task_gets_only_its_claims_and_a_session_is_cited_without_an_import() {
    let scratch = Scratch::with_project();
    let freight = scratch.approve("Freight", crate::delivery::FREIGHT, |_| {}).to_string();
    scratch.approve_shelves();
    scratch.propose("Shipping cost", &[3], "");
    let mut client = Client::start(&scratch, "");
    let page = client.ask("get_context", &json!({"task": "the shipping cost"}));
    assert_eq!((column(&page["governed_context"], "id"), &page["blocked"]), (vec![freight.as_str()], &json!([])));
    assert_eq!(client.ask("get_context", &json!({"task": "bake a cake"}))["governed_context"], json!([]));
    scratch.write(".trace/sessions/one.json", long_session("one", 1).to_string());
    assert!(client.ask("get_evidence", &json!({"id": "trace:one#evt_001"}))["evidence"].is_object());
    scratch.write(".trace/sessions/two.json", long_session("two", 1).to_string());
    scratch.write(".trace/sessions/DROPPED.json", "{");
    let page = client.ask("list_evidence", &json!({"session": "two"}));
    assert_eq!((column(&page["evidence"], "id").len(), column(&page["warnings"], "code")), (1, vec!["malformed_json"]));
    let tools = client.request("tools/list", &json!({}))["tools"].take();
    assert!(tools.as_array().unwrap().iter().all(|tool| tool["annotations"]["openWorldHint"] == false));
}

#[test]
fn a_claim_that_does_not_fit_beside_the_withdrawals_waits_for_the_next_page() {
    let scratch = Scratch::with_project();
    let large = scratch.approve("Large", &"x".repeat(8000), |_| {}).to_string();
    scratch.withdraw(scratch.approve("Wrong", "It holds.", |_| {}), &"No. ".repeat(500));
    let mut client = Client::start(&scratch, "");
    assert_eq!(client.pages("get_context", "governed_context", 5)[..2], [vec![], vec![large]]);
    assert_eq!(client.pages("get_context", "withdrawn", 5).concat().len(), 1);
}

#[test]
fn the_server_receives_before_it_answers_and_warns_if_it_cannot() {
    let shared = crate::sync::Shared::new();
    shared.lead.run("sync").exits(0);
    let clone = shared.fresh();
    let page = Client::start(&clone, "").ask("get_context", &json!({}));
    assert_eq!((column(&page["governed_context"], "id"), &page["warnings"]), (vec![shared.claim.as_str()], &json!([])));
    std::fs::remove_dir_all(shared.remote()).unwrap();
    let mut client = Client::start(&clone, "");
    for (tool, arguments) in [("get_context", json!({})), ("get_claim", json!({"id": shared.claim}))] {
        let answer = client.ask(tool, &arguments);
        assert!(answer.to_string().contains("It holds.") && !answer.to_string().contains("remote.git"), "{answer}");
        assert_eq!(column(&answer["warnings"], "code"), ["git"]);
    }
}

#[test]
fn a_claim_whose_correction_lies_in_the_store_is_not_given() {
    let scratch = Scratch::with_project();
    scratch.approve("Freight", "It holds.", |_| {});
    let mut client = Client::start(&scratch, "");
    assert!(client.call("get_context", &json!({})).to_string().contains("It holds."));
    scratch.write(".trace/sessions/later.json", correcting("later", "trace:kiln-0412#evt_004").to_string());
    assert!(!client.call("get_context", &json!({})).to_string().contains("It holds."));
}
