//! The PROV graph.

use serde_json::{Value, json};

use crate::support::*;

fn iri(name: &str) -> String {
    format!("urn:proofpress:session:{}", name.replace('#', ":event:evt_00"))
}

/// The one node of a session, or of `SESSION#N`.
#[track_caller]
fn node<'a>(document: &'a Value, name: &str) -> &'a Value {
    let found: Vec<_> = document["@graph"].as_array().unwrap().iter().filter(|node| node["@id"] == iri(name)).collect();
    assert_eq!(found.len(), 1, "{name}");
    found[0]
}

#[test]
fn prov_follows_traces_mapping() {
    let scratch = Scratch::with_kiln();
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    scratch.import(&orchard(), "").exits(0);
    let document = scratch.ask("evidence prov");
    let node = |name| node(&document, name);
    for (subject, term, object) in [
        ("kiln-0412#2", "wasRevisionOf", iri("kiln-0412#1")),
        ("kiln-0412#4", "wasRevisionOf", iri("kiln-0412#3")),
        ("kiln-0412#5", "wasInvalidatedBy", iri("kiln-0412#8")),
        ("orchard-0603#2", "wasInformedBy", iri("orchard-0603#1")),
        ("orchard-0603#4", "wasInfluencedBy", "https://example.org/emitters".into()),
    ] {
        assert_eq!(node(subject)[term], json!([object]));
    }
    let classes = ["kiln-0412", "kiln-0412#1", "kiln-0412#5"]
        .map(|name| node(name)["@type"].as_str().unwrap().split('#').nth(1).unwrap());
    assert_eq!(classes, ["Bundle", "Activity", "Entity"]);
    assert_eq!(
        (&node("kiln-0412#9")["disposition"], node("kiln-0412#9")["evidenceId"].as_array().unwrap().len()),
        (&json!("accepted"), 2)
    );
}

#[test]
fn prov_iris_are_escaped_and_distinct() {
    let scratch = Scratch::new();
    for (session, event) in [("a:event:b", "c"), ("a", "b:event:c"), ("a b", "<é>"), ("a%20b", "<é>")] {
        scratch.import(&with(long_session(session, 1), "/events/0/id", event), "").exits(0);
    }
    let outside = json!(["urn:proofpress:session:a", "_:b0", "see: this <one>"]);
    scratch.import(&with(orchard(), "/events/3/annotation/corrects_event_ids", outside), "").exits(0);
    let graph = scratch.ask("evidence prov")["@graph"].take();
    let nodes = graph.as_array().unwrap();
    assert_eq!(nodes.iter().filter(|node| node.get("eventId").is_some()).count(), 4 + 5);
    assert!(
        column(&graph, "@id")
            .iter()
            .all(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":%-_.".contains(&byte)))
    );
    let own = "urn:proofpress:session:orchard-0603:outside:";
    let expected =
        json!([format!("{own}urn%3Aproofpress%3Asession%3Aa"), format!("{own}_%3Ab0"), "see:%20this%20%3Cone%3E"]);
    assert_eq!(nodes.iter().find_map(|node| node.get("wasInfluencedBy")), Some(&expected));
}

#[test]
fn prov_has_the_terms_of_traces_exporter() {
    let scratch = Scratch::with_kiln();
    scratch.import(&orchard(), "").exits(0);
    let (document, session) = (scratch.ask("evidence prov"), kiln());
    for (name, term, value) in [
        ("kiln-0412", "kind", &json!("Session")),
        ("kiln-0412", "project", &session["metadata"]["project"]),
        ("kiln-0412#1", "kind", &json!("ToolCall")),
        ("kiln-0412#1", "toolName", &session["events"][0]["tool_call"]["name"]),
        ("kiln-0412#1", "name", &session["events"][0]["tool_call"]["name"]),
        ("kiln-0412#5", "value", &session["events"][4]["annotation"]["content"]),
        ("kiln-0412#7", "used", &json!([iri("kiln-0412#4")])),
    ] {
        assert_eq!(node(&document, name).get(term), Some(value), "{name} {term}");
    }
    assert_eq!(
        node(&document, "orchard-0603#4")["qualifiedInfluence"][0]["atLocation"],
        "https://example.org/emitters"
    );
    assert_eq!(document["@context"]["value"], "http://www.w3.org/ns/prov#value");
}

#[test]
fn prov_follows_a_correction_into_another_session() {
    for uri in ["trace:kiln-0412#evt_004", "external:trace:kiln-0412#evt_004"] {
        let correcting = with(orchard(), "/events/3/annotation/corrects_event_ids", json!([uri]));
        for sessions in [[&kiln(), &correcting], [&correcting, &kiln()]] {
            let scratch = Scratch::new();
            for session in sessions {
                scratch.import(session, "").exits(0);
            }
            let document = scratch.ask("evidence prov");
            let corrected = node(&document, "kiln-0412#4");
            assert_eq!(corrected["wasInvalidatedBy"], json!([iri("orchard-0603#4")]));
            assert_eq!(corrected["kind"], "Decision");
        }
    }
}

#[test]
fn prov_leaves_out_a_time_that_has_no_four_digit_year_in_utc() {
    for (timestamp, expected) in [
        ("9999-12-31T23:59:59-05:00", Value::Null),
        ("9999-12-31T23:59:59.5-00:01", Value::Null),
        ("0001-01-01T00:00:00+05:00", Value::Null),
        ("9999-12-31T23:59:59Z", json!("9999-12-31T23:59:59Z")),
    ] {
        let scratch = Scratch::new();
        scratch.import(&with(kiln(), "/events/0/timestamp", timestamp), "").exits(0);
        assert_eq!(node(&scratch.ask("evidence prov"), "kiln-0412#1")["startedAtTime"], expected);
    }
}

#[test]
fn prov_prints_indented_json_and_only_what_the_filter_selects() {
    let scratch = Scratch::with_kiln();
    scratch.import(&orchard(), "").exits(0);
    scratch.import(&kiln_resolved(), "--record-resolutions").exits(0);
    let whole = scratch.ask("evidence prov");
    assert_eq!(scratch.run("evidence prov").exits(0).stdout, format!("{whole:#}\n"));
    assert!(column(&whole["@graph"], "@id").is_sorted_by(|one, next| one < next));
    assert_eq!(scratch.ask("evidence prov --session none")["@graph"], json!([]));
    assert_eq!(node(&scratch.ask("evidence prov --disposition proposed"), "kiln-0412#9")["disposition"], "proposed");
}
