//! Splices the receipt and the two entries of a record from its canonical bytes.

use super::{ENTRY_VERSION, Sealed};
use crate::base::canonical::{Digest, EntryId, Object};

/// Room for the keys that surround a record or a receipt.
const OVERHEAD: usize = 320;

fn start_entry<'a>(text: &'a mut Vec<u8>, created_at: &str) -> Object<'a> {
    text.clear();
    let mut entry = Object::after(text);
    entry.put("created_at", created_at);
    entry.leave_gap::<EntryId>("event_id");
    entry
}

impl Sealed {
    /// The record's `source_recorded` and `evidence_bound` entries, as canonical JSON.
    pub(crate) fn entries(&self, created_at: &str) -> [Vec<u8>; 2] {
        let mut entries = [1, 2].map(|wrappers| Vec::with_capacity(self.json.len() + wrappers * OVERHEAD));
        self.write_entries(created_at, &mut entries);
        entries
    }

    /// Like [`Self::entries`], in place of what two buffers hold, which a run of records can share.
    pub(crate) fn write_entries(&self, created_at: &str, [first, second]: &mut [Vec<u8>; 2]) {
        let mut recorded = start_entry(first, created_at);
        recorded.splice("record", &self.json);
        recorded.put("schema_version", ENTRY_VERSION);
        recorded.put_hex("subject_ref", &self.id);
        recorded.splice("type", br#""source_recorded""#);
        recorded.seal(EntryId::from_digest);

        let mut bound = start_entry(second, created_at);
        bound.member("evidence", |text| _ = self.write_receipt(text));
        bound.put("schema_version", ENTRY_VERSION);
        bound.put_hex("source_ref", &self.id);
        bound.put_hex("subject_ref", &self.evidence_id);
        bound.splice("type", br#""evidence_bound""#);
        bound.seal(EntryId::from_digest);
    }

    /// The receipt's canonical bytes, and its digest.
    pub(crate) fn receipt(&self) -> (Vec<u8>, Digest) {
        let mut text = Vec::with_capacity(self.json.len() + OVERHEAD);
        let digest = self.write_receipt(&mut text);
        (text, digest)
    }

    fn write_receipt(&self, text: &mut Vec<u8>) -> Digest {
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
        receipt.seal(|digest| digest)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;
    use crate::base::canonical::compact;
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
        fn spliced_entries_are_what_the_plain_route_gives(session: String, event: String, is_resolution: bool) {
            let drafted = |evidence: &Evidence| Draft { session: &session, event: &event, is_resolution, ..evidence.record.draft() }.seal();
            let entries: Vec<_> = kiln().iter().flat_map(|evidence| drafted(evidence).entries("2026-01-31T09:30:00Z")).collect();
            for (bytes, (body, hash)) in entries.iter().zip([("record", "record_hash"), ("evidence", "digest")].iter().cycle()) {
                let entry: Value = serde_json::from_slice(bytes).unwrap();
                assert_eq!(compact(&entry).as_bytes(), bytes);
                assert_eq!(entry["event_id"], EntryId::from_digest(digest_without(&entry, "event_id")).to_string());
                assert_eq!(entry[body][hash], digest_without(&entry[body], hash).to_string());
            }
        }
    }
}
