//! Splices the receipt and the two entries of a record from its canonical bytes.

use super::{ENTRY_VERSION, Sealed};
use crate::canonical::{Digest, EntryId, Object, Span, seal_each};

/// Room for the keys that surround a record or a receipt.
const OVERHEAD: usize = 320;

/// The `source_recorded` and `evidence_bound` entries of a run of records, as canonical JSON.
pub(crate) struct Entries {
    text: Vec<u8>,
    spans: Vec<Span>,
}

impl Entries {
    /// Takes each record with the time of its entries.
    pub(crate) fn of(records: &[(&Sealed, &str)]) -> Self {
        let room = records.iter().map(|(record, _)| record.json.len() + OVERHEAD).sum();
        let mut receipts = Vec::with_capacity(room);
        let receipt_spans: Vec<_> = records.iter().map(|(record, _)| record.write_receipt(&mut receipts)).collect();
        seal_each(&mut receipts, &receipt_spans, |digest| digest);

        let (mut text, mut spans) = (Vec::with_capacity(2 * room), Vec::with_capacity(2 * records.len()));
        let version = format!("\"{ENTRY_VERSION}\"");
        for ((record, created_at), receipt) in records.iter().zip(receipt_spans) {
            let mut recorded = start_entry(&mut text, created_at);
            recorded.splice("record", &record.json);
            recorded.splice("schema_version", version.as_bytes());
            recorded.put_hex("subject_ref", &record.id);
            recorded.splice("type", br#""source_recorded""#);
            spans.push(recorded.finish());

            let mut bound = start_entry(&mut text, created_at);
            bound.splice("evidence", &receipts[receipt.whole]);
            bound.splice("schema_version", version.as_bytes());
            bound.put_hex("source_ref", &record.id);
            bound.put_hex("subject_ref", &record.evidence_id);
            bound.splice("type", br#""evidence_bound""#);
            spans.push(bound.finish());
        }
        seal_each(&mut text, &spans, EntryId::from_digest);
        Self { text, spans }
    }

    /// Two for each record, in the ledger's order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.text[span.whole.clone()])
    }
}

fn start_entry<'a>(text: &'a mut Vec<u8>, created_at: &str) -> Object<'a> {
    let mut entry = Object::after(text);
    entry.put("created_at", created_at);
    entry.leave_gap::<EntryId>("event_id");
    entry
}

impl Sealed {
    /// The receipt's canonical bytes, and its digest.
    pub(crate) fn receipt(&self) -> (Vec<u8>, Digest) {
        let mut text = Vec::with_capacity(self.json.len() + OVERHEAD);
        let receipt = self.write_receipt(&mut text);
        let digest = receipt.digest(&text);
        receipt.fill(&mut text, &digest);
        (text, digest)
    }

    fn write_receipt(&self, text: &mut Vec<u8>) -> Span {
        let [attributes, name, status, timestamp] = self.observed.clone().map(|span| &self.json[span]);
        let mut receipt = Object::after(text);
        receipt.leave_gap::<Digest>("digest");
        receipt.put_hex("id", &self.evidence_id);
        receipt.splice("kind", br#""evidence""#);
        receipt.nest("observation", |observation| {
            observation.splice("attributes", attributes);
            observation.splice("name", name);
            observation.splice("status", status);
            observation.splice("timestamp", timestamp);
        });
        receipt.put_hex("source_digest", &self.hash);
        receipt.put_hex("source_ref", &self.id);
        receipt.finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::canonical::compact;
    use crate::record::{Draft, Evidence};
    use crate::testing::{kiln, seeded};

    fn digest_without(object: &Value, key: &str) -> Digest {
        let mut object = object.clone();
        object.as_object_mut().unwrap().remove(key).unwrap();
        Digest::of(&object)
    }

    proptest! {
        #![proptest_config(seeded(16))]

        #[test]
        fn spliced_entries_are_what_the_plain_route_gives(session: String, event: String, is_resolution: bool, count in 1..40_usize) {
            let drafted = |evidence: &Evidence| Draft { session: &session, event: &event, is_resolution, ..evidence.record.draft() }.seal();
            let records: Vec<_> = kiln().iter().map(drafted).collect();
            let run: Vec<_> = records.iter().cycle().take(count).map(|record| (record, "2026-01-31T09:30:00Z")).collect();
            let entries = Entries::of(&run);
            assert_eq!(entries.iter().count(), 2 * count);
            for (bytes, (body, hash)) in entries.iter().zip([("record", "record_hash"), ("evidence", "digest")].iter().cycle()) {
                let entry: Value = serde_json::from_slice(bytes).unwrap();
                assert_eq!(compact(&entry).as_bytes(), bytes);
                assert_eq!(entry["event_id"], EntryId::from_digest(digest_without(&entry, "event_id")).to_string());
                assert_eq!(entry[body][hash], digest_without(&entry[body], hash).to_string());
            }
        }
    }
}
