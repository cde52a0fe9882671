//! What one record says in PROV terms: TRACE's mapping, from kept fields only.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::base::problem::Result;
use crate::ledger::Store;
use crate::record::link::{LINK_FIELDS, corrected_event, event_in_uri, linked_event};
use crate::record::{Actor, Evidence, Moment, Payload};

const PROV: &str = "http://www.w3.org/ns/prov#";
const TRACE: &str = "https://trace-protocol.org/ns/v0.3#";
const OURS: &str = "urn:proofpress:";
/// Everything that could be taken for a separator, so that distinct ids give distinct IRIs.
const IN_AN_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const NOT_IN_AN_IRI: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

/// The terms to which every record adds its values.
pub(super) const GATHERED_TERMS: [&str; 5] =
    ["evidenceId", "qualifiedInfluence", "role", "wasInfluencedBy", "wasInvalidatedBy"];

/// The terms that a record gives to each node, by the node's IRI.
pub(super) fn describe(evidence: &Evidence, store: &Store) -> Result<BTreeMap<String, Value>> {
    let mut graph = Graph::default();
    graph.add(evidence, store)?;
    Ok(graph.nodes)
}

/// It defines no prefix, so no outside URI can be read as an abbreviation of another.
pub(super) fn context() -> Value {
    let term = |namespace: &str, name: &str, kind: &str| {
        (name.to_owned(), json!({"@id": format!("{namespace}{name}"), "@type": kind}))
    };
    let relations = [
        "influencer",
        "qualifiedInfluence",
        "used",
        "wasAssociatedWith",
        "wasAttributedTo",
        "wasInfluencedBy",
        "wasInformedBy",
        "wasInvalidatedBy",
        "wasRevisionOf",
    ];
    let times =
        ["startedAtTime", "generatedAtTime"].map(|name| term(PROV, name, "http://www.w3.org/2001/XMLSchema#dateTime"));
    let links =
        ["session", "proposedBy", "resolvedBy", "related", "relatedDecisions"].map(|name| term(TRACE, name, "@id"));
    let texts = ["atLocation", "value"].map(|name| (name.to_owned(), json!(format!("{PROV}{name}"))));
    let settings = [("@version".into(), json!(1.1)), ("@vocab".into(), json!(TRACE))];
    relations
        .map(|name| term(PROV, name, "@id"))
        .into_iter()
        .chain(times)
        .chain(links)
        .chain(texts)
        .chain(settings)
        .collect()
}

#[derive(Default)]
struct Graph {
    nodes: BTreeMap<String, Value>,
}

impl Graph {
    fn add(&mut self, evidence: &Evidence, store: &Store) -> Result<()> {
        let (record, (session, event)) = (&evidence.record, evidence.identity());
        let (bundle, this) = (iri(session, &[]), iri(session, &["event", event]));
        self.set(&bundle, "@type", format!("{PROV}Bundle"));
        self.set(&bundle, "sessionId", session);
        self.set(&bundle, "kind", "Session");
        for node in [&bundle, &this] {
            self.set(node, "project", record.attributes.project.as_str());
            self.set(node, "projectKey", record.attributes.project_key.as_deref());
        }

        let (class, by, when) = match evidence.payload() {
            Payload::Annotation(_) => ("Entity", "wasAttributedTo", "generatedAtTime"),
            _ => ("Activity", "wasAssociatedWith", "startedAtTime"),
        };
        self.set(&this, "@type", format!("{PROV}{class}"));
        self.set(&this, "session", bundle);
        self.set(&this, "eventId", event);
        self.set(&this, "eventType", record.attributes.event_type.to_string());
        self.set(&this, "kind", kind(evidence.payload()));
        self.set(
            &this,
            when,
            record.timestamp.as_deref().and_then(Moment::parse).and_then(|moment| moment.instant.to_utc()),
        );
        self.push(&this, "evidenceId", evidence.id().to_string());
        self.set_actor(&this, by, session, &record.attributes.actor);

        let is_plain =
            |key: &str, value: &Value| !value.is_object() && LINK_FIELDS.iter().all(|(link, _)| *link != key);
        for (key, value) in evidence.payload().fields().into_iter().filter(|(key, value)| is_plain(key, value)) {
            self.set(&this, &camel_case(&key), value);
        }
        self.add_relations(&this, evidence, store)
    }

    fn add_relations(&mut self, this: &str, evidence: &Evidence, store: &Store) -> Result<()> {
        let session = evidence.identity().0;
        let events = |links: &[String]| -> Value {
            links
                .iter()
                .filter_map(|link| linked_event(session, link))
                .map(|event| iri(session, &["event", event]))
                .collect()
        };
        match evidence.payload() {
            Payload::ToolCall(call) => {
                self.set(this, "toolName", call.name.as_str());
                self.set(this, "wasRevisionOf", events(call.retries_event_id.as_slice()));
                self.set(this, "wasInformedBy", events(call.parent_event_id.as_slice()));
            }
            Payload::Decision(decision) => {
                self.set(this, "wasRevisionOf", events(decision.revises.as_slice()));
                self.set_actor(this, "proposedBy", session, &decision.proposed_by);
                if let Some(resolver) = &decision.resolved_by {
                    self.set_actor(this, "resolvedBy", session, resolver);
                }
                self.set(this, "confidence", decision.confidence.as_ref().map(|measured| {
                    // A digest's name is the producer's text, so it cannot be a key.
                    let digests: Vec<_> = measured.evidence_digests.iter().map(|(name, digest)| json!({"name": name, "digest": digest})).collect();
                    json!({"interval": measured.interval, "method": measured.method, "sampleSize": measured.sample_size, "evidenceDigests": digests})
                }));
            }
            Payload::Annotation(annotation) => {
                self.set(this, "related", events(&annotation.related));
                self.set(this, "value", annotation.content.as_str());
                for entry in &annotation.corrects {
                    self.add_correction(this, session, entry, store)?;
                }
            }
            Payload::Contribution(contribution) => {
                self.set(this, "relatedDecisions", events(&contribution.related_decisions));
                self.set(this, "used", events(&contribution.related_decisions));
            }
            Payload::StateChange(_) => {}
        }
        Ok(())
    }

    fn add_correction(&mut self, this: &str, session: &str, entry: &str, store: &Store) -> Result<()> {
        let linked = corrected_event(session, entry);
        let named = store.newest(session, entry)?.map(|_| entry);
        let mut targets: Vec<_> = linked.into_iter().chain(named).map(|event| (session, event)).collect();
        if targets.is_empty() {
            let uri = outside_iri(session, entry);
            let influence = json!({"@type": format!("{PROV}Influence"), "atLocation": entry, "influencer": uri});
            self.push(this, "qualifiedInfluence", influence);
            self.push(this, "wasInfluencedBy", uri);
        }
        // A link within a session whose id holds a `#` also reads as the URI of an event that may never exist.
        if let Some((other_session, event)) = event_in_uri(entry)
            && (linked.is_none() || store.newest(other_session, event)?.is_some())
        {
            targets.push((other_session, event));
        }
        for (session, event) in targets {
            self.push(&iri(session, &["event", event]), "wasInvalidatedBy", this);
        }
        Ok(())
    }

    fn set_actor(&mut self, subject: &str, relation: &str, session: &str, actor: &Actor) {
        let Actor { id, kind, .. } = actor;
        let agent = iri(session, &["actor", kind.as_str(), id]);
        let class = if *kind == "human" { "Person" } else { "SoftwareAgent" };
        self.set(&agent, "@type", [format!("{PROV}Agent"), format!("{PROV}{class}")]);
        self.set(&agent, "actorId", id.as_str());
        self.set(&agent, "actorType", kind.to_string());
        actor.role.iter().for_each(|role| self.push(&agent, "role", role.as_str()));
        self.set(subject, relation, agent);
    }

    fn node(&mut self, id: &str) -> &mut Value {
        self.nodes.entry(id.into()).or_insert_with(|| json!({}))
    }

    /// Setting nothing takes away what an earlier record of the event had set.
    fn set(&mut self, id: &str, term: &str, value: impl Into<Value>) {
        self.node(id)[term] = value.into();
    }

    fn push(&mut self, id: &str, term: &str, value: impl Into<Value>) {
        debug_assert!(GATHERED_TERMS.contains(&term));
        match &mut self.node(id)[term] {
            Value::Array(values) => values.push(value.into()),
            absent => *absent = Value::Array(vec![value.into()]),
        }
    }
}

fn kind(payload: &Payload) -> &'static str {
    match payload {
        Payload::ToolCall(_) => "ToolCall",
        Payload::Decision(_) => "Decision",
        Payload::Annotation(_) => "Annotation",
        Payload::Contribution(_) => "Contribution",
        Payload::StateChange(_) => "StateChange",
    }
}

fn iri(session: &str, within: &[&str]) -> String {
    let parts =
        [session].into_iter().chain(within.iter().copied()).map(|part| utf8_percent_encode(part, IN_AN_ID).to_string());
    format!("{OURS}session:{}", parts.collect::<Vec<_>>().join(":"))
}

/// The URI itself, unless it is none or could name one of our own nodes.
fn outside_iri(session: &str, uri: &str) -> String {
    let scheme = uri.split(':').next().unwrap_or_default();
    let has_scheme = scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character));
    if has_scheme && !uri.to_ascii_lowercase().starts_with(OURS) {
        utf8_percent_encode(uri, NOT_IN_AN_IRI).to_string()
    } else {
        iri(session, &["outside", uri])
    }
}

fn camel_case(key: &str) -> String {
    let capitalized =
        |(index, word): (usize, &str)| if index == 0 { word.into() } else { word[..1].to_uppercase() + &word[1..] };
    key.split('_').enumerate().map(capitalized).collect()
}
