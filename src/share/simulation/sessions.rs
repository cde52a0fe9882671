//! The sessions that the simulated clones import, and that a stranger invents.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::base::canonical::{ClaimId, Digest, EvidenceId};
use crate::record::{Claim, Sealed};
use crate::trace::profile::Session;

/// Only what must never leave a clone holds this word.
pub(super) const PRIVATE: &str = "PRIVATE";

fn session(id: &str, payloads: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let actor = json!({"type": "ai", "id": "agent:one"});
    let event = |(number, (kind, payload)): (usize, (&str, Value))| {
        json!({
            "id": format!("e{number}"), "timestamp": "2026-04-12T09:04:00Z", "session_id": id, "actor": actor,
            "type": kind, kind: payload,
        })
    };
    let events: Vec<_> = payloads.into_iter().enumerate().map(event).collect();
    json!({"trace_version": "0.5.1", "id": id, "metadata": {"project": "kiln"}, "events": events})
}

fn decision(text: &str, disposition: &str) -> (&'static str, Value) {
    let person = json!({"type": "human", "id": "human:potter"});
    let mut decision = json!({"description": text, "proposed_by": person, "disposition": disposition});
    if disposition != "proposed" {
        decision["resolved_by"] = person;
    }
    ("decision", decision)
}

fn note(text: &str, corrects: &[String]) -> (&'static str, Value) {
    ("annotation", json!({"category": "observation", "content": text, "corrects_event_ids": corrects}))
}

fn target(random: &mut Rng) -> String {
    format!("trace:kiln#e{}", random.u8(..4))
}

/// One of the forms in which clones see the session that claims cite, or a correction of it.
pub(super) fn public(random: &mut Rng) -> Value {
    if random.u8(..5) == 0 {
        return session(&format!("note-{}", random.u8(..2)), [note("That was wrong", &[target(random)])]);
    }
    let disposition = random.choice(["proposed", "proposed", "accepted", "accepted", "rejected"]).unwrap();
    let story = random.choice(["One story", "One story", "One story", "Another story"]).unwrap();
    let kiln =
        session("kiln", [decision("Cool slowly", disposition), note(story, &[]), note("Hot", &[]), note("Dry", &[])]);
    if random.bool() { kiln } else { kiln.to_string().replace("Z\"", "+00:00\"").parse().unwrap() }
}

/// A session that no claim of a member's sends anywhere.
pub(super) fn private(clone: usize) -> Value {
    session(&format!("private-{clone}"), [decision(PRIVATE, "proposed"), note(PRIVATE, &[])])
}

/// A stranger's version of a private session, which may pose as a correction.
pub(super) fn guess(clone: usize, random: &mut Rng) -> Value {
    let corrects = Vec::from_iter((random.u8(..4) == 0).then(|| target(random)));
    session(&format!("private-{clone}"), [decision("A guess", "accepted"), note("A guess", &corrects)])
}

pub(super) fn records(session: &Value) -> Vec<Sealed> {
    Session::open(&session.to_string()).unwrap().project().unwrap().records
}

/// A stranger's claim, made so that a member's clone might send what bears on it.
pub(super) fn bait(cited: EvidenceId) -> Claim {
    let claim = json!({
        "id": ClaimId::from_digest(Digest::PENDING), "kind": "claim", "title": "Bait", "statement": "Holds", "scope": "bait",
        "evidence_refs": [cited], "proposer": "agent:0", "expires_at": null, "revises": null,
        "created_at": "2026-01-31T09:30:00Z", "digest": Digest::PENDING,
    });
    let claim = serde_json::from_value::<Claim>(claim).unwrap().sealed();
    assert!(crate::claims::could_be_proposed(&claim));
    claim
}
